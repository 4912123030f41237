//! Builds and runs tests that are not yet in the project: on the original, and against survivors.

mod against_survivors;
pub mod by_patch;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use against_survivors::{run_against, try_with_survivors};
use anyhow::Result;

use crate::build::{Built, Content, Diagnostic, Profile, Recipe, Targets};
use crate::mutate::switch::{Setting, Switched, Widths};
use crate::mutate::{Module, MutantRef, MutantSet};
use crate::project::{Addition, folder};
use crate::runner::libtest::{self, Panic};
use crate::runner::{Allowance, Cost, Mode, Program, Request, TestOutcome, TestRun, Testbed, cargo};
use crate::sys::Limits;
use crate::text;

/// For new tests beside old ones, which may be slow.
const UNHURRIED: Limits = Limits { time: Duration::from_secs(600), memory: 8 << 30, ..Limits::WIDE };

/// Tries out new tests for one module, in one test program.
pub struct TestTrials<'a> {
    pub testbed: &'a Testbed<'a>,
    pub set: &'a MutantSet,
    /// The module's number in the set.
    pub module: usize,
    /// The mutants that can be switched.
    pub widths: &'a Widths,
    pub targets: Targets,
}

/// A test program that holds new tests.
pub struct Trial {
    pub built: Built,
    pub program: Program,
    /// Where it holds survivors too.
    switched: Option<Switched>,
    /// Every test in it, by its full name.
    pub all: Vec<String>,
    /// The names of the tests that the user's test arguments select.
    pub selected: Vec<String>,
}

impl Trial {
    /// The full name of a new test. An old one in another module may end the same way, but the
    /// caller's names are chosen not to.
    pub fn full_name(&self, name: &str) -> Option<&str> {
        self.all.iter().map(String::as_str).find(|full| full.rsplit("::").next() == Some(name))
    }

    /// What the harness runs for these full names.
    fn cases<'t>(&'t self, tests: &[&'t str]) -> Vec<&'t str> {
        let of_group =
            |group: &'t str| self.all.iter().map(String::as_str).filter(move |case| case.starts_with(group));
        tests
            .iter()
            .flat_map(|&test| if is_group(test) { of_group(test).collect() } else { vec![test] })
            .collect()
    }
}

/// A parameterised test is a module of cases, and its full name is that module's path with `::` at the end.
pub fn is_group(full_name: &str) -> bool {
    full_name.ends_with("::")
}

pub struct TrialBuild {
    pub diagnostics: Vec<Diagnostic>,
    /// The program, or why there is none.
    pub trial: Result<Trial, String>,
}

/// How one test ends under each survivor that it reaches.
pub type Row = BTreeMap<MutantRef, TestOutcome>;

/// The survivors that new tests are run against.
pub struct Survivors<'a> {
    pub mutants: &'a [MutantRef],
    /// Where it is given, only these can time out. A search picks inputs with no eye to their cost.
    pub endless: Option<&'a BTreeSet<MutantRef>>,
}

/// What a test printed when it ran on the original.
pub struct Panics {
    /// In order, the caught ones too.
    pub all: Vec<Panic>,
    /// libtest's own complaint that a `should_panic` test did not panic as it should.
    pub complaint: Option<String>,
    /// The error that the test returned.
    pub error: Option<String>,
    pub last_lines: String,
}

impl<'a> TestTrials<'a> {
    pub fn module(&self) -> &'a Module {
        &self.set.modules[self.module]
    }

    pub fn recipe(&self, files: BTreeMap<String, String>, profile: Profile) -> Recipe {
        // The module under test stays as it is, and so does any file that holds switches.
        let decoys = self.testbed.builder.decoys.clone().into_iter();
        let files = decoys.filter(|(path, _)| *path != self.module().source.path).chain(files);
        Recipe { targets: self.targets.clone(), ..Recipe::new(Content::Generated, files, profile) }
    }

    /// Builds new tests against the original, with no switch in it.
    pub fn build(&self, additions: &[Addition]) -> Result<TrialBuild> {
        self.build_recipe(self.recipe(self.set.patched(additions, &[]), Profile::Lean))
    }

    pub fn build_recipe(&self, recipe: Recipe) -> Result<TrialBuild> {
        let (built, programs) = cargo::build_programs(self.testbed, recipe)?;
        let diagnostics = built.output.diagnostics.clone();
        let own =
            programs.into_iter().find(|program| program.id.program.package == *self.module().package.name);
        let trial = match own {
            Some(program) if program.target.as_ref().is_some_and(|target| target.test) => {
                let mut lists = self.testbed.each_with(
                    &built,
                    &[false, true],
                    |runner, all| runner.list(&program, *all),
                    |_| {},
                )?;
                Ok(Trial { all: lists.remove(1), selected: lists.remove(0), built, program, switched: None })
            }
            // Naming a target runs it even so, which plain `cargo test` would not.
            Some(_) => Err("its target has `test = false`".to_owned()),
            None => Err(built.output.describe_failure()),
        };
        Ok(TrialBuild { diagnostics, trial })
    }

    /// Runs each group of tests on the original, in a process of its own. Groups with old tests are not `hurried`.
    pub fn run_groups(
        &self,
        stage: &str,
        trial: &Trial,
        groups: &[Vec<&str>],
        hurried: bool,
    ) -> Result<Vec<TestRun>> {
        let allowance =
            Allowance::Fixed(if hurried { Cost::UNKNOWN.limits(1, Default::default()) } else { UNHURRIED });
        let program = &trial.program;
        self.testbed.each(&trial.built, stage, groups, |runner, tests| {
            // No test to name would be the whole program.
            let tests = &if tests.is_empty() { vec![""] } else { trial.cases(tests) };
            let run = runner.run(Request {
                program,
                tests,
                setting: Setting::Original,
                allowance,
                mode: Mode::Together,
            })?;
            // An ignored test has not passed.
            let is_hollow = run.outcome == TestOutcome::LeftEarly
                || (run.outcome == TestOutcome::Passed && tests.len() == 1 && run.passed == 0);
            Ok(if is_hollow { TestRun { outcome: TestOutcome::Inconclusive, ..run } } else { run })
        })
    }

    /// Runs tests on the original in one process.
    pub fn run_as(&self, stage: &str, trial: &Trial, tests: &[&str], mode: Mode) -> Result<TestRun> {
        let request = Request {
            program: &trial.program,
            tests: &trial.cases(tests),
            setting: Setting::Original,
            allowance: Allowance::Fixed(UNHURRIED),
            mode,
        };
        Ok(self
            .testbed
            .each(&trial.built, stage, &[request], |runner, request| runner.run(*request))?
            .remove(0))
    }

    pub fn panics(&self, trial: &Trial, tests: &[&str]) -> Result<Vec<Panics>> {
        let (scratch, program) = (&self.testbed.builder.scratch, &trial.program);
        let package = scratch.copy_of(&folder(&self.module().package));
        let allowance = Allowance::Fixed(Cost::UNKNOWN.limits(1, Default::default()));
        self.testbed.each(&trial.built, "Looking for panics", tests, |runner, test| {
            let run = runner.run(Request {
                program,
                tests: &trial.cases(&[test]),
                setting: Setting::Original,
                allowance,
                mode: Mode::Verbose,
            })?;
            // A backtrace may follow the error that a test returns.
            let error = run
                .stderr
                .lines()
                .rfind(|line| line.starts_with("Error: "))
                .filter(|_| run.stdout.contains("test result: FAILED"));
            Ok(Panics {
                all: libtest::panics(&run.stderr, scratch.root(), &package),
                complaint: run.stdout.lines().find(|line| line.starts_with("note: ")).map(str::to_owned),
                error: error.map(str::to_owned),
                last_lines: text::tail(&run.stderr, 3),
            })
        })
    }
}
