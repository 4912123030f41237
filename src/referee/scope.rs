//! One file with its mutants and its suite, or a refusal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use cargo_metadata::Package;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use serde::{Deserialize, Serialize};

use super::Addition;
use super::modules::ModuleFile;
use super::naming::is_rust;
use super::scratch::tree;
use super::workspace::{Workspace, folder, is_library};
use crate::error::{Barren, Refusal, barren, refuse, usage};
use crate::mutant::{self, List, Listed, Mutant, MutantId, PeerConfig, Source};
use crate::process::Leeway;

/// cargo's own flags, which choose the suite, and what the suite needs beyond the sandbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suite {
    pub packages: Vec<String>,
    /// The user named none, so they are the module's and those that depend on it.
    #[serde(default)]
    pub implied_packages: bool,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub no_doctests: bool,
    /// Only the unit tests of libraries.
    #[serde(default)]
    pub lib: bool,
    pub offline: bool,
    pub locked: bool,
    pub test_args: Vec<String>,
    #[serde(flatten)]
    pub leeway: Leeway,
}

pub struct Scope {
    pub workspace: Rc<Workspace>,
    pub package: Package,
    pub module: ModuleFile,
    /// Every file of the package's library and binaries.
    pub files: Vec<ModuleFile>,
    pub source: Source,
    pub mutants: Vec<Mutant>,
    /// Where they are another tool's.
    pub listed: Option<Listed>,
    /// With `packages` filled in.
    pub suite: Suite,
    /// A shard or a diff has left only some of the module's mutants, so none may be fit to judge.
    pub is_narrowed: bool,
}

/// What the mutants are made from, where that is not just the module's file.
#[derive(Clone, Copy, Default)]
pub struct Basis<'a> {
    pub list: Option<&'a List>,
    /// A patch that has been applied since.
    pub unpatched: &'a [&'a Addition],
    /// It only gets new tests, and needs no mutant.
    pub is_unmutated: bool,
}

impl Scope {
    pub fn of(workspace: &Rc<Workspace>, file: &Path, mut suite: Suite, basis: Basis) -> Result<Self> {
        let (workspace, file) = (Rc::clone(workspace), file.to_owned());
        let path = workspace.relative(&file);
        let compilers = compilers_of(&workspace, &file);
        let Some(package) = compilers.first().copied().filter(|_| file.starts_with(&workspace.root)).cloned()
        else {
            refuse!(
                "{} is not in a package of the workspace at {}; give the folder of its own project as DIR",
                file.display(),
                workspace.root.display()
            );
        };
        let files = workspace.files_of(&package);
        if !super::is_rust(&file) && files.iter().all(|known| known.file != file) {
            refuse!("{path} is no Rust file. Give one as --module, such as src/lib.rs.");
        }
        let module = describe(&package, &files, &file, &path)?;
        let text = match basis.unpatched.iter().find(|addition| addition.path == path) {
            Some(addition) => addition.original.clone(),
            None => std::fs::read_to_string(&file).with_context(|| format!("cannot read {path}"))?,
        };
        let source = Source::parse(&path, text)
            .map_err(|error| Refusal(format!("cannot parse {error}\nMake `cargo check` pass first, or move the part past a limit into a file of its own.")))?;
        let listed =
            basis.list.map(|list| listed_for(list, &workspace, &package, &file)).transpose()?.cloned();
        let mut mutants = listed
            .as_ref()
            .map_or_else(|| mutant::generate(&source), |listed| mutant::import(&source, listed))?;
        PeerConfig::load(&workspace.root)?.apply(&source, &mut mutants)?;
        for mutant in mutants.iter_mut().filter(|_| module.is_skipped) {
            mutant.skip = Some("its module is marked #[mutants::skip]".to_owned());
        }
        if basis.is_unmutated {
            mutants.clear();
        } else if mutants.is_empty() {
            barren!(
                "{path} yields no mutants: it has no logic outside tests and macros. Name a file with function bodies."
            );
        } else if mutants.iter().all(|mutant| mutant.skip.is_some()) {
            barren!(
                "{path} yields no mutants: all of it is marked to be skipped ({}). Remove a mark, or name another file.",
                mutants[0].skip.as_deref().unwrap_or_default()
            );
        }
        if suite.packages.is_empty() {
            suite.implied_packages = true;
            suite.packages =
                workspace.with_dependents(compilers).iter().map(|package| package.name.to_string()).collect();
        }
        Ok(Self { workspace, package, module, files, source, mutants, listed, suite, is_narrowed: false })
    }

    pub fn narrow(&mut self, is_kept: impl FnMut(&Mutant) -> bool) {
        self.mutants.retain(is_kept);
        self.is_narrowed = true;
    }

    pub fn ids(&self) -> Vec<MutantId> {
        self.mutants.iter().map(|mutant| mutant.id.clone()).collect()
    }

    pub fn crate_name(&self) -> String {
        self.module.target.name.replace('-', "_")
    }

    pub fn crate_root(&self) -> PathBuf {
        let root = self.module.target.src_path.as_std_path();
        self.workspace.locate(root).unwrap_or_else(|| root.to_owned())
    }

    /// Whether the crate's root may turn std off for its unit tests.
    pub fn lacks_std(&self) -> bool {
        let root = std::fs::read_to_string(&self.module.target.src_path).unwrap_or_default();
        root.lines()
            .any(|line| line.starts_with("#![") && line.contains("no_std") && !line.contains("not(test)"))
    }

    /// Whether a mutant could lead a test to `exit(0)`. No test calls `main`.
    pub fn may_exit_with_success(&self) -> bool {
        let own = self.files.iter().filter(|file| file.target == self.module.target && !file.test_only);
        own.into_iter().any(|file| {
            let text = std::fs::read_to_string(&file.file).ok().filter(|text| text.contains("exit("));
            let Some(source) = text.and_then(|text| Source::parse("", text).ok()) else { return false };
            let items = source
                .production_items()
                .filter(|item| !matches!(item, syn::Item::Fn(main) if main.sig.ident == "main"));
            let mut statuses = items.flat_map(|item| exit_statuses(item.to_token_stream(), &source.text));
            statuses.any(|status| {
                file.file == self.module.file || !status.starts_with(|digit| ('1'..='9').contains(&digit))
            })
        })
    }

    /// Whether the code or its tests may wait for a time, or for luck.
    pub fn may_read_the_clock(&self) -> bool {
        let words = ["now(", "::now", "elapsed(", "clock_gettime", "getrandom", "OsRng"];
        let texts = self.sources().into_iter().filter(|file| !file.iter().any(|part| part == "benches"));
        texts
            .filter_map(|file| std::fs::read_to_string(file).ok())
            .any(|text| words.iter().any(|word| text.contains(word)))
    }

    /// The features of the module's package that these flags turn on.
    pub fn features(&self, suite: &Suite) -> BTreeSet<String> {
        let declared = &self.package.features;
        let named = suite
            .features
            .iter()
            .flat_map(|list| list.split([',', ' ']))
            .map(|name| name.rsplit('/').next().unwrap_or(name));
        let mut pending: Vec<_> = named.chain((!suite.no_default_features).then_some("default")).collect();
        pending.extend(declared.keys().map(String::as_str).filter(|_| suite.all_features));
        let mut on = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if declared.contains_key(name) && on.insert(name.to_owned()) {
                pending.extend(declared[name].iter().map(String::as_str));
            }
        }
        on.remove("default");
        on
    }

    /// The manifests and Rust files of the suite's packages.
    pub fn sources(&self) -> Vec<PathBuf> {
        let workspace = &self.workspace;
        let folders: Vec<_> =
            workspace.packages.iter().map(|package| (folder(package), package.name.to_string())).collect();
        let in_suite = |file: &Path| {
            let owner = folders.iter().filter(|(folder, _)| file.starts_with(folder)).max();
            owner.is_none_or(|(_, name)| self.suite.packages.contains(name))
        };
        workspace.sources().into_iter().filter(|file| in_suite(file)).collect()
    }

    /// What a verdict rests on: those, the workspace's manifest, and the code of the members that the suite uses.
    pub fn inputs(&self) -> BTreeSet<PathBuf> {
        let (workspace, used) = (&self.workspace, self.workspace.with_dependencies(&self.suite.packages));
        let is_used = |file: &PathBuf| {
            workspace.owner(file).is_some_and(|owner| {
                let is_in = |name| file.starts_with(folder(owner).join(name));
                used.iter().any(|member| member.id == owner.id)
                    && !["tests", "benches", "examples"].into_iter().any(is_in)
            })
        };
        let further = workspace.sources().into_iter().filter(is_used);
        further.chain(self.sources()).chain([workspace.root.join("Cargo.toml")]).collect()
    }

    /// New tests go into the module's own package, so its tests must be part of the suite.
    pub fn require_own_package(&self) -> Result<()> {
        let name = self.package.name.to_string();
        if !self.suite.packages.contains(&name) {
            usage!("new tests go into `{name}`, which -p leaves out; add -p {name}");
        }
        Ok(())
    }

    /// Why no build reads the file, and what to do about it.
    pub fn not_compiled(&self) -> Barren {
        let (path, module) = (&self.source.path, &self.module);
        let required =
            module.target.required_features.iter().map(|feature| format!("feature = \"{feature}\""));
        let cfgs: Vec<_> = module.cfgs.iter().cloned().chain(required).collect();
        Barren(if !cfgs.is_empty() {
            format!("{path} is not compiled: it needs cfg({}). {}", cfgs.join(", "), advice_for(&cfgs))
        } else if self.files.iter().any(|known| known.file == module.file) {
            format!(
                "{path} is not compiled for the tests of {}. Check -p, and that its target does not set `test = false`.",
                self.suite.packages.join(", ")
            )
        } else {
            format!(
                "{path} is not compiled: no `mod` line of `{}` leads to it. Declare it, or name the file that is used in its place (look for #[path]).",
                self.package.name
            )
        })
    }

    /// The other files of the module's crate that are not test code.
    pub fn siblings(&self) -> impl Iterator<Item = &ModuleFile> {
        self.files.iter().filter(|file| {
            file.target == self.module.target && !file.test_only && file.file != self.module.file
        })
    }
}

/// The next step when `cfg` predicates leave code out.
pub fn advice_for(cfgs: &[String]) -> String {
    let wanted = cfgs.iter().filter(|cfg| !cfg.starts_with("not("));
    let features: BTreeSet<_> = wanted
        .flat_map(|cfg| cfg.split("feature = \"").skip(1))
        .filter_map(|rest| rest.split('"').next())
        .collect();
    match Vec::from_iter(features).join(",") {
        features if features.is_empty() => {
            "Run with features, or on a platform, for which that holds.".to_owned()
        }
        features => format!("Turn it on with --features {features}"),
    }
}

/// A list's paths start at the workspace or at the package, or are those of another machine.
fn listed_for<'l>(
    list: &'l List,
    workspace: &Workspace,
    package: &Package,
    file: &Path,
) -> Result<&'l Listed> {
    let path = workspace.relative(file);
    let from = |start: &Path| {
        list.0.iter().find(|(name, _)| workspace.locate(&start.join(name)).is_some_and(|found| found == file))
    };
    let elsewhere =
        || list.0.iter().find(|(name, _)| Path::new(name).is_absolute() && Path::new(name).ends_with(&path));
    match from(&workspace.root).or_else(|| from(&folder(package))).or_else(elsewhere) {
        Some((_, listed)) => Ok(listed),
        None => barren!(
            "the list has no mutant in {path}. Its files are: {}",
            if list.0.is_empty() {
                "none".to_owned()
            } else {
                crate::text::clip(&list.0.keys().cloned().collect::<Vec<_>>().join(", "), 2000)
            }
        ),
    }
}

/// The packages that compile a file, which `#[path]` can lend to any. The one that it lies in comes first.
fn compilers_of<'w>(workspace: &'w Workspace, file: &Path) -> Vec<&'w Package> {
    let (owner, name) = (workspace.owner(file), file.file_name().unwrap_or_default().to_string_lossy());
    let compiles = |package: &Package| workspace.files_of(package).iter().any(|known| known.file == file);
    let own = owner.filter(|owner| compiles(owner));
    // Parsing a large workspace takes seconds, so only those that name the file are asked.
    let may_borrow = |package: &Package| {
        let sources = tree::walk(&folder(package), &workspace.target_dir)
            .flatten()
            .filter(|entry| is_rust(entry.path()));
        let mut texts = sources.filter_map(|entry| std::fs::read_to_string(entry.path()).ok());
        own.is_none() || texts.any(|text| text.contains(&format!("/{name}\"")))
    };
    let others = workspace
        .packages
        .iter()
        .filter(|package| Some(*package) != owner && may_borrow(package) && compiles(package));
    let all: Vec<_> = own.into_iter().chain(others).collect();
    if all.is_empty() { Vec::from_iter(owner) } else { all }
}

fn describe(package: &Package, files: &[ModuleFile], file: &Path, path: &str) -> Result<ModuleFile> {
    let known = files.iter().filter(|known| known.file == file).min_by_key(|known| known.test_only);
    let aside = ["tests", "benches", "examples", "build.rs"]
        .iter()
        .any(|name| file.starts_with(folder(package).join(name)));
    if known.map_or(aside, |known| known.test_only) {
        barren!("{path} is test or build code, which is not mutated. Name the file that it tests.");
    }
    if let Some(known) = known {
        return Ok(known.clone());
    }
    // A macro or `include!` may still bring it in.
    let target = package
        .targets
        .iter()
        .find(|target| is_library(target))
        .or(package.targets.first())
        .context("a package without targets")?;
    let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(ModuleFile {
        file: file.to_owned(),
        target: target.clone(),
        path: vec![name],
        cfgs: Vec::new(),
        test_only: false,
        is_skipped: false,
        public: false,
    })
}

/// The arguments of each call that may end the process. A function of the same file that only has such a name does not.
fn exit_statuses(code: TokenStream, file: &str) -> Vec<String> {
    let (mut all, mut before) = (Vec::new(), String::new());
    for token in code {
        if let TokenTree::Group(group) = &token {
            let is_exit =
                before == "exit" || (before.ends_with("exit") && !file.contains(&format!("fn {before}(")));
            all.extend(
                (is_exit && group.delimiter() == Delimiter::Parenthesis).then(|| group.stream().to_string()),
            );
            all.extend(exit_statuses(group.stream(), file));
        }
        before = if let TokenTree::Ident(name) = token { name.to_string() } else { String::new() };
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_is_an_exit_and_not_a_name_or_a_text() {
        let code = r#"/** exit(0) */ fn is_exit(a) { is_exit("exit(b)"); libc::_exit(c); run!(exit(d)) }"#;
        assert_eq!(exit_statuses(code.parse().unwrap(), code), ["c", "d"]);
    }
}
