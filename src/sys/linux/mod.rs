//! What only Linux offers: a sandbox, and a view of each process through `/proc`.

mod blocked;
mod confiner;
mod effects;
mod filters;
mod monitor;
mod namespace;
mod rules;
mod watcher;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

pub use blocked::are_cut_off;
pub use confiner::Confiner;
pub use effects::effects_library;
pub use filters::guard_metadata;
pub use namespace::launcher;
use rustix::fs::{MemfdFlags, OFlags};
use rustix::process::Pid;
pub use watcher::Watcher;

use super::limits::{Activity, MAX_PROCESSES, Sample};

pub fn sample(root: Pid) -> Sample {
    let mut sample = Sample { activity: Activity::WaitingForEachOther, ..Sample::default() };
    let mut pending = vec![root.as_raw_nonzero().to_string()];
    while let Some(pid) = pending.pop().filter(|_| sample.processes.len() <= MAX_PROCESSES) {
        let sizes = read(format!("/proc/{pid}/statm"));
        let bytes = |column| {
            sizes.split(' ').nth(column).and_then(|pages| pages.parse().ok()).unwrap_or(0)
                * rustix::param::page_size() as u64
        };
        sample.largest = sample.largest.max(bytes(1));
        sample.total += bytes(1).saturating_sub(bytes(2));
        sample.written = sample.written.max(field(&format!("/proc/{pid}/io"), "write_bytes:").unwrap_or(0));
        sample.processes.extend(pid.parse().ok().and_then(Pid::from_raw));
        for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            pending.extend(read(thread.path().join("children")).split_whitespace().map(str::to_owned));
            sample.activity = sample.activity.max(blocked::activity(&read(thread.path().join("syscall"))));
            // Nanoseconds on a core, nanoseconds in the queue for one, and turns.
            let schedule = read(thread.path().join("schedstat"));
            let schedule: Vec<u64> = schedule.split_whitespace().flat_map(str::parse).collect();
            if let [_, queued, turns] = schedule[..] {
                sample.queued = sample.queued.max(Duration::from_nanos(queued));
                sample.turns += turns;
            }
        }
    }
    if sample.turns == 0 {
        sample.activity = Activity::Running;
    }
    sample
}

/// On all cores together.
pub fn time_spent_running(processes: &[Pid]) -> Duration {
    let ticks = |pid: &Pid| -> u64 {
        let status = read(format!("/proc/{}/stat", pid.as_raw_nonzero()));
        let columns = status.rsplit(") ").next().unwrap_or_default().split(' ');
        columns.skip(11).take(4).filter_map(|ticks| ticks.parse::<u64>().ok()).sum()
    };
    Duration::from_millis(
        processes.iter().map(ticks).sum::<u64>() * 1000 / rustix::param::clock_ticks_per_second(),
    )
}

/// The machine's memory, or the container's limit if that is less.
pub fn installed_memory() -> Option<u64> {
    let installed = field("/proc/meminfo", "MemTotal:").map(|kib| kib << 10);
    installed.into_iter().chain(field("/sys/fs/cgroup/memory.max", "")).min()
}

/// The processes that have this entry in their environment.
pub fn processes_with(entry: &str) -> Vec<Pid> {
    let has_it = |process: &std::fs::DirEntry| {
        let environment = std::fs::read(process.path().join("environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|line| line == entry.as_bytes())
    };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten().filter(has_it);
    processes.filter_map(|process| Pid::from_raw(process.file_name().to_str()?.parse().ok()?)).collect()
}

/// Whether this process ignores the signal.
pub fn is_ignored(signal: i32) -> bool {
    let status = read("/proc/self/status");
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| (mask >> (signal - 1)) & 1 == 1)
}

/// In memory where that can be had, so that a full disk loses no output.
pub fn nameless_file() -> std::io::Result<File> {
    let Ok(file) = rustix::fs::memfd_create("crucible", MemfdFlags::CLOEXEC) else {
        return tempfile::tempfile();
    };
    // Or processes that share it would write over each other.
    rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
    Ok(file.into())
}

fn read(file: impl AsRef<Path>) -> String {
    std::fs::read_to_string(file).unwrap_or_default()
}

fn field(file: &str, label: &str) -> Option<u64> {
    read(file).lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
}
