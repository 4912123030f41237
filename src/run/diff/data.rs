//! Which tests a change may have weakened through a file that is not Rust: a fixture, a snapshot or a manifest.

use std::collections::BTreeSet;
use std::path::Path;

use toml::Value;

use super::base::{Edit, Version};
use super::weakened::{Tests, Weakened, test_code, users_of};
use crate::project::source::items::{File, Item};
use crate::project::source::leaves;
use crate::project::{Workspace, folder, is_rust};
use crate::text::is_one_of;

/// Tests may read all of such a folder without naming any file in it.
const FOLDERS: &str = "tests testdata test-data test_data fixtures snapshots";
/// The files of settings that decide which tests run, and their keys that do.
const SETTINGS: &str = "Cargo.toml crucible.toml mutants.toml nextest.toml";
const KEYS: &str = "test doctest harness autotests required-features default default-members members exclude \
    cargo_args additional_cargo_args additional_cargo_test_args test_tool test_package test_workspace default-filter \
    all_features no_default_features";

/// For a changed text file.
pub fn weakened_by(edit: &Edit, workspace: &Workspace) -> Vec<Weakened> {
    let Some(Version { file, .. }) = edit.before.as_ref().or(edit.after.as_ref()) else { return Vec::new() };
    let is_settings = is_one_of(&file.file_name().unwrap_or_default().to_string_lossy(), SETTINGS);
    // A new member or a new file of data takes no test away.
    if is_rust(file) || (edit.before.is_none() && (!is_settings || file.ends_with("Cargo.toml"))) {
        return Vec::new();
    }
    if !is_settings {
        return readers_of(file, workspace);
    }
    let [old, new] = [&edit.before, &edit.after].map(|side| side.as_ref().map_or("", |side| &side.text));
    let any = || Weakened {
        path: workspace.relative(file),
        name: "the choice of tests".to_owned(),
        tests: Tests::Untraceable,
    };
    Vec::from_iter(may_drop_tests(old, new).then(any))
}

/// The tests of any member that name the file or its folder. If none does, and it lies among test data, any test of
/// its package may be meant.
pub fn readers_of(data: &Path, workspace: &Workspace) -> Vec<Weakened> {
    let path = workspace.relative(data);
    let weakened = |path: &str, names| Weakened {
        path: path.to_owned(),
        name: format!("the readers of {}", workspace.relative(data)),
        tests: Tests::Mentioned(names),
    };
    let mut all = Vec::new();
    for known in workspace.packages.iter().flat_map(|package| workspace.all_files_of(package)) {
        let text = std::fs::read_to_string(&known.file)
            .ok()
            .filter(|text| names_of(&path).any(|name| text.contains(name)));
        let is_for_tests = known.test_only || known.target.is_test();
        let file =
            text.and_then(|text| File::parse(&workspace.relative(&known.file), text, is_for_tests).ok());
        let Some(file) = file else { continue };
        let readers = test_code(&file).filter(|item| texts_in(item).any(|text| leads_to(&text, &path)));
        all.extend(readers.map(|item| weakened(file.path(), users_of(item, &file))));
    }
    // insta names a snapshot `crate__module__test.snap`, and the test's later ones `test-2`.
    let snapshot = path.strip_suffix(".snap").and_then(|stem| stem.rsplit("__").next()?.split('-').next());
    let names =
        BTreeSet::from_iter(snapshot.into_iter().flat_map(|test| [test.to_owned(), format!("test_{test}")]));
    let own = workspace.owner(data).and_then(|package| data.strip_prefix(folder(package)).ok());
    let is_test_data =
        own.unwrap_or(Path::new(&path)).iter().any(|part| is_one_of(&part.to_string_lossy(), FOLDERS));
    all.extend((is_test_data && (all.is_empty() || snapshot.is_some())).then(|| weakened(&path, names)));
    all
}

/// The string literals of a test or a helper.
fn texts_in(item: &Item) -> impl Iterator<Item = String> {
    let code = item.attrs.iter().map(quote::ToTokens::to_token_stream).chain([item.body.clone()]);
    code.flat_map(leaves).filter_map(|token| Some(syn::parse2::<syn::LitStr>(token.into()).ok()?.value()))
}

/// The name of a file and that of its folder, unless the folder is `src`.
fn names_of(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').take(2).filter(|name| *name != "src")
}

/// Whether a text may be the path of a file or of its folder, from any start.
fn leads_to(text: &str, path: &str) -> bool {
    // A pattern or a format names the folder before its first wildcard.
    let fixed = text.split(['*', '{']).next().unwrap_or_default();
    let last = fixed.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    names_of(path).any(|name| name == last)
}

fn may_drop_tests(old_settings: &str, new_settings: &str) -> bool {
    let (old, new) = (choice_of_tests(old_settings), choice_of_tests(new_settings));
    old.iter().any(|setting| !new.contains(setting))
        || new.iter().any(|setting| !old.contains(setting) && setting.0 != ".workspace.members")
}

/// Each setting that bears on it, with the keys that lead there. A list gives one for each entry.
fn choice_of_tests(settings: &str) -> Vec<(String, Value)> {
    let mut open = vec![(String::new(), Value::Table(settings.parse().unwrap_or_default()))];
    let mut found = Vec::new();
    while let Some((path, value)) = open.pop() {
        let is_key =
            is_one_of(path.rsplit('.').next().unwrap_or_default(), KEYS) && path != ".package.exclude";
        match value {
            Value::Array(items) => open.extend(items.into_iter().map(|item| (path.clone(), item))),
            Value::Table(table) if !is_key => {
                open.extend(table.into_iter().map(|(key, value)| (format!("{path}.{key}"), value)))
            }
            _ if is_key || path == ".features" => found.push((path, value)),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_by_itself_or_by_its_folder() {
        let file = "specs/cases/fees.json";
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
        let manifest = "[lib]\ndoctest = true\n[dependencies]\nlog = \"0.4\"\n[features]\ndefault = [\n\"a\",\n\"b\",\n]\n[[test]]\nname = \"x\"\n";
        assert!(!may_drop_tests(manifest, &manifest.replace("0.4", "0.5")));
        for (old, new) in [("true", "false"), ("\"b\",\n", ""), ("[[test]]\nname = \"x\"\n", "")] {
            assert!(may_drop_tests(manifest, &manifest.replace(old, new)), "{old}");
        }
    }

    #[test]
    fn a_member_that_leaves_or_a_new_flag_may_drop_tests() {
        let (one, two) = ("workspace.members = ['a']", "workspace.members = ['a', 'b']");
        assert!(may_drop_tests(two, one) && !may_drop_tests(one, two));
        assert!(may_drop_tests("", "cargo_args = ['--lib']") && may_drop_tests("features = ['tls']", ""));
        assert!(!may_drop_tests("", "[[accepted]]\nid = 'abc'"));
    }
}
