//! Code whose own lines are the same, but which a change may have cut off from its tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::project::Workspace;
use crate::project::source::items::File;

/// What is taken of one file.
pub enum Orphaned {
    /// It is under a new `cfg`.
    Whole,
    /// The functions, constants and macros of these names have lost a use.
    Items(BTreeSet<String>),
}

/// `before` and `after` are the changed files, and `earlier` is the workspace before the change.
pub fn among(
    files: &[PathBuf],
    before: &[File],
    after: &[File],
    workspace: &Workspace,
    earlier: &Workspace,
) -> BTreeMap<PathBuf, Orphaned> {
    let less_used = less_used(before, after);
    let orphaned = |file: &PathBuf| {
        if has_new_cfg(file, workspace, earlier) {
            return Some(Orphaned::Whole);
        }
        let text =
            workspace.read(file).ok().filter(|text| less_used.iter().any(|name| text.contains(name)))?;
        let items = File::parse(&workspace.relative(file), text, false).ok()?.items.into_iter();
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

/// Whether a `cfg` stands on the way to a file that did not stand there in the `earlier` workspace.
fn has_new_cfg(file: &Path, workspace: &Workspace, earlier: &Workspace) -> bool {
    workspace.compilers_of(file).into_iter().any(|package| {
        let cfgs_in = |workspace: &Workspace| -> BTreeSet<String> {
            let modules = workspace.files_of(package);
            modules
                .iter()
                .filter(|module| module.file == file)
                .flat_map(|module| module.cfgs.clone())
                .collect()
        };
        // Most files have none, and then the earlier package need not be parsed.
        let now = cfgs_in(workspace);
        !now.is_empty() && !now.is_subset(&cfgs_in(earlier))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::write_atomically;

    /// The files that are taken whole when `lib.rs` changes from `old` to `new`.
    fn taken_whole(old: &str, new: &str) -> Vec<String> {
        let project = tempfile::tempdir().unwrap();
        let root = project.path().canonicalize().unwrap();
        let write = |(path, text): (&str, &str)| {
            write_atomically(&root.join(path), text).unwrap();
            root.join(path)
        };
        write(("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[workspace]"));
        let files =
            [("src/lib.rs", new), ("src/tax.rs", "mod rate;"), ("src/tax/rate.rs", ""), ("src/rate.rs", "")]
                .map(write);
        let workspace = Workspace::load(&root).unwrap();
        let mut earlier = Workspace::load(&root).unwrap();
        earlier.earlier_texts.insert("src/lib.rs".to_owned(), Some(old.to_owned()));
        let orphaned = among(&files, &[], &[], &workspace, &earlier);
        let whole = orphaned.iter().filter(|(_, taken)| matches!(taken, Orphaned::Whole));
        whole.map(|(file, _)| workspace.relative(file)).collect()
    }

    #[test]
    fn a_new_cfg_takes_the_files_below_it_however_they_are_declared() {
        for (code, expected) in [
            ("CFG mod tax; mod rate;", &["src/tax/rate.rs", "src/tax.rs"][..]),
            ("mod tax; CFG mod rate;", &["src/rate.rs"]),
            ("CFG #[path = \"rate.rs\"] mod other;", &["src/rate.rs"]),
            ("mod tax { CFG mod rate; }", &["src/tax/rate.rs"]),
            ("CFG mod tax { mod rate; }", &["src/tax/rate.rs"]),
        ] {
            let (old, new) = (code.replace("CFG", ""), code.replace("CFG", "#[cfg(windows)]"));
            assert_eq!(taken_whole(&old, &new), expected, "{code}");
        }
    }

    #[test]
    fn a_cfg_that_was_there_before_takes_nothing() {
        let old = "#[cfg(unix)] #[cfg(feature = \"x\")] mod rate;";
        assert_eq!(taken_whole(old, "#[cfg(unix)] mod rate; mod tax;"), [""; 0]);
    }
}
