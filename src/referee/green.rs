//! Sees the suite green on the original, without the tests that could only give false kills.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::cargo::{Profile, Targets};
use super::exclusion::{Cause, Excluded, can_skip};
use super::outcome::Outcome;
use super::runner::Cost;
use super::scratch::Content;
use super::{Engine, Referee, libtest};
use crate::error::refuse;
use crate::process::{Confinement, Exit, Finished, Limits};

/// A red suite is run again to tell flaky from broken: this often if it is quick, or else once.
pub const SECOND_LOOKS: usize = 4;
const QUICK: Duration = Duration::from_secs(5);
/// Changes the text, its layout and what git sees, but no behaviour and no line number.
const HARMLESS_EDIT: &str = "\n\n\n  //\n";

/// The suite, seen green on the original.
pub struct Green {
    /// For the mutants that get builds of their own.
    pub profile: Profile,
    pub build_time: Duration,
    pub cost: Cost,
    pub tests: usize,
}

impl Green {
    pub fn new(profile: Profile, build_time: Duration, run: &Outcome) -> Self {
        let cost = Cost { time: run.done.elapsed, hits: 0, memory: run.done.peak_memory };
        Self { profile, build_time, cost, tests: libtest::passed(&run.output) }
    }

    /// For the suite together with tests that took this on the original.
    pub fn limits_with(&self, more: &Finished) -> Limits {
        self.cost.plus(Cost { time: more.elapsed, hits: 0, memory: more.peak_memory }).limits()
    }

    /// For the whole suite with the switch in it, which slows hot loops down a lot.
    pub fn limits_when_traced(&self) -> Limits {
        Limits { time: Duration::from_secs(60) + self.cost.time * 50, ..Limits::WIDE }
    }
}

impl Referee<'_> {
    pub fn excluded(&self) -> Vec<Excluded> {
        self.cargo().exclusions.all().clone()
    }

    /// Takes over what an earlier process found out.
    pub fn exclude_all(&self, earlier: &[Excluded]) {
        let is_own = |member: &&Excluded| {
            member.cause == Cause::BrokenMember && self.scope.package.name == member.name
        };
        earlier
            .iter()
            .filter(|excluded| !is_own(excluded))
            .for_each(|excluded| _ = self.cargo().exclusions.add(excluded.clone()));
    }

    /// For a run that was proven before. No later build may fetch what a cold copy lacks.
    pub fn take_up(&self, excluded: &[Excluded]) -> Result<()> {
        self.exclude_all(excluded);
        if self.cargo().scratch.was_cold {
            self.progress.stage("Building the suite", None);
            self.first_build()?;
        }
        Ok(())
    }

    /// Whether any of them is new.
    pub(super) fn exclude(&self, names: impl IntoIterator<Item = String>, cause: Cause) -> bool {
        let all = names.into_iter().map(|name| Excluded { name, cause });
        let new: Vec<_> = all.filter(|excluded| self.cargo().exclusions.add(excluded.clone())).collect();
        new.iter().for_each(|excluded| self.progress.note(&format!("{excluded}, so it earns no kill")));
        !new.is_empty()
    }

    pub(super) fn plain_baseline(&self) -> Result<Green> {
        self.progress.stage("Building and running the suite", None);
        loop {
            let build = self.first_build()?;
            let run = self.without_flaky(|| {
                self.cargo().test(&["--no-fail-fast"], &[], Limits::WIDE, Confinement::Writes)
            })?;
            if run.done.success() {
                let profile = if self.engine == Engine::Rebuild { Profile::Plain } else { Profile::Lean };
                return Ok(Green::new(profile, build.done.elapsed, &run));
            } else if self.cargo().sandbox.may_have_refused(&run.done) {
                refuse!(
                    "the suite is red in the sandbox, with \"permission denied\". There, tests write only to their copy of the project and to TMPDIR:\n{}\nName the folder that they need with --allow-write DIR, or give --no-sandbox.",
                    run.failures()
                );
            } else if !self.exclude_red_elsewhere(&run) {
                refuse!(
                    "the suite is red before any mutant is planted:\n{}\nMake `cargo test` pass, or leave tests out with -p, --no-doctests or `-- --skip NAME`. If it passes for you, try --allow-write DIR or --no-sandbox.",
                    run.failures()
                );
            }
        }
    }

    /// The members that are in the suite only because they depend on the module's package.
    fn dependents(&self) -> Vec<String> {
        let (suite, exclusions) = (&self.scope.suite, &self.cargo().exclusions);
        let is_dependent = |name: &&String| self.scope.package.name != **name && !exclusions.has_member(name);
        suite.packages.iter().filter(|_| suite.implied_packages).filter(is_dependent).cloned().collect()
    }

    fn first_build(&self) -> Result<Outcome> {
        let build = self.build_patched(&[], Profile::Plain, Limits::WIDE)?;
        if build.built {
            return Ok(build);
        }
        // What fails may be a dependency's dependency, so only trying tells whose fault it is.
        let (dependents, mut sound) = (self.dependents(), vec![self.scope.package.name.to_string()]);
        if dependents.is_empty() || !self.cargo().builds(&sound)? {
            return self.refuse_broken_build(&build);
        }
        for member in &dependents {
            sound.push(member.clone());
            if !self.cargo().builds(&sound)? {
                self.exclude(sound.pop(), Cause::BrokenMember);
            }
        }
        let build = self.build_patched(&[], Profile::Plain, Limits::WIDE)?;
        if build.built { Ok(build) } else { self.refuse_broken_build(&build) }
    }

    /// False if the fault is with a package that the run is about.
    fn exclude_red_elsewhere(&self, run: &Outcome) -> bool {
        let member = |flags: &str| Some(flags.strip_prefix("-p ")?.split(' ').next()?.to_owned());
        let (dependents, red): (_, Option<BTreeSet<_>>) =
            (self.dependents(), run.failed_programs().map(member).collect());
        let Some(red) = red.filter(|red| !red.is_empty() && red.iter().all(|name| dependents.contains(name)))
        else {
            return false;
        };
        // A member's other tests still count, where the red ones can be skipped.
        self.exclude(libtest::failed(&run.output).into_iter().filter(|name| can_skip(name)), Cause::Red)
            || self.exclude(red, Cause::BrokenMember)
    }

    /// Runs the original's suite until it is green, or red for the same reason each time.
    pub(super) fn without_flaky(&self, mut run: impl FnMut() -> Result<Outcome>) -> Result<Outcome> {
        'anew: loop {
            let mut last = run()?;
            let mut failed = BTreeSet::new();
            for _ in 0..if last.done.elapsed < QUICK { SECOND_LOOKS } else { 1 } {
                if last.done.success() || matches!(last.done.exit, Exit::Exceeded(_)) {
                    break;
                }
                failed.extend(last.culprits());
                last = run()?;
                let passed_now =
                    |name: &String| last.done.success() || libtest::has_passed(&last.output, name);
                // Two programs may each have a test of this name.
                let now = libtest::failed(&last.output);
                if self.exclude(
                    failed.extract_if(.., |name| passed_now(name) && !now.contains(name)),
                    Cause::Flaky,
                ) {
                    continue 'anew;
                }
            }
            return Ok(last);
        }
    }

    /// A test of the layout, of a checksum or of a clean checkout would seem to kill every mutant.
    /// Whether there was one.
    pub(super) fn exclude_readers_of_the_source(&self, plain: &Green) -> Result<bool> {
        self.progress.stage("Running the suite with a comment added", None);
        let (cargo, source) = (self.cargo(), &self.scope.source);
        cargo
            .scratch
            .show(Content::Mutated, [(source.path.clone(), format!("{}{HARMLESS_EDIT}", source.text))])?;
        // Where no edit builds, no mutant is judged.
        if !cargo.build(Profile::Plain, &Targets::Suite, Limits::WIDE)?.built {
            return Ok(false);
        }
        let mut found = false;
        loop {
            let test =
                || cargo.test(&["--no-fail-fast"], &[], plain.limits_when_traced(), Confinement::Writes);
            let run = self.without_flaky(test)?;
            if run.done.success() {
                return Ok(found);
            } else if !self.exclude(
                libtest::failed(&run.output).into_iter().filter(|name| can_skip(name)),
                Cause::ReadsSource,
            ) {
                refuse!(
                    "the suite goes red when only a comment is added to {}, so every mutant would seem killed:\n{}\nLeave those tests out with -p, --no-doctests or `-- --skip NAME`.",
                    source.path,
                    run.failures()
                );
            }
            found = true;
        }
    }
}
