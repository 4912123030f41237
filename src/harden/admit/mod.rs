//! Runs compiled tests on the original and against the survivors, and writes down what each earned.

pub mod calls;
pub mod canary;
pub mod compile;
mod disputes;
pub mod flakiness;
pub mod forbidden_code;
pub mod mergeable;
mod panic_site;
mod panics;
mod program;
pub mod remedies;
mod split_table;
pub mod together;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use compile::{Compiled, Warnings};
use disputes::Disputes;
use flakiness::Steadiness;
pub use program::TestBuilder;
#[cfg(test)]
pub use program::{Attempt, TestProgram};

use super::Workbench;
use super::patch::piece::Candidate;
use super::state::{Bug, State, TestRecord};
use crate::judge::Status;
use crate::judge::new_tests::{Row, Survivors};
use crate::mutate::{MutantId, MutantRef, MutantSet};
use crate::runner::TestOutcome;
use crate::store::{BugCause, Oracle, Outcome};

/// A round's tests on their way to an outcome.
pub struct Admission<'a> {
    pub bench: &'a Workbench<'a>,
    pub state: &'a mut State,
    pub round: u32,
    pub oracle: Oracle,
    /// For the search's tests, the mutants that it has seen not to end.
    pub endless: Option<BTreeSet<MutantRef>>,
}

impl<'a> Admission<'a> {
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
            is_valid: false,
            withdrawn: Some(false),
        });
    }

    /// `fresh` compiled together with the kept tests, as `compiled`.
    pub fn admit(&mut self, fresh: Vec<Candidate>, mut compiled: Compiled<'a>) -> Result<()> {
        let (mut passing, failing) = self.run_alone(fresh, &compiled)?;
        let mut bugs = panics::explain(self.bench, &failing, &compiled)?;
        let mut salvaged = Vec::new();
        for test in failing {
            let reason = bugs
                .iter()
                .find(|bug| bug.candidate == test)
                .map(|bug| bug.message.clone())
                .unwrap_or_default();
            self.discard(test.clone(), Outcome::FailsOnOriginal, reason);
            salvaged.extend(panics::split_failing_table(self.bench, self.state, &test, &mut bugs)?);
        }
        // A recorded value that does not come again says nothing against the code.
        for bug in
            bugs.iter_mut().filter(|bug| self.oracle == Oracle::Pinned && bug.cause == BugCause::Assertion)
        {
            bug.disputes.clear();
        }
        let earlier = self.trim_disputed(&bugs, &mut passing, &mut salvaged);
        if !salvaged.is_empty() || bugs.iter().any(|bug| compiled.full_name(bug.candidate.name()).is_none()) {
            // The failing tests are built along, to find the mutants under which they pass.
            let mut all: Vec<_> = self
                .state
                .kept()
                .chain(&passing)
                .chain(&salvaged)
                .chain(bugs.iter().map(|bug| &bug.candidate))
                .cloned()
                .collect();
            let broken;
            (compiled, broken) =
                compile::with_fixes(self.bench, &mut all, self.state.kept().count(), Warnings::Ignore)?;
            for test in broken
                .into_iter()
                .filter(|test| salvaged.iter().any(|own| own.name() == test.candidate.name()))
            {
                self.discard(test.candidate, Outcome::Uncompilable, test.errors);
            }
            let as_built = |test: &Candidate| all.iter().find(|built| built.name() == test.name()).cloned();
            passing = passing.iter().filter_map(as_built).collect();
            let (whole, still_failing) =
                self.run_alone(salvaged.iter().filter_map(as_built).collect(), &compiled)?;
            passing.extend(whole);
            still_failing.into_iter().for_each(|test| {
                self.discard(
                    test,
                    Outcome::FailsOnOriginal,
                    "it does not pass without the part that was taken out",
                )
            });
        }
        let passing = self.run_together(passing, &compiled)?;
        let passing = self.refuse_pinned_panics(passing, &compiled)?;
        self.run_against_survivors(passing, bugs, &compiled)?;
        for was in earlier {
            let same =
                self.state.tests.iter_mut().filter(|test| test.candidate.name() == was.candidate.name());
            same.for_each(|test| (test.round, test.oracle) = (was.round, was.oracle));
        }
        Ok(())
    }

    /// Throws out each test, of this round or an earlier one, that pins a call which a suspected bug disputes.
    /// The rest of such a test joins the `salvaged` ones, which have yet to be built. Returns the earlier ones.
    fn trim_disputed(
        &mut self,
        bugs: &[Bug],
        passing: &mut Vec<Candidate>,
        salvaged: &mut Vec<Candidate>,
    ) -> Vec<TestRecord> {
        let disputed: BTreeSet<_> =
            self.state.bugs.iter().chain(bugs).flat_map(|bug| bug.disputes.clone()).collect();
        if disputed.is_empty() {
            return Vec::new();
        }
        let disputes = Disputes::new(self.bench);
        let pins = |test: &Candidate| disputes.is_pinned_by(test, &disputed);
        let mut pinning: Vec<_> = passing.extract_if(.., |test| pins(test)).collect();
        pinning.extend(salvaged.extract_if(.., |test| pins(test)));
        let earlier =
            self.state.tests.extract_if(.., |test| !test.detects.is_empty() && pins(&test.candidate));
        let earlier = Vec::from_iter(earlier);
        let idle = self.state.tests.iter_mut().filter(|test| test.is_valid && test.detects.is_empty());
        idle.for_each(|test| test.is_valid = !pins(&test.candidate));
        pinning.extend(earlier.iter().map(|test| test.candidate.clone()));
        for test in pinning {
            match disputes.rest_of(&test, &disputed) {
                Some(rest) => salvaged.push(rest),
                None => {
                    self.discard(test, Outcome::Forbidden, "it pins a result that a suspected bug disputes")
                }
            }
        }
        earlier
    }

    /// The tests that always pass, and those that never do.
    fn run_alone(
        &mut self,
        tests: Vec<Candidate>,
        compiled: &Compiled,
    ) -> Result<(Vec<Candidate>, Vec<Candidate>)> {
        let (tests, unlisted): (Vec<_>, Vec<_>) =
            tests.into_iter().partition(|test| compiled.full_name(test.name()).is_some());
        unlisted
            .into_iter()
            .for_each(|test| self.discard(test, Outcome::Forbidden, "the test harness does not collect it"));
        let all = flakiness::alone(tests.len(), |due| {
            let groups =
                due.iter().map(|&test| compiled.names_of([&tests[test]])).collect::<Result<Vec<_>>>()?;
            let stage = "Running each new test on the original";
            let runs = compiled.program.run_groups(stage, &groups, true)?;
            Ok(runs.into_iter().map(|run| run.outcome).collect())
        })?;
        let (mut passing, mut failing) = (Vec::new(), Vec::new());
        for (test, steadiness) in tests.into_iter().zip(all) {
            match steadiness {
                Steadiness::Passes => passing.push(test),
                Steadiness::Fails => failing.push(test),
                Steadiness::Unfinished => self.discard(
                    test,
                    Outcome::Forbidden,
                    "it does not run to its end, or reaches outside the sandbox",
                ),
                Steadiness::Flaky { passes, runs } => self.discard(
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
        let restless = flakiness::together(&mut tests, |tests| {
            together::failures_together(&[], &compiled.names_of(self.state.kept().chain(tests))?, compiled)
        })?;
        restless.into_iter().for_each(|(test, failed)| self.discard(test, Outcome::Flaky, failed));
        Ok(tests)
    }

    /// A test may pass through a panic that the code or its docs announce. Any other would lock a bug in.
    /// Returns the tests that remain, each with whether the project's code panics under it.
    fn refuse_pinned_panics(
        &mut self,
        tests: Vec<Candidate>,
        compiled: &Compiled,
    ) -> Result<Vec<(Candidate, bool)>> {
        let mut fine = Vec::new();
        for (seen, test) in panics::met_by(self.bench, &tests, compiled)?.into_iter().zip(tests) {
            match seen {
                panics::Met::Unannounced(message) => self.discard(
                    test,
                    Outcome::Forbidden,
                    format!("it pins a panic that nothing announces, or an internal assertion: {message}"),
                ),
                seen => fine.push((test, seen == panics::Met::Announced)),
            }
        }
        Ok(fine)
    }

    fn run_against_survivors(
        &mut self,
        passing: Vec<(Candidate, bool)>,
        mut bugs: Vec<Bug>,
        compiled: &Compiled,
    ) -> Result<()> {
        let runnable = |bug: &&mut Bug| {
            bug.cause != BugCause::Crash && compiled.full_name(bug.candidate.name()).is_some()
        };
        let mut runnable: Vec<_> = bugs.iter_mut().filter(runnable).collect();
        let names = compiled.names_of(
            passing.iter().map(|(test, _)| test).chain(runnable.iter().map(|bug| &bug.candidate)),
        )?;
        let tests: Vec<_> =
            names.into_iter().enumerate().map(|(index, name)| (name, index < passing.len())).collect();
        let survivors =
            Survivors { mutants: &self.bench.survivors_to_try(self.state), endless: self.endless.as_ref() };
        let mut rows =
            if tests.is_empty() { Vec::new() } else { compiled.program.run_against(&tests, survivors)? };

        let Workbench { set, number, .. } = *self.bench;
        for (bug, row) in runnable.iter_mut().zip(rows.split_off(passing.len())) {
            bug.fixed_by = row
                .into_iter()
                .flatten()
                .filter(|(mutant, outcome)| mutant.module == number && *outcome == TestOutcome::Passed)
                .map(|(mutant, _)| set[mutant].id.clone())
                .collect();
        }
        self.state.bugs.extend(bugs);
        for ((test, panics), row) in passing.into_iter().zip(rows) {
            let Some(row) = row else {
                self.discard(
                    test,
                    Outcome::Forbidden,
                    "it fails when no behaviour has changed, so it depends on the source text, on line numbers or on how mutants are built",
                );
                continue;
            };
            let reaches = row
                .keys()
                .filter(|mutant| mutant.module == number)
                .map(|mutant| set[*mutant].id.clone())
                .collect();
            // Selection decides which of these are kept.
            let detects = detections(row, set);
            self.state.tests.push(TestRecord {
                candidate: test,
                round: self.round,
                outcome: Outcome::Redundant,
                reason: None,
                detects,
                reaches,
                panics,
                oracle: self.oracle,
                is_valid: true,
                withdrawn: Some(false),
            });
        }
        Ok(())
    }
}

/// From how a test that passes on the original ended under each mutant.
pub fn detections(row: Row, set: &MutantSet) -> BTreeMap<MutantId, Status> {
    row.into_iter()
        .filter_map(|(mutant, outcome)| Some((set[mutant].id.clone(), Status::detected_by(outcome)?)))
        .collect()
}
