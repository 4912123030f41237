//! A running child with all that it has started, whoever its parent is.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use super::Denials;

/// It leads a process group of its own.
pub trait Process {
    fn pid(&self) -> Pid;
    fn ends_within(&mut self, time: Duration) -> io::Result<bool>;
    /// Kills whatever is left of its group.
    fn end(self: Box<Self>) -> io::Result<Ended>;
}

pub struct Ended {
    pub status: ExitStatus,
    pub denied: Denials,
}

pub struct OwnChild {
    child: Child,
    exit: Receiver<()>,
}

impl OwnChild {
    pub fn start(
        command: &mut Command,
        [stdout, stderr]: [&File; 2],
        spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
    ) -> io::Result<Self> {
        let child = spawn(command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0))?;
        let (pid, (exited, exit)) = (Pid::from_child(&child), mpsc::channel());
        std::thread::spawn(move || {
            // Leaves the child unreaped, so that its id is not reused before the group is killed.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            // If this fails, so does the wait that reaps it, which tells.
            let _ = rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), options));
            let _ = exited.send(());
        });
        Ok(Self { child, exit })
    }
}

impl Process for OwnChild {
    fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    fn ends_within(&mut self, time: Duration) -> io::Result<bool> {
        Ok(self.exit.recv_timeout(time) != Err(RecvTimeoutError::Timeout))
    }

    fn end(mut self: Box<Self>) -> io::Result<Ended> {
        let _ = rustix::process::kill_process_group(self.pid(), Signal::KILL);
        Ok(Ended { status: self.child.wait()?, denied: Denials::default() })
    }
}
