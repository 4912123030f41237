//! A test program that is built, and what running its tests takes.

use std::time::Duration;

use super::cargo::Launch;
use super::{ProgramKind, TargetId, TestId};
use crate::mutate::switch::{Setting, Slot};
use crate::project::TimeLimit;
use crate::sys::{Connections, Finished, Limits};

const MIN_MEMORY: u64 = 1 << 30;
/// For each second that the tests took on the original, in which few disks take as much.
const WRITTEN_PER_SECOND: u64 = 4 << 30;

#[derive(Clone, Debug)]
pub struct Program {
    /// It has a name only if it is a single doctest.
    pub id: TestId,
    pub launch: Launch,
    pub kind: ProgramKind,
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

/// The fewest hits after which a run is stopped. That is a timeout only where the loop is proved endless.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Patience {
    /// It decides nothing: another test may fail outright, and spare the wait.
    FirstLook = 200_000,
    /// For a mutant whose own build is cheap, or that did not end on the smallest input that a search could find.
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
    /// It tried these, and passed without them.
    pub denied: Connections,
}

impl Cost {
    /// For a test whose cost nobody knows yet.
    pub const UNKNOWN: Self =
        Self { time: Duration::from_secs(2), hits: 0, memory: 512 << 20, denied: Connections::NONE };

    pub fn of(done: &Finished) -> Self {
        Self { time: done.elapsed, hits: 0, memory: done.peak_memory, denied: done.denied.connections }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            time: self.time + other.time,
            hits: self.hits + other.hits,
            memory: self.memory.max(other.memory),
            denied: self.denied.and(other.denied),
        }
    }

    /// Wide, because a mutant that is merely slow must not count as a kill, and tests that had every core to
    /// themselves now share them with other `jobs`. The user's `timeout` holds where the original is well within it.
    pub fn limits(self, jobs: usize, user: TimeLimit) -> Limits {
        let multiplier = user.timeout_multiplier.unwrap_or(5.0).max(2.0 * jobs as f64);
        let usual = (Duration::from_secs(10) + self.time.mul_f64(multiplier))
            .max(Duration::from_secs_f64(user.minimum_timeout.unwrap_or(0.0)));
        Limits {
            time: user.timeout.map_or(usual, |seconds| Duration::from_secs_f64(seconds).max(self.time * 2)),
            memory: MIN_MEMORY.max(self.memory * 4),
            written: WRITTEN_PER_SECOND * (1 + self.time.as_secs()),
            ..Limits::WIDE
        }
    }
}

/// What the suite took on the original. One limit follows from it for a program under `cargo test` and for any of
/// its tests alone, so that no engine calls a timeout what another sees finish.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// Without the doctests.
    pub slowest_program: Duration,
    pub suite: Duration,
}

impl Pace {
    /// The cost that sets the limits for tests of `program` that took `own`.
    pub fn allows(self, program: &Program, own: Cost) -> Cost {
        let usual =
            if program.id.program.target == TargetId::Doc { self.suite } else { self.slowest_program };
        Cost { time: own.time.max(usual), ..own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_jobs_leave_each_more_time_and_no_timeout_cuts_the_original_short() {
        let cost = Cost { time: Duration::from_secs(3), ..Cost::default() };
        let seconds = |jobs, timeout, minimum_timeout, timeout_multiplier| {
            cost.limits(jobs, TimeLimit { timeout, minimum_timeout, timeout_multiplier }).time.as_secs()
        };
        assert_eq!([1, 2, 16].map(|jobs| seconds(jobs, None, None, None)), [25, 25, 106]);
        assert_eq!([1.0, 7.0, 90.0].map(|timeout| seconds(2, Some(timeout), None, None)), [6, 7, 90]);
        assert_eq!([seconds(1, None, Some(60.0), None), seconds(1, None, None, Some(10.0))], [60, 40]);
    }
}
