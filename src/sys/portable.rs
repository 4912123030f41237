//! What stands in for `linux` on other systems: no sandbox, and no limit but those on time and output.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rustix::process::Pid;

use super::limits::Sample;
use super::sandbox::Confinement;

pub enum Rules {}

impl Rules {
    pub fn are_available() -> bool {
        false
    }

    pub fn new(_: &[PathBuf], _: &[PathBuf]) -> Result<Self> {
        anyhow::bail!("there is no sandbox on this system")
    }

    pub fn enter(&self, _: Confinement) -> Result<()> {
        match *self {}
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
