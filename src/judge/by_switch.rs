//! Judges switched mutants: only the tests that reach one run, the cheapest first.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::baseline::{Coverage, Unit};
use super::by_clock::{Clock, Suspect};
use super::control::{self, LostSites};
use super::decide::between_passes;
use super::decide::existing_tests::{self, Batch, Judged, Seen};
use super::stored::{Evidence, Killer, Recalled, Recorder};
use super::{Status, Verdict, Verdicts};
use crate::build::{Built, Profile};
use crate::mutate::switch::{Setting, Slot};
use crate::mutate::{MutantRef, MutantSet};
use crate::runner::{
    Allowance, Event, Mode, Patience, Request, TargetId, TestId, TestOutcome, TestRun, TestRunner, Testbed,
};

/// Tests share a process until they add up to this much; each later tier may take four times more.
const FIRST_TIER: Duration = Duration::from_millis(40);
/// How many of the tests that reach a mutant are kept with its verdict.
pub const NAMED_TESTS: usize = 3;

/// The build that holds the switches, and what it was made from.
pub struct Shared<'a> {
    pub set: &'a MutantSet,
    pub profile: Profile,
    pub built: &'a Built,
}

/// One mutant to judge.
pub struct Task {
    pub mutant: MutantRef,
    pub slot: Slot,
    /// The package whose library holds it, whose unit tests go by their bare names.
    pub home: Option<String>,
    pub may_exit: bool,
    /// The most that a test gets, before the mutant is left to a build of its own.
    pub patience: Patience,
    /// The test that killed it last time.
    pub hint: Option<TestId>,
    /// A stored verdict that holds if the same tests are still there.
    pub recalled: Option<Recalled>,
}

struct Answer {
    judged: Judged,
    /// The functions that the deciding runs entered.
    entered: BTreeSet<usize>,
    is_reused: bool,
}

/// Returns the verdicts, and the mutants whose verdicts are stored ones. It leaves out those that only the whole suite can judge.
pub fn judge(
    testbed: &mut Testbed,
    &Shared { set, profile, built }: &Shared,
    coverage: &mut Coverage,
    mut tasks: Vec<Task>,
    recorder: &Recorder,
    afterwards: Duration,
) -> Result<(Verdicts, BTreeSet<MutantRef>)> {
    let shares_a_server = testbed.builder.cargo.suite.sandbox.allow_network;
    let mut lost = LostSites::default();
    loop {
        lost.by_flaky.extend(coverage.remove(|unit| testbed.exclusions.contains(&unit.id)));
        let verdict = |task: &Task, answer: &Answer| match answer.judged.verdict.clone()? {
            verdict if verdict.status.is_survivor() && lost.by_dependent.contains(&task.slot.site) => None,
            // Such a test may also check what the others have left behind.
            verdict if verdict.status == Status::Survived && !lost.by_dependent.is_empty() => None,
            verdict if verdict.status == Status::Unreached && lost.by_flaky.contains(&task.slot.site) => {
                Some(Verdict::because(Status::Survived, "only a flaky test reaches it"))
            }
            verdict => Some(Verdict { reached_by: reached_by(coverage, task), ..verdict }),
        };
        // Those that need no test run come first, or they would make the time left look short.
        let (mut answers, mut due) = (BTreeMap::new(), Vec::new());
        let record = |task: &Task, answer: &Answer| {
            if let Some(verdict) = verdict(task, answer) {
                recorder.record(task.mutant, &verdict, evidence(coverage, task, answer));
            }
        };
        for task in &tasks {
            match recall(coverage, task) {
                Some(answer) => {
                    record(task, &answer);
                    answers.insert(task.mutant, (task, answer));
                }
                None => due.push(task),
            }
        }
        testbed.progress.stage("Testing mutants", Some(due.len()));
        testbed.progress.expect_afterwards(afterwards);
        let fresh = testbed.each_with(
            built,
            &due,
            |runner, task| judge_one(runner, coverage, task, shares_a_server),
            |event| match event {
                Event::Done(place, answer) => {
                    record(due[place], answer);
                    testbed.progress.step();
                }
                Event::StartedOver => recorder.retract(),
            },
        )?;
        answers.extend(due.iter().zip(fresh).map(|(task, answer)| (task.mutant, (*task, answer))));

        let unreliable =
            control::check(testbed, built, coverage, answers.values().map(|(_, answer)| &answer.judged))?;
        if !unreliable.is_empty() {
            recorder.retract();
            tasks.iter_mut().for_each(|task| task.recalled = None);
            let home = tasks.first().and_then(|task| task.home.as_deref());
            lost.leave_out(testbed, built, coverage, unreliable, home)?;
            continue;
        }

        // This comes last, since its builds replace the switched one.
        // Only the whole suite shows whether another test ends the process first, or a server is at fault.
        let alone = answers.iter().filter(|(_, (task, _))| !task.may_exit && !shares_a_server);
        let unended = Vec::from_iter(alone.filter_map(|(&mutant, (_, answer))| {
            Some(Suspect { mutant, batch: answer.judged.unended.clone()? })
        }));
        let timed_out = Clock { set, profile, switched: built, coverage }.time_out(testbed, &unended)?;
        for (task, answer) in answers.values_mut().filter(|(task, _)| timed_out.contains(&task.mutant)) {
            let Judged { verdict, killer, unended, .. } = &mut answer.judged;
            *killer = unended.take();
            let test = killer
                .as_ref()
                .map(|batch| coverage.id(batch.program, batch.tests.first().map(String::as_str)));
            *verdict = Some(Verdict {
                killed_by: test.map(|test| test.qualified(task.home.as_deref())),
                ..Verdict::bare(Status::Timeout)
            });
            record(task, answer);
        }
        let verdicts =
            answers.iter().filter_map(|(mutant, (task, answer))| Some((*mutant, verdict(task, answer)?)));
        let reused = answers.iter().filter(|(_, (_, answer))| answer.is_reused).map(|(mutant, _)| *mutant);
        return Ok((verdicts.collect(), reused.collect()));
    }
}

/// Names a few tests that reach the mutant. Tests that run the least other code come first, since they show best
/// how to get there. The order does not depend on timing.
fn reached_by(coverage: &Coverage, task: &Task) -> Vec<String> {
    let mut units = Vec::from_iter(coverage.reaching(task.slot.site).filter(|unit| unit.id.name.is_some()));
    units.sort_by_key(|unit| (unit.id.program.target == TargetId::Doc, unit.trace.functions.len(), &unit.id));
    units.iter().take(NAMED_TESTS).map(|unit| unit.id.qualified(task.home.as_deref())).collect()
}

/// The answer for a mutant that no test reaches, or whose stored verdict holds.
fn recall(coverage: &Coverage, task: &Task) -> Option<Answer> {
    let mut reaching = coverage.reaching(task.slot.site);
    if reaching.clone().next().is_none() {
        let judged = Judged { verdict: Some(Verdict::bare(Status::Unreached)), ..Judged::default() };
        return Some(Answer { judged, entered: BTreeSet::new(), is_reused: false });
    }
    let Recalled { verdict, evidence, edited } = task.recalled.as_ref()?;
    let (killer, entered) = match evidence {
        _ if task.may_exit && edited.is_some() => return None,
        Evidence::Killer { killer, entered } => {
            let program = coverage.programs.iter().position(|(program, _)| program.id == killer.program)?;
            let batch = Batch { program, tests: killer.tests.clone() };
            reaching.any(|unit| unit.is_in(&batch)).then_some((Some(batch), entered))?
        }
        Evidence::Passes { tests, entered } => {
            let is_touched =
                |unit: &Unit| edited.as_ref().is_some_and(|edited| edited.may_be_in(&unit.trace.functions));
            (*tests == fingerprint(reaching.clone()) && !reaching.any(is_touched))
                .then_some((None, entered))?
        }
        _ => return None,
    };
    Some(Answer {
        judged: Judged { verdict: Some(verdict.clone()), killer, ..Judged::default() },
        entered: entered.clone(),
        is_reused: true,
    })
}

fn evidence(coverage: &Coverage, task: &Task, answer: &Answer) -> Evidence {
    let entered = answer.entered.clone();
    match &answer.judged.killer {
        Some(Batch { program, tests }) => Evidence::Killer {
            killer: Killer { program: coverage.id(*program, None), tests: tests.clone() },
            entered,
        },
        None => Evidence::Passes { tests: fingerprint(coverage.reaching(task.slot.site)), entered },
    }
}

/// A hash of the tests' ids that does not depend on their order.
fn fingerprint<'u>(units: impl Iterator<Item = &'u Unit>) -> u64 {
    units.map(|unit| crate::sys::fingerprint(&unit.id)).fold(0, u64::wrapping_add)
}

fn judge_one(
    runner: &dyn TestRunner,
    coverage: &Coverage,
    task: &Task,
    shares_a_server: bool,
) -> Result<Answer> {
    let (likely, others): (Vec<_>, Vec<_>) =
        coverage.reaching(task.slot.site).partition(|unit| task.hint.as_ref() == Some(&unit.id));
    let name = |program, test: Option<&str>| coverage.id(program, test).qualified(task.home.as_deref());
    let (mut in_any_run, mut in_last_run) = (BTreeSet::new(), BTreeSet::new());
    let mut doubted = Vec::new();
    let mut judged = existing_tests::decide(
        [batches(coverage, &likely), batches(coverage, &others)].concat(),
        task.may_exit,
        name,
        |batch, patience| {
            let patience = patience.min(task.patience);
            let mutated = || run(runner, coverage, batch, Some((task, patience)));
            let passes = || Ok(run(runner, coverage, batch, None)?.outcome == TestOutcome::Passed);
            let mut run = mutated()?;
            if shares_a_server && matches!(run.outcome, TestOutcome::Failed | TestOutcome::Runaway) {
                run = between_passes(passes, mutated)?
                    .unwrap_or(TestRun { outcome: TestOutcome::Inconclusive, ..run });
            }
            if run.outcome == TestOutcome::Failed && may_have_missed_a_deadline(coverage, batch, &run) {
                run.outcome = TestOutcome::Inconclusive;
            }
            // Under `cargo test` an earlier test may leave a static in a state that hides the mutant.
            if run.outcome == TestOutcome::Failed
                && let Some(both) = coverage.after_an_earlier_test(batch)
            {
                let together = self::run(runner, coverage, &both, Some((task, patience)))?;
                run.trace.functions.extend(together.trace.functions);
                if together.outcome == TestOutcome::Passed {
                    run = TestRun { outcome: TestOutcome::Passed, failed: Vec::new(), ..run };
                }
            }
            let alone = |test: &String| Batch { program: batch.program, tests: vec![test.clone()] };
            doubted.extend(run.deadlocked_once.iter().filter(|test| batch.tests.contains(test)).map(alone));
            in_any_run.extend(&run.trace.functions);
            let ran_out_of_hits = run.trace.ran_out_of_hits();
            in_last_run = run.trace.functions;
            Ok(Seen { outcome: run.outcome, culprit: run.failed.into_iter().next(), ran_out_of_hits })
        },
    )?;
    judged.doubted.extend(doubted);
    let is_killed = judged.verdict.as_ref().is_some_and(|verdict| verdict.status == Status::Killed);
    Ok(Answer {
        judged,
        entered: if is_killed && !task.may_exit { in_last_run } else { in_any_run },
        is_reused: false,
    })
}

/// Switches slow a loop down. So a test that gives the code a deadline may fail where the mutant only does more work.
fn may_have_missed_a_deadline(coverage: &Coverage, batch: &Batch, run: &TestRun) -> bool {
    coverage.programs[batch.program].0.has_hidden_state
        && run.trace.hits > (coverage.cost(batch).hits * 2).max(Patience::FirstLook as u64)
}

/// `units` come cheapest first. A launch costs more than most tests, so the cheap ones share one.
fn batches(coverage: &Coverage, units: &[&Unit]) -> Vec<Batch> {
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
            (Some(batch), Some(test)) if !coverage.programs[unit.program].0.launch.is_isolated() => {
                batch.tests.push(test.clone())
            }
            (_, test) => batches.push(Batch { program: unit.program, tests: test.iter().cloned().collect() }),
        }
    }
    batches
}

pub fn run(
    runner: &dyn TestRunner,
    coverage: &Coverage,
    batch: &Batch,
    mutant: Option<(&Task, Patience)>,
) -> Result<TestRun> {
    let program = &coverage.programs[batch.program].0;
    let tests: Vec<_> = batch.tests.iter().map(String::as_str).collect();
    let cost = coverage.cost(batch);
    let setting =
        mutant.map_or(Setting::Original, |(task, patience)| program.setting(task.slot, cost, patience));
    // A later test that calls `exit` would hide the failure from `cargo test`.
    let first_failure_is_enough = mutant.is_some_and(|(task, _)| !task.may_exit);
    runner.run(Request {
        program,
        tests: &tests,
        setting,
        allowance: Allowance::After(cost),
        mode: if first_failure_is_enough { Mode::UntilFailure } else { Mode::InTurn },
    })
}
