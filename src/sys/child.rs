//! The one way to start a child: in its own process group, under limits, and gone when we return.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::Signal;

use super::limits::{self, Activity, Stopwatch};
use super::process::{Ended, OwnChild, Process};
use super::system::{self, nameless_file};
use super::{Confinement, Core, Denials, Limit, Limits, Purpose, Sandbox, reaper};
use crate::error::Interrupted;

/// How often limits are checked. A child's exit is noticed at once.
pub const TICK: Duration = Duration::from_millis(50);
/// The first check comes sooner, so that a child which only waits soon gives up its core.
const FIRST_TICK: Duration = Duration::from_millis(6);
/// Checks that are further apart than this show that the whole machine stood still.
const STALL: Duration = Duration::from_secs(1);
/// A child that nothing can wake gets only this part of its time.
const DEADLOCK_SHARE: u32 = 20;
const MAX_OUTPUT: u64 = 256 << 20;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on a signal ends running children and surfaces as [`Interrupted`].
pub fn catch_interrupts() -> Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    // Under `nohup` a run is meant to outlive its terminal.
    for signal in [SIGINT, SIGTERM].into_iter().chain((!system::is_ignored(SIGHUP)).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

/// A file or socket that our parent left open would be a way out of the sandbox, so no child gets it.
pub fn withhold_inherited_files() {
    close_fds::set_fds_cloexec(3, &[]);
}

pub fn check_interrupt() -> Result<(), Interrupted> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ended(ExitStatus),
    /// We ended it.
    Exceeded(Limit),
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
    /// Where the limits have laps.
    pub longest_lap: Duration,
    /// The largest resident size that was sampled; 0 for a child that ended within a tick.
    pub peak_memory: u64,
    pub denied: Denials,
}

impl Finished {
    pub fn success(&self) -> bool {
        matches!(self.exit, Exit::Ended(status) if status.success())
    }
}

pub fn run(command: &mut Command, limits: Limits) -> Result<Finished> {
    supervise(command.stdin(Stdio::null()), limits, None, unconfined)
}

/// Runs a tool, such as cargo, in the sandbox.
pub fn run_confined(
    command: &mut Command,
    limits: Limits,
    sandbox: &Sandbox,
    confinement: Confinement,
    purpose: Purpose,
) -> Result<Finished> {
    in_sandbox(command, limits, None, |command, output| sandbox.start(command, output, confinement, purpose))
}

/// Runs a test program in the sandbox. While it sleeps, `core` is lent to others.
pub fn run_test(
    command: &mut Command,
    limits: Limits,
    sandbox: &Sandbox,
    confinement: Confinement,
    core: &Core,
) -> Result<Finished> {
    in_sandbox(command, limits, Some(core), |command, output| {
        sandbox.start(command, output, confinement, Purpose::TestProgram)
    })
}

fn in_sandbox<'p>(
    command: &mut Command,
    limits: Limits,
    core: Option<&Core>,
    start: impl FnOnce(&mut Command, [&File; 2]) -> Result<Box<dyn Process + 'p>>,
) -> Result<Finished> {
    require_room(command, None)?;
    let done = supervise(command.stdin(Stdio::null()), limits, core, start)?;
    if !done.success() {
        require_room(command, Some(&done))?;
    }
    Ok(done)
}

pub(super) fn unconfined(command: &mut Command, output: [&File; 2]) -> Result<Box<dyn Process>> {
    Ok(Box::new(OwnChild::start(command, output, Command::spawn)?))
}

/// What fails for want of room says nothing about the code.
fn require_room(command: &Command, failed: Option<&Finished>) -> Result<()> {
    // A linker that maps its output into memory only gets a signal.
    let words = ["No space left on device", "Bus error", "SIGBUS", "linking with"];
    let texts = failed.iter().flat_map(|done| [&done.stdout, &done.stderr]);
    let complains = texts.into_iter().any(|text| words.iter().any(|words| text.contains(words)));
    for folder in command.get_current_dir().into_iter().chain([std::env::temp_dir().as_path()]) {
        if limits::is_full(folder, if complains { 1 << 30 } else { 0 }) {
            bail!(
                "the disk that holds {} is full, or nearly. Make room; `crucible clean --all` removes our own copies.",
                folder.display()
            );
        }
    }
    Ok(())
}

/// Also gives the standard output as it is, which need not be text.
pub(super) fn run_for_bytes(command: &mut Command, limits: Limits) -> Result<(Finished, Vec<u8>)> {
    let (mut stdout, mut bytes) = (nameless_file()?, Vec::new());
    let done = supervise(command.stdin(Stdio::null()), limits, None, |command, [_, stderr]| {
        unconfined(command, [&stdout, stderr])
    })?;
    stdout.rewind()?;
    stdout.read_to_end(&mut bytes)?;
    Ok((done, bytes))
}

pub fn run_with_input(command: &mut Command, input: &str, limits: Limits) -> Result<Finished> {
    let mut file = nameless_file()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    supervise(command.stdin(file), limits, None, unconfined)
}

fn supervise<'p>(
    command: &mut Command,
    limits: Limits,
    core: Option<&Core>,
    start: impl FnOnce(&mut Command, [&File; 2]) -> Result<Box<dyn Process + 'p>>,
) -> Result<Finished> {
    core.inspect(|core| core.wait_for_turn());
    check_interrupt()?;
    tracing::debug!("run {:?} {:?}", command.get_program(), Vec::from_iter(command.get_args()));
    // Files, not pipes: a grandchild that keeps them open cannot make us wait.
    let (stdout, stderr) = (nameless_file()?, nameless_file()?);
    let mut process = start(command, [&stdout, &stderr])
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let (started, pid) = (Instant::now(), process.pid());
    reaper::tell(pid);
    let (mut peak_memory, mut stopwatch) = (0, Stopwatch::default());
    let exceeded = watch(&mut *process, limits, core, [&stdout, &stderr], &mut peak_memory, &mut stopwatch);
    let elapsed = started.elapsed();
    let ended = process.end();
    reaper::tell(pid);
    let (exceeded, Ended { status, denied }) = (exceeded?, ended?);
    // The signal may have reached the child too. But what it finished may be paid for.
    if !status.success() {
        check_interrupt()?;
    }
    Ok(Finished {
        exit: exceeded.map_or(Exit::Ended(status), Exit::Exceeded),
        stdout: read_back(stdout, exceeded)?,
        stderr: read_back(stderr, exceeded)?,
        elapsed,
        longest_lap: stopwatch.longest,
        peak_memory,
        denied,
    })
}

/// Returns when the process has ended, or with the limit that it went past.
fn watch(
    process: &mut dyn Process,
    limits: Limits,
    core: Option<&Core>,
    [stdout, stderr]: [&File; 2],
    peak_memory: &mut u64,
    stopwatch: &mut Stopwatch,
) -> Result<Option<Limit>> {
    let started = Instant::now();
    let (mut turns, mut last_turn) = (0, started);
    let (mut queued, mut stalled, mut last_look) = (Duration::ZERO, Duration::ZERO, started);
    while !process.ends_within(started.elapsed().clamp(FIRST_TICK, TICK))? {
        check_interrupt()?;
        let since_last_look = std::mem::replace(&mut last_look, Instant::now()).elapsed();
        stalled += since_last_look.saturating_sub(STALL);
        let sample = system::sample(process.pid());
        *peak_memory = sample.largest.max(*peak_memory);
        queued = queued.max(sample.queued);
        core.inspect(|core| core.set_busy(sample.activity == Activity::Running));
        if sample.turns != turns {
            (turns, last_turn) = (sample.turns, Instant::now());
        }
        // The time that has passed and its limit, of the lap if that is the first to run out.
        let (mut spent, mut allowed) = (started.elapsed(), limits.time);
        if let Some(laps) = limits.laps
            && let lap = stopwatch.read(laps, stderr)?
            && laps.time.saturating_sub(lap) < allowed.saturating_sub(spent)
            && !lap.is_zero()
        {
            (spent, allowed) = (lap, laps.time);
        }
        // Time in the queue for a core is the machine's, not the child's. So is time in which nothing ran.
        let spent = spent.saturating_sub(queued.max(stalled));
        let has_slept = |time| system::time_spent_running(&sample.processes) * 2 <= time;
        let limit = if stdout.metadata()?.len() + stderr.metadata()?.len() > MAX_OUTPUT {
            Some(Limit::Output)
        } else if started.elapsed() > TICK
            && limits.last_words.is_some_and(|words| has_printed(stdout, words))
        {
            Some(Limit::LastWords)
        } else if last_turn.elapsed() > allowed / DEADLOCK_SHARE && sample.is_deadlocked() {
            Some(Limit::Deadlock)
        } else if spent > allowed {
            Some(if has_slept(allowed) { Limit::Waiting } else { Limit::Time })
        } else if limits.asleep.is_some_and(|asleep| spent > asleep && has_slept(spent)) {
            Some(Limit::Waiting)
        } else {
            sample.exceeds(limits)
        };
        if limit.is_some() {
            // Some may have left the group.
            sample.processes.into_iter().for_each(|pid| _ = rustix::process::kill_process(pid, Signal::KILL));
            return Ok(limit);
        }
    }
    Ok(None)
}

fn read_back(mut file: File, exceeded: Option<Limit>) -> Result<String> {
    let wanted = if exceeded.is_some() { 1 << 20 } else { MAX_OUTPUT };
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(wanted).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Looks only at the start of the output, and leaves the file's position alone.
fn has_printed(output: &File, words: &str) -> bool {
    let mut start = vec![0; 64 << 10];
    output
        .read_at(&mut start, 0)
        .is_ok_and(|length| String::from_utf8_lossy(&start[..length]).contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::keyless;

    fn shell(script: &str) -> Command {
        let mut command = keyless("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn input_output_and_status_come_through() {
        let done = run_with_input(&mut shell("cat; echo err >&2; exit 3"), "in", Limits::WIDE).unwrap();
        assert_eq!((done.stdout.as_str(), done.stderr.as_str()), ("in", "err\n"));
        assert!(matches!(done.exit, Exit::Ended(status) if status.code() == Some(3)));
    }

    #[test]
    fn a_child_is_not_waited_for_after_its_last_words() {
        let limits = Limits { last_words: Some("enough"), ..Limits::WIDE };
        let done = run(&mut shell("echo that is enough; sleep 600"), limits).unwrap();
        assert_eq!((done.exit, done.stdout.as_str()), (Exit::Exceeded(Limit::LastWords), "that is enough\n"));
    }

    #[test]
    fn only_a_lap_that_has_begun_and_not_ended_is_timed() {
        let laps = Some(crate::sys::Laps { start: "go", end: "rest", time: Duration::from_millis(200) });
        let exit = |script| run(&mut shell(script), Limits { laps, ..Limits::WIDE }).unwrap().exit;
        assert_eq!(exit("echo go >&2; sleep 600"), Exit::Exceeded(Limit::Waiting));
        assert!(matches!(exit("sleep 0.4; printf 'go\\nrest\\n' >&2; sleep 0.4"), Exit::Ended(_)));
    }

    #[test]
    fn a_child_that_only_sleeps_may_get_less_time() {
        let limits = Limits { asleep: Some(Duration::from_millis(100)), ..Limits::WIDE };
        assert_eq!(run(&mut shell("sleep 600"), limits).unwrap().exit, Exit::Exceeded(Limit::Waiting));
    }

    #[test]
    fn endless_output_ends_the_child() {
        assert_eq!(run(&mut keyless("yes"), Limits::WIDE).unwrap().exit, Exit::Exceeded(Limit::Output));
    }

    #[test]
    #[cfg(all(target_os = "linux", not(feature = "portable")))]
    fn a_grandchild_that_swells_ends_the_child() {
        let limits = Limits { time: Duration::from_secs(120), memory: 64 << 20, ..Limits::WIDE };
        let done = run(&mut shell("head -c 500m /dev/zero | tail; sleep 600"), limits).unwrap();
        assert_eq!(done.exit, Exit::Exceeded(Limit::Memory));
    }

    #[test]
    #[cfg(all(target_os = "linux", not(feature = "portable")))]
    fn a_child_may_write_only_so_much_to_disk() {
        // The temporary folder may be in memory.
        let folder = tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
        let limits = Limits { time: Duration::from_secs(120), written: 1 << 20, ..Limits::WIDE };
        let done = run(shell("head -c 8m /dev/zero > file; sleep 600").current_dir(&folder), limits).unwrap();
        assert_eq!(done.exit, Exit::Exceeded(Limit::Output));
    }

    #[test]
    fn a_deadline_ends_the_child_and_its_children() {
        let limits = Limits { time: Duration::from_millis(300), ..Limits::WIDE };
        let done = run(&mut shell("$(command -v setsid) sleep 600 & echo $!; wait"), limits).unwrap();
        assert_eq!(done.exit, Exit::Exceeded(Limit::Waiting));
        let is_gone = || {
            std::thread::sleep(TICK);
            let state = run(keyless("ps").args(["-o", "stat=", "-p", done.stdout.trim()]), Limits::WIDE);
            matches!(state.unwrap().stdout.trim().chars().next(), None | Some('Z'))
        };
        assert!((0..100).any(|_| is_gone()));
    }
}
