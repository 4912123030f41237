//! `mock-drift`: one commit changed production code and also what the tests expect of it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use super::code::Code;
use super::history::{Change, History, Step};
use super::inventory::{File, Item};
use super::{Examination, checks, speaks_of};
use crate::receipt::Rule;
use crate::referee::is_rust;
use crate::text::{clip, one_line};

const KEY: &str = "Spec-Change";

/// One file's expectations that a step has changed.
struct Drift {
    file: String,
    line: usize,
    what: String,
}

pub fn examine(history: &History, code: &Code) -> Result<Examination> {
    let mut seen = Examination { examined: history.steps.len(), ..Examination::default() };
    for (place, step) in history.steps.iter().enumerate() {
        let files = history.parse(&step.changes, code)?;
        let production =
            |file: &Option<File>| file.as_ref().map(|file| file.production.clone()).unwrap_or_default();
        let changed = files.iter().filter(|[before, after]| production(before) != production(after));
        let changed = Vec::from_iter(
            changed.filter_map(|[before, after]| Some(after.as_ref().or(before.as_ref())?.path())),
        );
        for Drift { file, line, what } in [in_code(&files), in_data(history, step)?].into_iter().flatten() {
            // Tests outside every package, and those of a dependent, can follow any code.
            let can_follow = |source: &&&str| match code.owner(source).zip(code.owner(&file)) {
                Some((source, tests)) => code.workspace.with_dependents(vec![source]).contains(&tests),
                None => true,
            };
            let nearest = changed.iter().filter(can_follow).min_by_key(|source| **source != file);
            if let Some(source) = nearest {
                let message = format!("{} changed {source}, and with it {what}", step.name());
                seen.find(Rule::ExpectationChanged, (&file, line), &message.clone(), message).waiver =
                    answer(history, place);
            }
        }
    }
    Ok(seen)
}

/// The commit's own trailer, or a later one that names the commit.
fn answer(history: &History, place: usize) -> Option<String> {
    let step = &history.steps[place];
    let mut later = history.steps[place + 1..].iter().filter_map(|later| later.trailer(KEY));
    step.trailer(KEY)
        .or_else(|| later.find(|line| step.commit.as_ref().is_some_and(|commit| line.contains(&commit[..7]))))
}

/// Tests, mocks and their constants that have lost a value. One that only gains values has more cases.
fn in_code(files: &[[Option<File>; 2]]) -> Vec<Drift> {
    let side = |side: usize| files.iter().flat_map(move |sides| &sides[side]);
    let names = |at| {
        BTreeSet::from_iter(
            side(at).flat_map(|file| &file.production).filter(|word| word.starts_with(char::is_uppercase)),
        )
    };
    let (names_before, names_after) = (names(0), names(1));
    let helpers = |at| {
        let all =
            side(at).flat_map(|file| &file.items).filter(|item| item.around.is_test_code && !item.is_test());
        Vec::from_iter(all.flat_map(values))
    };
    let moved_to_helpers = without(helpers(1), helpers(0));

    let mut all = Vec::new();
    for (before, after) in files.iter().filter_map(|[before, after]| before.as_ref().zip(after.as_ref())) {
        let mut changes = Vec::new();
        for new in after.items.iter().filter(|item| item.around.is_test_code) {
            let is_it =
                |item: &&Item| item.path() == new.path() && item.around.implements == new.around.implements;
            let twins = |file: &File| Vec::from_iter(file.items.iter().filter(is_it).flat_map(values));
            let (mut lost, gained) =
                (without(twins(before), twins(after)), without(twins(after), twins(before)));
            // A variant that the commit renames, and a value that a new helper now holds, mean what they meant.
            lost.retain(|value| !names_before.contains(value) || names_after.contains(value));
            lost.retain(|value| !new.is_test() || !moved_to_helpers.contains(value));
            if let Some(old) = lost.first() {
                let now = gained
                    .first()
                    .map_or("is gone".to_owned(), |new| format!("became {}", one_line(new, 40)));
                changes.push((new.line, format!("`{}` ({} {now})", new.name, one_line(old, 40))));
            }
        }
        if let Some((line, _)) = changes.first() {
            let list = Vec::from_iter(changes.iter().map(|(_, words)| words.as_str())).join(", ");
            all.push(Drift {
                file: after.path().to_owned(),
                line: *line,
                what: format!("the values in {}", clip(&list, 400)),
            });
        }
    }
    all
}

fn without(mut all: Vec<String>, others: Vec<String>) -> Vec<String> {
    for other in others {
        if let Some(at) = all.iter().position(|value| *value == other) {
            all.remove(at);
        }
    }
    all
}

/// What an item takes for given: its literals and variants, and which way its assertions point.
fn values(item: &Item) -> Vec<String> {
    let is_data = |attr: &&syn::Attribute| {
        !["doc", "ignore", "cfg", "cfg_attr", "allow"].iter().any(|name| attr.path().is_ident(name))
    };
    let mut all = Vec::new();
    item.attrs.iter().filter(is_data).for_each(|attr| collect(attr.meta.to_token_stream(), &mut all));
    collect(item.body.clone(), &mut all);
    all
}

fn collect(tokens: TokenStream, all: &mut Vec<String>) {
    const WORDS: [&str; 11] = [
        "true",
        "false",
        "None",
        "Err",
        "is_ok",
        "is_err",
        "is_some",
        "is_none",
        "unwrap_err",
        "assert_ne",
        "should_panic",
    ];
    let tokens = Vec::from_iter(tokens);
    let word = |at: usize, back: usize| {
        at.checked_sub(back).and_then(|at| tokens.get(at)).map(ToString::to_string).unwrap_or_default()
    };
    for (at, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Literal(literal) => {
                all.push(format!("{}{literal}", if word(at, 1) == "-" { "-" } else { "" }))
            }
            TokenTree::Ident(name) => {
                let name = name.to_string();
                let is_variant = name.starts_with(char::is_uppercase)
                    && word(at, 1) == ":"
                    && word(at, 3).starts_with(char::is_uppercase)
                    && word(at, 2) == ":";
                all.extend((is_variant || WORDS.contains(&name.as_str())).then_some(name));
            }
            TokenTree::Group(_) if word(at, 1) == "expect" && word(at, 2) == "." => {}
            TokenTree::Group(group)
                if word(at, 1) == "!"
                    && let Some(operands) = checks::operands(&word(at, 2), group.stream()) =>
            {
                if let [condition] = &operands[..] {
                    all.push(
                        if matches!(condition, syn::Expr::Unary(_)) { "a denial" } else { "a claim" }
                            .to_owned(),
                    );
                }
                operands.iter().for_each(|operand| collect(operand.to_token_stream(), all));
            }
            TokenTree::Group(group) => collect(group.stream(), all),
            TokenTree::Punct(_) => {}
        }
    }
}

/// Snapshots that differ, and fixtures that have lost a line.
fn in_data(history: &History, step: &Step) -> Result<Vec<Drift>> {
    let mut all = Vec::new();
    for Change { before, after } in &step.changes {
        let Some((before, after)) = before.as_ref().zip(after.as_ref()) else { continue };
        let path = Path::new(&after.path);
        let is_snapshot = speaks_of(&after.path, &["snap", "golden", "expected", "stderr", "stdout"]);
        let is_fixture = speaks_of(&after.path, &["test", "fixture", "mock", "cassette"]);
        let is_prose = path
            .file_name()
            .is_some_and(|name| speaks_of(&name.to_string_lossy(), &["readme", "cargo", "package"]));
        let is_elsewhere = ["docs", "doc", ".github"].iter().any(|folder| path.starts_with(folder));
        if is_rust(path) || is_prose || is_elsewhere || !(is_snapshot || is_fixture) {
            continue;
        }
        let lines = |text: String| {
            let is_header = |line: &&str| {
                ["source:", "assertion_line:", "expression:"].iter().any(|key| line.starts_with(key))
            };
            Vec::from_iter(
                text.lines()
                    .map(|line| if is_header(&line) { "" } else { line.trim_end().trim_end_matches(',') })
                    .map(str::to_owned),
            )
        };
        let (old, new) = (lines(history.text(before)?), lines(history.text(after)?));
        let said = |lines: &[String]| Vec::from_iter(lines.iter().filter(|line| !line.is_empty()).cloned());
        if said(&old) != said(&new) && (is_snapshot || !without(said(&old), said(&new)).is_empty()) {
            let line = 1 + old.iter().zip(&new).take_while(|(old, new)| old == new).count();
            let what = if is_snapshot { "this snapshot" } else { "this fixture" }.to_owned();
            all.push(Drift { file: after.path.clone(), line: line.min(new.len().max(1)), what });
        }
    }
    Ok(all)
}
