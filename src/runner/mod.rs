//! Runs tests and reports how they ended. What that means for a mutant is for `judge` to say.
//!
//! `cargo/` runs the suite through `cargo test`. A [`TestRunner`] runs single tests, and `libtest/` is the one there is.
//! `nextest/` makes both give each test a process of its own.

pub mod cargo;
mod exclusion;
mod id;
pub mod libtest;
pub mod nextest;
mod outcome;
mod pool;
mod program;
mod testbed;

use std::path::Path;

use anyhow::Result;
pub use exclusion::{Cause, Excluded, Exclusions};
pub use id::{ProgramId, TargetId, TestId};
pub use outcome::{ProgramKind, TestOutcome};
pub use pool::Event;
pub use program::{Cost, Pace, Patience, Program};
pub use testbed::Testbed;

use crate::mutate::switch::{Setting, Trace};
use crate::sys::Limits;

/// Runs the tests of a program that is built, one process at a time.
pub trait TestRunner {
    /// The names of the tests that the user's arguments select, or with `all` of every test.
    fn list(&self, program: &Program, all: bool) -> Result<Vec<String>>;
    fn run(&self, request: Request) -> Result<TestRun>;
    /// The file to which the process under way writes its trace. Others can be left beside it.
    fn log(&self) -> &Path;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub program: &'a Program,
    /// With none, the whole program runs as cargo would run it.
    pub tests: &'a [&'a str],
    pub setting: Setting,
    pub allowance: Allowance,
    pub mode: Mode,
}

#[derive(Clone, Copy)]
pub enum Allowance {
    /// Limits that follow from what the same tests took on the original.
    After(Cost),
    Fixed(Limits),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// One test after another, so that the output names the one that hangs or crashes.
    InTurn,
    /// In turn, but the rest need not run once one has failed. What that one printed may then be lost.
    UntilFailure,
    /// On several threads, as under cargo.
    Together,
    /// In turn, in the order that this seed draws.
    Shuffled(usize),
    /// In turn, and if they pass, once more among the files that they have left.
    Twice,
    /// In turn, and with far more stack.
    LargeStack,
    /// With every panic and its backtrace printed, the caught ones too.
    Verbose,
}

pub struct TestRun {
    pub outcome: TestOutcome,
    /// The tests that failed, or else the one that was running when the process ended.
    pub failed: Vec<String>,
    /// The test that deadlocked in a first run, if the second passed.
    pub deadlocked_once: Option<String>,
    pub passed: usize,
    pub stdout: String,
    pub stderr: String,
    pub trace: Trace,
    pub cost: Cost,
}
