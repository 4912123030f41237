//! Fills the templates in `prompts/`, and cuts a round's work into batches.

mod context;
mod functions;
mod signatures;
pub mod templates;
mod tools;
mod way_in;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use context::{Context, public_api};
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};
use signatures::without_the_crates_lines;
use templates::{environment, template_error};
use way_in::WaysIn;

use crate::harden::Settings;
use crate::harden::admit::compile::Broken;
use crate::harden::patch::piece::{self, PieceKind, listing};
use crate::harden::patch::place::Place;
use crate::harden::state::{State, TestRecord};
use crate::judge::{Status, gap};
use crate::llm::Prompt;
use crate::mutate::{Item, Module, Mutant, Operator};
use crate::project::Access;
use crate::store::{Oracle, Outcome, RoleName, RoundStatus};
use crate::text;

/// The characters of function bodies that one Tester is asked to cover.
const CODE_PER_BATCH: usize = 20_000;
/// At first, and then after each round that was cut short.
const SURVIVORS_PER_BATCH: [usize; 4] = [80, 40, 20, 10];
/// How many that failed, and how many that were refused, the Critic hears of.
const EARLIER_TESTS: usize = 12;
/// How many bytes of the kept tests' helpers the Critic is shown.
const EARLIER_HELPERS: usize = 8000;

pub struct Prompts<'a> {
    module: &'a Module,
    place: Place,
    environment: Environment<'static>,
    context: Context,
    /// The Tester's, where that is another.
    blind: Option<Context>,
}

impl<'a> Prompts<'a> {
    pub fn new(module: &'a Module, place: &Place, settings: &Settings) -> Result<Self> {
        let blind = settings.blind.then(|| Context::blind(module, place));
        Ok(Self {
            module,
            place: place.clone(),
            blind,
            environment: environment(&settings.prompts)?,
            context: Context::new(module, place),
        })
    }

    fn blind_for(&self, role: RoleName) -> Option<&Context> {
        self.blind.as_ref().filter(|_| role == RoleName::Tester)
    }

    fn prompt(&self, role: RoleName, template: &str, task: Value) -> Result<Prompt> {
        let context = serde_json::to_value(self.blind_for(role).unwrap_or(&self.context))?;
        let render = |name, values: &Value| {
            self.environment
                .get_template(name)
                .and_then(|template| template.render(Serde(values)))
                .map_err(template_error)
        };
        let [system, about] = match role {
            RoleName::Adversary => ["adversary-system.md", "adversary-context.md"],
            _ => ["system.md", "context.md"],
        };
        Ok(Prompt {
            system: render(system, &context)?,
            context: render(about, &context)?,
            task: render(template, &task)?,
        })
    }

    /// The code of these items, where the context has only their outline.
    fn focus(&self, items: &[&Item]) -> String {
        let code = items
            .iter()
            .filter(|_| self.context.outlined)
            .map(|item| format!("// {}\n{}", item.name, &self.module.source.text[item.span.clone()]));
        code.collect::<Vec<_>>().join("\n\n")
    }

    /// The module's items that are compiled and have mutants of their own.
    fn items(&self, state: &State) -> Vec<&'a Item> {
        let all = self.module.mutants.iter().zip(&state.baseline).take(state.first_defect());
        distinct_items(all.filter(|(_, verdict)| verdict.status != Status::Skipped).map(|(mutant, _)| mutant))
    }

    fn batches_of<'i>(&self, items: &'i [&'a Item]) -> Vec<&'i [&'a Item]> {
        let size = |item: &&Item| {
            let lines = self.module.source.text[item.span.clone()].lines();
            lines.filter(|line| !line.trim_start().starts_with("//")).map(str::len).sum()
        };
        batches(items, CODE_PER_BATCH, size)
    }

    /// The Tester is told nothing about mutants, not even which functions have survivors. But it is not
    /// paid for a function whose survivors have all `resisted`.
    pub fn tester(&self, state: &State, resisted: &BTreeSet<usize>) -> Result<Vec<Prompt>> {
        let mut items = self.items(state);
        let (given_up, open): (Vec<_>, Vec<_>) =
            state.survivors().into_iter().partition(|index| resisted.contains(index));
        let lies_in = |mutants: &[usize], item: &Item| {
            mutants.iter().any(|index| self.module.mutants[*index].item.span == item.span)
        };
        let left_out = items.extract_if(.., |item| lies_in(&given_up, item) && !lies_in(&open, item)).count();
        let (batches, ways_in) = (self.batches_of(&items), WaysIn::new(self.module, &self.place, state));
        let is_partial = batches.len() > 1 || left_out > 0 || self.module.is_narrowed;
        let prompt = |batch: &&[&Item]| {
            let functions: Vec<_> = batch.iter().filter(|_| is_partial).map(|item| &item.name).collect();
            let with_bodies = if self.blind.is_some() { &[][..] } else { batch };
            let task = json!({"functions": functions, "focus": self.focus(with_bodies), "ways_in": ways_in.to(with_bodies)});
            self.prompt(RoleName::Tester, "tester.md", task)
        };
        batches.iter().map(prompt).collect()
    }

    /// The Adversary sees no test. It hears what became of its earlier defects.
    pub fn adversary(&self, state: &State, concern: Option<&str>) -> Result<Vec<Prompt>> {
        let (items, survivors) = (self.items(state), state.survivors());
        let batches = self.batches_of(&items);
        let earlier = |index: usize| {
            let (defect, by_old) = (&self.module.mutants[index], state.baseline[index].status);
            let fate = match () {
                _ if by_old.is_detected() => "caught by the project's own tests",
                _ if by_old == Status::Unjudged => "not judged",
                _ if survivors.contains(&index) => "not caught",
                _ => "missed by the project's own tests, and caught by a new one",
            };
            json!({"description": defect.change, "diff": self.diff(defect), "fate": fate})
        };
        let earlier = Vec::from_iter((state.first_defect()..state.ids.len()).map(earlier));
        let prompt = |batch: &&[&Item]| {
            let is_partial = batches.len() > 1 || self.module.is_narrowed;
            let task = json!({
                "functions": Vec::from_iter(batch.iter().filter(|_| is_partial).map(|item| &item.name)),
                "focus": self.focus(batch),
                "concern": concern,
                "earlier": earlier,
                "dropped": state.dropped_defects,
            });
            self.prompt(RoleName::Adversary, "adversary.md", task)
        };
        batches.iter().map(prompt).collect()
    }

    fn diff(&self, mutant: &Mutant) -> String {
        let diff = dedent(&mutant.diff(&self.module.source.text));
        match mutant.operator {
            Operator::Result => format!("-(the whole body)\n+{}", mutant.replacement),
            Operator::Defect => text::clip(&diff, 4000),
            _ => text::clip(&diff, 1200),
        }
    }

    /// The Critic gets the names of earlier tests and what became of them, and none of their code or reasoning.
    pub fn critic(&self, state: &State, survivors: &[usize], witnesses: bool) -> Result<Vec<Prompt>> {
        let for_tests = state.rounds.iter().filter(|round| round.role != RoleName::Adversary);
        let cuts = for_tests.filter(|round| round.status == RoundStatus::Truncated).count();
        let size = survivors_per_batch(survivors.len(), cuts);
        let mutant = |index: &usize| &self.module.mutants[*index];
        let searched = state.searched.as_ref().filter(|_| witnesses);
        let resisted = |index: &usize| {
            searched.and_then(|searched| searched.resisted.get(&mutant(index).id)).filter(|tried| **tried > 0)
        };
        let mut survivors = survivors.to_vec();
        survivors.sort_by_key(|index| resisted(index).is_some());
        let by_function: Vec<_> = survivors
            .chunk_by(|a, b| {
                mutant(a).item == mutant(b).item && resisted(a).is_some() == resisted(b).is_some()
            })
            .flat_map(|group| group.chunks(size))
            .collect();
        let statuses = Vec::from_iter((0..state.ids.len()).map(|index| state.status(index)));
        let describe = |index: &usize| {
            let mutant = mutant(index);
            json!({
                "id": mutant.id.short(),
                "line": mutant.line,
                "change": mutant.change,
                "diff": self.diff(mutant),
                "unreached": statuses[*index] == Status::Unreached,
                "lacks": gap::of(&self.module.mutants, &statuses, *index),
                "witness": searched.and_then(|searched| searched.witnesses.get(&mutant.id)),
                "resisted": resisted(index),
                "doubted": state.opinions.contains_key(&mutant.id),
            })
        };
        let is_refused = |test: &&TestRecord| {
            matches!(test.outcome, Outcome::Forbidden | Outcome::Flaky | Outcome::Uncompilable)
        };
        let refusal = |test: &TestRecord| {
            format!(
                "{}: {}",
                test.candidate.name(),
                text::one_line(test.reason.as_deref().unwrap_or_default(), 200)
            )
        };
        let by_model = state.tests.iter().filter(|test| test.oracle == Oracle::Stated);
        let refused = Vec::from_iter(by_model.filter(is_refused).rev().take(EARLIER_TESTS).map(refusal));
        let ways_in = WaysIn::new(self.module, &self.place, state);
        let kept: Vec<_> = state.kept().map(|test| test.name()).collect();
        let failed: Vec<_> = state
            .bugs
            .iter()
            .rev()
            .take(EARLIER_TESTS)
            .map(|bug| format!("{}: {}", bug.test, text::one_line(&bug.message, 300)))
            .collect();
        let prompt = |batch: &[&[usize]]| {
            let functions: Vec<_> = batch.iter().map(|group| json!({"name": mutant(&group[0]).item.name, "survivors": group.iter().map(describe).collect::<Vec<_>>()})).collect();
            let items = distinct_items(batch.iter().map(|group| mutant(&group[0])));
            let task = json!({
                "functions": functions,
                "focus": self.focus(&items),
                "ways_in": ways_in.to(&items),
                "kept": kept,
                "helpers": helpers_of_kept_tests(state),
                "failed": failed,
                "refused": refused,
                "searched": searched.is_some_and(|searched| !searched.witnesses.is_empty()),
            });
            self.prompt(RoleName::Critic, "critic.md", task)
        };
        batches(&by_function, size, |group| group.len()).into_iter().map(prompt).collect()
    }

    pub fn tidy(&self, code: &str, pinned: bool) -> Result<Prompt> {
        self.prompt(RoleName::Critic, "tidy.md", json!({"code": code, "pinned": pinned}))
    }

    pub fn repair(&self, role: RoleName, broken: &[Broken]) -> Result<Prompt> {
        let said = |test: &Broken| {
            if self.blind_for(role).is_some() { without_the_crates_lines(test) } else { test.errors.clone() }
        };
        let mut errors: Vec<_> = broken.iter().map(|test| text::clip(&said(test), 3000)).collect();
        errors.dedup();
        let code = listing(broken.iter().map(|test| &test.candidate));
        self.prompt(
            role,
            "repair.md",
            json!({"code": code, "errors": text::clip(&errors.join("\n"), 20_000)}),
        )
    }

    /// The bug report and the public API; with `broken` tests, a request to repair them.
    pub fn repro(&self, place: &Place, report: &str, broken: &[Broken]) -> Result<Prompt> {
        let values = json!({
            "crate_name": self.module.crate_name(),
            "edition": self.module.in_crate.target.edition.as_str(),
            "is_outside": place.access == Access::Outside,
            "api": public_api(self.module),
            "report": report,
        });
        Ok(Prompt {
            system: include_str!("../../../../prompts/repro-system.md").to_owned(),
            context: self.environment.get_template("repro.md")?.render(Serde(&values))?,
            task: match broken {
                [] => "# Your task\n\nWrite the tests that reproduce this report.\n".to_owned(),
                _ => self.repair(RoleName::Tester, broken)?.task,
            },
        })
    }
}

/// A size that would still hold all survivors is passed over, since it gives the prompt that was cut.
fn survivors_per_batch(survivors: usize, cuts: usize) -> usize {
    let [first, halves @ ..] = SURVIVORS_PER_BATCH;
    let sizes = [first].into_iter().chain(halves.into_iter().filter(|size| *size < survivors));
    sizes.take(cuts + 1).fold(first, usize::min)
}

fn distinct_items<'m>(mutants: impl Iterator<Item = &'m Mutant>) -> Vec<&'m Item> {
    let by_start: BTreeMap<_, _> = mutants.map(|mutant| (mutant.item.span.start, &*mutant.item)).collect();
    by_start.into_values().collect()
}

/// A diff without its heading and the indentation that all its lines share.
fn dedent(diff: &str) -> String {
    let lines = || diff.lines().skip(1).filter(|line| !line[1..].trim().is_empty());
    let code = lines().filter(|line| !line.starts_with('@')).map(|line| &line[1..]);
    let margin = code.map(|line| line.len() - line.trim_start_matches([' ', '\t']).len()).min().unwrap_or(0);
    let parts = lines()
        .map(|line| if line.starts_with('@') { ["@@", ""] } else { [&line[..1], &line[1 + margin..]] });
    parts.flat_map(|[sign, code]| [sign, code, "\n"]).collect()
}

/// Runs of items in order, each at most `limit` heavy unless one item alone is.
fn batches<T>(items: &[T], limit: usize, weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let (mut batches, mut start, mut load) = (Vec::new(), 0, 0);
    for (index, item) in items.iter().enumerate() {
        if index > start && load + weight(item) > limit {
            batches.push(&items[start..index]);
            (start, load) = (index, 0);
        }
        load += weight(item);
    }
    batches.push(&items[start..]);
    batches
}

/// So that a later round writes no second helper for the same job. Only whole ones, as far as they fit.
fn helpers_of_kept_tests(state: &State) -> String {
    let (_, items) = piece::distinct(state.kept());
    let mut code = String::new();
    for helper in items.into_iter().filter(|item| item.kind == PieceKind::Helper) {
        if code.len() + helper.code.len() <= EARLIER_HELPERS {
            code.extend([&helper.code, "\n\n"]);
        }
    }
    code.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cut_makes_the_batches_smaller_while_it_can() {
        let sizes =
            |survivors| [0, 1, 2, 3, 4].map(|cuts| survivors_per_batch(survivors, cuts).min(survivors));
        assert_eq!(sizes(200), [80, 40, 20, 10, 10]);
        assert_eq!(sizes(30), [30, 20, 10, 10, 10]);
        assert_eq!(sizes(20), [20, 10, 10, 10, 10]);
        assert_eq!(sizes(7), [7; 5]);
    }

    #[test]
    fn batches_keep_the_order_and_the_limit() {
        assert_eq!(batches(&[9, 2, 3, 1], 5, |weight| *weight), [&[9][..], &[2, 3], &[1]]);
    }
}
