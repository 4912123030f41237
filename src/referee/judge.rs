//! Judges switched mutants: only the tests that reach one run, the cheapest first.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use anyhow::Result;

use super::baseline::{Baseline, Unit};
use super::runner::{Cost, Ending, Mode, Patience, Ran, Request, Worker};
use super::{Referee, Status, Verdict, Verdicts, libtest};
use crate::mutant::switch::{Setting, Slot};

/// Tests share a process until they add up to this much; each later tier may take four times more.
const FIRST_TIER: Duration = Duration::from_millis(40);

/// A test that fails this often in a row on the original is not flaky, but needs an earlier test.
const RETRIALS: usize = 12;

/// Tests that run in one process. No tests means the whole program.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    program: usize,
    tests: Vec<String>,
}

impl Referee<'_> {
    /// Leaves out the mutants that only the whole suite can judge.
    pub(super) fn judge_switched(
        &self,
        mutants: &[(usize, Slot)],
        mut baseline: Baseline,
    ) -> Result<Verdicts> {
        let (mut flaky, mut dependent) = (BTreeSet::new(), BTreeSet::new());
        loop {
            let judged = self
                .pool
                .each("Judging mutants", mutants, |worker, (_, slot)| judge(worker, &baseline, *slot))?;
            let killers: BTreeSet<_> = judged.iter().filter_map(|(_, killer)| killer.as_ref()).collect();
            // Twice, so that each also runs beside itself.
            let mut unreliable = self.failures_on_original(&baseline, killers, 2)?;
            if unreliable.is_empty() {
                let verdicts = mutants.iter().zip(judged).filter_map(|((index, slot), (verdict, _))| {
                    match verdict.status {
                        status if status.is_survivor() && dependent.contains(&slot.site) => None,
                        Status::Unreached if flaky.contains(&slot.site) => {
                            Some((*index, Verdict::because(Status::Survived, "only a flaky test reaches it")))
                        }
                        _ => Some((*index, verdict)),
                    }
                });
                return Ok(verdicts.collect());
            } else if self.pool.go_serial("tests may disturb each other") {
                continue;
            }
            let failures =
                self.failures_on_original(&baseline, unreliable.keys().copied().collect(), RETRIALS)?;
            unreliable.extend(failures);
            for (batch, failures) in unreliable {
                let name = baseline.name(batch.program, batch.tests.first().map(String::as_str));
                let sites =
                    baseline.units.extract_if(.., |unit| batch.holds(unit)).flat_map(|unit| unit.sites);
                if failures == RETRIALS {
                    self.progress.note(&format!("{name} passes only within the whole suite, so the mutants that it may kill get builds of their own"));
                    dependent.extend(sites);
                } else {
                    self.progress.note(&format!(
                        "{name} is flaky: it both passes and fails on the original, so it earns no kill"
                    ));
                    flaky.extend(sites);
                }
            }
        }
    }

    /// A control: how often each batch fails on the original, for those that do.
    fn failures_on_original<'b>(
        &self,
        baseline: &Baseline,
        batches: BTreeSet<&'b Batch>,
        times: usize,
    ) -> Result<BTreeMap<&'b Batch, usize>> {
        let runs: Vec<_> = batches.into_iter().flat_map(|batch| vec![batch; times]).collect();
        let endings = self.pool.each("Checking the killers", &runs, |worker, batch| {
            Ok(run(worker, baseline, batch, None)?.ending)
        })?;
        let mut failures = BTreeMap::new();
        for (batch, _) in runs.into_iter().zip(endings).filter(|(_, ending)| *ending != Ending::Passed) {
            *failures.entry(batch).or_default() += 1;
        }
        Ok(failures)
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
    let mut queue: VecDeque<_> = batches.into_iter().map(|batch| (batch, Patience::Glance)).collect();
    let mut ran_away = false;
    while let Some((mut batch, patience)) = queue.pop_front() {
        let run = |batch: &Batch| run(worker, baseline, batch, Some((slot, patience)));
        let (mut ran, mut others) = (run(&batch)?, Vec::new());
        let culprit = libtest::failed(&ran.stdout).into_iter().next();
        if let Some(test) = culprit.clone().filter(|test| batch.tests.len() > 1 && batch.tests.contains(test))
        {
            others = std::mem::replace(&mut batch.tests, vec![test.clone()]);
            others.retain(|other| *other != test);
            // Only a test alone and the whole program are known to pass on the original.
            if ran.ending == Ending::Failed {
                ran = run(&batch)?;
                if ran.ending == Ending::Passed {
                    batch.tests.clear();
                    ran = run(&batch)?;
                }
            }
        }
        let status = match ran.ending {
            Ending::Passed => continue,
            Ending::Runaway if ran.trace.runaway && patience == Patience::Glance => {
                ran_away = true;
                if !others.is_empty() && !batch.tests.is_empty() {
                    queue.push_front((Batch { program: batch.program, tests: others }, Patience::Glance));
                }
                queue.push_back((batch, Patience::Full));
                continue;
            }
            // Under `cargo test`, the test that ran away would most likely keep this one from being heard.
            Ending::Failed if ran_away && patience == Patience::Glance => Status::Timeout,
            Ending::Failed => Status::Killed,
            Ending::Runaway => Status::Timeout,
            Ending::Inconclusive => {
                let name = baseline.name(batch.program, None);
                verdict = Verdict::because(
                    Status::Unjudged,
                    format!("{name} did not start, was ended from outside, or was stopped by the sandbox"),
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

fn run(worker: &Worker, baseline: &Baseline, batch: &Batch, mutant: Option<(Slot, Patience)>) -> Result<Ran> {
    let (program, whole) = &baseline.programs[batch.program];
    let names: Vec<_> = batch.tests.iter().map(String::as_str).collect();
    let units = baseline.units.iter().filter(|unit| batch.holds(unit));
    let cost =
        if names.is_empty() { *whole } else { units.map(|unit| unit.cost).fold(Cost::default(), Cost::plus) };
    let setting = mutant.map_or(Setting::Original, |(slot, patience)| Setting::Mutant {
        slot,
        max_hits: cost.max_hits(patience),
    });
    let tests = (!names.is_empty()).then_some(names.as_slice());
    worker.run(Request { program, tests, setting, limits: cost.limits(), mode: Mode::InTurn })
}
