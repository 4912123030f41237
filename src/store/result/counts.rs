//! Mutants by status, and what follows from that: the score, and whether it reaches a floor.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::judge::Status;

/// Every status is present.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Counts(BTreeMap<Status, usize>);

impl Default for Counts {
    fn default() -> Self {
        Self::of([])
    }
}

impl Counts {
    pub fn of(statuses: impl IntoIterator<Item = Status>) -> Self {
        use Status::*;
        let mut counts = BTreeMap::from(
            [Killed, Timeout, Survived, Unreached, Unviable, Skipped, Unjudged].map(|status| (status, 0)),
        );
        statuses.into_iter().for_each(|status| *counts.entry(status).or_default() += 1);
        Self(counts)
    }

    pub fn get(&self, status: Status) -> usize {
        self.0.get(&status).copied().unwrap_or(0)
    }

    pub fn detected(&self) -> usize {
        self.get(Status::Killed) + self.get(Status::Timeout)
    }

    pub fn survivors(&self) -> usize {
        self.get(Status::Survived) + self.get(Status::Unreached)
    }

    pub fn score(&self) -> Option<f64> {
        let judged = self.detected() + self.survivors();
        (judged > 0).then(|| 100.0 * self.detected() as f64 / judged as f64)
    }

    /// How many mutants a floor is held against. One that could not be judged counts against it.
    pub fn at_stake(&self) -> usize {
        self.detected() + self.survivors() + self.get(Status::Unjudged)
    }

    /// A floor over nothing is not reached.
    pub fn reaches(&self, floor: f64) -> bool {
        let all = self.at_stake();
        all > 0 && 100.0 * self.detected() as f64 / all as f64 >= floor
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Status::*;

    #[test]
    fn only_judged_mutants_make_the_score() {
        assert_eq!(
            Counts::of([Killed, Timeout, Survived, Unreached, Unviable, Skipped, Unjudged]).score(),
            Some(50.0)
        );
        assert_eq!(Counts::of([Unviable, Skipped]).score(), None);
    }

    #[test]
    fn a_floor_gives_no_benefit_of_the_doubt() {
        assert!(Counts::of([Killed, Survived]).reaches(50.0));
        assert!(!Counts::of([Killed, Survived, Unjudged]).reaches(50.0));
        assert!(!Counts::of([Skipped]).reaches(0.0));
    }

    #[test]
    fn each_status_counts_where_it_belongs() {
        let counts = Counts::of([
            Killed, Killed, Killed, Timeout, Timeout, Survived, Unreached, Unreached, Unjudged, Unjudged,
        ]);
        assert_eq!(
            (counts.detected(), counts.survivors(), counts.at_stake(), counts.score()),
            (5, 3, 10, Some(62.5))
        );
        assert!(counts.reaches(50.0) && !counts.reaches(50.1) && Counts::of([Survived]).reaches(0.0));
        assert_eq!(Counts::of([Killed]).score(), Some(100.0));
        assert_eq!(serde_json::to_value(Counts::default()).unwrap()["killed"], 0);
        assert_eq!(serde_json::from_str::<Counts>("{}").unwrap().at_stake(), 0);
    }
}
