//! The figures of the Adversary's defects, which stand apart from all others.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Counts, MutantReport};
use crate::mutate::MutantId;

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
    /// Its id, if it only lies outside the functions that the run judges. Another shard may have judged it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside_id: Option<MutantId>,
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

    /// For the sum of a module's shards, which may have got the same replies. `mutants` are those of all shards.
    pub fn list_each_once(&mut self, mutants: &[MutantReport]) {
        // The shard that a defect lies in knows best why it is dropped.
        self.dropped.sort_by_key(|it| (it.round, it.outside_id.is_some()));
        let mut seen = BTreeSet::new();
        self.dropped.retain(|it| {
            let is_judged = mutants.iter().any(|mutant| Some(&mutant.id) == it.outside_id.as_ref());
            !is_judged && seen.insert((it.round, it.diff.clone()))
        });
    }

    /// It has yet to be counted.
    pub(super) fn plus(mut self, other: Self) -> Self {
        self.dropped.extend(other.dropped);
        self
    }
}
