//! Keeps the copy equal to the user's tree.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;
use std::{fs, io};

use anyhow::{Context, Result};

use super::changes::Changes;
use super::git;
use crate::project::{Workspace, is_rust};
use crate::sys::{self, Stamp};

/// A larger file is copied again rather than compared, unless it is a source, whose age cargo goes by.
const COMPARED_BYTES: u64 = 64 << 20;

pub struct Mirror {
    pub from: PathBuf,
    pub to: PathBuf,
    pub to_target: PathBuf,
    /// The user's files when the run began, by their paths from the root.
    listed: HashMap<PathBuf, Stamp>,
    has_drifted: AtomicBool,
}

impl Mirror {
    pub fn new(workspace: &Workspace, to: PathBuf, to_target: PathBuf) -> Self {
        let entries = workspace.inventory().iter();
        let listed = entries.filter_map(|entry| {
            Some((entry.path.strip_prefix(&workspace.root).ok()?.to_owned(), entry.stamp))
        });
        Self {
            from: workspace.root.clone(),
            to,
            to_target,
            listed: listed.collect(),
            has_drifted: AtomicBool::new(false),
        }
    }

    /// Makes the copy equal to the original. Unchanged files keep their age, so cargo keeps their builds.
    /// `record` is a file that remembers which pairs were equal, so that they need not be read again.
    pub fn sync(&self, workspace: &Workspace, changes: &Changes, record: &Path) -> Result<()> {
        for copy in changes.paths().filter(|copy| !copy.starts_with(&self.to_target)) {
            let path = copy.strip_prefix(&self.to)?;
            if !self.listed.contains_key(path) && Stamp::of(&self.from.join(path)).is_none() {
                remove(copy)?;
            }
        }
        git::mirror(&self.from, &self.to)?;
        let were_equal: HashSet<u64> =
            fs::read(record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let (mut are_equal, mut is_relinked) = (HashSet::new(), false);
        for entry in workspace.inventory() {
            sys::check_interrupt()?;
            let path = entry.path.strip_prefix(&self.from)?;
            let copy = self.to.join(path);
            let pair = |of_copy: Option<Stamp>| sys::fingerprint((path, entry.stamp, of_copy));
            let before = pair(changes.stamp(&copy));
            if were_equal.contains(&before) {
                are_equal.insert(before);
                continue;
            }
            let old_link = entry.stamp.kind.is_symlink().then(|| fs::read_link(&copy).ok()).flatten();
            self.copy(path)?;
            is_relinked |= old_link.is_some_and(|old| fs::read_link(&copy).ok() != Some(old));
            if entry.stamp.kind.is_dir() {
                git::mirror(&entry.path, &copy)?;
            // A source is always compared, since it may still hold a mutant.
            } else if entry.stamp.is_settled() && !is_rust(path) {
                are_equal.insert(pair(Stamp::of(&copy)));
            }
        }
        // cargo goes by the age of a link's target, which may be older than the last build.
        if is_relinked {
            for (source, _) in self.listed.iter().filter(|(path, it)| is_rust(path) && it.kind.is_file()) {
                fs::File::open(self.to.join(source))
                    .iter()
                    .try_for_each(|it| it.set_modified(SystemTime::now()))?;
            }
        }
        if are_equal != were_equal {
            fs::write(record, serde_json::to_vec(&are_equal)?)?;
        }
        Ok(())
    }

    /// Whether the copy has taken in a file that the user changed after the run began.
    pub fn has_drifted(&self) -> bool {
        self.has_drifted.load(Relaxed)
    }

    /// The copy's path for a file that we may write or remove. Each link on the way that leaves the
    /// copy becomes a folder of links first, so that nothing is written through it.
    pub fn make_way(&self, path: &Path) -> Result<PathBuf> {
        // Above the copy are folders of ours, as many as above the project. Their entries are links.
        let above = path.parent().filter(|way| way.iter().all(|name| name == ".."));
        if above.is_some_and(|way| way.iter().count() < self.from.iter().count()) {
            return Ok(self.to.join(path));
        }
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

    /// Makes one entry of the copy equal to the original's, or absent like it.
    pub fn copy(&self, path: &Path) -> Result<()> {
        let (from, to) = (self.from.join(path), self.to.join(path));
        let copy = || -> io::Result<()> {
            let Some(original) = Stamp::of(&from) else { return remove(&to) };
            let present = Stamp::of(&to);
            if original.kind.is_dir() {
                if !present.is_some_and(|present| present.kind.is_dir()) {
                    remove(&to)?;
                    fs::create_dir(&to)?;
                }
            } else if original.kind.is_symlink() {
                let link = fs::read_link(&from)?;
                let link = link.strip_prefix(&self.from).map_or(link.clone(), |inside| self.to.join(inside));
                if fs::read_link(&to).ok().as_ref() != Some(&link) {
                    remove(&to)?;
                    symlink(link, &to)?;
                }
            } else if original.kind.is_file() && fs::File::open(&from).is_ok() {
                let is_same = present
                    .is_some_and(|present| (present.len, present.mode) == (original.len, original.mode))
                    && (original.len <= COMPARED_BYTES || is_rust(path))
                    && fs::read(&from).ok() == fs::read(&to).ok();
                if !is_same {
                    remove(&to)?;
                    fs::copy(&from, &to)?;
                    // Some systems copy the age too, and cargo would take the file for unchanged.
                    fs::File::open(&to)?.set_modified(SystemTime::now())?;
                }
            }
            Ok(())
        };
        copy().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
        let was_file = self.listed.get(path).filter(|listed| !listed.kind.is_dir());
        self.has_drifted.fetch_or(was_file.is_some_and(|listed| Stamp::of(&from) != Some(*listed)), Relaxed);
        Ok(())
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
