//! Runs new tests in one process with others, as `cargo test` will.

use std::time::Duration;

use anyhow::Result;

use super::Lab;
use super::mend::Compiled;
use super::steady::PASSES;
use crate::referee::Ending;

/// A test program that takes longer runs whole once, and the other times with the new tests only.
const QUICK: Duration = Duration::from_secs(1);

impl Lab<'_> {
    /// Beside the tests that their program had before. Gives what went wrong.
    pub fn failures_beside_old(&self, new: &[&str], compiled: &Compiled) -> Result<Option<String>> {
        let selected = compiled.trial.selected.iter().map(String::as_str);
        let mut old: Vec<_> = selected.filter(|name| self.is_existing(name)).collect();
        if new.is_empty() || self.failures_together(&old, new, compiled)?.is_none() {
            return Ok(None);
        }
        // An old test may need what the sandbox denies to new ones, and cannot be their neighbour here.
        let alone: Vec<_> = old.iter().map(|name| vec![*name]).collect();
        let mut runs = self
            .referee
            .run_groups("Running the old tests in the sandbox", &compiled.trial, &alone, true)?
            .into_iter();
        old.retain(|_| runs.next().is_some_and(|run| run.ending == Ending::Passed));
        self.failures_together(&old, new, compiled)
    }

    pub fn failures_together(
        &self,
        old: &[&str],
        new: &[&str],
        compiled: &Compiled,
    ) -> Result<Option<String>> {
        let mut group = [old, new].concat();
        // One run after another: the user's own tests need not bear being run twice at once.
        for _ in 0..PASSES {
            let stage = "Running the new tests beside their neighbours";
            let run = self
                .referee
                .run_groups(stage, &compiled.trial, std::slice::from_ref(&group), false)?
                .remove(0);
            if run.ending != Ending::Passed {
                let failed =
                    if run.failed.is_empty() { "the test program".to_owned() } else { run.failed.join(", ") };
                return Ok(Some(format!("it passes alone, but beside its neighbours this fails: {failed}")));
            } else if run.elapsed > QUICK {
                group = new.to_vec();
            }
        }
        Ok(None)
    }
}
