//! Notices what comes, goes or changes in the copy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::sys::{Stamp, Watcher};

/// How far below the build folder tests are watched. They may write there, as in `CARGO_TARGET_TMPDIR`.
const TARGET_DEPTH: usize = 4;

pub struct Changes {
    root: PathBuf,
    target_dir: PathBuf,
    /// A folder's stamp also shows a file that came and went.
    stamps: BTreeMap<PathBuf, Stamp>,
    /// Without one, every look walks the whole copy.
    watcher: Option<Watcher>,
    unreported: BTreeMap<PathBuf, Change>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Added,
    AlteredOrRemoved,
}

impl Changes {
    pub fn watch(root: &Path, target_dir: &Path) -> Self {
        let mut changes = Self {
            root: root.to_owned(),
            target_dir: target_dir.to_owned(),
            stamps: BTreeMap::new(),
            watcher: Watcher::new(),
            unreported: BTreeMap::new(),
        };
        changes.stamps = changes.scan(root);
        changes
    }

    /// All entries as they were last seen, folders before their contents.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.stamps.keys()
    }

    pub fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.stamps.get(path).copied()
    }

    pub fn are_any(&mut self) -> bool {
        self.look();
        !self.unreported.is_empty()
    }

    /// What has changed since the last call, folders before their contents.
    pub fn take(&mut self) -> BTreeMap<PathBuf, Change> {
        self.look();
        std::mem::take(&mut self.unreported)
    }

    fn look(&mut self) {
        let touched = self.watcher.as_mut().and_then(Watcher::touched);
        let mut last: Option<PathBuf> = None;
        for top in touched.unwrap_or_else(|| [self.root.clone()].into()) {
            if last.as_ref().is_some_and(|last| top.starts_with(last)) {
                continue;
            }
            let mut now = self.scan(&top);
            let below = self.stamps.range(top.clone()..).take_while(|(path, _)| path.starts_with(&top));
            let gone: Vec<_> =
                below.map(|(path, _)| path.clone()).filter(|path| !now.contains_key(path)).collect();
            let parent = top.parent().filter(|parent| self.stamps.contains_key(*parent));
            now.extend(parent.and_then(|parent| Some((parent.to_owned(), Stamp::of(parent)?))));
            for path in gone {
                self.stamps.remove(&path);
                self.unreported.entry(path).or_insert(Change::AlteredOrRemoved);
            }
            for (path, stamp) in now {
                match self.stamps.insert(path.clone(), stamp) {
                    None => _ = self.unreported.entry(path).or_insert(Change::Added),
                    Some(old) if old != stamp => {
                        _ = self.unreported.entry(path).or_insert(Change::AlteredOrRemoved)
                    }
                    Some(_) => {}
                }
            }
            last = Some(top);
        }
    }

    /// Stamps an entry and all below it, and watches the folders.
    fn scan(&mut self, top: &Path) -> BTreeMap<PathBuf, Stamp> {
        let mut stamps = BTreeMap::new();
        let mut entries = WalkDir::new(top).follow_root_links(false).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let is_folder = entry.file_type().is_dir();
            if !self.is_watched(entry.path()) {
                if is_folder {
                    entries.skip_current_dir();
                }
                continue;
            }
            self.watcher.take_if(|watcher| is_folder && !watcher.watch(entry.path()));
            stamps.extend(Stamp::of(entry.path()).map(|stamp| (entry.into_path(), stamp)));
        }
        stamps
    }

    /// A test may build a fixture in a `target` of its own, but cannot hide any other folder.
    fn is_watched(&self, path: &Path) -> bool {
        match path.strip_prefix(&self.target_dir).map(|inside| inside.iter().count()) {
            Ok(1) => !is_cargos(path),
            Ok(depth) => depth <= TARGET_DEPTH,
            Err(_) if path == self.root => true,
            Err(_) => {
                !(path.ends_with(".git") || (path.ends_with("target") && path.join("CACHEDIR.TAG").exists()))
            }
        }
    }
}

/// Whether an entry at the top of a build folder is cargo's own.
pub fn is_cargos(entry: &Path) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || name == "debug"
        // A profile's folder, or that of a target triple. From cargo 1.100 on there is no `deps`.
        || ["deps", ".cargo-lock", "debug/deps", "debug/build", "CACHEDIR.TAG"].iter().any(|inside| entry.join(inside).exists())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_same_changes_are_seen_with_a_watcher_and_without() {
        for has_watcher in [true, false] {
            let root = tempfile::tempdir().unwrap();
            let at = |path: &str| root.path().join(path);
            let write = |path: &str, text: &str| crate::text::write_atomically(&at(path), text).unwrap();
            ["data/old", "data/kept", "gone/file", "target/debug/x"]
                .into_iter()
                .for_each(|path| write(path, ""));
            let mut changes = Changes::watch(root.path(), &at("target"));
            changes.watcher.take_if(|_| !has_watcher);
            write("target/debug/y", "cargo's own");
            assert!(!changes.are_any());

            fs::write(at("data/old"), "longer").unwrap();
            fs::remove_dir_all(at("gone")).unwrap();
            write("new/deep/file", "");
            let seen = changes.take();
            let of = |path| seen.get(&at(path)).copied();
            assert_eq!(["data/old", "gone/file"].map(of), [Some(Change::AlteredOrRemoved); 2]);
            assert_eq!(["new/deep/file", "data/kept"].map(of), [Some(Change::Added), None]);
            fs::write(at("new/deep/file"), "again").unwrap();
            assert_eq!(Vec::from_iter(changes.take().into_keys()), [at("new/deep/file")]);
        }
    }
}
