//! Starts test programs, several at a time where that is safe, and reports what happened.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::capture::Launch;
use super::cargo::Cargo;
pub use super::ending::{Ending, Kind};
use super::libtest;
use super::scratch::tree;
use crate::mutant::switch::{self, Setting, Slot, Trace};
use crate::process::{Confinement, Exit, Limit, Limits};
use crate::progress::Progress;

const MIN_MEMORY: u64 = 1 << 30;
const ROOMY_STACK: usize = 64 << 20;
/// For each second that the tests took on the original, in which few disks take as much.
const WRITTEN_PER_SECOND: u64 = 4 << 30;

/// One test program.
#[derive(Clone, Debug)]
pub struct Program {
    pub launch: Launch,
    pub kind: Kind,
    /// What it is called, and what its tests' names start with.
    pub label: String,
    /// None for doctests.
    pub target: Option<cargo_metadata::Target>,
    /// What it does next may hang on more than its memory: on registers, if it is optimised, or on the clock.
    pub has_hidden_state: bool,
}

/// What a run on the original took. The limits under a mutant follow from it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub time: Duration,
    pub hits: u64,
    pub memory: u64,
}

impl Cost {
    pub fn plus(self, other: Cost) -> Cost {
        Cost {
            time: self.time + other.time,
            hits: self.hits + other.hits,
            memory: self.memory.max(other.memory),
        }
    }

    /// Wide, because a mutant that is merely slow, or a busy machine, must not count as a kill.
    pub fn limits(self) -> Limits {
        self.limits_among(1)
    }

    /// Tests that had every core to themselves on the original now share them with the other jobs.
    fn limits_among(self, jobs: usize) -> Limits {
        Limits {
            time: Duration::from_secs(10) + self.time * (2 * jobs as u32).max(5),
            memory: MIN_MEMORY.max(self.memory * 4),
            written: WRITTEN_PER_SECOND * (1 + self.time.as_secs()),
        }
    }
}

/// The fewest hits after which a mutant is given up.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// A first look, which decides nothing: another test may fail outright, and spare the wait.
    Glance = 200_000,
    /// For a mutant that did not end on the smallest input that a search could find.
    Short = 5_000_000,
    /// It lets a mutant finish that only turns a quick search into a linear one.
    Full = 100_000_000,
}

pub struct Ran {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub trace: Trace,
    pub cost: Cost,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub program: &'a Program,
    /// None: the whole program, as cargo runs it.
    pub tests: Option<&'a [&'a str]>,
    pub setting: Setting,
    pub limits: Limits,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// One test after another, so that the output names the one that hangs or crashes.
    InTurn,
    /// On libtest's threads, as under cargo.
    Together,
    /// In turn, and with far more stack.
    Roomy,
    /// With every panic and its backtrace printed, the caught ones too.
    Verbose,
}

/// One of the places in which a test can run at a time.
pub struct Worker<'a> {
    pool: &'a Pool<'a>,
    folder: PathBuf,
    alone: bool,
}

impl Worker<'_> {
    /// Where the process under way leaves word.
    pub(super) fn log(&self) -> PathBuf {
        self.folder.join("log")
    }

    pub(super) fn limits(&self, cost: Cost) -> Limits {
        cost.limits_among(if self.alone { 1 } else { self.pool.jobs })
    }

    pub(super) fn run(&self, request: Request) -> Result<Ran> {
        self.try_run(request, false)
    }

    fn try_run(&self, request: Request, is_second_try: bool) -> Result<Ran> {
        let Request { program, tests, setting, limits, mode } = request;
        let (log, temp) = (self.log(), self.folder.join("tmp"));
        std::fs::create_dir_all(&temp)?;
        let mut command = program.command(&self.pool.cargo);
        command.env(switch::VARIABLE, setting.encode(&log)).env("TMPDIR", &temp);
        match tests {
            None if program.kind == Kind::Libtest => {
                let given: Vec<_> =
                    program.launch.args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
                command.args(&program.launch.args).args(self.pool.cargo.exclusions.skips(&given))
            }
            None => command.args(&program.launch.args),
            Some(names) => {
                let ignored = program
                    .launch
                    .args
                    .iter()
                    .filter(|arg| *arg == "--ignored" || *arg == "--include-ignored");
                command.args(ignored).args(["--color=never", "--exact"]).args(names);
                command.args(
                    (mode != Mode::Together || self.pool.cargo.one_thread).then_some("--test-threads=1"),
                )
            }
        };
        if mode == Mode::Verbose {
            command.arg("--nocapture").env("RUST_BACKTRACE", "1");
        } else if mode == Mode::Roomy {
            command.env("RUST_MIN_STACK", ROOMY_STACK.to_string());
        }
        let done = self.pool.cargo.sandbox.run(&mut command, limits, self.pool.cargo.confinement())?;
        tracing::debug!("the tests took {} µs", done.elapsed.as_micros());
        let trace = Trace::take(&log)?;
        // A test can put a link to anywhere in the place of its folder.
        let _ = tree::remove(if self.folder.is_symlink() { &self.folder } else { &temp });
        if self.alone {
            self.pool.cargo.scratch.reset(done.success())?;
        }
        if done.exit == Exit::Exceeded(Limit::Waiting) && !is_second_try {
            return self.try_run(request, true);
        }
        let ending = match Ending::of(done.exit, &done.stdout, program.kind) {
            _ if trace.runaway => Ending::Runaway,
            // Under plain `cargo test` it might have passed.
            Ending::Failed if self.pool.cargo.sandbox.may_have_refused(&done) => Ending::Inconclusive,
            // The switch makes frames larger, so only a recursion that has no end is sure to overflow without it.
            Ending::Failed
                if matches!((setting, mode), (Setting::Mutant { .. }, Mode::InTurn))
                    && done.stderr.contains("has overflowed its stack")
                    && self.run(Request { mode: Mode::Roomy, ..request })?.ending == Ending::Passed =>
            {
                Ending::Inconclusive
            }
            ending => ending,
        };
        if ending != Ending::Passed
            && [&done.stdout, &done.stderr].iter().any(|text| text.contains("Address already in use"))
        {
            self.pool.port_was_taken.store(true, Relaxed);
        }
        let cost = Cost { time: done.elapsed, hits: trace.hits, memory: done.peak_memory };
        Ok(Ran { ending, stdout: done.stdout, stderr: done.stderr, trace, cost })
    }
}

impl Program {
    /// For tests that took `cost` on the original. Counting hits finds an endless loop before the clock does.
    pub fn setting(&self, slot: Slot, cost: Cost, patience: Patience) -> Setting {
        let after = |patience| (cost.hits * 100).max(patience as u64);
        let watch_at =
            (patience != Patience::Glance && !self.has_hidden_state).then(|| after(Patience::Glance));
        Setting::Mutant { slot, max_hits: after(patience), watch_at }
    }

    /// As a failed `cargo test` names it.
    pub fn name(&self) -> String {
        if self.label.contains(' ') { self.label.clone() } else { format!("--test {}", self.label) }
    }

    fn command(&self, cargo: &Cargo) -> Command {
        let mut command = self.launch.command();
        if cargo.confinement() == Confinement::Strict {
            for name in cargo.sandbox.all_but_ordinary() {
                command.env_remove(name);
            }
        }
        command
    }

    /// The tests that cargo's arguments select, or with `all` every test.
    pub fn list(&self, cargo: &Cargo, all: bool) -> Result<Vec<String>> {
        let mut command = self.command(cargo);
        let selecting = self.launch.args.iter().filter(|arg| !all && *arg != "--quiet" && *arg != "-q");
        command.args(selecting).arg("--list").env(switch::VARIABLE, Setting::Original.encode("".as_ref()));
        Ok(libtest::listed(
            &cargo.sandbox.run(&mut command, Cost::default().limits(), cargo.confinement())?.stdout,
        ))
    }
}

pub struct Pool<'a> {
    pub cargo: Cargo,
    progress: &'a dyn Progress,
    jobs: usize,
    serial: AtomicBool,
    port_was_taken: AtomicBool,
}

impl<'a> Pool<'a> {
    pub fn new(cargo: Cargo, progress: &'a dyn Progress, jobs: usize) -> Self {
        Self {
            serial: AtomicBool::new(cargo.one_thread),
            port_was_taken: AtomicBool::new(false),
            cargo,
            progress,
            jobs,
        }
    }

    /// From now on one test runs at a time, and the tree is reset after each. False if that was so already.
    pub fn go_serial(&self, why: &str) -> bool {
        let changed = !self.serial.swap(true, Relaxed);
        if changed {
            self.progress.note(&format!("{why}, so they run one at a time"));
        }
        changed
    }

    /// Does a job for each item, and gives the results in order.
    pub fn each<T: Sync, R: Send>(
        &self,
        stage: &str,
        items: &[T],
        job: impl Fn(&Worker, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.progress.stage(stage, Some(items.len()));
        self.each_unannounced(items, job, &|| self.progress.step())
    }

    /// All workers share one tree, so if a test writes there, every result is thrown away and the
    /// items are done again one by one.
    pub fn each_unannounced<T: Sync, R: Send>(
        &self,
        items: &[T],
        job: impl Fn(&Worker, &T) -> Result<R> + Sync,
        step: &(dyn Fn() + Sync),
    ) -> Result<Vec<R>> {
        let alone = self.serial.load(Relaxed);
        let (next, stop) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = |number: usize| -> Result<Vec<(usize, R)>> {
            let worker =
                Worker { pool: self, folder: self.cargo.scratch.temp().join(number.to_string()), alone };
            let (mut results, mut next_look) = (Vec::new(), Instant::now());
            while !stop.load(Relaxed) {
                let index = next.fetch_add(1, Relaxed);
                let Some(item) = items.get(index) else { break };
                results.push((index, job(&worker, item).inspect_err(|_| stop.store(true, Relaxed))?));
                step();
                if !alone && Instant::now() > next_look {
                    let started = Instant::now();
                    stop.fetch_or(self.cargo.scratch.is_disturbed(), Relaxed);
                    next_look = Instant::now() + started.elapsed() * 100;
                }
            }
            Ok(results)
        };
        let results: Result<Vec<_>> = std::thread::scope(|threads| {
            let work = &work;
            let workers: Vec<_> = (0..if alone { 1 } else { self.jobs })
                .map(|number| threads.spawn(move || work(number)))
                .collect();
            workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut results: Vec<_> = results?.into_iter().flatten().collect();
        if !alone && (self.cargo.scratch.reset(false)? || results.len() < items.len()) {
            self.go_serial("tests write into the project's folder");
            return self.each_unannounced(items, job, step);
        } else if !alone && self.port_was_taken.load(Relaxed) {
            self.go_serial("tests may share a port");
            return self.each_unannounced(items, job, step);
        }
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_jobs_leave_each_more_time() {
        let cost = Cost { time: Duration::from_secs(3), ..Cost::default() };
        assert_eq!([1, 2, 16].map(|jobs| cost.limits_among(jobs).time.as_secs()), [25, 25, 106]);
    }
}
