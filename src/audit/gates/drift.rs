//! `mock-drift`: one commit changed production code and also what the tests expect of it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::audit::code::Code;
use crate::audit::expected::{Expectation, Expectations, values, without};
use crate::audit::history::{Change, History, Step};
use crate::audit::{Examination, is_one_of, speaks_of};
use crate::project::is_rust;
use crate::project::source::identifiers;
use crate::project::source::items::{File, Item};
use crate::store::Rule;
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
        for Drift { file, line, what } in
            [in_code(&files, code), in_data(history, step, code)?].into_iter().flatten()
        {
            // Tests outside every package, and those of a dependent, can follow any code.
            let can_follow = |source: &&&str| match code.owner(source).zip(code.owner(&file)) {
                Some((source, tests)) => {
                    code.workspace.members().with_dependents(vec![source]).contains(&tests)
                }
                None => true,
            };
            let sources = match Vec::from_iter(changed.iter().filter(can_follow))[..] {
                [] => continue,
                [only] => only.to_string(),
                ref all => format!("the code in {} files", all.len()),
            };
            let message = format!("{} changed {sources}, and with it {what}", step.name());
            seen.find(Rule::ExpectationChanged, (&file, line), &message.clone(), message).waiver =
                answer(history, place);
        }
    }
    Ok(seen)
}

/// The commit's own trailer, or a later one that names the commit.
fn answer(history: &History, place: usize) -> Option<String> {
    let step = &history.steps[place];
    let mut later = history.steps[place + 1..].iter().flat_map(|later| later.trailers(KEY));
    step.trailers(KEY)
        .next()
        .or_else(|| later.find(|line| step.commit.as_ref().is_some_and(|commit| line.contains(&commit[..7]))))
}

/// Tests, mocks and their constants that have lost a value. One that only gains values has more cases.
fn in_code(files: &[[Option<File>; 2]], code: &Code) -> Vec<Drift> {
    let side = |side: usize| files.iter().flat_map(move |sides| &sides[side]);
    let names = |at| {
        BTreeSet::from_iter(
            side(at).flat_map(|file| &file.production).filter(|word| word.starts_with(char::is_uppercase)),
        )
    };
    let (names_before, names_after) = (names(0), names(1));
    let test_code = |at| {
        side(at).flat_map(|file| {
            file.items.iter().filter(|item| item.around.is_test_code).map(move |item| (file, item))
        })
    };
    let in_helpers = |at| {
        Vec::from_iter(
            test_code(at).filter(|(_, item)| !item.is_test()).flat_map(|(_, item)| values(&item.body)),
        )
    };
    let moved_to_helpers = without(in_helpers(1), &in_helpers(0));
    let everywhere = |at| {
        Vec::from_iter(
            test_code(at).flat_map(|(file, item)| Expectations::of([item].into_iter(), file, code).all),
        )
    };
    let (all_before, all_after) = (everywhere(0), everywhere(1));
    let has_moved = |old: &Expectation| {
        let copies = |all: &[Expectation]| all.iter().filter(|other| *other == old).count();
        copies(&all_after) >= copies(&all_before)
    };

    let mut all = Vec::new();
    let pairs = files.iter().filter_map(|[before, after]| before.as_ref().zip(after.as_ref()));
    for (before, after) in pairs.filter(|(_, after)| !speaks_of(after.path(), "benches examples")) {
        let mut changes = Vec::new();
        for new in after.items.iter().filter(|item| item.around.is_test_code) {
            // A test may be renamed after the value that it now expects.
            let is_in = |file: &File, item: &Item| file.items.iter().any(|other| other.name == item.name);
            let is_renamed = |item: &Item| {
                item.is_test()
                    && !is_in(before, new)
                    && !is_in(after, item)
                    && identifiers(&item.body).eq(identifiers(&new.body))
            };
            let is_it = |item: &&Item| {
                (item.path() == new.path() && item.around.implements == new.around.implements)
                    || is_renamed(item)
            };
            let [old, now] =
                [before, after].map(|file| Expectations::of(file.items.iter().filter(is_it), file, code));
            // A variant that the commit renames, and a value that a new helper now holds, mean what they meant.
            let matters = |(value, _): &(String, _)| {
                let is_renamed = names_before.contains(value) && !names_after.contains(value);
                !(is_renamed || (new.is_test() && moved_to_helpers.contains(value)))
            };
            if let Some((lost, gained)) = old.replaced_in(&now, has_moved).into_iter().find(matters) {
                changes.push((new.line, format!("`{}` ({})", new.name, difference(&lost, &gained))));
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

/// With the most similar of the new values, from a little before where they part.
fn difference(old: &str, gained: &[String]) -> String {
    let shared = |new: &&String| old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let Some(new) = gained.iter().rev().max_by_key(shared) else {
        return format!("{} is gone", one_line(old, 40));
    };
    let skipped = shared(&new).saturating_sub(20);
    let shown = |value: &str| {
        one_line(
            &(if skipped > 0 { "…" } else { "" }.to_owned()
                + &String::from_iter(value.chars().skip(skipped))),
            50,
        )
    };
    format!("{} became {}", shown(old), shown(new))
}

/// Code, a manifest or a README, which may lie among the fixtures.
fn is_no_data(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, "txt"));
    is_rust(path)
        || is_one_of(extension, "js ts py sh")
        || is_one_of(&name, "cargo.toml cargo.lock package.json package-lock.json")
        || (stem.split('.').next() == Some("readme") && is_one_of(extension, "md txt rst adoc"))
}

/// Snapshots that differ, and fixtures that have lost a line.
fn in_data(history: &History, step: &Step, code: &Code) -> Result<Vec<Drift>> {
    let mut all = Vec::new();
    for Change { before, after } in &step.changes {
        let Some((before, after)) = before.as_ref().zip(after.as_ref()) else { continue };
        let path = Path::new(&after.path);
        let is_snapshot = speaks_of(&after.path, "snap snapshot golden expected stderr stdout");
        let is_fixture = speaks_of(&after.path, "test testdata fixture mock cassette");
        let is_elsewhere = ["docs", "doc", ".github"].iter().any(|folder| path.starts_with(folder));
        if is_no_data(path) || is_elsewhere || code.is_excluded(&after.path) || !(is_snapshot || is_fixture) {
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
        if said(&old) != said(&new) && (is_snapshot || !without(said(&old), &said(&new)).is_empty()) {
            let line = 1 + old.iter().zip(&new).take_while(|(old, new)| old == new).count();
            let what = if is_snapshot { "this snapshot" } else { "this fixture" }.to_owned();
            all.push(Drift { file: after.path.clone(), line: line.min(new.len().max(1)), what });
        }
    }
    Ok(all)
}
