//! What a child may use up. It is sampled: an address-space limit would break allocators that
//! reserve huge ranges.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit};

use super::system;

pub(super) const MAX_PROCESSES: usize = 2000;
/// With less room than this, a child's failure may be the disk's.
const LEAST_ROOM: u64 = 4 << 20;

/// `memory` and `written` need Linux.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub time: Duration,
    /// A shorter time, for a child that has mostly slept.
    pub asleep: Option<Duration>,
    /// Resident bytes of the largest process.
    pub memory: u64,
    /// Bytes that one process sends to disk.
    pub written: u64,
    /// It is not waited for once it has printed this.
    pub last_words: Option<&'static str>,
    pub laps: Option<Laps>,
}

/// A limit on the time from one line of standard error to the next like it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Laps {
    /// How the line begins that starts a lap.
    pub start: &'static str,
    /// How the line begins after which none is timed.
    pub end: &'static str,
    pub time: Duration,
}

/// Times the laps of one child.
#[derive(Default)]
pub(super) struct Stopwatch {
    bytes_read: u64,
    since: Option<Instant>,
    pub longest: Duration,
}

impl Stopwatch {
    /// Reads the lines that are new, and returns how long the lap under way has taken.
    pub fn read(&mut self, laps: Laps, stderr: &File) -> std::io::Result<Duration> {
        let current = self.since.map_or(Duration::ZERO, |since| since.elapsed());
        self.longest = self.longest.max(current);
        let mut new = vec![0; (stderr.metadata()?.len().saturating_sub(self.bytes_read)) as usize];
        stderr.read_exact_at(&mut new, self.bytes_read)?;
        for line in new.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            self.bytes_read += line.len() as u64;
            if line.starts_with(laps.start.as_bytes()) {
                self.since = Some(Instant::now());
            } else if line.starts_with(laps.end.as_bytes()) {
                self.since = None;
            }
        }
        Ok(self.since.map_or(Duration::ZERO, |since| since.elapsed()))
    }
}

impl Limits {
    /// For tools and the user's unchanged code, which are only kept from taking the machine down.
    pub const WIDE: Self = Self {
        time: Duration::from_secs(2 * 60 * 60),
        asleep: None,
        memory: u64::MAX,
        written: u64::MAX,
        last_words: None,
        laps: None,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    /// Time too, but it hardly ran, so the machine may have held it up.
    Waiting,
    /// Every thread waits for something that only another of them could do.
    Deadlock,
    Memory,
    Output,
    LastWords,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Limit::Time | Limit::Waiting | Limit::Deadlock => "time",
            Limit::Memory => "memory",
            Limit::Output | Limit::LastWords => "output",
        })
    }
}

/// What a process and its descendants use and do at one moment.
#[derive(Default)]
pub struct Sample {
    pub largest: u64,
    /// Without the pages that they may share.
    pub total: u64,
    pub written: u64,
    pub processes: Vec<Pid>,
    /// What the most active thread is doing.
    pub activity: Activity,
    /// How often their threads have been given a core.
    pub turns: u64,
    /// The longest that one thread has been ready to run and had no core.
    pub queued: Duration,
}

/// From the least active.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(dead_code, reason = "only Linux tells them apart")]
pub enum Activity {
    /// For a lock or a child, with no deadline.
    WaitingForEachOther,
    /// For pipes or sockets, with no deadline.
    WaitingForFiles,
    Sleeping,
    #[default]
    Running,
}

impl Sample {
    /// Whether nothing is left that could wake the processes.
    pub fn is_deadlocked(&self) -> bool {
        self.activity == Activity::WaitingForEachOther
            || (self.activity == Activity::WaitingForFiles && system::are_cut_off(&self.processes))
    }

    pub fn exceeds(&self, limits: Limits) -> Option<Limit> {
        static MACHINE: LazyLock<u64> = LazyLock::new(|| system::installed_memory().unwrap_or(u64::MAX));
        if self.largest > limits.memory
            || self.total > *MACHINE / 10 * 9
            || self.processes.len() > MAX_PROCESSES
        {
            Some(Limit::Memory)
        } else {
            (self.written > limits.written).then_some(Limit::Output)
        }
    }
}

/// Mutants crash by the hundred, and each would leave a core file.
pub fn forbid_core_files() {
    let maximum = rustix::process::getrlimit(Resource::Core).maximum;
    // Lowering a limit needs no right.
    let _ = rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum });
}

/// A child that ran into a full disk may have removed what it wrote, which is up to `freed` bytes.
pub(super) fn is_full(folder: &Path, freed: u64) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| {
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_ROOM + freed
    })
}
