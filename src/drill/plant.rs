//! Works out what a plant does to the files.

use std::path::Path;

use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};
use regex::Regex;

use super::plan::{Plant, stays_inside};
use crate::build::{Blob, Replacements};
use crate::text;

/// Returns the changed files, or why the plant does not apply.
pub fn planted(plant: Plant, root: &Path) -> Result<Replacements, String> {
    match plant {
        Plant::Edit { file, find, replace } => {
            let text = std::fs::read_to_string(root.join(file))
                .map_err(|error| format!("{}: {error}", file.display()))?;
            let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let [find, replace] =
                [find, replace].map(|part| part.replace("\r\n", "\n").replace('\n', ending));
            if !text.contains(&find) {
                return Err(format!("{} does not hold `{}`", file.display(), text::one_line(&find, 80)));
            }
            Ok([(name(file)?, Some(Blob::like(&root.join(file), text.replacen(&find, &replace, 1))))].into())
        }
        Plant::Patch(file) => {
            let diff = text::read_as_saved(&root.join(file)).map_err(|error| format!("{error:#}"))?;
            let diff = if diff.ends_with('\n') { diff } else { diff + "\n" };
            let parse = |options| PatchSet::parse(&diff, options).collect::<Result<Vec<_>, _>>();
            // Only git's headers tell of renames and modes, but parts without one are passed over in that format.
            let parts = match (parse(ParseOptions::gitdiff()), parse(ParseOptions::unidiff())) {
                (Ok(git), plain) if git.len() >= plain.as_ref().map_or(0, Vec::len) => git,
                (_, plain) => plain.map_err(|error| format!("{}: {error}", file.display()))?,
            };
            let (mut files, prefixes) = (Replacements::new(), prefixes(&diff));
            parts.iter().try_for_each(|part| apply(part, prefixes, root, &mut files))?;
            Ok(files)
        }
    }
}

/// What the old and the new paths start with. Git may be set to use other letters than `a` and `b`.
fn prefixes(diff: &str) -> [&str; 2] {
    let header = Regex::new(r#"(?m)^diff --git "?(\w/).* "?(\w/)"#).expect("it is valid");
    let found = header.captures(diff).map(|found| found.extract().1);
    found.filter(|[old, new]| old != new).unwrap_or(["a/", "b/"])
}

fn apply(
    part: &FilePatch<str>,
    [old_prefix, new_prefix]: [&str; 2],
    root: &Path,
    files: &mut Replacements,
) -> Result<(), String> {
    let bare =
        |path: &str, prefix: &str| name(Path::new(path.strip_prefix(prefix).unwrap_or(path).trim_end()));
    let (from, to) = match part.operation() {
        FileOperation::Create(path) => (None, Some(bare(path, new_prefix)?)),
        FileOperation::Delete(path) => (Some(bare(path, old_prefix)?), None),
        FileOperation::Modify { modified, .. } => {
            (Some(bare(modified, new_prefix)?), Some(bare(modified, new_prefix)?))
        }
        FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
            (Some(bare(from, "")?), Some(bare(to, "")?))
        }
    };
    let mut blob = Blob::default();
    if let Some(from) = from {
        blob = match files.get(&from) {
            Some(Some(changed)) => changed.clone(),
            _ => Blob::read(&root.join(&from)).map_err(|error| format!("{from}: {error}"))?,
        };
        if !part.operation().is_copy() {
            files.insert(from, None);
        }
    }
    let Some(to) = to else { return Ok(()) };
    let patch = part.patch().as_text().ok_or(format!("its change to {to} is binary"))?;
    if !patch.hunks().is_empty() {
        let old = String::from_utf8(blob.bytes).map_err(|_| format!("{to} is not UTF-8"))?;
        let new =
            diffy::apply(&old.replace("\r\n", "\n"), patch).map_err(|error| format!("{to}: {error}"))?;
        blob.bytes = if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new }.into();
    }
    match part.new_mode() {
        Some(FileMode::Symlink | FileMode::Gitlink) => return Err(format!("{to} would be no plain file")),
        Some(mode) => blob.is_executable = *mode == FileMode::Executable,
        None => {}
    }
    files.insert(to, Some(blob));
    Ok(())
}

fn name(file: &Path) -> Result<String, String> {
    match stays_inside(file) {
        true => Ok(file.strip_prefix(".").unwrap_or(file).to_string_lossy().into_owned()),
        false => Err(format!("{} lies outside the workspace", file.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a patch makes of a folder in which `c/x` holds "1".
    fn patched(diff: &str) -> Result<Replacements, String> {
        let root = tempfile::tempdir().unwrap();
        text::write_atomically(&root.path().join("c/x"), "1\n").unwrap();
        std::fs::write(root.path().join("patch"), diff).unwrap();
        planted(Plant::Patch("patch".as_ref()), root.path())
    }

    fn file(path: &str, text: &str, is_executable: bool) -> (String, Option<Blob>) {
        (path.to_owned(), Some(Blob { bytes: text.into(), is_executable }))
    }

    #[test]
    fn a_patch_may_delete_rename_and_change_a_mode() {
        let gone = || ("c/x".to_owned(), None);
        assert_eq!(patched("--- a/c/x\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n"), Ok([gone()].into()));
        assert_eq!(
            patched("diff --git a/c/x b/y\nsimilarity index 100%\nrename from c/x\nrename to y\n"),
            Ok([gone(), file("y", "1\n", false)].into())
        );
        assert_eq!(
            patched("diff --git a/c/x b/c/x\nold mode 100644\nnew mode 100755\n"),
            Ok([file("c/x", "1\n", true)].into())
        );
        assert!(patched("--- a/../x\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n").unwrap_err().contains("outside"));
    }

    #[test]
    fn a_patch_may_have_any_of_gits_prefixes() {
        for (old, new) in [("a/", "b/"), ("i/", "w/"), ("b/", "a/"), ("", "")] {
            let diff =
                format!("diff --git {old}c/x {new}c/x\n--- {old}c/x\n+++ {new}c/x\n@@ -1 +1 @@\n-1\n+2\n");
            assert_eq!(patched(&diff), Ok([file("c/x", "2\n", false)].into()), "{diff}");
        }
    }
}
