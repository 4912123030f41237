//! Judges chosen mutants as a person would by hand, for those who do not trust the switch.

use anyhow::Result;

use super::cargo::{Features, Profile, Targets};
use super::rebuild::{BUILD_LIMITS, build_verdict, failures};
use super::scratch::Content;
use super::{Addition, NewTests, Proven, Referee, Verdicts, libtest};
use crate::process::Limits;
use crate::text;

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
            .judge_by_rebuilding(&open, &proven.plain)?
            .into_iter()
            .chain(proven.settled.clone())
            .collect())
    }

    /// By the new tests, which go by their last names. Or what is wrong with the patched tree.
    pub fn judge_patched(
        &self,
        proven: &Proven,
        patch: &Addition,
        names: &[&str],
        mutants: &[usize],
    ) -> Result<Result<Verdicts, String>> {
        let (cargo, source) = (self.cargo(), &self.scope.source);
        if let Some(failure) = self.check_suite(
            &NewTests { additions: std::slice::from_ref(patch), targets: &Targets::Suite },
            names,
        )? {
            return Ok(Err(failure));
        }
        let control = cargo.test_only(Features::Chosen, &Targets::Suite, names, Limits::default())?;
        if !control.done.success() || libtest::passed(&control.output) < names.len() {
            return Ok(Err(failures(&control)));
        }

        self.progress.stage("Proving the new kills one by one", Some(mutants.len()));
        let mut verdicts = Verdicts::new();
        for &index in mutants {
            let inline = patch.edits().filter(|_| patch.path == source.path);
            let module = text::splice(&source.text, inline.chain([self.mutant(index).edit()]));
            cargo.scratch.show(
                Content::Generated,
                [(patch.path.clone(), patch.text()), (source.path.clone(), module)],
            )?;
            let build = cargo.build(Profile::Plain, &Targets::Suite, BUILD_LIMITS)?;
            let limits = proven.plain.limits_with(&control.done);
            verdicts.insert(
                index,
                if build.built {
                    self.verdict_of(&cargo.test_only(Features::Chosen, &Targets::Suite, names, limits)?)
                } else {
                    build_verdict(&build)
                },
            );
            self.progress.step();
        }
        Ok(Ok(verdicts))
    }
}
