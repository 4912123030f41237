//! Makes one set of tests from those that several shards kept for one module.
//!
//! They are admitted again, side by side and against all survivors, so that each shard's tests get
//! credit for the others' mutants and those that add nothing are dropped.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::admit::Admission;
use super::admit::compile::{self, Warnings};
use super::patch::adopt::adopt;
use super::patch::piece::{Candidate, distinct, listing};
use super::result::{self, Conclusion};
use super::rounds::select;
use super::state::{self, Saved, State, TestRecord};
use super::{Hardening, Workbench};
use crate::runner::Testbed;
use crate::store::{self, Ending, Oracle, Outcome, Report, RunFolder};

/// `sum` is that of the shards' results for the module, without their new tests.
pub fn merge_shards(run: Hardening, testbed: &Testbed, shards: &[RunFolder], sum: Report) -> Result<Report> {
    let shards = shards.iter().map(proven_state).collect::<Result<Vec<_>>>()?;
    let mut state = State { excluded: sum.excluded_tests.clone(), ..joined(&shards) };
    let (set, widths) = run.with_defects(&state)?;
    let run = Hardening { set: &set, widths: &widths, ..run };
    let place = run.place(&state)?;
    let trials = run.trials(testbed, &place);
    let bench = run.workbench(&trials, place, &state);
    admit_again(&bench, &shards, &mut state)?;
    let mut conclusion = Conclusion::new(sum.verdict);
    while !run.hand_over(&bench, &trials, &mut state, &mut conclusion)? {}

    let survivors = BTreeSet::from_iter(state.survivor_ids());
    for kills in state.rounds.iter_mut().flat_map(|round| [&mut round.kills, &mut round.defect_kills]) {
        kills.retain(|id| !survivors.contains(id));
    }
    conclusion.ending = match (sum.verdict, survivors.is_subset(&bench.settled)) {
        (Ending::Clean, false) => Ending::Dry,
        (Ending::Dry | Ending::Cap | Ending::Budget, true) => Ending::Clean,
        (ending, _) => ending,
    };
    Ok(result::with_new_tests(sum, run, &bench.place, &state, conclusion))
}

/// A shard that offered no patch has no test to give.
fn proven_state(shard: &RunFolder) -> Result<State> {
    let saved: Saved = shard.read(store::STATE)?;
    let mut state =
        saved.state.with_context(|| format!("{} did not get to its rounds", shard.path().display()))?;
    if shard.result()?.patch.is_none() {
        state.tests.retain(|test| test.outcome != Outcome::Kept);
    }
    Ok(state)
}

/// With no test yet.
fn joined(shards: &[State]) -> State {
    let (engine, place, existing_tests) =
        (shards[0].engine, shards[0].place, shards[0].existing_tests.clone());
    let (mut whole, mut defects) = (State { engine, place, existing_tests, ..State::default() }, Vec::new());
    for mut shard in shards.iter().cloned() {
        let first_defect = shard.first_defect();
        defects.extend(shard.defects.into_iter().zip(shard.baseline.split_off(first_defect)));
        whole.ids.extend(shard.ids.into_iter().take(first_defect));
        whole.baseline.extend(shard.baseline);
        whole.opinions.extend(shard.opinions);
        whole.declined.extend(shard.declined);
        whole.rounds.extend(shard.rounds);
        for bug in shard.bugs {
            let is_same = |known: &&mut state::Bug| {
                known.candidate == bug.candidate || (bug.input.is_some() && known.location == bug.location)
            };
            match whole.bugs.iter_mut().find(is_same) {
                Some(known) => known.fixed_by.extend(bug.fixed_by),
                None => whole.bugs.push(bug),
            }
        }
    }
    for (defect, verdict) in defects {
        if !whole.is_defect(&defect.id) {
            whole.add_defect(defect, verdict);
        }
    }
    whole
}

fn admit_again(bench: &Workbench, shards: &[State], state: &mut State) -> Result<()> {
    let (mut tests, mut origins, mut seen) = (Vec::<Candidate>::new(), BTreeMap::new(), BTreeSet::new());
    for shard in shards {
        let kept: Vec<_> =
            shard.kept_records().filter(|test| seen.insert(listing([&test.candidate]))).collect();
        let (imports, items) = distinct(kept.iter().map(|test| &test.candidate));
        let pieces = imports.into_iter().chain(items).cloned().collect();
        let names = bench.existing_names().chain(origins.keys().cloned()).collect();
        let adopted = adopt(pieces, bench.module(), &bench.place, &Vec::from_iter(&tests), &names);
        origins.extend(adopted.iter().map(|test| test.name().to_owned()).zip(kept));
        tests.extend(adopted);
    }

    let times_out = |index: &usize| shards.iter().any(|shard| shard.times_out(&state.ids[*index]));
    let endless = (origins.values().any(|test| test.oracle == Oracle::Pinned))
        .then(|| (0..state.ids.len()).filter(times_out).map(|index| bench.own(index)).collect());
    let (compiled, broken) = compile::with_fixes(bench, &mut tests, 0, Warnings::Ignore)?;
    let mut admission = Admission { bench, state, round: 0, oracle: Oracle::Stated, endless };
    broken.into_iter().for_each(|test| admission.discard(test.candidate, Outcome::Uncompilable, test.errors));
    admission.admit(tests, compiled)?;
    for test in &mut state.tests {
        if let Some(origin) = origins.get(test.candidate.name()) {
            (test.round, test.oracle) = (origin.round, origin.oracle);
        }
    }

    let thrown_out =
        shards.iter().flat_map(|shard| &shard.tests).filter(|test| seen.insert(listing([&test.candidate])));
    state.tests.extend(thrown_out.map(TestRecord::for_the_record));
    select(state, &bench.settled);
    Ok(())
}
