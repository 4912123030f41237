//! What a search hands back.

use std::collections::{BTreeMap, BTreeSet};

use super::api::calls::Obstacle;
use super::hunt::reduce::shared;
use super::hunt::row::Row;
use super::hunt::sample::Sample;
use super::hunt::{Hunt, Target, Unpinnable};
use super::plan::Plan;
use super::plan::views::view::Check;
use super::write::{Writer, Written};
use crate::store::BugCause;

/// Once the rows have so many lines, a further one must be short for what it kills.
const LONG_PATCH: usize = 130;
const LINES_PER_KILL: usize = 2;
const LINE_WIDTH: usize = 70;
/// An input may take so many characters, and a line more for each kill.
const LONG_INPUT: usize = 170;

/// Mutants are known by their index in the module.
#[derive(Default)]
pub struct Findings {
    pub tests: Vec<Written>,
    /// Inputs on which the original panics though no docs say that it can.
    pub panics: Vec<Suspect>,
    /// Inputs on which it breaks a law, as by not reading back what it displays.
    pub broken_laws: Vec<Suspect>,
    /// For each survivor that an input tells from the original, that input as code.
    pub witnesses: BTreeMap<usize, String>,
    /// For each of the others that an input reached, how many did.
    pub resisted: BTreeMap<usize, usize>,
    /// For each of the rest, and each whose witness makes no test, why.
    pub undriven: BTreeMap<usize, String>,
    /// The survivors whose witness is an input on which they do not end.
    pub endless: BTreeSet<usize>,
    pub inputs: usize,
    /// More effort would try hardly any other input.
    pub is_exhausted: bool,
}

/// An input that may show a bug, with a test that fails on it.
pub struct Suspect {
    pub input: String,
    pub cause: BugCause,
    pub message: String,
    pub test: Written,
}

impl Findings {
    pub(super) fn of(hunt: &Hunt, rows: &[Row], writer: &Writer) -> Self {
        let plan = hunt.plan;
        let panic = |sample: &Sample| Suspect {
            input: writer.input(sample, sample.panicking_view(plan)),
            cause: BugCause::Panic,
            message: sample.panic_message().to_owned(),
            test: writer.panic_test(sample),
        };
        let broken_law = |row: &Row| {
            let (cause, message) = match row.view(plan).map(|view| &view.check) {
                Some(Check::SizeHint) => {
                    (BugCause::SizeHint, "the number of its items is outside its `size_hint`")
                }
                _ => (BugCause::RoundTrip, "what it displays is not parsed back to the same value"),
            };
            let input = writer.input(&row.sample, None);
            Suspect { input, cause, message: message.to_owned(), test: writer.law_test(row) }
        };
        let (written, undriven) = worth_writing(rows, writer);
        let mut findings = Self {
            undriven,
            broken_laws: hunt.oracle.broken_laws.rows().iter().map(broken_law).collect(),
            tests: writer.tests(&written),
            panics: hunt.panics.causes(plan, &writer.module.source).into_iter().map(panic).collect(),
            inputs: hunt.inputs,
            is_exhausted: hunt.is_exhausted,
            ..Self::default()
        };
        for row in rows {
            // An `unwrap` would give away that the result is `Ok`.
            let view = row.view(plan).filter(|view| view.gates.is_empty());
            let input = writer.witness(row, view);
            findings.witnesses.extend(row.kills.iter().map(|mutant| (*mutant, input.clone())));
        }
        for target in &hunt.targets {
            if findings.witnesses.contains_key(&target.mutant) {
                findings.endless.extend(target.hangs().then_some(target.mutant));
            } else if target.gives_no_result {
                let why = "the change shows only as a hang or a crash, which the search cannot repeat safely";
                findings.undriven.insert(target.mutant, why.to_owned());
            } else if target.unpinnable == Some(Unpinnable::Unfit) {
                let why = "the change shows only in results that no test should expect: ones that are very long, belong to the system or another crate, or may be a bug";
                findings.undriven.insert(target.mutant, why.to_owned());
            } else if target.unpinnable.is_some() || target.had_a_witness() {
                let why = "no input shows the change, unless in results that vary between runs or machines, which no test can expect";
                findings.undriven.insert(target.mutant, why.to_owned());
            } else if let Some(effect) = target.refused.filter(|_| target.tried == 0) {
                findings.undriven.insert(target.mutant, format!("an input that reaches it {effect}"));
            } else if target.tried > 0 {
                findings.resisted.insert(target.mutant, target.tried);
            } else if target.functions.iter().any(|function| hunt.was_entered(*function)) {
                let why = "no generated input took this path and gave a result that a test can check";
                findings.undriven.insert(target.mutant, why.to_owned());
            } else {
                findings.undriven.insert(target.mutant, why_undriven(plan, target));
            }
        }
        findings
    }

    /// The findings of a search that could not start: `why` gives the reason for each survivor.
    pub(super) fn none(targets: &[Target], why: impl Fn(&Target) -> String) -> Self {
        Self {
            undriven: targets.iter().map(|target| (target.mutant, why(target))).collect(),
            ..Self::default()
        }
    }
}

/// Whether a row is plain and short enough for what it kills.
pub(super) fn is_fit(row: &Row, writer: &Writer) -> bool {
    let is_grown = writer.plan.probes[row.sample.case.probe].template.is_some();
    let view = row.view(writer.plan);
    // A text stays on its line, but nested lists take a line for each value.
    let expected = || {
        view.and_then(|view| view.expectation(writer.plan.api, row.text()))
            .filter(|code| code.matches("vec![").count() > 1)
    };
    let length = || writer.witness(row, view).len() + expected().map_or(0, |code| code.len());
    row.is_readable(writer.plan) && (is_grown || length() <= LONG_INPUT + LINE_WIDTH * row.kills.len())
}

/// The rows that a maintainer would take, and why each survivor of the others is left. `rows` come best first.
fn worth_writing(rows: &[Row], writer: &Writer) -> (Vec<Row>, BTreeMap<usize, String>) {
    let (mut written, mut left, mut length) = (Vec::new(), BTreeMap::new(), 0);
    for group in shared::groups(rows, writer.plan) {
        let row = &shared::as_one(&group);
        let code = writer.witness(row, row.view(writer.plan));
        let lines = code.lines().map(|line| 1 + line.len() / LINE_WIDTH).sum::<usize>()
            + row.text().len() / LINE_WIDTH
            + group.len()
            - 1;
        let why = if !is_fit(row, writer) {
            "the only input that it found is too long or odd for a test; a better one may exist"
        } else if length + lines > LONG_PATCH && lines > LINES_PER_KILL * row.kills.len().max(1) {
            "an input shows the change, but this patch is long enough; harden it again after `apply`"
        } else {
            length += lines;
            written.extend(group.into_iter().cloned());
            continue;
        };
        left.extend(row.kills.iter().map(|mutant| (*mutant, why.to_owned())));
    }
    (written, left)
}

pub(super) fn why_undriven(plan: &Plan, target: &Target) -> String {
    let functions = &target.functions;
    let own = functions.iter().find_map(|function| plan.obstacle(*function));
    let is_indirect = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Hidden | Obstacle::Implicit);
    let is_direct = |caller: &usize| plan.api.calls_by_name(*caller, functions);
    let of_caller = || {
        (0..plan.api.calls.len()).filter(is_direct).find_map(|caller| {
            Some((caller, plan.obstacle(caller).filter(|obstacle| !is_indirect(obstacle))?))
        })
    };
    match own {
        Some(own) if is_indirect(&own) => match of_caller() {
            Some((caller, obstacle)) => format!(
                "it is reached through `{}`, but {obstacle}",
                plan.api.index.functions[caller].sig.ident
            ),
            None => own.to_string(),
        },
        Some(own) => own.to_string(),
        None => "no generated input reached it with a result that a test can check".to_owned(),
    }
}
