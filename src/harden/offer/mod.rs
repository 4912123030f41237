//! Proves the kept tests as they will be handed over: together, formatted, under plain `cargo test`.

pub mod combine;
mod confirm;
pub mod stored;

use anyhow::Result;

use super::admit::compile::{self, Warnings};
use super::admit::flakiness::first_bad;
use super::admit::together;
use super::patch::draft::polished;
use super::patch::piece::Candidate;
use super::patch::rustfmt::Formatter;
use super::rounds::select;
use super::{State, Workbench};
use crate::error::refuse;
use crate::judge::new_tests::TestTrials;
use crate::judge::new_tests::by_patch::{Check, Names, Patched};
use crate::mutate::{Module, MutantId};
use crate::project::{Addition, Suite};
use crate::store::{Outcome, RunFolder, TestReport};

pub enum Offer {
    Patch {
        addition: Addition,
        confirmed: Vec<MutantId>,
    },
    NoTests,
    /// A test was thrown out, so the state has other kills and survivors now.
    Withdrawn,
}

enum Proof {
    /// With the full names of the tests.
    Holds(Addition, Vec<String>),
    Fails(Outcome, String),
}

/// `seed` draws the kills that are confirmed.
pub fn offer(
    bench: &Workbench,
    trials: &TestTrials,
    state: &mut State,
    seed: u64,
    folder: &RunFolder,
) -> Result<Offer> {
    let tests: Vec<_> = state.kept().cloned().collect();
    if tests.is_empty() {
        return Ok(Offer::NoTests);
    }
    let (outcome, reason) = match prove(bench, trials, &tests)? {
        Proof::Holds(addition, names) => {
            let confirmed =
                confirm::confirm(bench, &patched(trials, &addition), state, &names, seed, folder)?;
            return Ok(Offer::Patch { addition, confirmed });
        }
        Proof::Fails(outcome, reason) => (outcome, reason),
    };
    let Some(culprit) =
        first_bad(&tests, |some| Ok(matches!(prove(bench, trials, some)?, Proof::Holds(..))))?
    else {
        refuse!("plain `cargo test` now fails with no new test, so no patch is offered:\n{reason}");
    };
    for test in state.tests.iter_mut().filter(|test| test.candidate == tests[culprit]) {
        let reason = reason.trim().to_owned();
        bench.progress.note(&format!("{} is thrown out: {reason}", test.candidate.name()));
        test.throw_out(outcome, reason);
    }
    select(state, &bench.settled);
    Ok(Offer::Withdrawn)
}

fn prove(bench: &Workbench, trials: &TestTrials, tests: &[Candidate]) -> Result<Proof> {
    let mut tests = tests.to_vec();
    let (compiled, broken) = compile::with_fixes(bench, &mut tests, 0, Warnings::Fix)?;
    if let Some(broken) = broken.first() {
        return Ok(Proof::Fails(
            Outcome::Uncompilable,
            format!("{}: {}", TestReport::CLASHES, broken.errors),
        ));
    }
    let names = compiled.names_of(&tests)?;
    if let Some(failure) = together::failures_beside_old(bench, &names, &compiled)? {
        return Ok(Proof::Fails(Outcome::Flaky, failure));
    }
    let formatter = Formatter::new(trials.testbed.builder.scratch.root(), bench.module(), &bench.place);
    let mut addition = polished(&bench.place, &tests, &formatter);
    if let Some(gate) = feature_gate(bench.module())
        && !patched(trials, &addition).passes_with_default_features(Names::Full(&names))?
    {
        let pieces = tests.iter_mut().flat_map(|test| test.support.iter_mut().chain([&mut test.test]));
        pieces.for_each(|piece| piece.code.insert_str(0, &gate));
        addition = polished(&bench.place, &tests, &formatter);
    }
    Ok(match patched(trials, &addition).check(Names::Full(&names))? {
        Check::Passes(_) => Proof::Holds(addition, names.into_iter().map(str::to_owned).collect()),
        Check::Fails(failure) => {
            Proof::Fails(Outcome::Flaky, format!("plain `cargo test` fails with it: {}", failure.trim()))
        }
    })
}

fn patched<'a>(trials: &'a TestTrials, addition: &'a Addition) -> Patched<'a> {
    Patched {
        testbed: trials.testbed,
        set: trials.set,
        additions: std::slice::from_ref(addition),
        targets: &trials.targets,
    }
}

/// An attribute that holds with this run's features and not with the default ones, if they differ.
fn feature_gate(module: &Module) -> Option<String> {
    let (chosen, default) = (module.features(&module.suite), module.features(&Suite::default()));
    let on = chosen.difference(&default).map(|name| format!("feature = {name:?}"));
    let off = default.difference(&chosen).map(|name| format!("not(feature = {name:?})"));
    match on.chain(off).collect::<Vec<_>>().as_slice() {
        [] => None,
        [only] => Some(format!("#[cfg({only})]\n")),
        several => Some(format!("#[cfg(all({}))]\n", several.join(", "))),
    }
}
