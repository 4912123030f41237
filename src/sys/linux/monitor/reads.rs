//! Records which files of the machine the project's programs and their children look at, so that a stored verdict can rest on them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::call::Call;
use crate::sys::sandbox::{ENTRIES, Paths};
use crate::sys::system::field;

/// Their content describes the running system, or differs in every CI job. The system's packages are watched as a whole.
const PASSING: &str = "/proc /sys /dev /run /lib /lib64 /usr/lib /usr/lib64 /usr/share /etc/ld.so.cache \
    /etc/hosts /etc/hostname /etc/resolv.conf /etc/machine-id";

/// Recording more calls than these slows a test down enough to matter.
const CHEAP_CALLS: usize = 1000;

/// Its clones share the record.
#[derive(Clone)]
pub struct Reads {
    /// The scratch copy with its build folder, and the temporary folder in which doctests are built.
    own: Arc<[PathBuf]>,
    ignored: Arc<[PathBuf]>,
    record: Arc<Mutex<Record>>,
}

#[derive(Default)]
struct Record {
    files: BTreeSet<PathBuf>,
    calls: usize,
    is_stopped: bool,
}

impl Reads {
    pub fn new(paths: &Paths) -> Self {
        let real =
            |folders: &[PathBuf]| Vec::from_iter(folders.iter().flat_map(|folder| folder.canonicalize()));
        let own = real(&paths.writable);
        let passing = Vec::from_iter(PASSING.split_whitespace().map(PathBuf::from));
        let ignored = [own.clone(), real(&paths.surrounding), real(&paths.toolchain), passing].concat();
        Self { own: own.into(), ignored: ignored.into(), record: Arc::default() }
    }

    pub(super) fn note(&self, call: &Call) {
        let lies_in =
            |file: &Path, folders: &[PathBuf]| folders.iter().any(|folder| file.starts_with(folder));
        // cargo and the compiler look at far more, and what they need is known by other means.
        let parent = |process: &u64| field(&format!("/proc/{process}/status"), "PPid:");
        let lineage = std::iter::successors(Some(u64::from(call.thread)), parent);
        let mut programs = lineage
            .take_while(|process| *process != u64::from(std::process::id()))
            .flat_map(|process| fs::read_link(format!("/proc/{process}/exe")));
        if !programs.any(|program| lies_in(&program, &self.own)) {
            return;
        }
        let file = call.file_looked_at().filter(|file| !lies_in(file, &self.ignored));
        let mut record = self.record();
        record.files.extend(file.map(|file| if call.lists_a_folder() { file.join(ENTRIES) } else { file }));
        record.calls += 1;
    }

    /// Whether or not they exist. A folder counts only if it was listed.
    pub fn all(&self) -> BTreeSet<PathBuf> {
        self.record().files.iter().filter(|file| !file.is_dir()).cloned().collect()
    }

    pub fn is_stopped(&self) -> bool {
        self.record().is_stopped
    }

    /// Returns whether this call stopped it.
    pub fn stop_if_costly(&self) -> bool {
        let mut record = self.record();
        record.calls > CHEAP_CALLS && !std::mem::replace(&mut record.is_stopped, true)
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
