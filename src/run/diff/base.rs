//! The files as they were before a change, from today's and its diff.

use std::path::{Component, Path, PathBuf};

use diffy::patch_set::{ParseOptions, PatchSet};
use diffy::{Line, Patch};

use super::{locate, new_side};
use crate::project::Workspace;

const NO_FILE: &str = "/dev/null";

/// One file's change. A side is None where the file does not exist.
pub struct Edit {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl Edit {
    /// Where the file is now, if it is new or has moved.
    pub fn new_file(&self) -> Option<&PathBuf> {
        let now = &self.after.as_ref()?.file;
        self.before.as_ref().is_none_or(|old| old.file != *now).then_some(now)
    }
}

pub struct Version {
    pub file: PathBuf,
    pub text: String,
}

/// Each changed text file of the workspace, before and after.
pub fn edits(diffs: &[String], untracked: &[PathBuf], workspace: &Workspace) -> Vec<Edit> {
    let files =
        diffs.iter().flat_map(|diff| PatchSet::parse(diff, ParseOptions::unidiff()).filter_map(Result::ok));
    let new = |file: &PathBuf| {
        let text = std::fs::read_to_string(file).ok()?;
        Some(Edit { before: None, after: Some(Version { file: file.clone(), text }) })
    };
    files
        .filter_map(|file| edit(file.patch().as_text()?, workspace))
        .chain(untracked.iter().filter_map(new))
        .collect()
}

/// The files that are altered or deleted, and of which the diff shows no text.
pub fn binary_files(diffs: &[String], workspace: &Workspace) -> Vec<PathBuf> {
    let lines = diffs.iter().flat_map(|diff| diff.lines());
    let old_names =
        lines.filter_map(|line| Some(line.strip_prefix("Binary files ")?.rsplit_once(" and ")?.0));
    old_names
        .filter(|name| *name != NO_FILE)
        .filter_map(|name| former_place(workspace, Path::new(name)))
        .collect()
}

fn edit(patch: &Patch<str>, workspace: &Workspace) -> Option<Edit> {
    let path =
        |name: Option<&str>| name.map(str::trim_end).filter(|name| *name != NO_FILE).map(PathBuf::from);
    let (old_path, new_path) = (path(patch.original()), path(patch.modified()));
    let after = match &new_path {
        Some(path) => {
            let file = workspace.locate(&locate(workspace, path, &new_side(patch))?)?;
            Some(Version { text: std::fs::read_to_string(&file).ok()?, file })
        }
        None => None,
    };
    let is_in_place =
        old_path.iter().zip(&new_path).any(|(old, new)| old.iter().skip(1).eq(new.iter().skip(1)));
    let before = match (&old_path, &after) {
        (None, _) => None,
        (Some(_), Some(now)) if is_in_place => Some(now.file.clone()),
        (Some(path), _) => Some(former_place(workspace, path)?),
    };
    let before =
        before.map(|file| Version { file, text: undo(patch, after.as_ref().map_or("", |now| &now.text)) });
    let is_inside = before.iter().chain(&after).all(|version| version.file.starts_with(&workspace.root));
    is_inside.then_some(Edit { before, after })
}

/// Finds where a file that is gone used to be. A path may start at the workspace or at the repository: the
/// place that has most of its folders wins.
fn former_place(workspace: &Workspace, path: &Path) -> Option<PathBuf> {
    let is_prefix = path.iter().next().is_some_and(|first| first.len() == 1 || first == "old");
    let path = PathBuf::from_iter(path.components().skip(is_prefix.into()));
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let repository = workspace.root.ancestors().find(|folder| folder.join(".git").exists());
    let places = [workspace.root.as_path()].into_iter().chain(repository).map(|start| start.join(&path));
    (places.filter(|file| file.starts_with(&workspace.root)))
        .min_by_key(|file| file.ancestors().take_while(|part| !part.exists()).count())
}

fn undo(patch: &Patch<str>, text: &str) -> String {
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    for hunk in patch.hunks().iter().rev() {
        let old = hunk.lines().iter().filter_map(|line| match line {
            Line::Context(text) | Line::Delete(text) => Some(*text),
            Line::Insert(_) => None,
        });
        // An empty range names the line before it.
        let range = hunk.new_range();
        let start = (range.start() - usize::from(!range.is_empty())).min(lines.len());
        lines.splice(start..(start + range.len()).min(lines.len()), old);
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_undone_whatever_context_it_has() {
        let texts = ["", "a\n", "a\nb\nc\nd\ne\n", "b\nc\nx\ny\ne", "z\na\nb\nd\ne\n"];
        for (old, new) in texts.iter().flat_map(|old| texts.map(|new| (old, new))) {
            for context in [0, 3] {
                let diff =
                    diffy::DiffOptions::new().set_context_len(context).create_patch(old, new).to_string();
                assert_eq!(undo(&Patch::from_str(&diff).unwrap(), new), *old, "{diff}");
            }
        }
    }
}
