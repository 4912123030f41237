//! What `--in-diff` takes: the lines of Rust that a change adds or alters, and the code that may have lost tests through it.

mod base;
mod data;
mod git;
mod orphaned;
mod reached;
mod weakened;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use diffy::patch_set::{ParseOptions, PatchSet};
use diffy::{Line, Patch};
use git::Comparison;
use orphaned::Orphaned;
use reached::Reached;
pub use reached::follow_weakened_tests;
pub use weakened::Vigilance;

use crate::error::{Usage, usage};
use crate::mutate::{Module, Mutant, MutantId};
use crate::project::{Workspace, is_rust};

#[derive(Default)]
pub struct Changes {
    /// The numbers of the changed lines that hold code, by file.
    lines: BTreeMap<PathBuf, BTreeSet<usize>>,
    /// With the new files that git does not know, they lead back to the earlier tree.
    diffs: Vec<String>,
    untracked: Vec<PathBuf>,
    reached: BTreeMap<PathBuf, Reached>,
    orphaned: BTreeMap<PathBuf, Orphaned>,
    pub(super) has_ratchet: bool,
    /// The tests that have brought in `reached`.
    pub(super) weakened_tests: Vec<String>,
}

impl Changes {
    /// `source` is a file, `-` for standard input, or a git revision.
    pub fn read(source: &str, workspace: &Workspace) -> Result<Self> {
        let file = Path::new(if source == "-" { "/dev/stdin" } else { source });
        if !file.exists() || file.is_dir() {
            return Self::since(source, workspace);
        }
        // Other files in it may be in any encoding.
        let bytes = std::fs::read(file).map_err(|error| Usage(format!("cannot read {source}: {error}")))?;
        let diff = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
        let is_coloured = diff.lines().any(|line| line.starts_with('\x1b'));
        Self::parse(
            &if is_coloured { console::strip_ansi_codes(&diff).into_owned() } else { diff },
            source,
            workspace,
        )
    }

    /// What the working tree has gained since it forked from a revision, its new files included.
    fn since(revision: &str, workspace: &Workspace) -> Result<Self> {
        let all = Comparison::all(revision, workspace)?;
        let diff = |flags: &[&str], files: &[&str]| -> Result<String> {
            all.iter().map(|comparison| comparison.diff(flags, files)).collect()
        };
        let mut changes = Self::parse(&diff(&["--text", "-M"], &["*.rs"])?, revision, workspace)?;
        // A move alone can switch tests off. And the earlier tests may need their manifests and fixtures.
        changes.diffs = vec![diff(&["--text", "--no-renames"], &["*.rs"])?];
        changes.diffs.push(diff(&["--no-renames"], &[".", ":!*.rs"])?);

        for file in all.iter().map(Comparison::untracked).collect::<Result<Vec<_>>>()?.concat() {
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            changes.add(workspace, &file, (1..).zip(text.lines()));
            changes.untracked.push(file);
        }
        Ok(changes)
    }

    fn parse(diff: &str, name: &str, workspace: &Workspace) -> Result<Self> {
        let mut changes = Self::default();
        // A change of names, modes or binary files has no hunk.
        if diff.trim().is_empty() || (diff.contains("diff --git ") && !diff.contains("+++ ")) {
            changes.diffs.push(diff.to_owned());
            return Ok(changes);
        }
        let diff = if diff.ends_with('\n') { diff.to_owned() } else { format!("{diff}\n") };
        for file in PatchSet::parse(&diff, ParseOptions::unidiff()) {
            let file = file.map_err(|error| {
                Usage(format!("{name} is no unified diff: {error}\n--in-diff takes what `git diff` prints, or a revision."))
            })?;
            let Some(patch) = file.patch().as_text() else { continue };
            let Some(path) = patch.modified().map(|path| Path::new(path.trim_end())) else { continue };
            let lines = new_side(patch);
            if matches!(lines[..], [(_, line, _)] if line.starts_with("Subproject commit "))
                && let Some(folder) = places(workspace, path)
                    .find(|it| it.join(".git").exists() && git::holds_code(workspace, it))
            {
                usage!(
                    "{name} does not show what has changed inside the submodule {}.\nGive a revision, or make the diff with `git diff --submodule=diff`.",
                    workspace.relative(&folder)
                );
            } else if !is_rust(path) {
                continue;
            }
            let Some(file) = locate(workspace, path, &lines) else {
                usage!(
                    "{name} does not fit {} as it is now, so its line numbers cannot be trusted.\nCheck out its newer side, or make the diff again up to this working tree.",
                    path.strip_prefix("b").unwrap_or(path).display()
                );
            };
            let added = lines.iter().filter(|(.., is_added)| *is_added);
            changes.add(workspace, &file, added.map(|(number, text, _)| (*number, *text)));
        }
        changes.diffs.push(diff);
        Ok(changes)
    }

    fn add<'t>(&mut self, workspace: &Workspace, file: &Path, lines: impl Iterator<Item = (usize, &'t str)>) {
        let holds_code = |line: &str| {
            !line.trim_start().starts_with("//")
                && line.contains(|c: char| !c.is_whitespace() && !"{}();,".contains(c))
        };
        let numbers: Vec<_> = lines.filter(|(_, line)| holds_code(line)).map(|(number, _)| number).collect();
        if let Some(file) =
            workspace.locate(file).filter(|file| !numbers.is_empty() && file.starts_with(&workspace.root))
        {
            self.lines.entry(file).or_default().extend(numbers);
        }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.lines.keys().chain(self.reached.keys()).chain(self.orphaned.keys()).map(PathBuf::as_path)
    }

    /// Keeps the mutants that replace some of a changed line, or that may have lost a test. Returns the latter.
    pub(super) fn narrow(&self, scope: &mut Module) -> Vec<MutantId> {
        let reached = self.reached.get(&scope.in_crate.file);
        let orphaned = match self.orphaned.get(&scope.in_crate.file) {
            Some(Orphaned::Whole) => return Vec::new(),
            Some(Orphaned::Items(names)) => names,
            None => &BTreeSet::new(),
        };
        let lines = self.lines.get(&scope.in_crate.file).cloned().unwrap_or_default();
        let is_changed = |mutant: &&Mutant| {
            let last = scope.source.line(mutant.span.end.saturating_sub(1)).max(mutant.line);
            lines.range(mutant.line..=last).next().is_some()
        };
        let changed = BTreeSet::from_iter(scope.mutants.iter().filter(is_changed).map(|it| it.id.clone()));
        scope.narrow(|mutant| {
            changed.contains(&mutant.id)
                || reached.is_some_and(|it| it.has(&mutant.id))
                || mutant.item.name.split("::").any(|part| orphaned.contains(part.trim_end_matches('!')))
        });
        scope.ids().into_iter().filter(|id| !changed.contains(id)).collect()
    }
}

/// Each line that the diff shows of the new file: its number, its text, and whether it is added.
fn new_side<'p>(patch: &'p Patch<str>) -> Vec<(usize, &'p str, bool)> {
    let lines = patch.hunks().iter().flat_map(|hunk| {
        let kept = hunk.lines().iter().filter_map(|line| match line {
            Line::Context(text) => Some((*text, false)),
            Line::Insert(text) => Some((*text, true)),
            Line::Delete(_) => None,
        });
        (hunk.new_range().start()..).zip(kept)
    });
    lines.map(|(number, (text, is_added))| (number, text, is_added)).collect()
}

/// The file that has these lines.
fn locate(workspace: &Workspace, path: &Path, lines: &[(usize, &str, bool)]) -> Option<PathBuf> {
    let plain = |line: &str| line.trim_start_matches('\u{feff}').trim_end().to_owned();
    let fits = |file: &PathBuf| {
        let Ok(bytes) = std::fs::read(file) else { return false };
        let now: Vec<_> = String::from_utf8_lossy(&bytes).lines().map(plain).collect();
        lines.iter().all(|(number, text, _)| now.get(number.wrapping_sub(1)) == Some(&plain(text)))
    };
    places(workspace, path).find(fits)
}

/// Where a diff's path may lead. It may start with `b/`, and at the repository or the workspace.
fn places(workspace: &Workspace, path: &Path) -> impl Iterator<Item = PathBuf> {
    [path.components().skip(1).collect(), path.to_owned()].into_iter().flat_map(|path| {
        workspace.root.ancestors().chain([workspace.dir.as_path()]).map(move |start| start.join(&path))
    })
}
