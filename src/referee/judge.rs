//! Judges switched mutants: only the tests that reach one run, the cheapest first.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::baseline::{Baseline, Unit};
use super::exclusion::{Cause, can_skip};
use super::hints::Hints;
use super::runner::{Cost, Ending, Mode, Patience, Ran, Request, Worker};
use super::verdict::{self, Batch, Judged, Seen};
use super::{Referee, Status, Verdict, Verdicts, libtest};
use crate::mutant::switch::{Setting, Slot};

/// Tests share a process until they add up to this much; each later tier may take four times more.
const FIRST_TIER: Duration = Duration::from_millis(40);

/// How often a test under suspicion runs on the original. If it always fails, it needs an earlier test.
pub const RETRIALS: usize = 12;
/// How often each killer runs on the original: twice, so that it also meets itself.
const CONTROLS: usize = 2;

impl Referee<'_> {
    /// Leaves out the mutants that only the whole suite can judge.
    pub(super) fn judge_switched(
        &self,
        mutants: &[(usize, Slot)],
        baseline: &mut Baseline,
    ) -> Result<Verdicts> {
        let (mut flaky, mut dependent, may_exit) =
            (BTreeSet::new(), BTreeSet::new(), self.scope.may_exit_with_success());
        let (hints, all) = (Hints::recall(self.scope, &self.cargo().scratch), &self.scope.mutants);
        loop {
            let excluded = self.cargo().exclusions.tests();
            let is_excluded = |unit: &mut Unit| {
                excluded
                    .contains(&unit.test.clone().unwrap_or_else(|| baseline.programs[unit.program].0.name()))
            };
            flaky.extend(baseline.units.extract_if(.., is_excluded).flat_map(|unit| unit.sites));
            let judged = self.pool.each("Judging mutants", mutants, |worker, (index, slot)| {
                judge(worker, baseline, *slot, hints.killer_of(&all[*index].id), may_exit)
            })?;

            let killers = judged.iter().flat_map(|judged| &judged.killer).map(|batch| (batch, CONTROLS));
            let doubted = judged.iter().flat_map(|judged| &judged.doubted).map(|batch| (batch, RETRIALS));
            let mut unreliable = self.failures_on_original(baseline, killers.chain(doubted).collect())?;
            if unreliable.is_empty() {
                let verdicts =
                    mutants.iter().zip(judged).filter_map(|((index, slot), judged)| match judged.verdict? {
                        verdict if verdict.status.is_survivor() && dependent.contains(&slot.site) => None,
                        verdict if verdict.status == Status::Unreached && flaky.contains(&slot.site) => {
                            Some((*index, Verdict::because(Status::Survived, "only a flaky test reaches it")))
                        }
                        verdict => Some((*index, verdict)),
                    });
                let verdicts = verdicts.collect();
                hints.remember(self.scope, &verdicts);
                return Ok(verdicts);
            } else if self.pool.go_serial("tests may disturb each other") {
                continue;
            }
            unreliable.extend(self.failures_on_original(
                baseline,
                unreliable.keys().map(|batch| (*batch, RETRIALS)).collect(),
            )?);
            for (batch, failures) in unreliable {
                let (name, label) = (batch.name(baseline), baseline.programs[batch.program].0.name());
                if failures.len() == RETRIALS {
                    self.progress.note(&format!("{name} passes only within the whole suite, so the mutants that it may kill get builds of their own"));
                    dependent.extend(
                        baseline.units.extract_if(.., |unit| batch.holds(unit)).flat_map(|unit| unit.sites),
                    );
                    continue;
                }
                let named =
                    failures.into_iter().flatten().filter(|test| can_skip(test) || !batch.tests.is_empty());
                if !self.exclude(named, Cause::Flaky) {
                    self.exclude([if batch.tests.is_empty() { label } else { name }], Cause::Flaky);
                    flaky.extend(
                        baseline.units.extract_if(.., |unit| batch.holds(unit)).flat_map(|unit| unit.sites),
                    );
                }
            }
        }
    }

    /// A control: runs each batch so many times on the original, and gives the tests named by each failure.
    fn failures_on_original<'b>(
        &self,
        baseline: &Baseline,
        batches: BTreeMap<&'b Batch, usize>,
    ) -> Result<BTreeMap<&'b Batch, Vec<Vec<String>>>> {
        let runs: Vec<_> = batches.into_iter().flat_map(|(batch, times)| vec![batch; times]).collect();
        let failed = self.pool.each("Checking the killers", &runs, |worker, batch| {
            let ran = run(worker, baseline, batch, None)?;
            Ok((ran.ending != Ending::Passed).then(|| libtest::failed(&ran.stdout)))
        })?;
        let mut failures: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (batch, tests) in runs.into_iter().zip(failed).filter_map(|(batch, tests)| Some((batch, tests?)))
        {
            failures.entry(batch).or_default().push(tests);
        }
        Ok(failures)
    }
}

impl Batch {
    fn holds(&self, unit: &Unit) -> bool {
        unit.program == self.program
            && (self.tests.is_empty() || unit.test.as_ref().is_some_and(|test| self.tests.contains(test)))
    }

    fn name(&self, baseline: &Baseline) -> String {
        baseline.name(self.program, self.tests.first().map(String::as_str))
    }

    fn cost(&self, baseline: &Baseline) -> Cost {
        if self.tests.is_empty() {
            return baseline.programs[self.program].1;
        }
        let tests: BTreeSet<_> = self.tests.iter().collect();
        baseline
            .units
            .iter()
            .filter(|unit| {
                unit.program == self.program && unit.test.as_ref().is_some_and(|test| tests.contains(test))
            })
            .map(|unit| unit.cost)
            .fold(Cost::default(), Cost::plus)
    }
}

fn judge(
    worker: &Worker,
    baseline: &Baseline,
    slot: Slot,
    hint: Option<&str>,
    may_exit: bool,
) -> Result<Judged> {
    let (likely, others): (Vec<_>, Vec<_>) =
        (baseline.units.iter().filter(|unit| unit.sites.contains(&slot.site))).partition(|unit| {
            hint.is_some_and(|name| name == baseline.name(unit.program, unit.test.as_deref()))
        });
    let batches = [batches(likely.into_iter()), batches(others.into_iter())].concat();
    let name = |program, test: Option<&str>| baseline.name(program, test);
    verdict::reach(batches, may_exit, name, |batch, patience| {
        let ran = run(worker, baseline, batch, Some((slot, patience)))?;
        Ok(Seen {
            ending: ran.ending,
            culprit: libtest::failed(&ran.stdout).into_iter().next(),
            ran_out_of_hits: ran.trace.runaway,
        })
    })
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
    let (program, cost) = (&baseline.programs[batch.program].0, batch.cost(baseline));
    let names: Vec<_> = batch.tests.iter().map(String::as_str).collect();
    let setting = mutant.map_or(Setting::Original, |(slot, patience)| program.setting(slot, cost, patience));
    let tests = (!names.is_empty()).then_some(names.as_slice());
    worker.run(Request { program, tests, setting, limits: worker.limits(cost), mode: Mode::InTurn })
}
