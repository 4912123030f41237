//! Runs compiled tests on the original and against the survivors, and writes down what each earned.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Lab;
use super::mend::{Compiled, Warnings};
use super::piece::Candidate;
use super::state::{Bug, State, TestRecord};
use super::steady::{self, Habit};
use crate::mutant::MutantId;
use crate::receipt::{BugCause, Oracle, Outcome};
use crate::referee::{Ending, Scope, Status};

/// A round's tests on their way to an outcome.
pub struct Admission<'a> {
    pub lab: &'a Lab<'a>,
    pub state: &'a mut State,
    pub round: u32,
    pub oracle: Oracle,
    /// For the search's tests, the mutants that it has seen not to end.
    pub endless: Option<BTreeSet<usize>>,
}

impl Admission<'_> {
    pub fn discard(&mut self, candidate: Candidate, outcome: Outcome, reason: impl Into<String>) {
        self.state.tests.push(TestRecord {
            candidate,
            round: self.round,
            outcome,
            reason: Some(reason.into()),
            detects: BTreeMap::new(),
            reaches: BTreeSet::new(),
            panics: false,
            oracle: self.oracle,
        });
    }

    /// `fresh` compiled together with the kept tests, as `compiled`.
    pub fn admit(&mut self, fresh: Vec<Candidate>, mut compiled: Compiled) -> Result<()> {
        let (mut passing, failing) = self.run_alone(fresh, &compiled)?;
        let mut bugs = self.explain(&failing, &compiled)?;
        let mut salvaged = Vec::new();
        for test in failing {
            let reason = bugs
                .iter()
                .find(|bug| bug.candidate == test)
                .map(|bug| bug.message.clone())
                .unwrap_or_default();
            self.discard(test.clone(), Outcome::FailsOnOriginal, reason);
            salvaged.extend(self.split_table(&test, &mut bugs)?);
        }
        if !bugs.is_empty() {
            // The failing tests are built along, to find the mutants under which they pass.
            let mut all: Vec<_> = self
                .state
                .kept()
                .chain(&passing)
                .chain(&salvaged)
                .chain(bugs.iter().map(|bug| &bug.candidate))
                .cloned()
                .collect();
            compiled = self.lab.mend(&mut all, self.state.kept().count(), Warnings::Ignore)?.0;
            let as_built = |test: &Candidate| all.iter().find(|built| built.name() == test.name()).cloned();
            passing = passing.iter().filter_map(as_built).collect();
            let (whole, still_failing) =
                self.run_alone(salvaged.iter().filter_map(as_built).collect(), &compiled)?;
            passing.extend(whole);
            still_failing.into_iter().for_each(|test| {
                self.discard(test, Outcome::FailsOnOriginal, "its rows pass only one by one")
            });
        }
        let passing = self.run_together(passing, &compiled)?;
        let passing = self.refuse_pinned_panics(passing, &compiled)?;
        self.run_against_survivors(passing, bugs, &compiled)
    }

    /// The tests that always pass, and those that never do.
    fn run_alone(
        &mut self,
        tests: Vec<Candidate>,
        compiled: &Compiled,
    ) -> Result<(Vec<Candidate>, Vec<Candidate>)> {
        let (tests, unlisted): (Vec<_>, Vec<_>) =
            tests.into_iter().partition(|test| compiled.trial.full_name(test.name()).is_some());
        unlisted
            .into_iter()
            .for_each(|test| self.discard(test, Outcome::Forbidden, "the test harness does not collect it"));
        let habits = steady::alone(tests.len(), |due| {
            let groups =
                due.iter().map(|&test| compiled.names_of([&tests[test]])).collect::<Result<Vec<_>>>()?;
            let stage = "Running each new test on the original";
            let runs = self.lab.referee.run_groups(stage, &compiled.trial, &groups, true)?;
            Ok(runs.into_iter().map(|run| run.ending).collect())
        })?;
        let (mut passing, mut failing) = (Vec::new(), Vec::new());
        for (test, habit) in tests.into_iter().zip(habits) {
            match habit {
                Habit::Passes => passing.push(test),
                Habit::Fails => failing.push(test),
                Habit::Unfinished => self.discard(
                    test,
                    Outcome::Forbidden,
                    "it does not run to its end, or reaches outside the sandbox",
                ),
                Habit::Flaky { passes, runs } => self.discard(
                    test,
                    Outcome::Flaky,
                    format!("it passed {passes} of {runs} runs on the original"),
                ),
            }
        }
        Ok((passing, failing))
    }

    /// Drops the tests that fail beside the other new ones, or make those fail. The old ones may be
    /// slow, and meet only the tests that are offered.
    fn run_together(&mut self, mut tests: Vec<Candidate>, compiled: &Compiled) -> Result<Vec<Candidate>> {
        let restless = steady::together(&mut tests, |tests| {
            self.lab.failures_together(&[], &compiled.names_of(self.state.kept().chain(tests))?, compiled)
        })?;
        restless.into_iter().for_each(|(test, failed)| self.discard(test, Outcome::Flaky, failed));
        Ok(tests)
    }

    /// Against all that survived the existing suite, so that a new test can replace an earlier one.
    fn run_against_survivors(
        &mut self,
        passing: Vec<(Candidate, bool)>,
        mut bugs: Vec<Bug>,
        compiled: &Compiled,
    ) -> Result<()> {
        let referee = self.lab.referee;
        let runnable = |bug: &&mut Bug| {
            bug.cause != BugCause::Crash && compiled.trial.full_name(bug.candidate.name()).is_some()
        };
        let mut runnable: Vec<_> = bugs.iter_mut().filter(runnable).collect();
        let names = compiled.names_of(
            passing.iter().map(|(test, _)| test).chain(runnable.iter().map(|bug| &bug.candidate)),
        )?;
        let tests: Vec<_> =
            names.into_iter().enumerate().map(|(index, name)| (name, index < passing.len())).collect();
        let survivors = self.state.old_survivors();
        let new = self.lab.new_tests(&compiled.draft.addition);
        let mut rows = if tests.is_empty() {
            Vec::new()
        } else {
            referee.run_against(&new, &compiled.trial, &tests, &survivors, self.endless.as_ref())?
        };

        let id = |index: usize| referee.scope.mutants[index].id.clone();
        for (bug, row) in runnable.iter_mut().zip(rows.split_off(passing.len())) {
            bug.fixed_by = row
                .into_iter()
                .flatten()
                .filter(|(_, ending)| *ending == Ending::Passed)
                .map(|(index, _)| id(index))
                .collect();
        }
        self.state.bugs.extend(bugs);
        for ((test, panics), row) in passing.into_iter().zip(rows) {
            let Some(row) = row else {
                self.discard(
                    test,
                    Outcome::Forbidden,
                    "it fails when no behaviour has changed, so it notices the switch, the source or line numbers",
                );
                continue;
            };
            let unreached =
                row.keys().filter(|index| self.state.baseline[**index].status == Status::Unreached);
            let reaches = unreached.map(|index| id(*index)).collect();
            // Selection decides which of these are kept.
            let detects = detections(row, referee.scope);
            self.state.tests.push(TestRecord {
                candidate: test,
                round: self.round,
                outcome: Outcome::Redundant,
                reason: None,
                detects,
                reaches,
                panics,
                oracle: self.oracle,
            });
        }
        Ok(())
    }
}

/// From how a test that passes on the original ended under each mutant.
pub fn detections(row: BTreeMap<usize, Ending>, scope: &Scope) -> BTreeMap<MutantId, Status> {
    let detection =
        |(index, ending): (usize, Ending)| Some((scope.mutants[index].id.clone(), ending.detection()?));
    row.into_iter().filter_map(detection).collect()
}
