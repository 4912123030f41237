//! Trees that are fetched once and kept in the cache: an experiment's subjects, and `repro`'s commits.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::cache::key;
use super::{Cache, remove};
use crate::error::refuse;
use crate::sys::Limits;
use crate::{sys, text};

impl Cache {
    /// The folder for `key`, which `fetch` fills if it is not there. Beside a project, cargo would take it for a member.
    pub fn fetched(&self, key: &str, fetch: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.subjects().join(key);
        if !folder.exists() {
            fs::create_dir_all(self.subjects())?;
            let draft = tempfile::tempdir_in(self.subjects())?;
            fetch(&draft.path().join("tree"))?;
            // Another process may have been quicker.
            fs::rename(draft.path().join("tree"), &folder)
                .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
        }
        // Its age is that of the last use.
        fs::File::open(&folder)?.set_modified(SystemTime::now())?;
        Ok(folder)
    }

    /// `from` is where a relative `url` starts.
    pub fn checkout(&self, url: &str, commit: &str, from: &Path) -> Result<PathBuf> {
        self.checkout_as("", url, commit, from)
    }

    /// A commit of a workspace's own repository. Cleaning the workspace removes it.
    pub fn own_checkout(&self, repository: &Path, commit: &str, workspace: &Path) -> Result<PathBuf> {
        self.checkout_as(&own_prefix(workspace), &repository.to_string_lossy(), commit, workspace)
    }

    /// The folders that [`Self::own_checkout`] has made.
    pub(super) fn own_checkouts(&self, workspace: &Path) -> Vec<PathBuf> {
        let all = fs::read_dir(self.subjects()).into_iter().flatten().flatten();
        let prefix = own_prefix(workspace);
        all.filter(|tree| tree.file_name().to_string_lossy().starts_with(&prefix))
            .map(|tree| tree.path())
            .collect()
    }

    /// Removes a tree by way of another name, since half a tree must not be taken for a whole one.
    pub(super) fn discard(&self, tree: &Path) -> std::io::Result<()> {
        let bin = tempfile::tempdir_in(self.subjects())?;
        fs::rename(tree, bin.path().join("tree"))?;
        remove(bin.path())
    }

    fn checkout_as(&self, prefix: &str, url: &str, commit: &str, from: &Path) -> Result<PathBuf> {
        if !commit.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            refuse!("`{commit}` is no commit's hash");
        }
        self.fetched(&format!("{prefix}{commit}"), |tree| {
            fetch_with(
                "git",
                &["clone", "--quiet", "--no-checkout", "--origin=origin", "--", url, &tree.to_string_lossy()],
                from,
            )?;
            // A clone may take only what the branches and tags reach, as that of a shallow repository does.
            if sys::git(tree, &["cat-file", "-e", commit])?.is_err() {
                fetch_with("git", &["fetch", "--quiet", "--update-shallow", "origin", commit], tree)?;
            }
            fetch_with("git", &["checkout", "--quiet", "--detach", commit], tree).map(drop)
        })
    }
}

fn own_prefix(workspace: &Path) -> String {
    format!("{}-", key(workspace))
}

/// Gives what the program printed.
pub fn fetch_with(program: &str, args: &[&str], folder: &Path) -> Result<String> {
    let done = sys::run(sys::keyless(program).args(args).current_dir(folder), Limits::WIDE)?;
    if !done.success() {
        refuse!(
            "{program} cannot fetch it:\n{}\nCheck its name, and that it can be reached from here.",
            text::tail(&done.stderr, 6)
        );
    }
    Ok(done.stdout)
}
