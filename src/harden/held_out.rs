//! Survivors that are hidden from the Critic, the search and the choice of tests, and met only at the end.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Lab;
use super::admit::detections;
use super::mend::Warnings;
use super::state::State;
use crate::receipt::Outcome;
use crate::text;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HoldOut {
    pub share: f64,
    pub seed: u64,
}

impl HoldOut {
    /// Each mutant is drawn by itself, so that arms agree even where their suites differ on another.
    pub(super) fn draw(self, state: &State) -> BTreeSet<usize> {
        let is_hidden = |index: &usize| {
            let lot =
                u32::from_str_radix(&text::sha256(format!("{} {}", self.seed, state.ids[*index]))[..8], 16);
            lot.is_ok_and(|lot| f64::from(lot) < self.share * f64::from(u32::MAX))
        };
        state.old_survivors().into_iter().filter(is_hidden).collect()
    }
}

impl Lab<'_> {
    /// For tests that are final. The state must not be saved or selected from afterwards.
    pub fn meet_held_out(&self, state: &mut State) -> Result<()> {
        let (mut tests, hidden): (Vec<_>, Vec<_>) =
            (state.kept().cloned().collect(), state.held_out.iter().copied().collect());
        if tests.is_empty() || hidden.is_empty() {
            return Ok(());
        }
        let compiled = self.mend(&mut tests, 0, Warnings::Ignore)?.0;
        let names: Vec<_> = compiled.names_of(state.kept())?.into_iter().map(|name| (name, true)).collect();
        let rows = self.referee.run_against(
            &self.new_tests(&compiled.draft.addition),
            &compiled.trial,
            &names,
            &hidden,
            None,
        )?;
        for (test, row) in state.tests.iter_mut().filter(|test| test.outcome == Outcome::Kept).zip(rows) {
            test.detects.extend(detections(row.unwrap_or_default(), self.referee.scope));
        }
        Ok(())
    }
}
