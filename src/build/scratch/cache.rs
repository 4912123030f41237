//! The folder in which copies are kept between runs, and its bounds.

use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::remove;
use crate::error::usage;
use crate::text;

const FOLDER_VARIABLE: &str = "CRUCIBLE_CACHE_DIR";
pub const SIZE_VARIABLE: &str = "CRUCIBLE_CACHE_GIB";
const USUAL_GIB: f64 = 20.0;
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// Names the workspace that a home belongs to; its age is that of the last use.
const ORIGIN: &str = "crucible-origin";
/// The home's bytes when they were last counted.
const SIZE: &str = "size";
/// A link to the run's temporary folder, which only a run that was killed leaves behind.
pub(super) const TEMP: &str = "temp";
const VERDICTS: &str = "verdicts";
const TEMP_PREFIX: &str = "crucible-";

pub struct Cache {
    pub folder: PathBuf,
    /// The most bytes that it holds when a run begins.
    pub limit: u64,
}

/// What one run has to itself.
pub struct Home {
    pub path: PathBuf,
    pub temp: TempDir,
    _lock: File,
}

#[derive(Default)]
pub struct Cleaned {
    pub bytes: u64,
    /// How many copies were left in place because a run is using them.
    pub busy: usize,
}

struct Entry {
    path: PathBuf,
    origin: PathBuf,
    used: SystemTime,
}

impl Cache {
    /// The text of a `CACHEDIR.TAG`.
    pub const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

    pub fn open() -> Result<Self> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let usual =
            set("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let folder = set(FOLDER_VARIABLE)
            .map(PathBuf::from)
            .or(usual.map(|cache| cache.join("crucible")))
            .with_context(|| format!("there is no home folder; set {FOLDER_VARIABLE}"))?;
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        let folder = made.and_then(|()| folder.canonicalize()).with_context(|| {
            format!("cannot make {}; set {FOLDER_VARIABLE} to a writable folder", folder.display())
        })?;
        let gib = set(SIZE_VARIABLE).map_or(Some(USUAL_GIB), |gib| gib.to_str()?.trim().parse().ok());
        let Some(gib) = gib.filter(|gib| *gib > 0.0) else {
            usage!("{SIZE_VARIABLE} must be a number of GiB above 0, such as {USUAL_GIB}");
        };
        Ok(Self { folder, limit: (gib * f64::from(1 << 30)) as u64 })
    }

    /// The first home of this workspace that no other run is using.
    pub fn claim(&self, workspace: &Path) -> Result<Home> {
        self.prune(workspace);
        let origin = workspace.as_os_str().as_encoded_bytes();
        for slot in 0.. {
            let path = self.folder.join(format!("{}-{slot}", key(workspace)));
            let Some(lock) = lock(&path).with_context(|| format!("cannot lock {}", path.display()))? else {
                continue;
            };
            remove_temp(&path)?;
            text::write_atomically(&path.join(ORIGIN), origin)?;
            // Keeps backups out, and ourselves where the cache lies inside a project.
            text::write_atomically(&path.join("CACHEDIR.TAG"), Self::TAG)?;
            remove(&path.join(SIZE))?;
            let temp = tempfile::Builder::new().prefix(TEMP_PREFIX).tempdir();
            let temp = temp.context("cannot make a temporary folder; check TMPDIR")?;
            symlink(temp.path(), path.join(TEMP))?;
            return Ok(Home { path, temp, _lock: lock });
        }
        unreachable!("there is always another slot")
    }

    /// Where fetched trees are kept. All in it may be removed, so no user's folder must have its name.
    pub(super) fn subjects(&self) -> PathBuf {
        self.folder.join("crucible-fetched")
    }

    /// Where the verdicts on one workspace are stored.
    pub fn verdicts(&self, workspace: &Path) -> PathBuf {
        self.folder.join(VERDICTS).join(key(workspace))
    }

    /// Removes the copies, the checkouts and the stored verdicts of one workspace, or of all.
    pub fn clean(&self, workspace: Option<&Path>) -> Result<Cleaned> {
        let mut cleaned = Cleaned::default();
        let checkouts = workspace.map(|root| self.own_checkouts(root)).unwrap_or_default();
        let is_meant = |entry: &&Entry| {
            workspace.is_none_or(|root| entry.origin == root)
                || checkouts.iter().any(|tree| entry.origin.starts_with(tree))
        };
        for entry in self.entries().iter().filter(is_meant) {
            let bytes = entry.size();
            if entry.remove().with_context(|| format!("cannot remove {}", entry.path.display()))? {
                cleaned.bytes += bytes;
            } else {
                cleaned.busy += 1;
            }
        }
        let stores = fs::read_dir(self.folder.join(VERDICTS))
            .into_iter()
            .flatten()
            .flatten()
            .map(|store| store.path());
        stores
            .filter(|store| is_store(store) && workspace.is_none_or(|root| *store == self.verdicts(root)))
            .try_for_each(|store| remove(&store))?;
        // A run that uses one checkout may be about to use another.
        if cleaned.busy == 0 {
            for tree in &checkouts {
                cleaned.bytes += bytes_in(tree);
                self.discard(tree).with_context(|| format!("cannot remove {}", tree.display()))?;
            }
            if workspace.is_none() {
                cleaned.bytes += bytes_in(&self.subjects());
                remove(&self.subjects())?;
            }
        }
        // This fails, as it should, while another workspace has verdicts there.
        let _ = fs::remove_dir(self.folder.join(VERDICTS));
        Ok(cleaned)
    }

    /// Keeps what was used last and still fits. A failure only costs space.
    fn prune(&self, workspace: &Path) {
        let is_old = |used: SystemTime| used.elapsed().is_ok_and(|age| age > KEPT_FOR);
        for subject in fs::read_dir(self.subjects()).into_iter().flatten().flatten() {
            let used = subject.metadata().and_then(|folder| folder.modified());
            if used.is_ok_and(is_old) && !workspace.starts_with(subject.path()) {
                let _ = self.discard(&subject.path());
            }
        }
        for store in fs::read_dir(self.folder.join(VERDICTS)).into_iter().flatten().flatten() {
            if is_store(&store.path())
                && store.metadata().and_then(|folder| folder.modified()).is_ok_and(is_old)
            {
                let _ = remove(&store.path());
            }
        }
        let (mut entries, mut room) = (self.entries(), self.limit);
        entries.sort_by_key(|entry| (entry.origin != workspace, std::cmp::Reverse(entry.used)));
        for entry in entries {
            let is_wanted = entry.origin.exists() && !is_old(entry.used);
            match is_wanted.then(|| room.checked_sub(entry.size())).flatten() {
                Some(left) => room = left,
                None => drop(entry.remove()),
            }
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let entry = |path: PathBuf| {
            let origin = std::ffi::OsString::from_vec(fs::read(path.join(ORIGIN)).ok()?).into();
            Some(Entry { origin, used: fs::metadata(path.join(ORIGIN)).ok()?.modified().ok()?, path })
        };
        fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|home| entry(home.path()))
            .collect()
    }
}

impl Entry {
    fn size(&self) -> u64 {
        let recorded = fs::read_to_string(self.path.join(SIZE)).ok().and_then(|size| size.parse().ok());
        recorded.unwrap_or_else(|| record_size(&self.path))
    }

    /// False if a run is using it.
    fn remove(&self) -> std::io::Result<bool> {
        let Some(_lock) = lock(&self.path)? else { return Ok(false) };
        remove_temp(&self.path)?;
        // Its name goes last, so that half a removal is finished by the next.
        for part in
            fs::read_dir(&self.path).into_iter().flatten().flatten().filter(|part| part.file_name() != ORIGIN)
        {
            remove(&part.path())?;
        }
        remove(&self.path)?;
        fs::remove_file(self.path.with_extension("lock"))?;
        Ok(true)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let _ = remove_temp(&self.path);
        record_size(&self.path);
    }
}

pub(super) fn key(workspace: &Path) -> String {
    text::sha256(workspace.as_os_str().as_encoded_bytes())[..12].to_owned()
}

/// The cache may be a folder of the user's, in which nothing but our own is removed.
fn is_store(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists()
}

fn lock(home: &Path) -> std::io::Result<Option<File>> {
    let path = home.with_extension("lock");
    loop {
        let file = File::create(&path)?;
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => return Ok(None),
            other => other?,
        }
        // Whoever held it may have removed it meanwhile.
        if fs::metadata(&path).map(|now| now.ino()).ok() == Some(file.metadata()?.ino()) {
            return Ok(Some(file));
        }
    }
}

fn remove_temp(home: &Path) -> std::io::Result<()> {
    let Ok(temp) = fs::read_link(home.join(TEMP)) else { return Ok(()) };
    if temp.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TEMP_PREFIX)) {
        // A restored cache may name another user's.
        let _ = remove(&temp);
    }
    fs::remove_file(home.join(TEMP))
}

fn bytes_in(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(|file| file.is_file()).map(|file| file.len() / file.nlink().max(1)).sum()
}

fn record_size(home: &Path) -> u64 {
    let size = bytes_in(home);
    // Without the record it is measured again.
    let _ = fs::write(home.join(SIZE), size.to_string());
    size
}
