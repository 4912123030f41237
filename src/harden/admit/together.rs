//! Runs new tests in one process with others, as `cargo test` will.

use std::time::Duration;

use anyhow::Result;

use super::compile::Compiled;
use super::flakiness::PASSES;
use crate::harden::Workbench;
use crate::project::TestTool;
use crate::runner::{TestOutcome, TestRun};

/// A test program that takes longer runs whole once, and the other times with the new tests only.
const QUICK: Duration = Duration::from_secs(1);
/// Two tests keep their order in all of these by a chance of one in 256.
const ORDERS: usize = 8;

/// Beside the tests that their program had before. Returns what went wrong, if anything did.
pub fn failures_beside_old(bench: &Workbench, new: &[&str], compiled: &Compiled) -> Result<Option<String>> {
    let selected = compiled.program.selected().iter().map(String::as_str);
    let mut old: Vec<_> = selected.filter(|name| bench.existing.iter().any(|old| old == name)).collect();
    let failures = |old: &[&str]| match failures_together(old, new, compiled)? {
        None if shares_state(bench) => failures_in_any_order(old, new, compiled),
        failure => Ok(failure),
    };
    if new.is_empty() || failures(&old)?.is_none() {
        return Ok(None);
    }
    // An old test may need what the sandbox denies to new ones, and cannot be their neighbour here.
    let alone: Vec<_> = old.iter().map(|name| vec![*name]).collect();
    let mut runs =
        compiled.program.run_groups("Running the old tests in the sandbox", &alone, true)?.into_iter();
    old.retain(|_| runs.next().is_some_and(|run| run.outcome == TestOutcome::Passed));
    failures(&old)
}

fn shares_state(bench: &Workbench) -> bool {
    let module = bench.module();
    !module.workspace.definitions().statics.mutable.is_empty() && module.suite.test_tool != TestTool::Nextest
}

/// With more threads than this machine has, a new test may start before an old one that usually comes first.
fn failures_in_any_order(old: &[&str], new: &[&str], compiled: &Compiled) -> Result<Option<String>> {
    let first_failure = |tests: &[&str]| {
        for seed in 0..ORDERS {
            let run = compiled.program.run_shuffled(tests, seed)?;
            if run.outcome != TestOutcome::Passed {
                return anyhow::Ok(Some(run.failed.join(", ")));
            } else if run.cost.time > QUICK && seed > 0 {
                break;
            }
        }
        Ok(None)
    };
    match first_failure(&[old, new].concat())? {
        // Old tests that need their order are not the new ones' fault.
        Some(failed) if old.is_empty() || first_failure(old)?.is_none() => {
            Ok(Some(format!("it shares state with other tests, and in some order this fails: {failed}")))
        }
        _ => Ok(None),
    }
}

pub fn failures_together(old: &[&str], new: &[&str], compiled: &Compiled) -> Result<Option<String>> {
    let mut group = [old, new].concat();
    // One run after another: the user's own tests need not bear being run twice at once.
    for _ in 0..PASSES {
        let stage = "Running the new tests beside the others";
        let run = compiled.program.run_groups(stage, std::slice::from_ref(&group), false)?.remove(0);
        if run.outcome != TestOutcome::Passed {
            return Ok(Some(format!(
                "it passes alone, but with the other tests this fails: {}",
                failed(&run)
            )));
        } else if run.cost.time > QUICK {
            group = new.to_vec();
        }
    }
    // Each run so far had an empty temporary folder, which the user's next `cargo test` will not have.
    let again = compiled.program.run_twice(new)?;
    Ok((again.outcome != TestOutcome::Passed).then(|| {
        format!(
            "it may depend on time, or leave files behind (if so, remove its folder before and after use). Run twice in one temporary folder, this fails: {}",
            failed(&again)
        )
    }))
}

fn failed(run: &TestRun) -> String {
    if run.failed.is_empty() { "the test program".to_owned() } else { run.failed.join(", ") }
}
