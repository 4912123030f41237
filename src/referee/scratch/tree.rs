//! Copies a source tree, and notices and undoes what tests do to the copy.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::git;

/// Larger files are compared by size and age alone, except sources, which may still hold a mutant.
const COMPARED_BYTES: u64 = 1 << 20;
/// The age of a file that we copied ends in these nanoseconds, until something else writes to it.
const SIGNATURE: i64 = 77_777;
const SIGNED_DIGITS: i64 = 100_000;

/// Everything below `root` but build output, git's store and our own runs. Links are not followed.
pub fn walk<'a>(
    root: &Path,
    target_dir: &'a Path,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<'a> {
    WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(move |entry| {
        let is_cache = entry.path() == target_dir
            || (entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists());
        !is_cache && entry.file_name() != ".git" && entry.file_name() != ".crucible"
    })
}

pub struct Mirror {
    pub from: PathBuf,
    pub from_target: PathBuf,
    pub to: PathBuf,
    pub to_target: PathBuf,
}

/// The size and change time of each entry. A folder's shows a file that came and went.
#[derive(Default, PartialEq)]
pub struct Snapshot(BTreeMap<PathBuf, (u64, i64, i64)>);

impl Mirror {
    /// Makes the copy equal to the original. Unchanged files keep their age, so cargo keeps their builds.
    pub fn sync(&self) -> Result<()> {
        fs::create_dir_all(&self.to)?;
        let copies: Vec<_> = self.walk_copy().collect();
        for copy in copies.iter().rev() {
            let path = copy.path().strip_prefix(&self.to)?;
            if self.from.join(path).symlink_metadata().is_err() {
                remove(copy.path())?;
            }
        }
        git::mirror(&self.from, &self.to)?;
        // What cannot be read, cargo could not read either.
        for entry in walk(&self.from, &self.from_target).flatten() {
            crate::process::check_interrupt()?;
            let path = entry.path().strip_prefix(&self.from)?;
            self.copy(path)?;
            if entry.file_type().is_dir() {
                git::mirror(entry.path(), &self.to.join(path))?;
            }
        }
        Ok(())
    }

    /// The copy's path for a file that we may write or remove. Each link on the way that leaves the
    /// copy becomes a folder of links first, so that nothing is written through it.
    pub fn make_way(&self, path: &Path) -> Result<PathBuf> {
        let mut folder = self.to.clone();
        for name in path.parent().unwrap_or(path) {
            folder.push(name);
            let leaves =
                folder.canonicalize().ok().filter(|real| !real.starts_with(&self.to) || !real.is_dir());
            if leaves.is_some() || !folder.exists() {
                anyhow::ensure!(name != "..", "{} lies outside the project", path.display());
                remove(&folder)?;
                fs::create_dir(&folder)?;
            }
            for entry in leaves.iter().flat_map(fs::read_dir).flatten() {
                let entry = entry?;
                symlink(entry.path(), folder.join(entry.file_name()))?;
            }
        }
        Ok(self.to.join(path))
    }

    /// A test may build a fixture in a `target` of its own, but cannot hide any other folder from us.
    fn walk_copy(&self) -> impl Iterator<Item = DirEntry> {
        let is_seen = |entry: &DirEntry| {
            let is_build = entry.file_name() == "target" && entry.path().join("CACHEDIR.TAG").exists();
            !is_build && entry.path() != self.to_target && entry.file_name() != ".git"
        };
        WalkDir::new(&self.to).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_seen).flatten()
    }

    /// Makes one entry of the copy equal to the original's, or absent like it.
    pub fn copy(&self, path: &Path) -> Result<()> {
        let (from, to) = (self.from.join(path), self.to.join(path));
        let copy = || -> io::Result<()> {
            let Ok(original) = from.symlink_metadata() else { return remove(&to) };
            let present = to.symlink_metadata().ok();
            if original.is_dir() {
                if !present.is_some_and(|present| present.is_dir()) {
                    remove(&to)?;
                    fs::create_dir(&to)?;
                }
            } else if original.is_symlink() {
                let link = fs::read_link(&from)?;
                let link = link.strip_prefix(&self.from).map_or(link.clone(), |inside| self.to.join(inside));
                if fs::read_link(&to).ok().as_ref() != Some(&link) {
                    remove(&to)?;
                    symlink(link, &to)?;
                }
            } else if original.is_file()
                && fs::File::open(&from).is_ok()
                && !present.is_some_and(|present| same(&from, &original, &to, &present))
            {
                remove(&to)?;
                fs::copy(&from, &to)?;
                // Some systems copy the age too, and cargo would take the file for unchanged.
                fs::File::open(&to)?.set_modified(signed_now())?;
            }
            Ok(())
        };
        copy().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
    }

    pub fn snapshot(&self) -> Snapshot {
        let below = self.walk_copy().map(DirEntry::into_path);
        let stamp = |path: PathBuf| {
            let metadata = path.symlink_metadata().ok()?;
            Some((
                path.strip_prefix(&self.to).ok()?.to_owned(),
                (metadata.len(), metadata.ctime(), metadata.ctime_nsec()),
            ))
        };
        // Tests may also write beside cargo's output, as in `CARGO_TARGET_TMPDIR`.
        let in_target = WalkDir::new(&self.to_target)
            .follow_root_links(false)
            .min_depth(1)
            .max_depth(4)
            .into_iter()
            .filter_entry(|entry| entry.depth() > 1 || !is_cargos(entry));
        let all = [self.to.clone(), self.to_target.clone()]
            .into_iter()
            .chain(below)
            .chain(in_target.flatten().map(DirEntry::into_path));
        Snapshot(all.filter_map(stamp).collect())
    }
}

impl Snapshot {
    /// What came, went or changed since `earlier`, folders before their contents.
    pub fn changes_since(&self, earlier: &Snapshot) -> Vec<PathBuf> {
        let paths =
            self.0.keys().chain(earlier.0.keys()).filter(|path| self.0.get(*path) != earlier.0.get(*path));
        paths.cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }
}

/// Whether an entry at the top of a build folder is cargo's own.
pub fn is_cargos(entry: &DirEntry) -> bool {
    let has = |name| entry.path().join(name).exists();
    entry.file_name().to_string_lossy().starts_with('.')
        || entry.file_name() == "debug"
        || has("deps")
        || has("debug/deps")
}

fn signed_now() -> SystemTime {
    let now = SystemTime::now();
    let nanos = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    now - Duration::from_nanos((i64::from(nanos) - SIGNATURE).rem_euclid(SIGNED_DIGITS).unsigned_abs())
}

fn same(from: &Path, original: &Metadata, to: &Path, copy: &Metadata) -> bool {
    copy.is_file()
        && (original.len(), original.mode()) == (copy.len(), copy.mode())
        && if original.len() > COMPARED_BYTES && from.extension().is_none_or(|extension| extension != "rs") {
            copy.mtime_nsec() % SIGNED_DIGITS == SIGNATURE
                && (original.ctime(), original.ctime_nsec()) < (copy.mtime(), copy.mtime_nsec())
        } else {
            fs::read(from).ok() == fs::read(to).ok()
        }
}

/// Removes a file, link or folder if it is there, and never what a link points to.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            // A test may leave a folder that cannot be written or listed.
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
