//! Which files a path, a folder or a glob stands for.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::{GlobBuilder, GlobMatcher};

use super::is_rust;
use super::workspace::Workspace;
use crate::error::usage;

pub struct PathPattern {
    /// The folder where `rest` starts, from the workspace root. With none, it may start in any folder.
    start: Option<PathBuf>,
    rest: String,
    glob: GlobMatcher,
}

impl PathPattern {
    /// What `typed` may mean, in order: a pattern from each of `folders`, and then the end of a path.
    /// One with no slash names no place, so it has only the last meaning. An error names `flag`.
    pub(super) fn readings(
        workspace: &Workspace,
        flag: &str,
        typed: &str,
        folders: &[&Path],
    ) -> Result<Vec<Self>> {
        let has_a_place = Self::is_explicit(typed) || (typed.contains('/') && !typed.starts_with("**"));
        let mut paths = Vec::from_iter(folders.iter().filter(|_| has_a_place).map(|it| it.join(typed)));
        // As in .gitignore, a leading slash may stand for the root.
        paths.extend(typed.strip_prefix('/').map(|rest| workspace.root.join(rest)));
        let split = |path: &PathBuf| {
            let folder = path.ancestors().find(|folder| folder.is_dir())?;
            let start = workspace.locate(folder)?.strip_prefix(&workspace.root).ok()?.to_owned();
            Some(Self::new(flag, Some(start), path.strip_prefix(folder).ok()?.to_str()?))
        };
        let anywhere = Self::new(flag, None, typed.trim_start_matches("./").trim_end_matches('/'));
        paths.iter().filter_map(split).chain([anywhere]).collect()
    }

    /// A pattern of `--exclude`. One that fits from `DIR` or the root leaves out nothing elsewhere.
    pub fn excluding(workspace: &Workspace, typed: &str) -> Result<Self> {
        let mut readings = Self::readings(workspace, "--exclude", typed, &[&workspace.dir, &workspace.root])?;
        readings.retain(|reading| reading.start.is_some() || !Self::is_explicit(typed));
        let fits_a_source = |reading: &Self| {
            workspace.paths().any(|path| is_rust(path) && reading.fits(&workspace.relative(path)))
        };
        let by_a_source = readings.iter().position(fits_a_source);
        match by_a_source.or_else(|| readings.iter().position(|it| it.fits_any(workspace))) {
            Some(place) => Ok(readings.swap_remove(place)),
            // It may still name a file that a diff deletes.
            None => readings.pop().map_or_else(|| usage!("--exclude {typed} lies outside the workspace"), Ok),
        }
    }

    /// Whether it says where it starts, with `/`, `.` or `..`.
    pub(super) fn is_explicit(typed: &str) -> bool {
        !typed.is_empty() && matches!(typed.split('/').next(), Some("" | "." | ".."))
    }

    fn new(flag: &str, start: Option<PathBuf>, rest: &str) -> Result<Self> {
        let glob = if start.is_some() { rest.to_owned() } else { format!("**/{rest}") };
        match GlobBuilder::new(&glob).literal_separator(true).build() {
            Ok(glob) => Ok(Self { start, rest: rest.to_owned(), glob: glob.compile_matcher() }),
            Err(error) => usage!("{flag}: {error}"),
        }
    }

    /// Whether it fits a path from the root, or names a folder around that.
    pub fn fits(&self, path: &str) -> bool {
        let path = Path::new(path);
        match &self.start {
            Some(start) => {
                path.strip_prefix(start).is_ok_and(|it| self.glob.is_match(it) || it.starts_with(&self.rest))
            }
            None => self.glob.is_match(path) || path.ancestors().skip(1).any(|it| it.ends_with(&self.rest)),
        }
    }

    pub fn fits_any(&self, workspace: &Workspace) -> bool {
        workspace.paths().any(|path| self.fits(&workspace.relative(path)))
    }
}

/// In the form that means the same in `crucible.toml`.
impl fmt::Display for PathPattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.start {
            Some(start) => write!(out, "./{}", start.join(&self.rest).display()),
            None if self.rest.contains(['*', '?', '[', '{']) => write!(out, "{}", self.rest),
            None => write!(out, "{}/", self.rest),
        }
    }
}
