//! Children in Linux namespaces: a network of their own, and a read-only view of all but their folders.
//!
//! Making namespaces takes longer than most tests, and needs a process with one thread. So a `launcher` process
//! makes them once, and then starts one child after another there. This is our end of the line to it.

mod isolate;
pub mod launcher;
mod overlay;
mod wire;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use launcher::Setup;
use rustix::process::{Pid, Signal};
use wire::{Order, Reply};

use super::monitor::{Monitor, Policy, Reads};
use super::rules::Paths;
use crate::sys::process::{Ended, Process};

/// With the home folder, these are the folders that get overlays.
const SHARED_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// What children see of the machine.
#[derive(Clone, Copy)]
pub struct View {
    pub is_online: bool,
    /// They may also write to the home folder and the temporary ones, for as long as they run.
    pub has_overlays: bool,
}

/// Launchers that all have the same view. Each serves one child at a time, so no two tests share a port.
pub struct Namespaces {
    setup: Setup,
    reads: Option<Reads>,
    idle: Mutex<Vec<Launcher>>,
}

struct Launcher {
    line: UnixStream,
    process: Child,
    monitor: Monitor,
}

impl Namespaces {
    /// Returns None where the system denies them, as many containers do.
    pub fn open(paths: &Paths, view: View, reads: Option<Reads>) -> Option<Self> {
        let machine_ports = (!view.is_online).then(isolate::listening_ports);
        let (mut private, is_monitored) = (Vec::new(), Monitor::is_available());
        // Only the monitor keeps children out of our own folders in the home folder.
        if view.has_overlays && is_monitored {
            let home = std::env::home_dir().filter(|home| home.parent().is_some());
            let folders = Vec::from_iter(SHARED_FOLDERS.map(PathBuf::from).into_iter().chain(home));
            private = isolate::outermost(&folders);
        }
        let setup = Setup { paths: paths.clone(), machine_ports, private, is_monitored };
        let first = Launcher::start(&setup, reads.clone())
            .inspect_err(|error| tracing::debug!("no namespaces: {error:#}"));
        Some(Self { idle: Mutex::new(vec![first.ok()?]), setup, reads })
    }

    pub fn start(
        &self,
        command: &Command,
        output: [&File; 2],
        is_strict: bool,
    ) -> Result<impl Process + use<'_>> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let launcher = idle.map_or_else(|| Launcher::start(&self.setup, self.reads.clone()), Ok)?;
        launcher.monitor.take_denials();
        Order::of(command, is_strict)?.send(&launcher.line, output)?;
        let pid = Reply::receive(&launcher.line, None)?.into_result()?;
        let pid = Pid::from_raw(pid).context("the sandbox named no process")?;
        Ok(Launched { home: self, launcher, pid, ended: None })
    }
}

impl Launcher {
    fn start(setup: &Setup, reads: Option<Reads>) -> Result<Self> {
        let (line, theirs) = UnixStream::pair()?;
        // This path holds even if the executable has been replaced since we started.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(launcher::PROGRAM).arg(serde_json::to_string(setup)?).env_clear().process_group(0);
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        let policy = Policy::new(&setup.paths, setup.sockets(), false);
        let (process, monitor) = Monitor::over(policy, reads, || command.spawn())?;
        let launcher = Self { line, process, monitor };
        // It holds the other end of the line, which must close if the launcher ends.
        drop(command);
        let ready = Reply::receive(&launcher.line, None)?;
        ready.into_result().context("cannot set the sandbox up")?;
        launcher.monitor.set_private(ready.mounted(&setup.private));
        Ok(launcher)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

struct Launched<'a> {
    home: &'a Namespaces,
    launcher: Launcher,
    pid: Pid,
    ended: Option<Reply>,
}

impl Process for Launched<'_> {
    fn pid(&self) -> Pid {
        self.pid
    }

    fn ends_within(&mut self, time: Duration) -> io::Result<bool> {
        self.ended = match Reply::receive(&self.launcher.line, Some(time)) {
            Err(error) if error.kind() == ErrorKind::TimedOut => None,
            reply => Some(reply?),
        };
        Ok(self.ended.is_some())
    }

    fn end(self: Box<Self>) -> io::Result<Ended> {
        let Reply { number, sought_network, is_spent } = match self.ended {
            Some(reply) => reply,
            None => {
                let _ = rustix::process::kill_process_group(self.pid, Signal::KILL);
                Reply::receive(&self.launcher.line, None)?
            }
        };
        let mut denied = self.launcher.monitor.take_denials();
        denied.connections.network = sought_network;
        if !is_spent {
            self.home.idle.lock().unwrap_or_else(PoisonError::into_inner).push(self.launcher);
        }
        Ok(Ended { status: ExitStatus::from_raw(number), denied })
    }
}
