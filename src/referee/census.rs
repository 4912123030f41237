//! What each existing test does for a module: which mutants it reaches, and whether it kills any.

use std::collections::BTreeSet;

use anyhow::Result;
use cargo_metadata::Target;

use super::baseline::{Baseline, Unit};
use super::runner::{Ending, Mode, Patience, Request, Worker};
use super::{Referee, Verdicts};
use crate::mutant::switch::Slot;

pub struct Tally {
    /// None for a doctest.
    pub target: Option<Target>,
    /// As libtest prints it. None for a program that cannot be taken apart.
    pub test: Option<String>,
    /// As a verdict names its killer.
    pub label: String,
    /// Only mutants behind a switch are traced.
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

impl Referee<'_> {
    pub(super) fn census(
        &self,
        baseline: &Baseline,
        open: &[(usize, Slot)],
        verdicts: &Verdicts,
    ) -> Result<Vec<Tally>> {
        self.pool.each("Trying each test alone", &baseline.units, |worker, unit| {
            let label = baseline.name(unit.program, unit.test.as_deref());
            let reached = open.iter().filter(|(_, slot)| unit.sites.contains(&slot.site));
            // No test kills a survivor. One with no verdict yet has a build of its own to come.
            let mut mortal = reached
                .clone()
                .filter(|(index, _)| verdicts.get(index).is_none_or(|verdict| verdict.status.is_detected()));
            let is_killer = verdicts.values().any(|verdict| verdict.killed_by.as_ref() == Some(&label));
            let mut kills = if is_killer { Kills::Some } else { Kills::None };
            while let Some((_, slot)) = mortal.next().filter(|_| kills != Kills::Some) {
                kills = match try_alone(worker, baseline, unit, *slot)? {
                    Kills::None => kills,
                    other => other,
                };
            }
            Ok(Tally {
                target: baseline.programs[unit.program].0.target.clone(),
                test: unit.test.clone(),
                label,
                reaches: reached.map(|(index, _)| *index).collect(),
                kills,
            })
        })
    }
}

/// As everywhere, a kill must show twice.
fn try_alone(worker: &Worker, baseline: &Baseline, unit: &Unit, slot: Slot) -> Result<Kills> {
    let (program, name) = (&baseline.programs[unit.program].0, unit.test.as_deref().map(|name| [name]));
    let request = Request {
        program,
        tests: name.as_ref().map(|name| &name[..]),
        setting: program.setting(slot, unit.cost, Patience::Full),
        limits: worker.limits(unit.cost),
        mode: Mode::InTurn,
    };
    Ok(match worker.run(request)?.ending {
        Ending::Passed => Kills::None,
        Ending::Runaway => Kills::Some,
        Ending::Failed if worker.run(request)?.ending == Ending::Failed => Kills::Some,
        _ => Kills::Unclear,
    })
}
