//! Gets new tests to compile with the compiler's own suggestions, and sets aside those that will not.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::flakiness::first_bad;
use super::program::{Attempt, TestProgram};
use super::remedies::Remedies;
use crate::build::Diagnostic;
use crate::harden::Workbench;
use crate::harden::patch::cases;
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::{Candidate, PieceKind};
use crate::mutate::MutantRef;
use crate::runner::TestOutcome;

/// After this many builds, suggestions are no longer tried.
const PATIENCE: usize = 6;
/// For so many, a missing name is imported as the project does it. After that the compiler's idea gets its turn.
const PASSES_WITH_USUAL_IMPORTS: usize = 2;

pub struct Broken {
    pub candidate: Candidate,
    pub errors: String,
}

pub struct Compiled<'a> {
    pub draft: Draft,
    pub program: Box<dyn TestProgram + 'a>,
    /// What the compiler still says, where [`with_fixes`] made the build.
    pub warnings: Vec<Diagnostic>,
}

impl Compiled<'_> {
    /// The name by which the harness knows a new test.
    /// An old test in another module may end the same way, but new names are chosen not to. A parameterised test
    /// goes by the module of its cases.
    pub fn full_name(&self, name: &str) -> Option<&str> {
        let all = || self.program.all().iter().map(String::as_str);
        let group = || {
            let (_, test) = self
                .draft
                .spans
                .iter()
                .find(|(_, piece)| piece.kind == PieceKind::Test && piece.name == name)?;
            let module = format!("::{name}::");
            let path =
                |case: &str| format!("::{case}").rfind(&module).map(|at| at + module.len() - "::".len());
            let paths = all().filter_map(|case| Some(&case[..path(case)?]));
            paths.max_by_key(|path| path.len()).filter(|_| cases::is_parameterised(test))
        };
        all().find(|full| full.rsplit("::").next() == Some(name)).or_else(group)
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
        let heeded = built
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error || (warnings == Warnings::Fix && pass < 2 * PATIENCE));
        let usual = |name: &str| (pass < PASSES_WITH_USUAL_IMPORTS).then(|| bench.usual_import(name))?;
        let remedies = Remedies::of(heeded, &draft, pass < PATIENCE, &usual);
        match built.program {
            Ok(program) if remedies.is_empty() => {
                return Ok((Compiled { draft, program, warnings: built.diagnostics }, broken));
            }
            Err(failure) if remedies.is_empty() => broken.push(culprit(bench, tests, failure)?),
            _ => {
                let mut errors: BTreeMap<String, String> = BTreeMap::new();
                for test in tests.iter_mut() {
                    let left = remedies.apply(test);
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
    let compiled = Compiled { draft, program, warnings: Vec::new() };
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
