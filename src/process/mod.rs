//! The one way to start a child: in its own process group, under limits, and gone when we return.

#[cfg(target_os = "linux")]
mod linux;
mod memory;
pub mod reaper;
mod sandbox;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use crate::error::Interrupted;
pub use sandbox::{Confinement, Leeway, Protection, Sandbox};

/// How often limits are checked. A child's exit is noticed at once.
pub const TICK: Duration = Duration::from_millis(50);
const MAX_OUTPUT: u64 = 256 << 20;
const PROVIDER_KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"];

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on a signal ends running children and surfaces as [`Interrupted`].
pub fn catch_interrupts() -> Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

pub fn check_interrupt() -> Result<(), Interrupted> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

/// A command that does not inherit the providers' keys.
pub fn keyless(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for key in PROVIDER_KEYS {
        command.env_remove(key);
    }
    command
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub time: Option<Duration>,
    /// Resident bytes of the largest process in the group. Enforced on Linux only.
    pub memory: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ended(ExitStatus),
    /// We ended it.
    Exceeded(Limit),
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
    /// The largest resident size that was sampled; 0 for a child that ended within a tick.
    pub peak_memory: u64,
}

impl Finished {
    pub fn success(&self) -> bool {
        matches!(self.exit, Exit::Ended(status) if status.success())
    }
}

pub fn run(command: &mut Command, limits: Limits) -> Result<Finished> {
    supervise(command.stdin(Stdio::null()), limits, |command| Ok(command.spawn()?))
}

impl Sandbox {
    pub fn run(&self, command: &mut Command, limits: Limits, confinement: Confinement) -> Result<Finished> {
        if confinement != Confinement::Free {
            reaper::mark(command);
        }
        // The thread ends at once, or the child could read our memory through it.
        let start = |command: &mut Command| {
            std::thread::scope(|threads| {
                let started = threads.spawn(|| {
                    self.enter(confinement)?;
                    Ok(command.spawn()?)
                });
                started.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        };
        supervise(command.stdin(Stdio::null()), limits, start)
    }
}

pub fn run_with_input(command: &mut Command, input: &str, limits: Limits) -> Result<Finished> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    supervise(command.stdin(file), limits, |command| Ok(command.spawn()?))
}

fn supervise(
    command: &mut Command,
    limits: Limits,
    start: impl FnOnce(&mut Command) -> Result<Child>,
) -> Result<Finished> {
    check_interrupt()?;
    tracing::debug!(program = ?command.get_program(), args = ?command.get_args().collect::<Vec<_>>(), "run");
    // Files, not pipes: a grandchild that keeps them open cannot make us wait.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    let started = Instant::now();
    let child = start(command);
    let mut group =
        Group(child.with_context(|| format!("cannot start {}", command.get_program().display()))?, false);
    let pid = Pid::from_child(&group.0);
    reaper::tell(pid);

    let (exited, exit) = mpsc::channel();
    std::thread::spawn(move || {
        // Leaves the child unreaped, so that its id is not reused before the group is killed.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), options));
        let _ = exited.send(());
    });

    let mut peak_memory = 0;
    let exceeded = loop {
        if exit.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
            break None;
        }
        check_interrupt()?;
        peak_memory = peak_memory.max(memory::largest_in_tree(pid));
        if limits.memory.is_some_and(|limit| peak_memory > limit) {
            break Some(Limit::Memory);
        } else if limits.time.is_some_and(|limit| started.elapsed() > limit) {
            break Some(Limit::Time);
        } else if stdout.metadata()?.len() + stderr.metadata()?.len() > MAX_OUTPUT {
            break Some(Limit::Output);
        }
    };
    let elapsed = started.elapsed();
    let status = group.end()?;
    check_interrupt()?;
    Ok(Finished {
        exit: exceeded.map_or(Exit::Ended(status), Exit::Exceeded),
        stdout: read_back(stdout, exceeded)?,
        stderr: read_back(stderr, exceeded)?,
        elapsed,
        peak_memory,
    })
}

fn read_back(mut file: File, exceeded: Option<Limit>) -> Result<String> {
    let wanted = if exceeded.is_some() { 1 << 20 } else { MAX_OUTPUT };
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(wanted).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A child and whatever it started, and whether they have been ended.
struct Group(Child, bool);

impl Group {
    fn end(&mut self) -> std::io::Result<ExitStatus> {
        self.1 = true;
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        reaper::tell(Pid::from_child(&self.0));
        self.0.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.1 {
            let _ = self.end();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = keyless("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn input_output_and_status_come_through() {
        let done = run_with_input(&mut shell("cat; echo err >&2; exit 3"), "in", Limits::default()).unwrap();
        assert_eq!((done.stdout.as_str(), done.stderr.as_str()), ("in", "err\n"));
        assert!(matches!(done.exit, Exit::Ended(status) if status.code() == Some(3)));
    }

    #[test]
    fn a_deadline_ends_the_child_and_its_children() {
        let limits = Limits { time: Some(Duration::from_millis(300)), memory: None };
        let done = run(&mut shell("sleep 600 & echo $!; wait"), limits).unwrap();
        assert_eq!(done.exit, Exit::Exceeded(Limit::Time));
        let is_gone = || {
            std::thread::sleep(TICK);
            let state = run(keyless("ps").args(["-o", "stat=", "-p", done.stdout.trim()]), Limits::default());
            matches!(state.unwrap().stdout.trim().chars().next(), None | Some('Z'))
        };
        assert!((0..100).any(|_| is_gone()));
    }
}
