//! What a search hands back.

use std::collections::{BTreeMap, BTreeSet};

use super::api::calls::Obstacle;
use super::hunt::executor::Sample;
use super::hunt::row::Row;
use super::hunt::{Hunt, Target};
use super::plan::Plan;
use super::write::{Writer, Written};

/// Mutants are known by their index in the scope.
#[derive(Default)]
pub struct Findings {
    pub tests: Vec<Written>,
    pub panics: Vec<Panic>,
    /// For each survivor that an input tells from the original, that input as code.
    pub witnesses: BTreeMap<usize, String>,
    /// For each of the others that an input reached, how many did.
    pub resisted: BTreeMap<usize, usize>,
    /// For each of the rest, why none did.
    pub undriven: BTreeMap<usize, String>,
    /// Those whose witness is that they do not end.
    pub endless: BTreeSet<usize>,
    pub inputs: usize,
}

/// An input on which the original panics though no docs say that it can.
pub struct Panic {
    pub input: String,
    pub message: String,
    pub test: Written,
}

impl Findings {
    pub(super) fn of(hunt: &Hunt, rows: &[Row], writer: &Writer) -> Self {
        let plan = hunt.plan;
        let panic = |sample: &Sample| Panic {
            input: writer.input(sample, sample.panicking_view(plan)),
            message: sample.panic_message().to_owned(),
            test: writer.panic_test(sample),
        };
        let mut findings = Self {
            tests: writer.tests(rows),
            panics: hunt.panics.values().map(|sample| panic(sample)).collect(),
            inputs: hunt.inputs,
            ..Self::default()
        };
        for row in rows {
            // An `unwrap` would give away that the result is `Ok`.
            let view = row.view(plan).filter(|view| view.gates.is_empty() && !view.is_last_resort);
            let input = writer.input(&row.sample, view);
            findings.witnesses.extend(row.kills.iter().map(|mutant| (*mutant, input.clone())));
        }
        for target in &hunt.targets {
            if findings.witnesses.contains_key(&target.mutant) {
                findings.endless.extend(target.hangs().then_some(target.mutant));
            } else if target.tried > 0 || target.functions.iter().any(|function| hunt.was_entered(*function))
            {
                findings.resisted.insert(target.mutant, target.tried);
            } else {
                findings.undriven.insert(target.mutant, why_undriven(plan, target));
            }
        }
        findings
    }

    /// Of a search that could not start.
    pub(super) fn none(targets: &[Target], why: impl Fn(&Target) -> String) -> Self {
        Self {
            undriven: targets.iter().map(|target| (target.mutant, why(target))).collect(),
            ..Self::default()
        }
    }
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
