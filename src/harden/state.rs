//! `state.json`: all that `resume` needs. It is saved after the baseline and after every round.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Settings;
use super::piece::{Candidate, listing};
use super::searching::Searched;
use crate::mutant::MutantId;
use crate::receipt::{BugCause, Oracle, Outcome, Report, Round, SuspectedBug, TestReport};
use crate::referee::{Engine, Excluded, Status, Verdict};

pub const FILE: &str = "state.json";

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
    /// The mutants, and what the existing suite did to each.
    pub ids: Vec<MutantId>,
    pub baseline: Vec<Verdict>,
    #[serde(default)]
    pub excluded: Vec<Excluded>,
    pub tests: Vec<TestRecord>,
    pub bugs: Vec<Bug>,
    pub opinions: BTreeMap<MutantId, String>,
    /// Fingerprints of the tests seen, so that none is judged twice.
    pub seen: BTreeSet<String>,
    pub rounds: Vec<Round>,
    pub searched: Option<Searched>,
    /// Survivors that no round may see.
    #[serde(default)]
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
    pub detects: BTreeMap<MutantId, Status>,
    /// The mutants that no old test reaches, and it does.
    #[serde(default)]
    pub reaches: BTreeSet<MutantId>,
    /// It passes by way of a panic of the original.
    pub panics: bool,
    #[serde(default)]
    pub oracle: Oracle,
}

impl TestRecord {
    pub fn throw_out(&mut self, outcome: Outcome, reason: String) {
        (self.outcome, self.reason) = (outcome, Some(reason));
        self.detects.clear();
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
}

impl State {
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
    pub fn distrust_as(&mut self, earlier: &State) {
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
        let fixes = self.bugs.iter().filter(|bug| bug.cause == BugCause::Panic).flat_map(|bug| &bug.fixed_by);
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

    /// Those of them that no kept test detects either.
    pub fn survivors(&self) -> Vec<usize> {
        let lives =
            |index: &usize| !self.kept_records().any(|test| test.detects.contains_key(&self.ids[*index]));
        self.old_survivors().into_iter().filter(lives).collect()
    }

    pub fn survivor_ids(&self) -> Vec<MutantId> {
        self.survivors().into_iter().map(|index| self.ids[index].clone()).collect()
    }

    /// Adds the new tests to a report of the baseline. Their kills count only with `credit`.
    pub fn fill(&self, report: &mut Report, credit: bool) {
        let fixes = self.candidate_fixes();
        for (index, mutant) in report.mutants.iter_mut().enumerate() {
            mutant.held_out = self.held_out.contains(&index);
            let killers = self
                .kept_records()
                .filter_map(|test| Some((*test.detects.get(&mutant.id)?, test.candidate.name())));
            if let Some((status, name)) = killers.min_by_key(|(status, _)| *status).filter(|_| credit) {
                (mutant.status, mutant.killed_by) = (status, Some(name.to_owned()));
            } else {
                if credit && self.kept_records().any(|test| test.reaches.contains(&mutant.id)) {
                    mutant.status = Status::Survived;
                }
                mutant.candidate_fix = fixes.contains(&mutant.id);
                mutant.opinion = self.opinions.get(&mutant.id).cloned();
            }
        }
        report.recount();
        self.searched.iter().for_each(|searched| searched.fill(report));
        report.rounds.clone_from(&self.rounds);
        report.excluded_tests.clone_from(&self.excluded);
        report.tests = self.test_reports(report.module.as_ref(), credit);
        report.suspected_bugs = (self.bugs.iter())
            .map(|bug| SuspectedBug {
                test: bug.test.clone(),
                cause: bug.cause,
                message: bug.message.clone(),
                location: bug.location.clone(),
                fixed_by: bug.fixed_by.clone(),
                input: bug.input.clone(),
                code: listing([&bug.candidate]),
            })
            .collect();
        report.suspected_bugs.sort_by_key(|bug| bug.cause);
    }

    pub fn test_reports(&self, module: Option<&String>, credit: bool) -> Vec<TestReport> {
        (self.tests.iter())
            .map(|test| TestReport {
                name: test.candidate.name().to_owned(),
                round: test.round,
                kills: test
                    .detects
                    .keys()
                    .filter(|_| credit && test.outcome == Outcome::Kept)
                    .cloned()
                    .collect(),
                oracle: test.oracle,
                outcome: test.outcome,
                reason: test.reason.clone(),
                module: module.cloned(),
                code: Some(test.candidate.test.code.clone()),
            })
            .collect()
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
    use super::super::piece::Piece;
    use super::*;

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
            };
            State { tests: ["a", "b"].into_iter().zip(outcomes).map(record).collect(), ..State::default() }
        };
        let mut again = state([Outcome::Kept; 2]);
        again.distrust_as(&state([Outcome::Flaky, Outcome::Uncompilable]));
        assert_eq!(Vec::from_iter(again.kept().map(Candidate::name)), ["b"]);
    }
}
