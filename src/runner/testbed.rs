//! Where a run's tests are built and run: the scratch copy, and the tests that are left out there.

use std::path::Path;

use anyhow::Result;

use super::cargo::{self, SuiteRun};
use super::nextest::{self, Isolation};
use super::pool::Pool;
use super::{Cause, Cost, Event, Excluded, Exclusions, Pace, TestId, TestRunner};
use crate::build::{Builder, Built};
use crate::mutate::MutantSet;
use crate::progress::Progress;
use crate::project::{Suite, TestTool, Workspace};
use crate::sys::{Connections, Limits};
use crate::text;

pub struct Testbed<'a> {
    pub builder: Builder,
    pub exclusions: Exclusions,
    pub pool: Pool<'a>,
    pub progress: &'a dyn Progress,
    /// Some test may wait for a time, or for luck.
    pub reads_the_clock: bool,
    /// On the original, some test tries these, and passes without them.
    pub denied: Connections,
    pub pace: Pace,
    /// Where the suite runs as under nextest.
    pub nextest: Option<Isolation>,
}

impl<'a> Testbed<'a> {
    /// For these mutants. Tells the user what will make the run slow.
    pub fn open(set: &MutantSet, jobs: usize, progress: &'a dyn Progress) -> Result<Self> {
        set.suite.sandbox.require_protection()?;
        progress.stage("Copying the project", None);
        let mut testbed =
            Self::without_mutants(&set.workspace, &set.suite, &set.manifest_folder(), jobs, progress)?;
        testbed.reads_the_clock = set.may_read_the_clock();
        advise(set, &testbed.builder, progress);
        if set.suite.test_tool == TestTool::Nextest {
            testbed.nextest = Some(nextest::prepare(&testbed, &set.workspace)?);
        }
        if set.suite.sandbox.allow_network {
            testbed.pool.go_serial("tests may share a server");
        } else if !set.suite.sandbox.allow_write.is_empty() {
            testbed.pool.go_serial("tests may write outside the project");
        }
        Ok(testbed)
    }

    /// `package` is the folder of the manifest to start from. A suite that names no package is the whole workspace.
    pub fn without_mutants(
        workspace: &Workspace,
        suite: &Suite,
        package: &Path,
        jobs: usize,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let builder = Builder::open(workspace, suite, package, jobs)?;
        let pool = Pool::new(progress, jobs, builder.cargo.one_thread);
        Ok(Self {
            builder,
            exclusions: Exclusions::default(),
            pool,
            progress,
            reads_the_clock: true,
            denied: Connections::NONE,
            pace: Pace::default(),
            nextest: None,
        })
    }

    /// Leaves tests out from now on, and says so. Returns whether any of them is new.
    pub fn exclude(&mut self, all: impl IntoIterator<Item = Excluded>) -> bool {
        let known = self.exclusions.0.len();
        self.exclude_quietly(all);
        let new = &self.exclusions.0[known..];
        new.iter().for_each(|excluded| self.progress.note(&format!("{excluded}, so it earns no kill")));
        !new.is_empty()
    }

    pub fn exclude_tests(&mut self, tests: impl IntoIterator<Item = TestId>, cause: Cause) -> bool {
        self.exclude(tests.into_iter().map(|test| Excluded::test(&test, cause)))
    }

    /// For what an earlier process found out.
    pub fn exclude_quietly(&mut self, all: impl IntoIterator<Item = Excluded>) {
        for excluded in all {
            if excluded.cause == Cause::BrokenMember {
                self.builder.cargo.members.retain(|(name, _)| *name != excluded.name);
            }
            if !self.exclusions.0.contains(&excluded) {
                self.exclusions.0.push(excluded);
            }
        }
    }

    /// Takes note of how the suite ran on the original.
    pub fn learn_from(&mut self, green: &SuiteRun) {
        let done = &green.output.done;
        self.denied = done.denied.connections;
        self.pace = Pace { slowest_program: done.longest_lap, suite: done.elapsed };
    }

    /// For a call of `cargo test` that took `cost` on the original.
    pub fn limits(&self, cost: Cost) -> Limits {
        let (user, Pace { slowest_program, suite }) = (self.builder.cargo.suite.time_limit, self.pace);
        // What is beyond the suite's time is that of new tests.
        let program = Cost { time: slowest_program + cost.time.saturating_sub(suite), ..cost };
        Limits {
            laps: Some(cargo::each_program_within(program.limits(1, user).time)),
            ..cost.limits(1, user)
        }
    }

    /// Does a job on a build for each item, as a stage of its own, and returns the results in order.
    pub fn each<T: Sync, R: Send>(
        &self,
        built: &Built,
        stage: &str,
        items: &[T],
        job: impl Fn(&dyn TestRunner, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.progress.stage(stage, Some(items.len()));
        self.each_with(built, items, job, |_| self.progress.step())
    }

    /// Like [`Self::each`], within a stage that is under way. `listen` hears of each result as soon as it is sound.
    pub fn each_with<T: Sync, R: Send>(
        &self,
        built: &Built,
        items: &[T],
        job: impl Fn(&dyn TestRunner, &T) -> Result<R> + Sync,
        listen: impl Fn(Event<R>) + Sync,
    ) -> Result<Vec<R>> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        self.pool.each(&self.builder.enter(built)?, (&self.exclusions, self.pace), items, job, listen)
    }
}

/// Tells the user what will make the run slow, and which tests cargo leaves out.
fn advise(set: &MutantSet, builder: &Builder, progress: &dyn Progress) {
    if let ([module], packages @ [_, _, ..]) = (&set.modules[..], &set.suite.packages[..]) {
        progress.note(&format!(
            "{} is judged by the tests of {}; -p {}, --lib or --no-doctests would be quicker",
            module.source.path,
            text::clip(&packages.join(", "), 200),
            module.package.name
        ));
    }
    let tested = set.workspace.packages.iter().filter(|package| set.suite.packages.contains(&package.name));
    for file in tested.flat_map(|package| set.workspace.stray_test_files_of(package)) {
        let path = set.workspace.relative(&file);
        progress
            .note(&format!("cargo does not run the tests in {path}; list it as a [[test]] in Cargo.toml"));
    }
    let has_dependencies = set.modules.iter().any(|module| !module.package.dependencies.is_empty());
    if has_dependencies && !builder.scratch.target_dir().exists() {
        progress.note("this first run builds the dependencies too; later ones keep them");
    }
}
