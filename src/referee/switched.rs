//! Compiles the switched module, withdrawing the mutants that the compiler objects to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::blame::{Blame, Fate};
use super::cargo::{Profile, Targets};
use super::markers::Markers;
use super::outcome::Outcome;
use super::rig::{self, Drivers};
use super::scratch::Content;
use super::{Diagnostic, Engine, Proof, Referee, Status, Verdict, Verdicts};
use crate::error::refuse;
use crate::mutant::switch::{self, Runtime, Switched, Trace, Width};
use crate::process::Limits;
use crate::text::{self, contains};

/// Each stage of the compiler reports its errors in a pass of its own; more than this means that
/// withdrawing is not getting anywhere.
const MAX_PASSES: usize = 20;
/// Some errors are reported only one to a function and pass. After this many, that is not waited for.
const PATIENT_PASSES: usize = 12;

/// In bytes of source. Up to here, keeping incremental state costs more than it saves.
const SMALL_SUITE: u64 = 80 << 10;

pub struct SwitchedBuild {
    pub module: Switched,
    /// Those whose own code is wrong wherever it stands.
    pub unviable: Verdicts,
    /// Unused code is an error here, which the original code beside a mutant would hide.
    pub denies_warnings: bool,
    pub widths: BTreeMap<usize, Width>,
    pub profile: Profile,
    /// With the passes that failed.
    pub time: Duration,
    /// The module's text as built, markers included.
    text: String,
}

impl SwitchedBuild {
    /// A mutant of code that ran inside the build was not yet switched on then, so it needs its own.
    pub fn withdraw_reached_while_building(&mut self, trace: &Trace) {
        self.module.slots.retain(|_, slot| !trace.sites.contains(&slot.site));
    }
}

/// What is built besides the switches.
pub struct Surroundings<'a, 'd> {
    pub additions: &'a [(usize, String)],
    pub other_files: Vec<(String, String)>,
    pub appendix: &'a str,
    pub targets: &'a Targets,
    pub profile: Profile,
    pub probe_lints: bool,
    pub content: Content,
    pub runtime: Runtime<'a>,
    /// The search's, which lose the parts that do not compile.
    pub drivers: Option<RefCell<&'d mut dyn Drivers>>,
}

impl Referee<'_> {
    pub(super) fn build_suite(
        &self,
        wanted: BTreeSet<usize>,
        markers: &Markers,
        proof: Proof,
    ) -> Result<SwitchedBuild> {
        let size =
            || self.scope.sources().iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>();
        let profile = match (self.engine, proof) {
            (Engine::Rebuild, _) => Profile::Plain,
            // Where rounds follow, they build on this one.
            (_, Proof::Switched) if size() <= SMALL_SUITE => Profile::Bare,
            _ => Profile::Lean,
        };
        let around = Surroundings {
            additions: &[],
            other_files: Vec::new(),
            appendix: &markers.code(),
            targets: &Targets::Suite,
            profile,
            probe_lints: true,
            content: Content::Switched,
            runtime: Runtime::Tests,
            drivers: None,
        };
        self.build_switched(wanted, &around)
    }

    pub(super) fn restore(&self, build: &SwitchedBuild) -> Result<()> {
        if self
            .cargo()
            .scratch
            .show(Content::Switched, [(self.scope.source.path.clone(), build.text.clone())])?
        {
            self.progress.stage("Building the mutants", None);
            let outcome = self.cargo().build(build.profile, &Targets::Suite, Limits::WIDE)?;
            ensure!(outcome.built, "a build that passed before now fails:\n{}", outcome.build_failure());
        }
        Ok(())
    }

    pub(super) fn build_switched(
        &self,
        wanted: BTreeSet<usize>,
        around: &Surroundings,
    ) -> Result<SwitchedBuild> {
        let (path, mut unviable, mut denies_warnings) = (&self.scope.source.path, Verdicts::new(), false);
        // The search's mutants are known to compile, and it learns more from their own sites.
        let width = |index| match (self.widths.get(&index)?, around.runtime) {
            (Width::Wide { marked: true }, Runtime::Search { .. }) => Some((index, Width::Narrow)),
            (width, _) => Some((index, *width)),
        };
        let mut widths: BTreeMap<_, _> = wanted.into_iter().filter_map(width).collect();
        let (mut gave_up, started) = (false, Instant::now());
        for pass in 1.. {
            let mutants: Vec<_> =
                widths.iter().map(|(&index, &width)| (index, self.mutant(index), width)).collect();
            let module = switch::render(&self.scope.source, &mutants, around.additions, around.runtime);
            let probe = if around.probe_lints && !denies_warnings && !widths.is_empty() {
                switch::LINT_PROBE
            } else {
                ""
            };
            let text = [&module.text, around.appendix, probe].concat();
            let probe = text.len() - probe.len()..text.len();
            let drivers =
                around.drivers.iter().map(|drivers| (rig::FILE.to_owned(), drivers.borrow().text()));
            self.cargo().scratch.show(
                around.content,
                around.other_files.iter().cloned().chain(drivers).chain([(path.clone(), text.clone())]),
            )?;
            Trace::take(&self.cargo().build_log())?;
            let outcome = self.cargo().build(around.profile, around.targets, Limits::WIDE)?;
            if outcome.built {
                if gave_up {
                    self.progress.note("the module does not compile with a switch in it, so each mutant gets a build of its own; this is slow");
                }
                let mut build = SwitchedBuild {
                    module,
                    unviable,
                    denies_warnings,
                    widths,
                    profile: around.profile,
                    time: started.elapsed(),
                    text,
                };
                build.withdraw_reached_while_building(&Trace::take(&self.cargo().build_log())?);
                return Ok(build);
            }
            let in_drivers =
                |error: &Diagnostic| error.places_in(rig::FILE).next().map(|place| place.span.start);
            let theirs: Vec<_> =
                outcome.errors().filter_map(|error| Some((in_drivers(error)?, error))).collect();
            let mended =
                around.drivers.as_ref().is_some_and(|drivers| drivers.borrow_mut().drop_broken(&theirs));
            if !mended && (widths.is_empty() || !theirs.is_empty()) {
                return self.refuse_broken_build(&outcome);
            }

            let (tripped, errors): (Vec<_>, Vec<_>) =
                (outcome.errors().filter(|error| in_drivers(error).is_none()))
                    .inspect(|error| tracing::debug!("pass {pass}: {}", text::one_line(&error.message, 200)))
                    .partition(|error| error.places_in(path).any(|place| contains(&probe, &place.span)));
            denies_warnings |= !tripped.is_empty();
            let fates = Blame { scope: self.scope, module: &module, widths: &widths }
                .fates(&errors, pass > PATIENT_PASSES);
            if (fates.is_empty() && tripped.is_empty() && !mended) || pass == MAX_PASSES {
                // Something outside the module may need its functions to be `const`.
                let is_const =
                    |index: &usize, _: &mut Width| self.mutant(*index).item.const_keyword.is_some();
                if widths.extract_if(.., is_const).count() == 0 || pass == MAX_PASSES {
                    gave_up = true;
                    widths.clear();
                }
            }
            for (index, fate) in fates {
                let width = widths.remove(&index);
                match fate {
                    Fate::Widen => {
                        widths.extend(width.and_then(|width| Some((index, width.next(self.mutant(index))?))))
                    }
                    Fate::OwnBuild => {}
                    Fate::Unviable(why) => {
                        drop(unviable.insert(index, Verdict::because(Status::Unviable, why)))
                    }
                }
            }
        }
        unreachable!("a pass with no mutants returns")
    }

    pub(super) fn refuse_broken_build<T>(&self, outcome: &Outcome) -> Result<T> {
        let failure = outcome.build_failure();
        if outcome.errors().next().is_none()
            && ["the feature", "this feature", "these features"].iter().any(|words| failure.contains(words))
            && !self.scope.suite.features.is_empty()
        {
            refuse!(
                "cargo refuses the features:\n{failure}\nGive --features names from the package's [features]."
            );
        }
        refuse!(
            "the tests do not build:\n{failure}\nMake `cargo test` pass first, or narrow the suite with -p."
        )
    }
}
