//! What a child may use up. It is sampled: an address-space limit would break allocators that
//! reserve huge ranges.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit};

use super::system;

pub(super) const MAX_PROCESSES: usize = 2000;
/// With less room than this, a child's failure may be the disk's.
const LEAST_ROOM: u64 = 4 << 20;

/// All but `time` need Linux.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Resident bytes of the largest process.
    pub memory: u64,
    /// Bytes that one process sends to disk.
    pub written: u64,
}

impl Limits {
    /// For tools and the user's unchanged code, which are only kept from taking the machine down.
    pub const WIDE: Self =
        Self { time: Duration::from_secs(2 * 60 * 60), memory: u64::MAX, written: u64::MAX };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    /// Time too, but it hardly ran, so the machine may have held it up.
    Waiting,
    Memory,
    Output,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Limit::Time | Limit::Waiting => "time",
            Limit::Memory => "memory",
            Limit::Output => "output",
        })
    }
}

/// Of a process and its descendants.
#[derive(Default)]
pub struct Sample {
    pub largest: u64,
    /// Without the pages that they may share.
    pub total: u64,
    pub written: u64,
    pub processes: Vec<Pid>,
    /// How often their threads have woken, if each now waits on a lock with no deadline.
    pub asleep_after: Option<u64>,
}

impl Sample {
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
