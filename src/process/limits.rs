//! What a child may use up. It is sampled: an address-space limit would break allocators that
//! reserve huge ranges.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit};

const MAX_PROCESSES: usize = 2000;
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

/// Of a process and its descendants; all 0 without `/proc`.
#[derive(Default)]
pub(super) struct Sample {
    pub largest: u64,
    /// Without the pages that they may share.
    total: u64,
    written: u64,
    pub processes: Vec<Pid>,
    /// How often their threads have woken, if each now waits on a lock with no deadline.
    pub asleep_after: Option<u64>,
}

impl Sample {
    pub fn of(root: Pid) -> Self {
        let (mut sample, mut pending) =
            (Self { asleep_after: Some(0), ..Self::default() }, vec![root.as_raw_nonzero().to_string()]);
        while let Some(pid) = pending.pop().filter(|_| sample.processes.len() <= MAX_PROCESSES) {
            let sizes = read(format!("/proc/{pid}/statm"));
            let bytes = |column| {
                sizes.split(' ').nth(column).and_then(|pages| pages.parse().ok()).unwrap_or(0)
                    * rustix::param::page_size() as u64
            };
            sample.largest = sample.largest.max(bytes(1));
            sample.total += bytes(1).saturating_sub(bytes(2));
            sample.written =
                sample.written.max(field(&format!("/proc/{pid}/io"), "write_bytes:").unwrap_or(0));
            sample.processes.extend(pid.parse().ok().and_then(Pid::from_raw));
            for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
                pending.extend(read(thread.path().join("children")).split_whitespace().map(str::to_owned));
                sample.asleep_after =
                    sample.asleep_after.and_then(|sum| Some(sum + wakings(&thread.path())?));
            }
        }
        sample.asleep_after.take_if(|wakings| *wakings == 0);
        sample
    }

    /// On all cores together.
    pub fn time_spent_running(&self) -> Duration {
        let ticks = |pid: &Pid| -> u64 {
            let status = read(format!("/proc/{}/stat", pid.as_raw_nonzero()));
            let columns = status.rsplit(") ").next().unwrap_or_default().split(' ');
            columns.skip(11).take(4).filter_map(|ticks| ticks.parse::<u64>().ok()).sum()
        };
        Duration::from_millis(
            self.processes.iter().map(ticks).sum::<u64>() * 1000 / rustix::param::clock_ticks_per_second(),
        )
    }

    pub fn exceeds(&self, limits: Limits) -> Option<Limit> {
        static MACHINE: LazyLock<u64> = LazyLock::new(|| {
            let installed = field("/proc/meminfo", "MemTotal:").map(|kib| kib << 10);
            let container = field("/sys/fs/cgroup/memory.max", "");
            installed.into_iter().chain(container).min().unwrap_or(u64::MAX)
        });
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

/// None unless the thread is in a `futex` wait with no deadline.
fn wakings(thread: &Path) -> Option<u64> {
    #[cfg(target_os = "linux")]
    if let [call, _, _, _, "0x0", ..] = read(thread.join("syscall")).split(' ').collect::<Vec<_>>()[..]
        && call.parse() == Ok(libc::SYS_futex)
    {
        return field(&thread.join("status").to_string_lossy(), "voluntary_ctxt_switches:");
    }
    None
}

fn read(file: impl AsRef<Path>) -> String {
    std::fs::read_to_string(file).unwrap_or_default()
}

fn field(file: &str, label: &str) -> Option<u64> {
    read(file).lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
}

/// Mutants crash by the hundred, and each would leave a core file.
pub fn forbid_core_files() {
    let maximum = rustix::process::getrlimit(Resource::Core).maximum;
    let _ = rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum });
}

/// A child that ran into a full disk may have removed what it wrote, which is up to `freed` bytes.
pub(super) fn is_full(folder: &Path, freed: u64) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| {
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_ROOM + freed
    })
}
