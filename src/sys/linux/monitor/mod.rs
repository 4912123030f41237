//! Records what the sandbox denies to a child, whether or not the child tells of it, and on request what it `reads`.
//!
//! The kernel shows us each system call that may change a file or use a socket, before it runs (`listener`).
//! `call` reads what it is about to do, and `policy` says whether the sandbox stands in its way.

mod call;
mod listener;
mod policy;
mod reads;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use call::{Kind, WRITING};
use listener::{Answer, Listener};
pub use policy::Policy;
pub use reads::Reads;
use seccompiler::{BpfProgram, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use super::{effects, field, filters};
use crate::sys::Denials;

pub struct Monitor {
    state: Arc<State>,
    /// Closing it ends the thread that answers, which a process that nobody reaps would keep waiting.
    _stop: io::PipeWriter,
}

type State = Mutex<(Policy, Denials)>;

impl Monitor {
    /// It is not where Yama keeps a process from reading its children's memory, nor under another such monitor.
    pub fn is_available() -> bool {
        static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
            let try_out = || -> Result<_> { Ok(Listener::install(&filters::notifying([], false)?)?) };
            field("/proc/sys/kernel/yama/ptrace_scope", "").is_none_or(|scope| scope < 2)
                && std::fs::exists("/proc/self/mem").is_ok_and(|exists| exists)
                && std::thread::spawn(try_out).join().is_ok_and(|outcome| outcome.is_ok())
        });
        *AVAILABLE
    }

    /// Runs `spawn` on a thread of its own, and monitors all that it starts. That is not done where no monitor is available.
    /// Recording `reads` slows the children down.
    pub fn over<T: Send>(
        policy: Policy,
        reads: Option<Reads>,
        spawn: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<(T, Self)> {
        let filter =
            Self::is_available().then(|| filter(policy.guards_metadata, reads.is_some())).transpose();
        let filter = filter.map_err(io::Error::other)?;
        let (state, (stop, _stop)) = (Arc::new(Mutex::new((policy, Denials::default()))), io::pipe()?);
        let monitor = Self { state: Arc::clone(&state), _stop };
        let Some(filter) = filter else { return Ok((spawn()?, monitor)) };
        let (to_server, installed) = std::sync::mpsc::channel();
        // It is started from here, or it would be under the filter itself.
        std::thread::spawn(move || {
            installed.recv().map(|listener| serve(&listener, &stop, &state, reads.as_ref()))
        });
        let under_filter = move || {
            to_server.send(Listener::install(&filter)?).map_err(|_| io::ErrorKind::BrokenPipe)?;
            spawn()
        };
        let spawned = std::thread::scope(|threads| threads.spawn(under_filter).join());
        Ok((spawned.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, monitor))
    }

    /// From now on, writes in these folders go to private copies.
    pub fn set_private(&self, folders: Vec<PathBuf>) {
        lock(&self.state).0.private = folders;
    }

    /// Returns the denials that were recorded since the last call.
    pub fn take_denials(&self) -> Denials {
        std::mem::take(&mut lock(&self.state).1)
    }
}

fn serve(listener: &Listener, stop: &io::PipeReader, state: &State, reads: Option<&Reads>) {
    listener.serve(stop, |call| {
        reads.inspect(|reads| reads.note(call));
        let (policy, denials) = &mut *lock(state);
        let answers = Vec::from_iter(call.intents().into_iter().map(|intent| policy.decide(intent, denials)));
        if answers.contains(&Answer::Refuse) { Answer::Refuse } else { Answer::Continue }
    });
}

fn lock(state: &State) -> MutexGuard<'_, (Policy, Denials)> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The calls that change a file's mode, owner, times, length or attributes.
pub fn metadata_calls() -> impl Iterator<Item = i64> {
    call::kinds().filter(|(_, kind)| matches!(kind, Kind::Metadata(..))).map(|(number, _)| number)
}

/// A program of another architecture cannot be monitored, and so may not run where the monitor is the only guard.
fn filter(is_only_guard: bool, sees_reads: bool) -> Result<BpfProgram> {
    let argument = |place: usize, operator, value| {
        SeccompCondition::new(place as u8, SeccompCmpArgLen::Dword, operator, value)
    };
    // The search's drivers check their own calls, and would take a wait for us to be a sleep.
    let is_unchecked = argument(5, SeccompCmpOp::Ne, effects::CHECKED)?;
    let rules = |kind| -> Result<Vec<SeccompRule>> {
        Ok(match kind {
            Kind::Socket | Kind::Metadata(..) => Vec::new(),
            Kind::Open(_, flags) => {
                let has = |flag: &i32| argument(flags, SeccompCmpOp::MaskedEq(*flag as u64), *flag as u64);
                let rule = |flag| SeccompRule::new(vec![has(flag)?, is_unchecked.clone()]);
                WRITING.iter().map(rule).collect::<Result<_, _>>()?
            }
            _ => vec![SeccompRule::new(vec![is_unchecked.clone()])?],
        })
    };
    let mut calls =
        call::kinds().map(|(number, kind)| Ok((number, rules(kind)?))).collect::<Result<BTreeMap<_, _>>>()?;
    calls.extend(call::LOOKS.iter().filter(|_| sees_reads).map(|(number, _)| (*number, Vec::new())));
    filters::notifying(calls, !is_only_guard)
}
