//! Finds the code that may end a test process with `exit(0)`, which hides every failure from `cargo test`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::Target;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

use crate::project::{Source, Workspace, is_library};

/// The exits in the workspace's code, for each test program that has been asked about.
pub struct ExitFinder<'w> {
    workspace: &'w Workspace,
    known: BTreeMap<(String, Option<String>), Exits>,
}

impl<'w> ExitFinder<'w> {
    pub fn new(workspace: &'w Workspace) -> Self {
        Self { workspace, known: BTreeMap::new() }
    }

    /// Whether a mutant in the file `mutated` could lead a test of `package` there. `binary` names the one whose unit tests these are.
    pub fn may_exit(&mut self, package: &str, binary: Option<&str>, mutated: &Path) -> bool {
        let workspace = self.workspace;
        let exits = self.known.entry((package.to_owned(), binary.map(str::to_owned))).or_insert_with(|| {
            let mut files = Vec::new();
            for member in workspace.members().with_dependencies(&[package.to_owned()]) {
                let is_linked = |target: &Target| {
                    is_library(target) || (member.name == package && Some(&*target.name) == binary)
                };
                let all = workspace.files_of(member);
                files.extend(
                    all.iter().filter(|it| !it.test_only && is_linked(&it.target)).map(|it| it.file.clone()),
                );
            }
            Exits::in_files(&files)
        });
        exits.may_be_zero_under_a_mutant_in(mutated)
    }
}

/// What the code of one test program does with names that end in `exit`.
#[derive(Default)]
struct Exits {
    calls: Vec<Call>,
    /// Its own functions. One that does end the process holds a call that is found too.
    defined: BTreeSet<String>,
}

struct Call {
    file: PathBuf,
    name: String,
    status: String,
}

impl Exits {
    fn in_files(files: &[PathBuf]) -> Self {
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
                        self.calls.push(Call { file: file.to_owned(), name, status });
                    }
                }
                self.read(file, group.stream());
            }
            let word = if let TokenTree::Group(_) = token { String::new() } else { token.to_string() };
            before = std::mem::replace(&mut last, word);
        }
    }

    fn may_be_zero_under_a_mutant_in(&self, file: &Path) -> bool {
        // A function of the workspace may share its name with `process::exit`, or with clap's `Error::exit`.
        let is_own = |call: &Call| self.defined.contains(&call.name) && call.name != "exit";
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
            (
                "fn f() { if should_exit() {} app.on_exit(); }",
                "fn should_exit() {} fn on_exit(&self) {}",
                false,
            ),
            ("fn f() { quit_and_exit(0) }", "fn quit_and_exit(a: i32) { process::exit(a) }", true),
            ("", "fn exit(a: i32) { run!(exit(a)) }", true),
            ("", "fn f() { libc::_exit(0) }", true),
            ("", "fn exit(&self) {} fn f() { error.exit() }", true),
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
