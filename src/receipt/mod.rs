//! A run's folder. Every file in it is replaced in one step, so it is readable at any moment.

mod meta;
mod report;
mod round;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{refuse, usage};
use crate::text;
pub use meta::{Arm, Billing, Lineage, Meta, Roles};
pub use report::{
    BugCause, Counts, Ending, FalseClaim, MutantReport, Oracle, Outcome, Report, SearchPanic, SearchReport,
    SuspectedBug, TestReport, Undriven, Waiting,
};
pub use round::{RoleName, Round, RoundStatus};

pub const FORMAT: u32 = 1;
pub const META: &str = "meta.json";
pub const RECEIPT: &str = "receipt.jsonl";
pub const RESULT: &str = "result.json";
pub const PATCH: &str = "tests.patch";
const HOME: &str = ".crucible";

#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn default_parent(workspace: &Path) -> PathBuf {
        workspace.join(HOME).join("runs")
    }

    /// A new folder, named so that later runs sort after earlier ones.
    pub fn create(workspace: &Path, runs_dir: Option<&Path>, module: &str) -> Result<Self> {
        let parent = runs_dir.map_or_else(|| Self::default_parent(workspace), Path::to_owned);
        let advice =
            || format!("cannot write to {}; choose another folder with --runs-dir", parent.display());
        fs::create_dir_all(&parent).with_context(advice)?;
        if runs_dir.is_none() {
            text::write_atomically(&workspace.join(HOME).join(".gitignore"), "*\n")?;
        }
        let stem = Path::new(module).file_stem().unwrap_or_default().to_string_lossy();
        loop {
            let time =
                humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(['-', ':'], "");
            let path = parent.canonicalize()?.join(format!("{time}-{stem}"));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                other => return other.map(|()| Self(path)).with_context(advice),
            }
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        if !path.join(META).is_file() {
            usage!(
                "{} is not a run's folder: it has no {META}. Runs are kept in {HOME}/runs.",
                path.display()
            );
        }
        let folder = Self(path.canonicalize()?);
        match folder.read::<serde_json::Value>(META)?["format"].as_u64() {
            Some(format) if format <= FORMAT.into() => Ok(folder),
            Some(format) => refuse!(
                "{} has format {format}, which a later crucible wrote. Upgrade to open it.",
                path.display()
            ),
            None => refuse!("{} was not written by this tool: its {META} has no `format`.", path.display()),
        }
    }

    /// The latest run below `parent` that has this file.
    pub fn latest(parent: &Path, having: &str) -> Result<Self> {
        let runs = fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
        match runs.filter(|run| run.join(having).is_file()).max() {
            Some(run) => Self::open(&run),
            None => usage!(
                "{} holds no run of `crucible harden`. Start one, or give the run's folder.",
                parent.display()
            ),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<()> {
        text::write_atomically(&self.file(name), text)
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write_text(name, &(serde_json::to_string_pretty(value)? + "\n"))
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.file(name);
        serde_json::from_str(&text::read_as_saved(&path)?)
            .with_context(|| format!("{} is damaged; start a new run", path.display()))
    }

    pub fn write_receipt(&self, rounds: &[Round]) -> Result<()> {
        self.write_text(RECEIPT, &round::chain(rounds)?)
    }

    /// Keeps other processes from working on this run until the lock is dropped.
    pub fn lock(&self) -> Result<fs::File> {
        let folder = fs::File::open(&self.0)?;
        if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
            refuse!("another crucible is working on {}. Wait for it to end.", self.0.display());
        }
        Ok(folder)
    }
}
