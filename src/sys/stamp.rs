//! Tells that a file has changed without reading it.

use std::fs::{FileType, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The coarsest clock that a file system in use has.
const CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Stamp {
    pub kind: FileType,
    pub len: u64,
    pub mode: u32,
    inode: u64,
    modified: (i64, i64),
    /// Unlike `modified`, no program can set it.
    changed: (i64, i64),
}

impl Stamp {
    /// None if nothing is there. A link is not followed.
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(Self::from)
    }

    pub fn has_changed_since(&self, time: SystemTime) -> bool {
        self.changed_at() > time
    }

    fn changed_at(&self) -> SystemTime {
        let (seconds, nanos) = self.changed;
        SystemTime::UNIX_EPOCH
            + Duration::from_secs(seconds.unsigned_abs())
            + Duration::from_nanos(nanos.unsigned_abs())
    }

    /// Whether any further write must change the stamp, which one within the same tick of the clock may not.
    pub fn is_settled(&self) -> bool {
        self.changed_at().elapsed().is_ok_and(|age| age > CLOCK_TICK + Duration::from_secs(1))
    }
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        Self {
            kind: file.file_type(),
            len: file.len(),
            mode: file.mode(),
            inode: file.ino(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}

/// A short key for stamps and paths that are remembered between runs.
pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A mark of one file or folder that lasts through a move, but that no copy, archive or commit can carry.
pub fn identity(file: &Metadata) -> String {
    crate::text::sha256(format!("{} {:?}", file.ino(), file.created().ok()))
}
