//! The process that lives in the namespaces, and starts children there.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use serde::{Deserialize, Serialize};

use super::isolate;
use super::overlay::Overlay;
use super::wire::{Order, Reply};
use crate::sys::system::rules::{Paths, Rules, Sockets};

/// The name under which our own executable acts as a launcher.
pub const PROGRAM: &str = "crucible-sandbox";

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub paths: Paths,
    /// The TCP ports on which something listens outside. None keeps the machine's own network.
    pub machine_ports: Option<Vec<u16>>,
    /// The folders that get overlays, by their real paths.
    pub private: Vec<PathBuf>,
    pub is_monitored: bool,
}

impl Setup {
    pub fn sockets(&self) -> Sockets {
        if self.machine_ports.is_some() { Sockets::Own } else { Sockets::Any }
    }
}

/// Serves the line on standard input until it closes.
pub fn main(setup: &str) -> Result<()> {
    let line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let setup: Setup = serde_json::from_str(setup)?;
    let (sockets, Setup { mut paths, machine_ports, private, is_monitored }) = (setup.sockets(), setup);
    let overlays = match isolate::enter(&paths, machine_ports.is_some(), &private) {
        Ok(overlays) => overlays,
        Err(error) => return Ok(Reply::of(Err(error)).send(&line)?),
    };
    let ready = Reply::ready(overlays.iter().map(Option::is_some));
    paths.writable.extend(ready.mounted(&private));
    let rules = Rules::new(&paths, sockets, is_monitored)?;
    let stand_ins: Vec<_> = machine_ports.iter().flatten().filter_map(|port| StandIn::at(*port)).collect();
    ready.send(&line)?;

    let attempts = || {
        machine_ports
            .as_ref()
            .map(|_| stand_ins.iter().map(|it| it.calls()).sum::<u64>() + isolate::unrouted())
    };
    let mut before = attempts();
    while let Some((mut command, is_strict)) = Order::receive(&line) {
        let child = rules.spawn(command.process_group(0), is_strict, false);
        let pid = child.as_ref().ok().map(Pid::from_child);
        let (Some(pid), Ok(mut child)) = (pid, child.map_err(|error| Reply::of(Err(error)).send(&line)))
        else {
            continue;
        };
        Reply::of(Ok(pid.as_raw_nonzero().get())).send(&line)?;
        // The child stays unreaped, so that its id is not reused before its group is killed.
        rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
        let _ = rustix::process::kill_process_group(pid, Signal::KILL);
        let (number, after) = (child.wait()?.into_raw(), attempts());
        let is_spent = overlays.iter().flatten().any(Overlay::has_changed);
        Reply { number, sought_network: after != before, is_spent }.send(&line)?;
        before = after;
    }
    Ok(())
}

/// Takes a port that is taken outside too, and hangs up on each caller. So a test that fails for want of the
/// machine's server can be told from one whose own server did not start.
struct StandIn {
    listener: TcpListener,
    calls: Mutex<u64>,
}

impl StandIn {
    fn at(port: u16) -> Option<Arc<Self>> {
        let listener = TcpListener::bind((Ipv6Addr::UNSPECIFIED, port))
            .or_else(|_| TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)))
            .ok()?;
        listener.set_nonblocking(true).ok()?;
        let stand_in = Arc::new(Self { listener, calls: Mutex::new(0) });
        let own = Arc::clone(&stand_in);
        std::thread::spawn(move || {
            while matches!(
                poll(&mut [PollFd::new(&own.listener, PollFlags::IN)], None),
                Ok(_) | Err(Errno::INTR)
            ) {
                own.calls();
            }
        });
        Some(stand_in)
    }

    /// How many it has had. A child may end before the thread has seen its call, so those that wait are taken first.
    fn calls(&self) -> u64 {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        *calls += self.listener.incoming().take_while(io::Result::is_ok).count() as u64;
        *calls
    }
}
