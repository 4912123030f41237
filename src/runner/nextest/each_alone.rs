//! Stands in for a test program: it runs each of its tests in a process of its own, and prints what libtest would.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{ALL, Isolation, Unselected, crate_root, key};
use crate::runner::libtest;
use crate::text::is_one_of;

/// The first argument with which our own executable does this. The second is its [`Orders`].
pub const ARGUMENT: &str = "--run-each-test-alone";

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub isolation: Isolation,
    /// The user's target runner.
    pub runner: Vec<OsString>,
    pub program: PathBuf,
}

impl Orders {
    fn command(&self) -> Command {
        let mut words = self.runner.iter().map(OsString::as_os_str).chain([self.program.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).stdin(Stdio::null()).stderr(Stdio::inherit());
        command
    }

    fn is_selected(&self) -> Result<impl Fn(&str) -> bool> {
        let read = |file| anyhow::Ok(serde_json::from_slice::<Unselected>(&std::fs::read(file)?)?);
        let mut all = self.isolation.unselected.as_ref().map(read).transpose()?.unwrap_or_default();
        let own = all
            .remove(&key(&std::env::var("CARGO_PKG_NAME").unwrap_or_default(), &self.program))
            .unwrap_or_default();
        Ok(move |test: &str| !own.contains(test) && !own.contains(ALL))
    }
}

/// `args` are those for the test program.
pub fn main(args: &[OsString]) -> Result<ExitCode> {
    let (orders, args) = args.split_first().context("no orders")?;
    let orders: Orders = serde_json::from_str(&orders.to_string_lossy())?;
    let is_selected = orders.is_selected()?;
    let manifest =
        std::env::var_os("CARGO_MANIFEST_DIR").map(|folder| PathBuf::from(folder).join("Cargo.toml"));
    let root = crate_root(&orders.program);
    if manifest
        .is_some_and(|manifest| crate::project::has_own_harness(&manifest, &orders.program, root.as_deref()))
    {
        let is_nextest = !orders.isolation.variables.is_empty();
        return match () {
            _ if !is_selected("") => Ok(ExitCode::SUCCESS),
            _ if is_nextest && !args.iter().any(|arg| arg == "--list") => {
                run_own_harness(&orders, args, is_selected)
            }
            _ => Err(orders.command().args(args).exec().into()),
        };
    }
    let selecting = args.iter().filter(|arg| !["--list", "--quiet", "-q"].iter().any(|flag| arg == flag));
    let listing = orders.command().args(selecting).arg("--list").output()?;
    anyhow::ensure!(listing.status.success(), "{} cannot list its tests", orders.program.display());
    let mut tests = libtest::listed(&String::from_utf8_lossy(&listing.stdout));
    tests.retain(|test| is_selected(test));
    let mut out = std::io::stdout();
    if args.iter().any(|arg| arg == "--list") {
        tests.iter().try_for_each(|test| writeln!(out, "{test}: test"))?;
        return Ok(ExitCode::SUCCESS);
    }

    writeln!(out, "\nrunning {} tests", tests.len())?;
    let (mut passed, mut failures) = (0, Vec::new());
    for test in &tests {
        write!(out, "test {test} ... ")?;
        out.flush()?;
        let ignored = args.iter().filter(|arg| *arg == "--ignored" || *arg == "--include-ignored");
        let done = orders.command().args(ignored).args(["--exact", test, "--test-threads=1"]).output()?;
        let printed = String::from_utf8_lossy(&done.stdout);
        if !done.status.success() {
            writeln!(out, "FAILED")?;
            failures.push((test, printed.split("\nfailures:\n").nth(1).unwrap_or_default().to_owned()));
        } else if libtest::finished(&printed) && libtest::passed(&printed) == 0 {
            writeln!(out, "ignored")?;
        } else {
            writeln!(out, "ok")?;
            passed += 1;
        }
    }
    if !failures.is_empty() {
        failures.iter().try_for_each(|(_, printed)| write!(out, "{printed}"))?;
        writeln!(out, "\nfailures:")?;
        failures.iter().try_for_each(|(test, _)| writeln!(out, "    {test}"))?;
    }
    let result = if failures.is_empty() { "ok" } else { "FAILED" };
    writeln!(out, "\ntest result: {result}. {passed} passed; {} failed", failures.len())?;
    Ok(ExitCode::from(if failures.is_empty() { 0 } else { 101 }))
}

/// Runs a program with `harness = false` by the protocol that nextest requires of it. Only its exit status speaks.
fn run_own_harness(
    orders: &Orders,
    args: &[OsString],
    is_selected: impl Fn(&str) -> bool,
) -> Result<ExitCode> {
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    let is_filter =
        |arg: &&OsString| !is_one_of(&arg.to_string_lossy(), "--quiet -q --ignored --include-ignored");
    let list = |flags: &[&str]| {
        let mut command = orders.command();
        command.args(["--list", "--format", "terse"]).args(flags).args(args.iter().filter(is_filter));
        let listing = command.output()?;
        anyhow::ensure!(
            listing.status.success(),
            "{} cannot list its tests for nextest",
            orders.program.display()
        );
        let name =
            |line: &str| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")).map(str::to_owned);
        Ok(Vec::from_iter(String::from_utf8_lossy(&listing.stdout).lines().filter_map(name)))
    };
    let tests = list(&[])?;
    let ignored = list(&["--ignored"])?;
    let mut code = ExitCode::SUCCESS;
    for test in BTreeSet::from_iter(tests.iter().chain(&ignored)).into_iter().filter(|test| is_selected(test))
    {
        let is_ignored = ignored.contains(test);
        if is_ignored == has("--ignored") || has("--include-ignored") {
            let mut command = orders.command();
            command.args(["--exact", test, "--nocapture"]).args(is_ignored.then_some("--ignored"));
            if !command.status()?.success() {
                code = ExitCode::from(101);
            }
        }
    }
    Ok(code)
}
