//! A test program that is built, and what running its tests takes.

use std::time::Duration;

use super::cargo::Launch;
use super::{Kind, TestId};
use crate::mutate::switch::{Setting, Slot};
use crate::sys::{Finished, Limits};

const MIN_MEMORY: u64 = 1 << 30;
/// For each second that the tests took on the original, in which few disks take as much.
const WRITTEN_PER_SECOND: u64 = 4 << 30;

#[derive(Clone, Debug)]
pub struct Program {
    /// It has a name only if it is a single doctest.
    pub id: TestId,
    pub launch: Launch,
    pub kind: Kind,
    /// None for doctests.
    pub target: Option<cargo_metadata::Target>,
    /// What it does next may hang on more than its memory: on registers, if it is optimised, or on the clock.
    pub has_hidden_state: bool,
}

impl Program {
    /// For tests that took `cost` on the original. Counting hits finds an endless loop before the clock does.
    pub fn setting(&self, slot: Slot, cost: Cost, patience: Patience) -> Setting {
        let after = |patience| (cost.hits * 100).max(patience as u64);
        let watch_at =
            (patience != Patience::FirstLook && !self.has_hidden_state).then(|| after(Patience::FirstLook));
        Setting::Mutant { slot, max_hits: after(patience), watch_at }
    }
}

/// The fewest hits after which a mutant is given up.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// It decides nothing: another test may fail outright, and spare the wait.
    FirstLook = 200_000,
    /// For a mutant that did not end on the smallest input that a search could find.
    Short = 5_000_000,
    /// It lets a mutant finish that only turns a quick search into a linear one.
    Full = 100_000_000,
}

/// What a run on the original took. The limits under a mutant follow from it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub time: Duration,
    pub hits: u64,
    pub memory: u64,
    /// It tried to reach the machine's network, and passed without.
    pub seeks_network: bool,
}

impl Cost {
    /// For a test whose cost nobody knows yet.
    pub const UNKNOWN: Self =
        Self { time: Duration::from_secs(2), hits: 0, memory: 512 << 20, seeks_network: false };

    pub fn of(done: &Finished) -> Self {
        Self { time: done.elapsed, hits: 0, memory: done.peak_memory, seeks_network: done.sought_network }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            time: self.time + other.time,
            hits: self.hits + other.hits,
            memory: self.memory.max(other.memory),
            seeks_network: self.seeks_network || other.seeks_network,
        }
    }

    /// Wide, because a mutant that is merely slow must not count as a kill, and tests that had every core to
    /// themselves now share them with other `jobs`. The user's `timeout` holds where the original is well within it.
    pub fn limits(self, jobs: usize, timeout: Option<f64>) -> Limits {
        let usual = Duration::from_secs(10) + self.time * (2 * jobs as u32).max(5);
        Limits {
            time: timeout.map_or(usual, |seconds| Duration::from_secs_f64(seconds).max(self.time * 2)),
            memory: MIN_MEMORY.max(self.memory * 4),
            written: WRITTEN_PER_SECOND * (1 + self.time.as_secs()),
            last_words: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_jobs_leave_each_more_time_and_no_timeout_cuts_the_original_short() {
        let cost = Cost { time: Duration::from_secs(3), ..Cost::default() };
        assert_eq!([1, 2, 16].map(|jobs| cost.limits(jobs, None).time.as_secs()), [25, 25, 106]);
        assert_eq!([1.0, 7.0, 90.0].map(|seconds| cost.limits(2, Some(seconds)).time.as_secs()), [6, 7, 90]);
    }
}
