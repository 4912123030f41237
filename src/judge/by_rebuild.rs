//! The reference: patch the source, and run plain `cargo test`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::baseline::{Green, broken_build, exclude_readers_of_the_source, with_comments};
use super::control::RETRIALS;
use super::decide::existing_tests::by_chance;
use super::decide::{Chances, between_passes, show_again};
use super::{Status, Verdict, Verdicts};
use crate::build::{BuildFailure, Built, CargoOutput, Content, Profile, Recipe, Targets};
use crate::error::refuse;
use crate::mutate::{MutantRef, MutantSet};
use crate::runner::cargo::{self, Selection, SuiteOutcome, SuiteRun};
use crate::runner::{Cause, TestId, Testbed};
use crate::sys::{Exit, Limit, Limits};
use crate::text;

pub struct Rebuilder<'a> {
    pub set: &'a MutantSet,
    pub green: &'a Green,
    pub profile: Profile,
}

impl Rebuilder<'_> {
    /// `stored` are verdicts of the same kind from an earlier run, which stand unless their killer turns out to be flaky.
    pub fn judge(
        &self,
        testbed: &mut Testbed,
        mutants: &[MutantRef],
        stored: Verdicts,
        record: impl Fn(MutantRef, &Verdict),
    ) -> Result<Verdicts> {
        let mut due: Vec<_> = mutants.iter().copied().filter(|mutant| !stored.contains_key(mutant)).collect();
        stored.iter().for_each(|(mutant, verdict)| record(*mutant, verdict));
        let mut verdicts = stored;
        loop {
            testbed.progress.stage("Building mutants one by one", Some(due.len()));
            let mut is_in_doubt = false;
            for mutant in due {
                tracing::debug!("own build: {}", self.set[mutant].name());
                let verdict = self.build_and_test(testbed, mutant, &mut is_in_doubt)?;
                record(mutant, &verdict);
                verdicts.insert(mutant, verdict);
                testbed.progress.step();
            }
            let has_kills = verdicts.values().any(|verdict| verdict.status.is_detected());
            let flaky = self.failures_with_no_mutant(
                testbed,
                if is_in_doubt { RETRIALS } else { usize::from(has_kills) },
            )?;
            let names: BTreeMap<_, _> = flaky.iter().map(|test| (test.to_string(), test)).collect();
            let is_void =
                |verdict: &Verdict| verdict.killed_by.as_ref().is_some_and(|name| names.contains_key(name));
            due =
                verdicts.iter().filter(|(_, verdict)| is_void(verdict)).map(|(mutant, _)| *mutant).collect();
            if !flaky.is_empty() {
                exclude_readers_of_the_source(testbed, self.set, self.green)?;
                let others =
                    Vec::from_iter(flaky.into_iter().filter(|test| !testbed.exclusions.contains(test)));
                testbed.exclude_tests(others, Cause::Flaky);
            }
            if due.is_empty() {
                return Ok(verdicts);
            }
        }
    }

    /// Sets `is_in_doubt` if a test both fails and passes under the mutant.
    fn build_and_test(
        &self,
        testbed: &Testbed,
        mutant: MutantRef,
        is_in_doubt: &mut bool,
    ) -> Result<Verdict> {
        let verdict = self.build_and_test_once(testbed, mutant, is_in_doubt)?;
        if !self.set.suite.sandbox.allow_network || !verdict.status.is_detected() {
            return Ok(verdict);
        }
        let passes = || Ok(self.failures_with_no_mutant(testbed, 1)?.is_empty());
        let between = between_passes(passes, || self.build_and_test_once(testbed, mutant, is_in_doubt))?;
        Ok(between.unwrap_or_else(|| {
            Verdict::because(
                Status::Unjudged,
                "the tests do not pass on the original just before and after it",
            )
        }))
    }

    fn build_and_test_once(
        &self,
        testbed: &Testbed,
        mutant: MutantRef,
        is_in_doubt: &mut bool,
    ) -> Result<Verdict> {
        let mut recipe = Recipe::new(Content::Mutated, self.set.with_own_build(mutant), self.profile);
        recipe.limits.time = Duration::from_secs(60) + self.green.build_time * 10;
        let built = testbed.builder.build(recipe)?;
        if !built.output.succeeded {
            return Ok(of_build(&built.output));
        }
        let first = self.test(testbed, &built, Selection::Suite)?;
        let SuiteOutcome::Failed(culprit) = first.outcome(&testbed.exclusions) else {
            return Ok(of_run(testbed, &first));
        };
        let run_again = || {
            // Alone it spares a second run of the whole suite.
            if let Some(name) = culprit.name.as_deref().filter(|_| culprit.can_be_skipped()) {
                let alone =
                    self.test(testbed, &built, Selection::Only(&Targets::Programs, &["--exact", name]))?;
                if of_run(testbed, &alone).status.is_detected() && alone.culprits.contains(&culprit) {
                    return Ok(of_run(testbed, &first));
                }
            }
            let verdict = of_run(testbed, &self.test(testbed, &built, Selection::Suite)?);
            *is_in_doubt |= verdict.killed_by != Some(culprit.to_string());
            Ok(verdict)
        };
        let again =
            show_again(Chances::ExistingTest, run_again, |verdict| verdict.status == Status::Survived)?;
        Ok(again.run.unwrap_or_else(|| by_chance(&culprit.to_string())))
    }

    fn test(&self, testbed: &Testbed, built: &Built, selection: Selection) -> Result<SuiteRun> {
        let run = || cargo::test(testbed, built, selection, testbed.limits(self.green.cost));
        let first = run()?;
        let may_be_chance =
            matches!(first.output.done.exit, Exit::Exceeded(Limit::Waiting | Limit::Deadlock));
        if may_be_chance { run() } else { Ok(first) }
    }

    /// A control: the tests that fail in so many runs though only comments are added.
    fn failures_with_no_mutant(&self, testbed: &Testbed, runs: usize) -> Result<BTreeSet<TestId>> {
        let mut flaky = BTreeSet::new();
        if runs == 0 {
            return Ok(flaky);
        }
        testbed.progress.stage("Checking that the killing tests pass on the original", None);
        let mut built = testbed.builder.build(with_comments(self.set, self.profile))?;
        if !built.output.succeeded {
            built = testbed.builder.build(Recipe::new(Content::Original, [], self.profile))?;
        }
        if !built.output.succeeded {
            return Err(broken_build(&built.output, self.set).into());
        }
        for _ in 0..runs {
            let limits = Limits {
                time: self.green.limits_when_traced().time,
                laps: None,
                ..testbed.limits(self.green.cost)
            };
            let run = cargo::test(testbed, &built, Selection::SuiteToTheEnd, limits)?;
            if !run.is_green() && run.culprits.is_empty() {
                refuse!(
                    "the suite was green, and is now red with no mutant in it:\n{}\nMake it pass run after run, or leave tests out with `-- --skip NAME`.",
                    run.describe_failures()
                );
            }
            flaky.extend(run.culprits.into_iter().filter(|test| !testbed.exclusions.contains(test)));
        }
        Ok(flaky)
    }
}

/// What one run of `cargo test` makes of the mutant in it.
pub fn of_run(testbed: &Testbed, run: &SuiteRun) -> Verdict {
    match run.outcome(&testbed.exclusions) {
        SuiteOutcome::Passed => Verdict::bare(Status::Survived),
        SuiteOutcome::Failed(test) => {
            Verdict { killed_by: Some(test.to_string()), ..Verdict::bare(Status::Killed) }
        }
        SuiteOutcome::Runaway => Verdict::bare(Status::Timeout),
        SuiteOutcome::DoctestDoesNotCompile => {
            Verdict::because(Status::Unviable, "a doctest does not compile")
        }
        SuiteOutcome::StoppedBySandbox => {
            let file = run.output.done.denied.file.as_ref();
            let detail = file
                .map_or(String::new(), |file| format!(", which kept it from changing {}", file.display()));
            Verdict::because(Status::Unjudged, format!("a test was stopped by the sandbox{detail}"))
        }
        SuiteOutcome::Unclear => Verdict::because(Status::Unjudged, run.last_words()),
    }
}

/// A build that fails is never a kill. It is the mutant's fault only if the compiler says so.
pub fn of_build(output: &CargoOutput) -> Verdict {
    match output.failure() {
        _ if output.done.denied.connections.network => {
            Verdict::because(Status::Unjudged, "its build needs the network")
        }
        BuildFailure::Compiler(error) => Verdict::because(Status::Unviable, &error.message),
        BuildFailure::BuildScript => Verdict::because(Status::Unviable, "a build script fails"),
        BuildFailure::Sandbox => {
            Verdict::because(Status::Unjudged, "a build script was stopped by the sandbox")
        }
        // The original may need as much, or the machine may have stalled.
        BuildFailure::Exceeded(limit) => {
            Verdict::because(Status::Unjudged, format!("its build went past the limit on {limit}"))
        }
        _ => Verdict::because(Status::Unjudged, text::one_line(&output.describe_failure(), 300)),
    }
}
