//! Lists a project's files.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::sys::Stamp;

/// A file, folder or link, as it was when it was listed.
pub struct Entry {
    pub path: PathBuf,
    pub stamp: Stamp,
}

/// Everything below `root` in order, but for build output, git's store and our own runs. Links are not followed.
pub fn list(root: &Path, target_dir: &Path) -> Vec<Entry> {
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(|entry| {
        let is_cache = entry.path() == target_dir
            || (entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists());
        !is_cache && entry.file_name() != ".git" && entry.file_name() != ".crucible"
    });
    // What cannot be read, cargo could not read either.
    let stamped = |entry: walkdir::DirEntry| {
        Some(Entry { stamp: entry.metadata().ok()?.into(), path: entry.into_path() })
    };
    entries.flatten().filter_map(stamped).collect()
}
