//! Writes `tests.patch`, reads it back, and applies it to the user's tree.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::error::{Refusal, refuse};
use crate::receipt::{self, Meta, Report, RunFolder};
use crate::referee::{Addition, Workspace};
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

/// A run's patch, checked against the project as it is now.
pub struct StoredPatch {
    pub addition: Addition,
    /// The project's file holds it already.
    pub is_applied: bool,
    file: PathBuf,
}

impl StoredPatch {
    pub fn open(folder: &RunFolder, meta: &Meta, report: &Report) -> Result<Self> {
        let (Some(path), true) = (&report.place, report.patch.is_some()) else {
            let why = if report.waiting.is_empty() {
                "it kept no test."
            } else {
                "it is waiting for a reply. Finish it with `crucible resume`."
            };
            refuse!("{} has no patch: {why}", folder.path().display());
        };
        let root = meta.workspace_root(folder)?;
        let file = root.join(path);
        if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
            || Workspace::leads_outside(&root, &file)
        {
            refuse!("{path} lies outside the workspace at {}; nothing was changed.", root.display());
        }
        let patch =
            std::fs::read_to_string(folder.file(receipt::PATCH)).context("cannot read the run's patch")?;
        let hunks = diffy::Patch::from_str(&patch[patch.find("\n@@").map_or(0, |at| at + 1)..])
            .context("the run's patch is damaged")?;
        let current = std::fs::read_to_string(&file).unwrap_or_default();
        let is_applied = !meta.is_unchanged(&root, path);
        let is_recorded = |text: &String| {
            meta.source_hashes.get(path).map_or(text.is_empty(), |hash| *hash == text::sha256(text))
        };
        let original = if is_applied {
            diffy::apply(&current, &hunks.reverse()).ok().filter(is_recorded)
        } else {
            Some(current)
        };
        let Some(original) = original else { return Err(moved_on(path, folder).into()) };
        let addition = as_addition(path, original, &hunks)
            .context("the run's patch does not fit its file, or does more than add lines")?;
        Ok(Self { addition, is_applied, file })
    }
}

fn as_addition(path: &str, original: String, patch: &diffy::Patch<str>) -> Option<Addition> {
    let mut inserts: Vec<(usize, String)> = Vec::new();
    for hunk in patch.hunks() {
        let (mut at, mut unended) = (
            original
                .split_inclusive('\n')
                .take(hunk.old_range().start().saturating_sub(1))
                .map(str::len)
                .sum(),
            "",
        );
        for line in hunk.lines() {
            match line {
                diffy::Line::Context(line) => at += line.len(),
                // A last line without a newline is taken out and put back with one.
                diffy::Line::Delete(line) => (at, unended) = (at + line.len(), line),
                diffy::Line::Insert(line) => {
                    inserts.push((at, line.strip_prefix(std::mem::take(&mut unended))?.to_owned()))
                }
            }
        }
    }
    let fits = inserts.iter().all(|(at, _)| original.is_char_boundary(*at));
    let addition = Addition { path: path.to_owned(), original, inserts };
    (fits && diffy::apply(&addition.original, patch).ok()? == addition.text()).then_some(addition)
}

fn moved_on(file: &str, folder: &RunFolder) -> Refusal {
    Refusal(format!(
        "{file} has changed since the run, so its tests are no longer proven; nothing was changed.\n\
         Harden it again; `--tester replay --replay {}` reuses the replies.",
        folder.path().display()
    ))
}

/// Changes one file in one step, or nothing. Gives that file's path.
pub fn apply(folder: &RunFolder) -> Result<String> {
    let meta: Meta = folder.read(receipt::META)?;
    let StoredPatch { addition, is_applied, file } =
        StoredPatch::open(folder, &meta, &folder.read(receipt::RESULT)?)?;
    if is_applied {
        refuse!("{} already holds these tests; nothing was changed.", addition.path);
    } else if !meta.is_unchanged(&meta.workspace_root(folder)?, &meta.module) {
        return Err(moved_on(&meta.module, folder).into());
    }
    text::write_atomically(&file, addition.text())?;
    Ok(addition.path)
}
