//! What lies around the project, linked in around its copy so that `../sibling` and cargo's configuration are found.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};

use super::{git, remove};
use crate::project::Workspace;

/// Tells which links a build or a test has followed, by their access times.
pub struct Surroundings {
    /// Each link, or the `HEAD` of a copied repository, with the real path that it stands for.
    tripwires: Vec<(PathBuf, PathBuf)>,
    /// False on a file system that records no access times.
    is_observed: bool,
}

impl Surroundings {
    /// Rebuilds the path to `workspace` below `base`, with links to all that lies beside it.
    pub fn link(base: &Path, workspace: &Path, cache: &Path) -> Result<Self> {
        let (mut real, mut copy) = (PathBuf::from("/"), base.to_owned());
        let mut tripwires = Vec::new();
        for next in workspace.iter().skip(1) {
            fs::create_dir_all(&copy)?;
            for stale in fs::read_dir(&copy)?
                .flatten()
                .filter(|link| link.file_name() != next && !real.join(link.file_name()).exists())
            {
                remove(&stale.path())?;
            }
            for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
                let (name, link) = (entry.file_name(), copy.join(entry.file_name()));
                // cargo finds the configuration above our cache by itself, and would apply it twice.
                if name != next && name != ".git" && !(name == ".cargo" && cache.starts_with(&real)) {
                    // An earlier run may have put a decoy of a `.env` file there.
                    if !link.is_symlink() {
                        remove(&link)?;
                        symlink(entry.path(), &link)?;
                    }
                    tripwires.push((link, entry.path()));
                }
            }
            git::mirror(&real, &copy)?;
            real.push(next);
            copy.push(next);
            tripwires.push((copy.with_file_name(".git").join("HEAD"), real.with_file_name(".git")));
        }
        tripwires.push((copy.join(".git/HEAD"), real.join(".git")));
        Ok(Self { tripwires, is_observed: false })
    }

    /// Forgets every access so far.
    pub fn observe(&mut self) {
        let probe = self.tripwires.iter().map(|(link, _)| link).find(|link| link.is_symlink());
        self.is_observed = probe.is_some_and(|link| {
            reset(link);
            link.exists() && is_tripped(link)
        });
        self.tripwires.iter().for_each(|(link, _)| reset(link));
    }

    /// The real paths that were read since, but for cargo's home, which holds every crate that it has fetched.
    /// Without access times, all count as read whose names stand in a path in the project's sources.
    pub fn read(&self, workspace: &Workspace) -> BTreeSet<PathBuf> {
        let sources = if self.is_observed { Vec::new() } else { workspace.sources() };
        let sources: String = sources.iter().flat_map(fs::read_to_string).collect();
        let is_named = |real: &Path| {
            let name = real.file_name().unwrap_or_default().display();
            let may_climb = sources.contains(".parent()") || sources.contains("\"..\"");
            sources.contains(&format!("../{name}")) || (may_climb && sources.contains(&format!("\"{name}")))
        };
        let read = self
            .tripwires
            .iter()
            .filter(|(link, real)| if self.is_observed { is_tripped(link) } else { is_named(real) });
        read.map(|(_, real)| real.clone()).filter(|real| !real.ends_with(".cargo")).collect()
    }
}

fn reset(link: &Path) {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: 0 },
        last_modification: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    // One that cannot be reset counts as read.
    let _ = rustix::fs::utimensat(CWD, link, &times, AtFlags::SYMLINK_NOFOLLOW);
}

fn is_tripped(link: &Path) -> bool {
    link.symlink_metadata().is_ok_and(|link| link.atime() != 0)
}
