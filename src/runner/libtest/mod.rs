//! Starts test programs directly, with the flags of Rust's own harness.

mod backtrace;
mod output;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
pub use backtrace::{Frame, Panic, panics};
pub use output::*;

use super::{
    Allowance, Cost, Exclusions, Mode, Pace, Program, ProgramKind, Request, TestOutcome, TestRun, TestRunner,
};
use crate::build::{Build, remove};
use crate::mutate::switch::{self, Setting, Trace};
use crate::sys::{self, Confinement, Connections, Core, Exit, Finished, Limit, Limits};

/// How much longer than on the original a test may sleep in its first run.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const BYSTANDER: &str = "of-another-program";
const LARGE_STACK: usize = 64 << 20;

pub(super) struct Libtest<'a> {
    pub build: &'a Build<'a>,
    pub exclusions: &'a Exclusions,
    pub pace: Pace,
    pub core: Core<'a>,
    /// In a folder that this runner has to itself.
    pub log: PathBuf,
    /// How many runners compute at once.
    pub jobs: usize,
    pub resets_the_tree: bool,
    pub port_was_taken: &'a AtomicBool,
}

impl TestRunner for Libtest<'_> {
    fn list(&self, program: &Program, all: bool) -> Result<Vec<String>> {
        let mut command =
            self.confined(if all { program.launch.command() } else { program.launch.as_the_tool_would() });
        let selecting = program.launch.args.iter().filter(|arg| !all && *arg != "--quiet" && *arg != "-q");
        command.args(selecting).arg("--list").env(switch::VARIABLE, Setting::Original.encode("".as_ref()));
        let mut names =
            listed(&self.start(&mut command, Cost::default().limits(1, Default::default()))?.stdout);
        names.retain(|name| all || !self.exclusions.contains(&program.id.with_name(name)));
        Ok(names)
    }

    fn run(&self, request: Request) -> Result<TestRun> {
        let (done, trace, first_hang) = self.run_past_a_hang(request)?;
        let was_cut_short = done.exit == Exit::Exceeded(Limit::LastWords);
        let mut failed = if was_cut_short { failed_so_far(&done.stdout) } else { failed(&done.stdout) };
        // Tests that run together are named only when they end.
        if let Some(hang) = first_hang.as_ref().filter(|_| failed.is_empty() && !done.success()) {
            let mut suspects = hang.test.as_deref().into_iter().chain(request.tests.iter().copied());
            failed.extend(suspects.find(|test| !has_passed(&done.stdout, test)).map(str::to_owned));
        }
        // A test's child may print what looks like a failure.
        if was_cut_short
            && (failed.is_empty() || failed.iter().any(|it| !request.tests.contains(&it.as_str())))
        {
            return self.run(Request { mode: Mode::InTurn, ..request });
        }
        let usual =
            if let Allowance::After(cost) = request.allowance { cost.denied } else { Connections::NONE };
        let outcome = match TestOutcome::of(done.exit, &done.stdout, request.program.kind) {
            _ if trace.gave_up.is_some() => TestOutcome::Runaway,
            // Under plain `cargo test` it might have passed.
            TestOutcome::Failed | TestOutcome::Runaway
                if self.build.builder.sandbox.may_have_refused(&done, usual) =>
            {
                TestOutcome::Inconclusive
            }
            // Outside the sandbox it would reach the machine's servers, or change the user's files.
            TestOutcome::Passed
                if (done.denied.file.is_some() || done.denied.connections.without(usual).network)
                    && self.build.confinement() == Confinement::Strict =>
            {
                TestOutcome::Inconclusive
            }
            _ if was_cut_short => TestOutcome::Failed,
            TestOutcome::Failed if self.may_have_overflowed_by_the_switch(request, &done)? => {
                TestOutcome::Inconclusive
            }
            outcome => outcome,
        };
        // In the sandbox each worker has a network of its own, so no other can have taken the port.
        if outcome != TestOutcome::Passed
            && !self.build.builder.sandbox.is_offline()
            && [&done.stdout, &done.stderr].into_iter().any(|text| met_a_taken_port(text))
        {
            self.port_was_taken.store(true, Relaxed);
        }
        let cost = Cost { hits: trace.hits, ..Cost::of(&done) };
        let Finished { stdout, stderr, .. } = done;
        let deadlocked_once = first_hang
            .filter(|hang| hang.is_deadlock && outcome == TestOutcome::Passed)
            .and_then(|hang| hang.test);
        Ok(TestRun { outcome, failed, deadlocked_once, passed: passed(&stdout), stdout, stderr, trace, cost })
    }

    fn log(&self) -> &Path {
        &self.log
    }
}

/// A run that was stopped while it waited.
struct Hang {
    test: Option<String>,
    is_deadlock: bool,
}

impl Libtest<'_> {
    /// The switch makes frames larger, so only a recursion that has no end is sure to overflow without it.
    fn may_have_overflowed_by_the_switch(&self, request: Request, failed: &Finished) -> Result<bool> {
        if !matches!(
            (request.setting, request.mode),
            (Setting::Mutant { .. }, Mode::InTurn | Mode::UntilFailure)
        ) {
            return Ok(false);
        }
        Ok([&failed.stdout, &failed.stderr].into_iter().any(|text| main_thread_overflowed(text))
            || (overflowed_its_stack(&failed.stderr)
                && self.run(Request { mode: Mode::LargeStack, ..request })?.outcome == TestOutcome::Passed))
    }

    /// A test may hang by chance, so it must do so twice. Only the second run needs the full time.
    fn run_past_a_hang(&self, request: Request) -> Result<(Finished, Trace, Option<Hang>)> {
        let asleep = match request.allowance {
            Allowance::After(cost) => Some(FIRST_WAIT + cost.time * 2),
            Allowance::Fixed(_) => None,
        };
        let (done, trace) = self.run_once(request, asleep)?;
        let is_deadlock = match done.exit {
            Exit::Exceeded(Limit::Waiting) => false,
            // A new test, which has a fixed allowance, must not deadlock even once.
            Exit::Exceeded(Limit::Deadlock) if asleep.is_some() => true,
            _ => return Ok((done, trace, None)),
        };
        let hang = Hang { test: failed(&done.stdout).pop(), is_deadlock };
        // Under cargo their waits would overlap, and not add up.
        let overlaps = matches!(request.mode, Mode::InTurn | Mode::UntilFailure) && request.tests.len() > 1;
        let mode = if overlaps { Mode::Together } else { request.mode };
        let (done, trace) = self.run_once(Request { mode, ..request }, None)?;
        Ok((done, trace, Some(hang)))
    }

    fn run_once(&self, request: Request, asleep: Option<Duration>) -> Result<(Finished, Trace)> {
        let Request { program, tests, setting, allowance, mode } = request;
        let builder = self.build.builder;
        let temp = self.log.with_file_name("tmp");
        std::fs::create_dir_all(&temp)?;
        // On the user's machine, a new test that empties the temporary folder would delete other programs' files.
        let bystander = (self.build.confinement() == Confinement::Strict).then(|| temp.join(BYSTANDER));
        bystander.iter().try_for_each(|file| File::create(file).map(drop))?;
        let limits = match allowance {
            Allowance::After(cost) => {
                self.pace.allows(program, cost).limits(self.jobs, builder.cargo.suite.time_limit)
            }
            Allowance::Fixed(limits) => limits,
        };
        let last_words = (mode == Mode::UntilFailure && tests.len() > 1).then_some(GOES_ON_AFTER_FAILURE);
        let start = || self.start(&mut self.command(request, &temp), Limits { last_words, asleep, ..limits });
        let mut done = start()?;
        if mode == Mode::Twice && done.success() {
            done = start()?;
        }
        if done.success() && bystander.is_some_and(|file| !file.exists()) {
            done.denied.file = Some(std::env::temp_dir());
        }
        tracing::debug!("the tests took {} µs", done.elapsed.as_micros());
        let trace = Trace::take(&self.log)?;
        // A test can put a link to anywhere in the place of its folder.
        let _ = remove(temp.parent().filter(|folder| folder.is_symlink()).unwrap_or(&temp));
        if self.resets_the_tree {
            self.build.reset(done.success() && matches!(setting, Setting::Trace))?;
        }
        Ok((done, trace))
    }

    fn command(&self, Request { program, tests, setting, mode, .. }: Request, temp: &Path) -> Command {
        let builder = self.build.builder;
        let mut command = self.confined(if tests.len() == 1 {
            program.launch.command()
        } else {
            program.launch.as_the_tool_would()
        });
        command.env(switch::VARIABLE, setting.encode(&self.log)).env("TMPDIR", temp);
        // Nobody reads the smallest input on which a mutant fails.
        if matches!(setting, Setting::Mutant { .. }) {
            command.env("PROPTEST_MAX_SHRINK_ITERS", "0");
        }
        let given = &program.launch.args;
        if !tests.is_empty() {
            command.args(given.iter().filter(|arg| *arg == "--ignored" || *arg == "--include-ignored"));
            command.args(["--color=never", "--exact"]).args(tests);
            command.args((mode != Mode::Together || builder.cargo.one_thread).then_some("--test-threads=1"));
        } else if program.kind == ProgramKind::Libtest {
            command.args(given).args(self.exclusions.skips(&program.id.program, given));
        } else {
            command.args(given);
        }
        if mode == Mode::Verbose {
            command.arg("--nocapture").env("RUST_BACKTRACE", "1");
        } else if let Mode::Shuffled(seed) = mode {
            // The harness reads this variable when it starts, and then takes its unstable flags on any toolchain.
            command
                .env("RUSTC_BOOTSTRAP", "1")
                .args(["-Zunstable-options", &format!("--shuffle-seed={seed}")]);
        } else if mode == Mode::LargeStack {
            command.env("RUST_MIN_STACK", LARGE_STACK.to_string());
        }
        command
    }

    fn confined(&self, mut command: Command) -> Command {
        if self.build.confinement() == Confinement::Strict {
            for name in self.build.builder.sandbox.all_but_ordinary() {
                command.env_remove(name);
            }
        }
        command
    }

    fn start(&self, command: &mut Command, limits: Limits) -> Result<Finished> {
        sys::run_test(command, limits, &self.build.builder.sandbox, self.build.confinement(), &self.core)
    }
}
