//! The copy of the workspace in which everything is built and run. It is kept between runs.
//!
//! The copy sits at the workspace's own path below a folder of ours, and whatever else lies along
//! that path is linked in. So `../sibling` and a `.cargo` folder above the project are found.

mod cache;
mod fetched;
mod git;
mod seal;
pub(super) mod tree;
mod warm;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

use super::workspace::Workspace;
use crate::error::refuse;
use crate::text;
pub use cache::Cache;
use cache::Home;
pub use fetched::fetch_with;
use seal::Seal;
use tree::{Mirror, Snapshot};

/// The folder of a home that stands for `/`.
const BASE: &str = "fs";
/// One that cargo had to make is kept in the home, or each run would resolve anew.
const LOCK: &str = "Cargo.lock";

pub struct Scratch {
    /// No earlier run has built in it.
    pub was_cold: bool,
    mirror: Mirror,
    seal: Seal,
    state: Mutex<State>,
    home: Home,
}

/// Whose code the copy holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Content {
    #[default]
    Original,
    /// Mutants, each behind a switch.
    Switched,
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
        let cache = Cache::open()?;
        require_room(workspace, &cache)?;
        let home = cache.claim(&workspace.root)?;
        let root = link_surroundings(&home.path.join(BASE), &workspace.root, &cache.folder)?;
        let mirror = Mirror {
            from: workspace.root.clone(),
            from_target: workspace.target_dir.clone(),
            to_target: root.join(target_folder(workspace)),
            to: root,
        };
        let seal = Seal(home.path.join("sealed"));
        mirror.sync()?;
        if !mirror.to.join(LOCK).exists() && home.path.join(LOCK).exists() {
            tree::remove(&mirror.to.join(LOCK))?;
            fs::copy(home.path.join(LOCK), mirror.to.join(LOCK))?;
        }
        seal.open(&mirror.to_target)?;
        let temp = mirror.to_target.join("tmp");
        if temp.symlink_metadata().is_ok() {
            tree::remove(&temp)?;
            fs::create_dir(temp)?;
        }
        let was_cold = !mirror.to_target.exists() || !mirror.to.join(LOCK).exists();
        if !mirror.to_target.exists() {
            warm::copy_dependencies(workspace, &home.path.join("warming"), &mirror.to_target)?;
        }
        Ok(Self { was_cold, mirror, seal, state: Mutex::default(), home })
    }

    /// Private to this run, and gone after it.
    pub fn temp(&self) -> &Path {
        self.home.temp.path()
    }

    /// Beside the copy, for as long as that is kept.
    pub fn kept_file(&self, name: &str) -> PathBuf {
        self.home.path.join(name)
    }

    pub fn root(&self) -> &Path {
        &self.mirror.to
    }

    pub fn target_dir(&self) -> &Path {
        &self.mirror.to_target
    }

    /// Where a real path lies in the copy or around it.
    pub fn copy_of(&self, path: &Path) -> PathBuf {
        self.home.path.join(BASE).join(path.strip_prefix("/").unwrap_or(path))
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
                None => tree::remove(&self.mirror.make_way(path)?)?,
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

    /// Removes a file before anything is shown, and the folders that it leaves empty.
    pub fn take_away(&self, path: &Path) -> Result<()> {
        let file = self.mirror.make_way(path)?;
        tree::remove(&file)?;
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.root());
        // The first that is not empty ends it.
        let _ = folders.try_for_each(fs::remove_dir);
        Ok(())
    }

    /// Empties a file that is shown, until the next is.
    pub fn blank(&self, path: &Path) -> Result<()> {
        let mut state = self.state();
        self.write(path, "")?;
        state.overlay.insert(path.to_owned(), String::new());
        state.expected = self.mirror.snapshot();
        Ok(())
    }

    /// Gives the copy the user's commits and one more with the files that are shown, if there is a repository.
    /// Why that failed, if it did.
    pub fn commit_shown(&self) -> Result<Option<String>> {
        let Some(top) = self.mirror.from.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Ok(None);
        };
        git::mirror(top, &self.copy_of(top))?;
        let files: Vec<_> = self.state().overlay.keys().map(|path| self.root().join(path)).collect();
        if files.is_empty() { Ok(None) } else { git::commit(&self.copy_of(top), &files) }
    }

    pub fn content(&self) -> Content {
        self.state().content
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        let file = self.mirror.make_way(path)?;
        tree::remove(&file)?;
        fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))
    }

    /// Runs a build, and takes the tree as that leaves it for what every test run starts from.
    pub fn build<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        self.seal.open(self.target_dir())?;
        let built = build()?;
        let mut state = self.state();
        state.expected = self.mirror.snapshot();
        if state.content == Content::Generated {
            self.seal.set()?;
        } else if !self.mirror.from.join(LOCK).exists()
            && let Ok(lock) = fs::read(self.root().join(LOCK))
            && fs::read(self.home.path.join(LOCK)).ok().as_ref() != Some(&lock)
        {
            text::write_atomically(&self.home.path.join(LOCK), lock)?;
        }
        Ok(built)
    }

    pub fn is_disturbed(&self) -> bool {
        self.mirror.snapshot() != self.state().expected
    }

    /// Undoes what tests wrote since the build, and says whether there was anything. What tests
    /// that `passed` add to the build folder stays: it may be a cache that is dear to fill.
    pub fn reset(&self, passed: bool) -> Result<bool> {
        let mut state = self.state();
        let changes = self.mirror.snapshot().changes_since(&state.expected);
        for path in &changes {
            match state.overlay.get(path) {
                Some(text) => self.write(path, text)?,
                None if self.root().join(path).starts_with(self.target_dir())
                    && (passed || state.expected.has(path)) => {}
                // A link that we had to make a folder of stays one.
                None if state.overlay.keys().any(|file| file.starts_with(path))
                    && !self.root().join(path).is_symlink()
                    && self.root().join(path).is_dir() => {}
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

/// Tests look for the build folder where the project has it, or else where it usually is.
fn target_folder(workspace: &Workspace) -> &Path {
    let (own, usual) = (&workspace.target_dir, workspace.root.join("target"));
    // A link on the way would lead our builds into the user's.
    let has_plain_way = own.parent().is_some_and(|way| way.canonicalize().is_ok_and(|real| real == way));
    match own.strip_prefix(&workspace.root) {
        Ok(inside) if has_plain_way && inside.file_name().is_some() => inside,
        _ if usual.is_symlink() || (usual.exists() && !usual.join("CACHEDIR.TAG").exists()) => {
            "target-crucible".as_ref()
        }
        _ => "target".as_ref(),
    }
}

fn require_room(workspace: &Workspace, cache: &Cache) -> Result<()> {
    let mut sizes: BTreeMap<PathBuf, u64> = BTreeMap::new();
    for entry in tree::walk(&workspace.root, &workspace.target_dir)
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let top = entry.path().ancestors().nth(entry.depth() - 1).unwrap_or(entry.path());
        *sizes.entry(top.to_owned()).or_default() += entry.metadata().map_or(0, |file| file.len());
    }
    let total: u64 = sizes.values().sum();
    if let Some((largest, size)) = sizes.iter().max_by_key(|(_, size)| **size).filter(|_| total > cache.limit)
    {
        refuse!(
            "a copy of the project would take {}, of which {} is {}, and the cache is limited to {}.\n\
             Raise {}, or put a file named CACHEDIR.TAG into each folder that no test needs.",
            text::bytes(total),
            text::bytes(*size),
            workspace.relative(largest),
            text::bytes(cache.limit),
            cache::SIZE_VARIABLE
        );
    }
    Ok(())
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
        git::mirror(&real, &copy)?;
        real.push(next);
        copy.push(next);
    }
    Ok(copy)
}
