//! The copy of the workspace in which everything is built and run. It is kept between runs.

mod blob;
mod cache;
mod changes;
mod fetched;
mod git;
mod leftovers;
mod mirror;
mod seal;
mod surroundings;
mod warm;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
pub use blob::{Blob, Replacements};
pub use cache::Cache;
use cache::Home;
use cargo_metadata::Package;
use changes::{Change, Changes};
pub use fetched::fetch_with;
use mirror::Mirror;
pub use mirror::remove;
use seal::Seal;
use surroundings::Surroundings;

use crate::error::refuse;
use crate::project::{Workspace, folder};
use crate::sys::Confinement;
use crate::text;

/// The folder of a home that stands for `/`.
const BASE: &str = "fs";
/// One that cargo had to make is kept in the home, or each run would resolve anew.
const LOCK: &str = "Cargo.lock";

pub struct Scratch {
    /// No earlier run has built in it.
    pub was_cold: bool,
    mirror: Mirror,
    surroundings: Surroundings,
    seal: Seal,
    state: Mutex<State>,
    home: Home,
}

/// Whose code the copy holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Original,
    /// Mutants, each behind a switch.
    Switched,
    Mutated,
    /// Tests or drivers that nobody has read.
    Generated,
}

impl Content {
    pub fn confinement(self) -> Confinement {
        match self {
            Content::Original => Confinement::Free,
            Content::Switched | Content::Mutated => Confinement::Offline,
            Content::Generated => Confinement::Strict,
        }
    }
}

/// How the copy differs from the user's tree.
pub struct Overlay {
    pub content: Content,
    /// The text of each file that differs, by its path from the workspace root.
    pub files: BTreeMap<String, String>,
}

struct State {
    /// Files that we changed, with the text that they should have.
    overlay: BTreeMap<PathBuf, String>,
    /// What they held before, if they existed. The user's own may have been edited since.
    originals: BTreeMap<PathBuf, Option<String>>,
    /// The next build compiles the overlay's files again, changed or not.
    is_outdated: bool,
    /// Since the last build.
    changes: Changes,
}

impl Scratch {
    pub fn open(workspace: &Workspace) -> Result<Self> {
        let cache = Cache::open()?;
        require_room(workspace, &cache)?;
        let home = cache.claim(&workspace.root)?;
        let base = home.path.join(BASE);
        let mut surroundings = Surroundings::link(&base, &workspace.root, &cache.folder)?;
        let root = base.join(workspace.root.strip_prefix("/")?);
        fs::create_dir_all(&root)?;
        let mirror = Mirror::new(workspace, root.clone(), root.join(target_folder(workspace)));
        let seal = Seal(home.path.join("sealed"));
        let changes = Changes::watch(&mirror.to, &mirror.to_target);
        mirror.sync(workspace, &changes, &home.path.join("equal-files.json"))?;
        if !mirror.to.join(LOCK).exists() && home.path.join(LOCK).exists() {
            remove(&mirror.to.join(LOCK))?;
            fs::copy(home.path.join(LOCK), mirror.to.join(LOCK))?;
        }
        seal.open(&mirror.to_target)?;
        let targets = workspace.packages.iter().flat_map(|package| &package.targets);
        leftovers::remove_from(&mirror.to_target, &Vec::from_iter(targets.map(|it| it.name.as_str())))?;
        let was_cold = !mirror.to_target.exists() || !mirror.to.join(LOCK).exists();
        if !mirror.to_target.exists() {
            warm::copy_dependencies(workspace, &home.path.join("warming"), &mirror.to_target)?;
        }
        surroundings.observe();
        let state = Mutex::new(State {
            overlay: BTreeMap::new(),
            originals: BTreeMap::new(),
            is_outdated: false,
            changes,
        });
        Ok(Self { was_cold, mirror, surroundings, seal, state, home })
    }

    /// Private to this run, and gone after it.
    pub fn temp(&self) -> &Path {
        self.home.temp.path()
    }

    /// Where switched code logs what it reaches during a call of cargo. The path is compiled in, so it goes through
    /// a link that every run has: a new one would have everything built again.
    pub fn build_log(&self) -> PathBuf {
        self.home.path.join(cache::TEMP).join("build.log")
    }

    /// What builds and tests have read outside the project, by way of the copy.
    pub fn read_outside(&self, workspace: &Workspace) -> BTreeSet<PathBuf> {
        self.surroundings.read(workspace)
    }

    /// Where the lock file is kept that cargo makes for a project which has none.
    pub fn generated_lock(&self) -> PathBuf {
        self.home.path.join(LOCK)
    }

    /// Whether the copy has taken in a file that the user changed after the run began.
    pub fn has_drifted(&self) -> bool {
        self.mirror.has_drifted()
    }

    pub fn root(&self) -> &Path {
        &self.mirror.to
    }

    pub fn target_dir(&self) -> &Path {
        &self.mirror.to_target
    }

    /// The folder that stands for `/`.
    pub fn base(&self) -> PathBuf {
        self.home.path.join(BASE)
    }

    /// Where a real path lies in the copy or around it.
    pub fn copy_of(&self, path: &Path) -> PathBuf {
        self.base().join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Names a member's copy to cargo. It goes by path, since a published copy of the member may be among the dependencies.
    pub fn package_id(&self, member: &Package) -> Result<String> {
        let url = url::Url::from_file_path(self.copy_of(&folder(member)));
        Ok(format!("{}#{}", url.ok().context("the scratch folder has no URL")?, member.name))
    }

    /// Gives the overlay's files their text, and every file that we changed before its own again.
    fn lay(&self, overlay: &Overlay) -> Result<()> {
        let wanted: BTreeMap<_, _> =
            overlay.files.iter().map(|(path, text)| (PathBuf::from(path), text.clone())).collect();
        let mut state = self.state();
        for path in state.overlay.keys().filter(|path| !wanted.contains_key(*path)) {
            match &state.originals[path] {
                Some(text) => self.write(path, text)?,
                None => remove(&self.mirror.make_way(path)?)?,
            }
        }
        for (path, text) in &wanted {
            state
                .originals
                .entry(path.clone())
                .or_insert_with(|| fs::read_to_string(self.root().join(path)).ok());
            if state.is_outdated || state.overlay.get(path) != Some(text) {
                self.write(path, text)?;
            }
        }
        (state.overlay, state.is_outdated) = (wanted, false);
        Ok(())
    }

    /// Has the next build compile the changed files again, and so rerun the build scripts and macros that use them.
    pub fn outdate(&self) {
        self.state().is_outdated = true;
    }

    /// Gives files their earlier text, before any build. Those with none are taken away.
    pub fn rewind(&self, files: &BTreeMap<String, Option<String>>) -> Result<()> {
        let blob = |path, text: &String| Blob::like(&self.mirror.from.join(path), text.clone());
        self.replace(
            &files
                .iter()
                .map(|(path, text)| (path.clone(), text.as_ref().map(|text| blob(path, text))))
                .collect(),
        )
    }

    /// Changes the copy beneath every overlay. Files are taken away before the others are written.
    pub fn replace(&self, files: &Replacements) -> Result<()> {
        for (path, _) in files.iter().filter(|(_, blob)| blob.is_none()) {
            self.take_away(Path::new(path))?;
        }
        files
            .iter()
            .try_for_each(|(path, blob)| blob.iter().try_for_each(|blob| self.put(Path::new(path), blob)))
    }

    /// Removes a file, and the folders that it leaves empty.
    fn take_away(&self, path: &Path) -> Result<()> {
        let file = self.mirror.make_way(path)?;
        remove(&file)?;
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.root());
        // The first that is not empty ends it.
        let _ = folders.try_for_each(fs::remove_dir);
        Ok(())
    }

    /// Empties a file until the next build.
    pub fn empty(&self, path: &Path) -> Result<()> {
        let mut state = self.state();
        state
            .originals
            .entry(path.to_owned())
            .or_insert_with(|| fs::read_to_string(self.root().join(path)).ok());
        self.write(path, "")?;
        state.overlay.insert(path.to_owned(), String::new());
        state.changes.take();
        Ok(())
    }

    /// Gives the copy the user's commits and one more with these files, if there is a repository.
    /// Why that failed, if it did.
    pub fn commit(&self, files: &Replacements) -> Result<Option<String>> {
        let Some(top) = self.mirror.from.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Ok(None);
        };
        git::mirror(top, &self.copy_of(top))?;
        let files: Vec<_> = files.keys().map(|path| self.root().join(path)).collect();
        if files.is_empty() { Ok(None) } else { git::commit(&self.copy_of(top), &files) }
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        self.put(path, &Blob::like(&self.mirror.from.join(path), text))
    }

    fn put(&self, path: &Path, blob: &Blob) -> Result<()> {
        let file = self.mirror.make_way(path)?;
        remove(&file)?;
        blob.create(&file).with_context(|| format!("cannot write {}", file.display()))
    }

    /// Lays the overlay and runs a build. Every run of tests starts from the tree as that leaves it.
    pub fn build<T>(&self, overlay: &Overlay, build: impl FnOnce() -> Result<T>) -> Result<T> {
        self.lay(overlay)?;
        self.seal.open(self.target_dir())?;
        let built = build()?;
        self.state().changes.take();
        if overlay.content == Content::Generated {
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
        self.state().changes.are_any()
    }

    /// Undoes what tests wrote since the build, and says whether there was anything. With `is_sound`, the user's tests
    /// passed on the user's code, and what they added to the build folder stays: it may be a cache that is dear to fill.
    pub fn reset(&self, is_sound: bool) -> Result<bool> {
        let mut state = self.state();
        let changes = state.changes.take();
        for (path, change) in &changes {
            let (path, is_new) = (path.strip_prefix(self.root())?, *change == Change::Added);
            let is_in_target = self.root().join(path).starts_with(self.target_dir());
            match state.overlay.get(path) {
                Some(text) => self.write(path, text)?,
                None if is_in_target && is_sound => {}
                // What a mutant or a failing test wrote there may be wrong, and would fail the next test.
                None if is_in_target && self.root().join(path).is_file() => remove(&self.root().join(path))?,
                None if is_in_target && !is_new => {}
                // A link that we had to make a folder of stays one.
                None if state.overlay.keys().any(|file| file.starts_with(path))
                    && !self.root().join(path).is_symlink()
                    && self.root().join(path).is_dir() => {}
                None if is_new => remove(&self.root().join(path))?,
                // A build made it, so there is nothing to restore it from.
                None if self.mirror.from.join(path).symlink_metadata().is_err() => {}
                None => self.mirror.copy(path)?,
            }
        }
        if !changes.is_empty() {
            state.changes.take();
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
    for entry in workspace.inventory().iter().filter(|entry| entry.stamp.kind.is_file()) {
        let top = entry.path.strip_prefix(&workspace.root)?.iter().next().unwrap_or_default();
        *sizes.entry(workspace.root.join(top)).or_default() += entry.stamp.len;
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
