//! Runs the switched build on the original, to learn which test reaches which site and at what cost.

use std::collections::BTreeSet;

use anyhow::Result;

use super::capture::{Captured, Origin};
use super::cargo::{Profile, Targets};
use super::exclusion::Cause;
use super::green::{Green, SECOND_LOOKS};
use super::outcome::Outcome;
use super::runner::{Cost, Ending, Kind, Mode, Program, Request};
use super::switched::SwitchedBuild;
use super::workspace::{has_harness, is_library};
use super::{Referee, libtest};
use crate::mutant::switch::{Setting, Trace};
use crate::process::Limits;

pub struct Baseline {
    /// Each program that reaches the module, with the cost of running it whole.
    pub programs: Vec<(Program, Cost)>,
    pub units: Vec<Unit>,
}

/// The least that can be run by itself: one test, or a program that cannot be taken apart.
pub struct Unit {
    pub program: usize,
    pub test: Option<String>,
    pub sites: BTreeSet<usize>,
    pub cost: Cost,
}

impl Baseline {
    pub fn name(&self, program: usize, test: Option<&str>) -> String {
        match (self.programs[program].0.label.as_str(), test) {
            ("", test) => test.unwrap_or("the unit tests").to_owned(),
            (label, None) => label.to_owned(),
            (label, Some(test)) => format!("{label}::{test}"),
        }
    }
}

impl Referee<'_> {
    /// None if the suite is red with the switch in place, or cannot be traced.
    pub(super) fn baseline(
        &self,
        build: &mut SwitchedBuild,
        limits: Limits,
    ) -> Result<Option<(Baseline, Green)>> {
        self.progress.stage("Tracing the suite", None);
        let mut captured = Vec::new();
        let outcome = self.without_flaky(|| {
            let outcome;
            (outcome, captured) = self.cargo().capture(build.profile, &Targets::Suite, true, limits)?;
            if self.cargo().scratch.reset(outcome.done.success())? {
                self.pool.go_serial("tests write into the project's folder");
            }
            Ok(outcome)
        })?;
        // Macros run again when doctests are compiled.
        build.withdraw_reached_while_building(&Trace::take(&self.cargo().build_log())?);
        // Without a word from the runner, or from beyond the user's own, "unreached" would be a guess.
        let unheard = captured.is_empty() && !outcome.test_programs.is_empty();
        let untraced = self.cargo().has_runner() && !captured.iter().any(|run| run.log.exists());
        if !outcome.done.success() || unheard || untraced {
            tracing::debug!(unheard, untraced, "no baseline:\n{}\n{}", outcome.output, outcome.done.stderr);
            return Ok(None);
        }

        let mut wholes = Vec::new();
        for run in &captured {
            let trace = Trace::take(&run.log)?;
            if trace.sites.is_empty() {
                continue;
            }
            let program = self.describe(run, &outcome);

            wholes.push((
                program,
                Cost { time: run.elapsed, hits: trace.hits, memory: outcome.done.peak_memory },
                trace.sites,
            ));
        }
        wholes.sort_by(|a, b| a.0.label.cmp(&b.0.label));

        // Each test gets a process of its own: what is set up once per process would otherwise be
        // credited to whichever test came first.
        let mut singles = Vec::new();
        for (index, (program, ..)) in
            wholes.iter().enumerate().filter(|(_, (program, ..))| program.kind == Kind::Libtest)
        {
            singles.extend(program.list(self.cargo(), false)?.into_iter().map(|test| (index, test)));
        }
        let runs = loop {
            let runs = self.pool.each("Tracing tests", &singles, |worker, (index, test)| {
                let (program, cost, _) = &wholes[*index];
                let (setting, limits) = (Setting::Trace, worker.limits(*cost));
                let run = || {
                    worker.run(Request { program, tests: Some(&[test]), setting, limits, mode: Mode::InTurn })
                };
                let (mut ran, mut failures) = (run()?, 0);
                while ran.ending == Ending::Failed && failures < SECOND_LOOKS {
                    (ran, failures) = (run()?, failures + 1);
                }
                let unit = Unit {
                    program: *index,
                    test: Some(test.clone()),
                    sites: ran.trace.sites,
                    cost: ran.cost,
                };
                Ok((ran.ending, failures > 0 && ran.ending == Ending::Passed, unit))
            })?;
            let flaky: Vec<_> = runs
                .iter()
                .filter(|(_, is_flaky, _)| *is_flaky)
                .filter_map(|(.., unit)| unit.test.clone())
                .collect();
            if flaky.is_empty() || !self.pool.go_serial("tests may disturb each other") {
                self.exclude(flaky, Cause::Flaky);
                break runs;
            }
        };

        let dependent: BTreeSet<_> = runs
            .iter()
            .filter(|(ending, ..)| *ending != Ending::Passed)
            .map(|(.., unit)| unit.program)
            .collect();
        let mut units: Vec<_> = runs
            .into_iter()
            .map(|(.., unit)| unit)
            .filter(|unit| !dependent.contains(&unit.program))
            .collect();
        let mut programs = Vec::new();
        for (index, (program, cost, mut sites)) in wholes.into_iter().enumerate() {
            // The whole program answers for the sites that none of its tests reaches alone.
            units
                .iter()
                .filter(|unit| unit.program == index)
                .for_each(|unit| sites.retain(|site| !unit.sites.contains(site)));
            units.push(Unit { program: index, test: None, sites, cost });
            programs.push((program, cost));
        }
        units.retain(|unit| !unit.sites.is_empty());
        units.sort_by_key(|unit| unit.cost.time);
        Ok(Some((Baseline { programs, units }, Green::new(Profile::Lean, build.time, &outcome))))
    }

    pub(super) fn describe(&self, run: &Captured, outcome: &Outcome) -> Program {
        let (kind, label) = match (run.origin, outcome.test_programs.get(&run.launch.program)) {
            (Origin::MergedDoctests, _) => (Kind::Libtest, "doctests".to_owned()),
            (Origin::Doctest, _) => {
                let name = libtest::doctest_name(
                    &std::fs::read(&run.launch.program).unwrap_or_default(),
                    &outcome.output,
                );
                (
                    if run.succeeded { Kind::Opaque } else { Kind::MustFail },
                    name.unwrap_or_else(|| "a doctest".to_owned()),
                )
            }
            (Origin::Cargo, Some(artifact)) => {
                let (target, own) = (&artifact.target, &self.scope.module.target);
                let kind = if has_harness(artifact.manifest_path.as_ref(), target) {
                    Kind::Libtest
                } else {
                    Kind::Opaque
                };
                let is_own =
                    kind == Kind::Libtest && target.name == own.name && is_library(target) && is_library(own);
                (kind, if is_own { String::new() } else { target.name.clone() })
            }
            (Origin::Cargo, None) => (
                Kind::Opaque,
                run.launch.program.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            ),
        };
        let has_hidden_state = outcome.is_optimised || self.cargo().optimises || self.reads_the_clock;
        let target = outcome.test_programs.get(&run.launch.program).map(|artifact| artifact.target.clone());
        Program { launch: run.launch.clone(), kind, label, target, has_hidden_state }
    }
}
