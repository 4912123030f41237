//! Writes `tests.patch`, and applies it to the user's tree.

use std::path::{Component, Path};

use anyhow::{Context, Result};

use crate::error::refuse;
use crate::receipt::{self, Meta, Report, RunFolder};
use crate::referee::Addition;
use crate::text;

/// A diff that `git apply` and `patch -p1` take at the workspace root.
pub fn diff(addition: &Addition, is_new: bool) -> String {
    let (path, text) = (&addition.path, addition.text());
    let hunks = diffy::create_patch(&addition.original, &text).to_string();
    let hunks = hunks.splitn(3, '\n').nth(2).unwrap_or_default();
    // The tab tells `patch` where a name with spaces ends.
    let end = if path.contains(' ') { "\t" } else { "" };
    let old = if is_new { "/dev/null".to_owned() } else { format!("a/{path}{end}") };
    format!("--- {old}\n+++ b/{path}{end}\n{hunks}")
}

/// Changes one file in one step, or nothing. Gives that file's path.
pub fn apply(folder: &RunFolder) -> Result<String> {
    let (meta, report): (Meta, Report) = (folder.read(receipt::META)?, folder.read(receipt::RESULT)?);
    let (Some(path), true) = (report.place, report.patch.is_some()) else {
        refuse!(
            "{} has no patch: {}",
            folder.path().display(),
            if report.waiting.is_empty() {
                "it kept no test."
            } else {
                "it is waiting for a reply. Finish it with `crucible resume`."
            }
        );
    };
    let root = meta.workspace_root(folder)?;
    let file = root.join(&path);
    let real = file.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
    if !Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)))
        || !real.starts_with(&root)
    {
        refuse!("{path} lies outside the workspace at {}; nothing was changed.", root.display());
    }
    let patch =
        std::fs::read_to_string(folder.file(receipt::PATCH)).context("cannot read the run's patch")?;
    let hunks = diffy::Patch::from_str(&patch[patch.find("\n@@").map_or(0, |at| at + 1)..])
        .context("the run's patch is damaged")?;
    let current = std::fs::read_to_string(&file).unwrap_or_default();
    if let Some(moved) = [&path, &meta.module].into_iter().find(|file| !meta.is_unchanged(&root, file)) {
        if diffy::apply(&current, &hunks.reverse()).is_ok() {
            refuse!("{path} already holds these tests; nothing was changed.");
        }
        refuse!(
            "{moved} has changed since the run, so its tests are no longer proven; nothing was changed.\n\
             Harden it again; `--tester replay --replay {}` reuses the replies.",
            folder.path().display()
        );
    }
    text::write_atomically(
        &file,
        diffy::apply(&current, &hunks)
            .context("the run's patch does not fit the file that it was made for")?,
    )?;
    Ok(path)
}
