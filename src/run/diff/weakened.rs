//! Which tests a change may have weakened, as far as their text tells.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::ToTokens;

use crate::project::source::items::{File, Item, spell};
use crate::project::source::walk::each_item;
use crate::project::source::{Import, Source, doctests, identifiers};

#[derive(Clone, Debug, PartialEq)]
pub struct Weakened {
    /// The file that held it.
    pub path: String,
    /// For the user.
    pub name: String,
    pub tests: Tests,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tests {
    /// The test function of this name, with all its cases.
    Function(String),
    /// The examples in the file's docs.
    Doctests,
    /// The tests that have one of these words in their path. If none has, any test of the package may be meant.
    Mentioned(BTreeSet<String>),
    /// Any, and the tree cannot be put back as it was to see what they ran.
    Untraceable,
}

/// How much of a change counts as weakening a test.
#[derive(Clone, Copy, PartialEq)]
pub enum Vigilance {
    /// A mere edit counts only if no other code has changed, since tests follow their code all the time.
    Usual,
    /// Every edit counts, and so does one of test data. A ratchet ignores the old survivors that this brings in.
    ForRatchet,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// It is the same, or has only gained assertions.
    Kept,
    Edited,
    /// It is gone, has other attributes, or has fewer assertions.
    Cut,
}

/// `before` and `after` are the changed files. A test may move among them, and get another name.
pub fn between(before: &[File], after: &[File], vigilance: Vigilance) -> Vec<Weakened> {
    let production = |files: &[File]| Vec::from_iter(files.iter().flat_map(|file| file.production.clone()));
    let least = if vigilance == Vigilance::ForRatchet || production(before) == production(after) {
        Fate::Edited
    } else {
        Fate::Cut
    };
    let sides = |shapes: fn(&File) -> Vec<Shape>| Sides {
        before: before.iter().flat_map(shapes).collect(),
        after: after.iter().flat_map(shapes).collect(),
    };
    let items = sides(shapes_in);
    let opaque = sides(|file| file.opaque_tests.iter().map(Shape::of_opaque).collect());
    let examples = sides(|file| examples_in(&file.source));

    let (mut all, mut old_shapes) = (Vec::new(), items.before.iter());
    for file in before {
        let mut add = |name: String, tests| all.push(Weakened { path: file.path().to_owned(), name, tests });
        for (item, _) in
            test_code(file).zip(&mut old_shapes).filter(|(_, shape)| items.fate_of(shape) >= least)
        {
            match item.is_test() {
                true => add(item.path(), Tests::Function(item.name.clone())),
                // One that nothing calls any more goes with the tests that did.
                false if items.after.iter().all(|new| new.name != item.name) => {}
                false => add(item.path(), Tests::Mentioned(users_of(item, file))),
            }
        }
        for item in file.opaque_tests.iter().filter(|item| opaque.fate_of(&Shape::of_opaque(item)) >= least) {
            add(item.name.clone(), Tests::Mentioned(identifiers(&item.body).collect()));
        }
        if examples_in(&file.source).iter().any(|example| examples.fate_of(example) >= least) {
            add("the doctests".to_owned(), Tests::Doctests);
        }
    }
    all
}

/// One kind of test code, in all the changed files.
struct Sides {
    before: Vec<Shape>,
    after: Vec<Shape>,
}

impl Sides {
    /// The best of what it may have become. It has not become a namesake that was there already.
    fn fate_of(&self, old: &Shape) -> Fate {
        let is_another = |new: &Shape| {
            let count = |side: &[Shape]| side.iter().filter(|other| *other == new).count();
            count(&self.before) >= count(&self.after) + usize::from(new == old)
        };
        let candidates = self.after.iter().filter(|new| new.name == old.name || new.words == old.words);
        candidates.filter(|new| !is_another(new)).map(|new| old.fate_as(new)).min().unwrap_or(Fate::Cut)
    }
}

pub fn test_code(file: &File) -> impl Iterator<Item = &Item> {
    file.items.iter().filter(|item| item.around.is_test_code || item.is_test())
}

/// The names of a helper and of all in its file that use it, directly or not. It is empty, which stands for any test, if other
/// files can call one of them.
pub fn users_of(helper: &Item, file: &File) -> BTreeSet<String> {
    let mut names = BTreeSet::from([helper.name.clone()]);
    while let Some(user) = test_code(file).find(|item| {
        !names.contains(&item.name)
            && identifiers(&item.body).chain(identifiers(&item.signature)).any(|word| names.contains(&word))
    }) {
        names.insert(user.name.clone());
    }
    let is_shared = |item: &Item| {
        let line = file.source.text.lines().nth(item.line - 1).unwrap_or_default();
        !item.is_test() && (item.is_public || line.trim_start().starts_with("pub("))
    };
    if test_code(file).any(|item| names.contains(&item.name) && is_shared(item)) {
        BTreeSet::new()
    } else {
        names
    }
}

fn shapes_in(file: &File) -> Vec<Shape> {
    let mut all = imported_names(&file.source);
    all.extend(
        test_code(file).filter(|item| !item.is_test()).map(|helper| (helper.name.clone(), String::new())),
    );
    let with_meanings = |shape: Shape| {
        let used = all.iter().filter(|(name, _)| name.ends_with('*') || shape.words.contains(name));
        Shape { meanings: used.map(|(name, path)| (name.clone(), path.clone())).collect(), ..shape }
    };
    test_code(file).map(Shape::of).map(with_meanings).collect()
}

/// The path that each imported name stands for. A glob is its own name.
fn imported_names(source: &Source) -> BTreeMap<String, String> {
    let mut paths = BTreeMap::new();
    each_item(&source.syntax, |item| {
        let syn::Item::Use(item) = item else { return };
        for import in Import::all_in(item) {
            let path = import.to_string();
            paths.insert(import.name().unwrap_or(&path).to_owned(), path);
        }
    });
    paths
}

fn examples_in(source: &Source) -> Vec<Shape> {
    let files = doctests::of(source).into_iter().flat_map(|code| File::parse("", code, true));
    files.flat_map(|file| Vec::from_iter(file.tests().map(Shape::of))).collect()
}

/// What of a test or a helper bears on what it checks.
#[derive(PartialEq)]
struct Shape {
    name: String,
    /// With those of the modules around it, but for docs and lints.
    attributes: BTreeSet<String>,
    words: Vec<String>,
    /// The path behind each of `words` that the file imports. It is empty for a helper that the file defines.
    meanings: BTreeMap<String, String>,
    /// Any words that it gains are taken for more cases.
    is_table: bool,
}

impl Shape {
    fn of(item: &Item) -> Self {
        let attributes =
            item.attrs.iter().chain(&item.around.attrs).map(|attr| attr.meta.to_token_stream().to_string());
        let is_idle = |attr: &String| {
            attr == "cfg (test)" || ["doc", "allow", "expect"].iter().any(|name| attr.starts_with(name))
        };
        Self {
            name: item.name.clone(),
            attributes: attributes.filter(|attr| !is_idle(attr)).collect(),
            words: [words(&item.signature), words(&item.body)].concat(),
            meanings: BTreeMap::new(),
            is_table: false,
        }
    }

    fn of_opaque(item: &Item) -> Self {
        Self { is_table: true, ..Self::of(item) }
    }

    fn count(&self, fits: impl Fn(&str) -> bool) -> usize {
        self.words.iter().filter(|word| fits(word)).count()
    }

    fn fate_as(&self, new: &Self) -> Fate {
        let is_check = |word: &str| word.contains("assert") && !word.starts_with('"');
        let is_way_out = |word: &str| ["return", "break", "continue", "if"].contains(&word);
        let is_case = |attr: &String| attr.starts_with("case") || attr.starts_with("test_case");
        let mut other_attributes = self.attributes.symmetric_difference(&new.attributes);
        if other_attributes.any(|attr| self.attributes.contains(attr) || !is_case(attr))
            || new.count(is_check) < self.count(is_check)
        {
            Fate::Cut
        } else if self
            .words
            .iter()
            .chain(self.meanings.keys())
            .any(|name| self.meanings.get(name) != new.meanings.get(name))
        {
            Fate::Edited
        } else if new.words == self.words
            || ((self.is_table || new.count(is_check) > self.count(is_check))
                && new.count(is_way_out) == self.count(is_way_out)
                && is_within(&self.words, &new.words))
        {
            Fate::Kept
        } else {
            Fate::Edited
        }
    }
}

fn words(code: &TokenStream) -> Vec<String> {
    let mut words = Vec::new();
    spell(code.clone(), &mut words);
    words
}

/// Whether `new` is `old` with words added.
fn is_within(old: &[String], new: &[String]) -> bool {
    let mut new = new.iter();
    old.iter().all(|word| new.any(|other| other == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "
        /// ```
        /// assert!(fee(3) > 1);
        /// ```
        fn fee(total: u8) -> u8 { total + 1 }
        #[cfg(test)] mod more;
        #[cfg(test)] mod tests {
            fn check(total: u8) { assert_ne!(fee(total), 0); }
            #[test] fn small() { assert_eq!(fee(1), 2); assert_eq!(fee(2), 3); }
            #[test] fn large() { check(200); }
            #[rstest] #[case(1)] #[case(2)] fn any(#[case] n: u8) { assert!(fee(n) > n); }
            table!(zero: 0 => 1, nine: 9 => 10);
            table!(one: 1 => 2);
        }
        #[cfg(test)] mod twin { #[test] fn small() { assert_eq!(fee(4), 5); } }";

    fn after(edits: &[(&str, &str)]) -> Vec<Weakened> {
        after_with(edits, Vigilance::Usual)
    }

    fn after_with(edits: &[(&str, &str)], vigilance: Vigilance) -> Vec<Weakened> {
        let file = |text: String| [File::parse("a.rs", text, false).unwrap()];
        let text = edits.iter().fold(BEFORE.to_owned(), |text, (old, new)| {
            assert!(text.contains(old), "{old}");
            text.replace(old, new)
        });
        between(&file(BEFORE.to_owned()), &file(text), vigilance)
    }

    fn names(edits: &[(&str, &str)]) -> String {
        Vec::from_iter(after(edits).into_iter().map(|weakened| weakened.name)).join(", ")
    }

    #[test]
    fn a_test_that_is_cut_counts_beside_any_other_change() {
        for (old, new, name) in [
            ("assert_eq!(fee(2), 3);", "", "tests::small"),
            ("#[test] fn large() { check(200); }", "", "tests::large"),
            ("#[test] fn large", "#[test] #[ignore] fn large", "tests::large"),
            ("#[test] fn large", "fn large", "tests::large"),
            ("#[case(2)]", "", "tests::any"),
            ("assert_ne!(fee(total), 0);", "fee(total);", "tests::check"),
            ("assert!(fee(3) > 1);", "fee(3);", "the doctests"),
            ("/// ```\n        /// a", "/// ```no_run\n        /// a", "the doctests"),
            ("#[cfg(test)] mod more;", "", "mod more"),
            ("#[cfg(test)] mod more;", "#[cfg(test)] #[cfg(any())] mod more;", "mod more"),
            ("#[cfg(test)] mod more;", "#[cfg(test)] mod other;", "mod more"),
            ("table!(one: 1 => 2);", "", "table!"),
            ("#[test] fn small() { assert_eq!(fee(4), 5); }", "", "twin::small"),
        ] {
            assert_eq!(names(&[(old, new)]), name, "{old}");
            assert_eq!(names(&[(old, new), ("total + 1", "1 + total")]), name, "{old}");
        }
    }

    #[test]
    fn an_edit_counts_only_where_the_code_stays_or_for_a_ratchet() {
        for (old, new) in [
            ("assert_eq!(fee(1), 2)", "assert!(fee(1) > 0)"),
            ("check(200);", "return; check(200);"),
            ("check(200);", "if true { return } assert!(true); check(200);"),
            (", nine: 9 => 10", ""),
        ] {
            assert_eq!(after(&[(old, new)]).len(), 1, "{new}");
            assert_eq!(names(&[(old, new), ("total + 1", "1 + total")]), "", "{new}");
            assert_eq!(
                after_with(&[(old, new), ("total + 1", "1 + total")], Vigilance::ForRatchet).len(),
                1,
                "{new}"
            );
        }
    }

    #[test]
    fn a_test_that_grows_or_is_renamed_or_laid_out_anew_is_not_weakened() {
        for edit in [
            ("check(200);", "check(200); assert_eq!(fee(7), 8);"),
            ("#[case(2)]", "#[case(2)] #[case(3)]"),
            ("fn small", "/// Docs.\n#[allow(unused)] fn little"),
            ("assert_eq!(fee(1), 2);", "// Why.\nassert_eq!(\nfee(1),\n2,\n);"),
            ("9 => 10", "9 => 10, ten: 10 => 11"),
            ("table!(one", "#[test] fn new() {} table!(one"),
        ] {
            assert_eq!(names(&[edit]), "", "{edit:?}");
        }
    }

    #[test]
    fn a_test_is_edited_when_a_name_in_it_comes_to_mean_something_else() {
        let weakened = |old: &str, new: &str| {
            let file =
                |head| [File::parse("a.rs", format!("{head} #[test] fn t() {{ fee(); }}"), true).unwrap()];
            between(&file(old), &file(new), Vigilance::Usual).len()
        };
        for (old, new) in [
            ("use v1::fee;", "use v2::fee;"),
            ("use v1::fee;", "use v1::tax as fee;"),
            ("use v1::*;", "use v2::*;"),
            ("use v1::*;", "use v1::*; fn fee() {}"),
        ] {
            assert_eq!(weakened(old, new), 1, "{new}");
        }
        assert_eq!(weakened("use v1::fee; use v1::tax;", "use v1::{fee, rate}; use other::*;"), 0);
    }

    #[test]
    fn a_helper_stands_for_the_tests_that_use_it() {
        let tests = after(&[("assert_ne!(fee(total), 0);", "")]).remove(0).tests;
        assert_eq!(tests, Tests::Mentioned(["check", "large"].map(str::to_owned).into()));
    }
}
