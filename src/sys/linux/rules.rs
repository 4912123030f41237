//! Landlock's rules for files and signals, and seccomp's for what neither that nor a namespace covers.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use seccompiler::BpfProgram;

use super::filters;
pub use crate::sys::sandbox::Paths;

/// Before this version, Landlock refuses every rename between folders, which cargo needs.
const LEAST: ABI = ABI::V2;
const WANTED: ABI = ABI::V3;
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/urandom", "/dev/ptmx", "/dev/pts"];

/// Which sockets a child may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Sockets {
    Any,
    /// The sockets of the child's own network namespace. A socket with a path belongs to none, so it must lie
    /// in a writable folder.
    Own,
    None,
}

impl Sockets {
    /// A kernel that cannot tell a child's own Unix sockets from the machine's must refuse them all.
    pub fn excludes_unix(self) -> bool {
        let knows_socket_paths = || {
            Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::ResolveUnix)
                .is_ok()
        };
        self == Sockets::None || (self == Sockets::Own && !knows_socket_paths())
    }
}

pub struct Rules {
    writes: RulesetCreated,
    strict: RulesetCreated,
    sockets: Option<BpfProgram>,
    /// Landlock does from Linux 6.12.
    scopes_signals: bool,
}

impl Rules {
    /// Found out by trying, since a container may forbid what its kernel has.
    pub fn are_available() -> bool {
        static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
            let try_out = || -> Result<()> {
                let landlock = Ruleset::default()
                    .handle_access(AccessFs::from_write(LEAST))?
                    .create()?
                    .restrict_self()?;
                ensure!(landlock.ruleset == RulesetStatus::FullyEnforced);
                Ok(seccompiler::apply_filter(&filters::no_sockets()?)?)
            };
            std::thread::spawn(try_out).join().is_ok_and(|outcome| outcome.is_ok())
        });
        *AVAILABLE
    }

    /// Where a child `is_monitored`, the monitor refuses its sockets, and so knows of it.
    pub fn new(paths: &Paths, sockets: Sockets, is_monitored: bool) -> Result<Self> {
        let write = AccessFs::from_write(WANTED);
        let (write, sockets) = match sockets {
            Sockets::Any => (write, None),
            Sockets::Own if !sockets.excludes_unix() => (write | AccessFs::ResolveUnix, None),
            _ if is_monitored => (write, Some(filters::no_io_uring()?)),
            Sockets::Own => (write, Some(filters::no_unix_sockets()?)),
            Sockets::None => (write, Some(filters::no_sockets()?)),
        };
        let ruleset = |handled: BitFlags<AccessFs>| -> Result<RulesetCreated> {
            let places = paths.writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new));
            // Making a device would open a way around every other rule.
            let allowed = write & !(AccessFs::MakeBlock | AccessFs::MakeChar);
            let ruleset = Ruleset::default().handle_access(handled)?.scope(Scope::Signal)?.create()?;
            Ok(ruleset.add_rules(path_beneath_rules(places, allowed))?)
        };
        let readable = all_but(Path::new("/"), &paths.hidden);
        let strict = ruleset(write | AccessFs::ReadFile)?
            .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?;
        let scopes_signals =
            Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok();
        Ok(Self { writes: ruleset(write)?, strict, sockets, scopes_signals })
    }

    /// The rules are laid on a thread that starts the child, which inherits them. That thread ends at once, or the
    /// child could read our memory through it.
    pub fn spawn(&self, command: &mut Command, is_strict: bool, guards_metadata: bool) -> io::Result<Child> {
        let confine = || -> Result<()> {
            let status = if is_strict { &self.strict } else { &self.writes }.try_clone()?.restrict_self()?;
            ensure!(status.ruleset != RulesetStatus::NotEnforced, "the sandbox did not take hold");
            self.sockets.iter().try_for_each(|filter| seccompiler::apply_filter(filter))?;
            if !self.scopes_signals {
                let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
                let running = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
                let first = rustix::thread::gettid().as_raw_pid();
                seccompiler::apply_filter(&filters::no_signals_to_older(first, running)?)?;
            }
            if guards_metadata { filters::guard_metadata() } else { Ok(()) }
        };
        std::thread::scope(|threads| {
            let started =
                threads.spawn(|| confine().map_err(io::Error::other).and_then(|()| command.spawn()));
            started.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// Landlock can only allow, so this lists everything beside the way to each hidden path.
fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.iter().any(|path| path == folder) {
        return Vec::new();
    } else if !hidden.iter().any(|path| path.starts_with(folder)) {
        return vec![folder.to_owned()];
    }
    // A rule for a link would be one for what it points to.
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|path| !path.is_symlink()).flat_map(|path| all_but(&path, hidden)).collect()
}
