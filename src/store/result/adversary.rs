//! The figures of the Adversary's defects, which stand apart from all others.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Counts, MutantReport};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AdversaryReport {
    pub concern: Option<String>,
    pub score: Option<f64>,
    pub baseline_score: Option<f64>,
    pub counts: Counts,
    pub baseline_counts: Counts,
    pub dropped: Vec<DroppedDefect>,
}

/// One that did not become a mutant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DroppedDefect {
    pub file: String,
    pub round: u32,
    pub description: String,
    /// As the model wrote it.
    pub diff: String,
    pub reason: String,
}

impl AdversaryReport {
    pub fn counted<'m>(self, defects: impl Iterator<Item = &'m MutantReport> + Clone) -> Self {
        let counts = Counts::of(defects.clone().map(|defect| defect.status));
        let baseline_counts = Counts::of(defects.map(|defect| defect.baseline_status));
        Self {
            score: counts.score(),
            baseline_score: baseline_counts.score(),
            counts,
            baseline_counts,
            ..self
        }
    }

    /// It has yet to be counted.
    pub(super) fn plus(mut self, other: Self) -> Self {
        self.dropped.extend(other.dropped);
        self
    }
}
