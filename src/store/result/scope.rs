//! The keys of `result.json` that say which mutants a run took.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::Shard;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    pub shard: Option<Shard>,
    /// No module was named, so all were taken.
    #[serde(default)]
    pub whole_workspace: bool,
    /// Only the mutants on changed lines were judged.
    pub in_diff: bool,
    /// Tests that the diff removes or alters. The code that they reached is judged too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weakened_tests: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Chosen>,
}

impl Scope {
    /// Only some of the modules' mutants were judged, so the run's score is not theirs.
    pub fn is_partial(&self) -> bool {
        self.in_diff || self.shard.is_some() || self.chosen.is_some()
    }
}

/// Which mutants a run was told to judge, in place of all.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Chosen {
    Ids,
    Survivors,
}
