//! Hashes of files and folders.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::project::inventory::{self, Entry};
use crate::sys::{self, Stamp};
use crate::text;

/// A larger file goes by its stamp, and so do the files of a folder outside the project that has more entries.
const HASHED_BYTES: u64 = 16 << 20;
const HASHED_ENTRIES: usize = 2000;

/// Hashes files, and remembers each hash for as long as the file's stamp is the same.
pub struct FileHasher {
    record: PathBuf,
    known: HashMap<u64, u64>,
    used: RefCell<HashMap<u64, u64>>,
}

impl FileHasher {
    pub fn open(record: PathBuf) -> Self {
        let known = fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { record, known: known.unwrap_or_default(), used: RefCell::default() }
    }

    /// A failure only costs time.
    pub fn save(&self) {
        if *self.used.borrow() != self.known {
            let _ = serde_json::to_vec(&self.used).map(|bytes| fs::write(&self.record, bytes));
        }
    }

    pub fn entry(&self, Entry { path, stamp }: &Entry) -> u64 {
        let key = sys::fingerprint((path, stamp));
        if stamp.kind.is_symlink() {
            return sys::fingerprint(fs::read_link(path).ok());
        } else if !stamp.kind.is_file() {
            return 0;
        } else if stamp.len > HASHED_BYTES {
            return key;
        }
        let read = || {
            let hash = sys::fingerprint((fs::read(path).ok(), stamp.mode & 0o100));
            // A file that changes under our hands matches no other run's.
            if Stamp::of(path) == Some(*stamp) { hash } else { fastrand::u64(..) }
        };
        let hash = self.known.get(&key).copied().unwrap_or_else(read);
        self.used.borrow_mut().extend(stamp.is_settled().then_some((key, hash)));
        hash
    }

    /// A fingerprint of a file or folder outside the project. For a `.git` folder, it covers the current commit.
    pub fn outside(&self, path: &Path) -> String {
        self.outside_as_of(path, None)
    }

    /// If a file has changed since `start`, a run may have seen either content, so the result matches no other.
    pub fn outside_as_of(&self, path: &Path, start: Option<SystemTime>) -> String {
        if let Some(checkout) = path.parent().filter(|_| path.ends_with(".git")) {
            let commit = sys::git(checkout, &["log", "--max-count=1", "--decorate", "--format=%H %D"]);
            return text::sha256(format!("{:?}", commit.ok()));
        } else if let Some(folder) = path.parent().filter(|_| path.ends_with(sys::ENTRIES)) {
            let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
            return text::sha256(format!("{:?}", BTreeSet::from_iter(names)));
        }
        let entries = with_linked(path);
        if entries.is_empty() {
            return "absent".to_owned();
        }
        let is_newer = |entry: &Entry| start.is_some_and(|start| entry.stamp.has_changed_since(start));
        if entries.iter().filter(|entry| !entry.stamp.kind.is_dir()).any(is_newer) {
            return fastrand::u64(..).to_string();
        }
        let is_small = entries.len() <= HASHED_ENTRIES;
        let hash = |entry: &Entry| if is_small { self.entry(entry) } else { sys::fingerprint(entry.stamp) };
        text::sha256(String::from_iter(
            entries.iter().map(|entry| format!("{:?} {}\n", entry.path, hash(entry))),
        ))
    }
}

/// All that is at or below a path, and behind the links there.
fn with_linked(path: &Path) -> Vec<Entry> {
    let (mut entries, mut seen, mut queue) = (Vec::new(), BTreeSet::<PathBuf>::new(), vec![path.to_owned()]);
    while let Some(next) = queue.pop() {
        let is_new = |real: &PathBuf| !seen.iter().any(|old| real.starts_with(old) || old.starts_with(real));
        let Some(real) = next.canonicalize().ok().filter(is_new) else { continue };
        let below = inventory::list(&real, &[real.join("target")].into());
        queue
            .extend(below.iter().filter(|entry| entry.stamp.kind.is_symlink()).map(|link| link.path.clone()));
        entries.extend(
            below.into_iter().chain(Stamp::of(&real).map(|stamp| Entry { path: real.clone(), stamp })),
        );
        seen.insert(real);
    }
    entries
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_file_that_changed_during_a_run_matches_no_later_run() {
        let folder = tempfile::tempdir().unwrap();
        let (hasher, file) = (FileHasher::open(folder.path().join("record")), folder.path().join("fixture"));
        fs::write(&file, "saved").unwrap();
        let (now, minute) = (SystemTime::now(), Duration::from_secs(60));
        assert_eq!(hasher.outside_as_of(&file, Some(now + minute)), hasher.outside(&file));
        assert_ne!(hasher.outside_as_of(&file, Some(now - minute)), hasher.outside(&file));
    }
}
