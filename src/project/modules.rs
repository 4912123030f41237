//! The files of a package's crates, found by following `mod` lines.
//!
//! This names things and explains refusals. Whether a file is compiled is for the compiler to say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cargo_metadata::{Package, Target};
use serde::Serialize;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Meta, Token};

use super::source::declared::Declared;
use super::source::{attrs, identifiers, items_in_macro, last_name, leaves, macros};
use super::workspace::{Workspace, folder, is_library};
use super::{Source, is_rust};

/// How much of a module some tests can see.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// A child of the module: everything.
    Child,
    /// Elsewhere in its crate.
    Crate,
    /// An integration test: the public API.
    Outside,
}

#[derive(Clone, Debug)]
pub struct ModuleFile {
    pub file: PathBuf,
    pub target: Target,
    /// Its module path below the crate's root.
    pub path: Vec<String>,
    /// The `cfg` predicates on the way to it. If it is declared in several branches, those that they share.
    pub cfgs: Vec<String>,
    pub test_only: bool,
    /// `test_only`, going by the attributes on the first way to it alone: not by a `cfg_if!` or `cfg_attr` that
    /// chooses it, a `cfg` on a macro around its `mod` line, or a second declaration.
    pub is_marked_test_only: bool,
    /// A `#[mutants::skip]` stands on the way to it.
    pub is_skipped: bool,
    /// It, or a module around it other than the root, may make some lint stricter.
    pub raises_lints: bool,
    /// Whether other crates can name it.
    pub public: bool,
    pub declared: Rc<Declared>,
}

impl ModuleFile {
    /// A file that a macro in this one, with these attributes, brings in.
    fn under(&self, attributes: &[syn::Attribute], file: PathBuf) -> Self {
        let mut module = Self { file, ..self.only_if(attrs::cfgs(attributes)) };
        module.mark_test_only_if(attrs::is_test_code(attributes));
        module
    }

    fn mark_test_only_if(&mut self, is_marked: bool) {
        self.test_only |= is_marked;
        self.is_marked_test_only |= is_marked;
    }

    /// What this and a later declaration of the same file say together. None if the later adds nothing.
    fn joined_with(&self, later: &Self) -> Option<Self> {
        // The first declaration that has it mutated counts.
        let is_replaced = (later.test_only, later.is_skipped) < (self.test_only, self.is_skipped);
        let mut joined = if is_replaced { later } else { self }.clone();
        joined.is_marked_test_only = self.is_marked_test_only;
        // Either declaration lets a test name it.
        if !self.test_only && !later.test_only && (&self.path, self.public) == (&later.path, later.public) {
            joined.cfgs.retain(|cfg| self.cfgs.contains(cfg) && later.cfgs.contains(cfg));
        }
        (is_replaced || joined.cfgs != self.cfgs).then(|| Self { file: later.file.clone(), ..joined })
    }

    /// The same module, where it is compiled only if these predicates hold too.
    fn only_if(&self, predicates: impl IntoIterator<Item = String>) -> Self {
        let mut module = self.clone();
        for predicate in predicates {
            module.test_only |= attrs::needs_test(&predicate);
            module.cfgs.push(predicate);
        }
        module
    }

    fn package_folder(&self, workspace: &Workspace) -> Option<PathBuf> {
        workspace.owner(self.target.src_path.as_std_path()).map(folder)
    }
}

/// The library's files first, then the binaries'.
pub fn of(workspace: &Workspace, package: &Package) -> Vec<ModuleFile> {
    let libraries = package.targets.iter().filter(|target| is_library(target));
    below(workspace, libraries.chain(package.targets.iter().filter(|target| target.is_bin())))
}

pub fn below<'t>(workspace: &Workspace, targets: impl Iterator<Item = &'t Target>) -> Vec<ModuleFile> {
    let mut found = Found { workspace, files: Vec::new(), guesses: Vec::new(), is_guessing: false };
    for target in targets {
        let root = ModuleFile {
            file: target.src_path.clone().into(),
            target: target.clone(),
            path: Vec::new(),
            cfgs: Vec::new(),
            test_only: target.is_test(),
            is_marked_test_only: target.is_test(),
            is_skipped: false,
            raises_lints: false,
            public: is_library(target),
            declared: Rc::default(),
        };
        found.is_guessing = false;
        visit_file(root, true, &mut found);
        found.is_guessing = true;
        while let Some(guess) = found.guesses.pop() {
            let owns_folder = guess.file.ends_with("mod.rs");
            visit_file(guess, owns_folder, &mut found);
        }
    }
    found.files
}

struct Found<'a> {
    workspace: &'a Workspace,
    files: Vec<ModuleFile>,
    /// Files that a macro may declare. They wait, since a `mod` line tells more about a file.
    guesses: Vec<ModuleFile>,
    is_guessing: bool,
}

fn visit_file(mut module: ModuleFile, owns_folder: bool, found: &mut Found) {
    let (Some(real), Ok(text)) = (found.workspace.locate(&module.file), found.workspace.read(&module.file))
    else {
        return;
    };
    let seen = found.files.iter().position(|seen| seen.file == real && seen.target == module.target);
    if seen.is_some() && found.is_guessing {
        return;
    }
    let source = Source::parse("", text).ok();
    if let Some(source) = &source {
        module.cfgs.extend(attrs::cfgs(&source.syntax.attrs));
        module.mark_test_only_if(attrs::is_test_code(&source.syntax.attrs));
        module.is_skipped |= attrs::asks_to_skip(&source.syntax.attrs);
        module.raises_lints |= !module.path.is_empty() && attrs::raises_lints(&source.syntax.attrs);
    }
    if let Some(seen) = seen {
        let Some(joined) = found.files[seen].joined_with(&module) else { return };
        module = joined;
    }
    let declared = Rc::new(source.as_ref().map(Declared::of).unwrap_or_default());
    let entry = ModuleFile { file: real, declared, ..module.clone() };
    match seen {
        Some(seen) => found.files[seen] = entry,
        None => found.files.push(entry),
    }
    let beside = module.file.parent().unwrap_or(Path::new("")).to_owned();
    let below = if owns_folder { beside.clone() } else { module.file.with_extension("") };
    if let Some(source) = source {
        visit_items(&source.syntax.items, &module, &beside, &below, found);
    }
}

/// `#[path]` starts from `beside`, and a plain `mod x;` from `below`.
fn visit_items(items: &[syn::Item], parent: &ModuleFile, beside: &Path, below: &Path, found: &mut Found) {
    for item in items {
        let declared = match item {
            syn::Item::Mod(declared) => declared,
            // What it includes belongs to the module that includes it.
            syn::Item::Macro(call) if call.mac.path.is_ident("include") => {
                if let Some(file) = included_file(&call.mac, parent, found.workspace) {
                    visit_file(parent.under(&call.attrs, file), true, found);
                }
                continue;
            }
            syn::Item::Macro(call) if macros::is_conditional(&last_name(&call.mac.path)) => {
                for (predicates, code) in macros::branches(call.mac.tokens.clone()) {
                    let branch = parent.only_if(attrs::cfgs(&call.attrs).chain(predicates));
                    visit_items(&items_in_macro(code), &branch, beside, below, found);
                }
                continue;
            }
            syn::Item::Macro(call) => {
                if call.ident.is_none() {
                    let inside = parent.only_if(attrs::cfgs(&call.attrs));
                    visit_items(&items_in_macro(call.mac.tokens.clone()), &inside, beside, below, found);
                }
                found.guesses.extend(declared_by_macro(call, parent, below, found.workspace));
                continue;
            }
            _ => continue,
        };
        let name = declared.ident.unraw().to_string();
        let mut module = parent.clone();
        module.path.push(name.clone());
        module.cfgs.extend(attrs::cfgs(&declared.attrs));
        module.mark_test_only_if(attrs::is_test_code(&declared.attrs));
        module.is_skipped |= attrs::asks_to_skip(&declared.attrs);
        module.raises_lints |= attrs::raises_lints(&declared.attrs);
        module.public &= matches!(declared.vis, syn::Visibility::Public(_));
        let redirect =
            declared.attrs.iter().find_map(|attr| path_in(&attr.meta)).map(|path| beside.join(path));
        if let Some((_, items)) = &declared.content {
            let folder = redirect.unwrap_or_else(|| below.join(&name));
            visit_items(items, &module, &folder, &folder, found);
        } else {
            for (predicate, path) in declared.attrs.iter().filter_map(|attr| conditional_path(&attr.meta)) {
                let chosen = module.only_if([predicate.clone()]);
                visit_file(ModuleFile { file: beside.join(path), ..chosen }, true, found);
                module = module.only_if([format!("not({predicate})")]);
            }
            let flat = below.join(format!("{name}.rs"));
            let owns_folder = redirect.is_some() || !flat.exists();
            module.file =
                redirect.unwrap_or_else(|| if owns_folder { below.join(&name).join("mod.rs") } else { flat });
            visit_file(module, owns_folder, found);
        }
    }
}

/// For a path that is made of literals, which may follow `CARGO_MANIFEST_DIR`.
fn included_file(call: &syn::Macro, parent: &ModuleFile, workspace: &Workspace) -> Option<PathBuf> {
    match &strings_in(call)[..] {
        [start, rest @ ..] if start == "CARGO_MANIFEST_DIR" => {
            Some(parent.package_folder(workspace)?.join(rest.concat().trim_start_matches('/')))
        }
        parts @ [_, more @ ..]
            if more.is_empty() || identifiers(&call.tokens).all(|word| word == "concat") =>
        {
            Some(parent.file.parent()?.join(parts.concat()))
        }
        _ => None,
    }
}

/// The files of `automod::dir!`, or those that a macro's words name, as in `commands!(add, remove)`.
fn declared_by_macro(
    call: &syn::ItemMacro,
    parent: &ModuleFile,
    below: &Path,
    workspace: &Workspace,
) -> Vec<ModuleFile> {
    let mut files = Vec::new();
    if let ("dir", [name], Some(package)) =
        (&*last_name(&call.mac.path), &strings_in(&call.mac)[..], parent.package_folder(workspace))
    {
        let folder = package.join(name);
        let inside = workspace.paths().filter(|file| file.parent() == Some(&folder) && is_rust(file));
        files.extend(inside.filter_map(|file| Some((file.file_stem()?.to_str()?.to_owned(), file.clone()))));
    } else if call.ident.is_none() || identifiers(&call.mac.tokens).any(|word| word == "mod") {
        for name in BTreeSet::from_iter(identifiers(&call.mac.tokens)) {
            let places = [below.join(format!("{name}.rs")), below.join(&name).join("mod.rs")];
            let is_a_root = ["lib", "main"].contains(&name.as_str());
            files
                .extend(places.into_iter().find(|file| !is_a_root && file.exists()).map(|file| (name, file)));
        }
    }
    let module = |(name, file): (String, PathBuf)| {
        let mut module = parent.under(&call.attrs, file);
        module.mark_test_only_if(name == "test" || name == "tests");
        module.path.push(name);
        ModuleFile { public: false, raises_lints: true, ..module }
    };
    files.into_iter().map(module).collect()
}

fn strings_in(call: &syn::Macro) -> Vec<String> {
    let tokens = leaves(call.tokens.clone()).into_iter();
    tokens.filter_map(|token| Some(syn::parse2::<syn::LitStr>(token.into()).ok()?.value())).collect()
}

/// The predicate and the path of `cfg_attr(…, path = "…")`.
fn conditional_path(attribute: &Meta) -> Option<(String, String)> {
    let list = attribute.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"))?;
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
    let predicate = attrs::predicate_text(parts.first()?);
    parts.iter().skip(1).find_map(|part| match conditional_path(part) {
        Some((inner, path)) => Some((format!("all({predicate}, {inner})"), path)),
        None => Some((predicate.clone(), path_in(part)?)),
    })
}

/// The path of `path = "…"`.
fn path_in(attribute: &Meta) -> Option<String> {
    match &attribute.require_name_value().ok().filter(|pair| pair.path.is_ident("path"))?.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The other files of a crate with this root.
    fn files_below(root: &str) -> Vec<ModuleFile> {
        let project = tempfile::tempdir().unwrap();
        let files = [
            ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[workspace]"),
            ("src/lib.rs", root),
            ("src/real.rs", "mod child;"),
            ("src/real/child.rs", ""),
            ("src/fake.rs", ""),
        ];
        for (path, text) in files {
            crate::text::write_atomically(&project.path().join(path), text).unwrap();
        }
        let workspace = Workspace::load(project.path()).unwrap();
        of(&workspace, &workspace.packages[0]).split_off(1)
    }

    /// The names of those that are mutated.
    fn mutated(root: &str) -> String {
        let files = files_below(root).into_iter().filter(|module| !module.test_only && !module.is_skipped);
        Vec::from_iter(files.map(|module| module.file.file_stem().unwrap().display().to_string())).join(" ")
    }

    #[test]
    fn a_file_is_mutated_if_any_of_its_declarations_is_for_production() {
        for first in ["#[cfg(test)]", "#[cfg(windows)] #[mutants::skip]"] {
            assert_eq!(mutated(&format!("{first} pub mod real; #[cfg(not(test))] mod real;")), "real child");
        }
        assert_eq!(mutated("#[cfg(test)] mod fake; names!(fake);"), "");
    }

    #[test]
    fn a_file_that_stands_in_for_another_in_tests_is_test_code() {
        for root in [
            "cfg_if! { if #[cfg(test)] { mod fake; } else { mod real; } }",
            "cfg_if! { if #[cfg(not(test))] { mod real; } else { mod fake; } }",
            "cfg_select! { test => { mod fake; } _ => { mod real; } }",
            "#[cfg(test)] items! { mod fake; } mod real;",
            "#[cfg_attr(test, path = \"fake.rs\")] mod real;",
            "#[cfg_attr(unix, cfg_attr(test, path = \"fake.rs\"))] mod real;",
        ] {
            assert_eq!(mutated(root), "real child", "{root}");
        }
        assert_eq!(mutated("#[cfg_attr(not(test), path = \"real/child.rs\")] mod fake;"), "child");
        assert_eq!(mutated("#[cfg_attr(any(test, unix), path = \"fake.rs\")] mod real;"), "fake real child");
    }

    #[test]
    fn a_module_of_several_branches_needs_only_the_predicates_that_they_share() {
        let cfgs = |root| Vec::from_iter(files_below(root).iter().map(|module| module.cfgs.join(" ")));
        assert_eq!(
            cfgs("#[cfg(unix)] cfg_if! { if #[cfg(a)] { mod real; mod fake; } else { mod real; } }"),
            ["unix", "unix", "unix all(a)"]
        );
        assert_eq!(
            cfgs("#[cfg_attr(a, path = \"fake.rs\")] #[cfg_attr(b, path = \"fake.rs\")] mod other;"),
            [""]
        );
        // Under the other declaration, an integration test could not use the same name.
        for root in [
            "#[cfg(a)] mod fake; #[cfg(all(test, not(a)))] mod fake;",
            "#[cfg(a)] pub mod fake; #[cfg(not(a))] mod fake;",
            "#[cfg(a)] mod fake; #[path = \"fake.rs\"] mod other;",
        ] {
            assert_eq!(cfgs(root), ["a"], "{root}");
        }
    }

    #[test]
    fn an_included_path_may_be_joined_from_literals() {
        assert_eq!(mutated("include!(concat!(\"real/\", \"child.rs\"));"), "child");
    }
}
