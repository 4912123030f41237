//! Code whose own lines are the same, but which a change may have cut off from its tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::project::Workspace;
use crate::project::source::attrs;
use crate::project::source::items::File;

/// What is taken of one file.
pub enum Orphaned {
    /// It is under a new `cfg`.
    Whole,
    /// The functions, constants and macros of these names have lost a use.
    Items(BTreeSet<String>),
}

/// `before` and `after` are the changed files.
pub fn among(
    files: &[PathBuf],
    before: &[File],
    after: &[File],
    workspace: &Workspace,
) -> BTreeMap<PathBuf, Orphaned> {
    let (less_used, gated) = (less_used(before, after), &gated(after) - &gated(before));
    let orphaned = |file: &PathBuf| {
        let path = workspace.relative(file);
        if gated.iter().any(|(gate, _)| gate.covers(Path::new(&path))) {
            return Some(Orphaned::Whole);
        }
        let text =
            workspace.read(file).ok().filter(|text| less_used.iter().any(|name| text.contains(name)))?;
        let items = File::parse(&path, text, false).ok()?.items.into_iter();
        let names = items.filter(|item| !item.around.is_test_code).map(|item| item.name);
        let names = BTreeSet::from_iter(names.filter(|name| less_used.contains(name.as_str())));
        (!names.is_empty()).then_some(Orphaned::Items(names))
    };
    files.iter().filter_map(|file| Some((file.clone(), orphaned(file)?))).collect()
}

/// The names that production code spells less often than it did.
fn less_used<'f>(before: &'f [File], after: &'f [File]) -> BTreeSet<&'f str> {
    let mut balance = BTreeMap::<&str, isize>::new();
    for (files, step) in [(before, -1), (after, 1)] {
        for word in files.iter().flat_map(|file| &file.production) {
            *balance.entry(word).or_default() += step;
        }
    }
    let is_name = |word: &str| syn::parse_str::<syn::Ident>(word).is_ok();
    balance.into_iter().filter(|(word, gain)| *gain < 0 && is_name(word)).map(|(word, _)| word).collect()
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Gate {
    /// `#![cfg(…)]` at the top of this file.
    File(PathBuf),
    /// `#[cfg(…)] mod name;` in a file of this folder.
    Module { folder: PathBuf, name: String },
}

impl Gate {
    fn covers(&self, file: &Path) -> bool {
        match self {
            Self::File(own) => own == file,
            Self::Module { folder, name } => file
                .with_extension("")
                .strip_prefix(folder)
                .is_ok_and(|rest| rest.iter().any(|part| part == &**name)),
        }
    }
}

/// Each with one of its conditions.
fn gated(files: &[File]) -> BTreeSet<(Gate, String)> {
    let mut all = BTreeSet::new();
    for file in files {
        let (path, syntax) = (Path::new(file.path()), &file.source.syntax);
        all.extend(attrs::cfgs(&syntax.attrs).map(|cfg| (Gate::File(path.to_owned()), cfg)));
        for item in &syntax.items {
            let syn::Item::Mod(module @ syn::ItemMod { content: None, .. }) = item else { continue };
            let folder = path.parent().unwrap_or(path).to_owned();
            let gate = Gate::Module { folder, name: module.ident.to_string() };
            all.extend(attrs::cfgs(&module.attrs).map(|cfg| (gate.clone(), cfg)));
        }
    }
    all
}
