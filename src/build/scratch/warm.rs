//! Starts a new scratch build from the dependencies that the user has already built.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::remove;
use crate::project::Workspace;

/// Beyond this, a target folder holds mostly old builds, and compiling afresh is the better use of disk.
const MAX_BYTES: u64 = 4 << 30;

/// Files are copied and not linked, because cargo rewrites some in place. The workspace's own
/// builds stay behind: they have the user's paths compiled in.
pub fn copy_dependencies(workspace: &Workspace, staging: &Path, target_dir: &Path) -> Result<()> {
    let built = workspace.target_dir.join("debug");
    let units = fs::read_dir(built.join(".fingerprint")).into_iter().flatten().flatten();
    let hashes: HashSet<_> = units
        .filter_map(|unit| {
            let name = unit.file_name().into_string().ok()?;
            let (package, hash) = name.rsplit_once('-')?;
            workspace.packages.iter().all(|member| member.name != package).then(|| hash.to_owned())
        })
        .collect();
    let is_dependency = |name: &str| name.split(['-', '.']).any(|part| hashes.contains(part));
    let files: Vec<_> = [".fingerprint", "build", "deps"]
        .iter()
        .flat_map(|folder| {
            let entries = WalkDir::new(built.join(folder)).min_depth(1).into_iter();
            entries
                .filter_entry(|entry| {
                    entry.depth() > 1 || is_dependency(&entry.file_name().to_string_lossy())
                })
                .flatten()
        })
        .filter(|entry| !entry.file_type().is_dir())
        .collect();
    if files.is_empty()
        || files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>()
            > MAX_BYTES
    {
        return Ok(());
    }

    // Half a copy could pass for a finished build, so it is moved into place whole or not at all.
    remove(staging)?;
    for file in &files {
        crate::sys::check_interrupt()?;
        if let Err(error) =
            copy_with_age(file.path(), &staging.join(file.path().strip_prefix(&workspace.target_dir)?))
        {
            tracing::debug!(%error, "building the dependencies afresh");
            return Ok(remove(staging)?);
        }
    }
    Ok(fs::rename(staging, target_dir)?)
}

fn copy_with_age(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if let Ok(link) = fs::read_link(from) {
        return std::os::unix::fs::symlink(link, to);
    }
    fs::copy(from, to)?;
    File::open(to)?.set_modified(fs::metadata(from)?.modified()?)
}
