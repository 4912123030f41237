//! Runs the killing tests on the original again, and leaves out those that fail there too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::baseline::Coverage;
use super::by_switch::run;
use super::decide::existing_tests::{Batch, Judged};
use crate::build::Built;
use crate::runner::{Cause, TestOutcome, TestRunner, Testbed};

/// How often a test under suspicion runs on the original. If it always fails, it needs an earlier test.
pub const RETRIALS: usize = 12;
/// The more often it has passed under a mutant that it once failed with, the more rarely it may fail by chance.
const MOST_RETRIALS: usize = 5 * RETRIALS;
/// How often each killer runs on the original: twice, so that it also meets itself.
const CONTROLS: usize = 2;
const STAGE: &str = "Checking that the killing tests pass on the original";

/// For each batch that failed, the tests that each of its failures named.
type Failures = BTreeMap<Batch, Vec<Vec<String>>>;

/// Runs the killers and those that may yet time out, and more often the tests that both failed and passed under a mutant.
pub fn check<'j>(
    testbed: &Testbed,
    built: &Built,
    coverage: &Coverage,
    all: impl Iterator<Item = &'j Judged> + Clone,
) -> Result<Failures> {
    let mut doubted = BTreeMap::new();
    for batch in all.clone().flat_map(|judged| &judged.doubted) {
        let trials = doubted.entry(batch).or_insert(0);
        *trials = MOST_RETRIALS.min(*trials + RETRIALS);
    }
    let killers =
        all.flat_map(|judged| judged.killer.iter().chain(&judged.unended)).map(|batch| (batch, CONTROLS));
    let times = BTreeMap::from_iter(killers.chain(doubted));
    let runs = Vec::from_iter(times.into_iter().flat_map(|(batch, times)| vec![batch; times]));
    let failed = testbed.each(built, STAGE, &runs, |runner, batch| failure(runner, coverage, batch))?;
    let mut failures = Failures::new();
    for (batch, tests) in runs.into_iter().zip(failed).filter_map(|(batch, tests)| Some((batch, tests?))) {
        failures.entry(batch.clone()).or_default().push(tests);
    }
    Ok(failures)
}

/// The tests that fail on the original. Returns None if the batch passes.
fn failure(runner: &dyn TestRunner, coverage: &Coverage, batch: &Batch) -> Result<Option<Vec<String>>> {
    let run = run(runner, coverage, batch, None)?;
    Ok((run.outcome != TestOutcome::Passed)
        .then_some(run.failed)
        .or(run.deadlocked_once.map(|test| vec![test])))
}

/// The sites that were reached by tests which had to be left out.
#[derive(Default)]
pub struct LostSites {
    pub by_flaky: BTreeSet<usize>,
    /// By a test that passes only within the whole suite.
    pub by_dependent: BTreeSet<usize>,
}

impl LostSites {
    /// Where the tests fail only beside others, none is left out, and from then on tests run one at a time.
    pub fn leave_out(
        &mut self,
        testbed: &mut Testbed,
        built: &Built,
        coverage: &mut Coverage,
        unreliable: Failures,
        home: Option<&str>,
    ) -> Result<()> {
        let mut alone = Failures::new();
        for batch in unreliable.keys() {
            // A single job has the machine to itself.
            let runs = testbed.each(built, STAGE, &[batch], |runner, batch| {
                (0..RETRIALS)
                    .filter_map(|_| failure(runner, coverage, batch).transpose())
                    .collect::<Result<Vec<_>>>()
            })?;
            alone.extend(
                runs.into_iter()
                    .filter(|failures| !failures.is_empty())
                    .map(|failures| (batch.clone(), failures)),
            );
        }
        if alone.is_empty() && testbed.pool.go_serial("tests may disturb each other") {
            return Ok(());
        }
        let is_dependent =
            |batch: &Batch| alone.get(batch).is_some_and(|failures| failures.len() == RETRIALS);
        for (batch, failures) in if alone.is_empty() { &unreliable } else { &alone } {
            let test = coverage.id(batch.program, batch.tests.first().map(String::as_str));
            if is_dependent(batch) {
                let name = test.qualified(home);
                testbed.progress.note(&format!("{name} passes only within the whole suite, so the mutants that it may kill get builds of their own"));
                self.by_dependent.extend(coverage.remove(|unit| unit.is_in(batch)));
                continue;
            }
            let named = failures.iter().flatten().map(|name| test.with_name(name));
            let named = named.filter(|test| test.can_be_skipped() || !batch.tests.is_empty());
            if !testbed.exclude_tests(named, Cause::Flaky) {
                testbed.exclude_tests([test], Cause::Flaky);
                self.by_flaky.extend(coverage.remove(|unit| unit.is_in(batch)));
            }
        }
        Ok(())
    }
}
