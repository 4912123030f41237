//! Gets new tests to compile with the compiler's own suggestions, and sets aside those that will not.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::flakiness::first_bad;
use super::program::{Attempt, TestProgram};
use crate::build::Diagnostic;
use crate::harden::Workbench;
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind};
use crate::mutate::MutantRef;
use crate::runner::TestOutcome;
use crate::text::{self, Span, contains};

/// After this many builds, suggestions are no longer tried.
const PATIENCE: usize = 5;

pub struct Broken {
    pub candidate: Candidate,
    pub errors: String,
}

pub struct Compiled<'a> {
    pub draft: Draft,
    pub program: Box<dyn TestProgram + 'a>,
}

impl Compiled<'_> {
    /// An old test in another module may end the same way, but new names are chosen not to.
    pub fn full_name(&self, name: &str) -> Option<&str> {
        self.program.all().iter().map(String::as_str).find(|full| full.rsplit("::").next() == Some(name))
    }

    /// The names by which the test program knows these tests.
    pub fn names_of<'c>(&self, tests: impl IntoIterator<Item = &'c Candidate>) -> Result<Vec<&str>> {
        let name = |test: &Candidate| {
            self.full_name(test.name()).with_context(|| format!("the test harness lost {}", test.name()))
        };
        tests.into_iter().map(name).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Warnings {
    Ignore,
    Fix,
}

/// What to do with a piece.
enum Remedy {
    Edit(Vec<(Span, String)>),
    Import(Piece),
    Remove,
    GiveUp(String),
}

/// Builds until what is left of `tests` compiles, and gives back those that do not. The
/// first `settled` have compiled before, so an error in one of them is a newcomer's fault.
pub fn with_fixes<'a>(
    bench: &Workbench<'a>,
    tests: &mut Vec<Candidate>,
    settled: usize,
    warnings: Warnings,
) -> Result<(Compiled<'a>, Vec<Broken>)> {
    let mut broken = Vec::new();
    for pass in 0.. {
        bench.progress.stage("Building the new tests", None);
        let (draft, built) = build(bench, tests)?;
        let mut remedies: BTreeMap<&Piece, Vec<Remedy>> = BTreeMap::new();
        let heeded = |diagnostic: &&Diagnostic| {
            diagnostic.is_error || (warnings == Warnings::Fix && pass < 2 * PATIENCE)
        };
        for diagnostic in built.diagnostics.iter().filter(heeded) {
            let mut places = diagnostic
                .places_in(&draft.addition.path)
                .filter(|place| diagnostic.is_error || place.primary);
            if let Some((span, piece)) =
                places.find_map(|place| draft.spans.iter().find(|(span, _)| span.contains(&place.span.start)))
            {
                remedies.entry(piece).or_default().push(remedy(
                    diagnostic,
                    piece,
                    span,
                    &draft.addition.path,
                    pass < PATIENCE,
                ));
            }
        }
        match built.program {
            Ok(program) if remedies.is_empty() => return Ok((Compiled { draft, program }, broken)),
            Err(failure) if remedies.is_empty() => broken.push(culprit(bench, tests, failure)?),
            _ => {
                let mut errors: BTreeMap<String, String> = BTreeMap::new();
                for test in tests.iter_mut() {
                    let left = apply(test, &remedies);
                    if !left.is_empty() {
                        errors.insert(test.name().to_owned(), left);
                    }
                }
                if let Some(failure) = tests.iter().take(settled).find_map(|test| errors.get(test.name())) {
                    broken.push(culprit(bench, tests, failure.clone())?);
                    continue;
                }
                let failed = tests.extract_if(.., |test| errors.contains_key(test.name()));
                broken.extend(
                    failed.map(|candidate| Broken { errors: errors[candidate.name()].clone(), candidate }),
                );
            }
        }
    }
    unreachable!("each late pass removes a piece or a test")
}

/// Spares a build where nothing needs mending or explaining: all compile, and the `fresh` pass with no panic.
pub fn directly<'a>(
    bench: &Workbench<'a>,
    tests: &[Candidate],
    fresh: &[Candidate],
    survivors: &[MutantRef],
) -> Result<Option<Compiled<'a>>> {
    let draft = Draft::new(&bench.place, tests);
    let Some(program) = bench.builder.build_with(&draft.addition, survivors)? else { return Ok(None) };
    let compiled = Compiled { draft, program };
    let Ok(names) = compiled.names_of(fresh) else { return Ok(None) };
    let alone: Vec<_> = names.iter().map(|name| vec![*name]).collect();
    let runs = compiled.program.run_groups("Running each new test on the original", &alone, true)?;
    let is_plain = runs.iter().all(|run| run.outcome == TestOutcome::Passed)
        && compiled.program.panics(&names)?.iter().all(|panics| panics.all.is_empty());
    Ok(is_plain.then_some(compiled))
}

fn build<'a>(bench: &Workbench<'a>, tests: &[Candidate]) -> Result<(Draft, Attempt<'a>)> {
    let draft = Draft::new(&bench.place, tests);
    let built = bench.builder.build(&draft.addition)?;
    Ok((draft, built))
}

/// Takes out the first test that breaks the build, when no error points at one.
fn culprit(bench: &Workbench, tests: &mut Vec<Candidate>, failure: String) -> Result<Broken> {
    match first_bad(tests, |some| Ok(build(bench, some)?.1.program.is_ok()))? {
        Some(culprit) => Ok(Broken { candidate: tests.remove(culprit), errors: failure }),
        None => bail!("a build that passed before now fails, with no new test in it:\n{failure}"),
    }
}

fn remedy(diagnostic: &Diagnostic, piece: &Piece, span: &Span, file: &str, hopeful: bool) -> Remedy {
    // A test that needs it gets an error of its own, and with that the compiler's idea of the right path.
    if piece.kind == PieceKind::Import {
        return Remedy::Remove;
    }
    // Before edition 2021 an `assert!` with a message calls `panic!` by name, and no `#[allow]` on a test reaches this lint.
    if hopeful && diagnostic.lint() == Some("ambiguous_panic_imports") {
        return Remedy::Import(Piece::import("std::panic"));
    }
    let harmless = matches!(diagnostic.lint(), Some("unused_variables" | "unused_must_use"));
    for suggestion in diagnostic.suggestions.iter().filter(|_| hopeful) {
        let inside = suggestion
            .edits
            .iter()
            .all(|(place, _)| place.file.to_str() == Some(file) && contains(span, &place.span));
        if let Some(import) = suggestion
            .edits
            .first()
            .and_then(|(_, code)| import_in(code))
            .filter(|_| diagnostic.lint().is_none())
        {
            return Remedy::Import(import);
        } else if inside && (suggestion.certain || harmless) && diagnostic.lint() != Some("non_snake_case") {
            let relative = suggestion.edits.iter().map(|(place, code)| {
                (place.span.start - span.start..place.span.end - span.start, code.clone())
            });
            return Remedy::Edit(relative.collect());
        }
    }
    // A test of a deprecated function is still a good test. A lint that is an error by default is not waived.
    let waivable = |lint: &&str| {
        !diagnostic.is_error
            || lint.starts_with("unused")
            || ["deprecated", "dead_code", "non_snake_case"].contains(lint)
    };
    match diagnostic.lint().filter(waivable).map(|lint| format!("#[allow({lint})]\n")) {
        Some(waiver) if !piece.code.contains(&waiver) => Remedy::Edit(vec![(0..0, waiver)]),
        _ => Remedy::GiveUp(text::clip(&diagnostic.rendered, 3000)),
    }
}

fn import_in(code: &str) -> Option<Piece> {
    let item = syn::parse_str(code)
        .ok()
        .filter(|item| matches!(item, syn::Item::Use(_) | syn::Item::ExternCrate(_)))?;
    Piece::of(&item, code.trim()).pop()
}

/// Applies the remedies for a test's pieces, and gives the errors for which there is none.
fn apply(test: &mut Candidate, remedies: &BTreeMap<&Piece, Vec<Remedy>>) -> String {
    let (mut errors, mut imports, mut changed) = (Vec::new(), Vec::new(), false);
    let mut treat = |piece: &mut Piece| {
        let (mut edits, mut keep) = (Vec::new(), true);
        for remedy in remedies.get(piece).into_iter().flatten() {
            changed |= !matches!(remedy, Remedy::GiveUp(_));
            match remedy {
                Remedy::Edit(more) => edits.extend(more.iter().cloned()),
                Remedy::Import(import) => imports.push(import.clone()),
                Remedy::Remove => keep = false,
                Remedy::GiveUp(error) => errors.push(error.clone()),
            }
        }
        edits.sort_by_key(|(span, _)| span.start);
        edits.dedup();
        piece.code = text::splice(&piece.code, edits);
        keep
    };
    test.support.retain_mut(&mut treat);
    treat(&mut test.test);
    for import in imports {
        if !test.support.contains(&import) {
            test.support.insert(0, import);
        }
    }
    // One error often follows from another that was just mended.
    if changed { String::new() } else { errors.concat() }
}
