//! Holds a sample of the new kills against a real patch and plain `cargo test`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::error::Void;
use crate::harden::state::TestRecord;
use crate::harden::{State, Workbench};
use crate::judge::Status;
use crate::judge::new_tests::by_patch::{Names, Patched};
use crate::mutate::{MutantId, MutantRef};
use crate::runner::Cost;
use crate::store::{Oracle, RunFolder};
use crate::text;

/// Each costs a build. A model's tests get more, since each may cheat in a way of its own.
const MOST: [(Oracle, usize); 2] = [(Oracle::Stated, 8), (Oracle::Pinned, 2)];

/// Returns the mutants that were confirmed. `names` are the full names of the kept tests, in order.
pub fn confirm(
    bench: &Workbench,
    patched: &Patched,
    state: &State,
    names: &[String],
    seed: u64,
    folder: &RunFolder,
) -> Result<Vec<MutantId>> {
    let sample = sample(bench, state, names, seed);
    bench.progress.stage("Confirming kills with plain cargo test", Some(sample.len()));
    // Two tests may draw the same mutant.
    let mut confirmed = BTreeSet::new();
    for (mutant, test) in sample {
        let verdict = patched.judge(
            mutant,
            Names::Full(&[test]),
            patched
                .testbed
                .limits(Cost::UNKNOWN.plus(Cost { time: patched.testbed.pace.suite, ..Cost::default() })),
        )?;
        if verdict.status.is_detected() {
            confirmed.insert(bench.set[mutant].id.clone());
        } else if verdict.status != Status::Unjudged {
            bail!(Void(format!(
                "{test} seemed to kill {}, but with a real patch {}. The test may cheat, or the mutant's behaviour be undefined.\n\
                 Start a new run with `--engine rebuild`; `--replay {}` reuses any replies.",
                bench.set[mutant].name(),
                if verdict.status == Status::Unviable { "that does not compile" } else { "it passes" },
                folder.path().display()
            )));
        }
        bench.progress.step();
    }
    Ok(Vec::from_iter(confirmed))
}

/// One kill for each of some tests, drawn by the seed. A timeout is dear, and drawn only for want of others.
fn sample<'n>(bench: &Workbench, state: &State, names: &'n [String], seed: u64) -> Vec<(MutantRef, &'n str)> {
    let tried = bench.survivors_to_try(state);
    let draw = |test: &TestRecord| {
        let lot = |mutant: &MutantRef| {
            let id = &bench.set[*mutant].id;
            Some((*test.detects.get(id)?, text::sha256(format!("{seed} {id}")), *mutant))
        };
        tried.iter().filter_map(lot).min()
    };
    let mut drawn: Vec<_> = (state.kept_records().zip(names))
        .filter_map(|(test, name)| Some((draw(test)?, name.as_str(), test.oracle)))
        .collect();
    drawn.sort_by(|a, b| a.0.cmp(&b.0));
    let mut place = 0..;
    drawn.retain(|((status, ..), ..)| place.next() == Some(0) || *status == Status::Killed);
    let of_kind = |(kind, most)| drawn.iter().filter(move |(.., oracle)| *oracle == kind).take(most);
    MOST.into_iter().flat_map(of_kind).map(|((.., mutant), name, _)| (*mutant, *name)).collect()
}
