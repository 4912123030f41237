//! Stands in as cargo's target runner, to learn exactly how cargo starts each test program and to
//! keep the doctests' programs, which rustdoc would delete.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::mutate::switch;
use crate::mutate::switch::Setting;
use crate::runner::nextest::{Isolation, each_alone};

/// The name under which our own executable acts as the runner.
pub const PROGRAM: &str = "crucible-capture";
const ORDERS: &str = "CRUCIBLE_CAPTURE";
/// Makes a merged doctest program run each doctest in a process of its own, as it does without a runner.
const MERGED_DOCTESTS: &str = "RUSTDOC_DOCTEST_BIN_PATH";

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub folder: PathBuf,
    pub target_dir: PathBuf,
    pub task: Task,
    /// Arguments to add for some programs, by their paths.
    pub skips: BTreeMap<PathBuf, Vec<String>>,
    /// Programs that are not run at all.
    pub passed_over: BTreeSet<PathBuf>,
    pub isolation: Option<Isolation>,
    /// The sandbox leaves it to the runner to keep tests from changing modes, owners and times.
    pub guards_metadata: bool,
    /// The user's own runner.
    pub runner: Vec<OsString>,
    pub runner_variable: String,
}

/// What the runner does with each program.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Task {
    /// Writes down how to start it.
    Record,
    /// Also runs it, tracing it.
    Trace,
    /// Only runs it.
    Run,
}

/// How to start one test program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    runner: Vec<OsString>,
    pub program: PathBuf,
    pub args: Vec<String>,
    cwd: PathBuf,
    env: Vec<(OsString, OsString)>,
    /// Set if each test gets a process of its own, with the path of our executable, which starts those.
    isolation: Option<(Isolation, PathBuf)>,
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
    /// The package whose tests it runs.
    pub fn package(&self) -> String {
        let name = self.env.iter().find(|(name, _)| name == "CARGO_PKG_NAME");
        name.map(|(_, value)| value.to_string_lossy().into_owned()).unwrap_or_default()
    }

    /// Has the loader put a library ahead of all others.
    pub fn preload(&mut self, library: &Path) {
        // By its name alone, since a space would end a path in that list.
        let parts =
            [("LD_PRELOAD", library.file_name()), ("LD_LIBRARY_PATH", library.parent().map(Path::as_os_str))];
        for (variable, part) in parts {
            let mut value = part.unwrap_or_default().to_owned();
            if let Some((_, earlier)) = self.env.iter().find(|(name, _)| name == variable) {
                value.extend([OsStr::new(":"), earlier]);
            }
            self.env.push((variable.into(), value));
        }
    }

    pub fn is_isolated(&self) -> bool {
        self.isolation.is_some()
    }

    /// The command, without the arguments that cargo gave it. All its tests share one process.
    pub fn command(&self) -> Command {
        self.of_words(self.runner.iter().map(OsString::as_os_str).chain([self.program.as_os_str()]))
    }

    /// Like [`Self::command`], but the tests share a process only if they do under the user's test tool.
    pub fn as_the_tool_would(&self) -> Command {
        let Some((isolation, ourselves)) = self.isolation.clone() else { return self.command() };
        let orders =
            each_alone::Orders { isolation, runner: self.runner.clone(), program: self.program.clone() };
        let orders = serde_json::to_string(&orders).unwrap_or_default();
        self.of_words([ourselves.as_os_str(), each_alone::ARGUMENT.as_ref(), orders.as_ref()].into_iter())
    }

    fn of_words<'w>(&self, mut words: impl Iterator<Item = &'w OsStr>) -> Command {
        let mut command = Command::new(words.next().unwrap_or_default());
        // One by one, since the sandbox cannot tell that a command's environment was cleared.
        for (name, _) in std::env::vars_os() {
            command.env_remove(name);
        }
        command.args(words).current_dir(&self.cwd).envs(self.env.iter().cloned());
        command
    }
}

impl Orders {
    /// Whether a plain run of the tests would differ without the runner.
    pub fn are_needed(&self) -> bool {
        !self.skips.is_empty()
            || !self.passed_over.is_empty()
            || self.isolation.is_some()
            || self.guards_metadata
    }

    /// Makes `cargo` hand its test programs to us.
    pub fn install(&self, cargo: &mut Command) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        let link = self.folder.join(PROGRAM);
        std::os::unix::fs::symlink(crate::sys::own_program()?, &link)?;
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
    if orders.passed_over.contains(&program) {
        return Ok(ExitCode::SUCCESS);
    }
    let stem = tempfile::Builder::new().prefix("test-").tempfile_in(&orders.folder)?.keep()?.1;
    let mut env: BTreeMap<_, _> =
        std::env::vars_os().filter(|(name, _)| name != ORDERS && *name != *orders.runner_variable).collect();

    let origin = origin(&program, &orders.target_dir);
    let is_kept = origin != Origin::Cargo && orders.task != Task::Run;
    let kept = if is_kept { stem.with_extension("doctest") } else { program.clone() };
    if is_kept {
        crate::sys::keep_program(&program, &kept)?;
    }
    if origin == Origin::MergedDoctests {
        env.insert(MERGED_DOCTESTS.into(), kept.clone().into());
    }
    let isolation = orders.isolation.filter(|_| origin == Origin::Cargo);
    if let Some(Isolation { variables, .. }) =
        isolation.as_ref().filter(|isolation| !isolation.variables.is_empty())
    {
        let programs = std::env::vars_os().filter_map(|(name, path)| {
            Some((format!("NEXTEST_BIN_EXE_{}", name.to_str()?.strip_prefix("CARGO_BIN_EXE_")?).into(), path))
        });
        env.extend(variables.iter().map(|(name, value)| (name.into(), value.into())).chain(programs));
    }
    let launch = Launch {
        isolation: isolation.zip(Some(crate::sys::own_program()?)),
        runner: orders.runner,
        program: kept,
        args: args.map(|arg| arg.to_string_lossy().into_owned()).collect(),
        cwd: std::env::current_dir()?,
        env: env.into_iter().collect(),
    };

    let (log, started) = (stem.with_extension("log"), Instant::now());
    let skips = orders.skips.get(&program).into_iter().flatten();
    if orders.guards_metadata {
        crate::sys::guard_metadata()?;
    }
    if orders.task == Task::Run {
        return Err(launch.as_the_tool_would().args(&launch.args).args(skips).exec().into());
    }
    let succeeded = orders.task == Task::Record
        || launch
            .as_the_tool_would()
            .args(&launch.args)
            .args(skips)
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
