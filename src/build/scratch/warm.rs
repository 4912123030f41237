//! Starts a new scratch build from the dependencies that the user has already built.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::remove;
use crate::project::Workspace;

/// Beyond this, a target folder holds mostly old builds, and compiling afresh is the better use of disk.
const MAX_BYTES: u64 = 4 << 30;

/// Files are copied and not linked, because cargo rewrites some in place. The workspace's own
/// builds stay behind: they have the user's paths compiled in.
pub fn copy_dependencies(workspace: &Workspace, staging: &Path, target_dir: &Path) -> Result<()> {
    let members = Vec::from_iter(workspace.packages.iter().map(|member| member.name.as_str()));
    let files = dependencies(&workspace.build_dir, &members);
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
            copy_with_age(file.path(), &staging.join(file.path().strip_prefix(&workspace.build_dir)?))
        {
            tracing::debug!(%error, "building the dependencies afresh");
            return Ok(remove(staging)?);
        }
    }
    Ok(fs::rename(staging, target_dir)?)
}

/// The files of all but `members` in the `debug` folders of a build folder, which has one for each target triple too.
fn dependencies(build_dir: &Path, members: &[&str]) -> Vec<DirEntry> {
    let triples = fs::read_dir(build_dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let triples = triples.filter(|folder| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().matches('-').count() >= 2)
    });
    let mut files = Vec::new();
    for built in triples.chain([build_dir.to_owned()]).map(|folder| folder.join("debug")) {
        let units = fs::read_dir(built.join(".fingerprint")).into_iter().flatten().flatten();
        let hashes: HashSet<_> = units
            .filter_map(|unit| {
                let name = unit.file_name().into_string().ok()?;
                let (package, hash) = name.rsplit_once('-')?;
                (!members.contains(&package)).then(|| hash.to_owned())
            })
            .collect();
        let is_dependency = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            // From cargo 1.100 on, all of a unit is in `build/PACKAGE/HASH`.
            let units = || fs::read_dir(entry.path()).into_iter().flatten().flatten();
            name.split(['-', '.']).any(|part| hashes.contains(part))
                || (!members.contains(&&*name)
                    && units().any(|unit| unit.path().join("fingerprint").exists()))
        };
        for folder in [".fingerprint", "build", "deps"] {
            let entries = WalkDir::new(built.join(folder)).min_depth(1).into_iter();
            let entries = entries.filter_entry(|entry| entry.depth() > 1 || is_dependency(entry)).flatten();
            files.extend(entries.filter(|entry| !entry.file_type().is_dir()));
        }
    }
    files
}

fn copy_with_age(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if let Ok(link) = fs::read_link(from) {
        return std::os::unix::fs::symlink(link, to);
    }
    fs::copy(from, to)?;
    File::open(to)?.set_modified(fs::metadata(from)?.modified()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No cargo with the new layout installs yet, so those paths are written from its source.
    #[test]
    fn dependencies_are_found_in_either_layout_and_for_any_target() {
        let of = |package: &str, hash: &str| {
            [
                format!("debug/.fingerprint/{package}-{hash}/lib"),
                format!("debug/deps/lib{package}-{hash}.rlib"),
                format!("x86_64-unknown-linux-musl/debug/build/{package}/{hash}/fingerprint/lib"),
                format!("x86_64-unknown-linux-musl/debug/build/{package}/{hash}/out/lib.rlib"),
            ]
        };
        let folder = tempfile::tempdir().unwrap();
        for file in [of("serde", "1a"), of("shop", "2b")].concat() {
            crate::text::write_atomically(&folder.path().join(file), "").unwrap();
        }
        let mut found =
            Vec::from_iter(dependencies(folder.path(), &["shop"]).into_iter().map(DirEntry::into_path));
        found.sort();
        assert_eq!(found, of("serde", "1a").map(|file| folder.path().join(file)));
    }
}
