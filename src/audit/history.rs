//! What has happened since the base, commit by commit. Uncommitted changes are one more step.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::code::Code;
use crate::build::Blob;
use crate::error::{refuse, usage};
use crate::project::source::items::File;
use crate::project::{Workspace, is_rust};
use crate::sys;

pub struct History {
    root: PathBuf,
    /// Where the branch forked.
    pub base: String,
    /// The oldest first.
    pub steps: Vec<Step>,
    /// From the base to the working tree.
    pub net: Vec<Change>,
}

pub struct Step {
    /// None for what is not committed.
    pub commit: Option<String>,
    message: String,
    /// Empty for a merge.
    pub changes: Vec<Change>,
}

/// A side is None where the file does not exist.
pub struct Change {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

pub struct Version {
    /// From the workspace root.
    pub path: String,
    /// None in the working tree.
    blob: Option<String>,
    is_executable: bool,
}

const RAW: [&str; 5] = ["--raw", "-z", "--no-abbrev", "--relative", "--find-renames"];

impl History {
    pub fn since(revision: &str, workspace: &Workspace) -> Result<Self> {
        let root = workspace.root.clone();
        let base = match sys::git(&root, &["merge-base", "--end-of-options", revision, "HEAD"])? {
            Ok(base) => base.trim().to_owned(),
            Err(complaint) => usage!(
                "git finds no commit that --base {revision} shares with HEAD. {complaint}\nGive a branch, a tag or a hash; in a shallow clone, run `git fetch --unshallow` first."
            ),
        };
        let mut history = Self { root, base, steps: Vec::new(), net: Vec::new() };
        let range = format!("{}..HEAD", history.base);
        let log = history.git(&[
            "log",
            "-z",
            "--reverse",
            "--topo-order",
            "--no-show-signature",
            "--format=%H%n%B",
            &range,
            "--",
        ])?;
        for (commit, message) in log.split_terminator('\0').filter_map(|entry| entry.split_once('\n')) {
            let raw = history.git(&[&["diff-tree", "-r", "--no-commit-id"], &RAW[..], &[commit]].concat())?;
            history.steps.push(Step {
                commit: Some(commit.to_owned()),
                message: message.to_owned(),
                changes: changes(&raw),
            });
        }
        let uncommitted = history.to_working_tree("HEAD", workspace)?;
        if !uncommitted.is_empty() {
            history.steps.push(Step { commit: None, message: String::new(), changes: uncommitted });
        }
        history.net = history.to_working_tree(&history.base, workspace)?;
        Ok(history)
    }

    fn to_working_tree(&self, commit: &str, workspace: &Workspace) -> Result<Vec<Change>> {
        let mut all = Vec::new();
        for mut change in changes(&self.git(&[&["diff"], &RAW[..], &[commit, "--"]].concat())?) {
            // To find renames, git hashes files that it has not stored.
            change.after.iter_mut().for_each(|new| new.blob = None);
            // With an index that may not be refreshed, git also lists files that were only touched.
            let is_same = match (&change.before, &change.after) {
                (Some(old), Some(new)) => old.path == new.path && self.read(old)? == self.read(new)?,
                _ => false,
            };
            all.extend((!is_same).then_some(change));
        }
        let untracked = self.git(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let is_ours = |path: &&str| {
            let file = self.root.join(path);
            file.is_file() && !file.starts_with(&workspace.target_dir)
        };
        let new = |path: &str| Change {
            before: None,
            after: Some(Version { path: path.to_owned(), blob: None, is_executable: false }),
        };
        all.extend(untracked.split_terminator('\0').filter(is_ours).map(new));
        Ok(all)
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        match sys::git(&self.root, args)? {
            Ok(printed) => Ok(printed),
            Err(complaint) => refuse!("`git {}` fails: {complaint}", args[0]),
        }
    }

    pub fn read(&self, version: &Version) -> Result<Blob> {
        let bytes = match &version.blob {
            Some(blob) => match sys::git_bytes(&self.root, &["cat-file", "blob", blob])? {
                Ok(bytes) => bytes,
                Err(complaint) => refuse!("`git cat-file` fails: {complaint}"),
            },
            None => std::fs::read(self.root.join(&version.path))?,
        };
        Ok(Blob { bytes, is_executable: version.is_executable })
    }

    pub fn text(&self, version: &Version) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read(version)?.bytes).into_owned())
    }

    /// Both sides of each Rust file of the audited packages. One that does not parse is left out.
    pub fn parse(&self, changes: &[Change], code: &Code) -> Result<Vec<[Option<File>; 2]>> {
        let mut all = Vec::new();
        for change in changes.iter().filter(|change| {
            is_rust(Path::new(change.path()))
                && code.owner(change.path()).is_some()
                && !code.is_excluded(change.path())
        }) {
            let side = |version: &Option<Version>| -> Result<_> {
                let Some(version) = version else { return Ok(Some(None)) };
                Ok(File::parse(&version.path, self.text(version)?, code.is_test_file(change.path()))
                    .ok()
                    .map(Some))
            };
            all.extend(side(&change.before)?.zip(side(&change.after)?).map(<[_; 2]>::from));
        }
        Ok(all)
    }

    /// The first such line of a commit's message, from the step at `first` on.
    pub fn trailer(&self, key: &str, first: usize) -> Option<String> {
        self.steps[first..].iter().find_map(|step| step.trailers(key).next())
    }
}

impl Step {
    /// Any line of the message will do, since a squash merge moves trailers about.
    pub fn trailers(&self, key: &str) -> impl Iterator<Item = String> {
        self.message.lines().skip(1).map(str::trim).filter_map(move |line| {
            let (name, value) = line.split_once(':')?;
            let is_it = name.eq_ignore_ascii_case(key) && !value.trim().is_empty();
            is_it.then(|| format!("{line} ({})", self.name()))
        })
    }

    pub fn name(&self) -> String {
        self.commit
            .as_ref()
            .map_or("the uncommitted changes".to_owned(), |commit| format!("commit {}", &commit[..7]))
    }
}

impl Change {
    /// The newer one.
    pub fn path(&self) -> &str {
        self.after.as_ref().or(self.before.as_ref()).map_or("", |version| &version.path)
    }
}

/// From git's raw format. Links and submodules are left out.
fn changes(raw: &str) -> Vec<Change> {
    let (mut fields, mut all) = (raw.split_terminator('\0'), Vec::new());
    while let Some((head, old_path)) = fields.next().zip(fields.next()) {
        let [old_mode, new_mode, old_blob, new_blob, status] =
            Vec::from_iter(head.trim_start_matches(':').split(' '))[..]
        else {
            continue;
        };
        let new_path =
            if status.starts_with(['R', 'C']) { fields.next().unwrap_or(old_path) } else { old_path };
        let version = |mode: &str, blob: &str, path: &str| {
            let blob = blob.contains(|digit| digit != '0').then(|| blob.to_owned());
            mode.starts_with("100").then(|| Version {
                path: path.to_owned(),
                blob,
                is_executable: mode == "100755",
            })
        };
        let (before, after) = (version(old_mode, old_blob, old_path), version(new_mode, new_blob, new_path));
        all.extend((before.is_some() || after.is_some()).then_some(Change { before, after }));
    }
    all
}
