//! Writes `tests.patch`, and reads it back.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};

use crate::error::{Refusal, refuse};
use crate::project::{Addition, Workspace};
use crate::store::{Ending, Meta, Report, RunFolder};
use crate::sys::secrets;
use crate::{store, text};

/// The one that a module's folder holds. Where its file has a secret, only the project has the real text.
pub fn addition(folder: &RunFolder, workspace: &Workspace) -> Result<Addition> {
    let stored: Addition = folder.read(store::ADDITION)?;
    let original = std::fs::read_to_string(workspace.root.join(&stored.path)).unwrap_or_default();
    if !secrets::was_in(&stored.original) {
        Ok(stored)
    } else if secrets::conceal(&original) == stored.original {
        Ok(Addition { original, ..stored })
    } else {
        Err(moved_on(&stored.path, folder).into())
    }
}

/// With as much context as shows no secret.
fn hunks(original: &str, patched: &str) -> String {
    let with_context = |lines| {
        let patch =
            diffy::DiffOptions::new().set_context_len(lines).create_patch(original, patched).to_string();
        patch.splitn(3, '\n').nth(2).unwrap_or_default().to_owned()
    };
    if let Some(hunks) = [3, 1].into_iter().map(with_context).find(|hunks| !secrets::is_in(hunks)) {
        return hunks;
    }
    // git puts a hunk that no context follows at the end of the file.
    let (old, bare) = (
        Vec::from_iter(original.split_inclusive('\n')),
        diffy::DiffOptions::new().set_context_len(0).create_patch(original, patched),
    );
    let mut hunks = String::new();
    for hunk in bare.hunks() {
        let (from, to) = (hunk.old_range(), hunk.new_range());
        let before = lines_before(from);
        let next = old.get(before + from.len()).filter(|line| !secrets::is_in(line));
        let range = |before: usize, length: usize| match length + usize::from(next.is_some()) {
            0 => format!("{before},0"),
            length => format!("{},{length}", before + 1),
        };
        hunks += &format!("@@ -{} +{} @@\n", range(before, from.len()), range(lines_before(to), to.len()));
        for line in hunk.lines().iter().copied().chain(next.map(|line| diffy::Line::Context(*line))) {
            let (sign, line) = match line {
                diffy::Line::Context(line) => (' ', line),
                diffy::Line::Delete(line) => ('-', line),
                diffy::Line::Insert(line) => ('+', line),
            };
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            hunks += &format!("{sign}{line}{end}");
        }
    }
    hunks
}

/// An empty range is named after the line that it follows.
fn lines_before(range: diffy::HunkRange) -> usize {
    range.start().saturating_sub(usize::from(!range.is_empty()))
}

/// A diff that `git apply` and `patch -p1` take at the workspace root.
pub fn diff(addition: &Addition, is_new: bool) -> String {
    diff_of_texts(&addition.path, &addition.original, &addition.text(), is_new)
}

pub fn diff_of_texts(path: &str, original: &str, patched: &str, is_new: bool) -> String {
    let hunks = hunks(original, patched);
    // The tab tells `patch` where a name with spaces ends.
    let end = if path.contains(' ') { "\t" } else { "" };
    let old = if is_new { "/dev/null".to_owned() } else { format!("a/{path}{end}") };
    format!("--- {old}\n+++ b/{path}{end}\n{hunks}")
}

/// A run's patch, checked against the project as it is now.
pub struct StoredPatch {
    pub files: Vec<PatchedFile>,
    root: PathBuf,
}

pub struct PatchedFile {
    pub addition: Addition,
    /// The project's file holds it already.
    pub is_applied: bool,
}

impl StoredPatch {
    pub fn open(folder: &RunFolder, meta: &Meta, report: &Report) -> Result<Self> {
        require_patch(folder, report)?;
        let root = meta.workspace_root(folder)?;
        let patch =
            std::fs::read_to_string(folder.file(store::PATCH)).context("cannot read the run's patch")?;
        let headers: Vec<_> =
            Regex::new(r"(?m)^--- .*\n\+\+\+ b/(.*?)\t?\n")?.captures_iter(&patch).collect();
        ensure!(!headers.is_empty(), "the run's patch is damaged");
        let ends = headers.iter().skip(1).map(|next| next.get_match().start()).chain([patch.len()]);
        let file = |(header, end): (&Captures, usize)| {
            PatchedFile::read(&header[1], &patch[header.get_match().end()..end], &root, folder, meta)
        };
        Ok(Self { files: headers.iter().zip(ends).map(file).collect::<Result<_>>()?, root })
    }

    pub fn is_applied(&self) -> bool {
        self.files.iter().all(|file| file.is_applied)
    }

    /// Changes each file in one step. After a break it does the rest.
    pub fn write(&self) -> Result<()> {
        let mut due = self.files.iter().filter(|file| !file.is_applied);
        due.try_for_each(|file| {
            text::write_atomically(&self.root.join(&file.addition.path), file.addition.text())
        })
    }
}

impl PatchedFile {
    fn read(path: &str, hunks: &str, root: &Path, folder: &RunFolder, meta: &Meta) -> Result<Self> {
        let file = root.join(path);
        if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
            || Workspace::leads_outside(root, &file)
        {
            refuse!("{path} lies outside the workspace at {}; nothing was changed.", root.display());
        }
        let hunks = diffy::Patch::from_str(hunks).context("the run's patch is damaged")?;
        let current = std::fs::read_to_string(&file).unwrap_or_default();
        let is_applied = !meta.is_unchanged(root, path);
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
        Ok(Self { addition, is_applied })
    }
}

fn as_addition(path: &str, original: String, patch: &diffy::Patch<str>) -> Option<Addition> {
    let mut inserts: Vec<(usize, String)> = Vec::new();
    for hunk in patch.hunks() {
        let (mut at, mut unended) =
            (original.split_inclusive('\n').take(lines_before(hunk.old_range())).map(str::len).sum(), "");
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
    let has_replies = folder.file("rounds").exists();
    let replay = has_replies.then(|| {
        format!(", where `--tester replay --replay {}` reuses the replies", folder.path().display())
    });
    let replay = replay.unwrap_or_default();
    Refusal(format!(
        "{file} has changed since the run, so its tests are no longer proven; nothing was changed.\n\
         Undo the change, or harden it anew{replay}."
    ))
}

pub fn require_patch(folder: &RunFolder, report: &Report) -> Result<()> {
    if report.patch.is_none() {
        let advice = folder.how_to_finish();
        let why = match report.verdict {
            Ending::Waiting => format!("it is waiting for a reply. {advice}"),
            Ending::Aborted if !report.voided => format!("it broke off. {advice}"),
            _ if report.has_lost_its_patch() => format!("it could not be written. {advice}"),
            _ => "it kept no test. `crucible report` says why.".to_owned(),
        };
        refuse!("{} has no patch: {why}", folder.path().display());
    }
    Ok(())
}
