//! Runs the switched build on the original, to learn which test reaches which site and at what cost.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::plain::SECOND_LOOKS;
use super::stateful::Stateful;
use crate::build::Built;
use crate::judge::decide::existing_tests::Batch;
use crate::mutate::switch::{Setting, Trace};
use crate::runner::cargo::TracedProgram;
use crate::runner::{
    Allowance, Cause, Cost, Mode, Program, ProgramKind, Request, TargetId, TestId, TestOutcome, Testbed,
};

pub struct Coverage {
    /// Each program that reaches a site, with the cost of running it whole.
    pub programs: Vec<(Program, Cost)>,
    /// The cheapest first.
    pub units: Vec<Unit>,
    /// The places in `units` of those that reach each site.
    by_site: HashMap<usize, Vec<usize>>,
    /// For each program, what each of its tests takes alone.
    costs: Vec<HashMap<String, Cost>>,
}

/// The least that can be run by itself: one test, or a program that cannot be taken apart.
pub struct Unit {
    pub id: TestId,
    /// Its place in `programs`.
    pub program: usize,
    /// None for the whole program.
    pub test: Option<String>,
    pub trace: Trace,
    pub cost: Cost,
    /// The functions in which it may find what an earlier test of its process has left behind, or leave something.
    pub stateful: BTreeSet<usize>,
}

impl Unit {
    pub fn is_in(&self, batch: &Batch) -> bool {
        self.program == batch.program
            && (batch.tests.is_empty() || self.test.as_ref().is_some_and(|test| batch.tests.contains(test)))
    }
}

impl Coverage {
    pub fn new(programs: Vec<(Program, Cost)>, mut units: Vec<Unit>) -> Self {
        // A test that reaches no mutant may still set a static for those that do.
        units.retain(|unit| !unit.trace.sites.is_empty() || !unit.stateful.is_empty());
        units.sort_by_key(|unit| unit.cost.time);
        let mut by_site: HashMap<_, Vec<_>> = HashMap::new();
        let mut costs = vec![HashMap::new(); programs.len()];
        for (place, unit) in units.iter().enumerate() {
            costs[unit.program].extend(unit.test.clone().map(|test| (test, unit.cost)));
            unit.trace.sites.iter().for_each(|site| by_site.entry(*site).or_default().push(place));
        }
        Self { programs, units, by_site, costs }
    }

    /// What these tests take on the original.
    pub fn cost(&self, batch: &Batch) -> Cost {
        let whole = self.programs[batch.program].1;
        let each =
            batch.tests.iter().map(|test| self.costs[batch.program].get(test).copied().unwrap_or(whole));
        each.reduce(Cost::plus).unwrap_or(whole)
    }

    /// The cheapest first.
    pub fn reaching(&self, site: usize) -> impl Iterator<Item = &Unit> + Clone {
        self.by_site.get(&site).into_iter().flatten().map(|place| &self.units[*place])
    }

    /// A single test together with one that `cargo test` starts earlier, if both use statics. That one is the
    /// cheapest of those that share the most of its stateful functions.
    pub fn after_an_earlier_test(&self, batch: &Batch) -> Option<Batch> {
        let [test] = &batch.tests[..] else { return None };
        let users =
            self.units.iter().filter(|unit| !unit.stateful.is_empty() && unit.program == batch.program);
        let own = users.clone().find(|unit| unit.is_in(batch))?;
        let shared = |unit: &&Unit| {
            (unit.stateful.intersection(&own.stateful).count(), Reverse(unit.cost.hits), unit.test.clone())
        };
        let earlier = users.filter(|unit| unit.test < own.test).max_by_key(shared)?.test.clone()?;
        let shares_a_process = !self.programs[batch.program].0.launch.is_isolated();
        shares_a_process.then(|| Batch { program: batch.program, tests: vec![earlier, test.clone()] })
    }

    /// Takes units out, and returns the sites that they reached.
    pub fn remove(&mut self, is_removed: impl Fn(&Unit) -> bool) -> BTreeSet<usize> {
        let known = self.units.len();
        let sites =
            self.units.extract_if(.., |unit| is_removed(unit)).flat_map(|unit| unit.trace.sites).collect();
        if self.units.len() < known {
            *self = Self::new(std::mem::take(&mut self.programs), std::mem::take(&mut self.units));
        }
        sites
    }

    pub fn id(&self, program: usize, test: Option<&str>) -> TestId {
        let whole = &self.programs[program].0.id;
        test.filter(|_| whole.name.is_none()).map_or(whole.clone(), |test| whole.with_name(test))
    }
}

/// Gives each test a process of its own: what is set up once per process would otherwise be credited to
/// whichever test came first.
pub fn take_apart(
    testbed: &mut Testbed,
    built: &Built,
    wholes: Vec<TracedProgram>,
    stateful: &Stateful,
) -> Result<Coverage> {
    let (all_stateful, changing) = (stateful.all(), stateful.changing());
    let lists = testbed.each_with(
        built,
        &wholes,
        |runner, whole| {
            // Merged doctests have their arguments compiled in, and would all run.
            if whole.program.kind == ProgramKind::Libtest && whole.program.id.program.target != TargetId::Doc
            {
                runner.list(&whole.program, false)
            } else {
                Ok(Vec::new())
            }
        },
        |_| {},
    )?;
    let singles: Vec<_> = lists
        .iter()
        .enumerate()
        .flat_map(|(place, tests)| tests.iter().map(move |test| (place, test)))
        .collect();
    let runs = loop {
        let runs = testbed.each(
            built,
            "Finding which code each test runs",
            &singles,
            |runner, &(place, test)| {
                let TracedProgram { program, cost, .. } = &wholes[place];
                let request = Request {
                    program,
                    tests: &[test],
                    setting: Setting::Trace,
                    allowance: Allowance::After(*cost),
                    mode: Mode::InTurn,
                };
                let (mut run, mut failures) = (runner.run(request)?, 0);
                while run.outcome == TestOutcome::Failed && failures < SECOND_LOOKS {
                    (run, failures) = (runner.run(request)?, failures + 1);
                }
                let unit = Unit {
                    id: program.id.with_name(test),
                    program: place,
                    test: Some(test.clone()),
                    stateful: &run.trace.functions & &all_stateful,
                    trace: run.trace,
                    cost: run.cost,
                };
                let has_passed = run.outcome == TestOutcome::Passed;
                Ok(Alone {
                    unit,
                    has_passed,
                    is_flaky: has_passed && (failures > 0 || run.deadlocked_once.is_some()),
                })
            },
        )?;
        let flaky: Vec<_> = runs.iter().filter(|run| run.is_flaky).map(|run| run.unit.id.clone()).collect();
        if flaky.is_empty() || !testbed.pool.go_serial("tests may disturb each other") {
            testbed.exclude_tests(flaky, Cause::Flaky);
            break runs;
        }
    };

    // A program with a test that needs the others is not taken apart.
    let inseparable: BTreeSet<_> =
        runs.iter().filter(|run| !run.has_passed).map(|run| run.unit.program).collect();
    let mut units: Vec<_> =
        runs.into_iter().map(|run| run.unit).filter(|unit| !inseparable.contains(&unit.program)).collect();
    let mut programs = Vec::new();
    for (place, TracedProgram { program, cost, mut trace }) in wholes.into_iter().enumerate() {
        let own = units.iter_mut().filter(|unit| unit.program == place).map(|unit| &mut unit.trace);
        trace.sites = left_to_the_whole(&trace.sites, own.collect(), &changing);
        units.push(Unit {
            id: program.id.clone(),
            program: place,
            test: None,
            trace,
            cost,
            stateful: BTreeSet::new(),
        });
        programs.push((program, cost));
    }
    Ok(Coverage::new(programs, units))
}

/// The sites that a whole program must answer for, given those that it reaches and the traces of its tests alone.
fn left_to_the_whole(
    together: &BTreeSet<usize>,
    mut alone: Vec<&mut Trace>,
    stateful: &BTreeSet<usize>,
) -> BTreeSet<usize> {
    let by_any = BTreeSet::from_iter(alone.iter().flat_map(|trace| trace.sites.iter().copied()));
    let mut sites = together ^ &by_any;
    // Among the others a test may never get there, as when one of them fills a cache first.
    alone.iter_mut().for_each(|trace| trace.sites.retain(|site| together.contains(site)));
    // One test may fail for what a mutant made another leave behind.
    alone.retain(|trace| !trace.functions.is_disjoint(stateful));
    if alone.len() > 1 {
        sites.extend(alone.iter().flat_map(|trace| &trace.sites));
    }
    sites
}

/// How a test did in a process of its own.
struct Alone {
    unit: Unit,
    has_passed: bool,
    is_flaky: bool,
}
