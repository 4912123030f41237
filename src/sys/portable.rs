//! What stands in for `linux` on other systems: no sandbox, and no limit but those on time and output.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rustix::process::Pid;

use super::limits::Sample;
use super::process::Process;
use super::sandbox::{Confinement, Paths, Purpose};
use std::process::Command;

pub enum Confiner {}

impl Confiner {
    pub fn is_available() -> bool {
        false
    }

    pub fn has_monitor() -> bool {
        false
    }

    pub fn new(_: Paths) -> Result<Self> {
        anyhow::bail!("there is no sandbox on this system")
    }

    pub fn has_namespaces(&self) -> bool {
        match *self {}
    }

    pub fn files_read(&self) -> BTreeSet<PathBuf> {
        match *self {}
    }

    pub fn stop_costly_recording(&self) -> bool {
        match *self {}
    }

    pub fn start(
        &self,
        _: &mut Command,
        _: [&File; 2],
        _: Confinement,
        _: Purpose,
    ) -> Result<Box<dyn Process>> {
        match *self {}
    }
}

pub fn guard_metadata() -> Result<()> {
    anyhow::bail!("there is no sandbox on this system")
}

pub fn effects_library() -> Option<String> {
    None
}

pub mod launcher {
    pub const PROGRAM: &str = "crucible-sandbox";

    pub fn main(_: &str) -> anyhow::Result<()> {
        anyhow::bail!("there is no sandbox on this system")
    }
}

pub enum Watcher {}

impl Watcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn watch(&mut self, _: &Path) -> bool {
        match *self {}
    }

    pub fn touched(&mut self) -> Option<BTreeSet<PathBuf>> {
        match *self {}
    }
}

pub fn are_cut_off(_: &[Pid]) -> bool {
    false
}

pub fn sample(_: Pid) -> Sample {
    Sample::default()
}

pub fn time_spent_running(_: &[Pid]) -> Duration {
    Duration::ZERO
}

pub fn installed_memory() -> Option<u64> {
    None
}

pub fn processes_with(_: &str) -> Vec<Pid> {
    Vec::new()
}

pub fn is_ignored(_: i32) -> bool {
    false
}

pub fn nameless_file() -> std::io::Result<File> {
    tempfile::tempfile()
}
