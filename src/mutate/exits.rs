//! Finds the code that may end a test process with `exit(0)`, which hides every failure from `cargo test`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

use super::MutantSet;
use crate::project::Source;

/// The numbers of the modules in which a mutant could lead a test there.
pub fn modules_that_may_exit(set: &MutantSet) -> BTreeSet<usize> {
    let mut by_root: BTreeMap<_, Exits> = BTreeMap::new();
    let mut may_exit = BTreeSet::new();
    for (number, module) in set.mutated() {
        let root = &module.in_crate.target.src_path;
        let files = module.files.iter().filter(|file| !file.test_only && file.target.src_path == *root);
        let exits = by_root.entry(root).or_insert_with(|| Exits::in_files(files.map(|file| &*file.file)));
        may_exit.extend(exits.may_be_zero_under_a_mutant_in(&module.in_crate.file).then_some(number));
    }
    may_exit
}

/// What one crate does with names that end in `exit`.
#[derive(Default)]
struct Exits {
    calls: Vec<Call>,
    /// Its own functions. One that does end the process holds a call that is found too.
    defined: BTreeSet<String>,
}

struct Call {
    file: PathBuf,
    name: String,
    is_method: bool,
    status: String,
}

impl Exits {
    fn in_files<'f>(files: impl Iterator<Item = &'f Path>) -> Self {
        let mut exits = Self::default();
        for file in files {
            let text = std::fs::read_to_string(file).ok().filter(|text| text.contains("exit("));
            if let Some(source) = text.and_then(|text| Source::parse("", text).ok()) {
                // No test calls `main`.
                let is_main = |item: &&_| matches!(item, syn::Item::Fn(main) if main.sig.ident == "main");
                let items = source.production_items().filter(|item| !is_main(item));
                items.for_each(|item| exits.read(file, item.to_token_stream()));
            }
        }
        exits
    }

    fn read(&mut self, file: &Path, code: TokenStream) {
        let (mut before, mut last) = (String::new(), String::new());
        for token in code {
            if let TokenTree::Group(group) = &token {
                if group.delimiter() == Delimiter::Parenthesis && last.ends_with("exit") {
                    if before == "fn" {
                        self.defined.insert(last.clone());
                    } else {
                        let (name, status) = (last.clone(), group.stream().to_string());
                        self.calls.push(Call {
                            file: file.to_owned(),
                            name,
                            is_method: before == ".",
                            status,
                        });
                    }
                }
                self.read(file, group.stream());
            }
            let word = if let TokenTree::Group(_) = token { String::new() } else { token.to_string() };
            before = std::mem::replace(&mut last, word);
        }
    }

    fn may_be_zero_under_a_mutant_in(&self, file: &Path) -> bool {
        // A function of the crate may share its name with `process::exit`.
        let is_own =
            |call: &Call| self.defined.contains(&call.name) && (call.is_method || call.name != "exit");
        let is_a_fixed_failure =
            |call: &Call| call.file != file && call.status.starts_with(|digit| ('1'..='9').contains(&digit));
        self.calls.iter().any(|call| !is_own(call) && !is_a_fixed_failure(call))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_that_leaves_the_crate_and_may_give_zero_counts() {
        for (mutated, other, expected) in [
            ("/** exit(0) */ fn f() { g(\"exit(0)\") }", "", false),
            ("fn f() { if should_exit() {} app.exit(); }", "fn should_exit() {} fn exit(&self) {}", false),
            ("fn f() { quit_and_exit(0) }", "fn quit_and_exit(a: i32) { process::exit(a) }", true),
            ("", "fn exit(a: i32) { run!(exit(a)) }", true),
            ("", "fn f() { libc::_exit(0) }", true),
            ("", "fn f() { error.exit() }", true),
            ("", "fn f() { process::exit(2) }", false),
            ("fn f() { process::exit(2) }", "", true),
        ] {
            let mut exits = Exits::default();
            exits.read("mutated".as_ref(), mutated.parse().unwrap());
            exits.read("other".as_ref(), other.parse().unwrap());
            assert_eq!(exits.may_be_zero_under_a_mutant_in("mutated".as_ref()), expected, "{mutated}{other}");
        }
    }
}
