//! `state.json`: all that `resume` needs. It is saved after the baseline and after every round.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::generate::search::Searched;
use super::patch::piece::{Candidate, listing};
use crate::judge::{Engine, Status, Verdict};
use crate::mutate::{Defect, MutantId};
use crate::runner::Excluded;
use crate::store::{self, BugCause, DroppedDefect, Oracle, Outcome, Round, RunFolder};

#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    pub settings: Settings,
    /// None until the canary has passed and the existing suite is scored.
    pub state: Option<State>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub engine: Engine,
    /// Among the places that `--place` allows.
    pub place: usize,
    /// The full names of the tests that the place's program had before.
    pub existing_tests: Vec<String>,
    /// The mutants, and what the existing suite did to each. The Adversary's come last.
    pub ids: Vec<MutantId>,
    pub baseline: Vec<Verdict>,
    /// The places of the verdicts that were stored ones.
    #[serde(default)]
    pub reused: BTreeSet<usize>,
    pub excluded: Vec<Excluded>,
    pub tests: Vec<TestRecord>,
    pub bugs: Vec<Bug>,
    /// Why a Critic calls a survivor equivalent.
    pub opinions: BTreeMap<MutantId, String>,
    /// Why it thinks that no test fit to merge can kill one.
    #[serde(default)]
    pub declined: BTreeMap<MutantId, String>,
    /// The survivors that a Critic was shown, and then reached with a valid test.
    #[serde(default)]
    pub tried_by_critic: BTreeSet<MutantId>,
    #[serde(default)]
    pub defects: Vec<Defect>,
    #[serde(default)]
    pub dropped_defects: Vec<DroppedDefect>,
    /// The survivors that the new tests of earlier rounds have yet to meet.
    #[serde(default)]
    pub untried: BTreeSet<usize>,
    /// Fingerprints of the tests seen, so that none is judged twice.
    pub seen: BTreeSet<String>,
    pub rounds: Vec<Round>,
    /// How many of the first were played before an edit. They stay for what they cost.
    #[serde(default)]
    pub void_rounds: usize,
    /// The sources have been edited, so nothing here holds but what the rounds cost.
    #[serde(default)]
    pub is_outdated: bool,
    pub searched: Option<Searched>,
    /// Survivors that no round may see.
    pub held_out: BTreeSet<usize>,
    /// The state before a round that the budget cut short. That round is played again from there, so that
    /// its stored replies meet the prompts that they answered.
    pub before_cut: Option<Box<State>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestRecord {
    pub candidate: Candidate,
    pub round: u32,
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// The mutants that it detects, those of other modules included.
    pub detects: BTreeMap<MutantId, Status>,
    /// The module's survivors that it reaches.
    pub reaches: BTreeSet<MutantId>,
    /// It passes by way of a panic of the original.
    pub panics: bool,
    pub oracle: Oracle,
    /// It has passed admission, whether or not it kills anything.
    #[serde(default)]
    pub is_valid: bool,
    /// It was admitted and later thrown out. Early runs do not say.
    #[serde(default)]
    pub withdrawn: Option<bool>,
}

impl TestRecord {
    pub fn throw_out(&mut self, outcome: Outcome, reason: String) {
        (self.outcome, self.reason) = (outcome, Some(reason));
        self.detects.clear();
        (self.is_valid, self.withdrawn) = (false, Some(true));
    }

    /// A copy that is only listed: it kills nothing, and meets no later mutant.
    pub fn for_the_record(&self) -> Self {
        Self { detects: BTreeMap::new(), is_valid: false, ..self.clone() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bug {
    pub test: String,
    /// The test, or the one row of it that fails.
    pub candidate: Candidate,
    pub cause: BugCause,
    pub message: String,
    pub location: Option<String>,
    pub fixed_by: Vec<MutantId>,
    pub input: Option<String>,
    /// The calls, with their inputs, whose results it holds to be wrong.
    #[serde(default)]
    pub disputes: BTreeSet<String>,
}

impl State {
    /// The state goes first: the other files follow from it, and are written again on `resume`.
    pub fn save(&self, settings: &Settings, folder: &RunFolder) -> Result<()> {
        folder.write(store::STATE, &Saved { settings: settings.clone(), state: Some(self.clone()) })?;
        folder.write_receipt(&self.rounds)?;
        folder.write_text(store::DISCARDED, &self.discarded())
    }

    /// Whether a kept test does not end under this mutant.
    pub fn times_out(&self, mutant: &MutantId) -> bool {
        self.kept_records().any(|test| test.detects.get(mutant) == Some(&Status::Timeout))
    }

    pub fn kept_records(&self) -> impl Iterator<Item = &TestRecord> {
        self.tests.iter().filter(|test| test.outcome == Outcome::Kept)
    }

    pub fn kept(&self) -> impl Iterator<Item = &Candidate> {
        self.kept_records().map(|test| &test.candidate)
    }

    /// The tests that selection may yet keep.
    pub fn admitted(&self) -> impl Iterator<Item = &Candidate> {
        self.tests.iter().filter(|test| !test.detects.is_empty()).map(|test| &test.candidate)
    }

    /// A test that has once been seen to be flaky stays out, however it does when its round is played again.
    pub fn keep_out_flaky_tests_of(&mut self, earlier: &State) {
        for flaky in earlier.tests.iter().filter(|test| test.outcome == Outcome::Flaky) {
            let same = self.tests.iter_mut().filter(|test| test.candidate == flaky.candidate);
            same.for_each(|test| test.clone_from(flaky));
        }
    }

    /// How many of the attempts in `calls.json` the rounds account for.
    pub fn calls_on_receipt(&self) -> usize {
        self.rounds.iter().map(|round| round.calls.len()).sum()
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.tests.iter().map(|test| test.candidate.name().to_owned()).collect()
    }

    /// Mutants under which a panic of the original goes away, and which break no other behaviour
    /// that a valid test checks.
    pub fn candidate_fixes(&self) -> BTreeSet<MutantId> {
        let fixes = self
            .bugs
            .iter()
            .filter(|bug| matches!(bug.cause, BugCause::Panic | BugCause::RoundTrip | BugCause::SizeHint))
            .flat_map(|bug| &bug.fixed_by);
        let is_disproved =
            |id: &MutantId| self.tests.iter().any(|test| !test.panics && test.detects.contains_key(id));
        fixes.filter(|id| !is_disproved(id)).cloned().collect()
    }

    /// The indices of the mutants that the existing suite does not detect, but for those held out.
    pub fn old_survivors(&self) -> Vec<usize> {
        let is_shown =
            |index: &usize| self.baseline[*index].status.is_survivor() && !self.held_out.contains(index);
        (0..self.ids.len()).filter(is_shown).collect()
    }

    /// The indices of the [`Self::old_survivors`] that no kept test detects either.
    pub fn survivors(&self) -> Vec<usize> {
        let lives =
            |index: &usize| !self.kept_records().any(|test| test.detects.contains_key(&self.ids[*index]));
        self.old_survivors().into_iter().filter(lives).collect()
    }

    pub fn survivor_ids(&self) -> Vec<MutantId> {
        self.survivors().into_iter().map(|index| self.ids[index].clone()).collect()
    }

    /// What the existing suite and the kept tests together make of a mutant.
    pub fn status(&self, index: usize) -> Status {
        let id = &self.ids[index];
        let reached = self.kept_records().any(|test| test.reaches.contains(id)).then_some(Status::Survived);
        let detected = self.kept_records().filter_map(|test| test.detects.get(id).copied()).min();
        detected.or(reached).unwrap_or(self.baseline[index].status)
    }

    /// The place of the Adversary's first defect among the mutants.
    pub fn first_defect(&self) -> usize {
        self.ids.len() - self.defects.len()
    }

    pub fn is_defect(&self, id: &MutantId) -> bool {
        self.defects.iter().any(|defect| defect.id == *id)
    }

    /// Returns its place.
    pub fn add_defect(&mut self, defect: Defect, verdict: Verdict) -> usize {
        self.ids.push(defect.id.clone());
        self.baseline.push(verdict);
        self.defects.push(defect);
        self.ids.len() - 1
    }

    /// An existing test that was caught out after the mutants were judged loses its kills, which are then attacked.
    pub fn exclude(&mut self, tests: &[Excluded]) {
        for (index, verdict) in self.baseline.iter_mut().enumerate() {
            let killer = verdict.killed_by.as_deref().filter(|_| verdict.status.is_detected());
            if let Some(reason) = killer.and_then(|killer| Excluded::objection_to(killer, tests)) {
                *verdict = Verdict::because(Status::Survived, reason);
                self.untried.insert(index);
            }
        }
        self.excluded.extend_from_slice(tests);
    }

    /// Unless the search has an input that proves it wrong.
    pub fn opinion(&self, id: &MutantId) -> Option<&String> {
        self.opinions
            .get(id)
            .filter(|_| self.searched.as_ref().is_none_or(|it| !it.witnesses.contains_key(id)))
    }

    /// Whether a Critic has said why it writes no test for a survivor, and nothing speaks against that.
    pub fn is_explained(&self, id: &MutantId) -> bool {
        self.opinion(id).is_some() || self.declined.contains_key(id)
    }

    /// Picks from `mutants` the ones that the search has not seen.
    pub fn unsearched(&self, mutants: &[usize]) -> Vec<usize> {
        let first = self.searched.as_ref().map_or(0, |searched| self.first_defect() + searched.defects);
        mutants.iter().copied().filter(|index| *index >= first).collect()
    }

    /// Every test that was thrown out, with the reason, for a person to read.
    pub fn discarded(&self) -> String {
        let entry = |test: &TestRecord| {
            let reason: String = test
                .reason
                .iter()
                .flat_map(|reason| reason.lines())
                .map(|line| format!("// {line}\n"))
                .collect();
            format!("// Round {}, {:?}:\n{reason}{}", test.round, test.outcome, listing([&test.candidate]))
        };
        self.tests
            .iter()
            .filter(|test| test.outcome != Outcome::Kept)
            .map(entry)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harden::patch::piece::Piece;

    #[test]
    fn a_test_that_is_caught_out_late_leaves_its_kills_to_be_attacked() {
        let killed_by =
            |test: &str| Verdict { killed_by: Some(test.into()), ..Verdict::bare(Status::Killed) };
        let mut state = State {
            ids: ["a", "b"].map(|id| MutantId(id.into())).into(),
            baseline: vec![killed_by("tests::steady"), killed_by("tests::shaky")],
            ..State::default()
        };
        state.exclude(&[Excluded {
            name: "shaky".into(),
            cause: crate::runner::Cause::Flaky,
            program: None,
        }]);
        assert_eq!((state.survivors(), &state.untried, state.excluded.len()), (vec![1], &[1].into(), 1));
    }

    #[test]
    fn a_flaky_test_gets_no_second_chance() {
        let state = |outcomes: [Outcome; 2]| {
            let record = |(name, outcome)| TestRecord {
                candidate: Candidate { test: Piece::import(name), support: Vec::new() },
                round: 0,
                outcome,
                reason: None,
                detects: BTreeMap::new(),
                reaches: BTreeSet::new(),
                panics: false,
                oracle: Oracle::Stated,
                is_valid: false,
                withdrawn: None,
            };
            State { tests: ["a", "b"].into_iter().zip(outcomes).map(record).collect(), ..State::default() }
        };
        let mut again = state([Outcome::Kept; 2]);
        again.keep_out_flaky_tests_of(&state([Outcome::Flaky, Outcome::Uncompilable]));
        assert_eq!(Vec::from_iter(again.kept().map(Candidate::name)), ["b"]);
    }
}
