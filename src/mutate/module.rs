//! One source file with its mutants, and where it stands in the workspace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use cargo_metadata::Package;

use super::import::import;
use super::operators::Context as Planting;
use super::{
    Generation, Item, List, Listed, Mutant, MutantId, Planted, Unmutated, duplicates, generate, peer_filter,
    switch,
};
use crate::error::{NothingToJudge, Refusal, nothing_to_judge, refuse, usage};
use crate::project::{Addition, ModuleFile, Source, Suite, Workspace, folder, is_library, is_rust};

#[derive(Clone)]
pub struct Module {
    pub workspace: Rc<Workspace>,
    pub package: Package,
    pub in_crate: ModuleFile,
    /// Every file of the package's library and binaries.
    pub files: Rc<[ModuleFile]>,
    pub source: Source,
    pub mutants: Vec<Mutant>,
    /// The functions that can report when they are entered, whether or not they have mutants.
    pub functions: Vec<Arc<Item>>,
    pub generation: Generation,
    pub unmutated: Vec<Unmutated>,
    /// Where they are another tool's.
    pub listed: Option<Listed>,
    /// Its `packages` are those whose tests can reach this module, unless the user named some.
    pub suite: Suite,
    /// A shard or a diff has left only some of the module's mutants, so none may be fit to judge.
    pub is_narrowed: bool,
    /// The skipped mutants among those that it took away. A defect must still keep off their code.
    pub skipped_outside: Vec<Mutant>,
}

/// What the mutants are made from, where that is not just the module's file.
#[derive(Clone, Copy, Default)]
pub struct Basis<'a> {
    pub list: Option<&'a List>,
    /// A patch that has been applied since.
    pub unpatched: &'a [&'a Addition],
    /// It only gets new tests, and needs no mutant.
    pub is_unmutated: bool,
    pub generation: Generation,
}

impl Generation {
    /// The files of a package's library and binaries. The first two generations tell test code only by its marks.
    pub fn files_of(self, workspace: &Workspace, package: &Package) -> Rc<[ModuleFile]> {
        let files = workspace.files_of(package);
        if self >= Self::THIRD {
            return files;
        }
        files.iter().map(|file| ModuleFile { test_only: file.is_marked_test_only, ..file.clone() }).collect()
    }
}

impl Module {
    pub fn of(workspace: &Rc<Workspace>, file: &Path, mut suite: Suite, basis: Basis) -> Result<Self> {
        let (workspace, file) = (Rc::clone(workspace), file.to_owned());
        workspace.learn_secrets();
        let path = workspace.relative(&file);
        let compilers = workspace.compilers_of(&file);
        let Some(package) = compilers.first().copied().filter(|_| file.starts_with(&workspace.root)).cloned()
        else {
            refuse!(
                "{} is not in a package of the workspace at {}; give the folder of its own project as DIR",
                file.display(),
                workspace.root.display()
            );
        };
        let files = basis.generation.files_of(&workspace, &package);
        if !is_rust(&file) && files.iter().all(|known| known.file != file) {
            refuse!("{path} is no Rust file. Give one as --module, such as src/lib.rs.");
        }
        let module = describe(&package, &files, &file, &path)?;
        let text = match basis.unpatched.iter().find(|addition| addition.path == path) {
            Some(addition) => addition.original.clone(),
            None => workspace.read(&file).with_context(|| format!("cannot read {path}"))?,
        };
        let source = Source::parse(&path, text);
        if source.is_err() && files.iter().all(|known| known.file != file) {
            nothing_to_judge!("{path} does not parse, and no module declares it"; "Name a file that is compiled.");
        }
        let source = source.map_err(|error| {
            Refusal(format!(
                "cannot parse {error}\nIf `cargo check` passes, move that part into a file of its own, and leave that out with --exclude."
            ))
        })?;
        let listed =
            basis.list.map(|list| listed_for(list, &workspace, &package, &file)).transpose()?.cloned();
        let (generation, peer) = (basis.generation, workspace.peer_config()?);
        let definitions = Some(workspace.definitions());
        let planting = Planting { generation, files: &files, definitions, error_values: &peer.error_values };
        let Planted { mut mutants, functions, mut unmutated } =
            listed.as_ref().map_or_else(|| generate(&source, planting), |listed| import(&source, listed))?;
        switch::find_hosts(&source, &workspace, &mut mutants);
        peer_filter::apply(peer, generation, &source, &mut mutants)?;
        if generation > Generation::FIRST && listed.is_none() {
            mutants = duplicates::drop(&source, mutants);
        }
        unmutated.retain(|_| generation > Generation::FIRST && !module.is_skipped);
        for mutant in mutants.iter_mut().filter(|_| module.is_skipped) {
            mutant.skip = Some("its module is marked #[mutants::skip]".to_owned());
        }
        if basis.is_unmutated {
            mutants.clear();
        } else if let ([], [Unmutated { what, .. }, ..]) = (&mutants[..], &unmutated[..]) {
            let cause = format!("{path} yields no mutants: its only logic is in {what}");
            return Err(
                NothingToJudge { cause, advice: "Name another file.".to_owned(), has_logic: true }.into()
            );
        } else if mutants.is_empty() {
            nothing_to_judge!("{path} yields no mutants: it has no logic outside tests"; "Name a file with function bodies.");
        } else if mutants.iter().all(|mutant| mutant.skip.is_some()) {
            nothing_to_judge!(
                "{path} yields no mutants: all of it is marked to be skipped ({})",
                mutants[0].skip.as_deref().unwrap_or_default(); "Remove a mark, or name another file."
            );
        }
        if suite.packages.is_empty() {
            let testers = match peer.test_workspace {
                Some(true) => workspace.packages.iter().collect(),
                _ if !peer.test_package.is_empty() => peer.test_packages(&workspace)?,
                Some(false) => compilers,
                None => workspace.members().with_dependents(compilers),
            };
            suite.implied_packages = true;
            suite.packages = testers.iter().map(|package| package.name.to_string()).collect();
        }
        Ok(Self {
            workspace,
            package,
            in_crate: module,
            files,
            source,
            mutants,
            functions,
            generation,
            unmutated,
            listed,
            suite,
            is_narrowed: false,
            skipped_outside: Vec::new(),
        })
    }

    pub fn narrow(&mut self, mut is_kept: impl FnMut(&Mutant) -> bool) {
        let outside = self.mutants.extract_if(.., |mutant| !is_kept(mutant));
        self.skipped_outside.extend(outside.filter(|mutant| mutant.skip.is_some()));
        self.is_narrowed = true;
    }

    pub fn ids(&self) -> Vec<MutantId> {
        self.mutants.iter().map(|mutant| mutant.id.clone()).collect()
    }

    pub fn crate_name(&self) -> String {
        self.in_crate.target.name.replace('-', "_")
    }

    /// Its package, if it is part of the library, whose unit tests are named with no prefix.
    pub fn home_of_unit_tests(&self) -> Option<&str> {
        is_library(&self.in_crate.target).then_some(self.package.name.as_str())
    }

    pub fn crate_root(&self) -> PathBuf {
        let root = self.in_crate.target.src_path.as_std_path();
        self.workspace.locate(root).unwrap_or_else(|| root.to_owned())
    }

    /// Whether the crate's root may turn std off for its unit tests.
    pub fn lacks_std(&self) -> bool {
        let root = std::fs::read_to_string(&self.in_crate.target.src_path).unwrap_or_default();
        root.lines()
            .any(|line| line.starts_with("#![") && line.contains("no_std") && !line.contains("not(test)"))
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

    /// New tests go into the module's own package, so its tests must be part of the suite.
    pub fn require_own_package(&self) -> Result<()> {
        let name = self.package.name.to_string();
        if !self.suite.packages.contains(&name) {
            usage!("new tests go into `{name}`, whose tests are left out; add -p {name}");
        }
        Ok(())
    }

    /// Why no build reads the file, and what to do about it.
    pub fn not_compiled(&self) -> NothingToJudge {
        let (path, target) = (&self.source.path, &self.in_crate.target);
        let required = target.required_features.iter().map(|feature| format!("feature = \"{feature}\""));
        let cfgs: Vec<_> = self.in_crate.cfgs.iter().cloned().chain(required).collect();
        let (cause, advice) = if !cfgs.is_empty() {
            (format!(": it needs cfg({})", cfgs.join(", ")), advice_for(&cfgs))
        } else if let Some(script) = self.build_script_that_names_it() {
            (
                format!(" as it is: the build script {script} writes it anew"),
                "Name a file that is written by hand.".to_owned(),
            )
        } else if self.files.iter().any(|known| known.file == self.in_crate.file) {
            let advice = "Check -p, and that its target does not set `test = false`.";
            (format!(" for the tests of {}", self.suite.packages.join(", ")), advice.to_owned())
        } else {
            let advice = "Declare it, or name the file that is used in its place (look for #[path]).";
            (format!(": no `mod` line of `{}` leads to it", self.package.name), advice.to_owned())
        };
        NothingToJudge { cause: format!("{path} is not compiled{cause}"), advice, has_logic: true }
    }

    fn build_script_that_names_it(&self) -> Option<String> {
        let script =
            self.package.targets.iter().find(|target| target.is_custom_build())?.src_path.as_std_path();
        let name = self.in_crate.file.file_stem()?.to_str()?;
        std::fs::read_to_string(script).ok()?.contains(name).then(|| self.workspace.relative(script))
    }

    /// For a file that is compiled, but none of whose mutants are.
    pub fn left_out_by_cfg(&self) -> NothingToJudge {
        let cfgs = Vec::from_iter(
            self.mutants.iter().filter_map(|mutant| mutant.cfg.clone()).collect::<BTreeSet<_>>(),
        );
        let cause =
            format!("{} yields no mutants: its code needs cfg({})", self.source.path, cfgs.join(") or cfg("));
        NothingToJudge { cause, advice: advice_for(&cfgs), has_logic: true }
    }

    /// The other files of the module's crate that are not test code.
    pub fn siblings(&self) -> impl Iterator<Item = &ModuleFile> {
        self.files.iter().filter(|file| {
            file.target == self.in_crate.target && !file.test_only && file.file != self.in_crate.file
        })
    }
}

/// The next step when `cfg` predicates leave code out.
fn advice_for(cfgs: &[String]) -> String {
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
        None => nothing_to_judge!(
            "the list has no mutant in {path}"; "Its files are: {}",
            if list.0.is_empty() {
                "none".to_owned()
            } else {
                crate::text::clip(&list.0.keys().cloned().collect::<Vec<_>>().join(", "), 2000)
            }
        ),
    }
}

fn describe(package: &Package, files: &[ModuleFile], file: &Path, path: &str) -> Result<ModuleFile> {
    let known = files.iter().filter(|known| known.file == file).min_by_key(|known| known.test_only);
    let aside = ["tests", "benches", "examples", "build.rs"]
        .iter()
        .any(|name| file.starts_with(folder(package).join(name)));
    if known.map_or(aside, |known| known.test_only) {
        nothing_to_judge!("{path} is test or build code, which is not mutated"; "Name the file that it tests.");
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
        is_marked_test_only: false,
        is_skipped: false,
        raises_lints: true,
        public: false,
        declared: Rc::default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_earlier_generations_mutate_a_file_that_stands_in_for_another_in_tests() {
        let is_mutated = |root: &str| {
            let project = tempfile::tempdir().unwrap();
            for (path, text) in [
                ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[workspace]"),
                ("src/lib.rs", root),
                ("src/fake.rs", "fn f() { g(); }"),
            ] {
                crate::text::write_atomically(&project.path().join(path), text).unwrap();
            }
            let workspace = Rc::new(Workspace::load(project.path()).unwrap());
            [Generation::FIRST, Generation::SECOND, Generation::THIRD].map(|generation| {
                let basis = Basis { generation, ..Basis::default() };
                Module::of(&workspace, &workspace.root.join("src/fake.rs"), Suite::default(), basis).is_ok()
            })
        };
        for root in [
            "#[cfg_attr(test, path = \"fake.rs\")] mod real;",
            "cfg_if! { if #[cfg(test)] { mod fake; } }",
            "#[cfg(test)] items! { mod fake; }",
        ] {
            assert_eq!(is_mutated(root), [true, true, false], "{root}");
        }
        for root in ["#[cfg(test)] mod fake;", "#[cfg(test)] include!(\"fake.rs\");"] {
            assert_eq!(is_mutated(root), [false; 3], "{root}");
        }
        assert_eq!(
            is_mutated("#[cfg(test)] pub mod fake; #[cfg(not(test))] mod fake;"),
            [false, false, true]
        );
    }
}
