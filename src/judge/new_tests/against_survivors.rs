//! Runs new tests against survivors, with controls for a test that notices anything but behaviour.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::{Row, Survivors, TestTrials, Trial};
use crate::build::{Profile, Recipe};
use crate::judge::compile::{Compiled, Compiler, Withdrawal};
use crate::judge::decide::new_tests::{self, Attempt};
use crate::mutate::MutantRef;
use crate::mutate::switch::{ModuleRules, Runtime, Setting, Switched, Widths};
use crate::project::Addition;
use crate::project::source::span;
use crate::runner::{Allowance, Cost, Mode, Patience, Request, TestOutcome, TestRun, TestRunner};

/// A new test by its full name, and whether it passes on the original.
type Test<'a> = (&'a str, bool);

/// A test gets `None` if it fails a control: it ends otherwise than on the original though only the
/// module's lines have moved, its file is empty, or the switch is set to a mutant that changes nothing.
///
/// Survivors in other modules are tried only where they can be switched, and cannot time out.
pub fn run_against(
    trials: &TestTrials,
    additions: &[Addition],
    trial: &Trial,
    tests: &[Test],
    survivors: Survivors,
) -> Result<Vec<Option<Row>>> {
    let (testbed, own) = (trials.testbed, trials.module);
    let rebuilt;
    let trial = if trial.switched.is_some() {
        trial
    } else {
        rebuilt = build_with_survivors(trials, additions, survivors.mutants)?;
        &rebuilt
    };
    let Trial { built, program, switched: Some(switched), .. } = trial else {
        bail!("the survivors were not built")
    };
    let traces =
        testbed.each(built, "Finding which code the new tests run", tests, |runner, (test, _)| {
            run_one(runner, trial, test, Setting::Trace, Cost::UNKNOWN)
        })?;
    let is_as_before = |test: usize, run: &TestRun| (run.outcome == TestOutcome::Passed) == tests[test].1;
    let mut rows: Vec<_> =
        (0..tests.len()).map(|test| is_as_before(test, &traces[test]).then(Row::new)).collect();

    let attacked: Vec<_> = switched.slots.iter().collect();
    let columns = testbed.each(
        built,
        "Running the new tests against the survivors",
        &attacked,
        |runner, (mutant, slot)| {
            let reaches =
                |test: &usize| rows[*test].is_some() && traces[*test].trace.sites.contains(&slot.site);
            let patience = match survivors.endless {
                _ if mutant.module != own => None,
                Some(endless) => endless.contains(mutant).then_some(Patience::Short),
                None => Some(Patience::Full),
            };
            let reaching = Vec::from_iter((0..tests.len()).filter(reaches));
            let passes = Vec::from_iter(reaching.iter().map(|&test| tests[test].1));
            let mut unproved = BTreeSet::new();
            let outcomes = new_tests::outcomes(&passes, patience, |place, patience| {
                let (test, cost) = (tests[reaching[place]].0, traces[reaching[place]].cost);
                let attempt =
                    attempt(run_one(runner, trial, test, program.setting(**slot, cost, patience), cost)?);
                unproved.extend(
                    (attempt.ran_out_of_hits && patience != Patience::FirstLook).then_some(reaching[place]),
                );
                Ok(attempt)
            })?;
            Ok((reaching.into_iter().zip(outcomes), unproved))
        },
    )?;
    // The tests that must meet each mutant as a real patch: where no switch can stand, or where they ran out of hits.
    let unswitched = survivors
        .mutants
        .iter()
        .filter(|mutant| mutant.module == own && !switched.slots.contains_key(mutant));
    let mut rest: BTreeMap<_, _> =
        unswitched.map(|mutant| (*mutant, BTreeSet::from_iter(0..tests.len()))).collect();
    for ((mutant, _), (column, unproved)) in attacked.into_iter().zip(columns) {
        for (test, outcome) in column {
            let outcome = if unproved.contains(&test) { TestOutcome::Inconclusive } else { outcome };
            rows[test].iter_mut().for_each(|row| _ = row.insert(*mutant, outcome));
        }
        rest.extend((!unproved.is_empty()).then_some((*mutant, unproved)));
    }

    // Last, so that it also catches a test that counts its own runs.
    let placebos: Vec<_> = (0..tests.len())
        .filter_map(|test| {
            Some((test, switched.placebo(switched.slots[rows[test].as_ref()?.keys().next()?])))
        })
        .collect();
    let controls = testbed.each(
        built,
        "Running the new tests against a mutant that changes nothing",
        &placebos,
        |runner, &(test, slot)| {
            let cost = traces[test].cost;
            run_one(runner, trial, tests[test].0, program.setting(slot, cost, Patience::Full), cost)
        },
    )?;
    for ((test, _), run) in placebos.into_iter().zip(controls) {
        rows[test].take_if(|_| !is_as_before(test, &run));
    }

    for (number, (mutant, due)) in (1..).zip(&rest) {
        testbed.progress.stage(
            &format!("Building a survivor that needs its own build ({number} of {})", rest.len()),
            None,
        );
        // A build error is never a kill.
        let Ok(patched) =
            trials.build_recipe(hiding_the_source(trials, trials.set.patched(additions, &[*mutant])))?.trial
        else {
            continue;
        };
        let honest: Vec<_> = due.iter().copied().filter(|test| rows[*test].is_some()).collect();
        let stage = "Running the new tests against that survivor";
        let outcomes = testbed.each(&patched.built, stage, &honest, |runner, &test| {
            let (name, passes) = tests[test];
            let run = || run_one(runner, &patched, name, Setting::Original, traces[test].cost).map(attempt);
            Ok(new_tests::twice(passes, run)?.outcome)
        })?;
        let may_time_out = survivors.endless.is_none_or(|endless| endless.contains(mutant));
        for (test, outcome) in honest
            .into_iter()
            .zip(outcomes)
            .filter(|(_, outcome)| may_time_out || *outcome != TestOutcome::Runaway)
        {
            rows[test].iter_mut().for_each(|row| _ = row.insert(*mutant, outcome));
        }
    }
    Ok(rows)
}

/// The program that [`run_against`] needs, if a single build gives it.
pub fn try_with_survivors(
    trials: &TestTrials,
    additions: &[Addition],
    survivors: &[MutantRef],
) -> Result<Option<Trial>> {
    trials.testbed.progress.stage("Building the new tests with the survivors", None);
    let additions = with_lines_moved(trials, additions);
    let switched = Switched::render(
        trials.set,
        &widths(trials, survivors),
        &ModuleRules::default(),
        &additions,
        Runtime::Tests { build_log: &trials.testbed.builder.scratch.build_log() },
    )?;
    let trial = trials.build_recipe(hiding_the_source(trials, switched.texts.clone()))?.trial.ok();
    Ok(trial
        .filter(|trial| trial.built.output.trace.sites.is_empty())
        .map(|trial| Trial { switched: Some(switched), ..trial }))
}

fn build_with_survivors(
    trials: &TestTrials,
    additions: &[Addition],
    survivors: &[MutantRef],
) -> Result<Trial> {
    if let Some(trial) = try_with_survivors(trials, additions, survivors)? {
        return Ok(trial);
    }
    let additions = with_lines_moved(trials, additions);
    let compiler = Compiler {
        set: trials.set,
        additions: &additions,
        probe: None,
        recipe: &|texts| trials.recipe(texts, Profile::Lean),
    };
    let failure = match compiler.build(trials.testbed, Withdrawal::new(widths(trials, survivors)))? {
        Compiled::Built(build) => {
            match trials.build_recipe(hiding_the_source(trials, build.built.files().clone()))?.trial {
                Ok(trial) => return Ok(Trial { switched: Some(build.switched), ..trial }),
                Err(failure) => failure,
            }
        }
        Compiled::Broken(output) => output.describe_failure(),
    };
    bail!("a build that passed before now fails:\n{failure}")
}

fn widths(trials: &TestTrials, survivors: &[MutantRef]) -> Widths {
    survivors.iter().filter_map(|mutant| Some((*mutant, *trials.widths.get(mutant)?))).collect()
}

fn with_lines_moved(trials: &TestTrials, additions: &[Addition]) -> Vec<Addition> {
    let source = &trials.module().source;
    let inserts =
        Vec::from_iter(source.syntax.items.first().map(|first| (span(first).start, "\n".to_owned())));
    [additions, &[Addition { path: source.path.clone(), original: source.text.clone(), inserts }]].concat()
}

fn hiding_the_source(trials: &TestTrials, files: BTreeMap<String, String>) -> Recipe {
    Recipe { hidden: Some(trials.module().source.path.clone()), ..trials.recipe(files, Profile::Lean) }
}

fn run_one(
    runner: &dyn TestRunner,
    trial: &Trial,
    test: &str,
    setting: Setting,
    cost: Cost,
) -> Result<TestRun> {
    runner.run(Request {
        program: &trial.program,
        tests: &trial.cases(&[test]),
        setting,
        allowance: Allowance::After(cost),
        mode: Mode::InTurn,
    })
}

fn attempt(run: TestRun) -> Attempt {
    Attempt { outcome: run.outcome, ran_out_of_hits: run.trace.ran_out_of_hits() }
}
