//! The sandbox on Linux: Landlock for files and signals, seccomp for sockets. Neither needs root.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::sys::Confinement;

/// Before this version, Landlock refuses every rename between folders, which cargo needs.
const LEAST: ABI = ABI::V2;
const WANTED: ABI = ABI::V3;
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/urandom", "/dev/ptmx", "/dev/pts"];

pub struct Rules {
    writes: RulesetCreated,
    strict: RulesetCreated,
    no_sockets: BpfProgram,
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
                Ok(seccompiler::apply_filter(&no_sockets()?)?)
            };
            std::thread::spawn(try_out).join().is_ok_and(|outcome| outcome.is_ok())
        });
        *AVAILABLE
    }

    pub fn new(writable: &[PathBuf], hidden: &[PathBuf]) -> Result<Self> {
        let write = AccessFs::from_write(WANTED);
        let ruleset = |handled: BitFlags<AccessFs>| -> Result<RulesetCreated> {
            let places = writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new));
            // Making a device would open a way around every other rule.
            let allowed = write & !(AccessFs::MakeBlock | AccessFs::MakeChar);
            let ruleset = Ruleset::default().handle_access(handled)?.scope(Scope::Signal)?.create()?;
            Ok(ruleset.add_rules(path_beneath_rules(places, allowed))?)
        };
        let readable = all_but(Path::new("/"), hidden);
        let strict = ruleset(write | AccessFs::ReadFile)?
            .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?;
        Ok(Self { writes: ruleset(write)?, strict, no_sockets: no_sockets()? })
    }

    pub fn enter(&self, confinement: Confinement) -> Result<()> {
        let is_strict = confinement == Confinement::Strict;
        let status = if is_strict { &self.strict } else { &self.writes }.try_clone()?.restrict_self()?;
        ensure!(status.ruleset != RulesetStatus::NotEnforced, "the sandbox did not take hold");
        if is_strict {
            seccompiler::apply_filter(&self.no_sockets).context("the sandbox did not take hold")?;
        }
        Ok(())
    }
}

/// Unix sockets too, since an agent or a container daemon listens on one. A `socketpair` still works.
fn no_sockets() -> Result<BpfProgram> {
    let calls = [libc::SYS_socket, libc::SYS_io_uring_setup].map(|call| (call, Vec::new()));
    let refuse = SeccompAction::Errno(libc::EACCES.unsigned_abs());
    Ok(SeccompFilter::new(calls.into(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()?)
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
