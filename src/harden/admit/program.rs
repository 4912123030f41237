//! All that admission needs of the compiler and the test runner, so that its rules can be tested without them.

use anyhow::Result;

use crate::build::Diagnostic;
use crate::judge::new_tests::{self, Panics, Row, Survivors, TestTrials, Trial};
use crate::mutate::MutantRef;
use crate::project::Addition;
use crate::runner::{Mode, TestRun};

pub trait TestBuilder {
    /// Builds new tests against the original.
    fn build(&self, addition: &Addition) -> Result<Attempt<'_>>;
    /// Builds them with the survivors too, if one build can do that.
    fn build_with(
        &self,
        addition: &Addition,
        survivors: &[MutantRef],
    ) -> Result<Option<Box<dyn TestProgram + '_>>>;
}

pub struct Attempt<'a> {
    pub diagnostics: Vec<Diagnostic>,
    /// The program, or why there is none.
    pub program: Result<Box<dyn TestProgram + 'a>, String>,
}

/// A test program that holds new tests. Tests go by their full names.
pub trait TestProgram {
    fn all(&self) -> &[String];
    /// The tests that the user's test arguments select.
    fn selected(&self) -> &[String];
    /// On the original, each group in a process of its own. Groups with old tests are not `hurried`.
    fn run_groups(&self, stage: &str, groups: &[Vec<&str>], hurried: bool) -> Result<Vec<TestRun>>;
    /// On the original, in one process, in the order that the seed draws.
    fn run_shuffled(&self, tests: &[&str], seed: usize) -> Result<TestRun>;
    /// On the original, in one process, and then in another that finds the files of the first.
    fn run_twice(&self, tests: &[&str]) -> Result<TestRun>;
    fn panics(&self, tests: &[&str]) -> Result<Vec<Panics>>;
    /// Each test comes with whether it passes on the original, and gets no row if it notices anything but behaviour.
    fn run_against(&self, tests: &[(&str, bool)], survivors: Survivors) -> Result<Vec<Option<Row>>>;
}

struct RealProgram<'a> {
    trials: &'a TestTrials<'a>,
    additions: [Addition; 1],
    trial: Trial,
}

impl TestBuilder for TestTrials<'_> {
    fn build(&self, addition: &Addition) -> Result<Attempt<'_>> {
        let additions = [addition.clone()];
        let build = TestTrials::build(self, &additions)?;
        let program = build.trial.map(|trial| Box::new(RealProgram { trials: self, additions, trial }) as _);
        Ok(Attempt { diagnostics: build.diagnostics, program })
    }

    fn build_with(
        &self,
        addition: &Addition,
        survivors: &[MutantRef],
    ) -> Result<Option<Box<dyn TestProgram + '_>>> {
        let additions = [addition.clone()];
        let trial = new_tests::try_with_survivors(self, &additions, survivors)?;
        Ok(trial.map(|trial| Box::new(RealProgram { trials: self, additions, trial }) as _))
    }
}

impl TestProgram for RealProgram<'_> {
    fn all(&self) -> &[String] {
        &self.trial.all
    }

    fn selected(&self) -> &[String] {
        &self.trial.selected
    }

    fn run_groups(&self, stage: &str, groups: &[Vec<&str>], hurried: bool) -> Result<Vec<TestRun>> {
        self.trials.run_groups(stage, &self.trial, groups, hurried)
    }

    fn run_shuffled(&self, tests: &[&str], seed: usize) -> Result<TestRun> {
        self.trials.run_as(
            "Running the new tests before the others",
            &self.trial,
            tests,
            Mode::Shuffled(seed),
        )
    }

    fn run_twice(&self, tests: &[&str]) -> Result<TestRun> {
        self.trials.run_as("Running the new tests twice in one folder", &self.trial, tests, Mode::Twice)
    }

    fn panics(&self, tests: &[&str]) -> Result<Vec<Panics>> {
        self.trials.panics(&self.trial, tests)
    }

    fn run_against(&self, tests: &[(&str, bool)], survivors: Survivors) -> Result<Vec<Option<Row>>> {
        new_tests::run_against(self.trials, &self.additions, &self.trial, tests, survivors)
    }
}
