//! Runs new tests in one process with others, as `cargo test` will.

use std::time::Duration;

use anyhow::Result;

use super::compile::Compiled;
use super::flakiness::PASSES;
use crate::harden::Workbench;
use crate::runner::TestOutcome;

/// A test program that takes longer runs whole once, and the other times with the new tests only.
const QUICK: Duration = Duration::from_secs(1);

/// Beside the tests that their program had before. Returns what went wrong, if anything did.
pub fn failures_beside_old(bench: &Workbench, new: &[&str], compiled: &Compiled) -> Result<Option<String>> {
    let selected = compiled.program.selected().iter().map(String::as_str);
    let mut old: Vec<_> = selected.filter(|name| bench.existing.iter().any(|old| old == name)).collect();
    if new.is_empty() || failures_together(&old, new, compiled)?.is_none() {
        return Ok(None);
    }
    // An old test may need what the sandbox denies to new ones, and cannot be their neighbour here.
    let alone: Vec<_> = old.iter().map(|name| vec![*name]).collect();
    let mut runs =
        compiled.program.run_groups("Running the old tests in the sandbox", &alone, true)?.into_iter();
    old.retain(|_| runs.next().is_some_and(|run| run.outcome == TestOutcome::Passed));
    failures_together(&old, new, compiled)
}

pub fn failures_together(old: &[&str], new: &[&str], compiled: &Compiled) -> Result<Option<String>> {
    let mut group = [old, new].concat();
    // One run after another: the user's own tests need not bear being run twice at once.
    for _ in 0..PASSES {
        let stage = "Running the new tests beside the others";
        let run = compiled.program.run_groups(stage, std::slice::from_ref(&group), false)?.remove(0);
        if run.outcome != TestOutcome::Passed {
            let failed =
                if run.failed.is_empty() { "the test program".to_owned() } else { run.failed.join(", ") };
            return Ok(Some(format!("it passes alone, but with the other tests this fails: {failed}")));
        } else if run.cost.time > QUICK {
            group = new.to_vec();
        }
    }
    Ok(None)
}
