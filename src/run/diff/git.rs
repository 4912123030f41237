//! Asks git what has changed since a revision, in the workspace's repository and in its submodules.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::usage;
use crate::project::Workspace;
use crate::sys;

/// Arguments that make git print a diff in one form, whatever the user has configured.
const DIFF: [&str; 7] = [
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--relative",
    "--ignore-cr-at-eol",
    "--submodule=short",
];

/// The mode that git gives a submodule.
const SUBMODULE: &str = "160000";

/// Two states of one repository.
pub struct Comparison<'a> {
    workspace: &'a Workspace,
    /// As the user gave it.
    revision: &'a str,
    /// The submodule's path from the workspace root, with a slash at its end. Empty for the workspace's own.
    prefix: String,
    /// The arguments that name the two states.
    sides: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// That of the workspace's repository, and one for each changed submodule that holds a member's code.
    pub fn all(revision: &'a str, workspace: &'a Workspace) -> Result<Vec<Self>> {
        let mut own = Self { workspace, revision, prefix: String::new(), sides: Vec::new() };
        own.sides.extend((!own.is_range()).then(|| "--merge-base".to_owned()));
        own.sides.extend(["--end-of-options", revision].map(str::to_owned));
        let (mut all, mut open) = (Vec::new(), vec![own]);
        while let Some(next) = open.pop() {
            open.extend(next.submodules()?);
            all.push(next);
        }
        Ok(all)
    }

    /// Its paths start at the workspace root.
    pub fn diff(&self, flags: &[&str], files: &[&str]) -> Result<String> {
        let prefixes = ["--src-prefix=a", "--dst-prefix=b"].map(|flag| format!("{flag}/{}", self.prefix));
        let rest = Vec::from_iter(prefixes.iter().chain(&self.sides).map(String::as_str));
        self.git(&[&DIFF[..], flags, &rest, &["--"], files].concat())
    }

    /// The Rust files that are new in the working tree, where that is the newer side.
    pub fn untracked(&self) -> Result<Vec<PathBuf>> {
        let names = self.git(&["ls-files", "-z", "--others", "--exclude-standard", "--", "*.rs"])?;
        let files = names.split_terminator('\0').map(|name| self.folder().join(name));
        Ok(files.filter(|file| !self.is_range() && !file.starts_with(&self.workspace.target_dir)).collect())
    }

    fn submodules(&self) -> Result<Vec<Self>> {
        let flags = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
        let listed = self.diff(&flags, &["."])?;
        let mut found = Vec::new();
        for [entry, path] in Vec::from_iter(listed.split('\0')).as_chunks::<2>().0 {
            let fields = Vec::from_iter(entry.trim_start_matches(':').split(' '));
            let [old_mode, SUBMODULE, old, new, _] = fields[..] else { continue };
            if !holds_code(self.workspace, &self.folder().join(path)) {
                continue;
            }
            let mut inner = Self { prefix: format!("{}{path}/", self.prefix), sides: Vec::new(), ..*self };
            // All of a new submodule is new, so it is compared with the empty tree.
            let old = match old_mode {
                SUBMODULE => old.to_owned(),
                _ => inner.git(&["hash-object", "-t", "tree", "/dev/null"])?.trim().to_owned(),
            };
            inner.sides.push(old);
            inner.sides.extend(self.is_range().then(|| new.to_owned()));
            found.push(inner);
        }
        Ok(found)
    }

    fn is_range(&self) -> bool {
        self.revision.contains("..")
    }

    fn folder(&self) -> PathBuf {
        self.workspace.root.join(&self.prefix)
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        let Self { revision, prefix, .. } = self;
        match sys::git(&self.folder(), args)? {
            Ok(printed) => Ok(printed),
            Err(complaint) if prefix.is_empty() => usage!(
                "--in-diff {revision} is no file, and git cannot compare with it: {complaint}\nGive a diff file, or a revision with its history; in a shallow clone, run `git fetch --unshallow` first."
            ),
            Err(complaint) => usage!(
                "--in-diff {revision}: git cannot compare the submodule {prefix} with its earlier commit: {complaint}\nFetch its history; in a shallow clone, run `git fetch --unshallow` in it."
            ),
        }
    }
}

/// Whether a member's library, binaries or tests are built from a file in the folder.
pub fn holds_code(workspace: &Workspace, folder: &Path) -> bool {
    let mut modules = workspace.packages.iter().flat_map(|package| workspace.all_files_of(package));
    modules.any(|module| module.file.starts_with(folder))
}
