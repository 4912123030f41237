//! Lists a project's files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::sys::{self, Stamp};

/// A file, folder or link, as it was when it was listed.
pub struct Entry {
    pub path: PathBuf,
    pub stamp: Stamp,
}

/// Everything below `root` in order, but for `left_out`, caches, git's store and our own runs. Links are not followed.
pub fn list(root: &Path, left_out: &HashSet<PathBuf>) -> Vec<Entry> {
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(|entry| {
        let has = |name: &str| entry.file_type().is_dir() && entry.path().join(name).exists();
        // uv tags a Python environment as a cache, but a test that uses one does not make it again.
        let is_cache = left_out.contains(entry.path()) || (has("CACHEDIR.TAG") && !has("pyvenv.cfg"));
        !is_cache && entry.file_name() != ".git" && entry.file_name() != ".crucible"
    });
    // What cannot be read, cargo could not read either.
    let stamped = |entry: walkdir::DirEntry| {
        Some(Entry { stamp: entry.metadata().ok()?.into(), path: entry.into_path() })
    };
    entries.flatten().filter_map(stamped).collect()
}

/// The outermost files and folders that git ignores, but for the lock file.
pub fn ignored_by_git(root: &Path) -> HashSet<PathBuf> {
    let listed =
        sys::git(root, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let names = listed.ok().and_then(Result::ok).unwrap_or_default();
    names.split_terminator('\0').filter(|name| *name != "Cargo.lock").map(|name| root.join(name)).collect()
}
