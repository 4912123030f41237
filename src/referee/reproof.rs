//! Checks tests and kills as a person would by hand, with no switch: patch, and plain `cargo test`.

use anyhow::Result;

use super::cargo::{Features, Profile, Targets};
use super::outcome::Outcome;
use super::rebuild::{BUILD_LIMITS, build_verdict};
use super::scratch::Content;
use super::trial::UNKNOWN;
use super::{Addition, Diagnostic, NewTests, Proven, Referee, Verdict, Verdicts, libtest};
use crate::process::{Confinement, Finished, Limits};

/// A mutant's behaviour may be undefined, or hang on the order of a hash map.
const CHANCES: usize = 3;

impl Referee<'_> {
    /// Makes the copy what the project was before a patch was applied to it.
    pub fn take_back(&self, applied: &Addition) -> Result<()> {
        self.cargo().scratch.rebase(applied.path.as_ref(), &applied.original)
    }

    /// By the existing suite.
    pub fn judge_plainly(&self, proven: &Proven, mutants: &[usize]) -> Result<Verdicts> {
        let open: Vec<_> =
            mutants.iter().copied().filter(|index| !proven.settled.contains_key(index)).collect();
        Ok(self
            .judge_by_rebuilding(&open, &proven.green)?
            .into_iter()
            .chain(proven.settled.clone())
            .collect())
    }

    /// By the new tests, which go by their last names. Or what is wrong with the patched tree.
    pub fn judge_patched(
        &self,
        proven: &Proven,
        patch: &[Addition],
        names: &[&str],
        mutants: &[usize],
    ) -> Result<Result<Verdicts, String>> {
        let new = NewTests { additions: patch, targets: &Targets::Suite };
        let control = match self.run_patched(patch, names)? {
            Ok(control) => control,
            Err(failure) => return Ok(Err(failure)),
        };
        self.progress.stage("Proving the new kills one by one", Some(mutants.len()));
        let judge = |&index: &usize| {
            let verdict = self.patch_and_test(&new, index, names, proven.green.limits_with(&control))?;
            self.progress.step();
            Ok((index, verdict))
        };
        mutants.iter().map(judge).collect::<Result<_>>().map(Ok)
    }

    /// The whole suite with a patch, and then the tests with these last names. Gives their run, or what went wrong.
    pub fn run_patched(&self, patch: &[Addition], names: &[&str]) -> Result<Result<Finished, String>> {
        let new = NewTests { additions: patch, targets: &Targets::Suite };
        if let Some(failure) = self.check_suite(&new, names)? {
            return Ok(Err(failure));
        }
        let run = self.cargo().test_only(new.targets, names, Limits::WIDE)?;
        let has_passed = run.done.success() && libtest::passed(&run.output) >= names.len();
        Ok(if has_passed { Ok(run.done) } else { Err(run.failures()) })
    }

    /// What the compiler says of the suite with a patch.
    pub fn diagnose(&self, patch: &[Addition]) -> Result<Vec<Diagnostic>> {
        self.show_patched(patch, None)?;
        Ok(self.cargo().build(Profile::Plain, &Targets::Suite, BUILD_LIMITS)?.diagnostics)
    }

    /// By one new test, which goes by its full name.
    pub fn confirm(&self, new: &NewTests, test: &str, mutant: usize) -> Result<Verdict> {
        self.patch_and_test(new, mutant, &["--exact", test], UNKNOWN.limits())
    }

    fn patch_and_test(
        &self,
        new: &NewTests,
        mutant: usize,
        filters: &[&str],
        limits: Limits,
    ) -> Result<Verdict> {
        self.show_patched(new.additions, Some(mutant))?;
        let build = self.cargo().build(Profile::Plain, new.targets, BUILD_LIMITS)?;
        let mut verdict = build_verdict(&build);
        for _ in 0..if build.built { CHANCES } else { 0 } {
            verdict = self.verdict_of(&self.cargo().test_only(new.targets, filters, limits)?);
            if !verdict.status.is_survivor() {
                break;
            }
        }
        Ok(verdict)
    }

    /// Whether the new tests also pass for someone who gives cargo no feature flag.
    pub fn passes_with_default_features(&self, new: &NewTests, names: &[&str]) -> Result<bool> {
        self.progress.stage("Running the new tests with the default features", None);
        self.show_patched(new.additions, None)?;
        let mut run =
            self.cargo().build_with(Features::Default, Profile::Plain, new.targets, Limits::WIDE)?;
        if run.built {
            run = self.run_exactly(new, names)?;
        }
        // Such a target is left out of a plain `cargo test`.
        Ok(run.done.success() || run.done.stderr.contains("requires the features"))
    }

    /// Plain `cargo test` on the patched tree, with nothing of ours in it. Gives what went wrong.
    pub fn check_patched(&self, new: &NewTests, names: &[&str]) -> Result<Option<String>> {
        if let Some(failure) = self.check_suite(new, names)? {
            return Ok(Some(failure));
        }
        // The user's test arguments may have left the new tests out.
        let run = self.run_exactly(new, names)?;
        Ok((!run.done.success() || libtest::passed(&run.output) < names.len()).then(|| run.failures()))
    }

    fn run_exactly(&self, new: &NewTests, names: &[&str]) -> Result<Outcome> {
        self.cargo().test_only(new.targets, &[&["--exact"], names].concat(), BUILD_LIMITS)
    }

    fn check_suite(&self, new: &NewTests, names: &[&str]) -> Result<Option<String>> {
        self.progress.stage("Running plain cargo test on the patched tree", None);
        self.show_patched(new.additions, None)?;
        let Some(failure) = self.build_and_test(&[], Confinement::Strict)? else { return Ok(None) };
        self.cargo().scratch.show(Content::Mutated, [])?;
        let old_tests_need_more = self.build_and_test(&[], Confinement::Strict)?.is_some();
        self.show_patched(new.additions, None)?;
        // They get it, such as the network, and the new ones do not run with them.
        if old_tests_need_more { self.build_and_test(names, Confinement::Writes) } else { Ok(Some(failure)) }
    }

    /// Gives what went wrong.
    fn build_and_test(&self, skip: &[&str], confinement: Confinement) -> Result<Option<String>> {
        let build = self.cargo().build(Profile::Plain, &Targets::Suite, Limits::WIDE)?;
        if !build.built {
            return Ok(Some(build.build_failure()));
        }
        let run = self.cargo().test(&[], skip, Limits::WIDE, confinement)?;
        Ok((!self.verdict_of(&run).status.is_survivor()).then(|| run.failures()))
    }
}
