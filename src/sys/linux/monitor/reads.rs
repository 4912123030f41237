//! Records which files of the machine the project's own programs look at, so that a stored verdict can rest on them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::call::Call;
use crate::sys::sandbox::Paths;

/// Their content describes the running system, or differs in every CI job. The system's packages are watched as a whole.
const PASSING: &str = "/proc /sys /dev /run /lib /lib64 /usr/lib /usr/lib64 /usr/share /etc/ld.so.cache \
    /etc/hosts /etc/hostname /etc/resolv.conf /etc/machine-id";

/// Its clones share the record.
#[derive(Clone)]
pub struct Reads {
    /// The scratch copy with its build folder, and the temporary folder in which doctests are built.
    own: Arc<[PathBuf]>,
    ignored: Arc<[PathBuf]>,
    files: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Reads {
    pub fn new(paths: &Paths) -> Self {
        let real =
            |folders: &[PathBuf]| Vec::from_iter(folders.iter().flat_map(|folder| folder.canonicalize()));
        let own = real(&paths.writable);
        let passing = Vec::from_iter(PASSING.split_whitespace().map(PathBuf::from));
        let ignored = [own.clone(), real(&paths.surrounding), real(&paths.toolchain), passing].concat();
        Self { own: own.into(), ignored: ignored.into(), files: Arc::default() }
    }

    pub(super) fn note(&self, call: &Call) {
        let lies_in =
            |file: &Path, folders: &[PathBuf]| folders.iter().any(|folder| file.starts_with(folder));
        // cargo and the compiler look at far more, and what they need is known by other means.
        let program = fs::read_link(format!("/proc/{}/exe", call.thread));
        if program.is_ok_and(|program| lies_in(&program, &self.own)) {
            self.files().extend(call.file_looked_at().filter(|file| !lies_in(file, &self.ignored)));
        }
    }

    /// Whether or not they exist. Folders are left out.
    pub fn all(&self) -> BTreeSet<PathBuf> {
        self.files().iter().filter(|file| !file.is_dir()).cloned().collect()
    }

    fn files(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
