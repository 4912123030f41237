//! Makes a patch of the kept tests, and proves it as it will be handed over.

pub mod again;
mod changing_features;
pub mod combine;
mod confirm;
mod expectations;
mod gates;
mod other_builds;
mod other_members;
mod proof;
pub mod stored;

use anyhow::Result;
use gates::Gates;
use proof::{Failure, Proof, Prover};

use super::rounds::select;
use super::{State, Workbench};
use crate::judge::new_tests::TestTrials;
use crate::mutate::MutantId;
use crate::project::Addition;
use crate::store::{Outcome, RunFolder};

pub enum Offer {
    Patch {
        addition: Addition,
        confirmed: Vec<MutantId>,
    },
    NoTests,
    /// A test was thrown out, so the state has other kills and survivors now.
    Withdrawn,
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
    let prover = Prover { bench, trials, gates: Gates::of(bench.module(), &bench.place, state) };
    match prover.prove(&tests)? {
        Proof::Holds(addition, names) => {
            let confirmed = confirm::confirm(bench, &prover.patched(&addition), state, &names, seed, folder)?;
            Ok(Offer::Patch { addition, confirmed })
        }
        Proof::Fails(Failure { tests, outcome, reason }) => {
            let kept = state.tests.iter_mut().filter(|test| test.outcome == Outcome::Kept);
            for test in kept.filter(|test| tests.iter().any(|name| name == test.candidate.name())) {
                bench.progress.note(&format!("{} is thrown out: {reason}", test.candidate.name()));
                test.throw_out(outcome, reason.clone());
            }
            select(state, &bench.settled);
            Ok(Offer::Withdrawn)
        }
    }
}
