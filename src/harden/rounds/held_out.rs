//! Survivors that are hidden from the Critic, the search and the choice of tests, and met only at the end.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harden::admit::compile::{self, Warnings};
use crate::harden::admit::detections;
use crate::harden::{State, Workbench};
use crate::judge::new_tests::Survivors;
use crate::store::Outcome;
use crate::text;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HoldOut {
    pub share: f64,
    pub seed: u64,
}

impl HoldOut {
    /// Each mutant is drawn by itself, so that arms agree even where their suites differ on another.
    pub fn draw(self, state: &State) -> BTreeSet<usize> {
        let is_hidden = |index: &usize| {
            let lot =
                u32::from_str_radix(&text::sha256(format!("{} {}", self.seed, state.ids[*index]))[..8], 16);
            lot.is_ok_and(|lot| f64::from(lot) < self.share * f64::from(u32::MAX))
        };
        state.old_survivors().into_iter().filter(is_hidden).collect()
    }
}

/// For tests that are final. The state must not be saved or selected from afterwards.
pub fn run_against(bench: &Workbench, state: &mut State) -> Result<()> {
    let mut tests: Vec<_> = state.kept().cloned().collect();
    let hidden: Vec<_> = state.held_out.iter().map(|index| bench.own(*index)).collect();
    if tests.is_empty() || hidden.is_empty() {
        return Ok(());
    }
    let compiled = compile::with_fixes(bench, &mut tests, 0, Warnings::Ignore)?.0;
    let names: Vec<_> = compiled.names_of(state.kept())?.into_iter().map(|name| (name, true)).collect();
    let rows = compiled.program.run_against(&names, Survivors { mutants: &hidden, endless: None })?;
    for (test, row) in state.tests.iter_mut().filter(|test| test.outcome == Outcome::Kept).zip(rows) {
        test.detects.extend(detections(row.unwrap_or_default(), bench.set));
    }
    Ok(())
}
