//! Starts confined children: in namespaces where the system allows them, and else under stricter filters.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use rustix::process::Pid;

use super::monitor::{Monitor, Policy, Reads};
use super::namespace::{Namespaces, View};
use super::rules::{Paths, Rules, Sockets};
use crate::sys::process::{Ended, OwnChild, Process};
use crate::sys::{Confinement, Purpose};

pub struct Confiner {
    paths: Paths,
    reads: Reads,
    /// For each [`View`], without and with a record of reads. Each is set up when it is first needed.
    namespaces: [[[OnceLock<Option<Namespaces>>; 2]; 2]; 2],
    /// For where there are no namespaces.
    with_sockets: Rules,
    without_sockets: Rules,
}

impl Confiner {
    pub fn is_available() -> bool {
        Rules::are_available()
    }

    pub fn has_monitor() -> bool {
        Monitor::is_available()
    }

    pub fn new(paths: Paths) -> Result<Self> {
        Ok(Self {
            with_sockets: Rules::new(&paths, Sockets::Any, Self::has_monitor())?,
            without_sockets: Rules::new(&paths, Sockets::None, Self::has_monitor())?,
            namespaces: Default::default(),
            reads: Reads::new(&paths),
            paths,
        })
    }

    pub fn has_namespaces(&self) -> bool {
        self.namespaces(View { is_online: false, has_overlays: true }, None).is_some()
    }

    pub fn files_read(&self) -> BTreeSet<PathBuf> {
        self.reads.all()
    }

    pub fn stop_costly_recording(&self) -> bool {
        self.reads.stop_if_costly()
    }

    fn namespaces(&self, view: View, reads: Option<&Reads>) -> Option<&Namespaces> {
        let slots = &self.namespaces[usize::from(view.is_online)][usize::from(view.has_overlays)];
        slots[usize::from(reads.is_some())]
            .get_or_init(|| Namespaces::open(&self.paths, view, reads.cloned()))
            .as_ref()
    }

    pub fn start(
        &self,
        command: &mut Command,
        output: [&File; 2],
        confinement: Confinement,
        purpose: Purpose,
    ) -> Result<Box<dyn Process + '_>> {
        let is_strict = confinement == Confinement::Strict;
        let view = View {
            is_online: confinement == Confinement::Online,
            // A new test would really write there once it is applied, and what a build writes must outlast it.
            has_overlays: !is_strict && purpose != Purpose::Tool,
        };
        let reads = (purpose == Purpose::Baseline && !self.reads.is_stopped()).then_some(&self.reads);
        if let Some(namespaces) = self.namespaces(view, reads) {
            return Ok(Box::new(namespaces.start(command, output, is_strict)?));
        }
        let (rules, sockets) = match view.is_online {
            true => (&self.with_sockets, Sockets::Any),
            false => (&self.without_sockets, Sockets::None),
        };
        let guards_metadata = purpose == Purpose::TestProgram && !Self::has_monitor();
        let (child, monitor) =
            Monitor::over(Policy::new(&self.paths, sockets, true), reads.cloned(), || {
                OwnChild::start(command, output, |command| rules.spawn(command, is_strict, guards_metadata))
            })?;
        Ok(Box::new(Monitored { child: Box::new(child), monitor }))
    }
}

struct Monitored {
    child: Box<OwnChild>,
    monitor: Monitor,
}

impl Process for Monitored {
    fn pid(&self) -> Pid {
        self.child.pid()
    }

    fn ends_within(&mut self, time: Duration) -> io::Result<bool> {
        self.child.ends_within(time)
    }

    fn end(self: Box<Self>) -> io::Result<Ended> {
        Ok(Ended { status: self.child.end()?.status, denied: self.monitor.take_denials() })
    }
}
