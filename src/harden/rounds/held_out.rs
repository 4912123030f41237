//! Survivors that are hidden from the Critic, the search and the choice of tests, and met only at the end.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::harden::State;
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
