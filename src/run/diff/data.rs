//! Which tests a change may have weakened through a file that is not Rust: a fixture, a snapshot or a manifest.

use std::collections::BTreeSet;
use std::path::Path;

use cargo_metadata::Package;
use proc_macro2::TokenTree;

use super::base::Edit;
use super::weakened::{Tests, Weakened, test_code, users_of};
use crate::project::source::items::File;
use crate::project::source::leaves;
use crate::project::{Workspace, folder, is_rust};
use crate::text::is_one_of;

/// Tests may read all of such a folder without naming any file in it.
const FOLDERS: &str = "tests testdata test-data test_data fixtures snapshots";
/// The keys of a manifest that decide which tests run.
const KEYS: &str = "test doctest harness autotests required-features default default-members";

/// For an altered or deleted text file.
pub fn weakened_by(edit: &Edit, workspace: &Workspace) -> Vec<Weakened> {
    let Some(old) = edit.before.as_ref().filter(|old| !is_rust(&old.file)) else { return Vec::new() };
    if !old.file.ends_with("Cargo.toml") {
        return readers_of(&old.file, workspace);
    }
    let new = edit.after.as_ref().map_or("", |new| &new.text);
    let any = || Weakened {
        path: workspace.relative(&old.file),
        name: "the choice of tests".to_owned(),
        tests: Tests::Untraceable,
    };
    Vec::from_iter((choice_of_tests(&old.text) != choice_of_tests(new)).then(any))
}

/// The tests that name the file or its folder. If none does, and it lies among test data, any test may be meant.
pub fn readers_of(data: &Path, workspace: &Workspace) -> Vec<Weakened> {
    let Some(package) = workspace.owner(data) else { return Vec::new() };
    let own = data.strip_prefix(folder(package)).unwrap_or(data);
    let mut names = BTreeSet::new();
    for file in files_of(package, workspace) {
        let names_it = |token: TokenTree| {
            syn::parse2::<syn::LitStr>(token.into()).is_ok_and(|text| leads_to(&text.value(), own))
        };
        for item in test_code(&file) {
            let attributes = item.attrs.iter().map(quote::ToTokens::to_token_stream);
            if attributes.chain([item.body.clone()]).flat_map(leaves).any(names_it) {
                names.extend(users_of(item, &file));
            }
        }
    }
    // insta names a snapshot `crate__module__test.snap`, and the test's later ones `test-2`.
    let snapshot = own
        .file_name()
        .and_then(|name| name.to_str()?.strip_suffix(".snap")?.rsplit("__").next()?.split('-').next());
    names.extend(snapshot.into_iter().flat_map(|test| [test.to_owned(), format!("test_{test}")]));
    let is_test_data = own.iter().any(|part| is_one_of(&part.to_string_lossy(), FOLDERS));
    let weakened = Weakened {
        path: workspace.relative(data),
        name: "test data".to_owned(),
        tests: Tests::Mentioned(names.clone()),
    };
    Vec::from_iter((is_test_data || !names.is_empty()).then_some(weakened))
}

fn files_of(package: &Package, workspace: &Workspace) -> impl Iterator<Item = File> {
    workspace.all_files_of(package).into_iter().filter_map(|known| {
        File::parse("", std::fs::read_to_string(&known.file).ok()?, known.test_only || known.target.is_test())
            .ok()
    })
}

/// Whether a text may be the path of a file or of its folder, from any start.
fn leads_to(text: &str, file: &Path) -> bool {
    // A pattern or a format names the folder before its first wildcard.
    let fixed = text.split(['*', '{']).next().unwrap_or_default();
    let last = fixed.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let folder = file.parent().and_then(Path::file_name).filter(|folder| *folder != "src");
    [file.file_name(), folder].into_iter().flatten().any(|name| name == last)
}

fn choice_of_tests(manifest: &str) -> Vec<&str> {
    let has_a_key = |line: &&str| line.split_once('=').is_some_and(|(key, _)| is_one_of(key.trim(), KEYS));
    manifest.lines().map(str::trim).filter(has_a_key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_by_itself_or_by_its_folder() {
        let file = Path::new("specs/cases/fees.json");
        for text in [
            "fees.json",
            "../specs/cases/fees.json",
            "specs/cases",
            "specs/cases/*.json",
            "cases/{name}.json",
        ] {
            assert!(leads_to(text, file), "{text}");
        }
        for text in ["", "tax.json", "specs/cases/tax.json", "{}"] {
            assert!(!leads_to(text, file), "{text}");
        }
    }

    #[test]
    fn a_new_dependency_does_not_change_which_tests_run() {
        let manifest = "[lib]\ndoctest = true\n[dependencies]\nlog = \"0.4\"\n";
        assert_eq!(choice_of_tests(manifest), choice_of_tests(&manifest.replace("0.4", "0.5")));
        assert_ne!(choice_of_tests(manifest), choice_of_tests(&manifest.replace("true", "false")));
    }
}
