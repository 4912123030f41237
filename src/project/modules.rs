//! The files of a package's crates, found by following `mod` lines.
//!
//! This names things and explains refusals. Whether a file is compiled is for the compiler to say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cargo_metadata::{Package, Target};
use quote::ToTokens;
use serde::Serialize;
use syn::ext::IdentExt;

use super::source::declared::Declared;
use super::source::{attrs, identifiers, items_in_macro, last_name, leaves};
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
    /// The `cfg` predicates on the way to it.
    pub cfgs: Vec<String>,
    pub test_only: bool,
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
        let mut module = Self { file, ..self.clone() };
        module.cfgs.extend(attrs::cfgs(attributes));
        module.test_only |= attrs::is_test_code(attributes);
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
    let mut found = Found { workspace, files: Vec::new(), guesses: Vec::new() };
    for target in targets {
        let root = ModuleFile {
            file: target.src_path.clone().into(),
            target: target.clone(),
            path: Vec::new(),
            cfgs: Vec::new(),
            test_only: target.is_test(),
            is_skipped: false,
            raises_lints: false,
            public: is_library(target),
            declared: Rc::default(),
        };
        visit_file(root, true, &mut found);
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
}

fn visit_file(mut module: ModuleFile, owns_folder: bool, found: &mut Found) {
    let (Some(real), Ok(text)) = (found.workspace.locate(&module.file), found.workspace.read(&module.file))
    else {
        return;
    };
    if found.files.iter().any(|seen| seen.file == real && seen.target == module.target) {
        return;
    }
    let source = Source::parse("", text).ok();
    if let Some(source) = &source {
        module.cfgs.extend(attrs::cfgs(&source.syntax.attrs));
        module.test_only |= attrs::is_test_code(&source.syntax.attrs);
        module.is_skipped |= attrs::asks_to_skip(&source.syntax.attrs);
        module.raises_lints |= !module.path.is_empty() && attrs::raises_lints(&source.syntax.attrs);
    }
    let declared = Rc::new(source.as_ref().map(Declared::of).unwrap_or_default());
    found.files.push(ModuleFile { file: real, declared, ..module.clone() });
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
            syn::Item::Macro(call) => {
                if call.ident.is_none() {
                    visit_items(&items_in_macro(call.mac.tokens.clone()), parent, beside, below, found);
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
        module.test_only |= attrs::is_test_code(&declared.attrs);
        module.is_skipped |= attrs::asks_to_skip(&declared.attrs);
        module.raises_lints |= attrs::raises_lints(&declared.attrs);
        module.public &= matches!(declared.vis, syn::Visibility::Public(_));
        let redirect = path_attribute(&declared.attrs).map(|path| beside.join(path));
        if let Some((_, items)) = &declared.content {
            let folder = redirect.unwrap_or_else(|| below.join(&name));
            visit_items(items, &module, &folder, &folder, found);
        } else {
            for path in conditional_paths(&declared.attrs) {
                visit_file(ModuleFile { file: beside.join(path), ..module.clone() }, true, found);
            }
            let flat = below.join(format!("{name}.rs"));
            let owns_folder = redirect.is_some() || !flat.exists();
            module.file =
                redirect.unwrap_or_else(|| if owns_folder { below.join(&name).join("mod.rs") } else { flat });
            visit_file(module, owns_folder, found);
        }
    }
}

/// For a path that is one literal, or a literal after `CARGO_MANIFEST_DIR`.
fn included_file(call: &syn::Macro, parent: &ModuleFile, workspace: &Workspace) -> Option<PathBuf> {
    match &strings_in(call)[..] {
        [path] => Some(parent.file.parent()?.join(path)),
        [start, rest @ ..] if start == "CARGO_MANIFEST_DIR" => {
            Some(parent.package_folder(workspace)?.join(rest.concat().trim_start_matches('/')))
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
        module.test_only |= name == "test" || name == "tests";
        module.path.push(name);
        ModuleFile { public: false, raises_lints: true, ..module }
    };
    files.into_iter().map(module).collect()
}

fn strings_in(call: &syn::Macro) -> Vec<String> {
    let tokens = leaves(call.tokens.clone()).into_iter();
    tokens.filter_map(|token| Some(syn::parse2::<syn::LitStr>(token.into()).ok()?.value())).collect()
}

/// The files that `#[cfg_attr(…, path = "…")]` may choose.
fn conditional_paths(attrs: &[syn::Attribute]) -> Vec<String> {
    let tokens = attrs
        .iter()
        .filter(|attr| attr.path().is_ident("cfg_attr"))
        .flat_map(|attr| leaves(attr.to_token_stream()));
    let words: Vec<_> = tokens.map(|token| token.to_string()).collect();
    let paths = words.windows(3).filter(|three| three[0] == "path" && three[1] == "=");
    paths.filter_map(|three| Some(syn::parse_str::<syn::LitStr>(&three[2]).ok()?.value())).collect()
}

fn path_attribute(attrs: &[syn::Attribute]) -> Option<String> {
    let attribute = attrs.iter().find(|attr| attr.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}
