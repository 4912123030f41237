//! The three questions that are asked of a pair.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use crate::common::Bench;
use crate::common::measure::succeed;
use crate::harden::{Report, SuspectedBug, harden};
use crate::package::{Code, Package, Pair};
use crate::suite;

const SUSPECT: &str = "real_bugs_suspect";

/// A yes is the output of the tests that fail.
pub type Answer = Result<Option<String>>;

pub struct Outcome {
    /// Of the run on the mended code.
    pub survivors_and_killed: Option<(usize, usize)>,
    /// Caught, flagged and pinned.
    pub answers: [Answer; 3],
}

pub fn run(bench: &Bench, pair: &Pair, records: &Path) -> Outcome {
    let mut survivors_and_killed = None;
    let caught = Package::unpack(bench, pair).and_then(|package| {
        package.put(Code::New)?;
        let report = harden(&package, &["--apply"], &records.join("new"))?;
        survivors_and_killed = Some(report.figures.survivors_and_killed());
        kept_tests_fail(&package, &report, Code::Old)
    });
    let on_old = Package::unpack(bench, pair)
        .and_then(|package| Ok((harden(&package, &[], &records.join("old"))?, package)));
    let (flagged, pinned) = match on_old {
        Ok((report, package)) => (flagged(&package, &report), kept_tests_fail(&package, &report, Code::New)),
        Err(error) => (Err(anyhow!("{error:#}")), Err(error)),
    };
    Outcome { survivors_and_killed, answers: [caught, flagged, pinned] }
}

/// Whether the pair makes a fair trial: the old tests pass on the code of both releases.
pub fn check(bench: &Bench, pair: &Pair) -> Result<()> {
    let package = Package::unpack(bench, pair)?;
    [Code::Old, Code::New].into_iter().try_for_each(|code| {
        package.put(code)?;
        succeed(&mut package.command("cargo", "test")).map(drop)
    })
}

/// `other` is the code that the tests were not written for.
pub fn kept_tests_fail(package: &Package, report: &Report, other: Code) -> Answer {
    report.apply(package)?;
    package.put(other)?;
    let (tests, mut failures) = (suite::build(package)?, String::new());
    for name in report.kept() {
        ensure!(tests.iter().any(|test| test.is_named(name)), "the kept test {name} is not in the suite");
        for test in tests.iter().filter(|test| test.is_named(name)) {
            failures.extend(test.failure(package)?);
        }
    }
    Ok((!failures.is_empty()).then_some(failures))
}

/// Each suspected bug is built alone, so one that does not compile hides no other. The tree is left as it was.
fn flagged(package: &Package, report: &Report) -> Answer {
    let (module, mut answer) = (package.dir.join(&package.pair.file), Ok(None));
    let original = fs::read(&module)?;
    for bug in &report.suspected_bugs {
        let file = package.dir.join(bug.file.as_ref().context("a suspected bug has no `file`")?);
        let before = fs::read_to_string(&file).ok();
        let mended = is_mended(package, bug, &file, before.as_deref().unwrap_or_default());
        before.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text))?;
        fs::write(&module, &original)?;
        match mended {
            Ok(None) => {}
            Ok(Some(_)) => return mended,
            Err(_) => answer = mended,
        }
    }
    answer
}

fn is_mended(package: &Package, bug: &SuspectedBug, file: &Path, text: &str) -> Answer {
    fs::create_dir_all(file.parent().context("a file with no folder")?)?;
    let head = format!("#[cfg(test)]\n#[allow(warnings)]\nmod {SUSPECT} {{\nuse super::*;");
    fs::write(file, format!("{text}\n{head}\n{}\n}}\n", bug.code))?;
    let failure_on = |code| {
        package.put(code)?;
        let test = suite::build(package)?.into_iter().find(|test| test.name.contains(SUSPECT));
        test.context("a suspected bug's test is not in the suite")?.failure(package)
    };
    let Some(failure) = failure_on(Code::Old)? else { return Ok(None) };
    Ok(failure_on(Code::New)?.is_none().then_some(failure))
}
