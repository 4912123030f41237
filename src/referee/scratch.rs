//! The copy of the workspace in which everything is built and run. It is kept between runs.
//!
//! The copy sits at the workspace's own path below a folder of ours, and whatever else lies along
//! that path is linked in. So `../sibling` and a `.cargo` folder above the project are found.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::tree::{self, Mirror, Snapshot};
use super::warm;
use super::workspace::Workspace;
use crate::text;

const CACHE_VARIABLE: &str = "CRUCIBLE_CACHE_DIR";
/// Names the workspace that a copy belongs to; its age is that of the last use.
const ORIGIN: &str = "crucible-origin";
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);

pub struct Scratch {
    mirror: Mirror,
    state: Mutex<State>,
    _lock: File,
}

/// Whose code the copy holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Content {
    #[default]
    Original,
    Mutated,
    /// Tests or drivers that nobody has read.
    Generated,
}

#[derive(Default)]
struct State {
    content: Content,
    /// Files that we changed, with the text that they should have.
    overlay: BTreeMap<PathBuf, String>,
    /// What they held before, if they existed. The user's own may have been edited since.
    originals: BTreeMap<PathBuf, Option<String>>,
    /// The tree as tests should find it.
    expected: Snapshot,
}

impl Scratch {
    pub fn open(workspace: &Workspace) -> Result<Self> {
        let cache = cache_folder()?;
        let (home, lock) = claim(&cache, &workspace.root)?;
        prune(&cache);
        let root = link_surroundings(&home.join("fs"), &workspace.root, &cache)?;
        // Tests look for `target` where it usually is, unless the project keeps something else there.
        let own = workspace.root.join("target");
        // A link there would lead our builds into the user's.
        let taken = own != workspace.target_dir
            && (own.is_symlink() || (own.exists() && !own.join("CACHEDIR.TAG").exists()));
        let to_target = root.join(if taken { "target-crucible" } else { "target" });
        let mirror = Mirror {
            from: workspace.root.clone(),
            from_target: workspace.target_dir.clone(),
            to: root,
            to_target,
        };
        if mirror.to_target.is_symlink() {
            tree::remove(&mirror.to_target)?;
        }
        mirror.sync()?;
        if !mirror.to_target.exists() {
            warm::copy_dependencies(workspace, &home.join("warming"), &mirror.to_target)?;
        }
        Ok(Self { mirror, state: Mutex::default(), _lock: lock })
    }

    pub fn root(&self) -> &Path {
        &self.mirror.to
    }

    pub fn target_dir(&self) -> &Path {
        &self.mirror.to_target
    }

    /// The copy of a path in the workspace.
    pub fn copy_of(&self, path: &Path) -> PathBuf {
        self.root().join(path.strip_prefix(&self.mirror.from).unwrap_or(Path::new("")))
    }

    /// Gives these files this text, and every file that we changed before its own again.
    /// False if that was so already.
    pub fn show(&self, content: Content, files: impl IntoIterator<Item = (String, String)>) -> Result<bool> {
        let wanted: BTreeMap<_, _> =
            files.into_iter().map(|(path, text)| (PathBuf::from(path), text)).collect();
        let mut state = self.state();
        state.content = content;
        for path in state.overlay.keys().filter(|path| !wanted.contains_key(*path)) {
            match &state.originals[path] {
                Some(text) => self.write(path, text)?,
                None => tree::remove(&self.root().join(path))?,
            }
        }
        for (path, text) in &wanted {
            state
                .originals
                .entry(path.clone())
                .or_insert_with(|| fs::read_to_string(self.root().join(path)).ok());
            if state.overlay.get(path) != Some(text) {
                self.write(path, text)?;
            }
        }
        Ok(std::mem::replace(&mut state.overlay, wanted) != state.overlay)
    }

    /// Gives a file another text of its own, before anything is shown.
    pub fn rebase(&self, path: &Path, text: &str) -> Result<()> {
        self.write(path, text)
    }

    pub fn content(&self) -> Content {
        self.state().content
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        let file = self.root().join(path);
        let existing = file.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(self.root());
        ensure!(
            existing.canonicalize()?.starts_with(self.root()),
            "{} lies behind a link that leaves the project",
            path.display()
        );
        fs::create_dir_all(file.parent().unwrap_or(self.root()))?;
        tree::remove(&file)?;
        fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))
    }

    /// Takes the tree as it is now, after a build, for what every test run starts from.
    pub fn mark(&self) {
        self.state().expected = self.mirror.snapshot();
    }

    pub fn is_disturbed(&self) -> bool {
        self.mirror.snapshot() != self.state().expected
    }

    /// Undoes what tests wrote since the mark, and says whether there was anything.
    pub fn reset(&self) -> Result<bool> {
        let mut state = self.state();
        let changes = self.mirror.snapshot().changes_since(&state.expected);
        for path in &changes {
            match state.overlay.get(path) {
                Some(text) => self.write(path, text)?,
                // It may be a cache that is dear to fill, and `cargo test` would leave it too.
                None if self.root().join(path).starts_with(self.target_dir()) => {}
                None if !state.expected.has(path) => tree::remove(&self.root().join(path))?,
                // A build made it, so there is nothing to restore it from.
                None if self.mirror.from.join(path).symlink_metadata().is_err() => {}
                None => self.mirror.copy(path)?,
            }
        }
        if !changes.is_empty() {
            state.expected = self.mirror.snapshot();
        }
        Ok(!changes.is_empty())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn cache_folder() -> Result<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = set("XDG_CACHE_HOME")
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .map(|cache| cache.join("crucible"));
    let folder = set(CACHE_VARIABLE)
        .or(usual)
        .with_context(|| format!("there is no home folder; set {CACHE_VARIABLE}"))?;
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .and_then(|()| folder.canonicalize());
    made.with_context(|| {
        format!("cannot make {}; set {CACHE_VARIABLE} to a writable folder", folder.display())
    })
}

/// Locks the first copy of this workspace that no other run is using.
fn claim(cache: &Path, workspace: &Path) -> Result<(PathBuf, File)> {
    let origin = workspace.as_os_str().as_encoded_bytes();
    for slot in 0.. {
        let home = cache.join(format!("{}-{slot}", &text::sha256(origin)[..12]));
        let lock = File::create(home.with_extension("lock"))?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => continue,
            other => other.with_context(|| format!("cannot lock {}", home.display()))?,
        }
        text::write_atomically(&home.join(ORIGIN), origin)?;
        // Keeps backups out, and ourselves where the cache lies inside a project.
        fs::write(home.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
        return Ok((home, lock));
    }
    unreachable!("there is always another slot")
}

/// Removes copies whose project is gone or was not run for long. A failure only costs space.
fn prune(cache: &Path) {
    for home in fs::read_dir(cache).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(origin) = fs::read_to_string(home.join(ORIGIN)) else { continue };
        let age = fs::metadata(home.join(ORIGIN))
            .and_then(|file| file.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if (!Path::new(&origin).exists() || age > Some(KEPT_FOR))
            && let Ok(lock) = File::open(home.with_extension("lock"))
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(&home);
        }
    }
}

/// Rebuilds the path to `workspace` below `base`, and returns its end.
fn link_surroundings(base: &Path, workspace: &Path, cache: &Path) -> Result<PathBuf> {
    let (mut real, mut copy) = (PathBuf::from("/"), base.to_owned());
    for next in workspace.iter().skip(1) {
        fs::create_dir_all(&copy)?;
        for stale in
            fs::read_dir(&copy)?.flatten().filter(|link| link.file_name() != next && !link.path().exists())
        {
            tree::remove(&stale.path())?;
        }
        for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
            let (name, link) = (entry.file_name(), copy.join(entry.file_name()));
            // cargo finds the configuration above our cache by itself, and would apply it twice.
            let wanted = name != next && name != ".git" && !(name == ".cargo" && cache.starts_with(&real));
            if wanted && link.symlink_metadata().is_err() {
                symlink(entry.path(), link)?;
            }
        }
        real.push(next);
        copy.push(next);
    }
    Ok(copy)
}
