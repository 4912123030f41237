//! Gives the copy a git store of its own, which borrows the user's objects and can change nothing of theirs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::remove;
use crate::sys;

/// What it takes to name a commit and to tell what has changed since. Hooks stay behind.
const COPIED: [&str; 8] =
    ["HEAD", "config", "index", "sharedindex", "packed-refs", "refs", "reftable", "shallow"];
/// Settings that lead back to the user's folders, or hold a token.
const DROPPED: [&str; 5] = ["worktree", "bare", "fsmonitor", "hookspath", "extraheader"];

/// `from` and `to` are folders that may be checkouts. Unchanged files keep their age, since build scripts watch them.
pub fn mirror(from: &Path, to: &Path) -> Result<()> {
    let store = to.join(".git");
    let write = || -> std::io::Result<()> {
        let Some(files) = contents(from) else { return remove(&store) };
        let is_wanted = |entry: &walkdir::DirEntry| {
            let path = entry.path().strip_prefix(&store).unwrap_or(entry.path());
            match files.range(path.to_owned()..).next() {
                Some((file, bytes)) if file == path => {
                    entry.file_type().is_file() && fs::read(entry.path()).is_ok_and(|held| held == *bytes)
                }
                next => entry.file_type().is_dir() && next.is_some_and(|(file, _)| file.starts_with(path)),
            }
        };
        for entry in WalkDir::new(&store).follow_root_links(false).contents_first(true).into_iter().flatten()
        {
            if !is_wanted(&entry) {
                remove(entry.path())?;
            }
        }
        fs::create_dir_all(store.join("refs"))?;
        for (file, bytes) in
            files.iter().map(|(path, bytes)| (store.join(path), bytes)).filter(|(file, _)| !file.exists())
        {
            fs::create_dir_all(file.parent().unwrap_or(&store))?;
            fs::write(file, bytes)?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", store.display()))
}

/// Commits some files in the store that [`mirror`] has made in `checkout`. Git's complaint, if it has one.
pub fn commit(checkout: &Path, files: &[PathBuf]) -> Result<Option<String>> {
    let settings = [
        "core.hooksPath=/dev/null",
        "commit.gpgSign=false",
        "gc.auto=0",
        "maintenance.auto=false",
        "user.name=crucible",
        "user.email=crucible@localhost",
    ];
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    for command in [&["add", "--force"][..], &["commit", "--allow-empty", "--message=Plant a defect"]] {
        let mut args = vec!["--git-dir=.git", "--work-tree=.", "--literal-pathspecs"];
        args.extend(settings.iter().flat_map(|setting| ["-c", setting]));
        args.extend(command.iter().copied().chain(["--"]).chain(files.iter().map(|file| &**file)));
        let done = sys::git(checkout, &args);
        sys::check_interrupt()?;
        if let Err(complaint) = done.unwrap_or_else(|error| Err(format!("{error:#}"))) {
            return Ok(Some(complaint));
        }
    }
    Ok(None)
}

/// None where there is no checkout. That of a submodule or a linked work tree is kept elsewhere.
fn contents(checkout: &Path) -> Option<BTreeMap<PathBuf, Vec<u8>>> {
    let own = match fs::read_to_string(checkout.join(".git")) {
        Ok(pointer) => checkout.join(pointer.strip_prefix("gitdir:")?.trim()),
        Err(_) => Some(checkout.join(".git")).filter(|store| store.is_dir())?,
    };
    let common = fs::read_to_string(own.join("commondir")).map_or(own.clone(), |path| own.join(path.trim()));
    let mut files = BTreeMap::new();
    for store in [&common, &own] {
        let is_copied = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !name.ends_with(".lock")
                && (entry.depth() > 1 || COPIED.contains(&name.split('.').next().unwrap_or("")))
        };
        let entries = WalkDir::new(store).min_depth(1).into_iter().filter_entry(is_copied).flatten();
        for file in entries.map(walkdir::DirEntry::into_path).chain([store.join("info/exclude")]) {
            if let (Ok(path), Ok(bytes)) = (file.strip_prefix(store), fs::read(&file)) {
                files.insert(path.to_owned(), bytes);
            }
        }
    }
    files.remove(Path::new("config.worktree"));
    if let Some(config) = files.get_mut(Path::new("config")) {
        let is_kept = |line: &&str| {
            !DROPPED.contains(&line.split('=').next().unwrap_or("").trim().to_lowercase().as_str())
        };
        *config =
            String::from_utf8_lossy(config).split_inclusive('\n').filter(is_kept).collect::<String>().into();
    }
    let objects = common.join("objects").canonicalize().unwrap_or_default();
    files.insert("objects/info/alternates".into(), [objects.as_os_str().as_encoded_bytes(), b"\n"].concat());
    Some(files)
}
