//! The Critic's last call: it rewrites tests that read badly, and its version is kept if it kills the same.

use std::collections::BTreeSet;

use anyhow::Result;

use super::intake::Intake;
use super::model::{ModelSource, ask};
use super::{Played, TestSource, Turn, question_name};
use crate::harden::State;
use crate::harden::admit::Admission;
use crate::harden::patch::piece::{Candidate, listing};
use crate::harden::rounds::select;
use crate::harden::state::TestRecord;
use crate::llm::{Answer, Question};
use crate::store::{Oracle, Outcome, Round, RoundStatus};

/// A longer patch of a model's own tests is worth the call.
const MAX_TESTS: usize = 10;
const MAX_LINES: usize = 150;

pub struct TidySource<'a>(pub &'a ModelSource<'a>);

/// The kept tests that need it, and where their expected values come from: the search's, or else all of a long patch.
pub fn untidy(state: &State) -> (Vec<&Candidate>, Oracle) {
    let pinned = state.kept_records().filter(|test| test.oracle == Oracle::Pinned);
    let is_long = state.kept().count() > MAX_TESTS || listing(state.kept()).lines().count() > MAX_LINES;
    match Vec::from_iter(pinned.map(|test| &test.candidate)) {
        pinned if pinned.is_empty() => (state.kept().filter(|_| is_long).collect(), Oracle::Stated),
        pinned => (pinned, Oracle::Pinned),
    }
}

impl TestSource for TidySource<'_> {
    fn play(&self, Turn { role, round, state: before, .. }: Turn) -> Result<Played> {
        let ModelSource { bench, client, prompts, .. } = self.0;
        let (old, oracle) = untidy(before);
        let prompt = prompts.tidy(&listing(old.iter().copied()), oracle == Oracle::Pinned)?;
        let question = Question { name: question_name(role, round) + Round::TIDY, prompt };
        let (text, stop) = match ask(client, role, &[question])?.remove(0) {
            Answer::Reply { text, stop } => (text, stop),
            Answer::Waiting(files) => return Ok(Played::Waiting(vec![files])),
            Answer::OverBudget | Answer::NotRecorded => return Ok(Played::OverBudget),
        };

        // No spare test may fill in for what the new version loses.
        let mut state = State { seen: BTreeSet::new(), ..before.clone() };
        state.tests.retain(|test| test.outcome == Outcome::Kept && !old.contains(&&test.candidate));
        let staying = state.tests.len();
        let timed_out = (0..before.ids.len()).filter(|index| before.times_out(&before.ids[*index]));
        let endless = (oracle == Oracle::Pinned).then(|| timed_out.map(|index| bench.own(index)).collect());
        let mut intake = Intake::new(Admission { bench, state: &mut state, round, oracle, endless });
        let inherited: Vec<_> =
            old.iter().flat_map(|test| test.support.clone()).collect::<BTreeSet<_>>().into_iter().collect();
        intake.receive(&text, stop, &inherited);
        let compiled = if intake.fresh.is_empty() { None } else { Some(intake.compile()?) };
        intake.close(compiled)?;
        select(&mut state, &bench.settled);

        let kills = |state: &State| {
            BTreeSet::from_iter(state.kept_records().flat_map(|test| test.detects.keys().cloned()))
        };
        let is_valid = state
            .tests
            .iter()
            .skip(staying)
            .all(|test| matches!(test.outcome, Outcome::Kept | Outcome::Redundant));
        if !is_valid || kills(before).difference(&kills(&state)).any(|id| !bench.settled.contains(id)) {
            bench.progress.note("the Critic's tidied tests do not kill the same, so the earlier ones stay");
            return Ok(Played::Judged { state: Box::new(before.clone()), status: RoundStatus::Rejected });
        }
        // What was thrown out stays on record, and cannot come back.
        let names = state.names();
        let spare = before
            .tests
            .iter()
            .filter(|test| test.outcome != Outcome::Kept && !names.contains(test.candidate.name()));
        state.tests.extend(spare.map(TestRecord::for_the_record));
        state.seen.extend(before.seen.iter().cloned());
        Ok(Played::Judged { state: Box::new(state), status: RoundStatus::Ok })
    }
}
