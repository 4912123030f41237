//! What each existing test does for each module: which mutants it reaches, and whether it kills any.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use cargo_metadata::Target;

use super::Verdicts;
use super::baseline::{Coverage, Unit};
use super::compile::SwitchedBuild;
use super::decide::{Chances, show_again};
use crate::mutate::MutantSet;
use crate::mutate::switch::Slot;
use crate::runner::{Allowance, Mode, Patience, Request, TestOutcome, TestRunner, Testbed};

pub struct Tally {
    /// None for a doctest.
    pub target: Option<Target>,
    /// As libtest prints it. None for a program that cannot be taken apart.
    pub test: Option<String>,
    /// As a verdict names its killer.
    pub label: String,
    /// By their places in the module. Only mutants behind a switch are traced.
    pub reaches: BTreeSet<usize>,
    pub kills: Kills,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kills {
    Some,
    None,
    /// A run was stopped before it could tell.
    Unclear,
}

/// By the number of each module that has a switch in it.
pub fn tally(
    testbed: &Testbed,
    set: &MutantSet,
    build: &SwitchedBuild,
    coverage: &Coverage,
    verdicts: &Verdicts,
) -> Result<BTreeMap<usize, Vec<Tally>>> {
    let mut tallies = BTreeMap::new();
    for (number, module) in set.mutated() {
        let slots: Vec<_> = set
            .refs_in(number)
            .filter_map(|mutant| Some((mutant, *build.switched.slots.get(&mutant)?)))
            .collect();
        let reached_by = |unit: &Unit| {
            Vec::from_iter(slots.iter().copied().filter(|(_, slot)| unit.trace.sites.contains(&slot.site)))
        };
        let units: Vec<_> = coverage.units.iter().filter(|unit| !reached_by(unit).is_empty()).collect();
        let home = module.home_of_unit_tests();
        let own = testbed.each(&build.built, "Trying each test alone", &units, |runner, unit| {
            let (label, reached) = (unit.id.qualified(home), reached_by(unit));
            let mut known = reached.iter().filter_map(|(mutant, _)| verdicts.get(mutant));
            let mut kills = if known.any(|verdict| verdict.killed_by.as_ref() == Some(&label)) {
                Kills::Some
            } else {
                Kills::None
            };
            // No test kills a survivor. One with no verdict yet has a build of its own to come.
            let mut mortal = reached.iter().filter(|(mutant, _)| {
                verdicts.get(mutant).is_none_or(|verdict| verdict.status.is_detected())
            });
            while let Some((_, slot)) = mortal.next().filter(|_| kills != Kills::Some) {
                kills = match try_alone(runner, coverage, unit, *slot)? {
                    Kills::None => kills,
                    other => other,
                };
            }
            let target = coverage.programs[unit.program].0.target.clone();
            Ok(Tally {
                target,
                test: unit.test.clone(),
                label,
                reaches: reached.iter().map(|(mutant, _)| mutant.index).collect(),
                kills,
            })
        })?;
        tallies.extend((!slots.is_empty()).then_some((number, own)));
    }
    Ok(tallies)
}

fn try_alone(runner: &dyn TestRunner, coverage: &Coverage, unit: &Unit, slot: Slot) -> Result<Kills> {
    let program = &coverage.programs[unit.program].0;
    let name = unit.test.as_deref();
    let setting = program.setting(slot, unit.cost, Patience::Full);
    let request = Request {
        program,
        tests: name.as_slice(),
        setting,
        allowance: Allowance::After(unit.cost),
        mode: Mode::InTurn,
    };
    let run = || {
        let run = runner.run(request)?;
        Ok(if run.trace.ran_out_of_hits() { TestOutcome::Inconclusive } else { run.outcome })
    };
    Ok(match run()? {
        TestOutcome::Passed => Kills::None,
        TestOutcome::Runaway => Kills::Some,
        TestOutcome::Failed
            if show_again(Chances::ExistingTest, run, |again| *again == TestOutcome::Passed)?.run
                == Some(TestOutcome::Failed) =>
        {
            Kills::Some
        }
        _ => Kills::Unclear,
    })
}
