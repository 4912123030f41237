//! Judges switched mutants: only the tests that reach one run, the cheapest first.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::baseline::{Baseline, Unit};
use super::runner::{Cost, Ending, Mode, Ran, Request, Worker};
use super::{Referee, Status, Verdict, Verdicts, libtest};
use crate::mutant::switch::{Setting, Slot};

/// Tests share a process until they add up to this much; each later tier may take four times more.
const FIRST_TIER: Duration = Duration::from_millis(40);

/// Tests that run in one process. No tests means the whole program.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    program: usize,
    tests: Vec<String>,
}

impl Referee<'_> {
    pub(super) fn judge_switched(
        &self,
        mutants: &[(usize, Slot)],
        mut baseline: Baseline,
    ) -> Result<Verdicts> {
        loop {
            let judged = self
                .pool
                .each("Judging mutants", mutants, |worker, (_, slot)| judge(worker, &baseline, *slot))?;
            let killers: BTreeSet<_> = judged.iter().filter_map(|(_, killer)| killer.as_ref()).collect();

            // A control: each killer must still pass on the original, also while it runs beside itself.
            let controls: Vec<_> = killers.into_iter().flat_map(|killer| [killer; 2]).collect();
            let passed = self.pool.each("Checking the killers", &controls, |worker, killer| {
                Ok(run(worker, &baseline, killer, None)?.ending == Ending::Passed)
            })?;
            let unreliable: BTreeSet<_> = controls
                .into_iter()
                .zip(passed)
                .filter(|(_, passed)| !passed)
                .map(|(killer, _)| killer)
                .collect();
            if unreliable.is_empty() {
                return Ok(mutants
                    .iter()
                    .map(|(index, _)| *index)
                    .zip(judged.into_iter().map(|(verdict, _)| verdict))
                    .collect());
            }
            if self.pool.go_serial("tests may disturb each other") {
                continue;
            }
            for batch in unreliable {
                let name = baseline.name(batch.program, batch.tests.first().map(String::as_str));
                self.progress.note(&format!(
                    "{name} is flaky: it both passes and fails on the original, so it earns no kill"
                ));
                baseline.units.retain(|unit| !batch.holds(unit));
            }
        }
    }
}

impl Batch {
    fn holds(&self, unit: &Unit) -> bool {
        unit.program == self.program
            && (self.tests.is_empty() || unit.test.as_ref().is_some_and(|test| self.tests.contains(test)))
    }
}

/// The verdict, and for a kill what ran to earn it.
fn judge(worker: &Worker, baseline: &Baseline, slot: Slot) -> Result<(Verdict, Option<Batch>)> {
    let batches = batches(baseline.units.iter().filter(|unit| unit.sites.contains(&slot.site)));
    let mut verdict = Verdict::bare(if batches.is_empty() { Status::Unreached } else { Status::Survived });
    for mut batch in batches {
        let mut ran = run(worker, baseline, &batch, Some(slot))?;
        let culprit = libtest::failed(&ran.stdout).into_iter().next();
        if let Some(test) = culprit.clone().filter(|test| batch.tests.len() > 1 && batch.tests.contains(test))
        {
            batch.tests = vec![test];
            // Only a test alone and the whole program are known to pass on the original.
            if ran.ending == Ending::Failed {
                ran = run(worker, baseline, &batch, Some(slot))?;
                if ran.ending == Ending::Passed {
                    batch.tests.clear();
                    ran = run(worker, baseline, &batch, Some(slot))?;
                }
            }
        }
        let status = match ran.ending {
            Ending::Passed => continue,
            Ending::Failed => Status::Killed,
            Ending::Runaway => Status::Timeout,
            Ending::Inconclusive => {
                let name = baseline.name(batch.program, None);
                verdict = Verdict::because(
                    Status::Unjudged,
                    format!("{name} did not start, or something else ended it"),
                );
                continue;
            }
        };
        let killed_by =
            Some(baseline.name(batch.program, batch.tests.first().or(culprit.as_ref()).map(String::as_str)));
        return Ok((Verdict { status, killed_by, reason: None }, Some(batch)));
    }
    Ok((verdict, None))
}

/// `units` come cheapest first. A launch costs more than most tests, so the cheap ones share one.
fn batches<'a>(units: impl Iterator<Item = &'a Unit>) -> Vec<Batch> {
    let (mut batches, mut tier_start) = (Vec::<Batch>::new(), 0);
    let (mut spent, mut allowed) = (Duration::ZERO, FIRST_TIER);
    for unit in units {
        spent += unit.cost.time;
        if spent > allowed {
            (tier_start, allowed) = (batches.len(), allowed * 4);
        }
        let shared = batches[tier_start..]
            .iter_mut()
            .find(|batch| batch.program == unit.program && (1..1000).contains(&batch.tests.len()));
        match (shared, &unit.test) {
            (Some(batch), Some(test)) => batch.tests.push(test.clone()),
            (_, test) => batches.push(Batch { program: unit.program, tests: test.iter().cloned().collect() }),
        }
    }
    batches
}

fn run(worker: &Worker, baseline: &Baseline, batch: &Batch, mutant: Option<Slot>) -> Result<Ran> {
    let (program, whole) = &baseline.programs[batch.program];
    let names: Vec<_> = batch.tests.iter().map(String::as_str).collect();
    let units = baseline.units.iter().filter(|unit| batch.holds(unit));
    let cost =
        if names.is_empty() { *whole } else { units.map(|unit| unit.cost).fold(Cost::default(), Cost::plus) };
    let setting =
        mutant.map_or(Setting::Original, |slot| Setting::Mutant { slot, max_hits: cost.max_hits() });
    let tests = (!names.is_empty()).then_some(names.as_slice());
    worker.run(Request { program, tests, setting, limits: cost.limits(), mode: Mode::InTurn })
}
