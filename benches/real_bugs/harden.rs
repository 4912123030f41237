//! Runs crucible on a package, and keeps what it wrote.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::common::measure::{measure, succeed};
use crate::package::Package;

const LIMIT: Duration = Duration::from_secs(1200);

/// The part of the result that the trials read.
#[derive(Deserialize)]
pub struct Report {
    reason: Option<String>,
    patch: Option<PathBuf>,
    applied: bool,
    #[serde(flatten)]
    pub figures: Figures,
    pub adversary: Option<Figures>,
    tests: Vec<NewTest>,
    rounds: Vec<Round>,
    pub waiting: Vec<Waiting>,
    pub suspected_bugs: Vec<SuspectedBug>,
}

#[derive(Deserialize)]
pub struct Figures {
    counts: BTreeMap<String, usize>,
    baseline_counts: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
struct Round {
    calls: Vec<String>,
}

#[derive(Deserialize)]
pub struct Waiting {
    pub prompt_file: PathBuf,
    pub reply_file: PathBuf,
}

#[derive(Deserialize)]
struct NewTest {
    name: String,
    outcome: String,
}

#[derive(Deserialize)]
pub struct SuspectedBug {
    pub code: String,
    /// Where `code` compiles.
    pub file: Option<PathBuf>,
}

pub fn executable() -> Result<PathBuf> {
    let named = std::env::var_os("CRUCIBLE_BENCH_EXE").unwrap_or(env!("CARGO_BIN_EXE_crucible").into());
    fs::canonicalize(&named).with_context(|| format!("cannot find {named:?}"))
}

pub fn harden(package: &Package, flags: &[&str], record: &Path) -> Result<Report> {
    let mut command = package.command(executable()?, "harden");
    run(package, command.args(["--module", &package.pair.file]).args(flags), record)
}

pub fn resume(package: &Package, record: &Path) -> Result<Report> {
    run(package, package.bench.command(executable()?, &package.dir).arg("resume"), record)
}

/// Its JSON, its log and its patch are saved as `record` with an extension each.
fn run(package: &Package, command: &mut Command, record: &Path) -> Result<Report> {
    let done = measure(command.arg("--json"), LIMIT)?;
    fs::write(record.with_extension("json"), &done.stdout)?;
    fs::write(record.with_extension("log"), &done.stderr)?;
    let code = done.code.with_context(|| format!("ended after {} s", done.time.as_secs()))?;
    let report: Report =
        serde_json::from_str(&done.stdout).with_context(|| format!("exit {code} with no result"))?;
    if let Some(patch) = &report.patch {
        fs::copy(package.dir.join(patch), record.with_extension("patch"))?;
    }
    // 1 is a score below its floor, and 2 a prompt that waits.
    ensure!(code <= 2, "exit {code}: {}", report.reason.unwrap_or_default());
    Ok(report)
}

impl Figures {
    pub fn mutants(&self) -> usize {
        self.counts.values().sum()
    }

    /// The survivors of the old tests, and how many of them the new ones kill.
    pub fn survivors_and_killed(&self) -> (usize, usize) {
        let [before, after]: [usize; 2] = [&self.baseline_counts, &self.counts]
            .map(|counts| ["survived", "unreached"].iter().filter_map(|status| counts.get(*status)).sum());
        (before, before.saturating_sub(after))
    }
}

impl Report {
    pub fn calls(&self) -> usize {
        self.rounds.iter().map(|round| round.calls.len()).sum()
    }

    pub fn kept(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(|test| test.outcome == "kept").map(|test| test.name.as_str())
    }

    /// Unless there is no patch, or it is in already.
    pub fn apply(&self, package: &Package) -> Result<()> {
        if self.patch.is_some() && !self.applied {
            succeed(package.bench.command(executable()?, &package.dir).arg("apply"))?;
        }
        Ok(())
    }
}
