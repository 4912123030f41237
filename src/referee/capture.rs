//! Stands in as cargo's target runner, to learn exactly how cargo starts each test program and to
//! keep the doctests' programs, which rustdoc would delete.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::mutant::switch::{self, Setting};

/// The name under which our own executable acts as the runner.
pub const PROGRAM: &str = "crucible-capture";
const ORDERS: &str = "CRUCIBLE_CAPTURE";
/// Makes a merged doctest program run each doctest in a process of its own, as it does without a runner.
const MERGED_DOCTESTS: &str = "RUSTDOC_DOCTEST_BIN_PATH";

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub folder: PathBuf,
    pub target_dir: PathBuf,
    /// Whether to run each program, tracing it, or only to write down how.
    pub run: bool,
    /// The user's own runner.
    pub runner: Vec<OsString>,
    pub runner_variable: String,
}

/// How to start one test program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    runner: Vec<OsString>,
    pub program: PathBuf,
    pub args: Vec<OsString>,
    cwd: PathBuf,
    env: Vec<(OsString, OsString)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Cargo,
    Doctest,
    MergedDoctests,
}

#[derive(Serialize, Deserialize)]
pub struct Captured {
    pub launch: Launch,
    pub origin: Origin,
    pub succeeded: bool,
    pub elapsed: Duration,
    pub log: PathBuf,
}

impl Launch {
    /// The command, without the arguments that cargo gave it.
    pub fn command(&self) -> Command {
        let mut words = self.runner.iter().map(OsString::as_os_str).chain([self.program.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.cwd).env_clear().envs(self.env.iter().cloned());
        command
    }
}

impl Orders {
    /// Makes `cargo` hand its test programs to us.
    pub fn install(&self, cargo: &mut Command) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        let link = self.folder.join(PROGRAM);
        std::os::unix::fs::symlink(std::env::current_exe()?, &link)?;
        // cargo splits the variable at spaces, so the runner is found through PATH, not by its path.
        let mut path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        path.push(self.folder.clone());
        cargo
            .env("PATH", std::env::join_paths(path)?)
            .env(&self.runner_variable, PROGRAM)
            .env(ORDERS, serde_json::to_string(self)?);
        Ok(())
    }

    pub fn collect(&self) -> Result<Vec<Captured>> {
        let mut all: Vec<Captured> = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                all.push(serde_json::from_slice(&fs::read(&path)?)?);
                fs::remove_file(path)?;
            }
        }
        Ok(all)
    }
}

/// The runner's side. cargo already holds this process in our process group, under our limits.
pub fn main() -> Result<ExitCode> {
    let orders: Orders = serde_json::from_str(&std::env::var(ORDERS)?)?;
    let mut args = std::env::args_os().skip(1);
    let program = PathBuf::from(args.next().context("no program to run")?);
    let stem = tempfile::Builder::new().prefix("test-").tempfile_in(&orders.folder)?.keep()?.1;
    let mut env: BTreeMap<_, _> =
        std::env::vars_os().filter(|(name, _)| name != ORDERS && *name != *orders.runner_variable).collect();

    let origin = origin(&program, &orders.target_dir);
    let kept = if origin == Origin::Cargo { program.clone() } else { stem.with_extension("doctest") };
    if origin != Origin::Cargo {
        // A link, where possible: running a file that was just written can fail as "busy".
        fs::hard_link(&program, &kept).or_else(|_| fs::copy(&program, &kept).map(drop))?;
    }
    if origin == Origin::MergedDoctests {
        env.insert(MERGED_DOCTESTS.into(), kept.clone().into());
    }
    let launch = Launch {
        runner: orders.runner,
        program: kept,
        args: args.collect(),
        cwd: std::env::current_dir()?,
        env: env.into_iter().collect(),
    };

    let (log, started) = (stem.with_extension("log"), Instant::now());
    let succeeded = !orders.run
        || launch
            .command()
            .args(&launch.args)
            .env(switch::VARIABLE, Setting::Trace.encode(&log))
            .status()?
            .success();
    if origin != Origin::Cargo && !log.exists() {
        fs::remove_file(&launch.program)?;
    }
    let captured = Captured { launch, origin, succeeded, elapsed: started.elapsed(), log };
    fs::write(stem.with_extension("json"), serde_json::to_vec(&captured)?)?;
    Ok(ExitCode::from(if succeeded { 0 } else { 101 }))
}

fn origin(program: &Path, target_dir: &Path) -> Origin {
    let mut beside =
        program.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    if program.starts_with(target_dir) {
        Origin::Cargo
    } else if beside.any(|file| file.file_name().to_string_lossy().starts_with("doctest_runner_")) {
        Origin::MergedDoctests
    } else {
        Origin::Doctest
    }
}
