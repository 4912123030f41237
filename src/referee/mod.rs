//! The referee turns test runs into verdicts. It never hears from a model.

mod attack;
mod backtrace;
mod baseline;
mod blame;
pub mod capture;
mod cargo;
mod census;
mod detect;
mod diagnostic;
mod ending;
mod exclusion;
mod green;
mod hints;
mod judge;
mod libtest;
mod markers;
mod modules;
mod naming;
mod outcome;
mod rebuild;
mod reproof;
mod rig;
mod runner;
mod scope;
mod scratch;
mod status;
mod survey;
mod switched;
mod trial;
mod verdict;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::error::{Refusal, barren, refuse};
use crate::mutant::switch::{Slot, Width};
use crate::mutant::{Doubt, Mutant};
use crate::process::{Limits, Protection};
use crate::progress::Progress;
pub use backtrace::{Frame, Panic};
use baseline::Baseline;
use cargo::Cargo;
pub use cargo::Targets;
pub use census::{Kills, Tally};
pub use diagnostic::Diagnostic;
pub use exclusion::Excluded;
use green::Green;
use markers::Markers;
pub use modules::ModuleFile;
pub use naming::{Named, find, is_rust};
pub use rig::{Drivers, Mount, Rig};
use runner::Pool;
pub use runner::{Ending, Worker};
pub use scope::{Basis, Scope, Suite};
pub use scratch::{Cache, Content, Scratch, fetch_with};
pub use status::{Engine, Status, Verdict};
pub use survey::{Listed, Survey};
use switched::SwitchedBuild;
pub use trial::{Addition, Built, NewTests, Sight, Trial};
pub use workspace::{Workspace, folder, has_harness, is_library};

/// Mutants are known by their index in [`Scope::mutants`].
type Verdicts = BTreeMap<usize, Verdict>;

pub struct Referee<'a> {
    pub scope: &'a Scope,
    progress: &'a dyn Progress,
    pool: Pool<'a>,
    /// Falls back to `Rebuild` where the switch changes what the suite does.
    pub engine: Engine,
    /// How each mutant is switched, as far as the compiler has been asked. Those that cannot be are absent.
    widths: BTreeMap<usize, Width>,
    reads_the_clock: bool,
}

/// Which build of the original must be seen green.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// The one with the switches in it and off, which spares a build.
    Switched,
    /// Also the user's own.
    Plain,
}

/// A module that is compiled, with a suite that is green.
pub struct Proven {
    /// Those that need no test run.
    settled: Verdicts,
    switched: Option<(SwitchedBuild, Baseline)>,
    green: Green,
}

impl Proven {
    /// How many tests passed.
    pub fn tests(&self) -> usize {
        self.green.tests
    }

    /// How many mutants are left out, or already known not to compile.
    pub fn settled(&self) -> usize {
        self.settled.len()
    }
}

impl<'a> Referee<'a> {
    pub fn open(scope: &'a Scope, engine: Engine, jobs: usize, progress: &'a dyn Progress) -> Result<Self> {
        progress.stage("Copying the project", None);
        let pool = Pool::new(
            Cargo::new(&scope.workspace, &scope.suite, &folder(&scope.package), jobs)?,
            progress,
            jobs,
        );
        if let packages @ [_, _, ..] = scope.suite.packages.as_slice() {
            progress.note(&format!(
                "{} meets the tests of {}; -p {}, --lib or --no-doctests would be quicker",
                scope.source.path,
                crate::text::clip(&packages.join(", "), 200),
                scope.package.name
            ));
        }
        if !pool.cargo.scratch.target_dir().join("debug").exists() && !scope.package.dependencies.is_empty() {
            progress.note("this first run builds the dependencies too; later ones keep them");
        }
        if scope.suite.leeway.protection() == Protection::Unavailable {
            progress
                .note("this system has no sandbox, so generated tests and mutated code run with your rights");
        } else if !scope.suite.leeway.allow_write.is_empty() {
            pool.go_serial("tests may write outside the project");
        }
        // A procedural macro runs inside the compiler, where no switch can be flipped.
        let engine = if scope.module.target.is_proc_macro() { Engine::Rebuild } else { engine };
        let widths = scope
            .mutants
            .iter()
            .enumerate()
            .filter_map(|(index, mutant)| Some((index, Width::of(mutant)?)))
            .collect();
        Ok(Self { scope, progress, pool, engine, widths, reads_the_clock: scope.may_read_the_clock() })
    }

    fn cargo(&self) -> &Cargo {
        &self.pool.cargo
    }

    fn mutant(&self, index: usize) -> &'a Mutant {
        &self.scope.mutants[index]
    }

    fn switchable(&self, mutants: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let fits = |index: &usize| self.engine == Engine::Auto && self.widths.contains_key(index);
        mutants.into_iter().filter(fits).collect()
    }

    /// Builds the suite and runs it on the original, or refuses.
    pub fn prove(&mut self, proof: Proof) -> Result<Proven> {
        let mutants = self.scope.mutants.iter().enumerate();
        let verdict = |mutant: &Mutant| match &mutant.skip {
            Some(reason) => Some(Verdict::because(Status::Skipped, reason)),
            None => (self.engine == Engine::Auto && mutant.has_no_type(&self.scope.source.text)).then(|| {
                Verdict::because(Status::Unviable, "nothing there gives `Default::default()` a type")
            }),
        };
        let mut settled: Verdicts =
            mutants.filter_map(|(index, mutant)| Some((index, verdict(mutant)?))).collect();
        let mut wanted =
            self.switchable((0..self.scope.mutants.len()).filter(|index| !settled.contains_key(index)));
        // The plain suite is also what explains a failure, and finds the members to leave out.
        let mut plain =
            (proof == Proof::Plain || wanted.is_empty()).then(|| self.plain_baseline()).transpose()?;
        let markers = Markers::new(self.scope, self.cargo())?;
        loop {
            self.progress.stage("Building the mutants", None);
            let mut build = match self.build_suite(wanted.clone(), &markers, proof) {
                Err(error) if error.is::<Refusal>() && plain.is_none() => {
                    plain = Some(self.plain_baseline()?);
                    continue;
                }
                other => other?,
            };
            settled.extend(self.left_out(&markers)?);
            if build.module.slots.is_empty() {
                let green = plain.map_or_else(|| self.plain_baseline(), Ok)?;
                self.exclude_readers_of_the_source(&green)?;
                settled.append(&mut build.unviable);
                self.widths.clear();
                return Ok(Proven { settled, green, switched: None });
            }
            let limits = plain.as_ref().map_or(Limits::WIDE, Green::limits_when_traced);
            if let Some((baseline, traced)) = self.baseline(&mut build, limits)? {
                settled.append(&mut build.unviable);
                self.widths = std::mem::take(&mut build.widths);
                self.widths.retain(|index, _| build.module.slots.contains_key(index));
                return Ok(Proven {
                    settled,
                    green: plain.unwrap_or(traced),
                    switched: Some((build, baseline)),
                });
            }

            let known = self.excluded().len();
            let green = plain.take().map_or_else(|| self.plain_baseline(), Ok)?;
            let green = plain.insert(green);
            // A doctest may need a function to be `const`.
            let is_const = |index: &usize| self.mutant(*index).item.const_keyword.is_some();
            if self.excluded().len() == known
                && wanted.extract_if(.., is_const).count() == 0
                && !self.exclude_readers_of_the_source(green)?
            {
                self.progress.note(
                    "the suite notices the switch, so each mutant gets a build of its own; this is slow",
                );
                self.engine = Engine::Rebuild;
                wanted.clear();
            }
        }
    }

    fn left_out(&self, markers: &Markers) -> Result<Verdicts> {
        let Some(off) = markers.predicates_that_fail(self.cargo()) else {
            return Err(self.scope.not_compiled().into());
        };
        let cfg_of = |mutant: &Mutant| mutant.cfg.clone().filter(|cfg| off.contains(cfg));
        let is_left_out = |mutant: &Mutant| mutant.skip.is_some() || cfg_of(mutant).is_some();
        if !self.scope.is_narrowed && self.scope.mutants.iter().all(is_left_out) {
            barren!(
                "{} yields no mutants: its code needs cfg({}). {}",
                self.scope.source.path,
                off.join(") or cfg("),
                scope::advice_for(&off)
            );
        }
        let verdict = |(index, mutant)| {
            Some((
                index,
                Verdict::because(
                    Status::Skipped,
                    format!("cfg({}) leaves it out of this build", cfg_of(mutant)?),
                ),
            ))
        };
        Ok(self.scope.mutants.iter().enumerate().filter_map(verdict).collect())
    }

    /// A verdict for each mutant, in order.
    pub fn judge(&self, proven: Proven) -> Result<Vec<Verdict>> {
        self.judge_and(proven, |_, _, _| Ok(()))
    }

    /// Also what each test does, where there is a switch to tell.
    pub fn judge_with_census(&self, proven: Proven) -> Result<(Vec<Verdict>, Option<Vec<Tally>>)> {
        let mut census = None;
        let verdicts = self.judge_and(proven, |baseline, open, verdicts| {
            census = Some(self.census(baseline, open, verdicts)?);
            Ok(())
        })?;
        Ok((verdicts, census))
    }

    /// `while_switched` has the switched programs before any other build replaces them.
    fn judge_and(
        &self,
        proven: Proven,
        while_switched: impl FnOnce(&Baseline, &[(usize, Slot)], &Verdicts) -> Result<()>,
    ) -> Result<Vec<Verdict>> {
        let Proven { settled: mut verdicts, switched, green } = proven;
        if let Some((build, mut baseline)) = switched {
            // Anything else that was built since has replaced the programs that the tests start.
            self.restore(&build)?;
            let open: Vec<_> = build
                .module
                .slots
                .iter()
                .map(|(index, slot)| (*index, *slot))
                .filter(|(index, _)| !verdicts.contains_key(index))
                .collect();
            verdicts.extend(self.judge_switched(&open, &mut baseline)?);
            while_switched(&baseline, &open, &verdicts)?;
            let doubtful = |index: &usize| {
                let mutant = self.mutant(*index);
                mutant.doubt == Doubt::Surroundings
                    || (mutant.doubt == Doubt::Types && self.widths.get(index) == Some(&Width::Narrow))
                    || (build.denies_warnings && mutant.operator.removes_code())
            };
            verdicts.extend(
                self.unviable_among(
                    open.iter()
                        .map(|(index, _)| *index)
                        .filter(|index| verdicts.contains_key(index))
                        .filter(doubtful)
                        .collect(),
                )?,
            );
        }
        let rest: Vec<_> =
            (0..self.scope.mutants.len()).filter(|index| !verdicts.contains_key(index)).collect();
        verdicts.extend(self.judge_by_rebuilding(&rest, &green)?);
        if !self.scope.is_narrowed && !verdicts.values().any(|verdict| verdict.status.is_judged()) {
            let reason = verdicts
                .values()
                .find(|verdict| verdict.status != Status::Skipped)
                .and_then(|verdict| verdict.reason.clone());
            refuse!(
                "no mutant of {} could be judged; the first: {}. Name a file with more logic.",
                self.scope.source.path,
                reason.unwrap_or_default()
            );
        }
        Ok(verdicts.into_values().collect())
    }
}
