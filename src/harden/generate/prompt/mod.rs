//! Fills the templates in `prompts/`, and cuts a round's work into batches.

mod context;
mod signatures;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use context::{Context, public_api};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};
use signatures::without_the_crates_lines;

use crate::error::{Usage, usage};
use crate::harden::Settings;
use crate::harden::admit::compile::Broken;
use crate::harden::patch::piece::listing;
use crate::harden::patch::place::Place;
use crate::harden::state::State;
use crate::judge::Status;
use crate::llm::Prompt;
use crate::mutate::{Item, Module, Mutant, Operator};
use crate::project::Access;
use crate::store::{RoleName, RoundStatus};
use crate::text;

const TEMPLATES: [(&str, &str); 5] = [
    ("system.md", include_str!("../../../../prompts/system.md")),
    ("context.md", include_str!("../../../../prompts/context.md")),
    ("tester.md", include_str!("../../../../prompts/tester.md")),
    ("critic.md", include_str!("../../../../prompts/critic.md")),
    ("repair.md", include_str!("../../../../prompts/repair.md")),
];
/// The characters of function bodies that one Tester is asked to cover.
const CODE_PER_BATCH: usize = 20_000;
const SURVIVORS_PER_BATCH: usize = 80;

/// The templates in a folder that replace built-in ones.
pub fn overrides(folder: &Path) -> Result<BTreeMap<String, String>> {
    let names = TEMPLATES.map(|(name, _)| name);
    let present = names.iter().filter(|name| folder.join(name).is_file());
    let found = present
        .map(|name| Ok((name.to_string(), text::read_as_saved(&folder.join(name))?)))
        .collect::<Result<BTreeMap<_, _>>>()?;
    if found.is_empty() {
        usage!(
            "{} holds no template; --prompts takes a folder with any of {}",
            folder.display(),
            names.join(", ")
        );
    }
    environment(&found)?;
    Ok(found)
}

/// Of every template in force.
pub fn hashes(overrides: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let hash = |(name, built_in): (&str, &str)| {
        (
            name.to_owned(),
            text::sha256(overrides.get(name).map_or(built_in, String::as_str).replace("\r\n", "\n")),
        )
    };
    TEMPLATES.map(hash).into()
}

fn environment(overrides: &BTreeMap<String, String>) -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?,
    );
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("fenced", fenced);
    environment.add_filter("inline", inline);
    for (name, built_in) in TEMPLATES {
        environment
            .add_template_owned(name, overrides.get(name).map_or(built_in, String::as_str).to_owned())
            .map_err(template_error)?;
    }
    environment.add_template("repro.md", include_str!("../../../../prompts/repro.md"))?;
    environment.add_template("tidy.md", include_str!("../../../../prompts/tidy.md"))?;
    Ok(environment)
}

fn template_error(error: minijinja::Error) -> Usage {
    Usage(format!("a prompt template is wrong: {error}"))
}

/// A fence longer than any run of backticks inside, so that the text cannot end it.
fn fenced(text: &str, label: Option<&str>) -> String {
    let text = without_control_tokens(text);
    let fence = text::backticks(&text, 3);
    format!("{fence}{}\n{}\n{fence}", label.unwrap_or("rust"), text.replace("\r\n", "\n").trim_end())
}

/// A name that cannot end its line or its backticks.
fn inline(name: &str) -> String {
    format!("`{}`", without_control_tokens(&text::one_line(name, 300)).replace('`', "'"))
}

/// Some servers take `<|im_end|>` and its kin for the end of a turn. In a string, the escape means the same.
fn without_control_tokens(text: &str) -> String {
    let is_token = |rest: &str| {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        after.len() < rest.len() && after.starts_with("|>")
    };
    let bars = text.match_indices("<|").filter(|(at, _)| is_token(&text[at + 2..]));
    text::splice(text, bars.map(|(at, _)| (at + 1..at + 2, "\\x7c")))
}

pub struct Prompts<'a> {
    scope: &'a Module,
    environment: Environment<'static>,
    context: Context,
    /// The Tester's, where that is another.
    blind: Option<Context>,
}

impl<'a> Prompts<'a> {
    pub fn new(scope: &'a Module, place: &Place, settings: &Settings) -> Result<Self> {
        let blind = settings.blind.then(|| Context::blind(scope, place));
        Ok(Self {
            scope,
            blind,
            environment: environment(&settings.prompts)?,
            context: Context::new(scope, place),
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
        Ok(Prompt {
            system: render("system.md", &context)?,
            context: render("context.md", &context)?,
            task: render(template, &task)?,
        })
    }

    /// The code of these items, where the context has only their outline.
    fn focus(&self, items: &[&Item]) -> String {
        let code = items
            .iter()
            .filter(|_| self.context.outlined)
            .map(|item| format!("// {}\n{}", item.name, &self.scope.source.text[item.span.clone()]));
        code.collect::<Vec<_>>().join("\n\n")
    }

    /// The Tester is told nothing about mutants, not even which functions have survivors. But it is not
    /// paid for a function whose survivors have all `resisted`.
    pub fn tester(&self, state: &State, resisted: &BTreeSet<usize>) -> Result<Vec<Prompt>> {
        let compiled = self
            .scope
            .mutants
            .iter()
            .zip(&state.baseline)
            .filter(|(_, verdict)| verdict.status != Status::Skipped);
        let mut items = distinct_items(compiled.map(|(mutant, _)| mutant));
        let (given_up, open): (Vec<_>, Vec<_>) =
            state.survivors().into_iter().partition(|index| resisted.contains(index));
        let lies_in = |mutants: &[usize], item: &Item| {
            mutants.iter().any(|index| self.scope.mutants[*index].item.span == item.span)
        };
        let left_out = items.extract_if(.., |item| lies_in(&given_up, item) && !lies_in(&open, item)).count();
        let size = |item: &&Item| {
            self.scope.source.text[item.span.clone()]
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"))
                .map(str::len)
                .sum()
        };
        let batches = batches(&items, CODE_PER_BATCH, size);
        let is_partial = batches.len() > 1 || left_out > 0 || self.scope.is_narrowed;
        let prompt = |batch: &&[&Item]| {
            let functions: Vec<_> = batch.iter().filter(|_| is_partial).map(|item| &item.name).collect();
            let focus = if self.blind.is_some() { String::new() } else { self.focus(batch) };
            self.prompt(RoleName::Tester, "tester.md", json!({"functions": functions, "focus": focus}))
        };
        batches.iter().map(prompt).collect()
    }

    /// The Critic gets the names of earlier tests, and none of their code or reasoning.
    pub fn critic(&self, state: &State, survivors: &[usize], witnesses: bool) -> Result<Vec<Prompt>> {
        let cuts = state.rounds.iter().filter(|round| round.status == RoundStatus::Truncated).count();
        let size = (SURVIVORS_PER_BATCH >> cuts.min(3)).max(1);
        let mutant = |index: &usize| &self.scope.mutants[*index];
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
        let describe = |index: &usize| {
            let mutant = mutant(index);
            let diff = match mutant.operator {
                Operator::Result => format!("-(the whole body)\n+{}", mutant.replacement),
                _ => text::clip(&dedent(&mutant.diff(&self.scope.source.text)), 1200),
            };
            let unreached =
                state.baseline[*index].status == Status::Unreached && state.kept().next().is_none();
            let witness = searched.and_then(|searched| searched.witnesses.get(&mutant.id));
            json!({"witness": witness, "resisted": resisted(index), "id": mutant.id.short(), "line": mutant.line, "change": mutant.change, "diff": diff, "unreached": unreached, "doubted": state.opinions.contains_key(&mutant.id)})
        };
        let kept: Vec<_> = state.kept().map(|test| test.name()).collect();
        let failed: Vec<_> = state
            .bugs
            .iter()
            .rev()
            .take(12)
            .map(|bug| format!("{}: {}", bug.test, text::one_line(&bug.message, 300)))
            .collect();
        let prompt = |batch: &[&[usize]]| {
            let functions: Vec<_> = batch.iter().map(|group| json!({"name": mutant(&group[0]).item.name, "survivors": group.iter().map(describe).collect::<Vec<_>>()})).collect();
            let focus = self.focus(&distinct_items(batch.iter().map(|group| mutant(&group[0]))));
            self.prompt(
                RoleName::Critic,
                "critic.md",
                json!({"functions": functions, "focus": focus, "kept": kept, "failed": failed, "searched": searched.is_some_and(|searched| !searched.witnesses.is_empty())}),
            )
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
            "crate_name": self.scope.crate_name(),
            "edition": self.scope.in_crate.target.edition.as_str(),
            "is_outside": place.access == Access::Outside,
            "api": public_api(self.scope),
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

fn distinct_items<'m>(mutants: impl Iterator<Item = &'m Mutant>) -> Vec<&'m Item> {
    let by_start: BTreeMap<_, _> = mutants.map(|mutant| (mutant.item.span.start, &*mutant.item)).collect();
    by_start.into_values().collect()
}

/// A diff without its heading and the indentation that all its lines share.
fn dedent(diff: &str) -> String {
    let lines = || diff.lines().skip(1).filter(|line| !line[1..].trim().is_empty());
    let margin = lines()
        .map(|line| line[1..].len() - line[1..].trim_start_matches([' ', '\t']).len())
        .min()
        .unwrap_or(0);
    lines().flat_map(|line| [&line[..1], &line[1 + margin..], "\n"]).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_fence() {
        assert_eq!(fenced("/// ```\n````", None), "`````rust\n/// ```\n````\n`````");
    }

    #[test]
    fn batches_keep_the_order_and_the_limit() {
        assert_eq!(batches(&[9, 2, 3, 1], 5, |weight| *weight), [&[9][..], &[2, 3], &[1]]);
    }
}
