//! All the mutants of a run, over any number of files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use regex::Regex;

use super::{Module, Mutant, quoted};
use crate::project::{Addition, Suite, Workspace, folder};
use crate::text;

#[derive(Clone)]
pub struct MutantSet {
    pub workspace: Rc<Workspace>,
    /// One for all modules, with the packages of each. It does not shrink with a shard, because the
    /// packages that are built together decide their dependencies' features.
    pub suite: Suite,
    /// One that other shards judge has no mutants here.
    pub modules: Vec<Module>,
}

/// The place of a mutant in its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MutantRef {
    pub module: usize,
    pub index: usize,
}

impl std::ops::Index<MutantRef> for MutantSet {
    type Output = Mutant;

    fn index(&self, mutant: MutantRef) -> &Mutant {
        &self.modules[mutant.module].mutants[mutant.index]
    }
}

impl MutantSet {
    pub fn new(workspace: Rc<Workspace>, mut suite: Suite, modules: Vec<Module>) -> Self {
        let packages: BTreeSet<_> = modules
            .iter()
            .flat_map(|module| &module.suite.packages)
            .chain(&suite.packages)
            .cloned()
            .collect();
        suite.packages = Vec::from_iter(packages);
        suite.implied_packages |= modules.iter().any(|module| module.suite.implied_packages);
        Self { workspace, suite, modules }
    }

    pub fn refs(&self) -> impl Iterator<Item = MutantRef> {
        (0..self.modules.len()).flat_map(|module| self.refs_in(module))
    }

    pub fn refs_in(&self, module: usize) -> impl Iterator<Item = MutantRef> + use<> {
        (0..self.modules[module].mutants.len()).map(move |index| MutantRef { module, index })
    }

    /// The modules that have mutants, each with its number.
    pub fn mutated(&self) -> impl Iterator<Item = (usize, &Module)> {
        self.modules.iter().enumerate().filter(|(_, module)| !module.mutants.is_empty())
    }

    /// The folder of the manifest that cargo starts from. Under its first resolver, `--features` holds for that package alone.
    pub fn manifest_folder(&self) -> PathBuf {
        match &self.modules[..] {
            [first, rest @ ..] if rest.iter().all(|module| module.package.id == first.package.id) => {
                folder(&first.package)
            }
            _ => self.workspace.root.clone(),
        }
    }

    /// The text of each file that these additions and mutants change.
    pub fn patched(&self, additions: &[Addition], mutants: &[MutantRef]) -> BTreeMap<String, String> {
        let mut edits: BTreeMap<&String, (&String, Vec<_>)> = BTreeMap::new();
        for Addition { path, original, inserts } in additions {
            let inserts = inserts.iter().map(|(at, text)| (*at..*at, text.as_str()));
            edits.entry(path).or_insert((original, Vec::new())).1.extend(inserts);
        }
        for &mutant in mutants {
            let source = &self.modules[mutant.module].source;
            edits.entry(&source.path).or_insert((&source.text, Vec::new())).1.push(self[mutant].edit());
        }
        edits
            .into_iter()
            .map(|(path, (original, edits))| (path.clone(), text::splice(original, edits)))
            .collect()
    }

    /// The file of one mutant, as the existing tests meet it when it is patched in.
    pub fn with_own_build(&self, mutant: MutantRef) -> [(String, String); 1] {
        let source = &self.modules[mutant.module].source;
        [(source.path.clone(), text::splice(&source.text, [self[mutant].edit()]) + &quoted(&source.text))]
    }

    /// The files that verdicts rest on: the manifests and sources of the suite, and the code of the members that it uses.
    pub fn inputs(&self) -> BTreeSet<PathBuf> {
        let workspace = &self.workspace;
        let used = workspace.members().with_dependencies(&self.suite.packages);
        let is_used = |file: &PathBuf| {
            workspace.owner(file).is_some_and(|owner| {
                let is_in = |name| file.starts_with(folder(owner).join(name));
                used.iter().any(|member| member.id == owner.id)
                    && !["tests", "benches", "examples"].into_iter().any(is_in)
            })
        };
        let further = workspace.sources().into_iter().filter(is_used);
        further
            .chain(workspace.sources_of(&self.suite.packages))
            .chain([workspace.root.join("Cargo.toml")])
            .collect()
    }

    /// Whether the code records where it was called from, and a test may expect that line. Such a test would fail for any
    /// mutant whose switch puts a copy of the code on another line.
    pub fn may_pin_line_numbers(&self) -> bool {
        let snapshots =
            || self.workspace.paths().filter(|file| file.extension() == Some("snap".as_ref())).cloned();
        let is_in = |files: &mut dyn Iterator<Item = PathBuf>, pattern: &str| {
            let pattern = Regex::new(pattern).expect("a valid pattern");
            files.flat_map(std::fs::read_to_string).any(|text| pattern.is_match(&text))
        };
        let inputs = self.inputs();
        let recorders = r#"(?m)^[^"/]*(Location::caller\(|snafu::Location|error_stack::)"#;
        is_in(&mut inputs.iter().cloned(), recorders)
            && is_in(&mut inputs.into_iter().chain(snapshots()), r"assert.*\.line\b|\.rs:\d")
    }

    /// Whether the code or its tests may wait for a time, or for luck.
    pub fn may_read_the_clock(&self) -> bool {
        let words = ["now(", "::now", "elapsed(", "timeout(", "clock_gettime", "getrandom", "OsRng"];
        let sources = self.inputs().into_iter();
        (sources.filter(|file| !file.iter().any(|part| part == "benches")))
            .filter_map(|file| std::fs::read_to_string(file).ok())
            .any(|text| words.iter().any(|word| text.contains(word)))
    }
}
