//! A second process that ends our children if we cannot, as after SIGKILL.
//!
//! It is told of each process group through a pipe, and acts when that pipe closes.

use std::collections::BTreeSet;
use std::io::{BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::Result;
use rustix::process::{Pid, Signal};

/// The name under which our own executable acts as the reaper.
pub const PROGRAM: &str = "crucible-reaper";
/// Marks the descendants of a confined child, so that one which left its group is still found.
const VARIABLE: &str = "CRUCIBLE_OWNER";

static REAPER: OnceLock<(Mutex<Child>, String)> = OnceLock::new();

pub fn start() -> Result<()> {
    let mark = format!("{:x}", fastrand::u128(..));
    let mut command = Command::new(super::own_program()?);
    command.arg0(PROGRAM).arg(&mark).env_clear().process_group(0);
    let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let _ = REAPER.set((Mutex::new(child), mark));
    Ok(())
}

/// Waits until nothing that we started is left.
pub fn finish() {
    // Waiting closes the pipe.
    REAPER.get().map(|(child, _)| child.lock().unwrap_or_else(PoisonError::into_inner).wait());
}

pub(super) fn mark(command: &mut Command) {
    command.envs(REAPER.get().map(|(_, mark)| (VARIABLE, mark)));
}

/// A group has begun, or has been ended by us.
pub(super) fn tell(group: Pid) {
    if let Some((child, _)) = REAPER.get()
        && let Some(pipe) = &mut child.lock().unwrap_or_else(PoisonError::into_inner).stdin
    {
        // Without a reaper we still end our children ourselves.
        let _ = pipe.write_all(format!("{}\n", group.as_raw_nonzero()).as_bytes());
    }
}

/// The reaper's side.
pub fn main(mark: &str) {
    let mut groups = BTreeSet::new();
    for group in
        std::io::stdin().lock().lines().map_while(Result::ok).filter_map(|line| line.parse::<i32>().ok())
    {
        if !groups.remove(&group) {
            groups.insert(group);
        }
    }
    for group in groups.into_iter().filter_map(Pid::from_raw) {
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
    for pid in super::system::processes_with(&format!("{VARIABLE}={mark}")) {
        let _ = rustix::process::kill_process(pid, Signal::KILL);
    }
}
