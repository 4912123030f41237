//! Trees that are fetched once and kept in the cache: an experiment's subjects, and `repro`'s commits.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::Cache;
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
        if !commit.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            refuse!("`{commit}` is no commit's hash");
        }
        self.fetched(commit, |tree| {
            fetch_with(
                "git",
                &["clone", "--quiet", "--no-checkout", "--", url, &tree.to_string_lossy()],
                from,
            )?;
            fetch_with("git", &["checkout", "--quiet", "--detach", commit], tree).map(drop)
        })
    }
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
