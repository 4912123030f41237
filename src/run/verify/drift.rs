//! Whether a file that tests may read, such as a fixture, is no longer as a run found it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::project::inventory;
use crate::run::meta;
use crate::store::{Meta, RunFolder};
use crate::sys::{self, Stamp};

/// Such as "data/cases.txt has changed". Sources and the files in `patched` do not count.
pub fn first(meta: &Meta, root: &Path, folder: &RunFolder, patched: &[&str]) -> Option<String> {
    // The commit goes first, since the run's hash also covers ignored files, which no other checkout shares.
    let Some(changed) = changed_since_commit(meta, root) else {
        if meta.clean_commit().is_some() && meta.other_files_sha256.is_none() {
            return Some("git lacks the run's commit, so a file that tests read may have changed".to_owned());
        }
        let is_same = meta::has_the_same_other_files(meta, root, folder, patched);
        return (!is_same).then(|| "a file that tests may read has changed".to_owned());
    };
    let counts = |file: &&String| {
        !meta.source_hashes.contains_key(*file)
            && !patched.contains(&file.as_str())
            && !root.join(file).starts_with(folder.path())
    };
    let first = changed.iter().find(counts).cloned().or_else(|| ignored_and_newer(meta, root));
    first.map(|file| format!("{file} has changed"))
}

/// A file that has changed since the run began, if git ignores it or its folder and a source names that.
fn ignored_and_newer(meta: &Meta, root: &Path) -> Option<String> {
    let (start, quoted) = (humantime::parse_rfc3339(&meta.started_at).ok()?, meta::quoted_names(meta, root));
    let is_named = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name != "target" && quoted.contains(&*name)
    };
    let named = BTreeSet::from_iter(inventory::ignored_by_git(root).into_iter().filter(is_named));
    let mut files = named.iter().flat_map(WalkDir::new).flatten().map(DirEntry::into_path);
    let newer = files.find(|file| Stamp::of(file).is_some_and(|stamp| stamp.has_changed_since(start)))?;
    Some(newer.strip_prefix(root).ok()?.display().to_string())
}

/// The tracked files, from `root`. None if the run was not of a commit that git has here.
fn changed_since_commit(meta: &Meta, root: &Path) -> Option<Vec<String>> {
    let commit = meta.clean_commit()?;
    let git = |args: &[&str]| sys::git(root, args).ok()?.ok();
    let committed = git(&[
        "diff",
        "--name-only",
        "-z",
        "--relative",
        "--no-renames",
        "--end-of-options",
        commit,
        "HEAD",
        "--",
    ])?;
    let status = git(&["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "."])?;
    // Each entry has two letters, a space, and a path from the repository's root.
    let edited =
        status.split_terminator('\0').filter_map(|entry| entry.get(3..)?.strip_prefix(&meta.repo_prefix));
    Some(committed.split_terminator('\0').chain(edited).map(str::to_owned).collect())
}
