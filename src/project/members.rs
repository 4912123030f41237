//! Which members of a workspace use which.

use cargo_metadata::{DependencyKind, Package, PackageId};

use super::{Workspace, is_rust};

/// How code starts a binary that cargo has built.
const WAYS_TO_START: [&str; 6] =
    ["cargo_bin", "current_exe()", "env!(\"CARGO\")", "escargot", "new(\"cargo\")", "target/debug"];

/// How a word of the name of a crate of test helpers starts.
const KIT_WORDS: [&str; 4] = ["test", "mock", "fixture", "fake"];

pub struct Members<'a> {
    pub(super) all: &'a [Package],
    pub(super) starters: &'a [Starter],
}

/// A Rust file that starts a binary, which needs no dependency on its package.
pub(super) struct Starter {
    owner: PackageId,
    text: String,
}

impl Starter {
    pub fn all_in(workspace: &Workspace) -> Vec<Self> {
        let starter = |file: &std::path::PathBuf| {
            let starts = |text: &String| WAYS_TO_START.iter().any(|words| text.contains(words));
            Some(Self {
                text: workspace.read(file).ok().filter(starts)?,
                owner: workspace.owner(file)?.id.clone(),
            })
        };
        let has_others = workspace.packages.len() > 1;
        workspace.paths().filter(|file| has_others && is_rust(file)).filter_map(starter).collect()
    }

    fn names_a_binary_of(&self, package: &Package) -> bool {
        let binaries = package.targets.iter().filter(|target| target.is_bin());
        let mut names = binaries.flat_map(|binary| [binary.name.as_str(), package.name.as_str()]);
        names.any(|name| ['"', '/'].iter().any(|start| self.text.contains(&format!("{start}{name}\""))))
    }
}

impl<'a> Members<'a> {
    /// The members that the tests of some packages are built from, with those packages.
    pub fn with_dependencies(&self, names: &[String]) -> Vec<&'a Package> {
        let is_named = |package: &Package| names.iter().any(|name| package.name == *name);
        let mut needed: Vec<_> = self.all.iter().filter(|package| is_named(package)).collect();
        let needs = |user: &Package, member: &Package| {
            user.dependencies.iter().any(|dependency| {
                member.name == dependency.name
                    && (is_named(user) || dependency.kind != DependencyKind::Development)
            })
        };
        while let Some(next) = (self.all.iter()).find(|member| {
            !needed.iter().any(|known| known.id == member.id) && needed.iter().any(|user| needs(user, member))
        }) {
            needed.push(next);
        }
        needed
    }

    /// The members whose tests use `kit`, if it is a crate of test helpers: it is named as one, and only tests depend on it.
    pub fn tested_with(&self, kit: &Package) -> Vec<&'a Package> {
        let uses =
            |user: &'a Package| user.dependencies.iter().filter(|dependency| kit.name == dependency.name);
        let is_kit =
            kit.name.split(['-', '_']).any(|word| KIT_WORDS.iter().any(|start| word.starts_with(start)))
                && self
                    .all
                    .iter()
                    .flat_map(uses)
                    .all(|dependency| dependency.kind == DependencyKind::Development);
        self.all.iter().filter(|user| is_kit && uses(user).next().is_some()).collect()
    }

    /// Some packages, the members whose tests can run their code, and the members whose binaries those tests start.
    pub fn with_dependents(&self, mut linked: Vec<&'a Package>) -> Vec<&'a Package> {
        let depends = |package: &Package, on: &[&Package], for_tests: bool| {
            let wanted = package
                .dependencies
                .iter()
                .filter(|dependency| for_tests || dependency.kind != DependencyKind::Development);
            // One with no path may be patched to the member, so the name decides.
            wanted.into_iter().any(|dependency| on.iter().any(|member| member.name == dependency.name))
        };
        while let Some(next) = self.all.iter().find(|package| {
            !linked.iter().any(|known| known.id == package.id) && depends(package, &linked, false)
        }) {
            linked.push(next);
        }
        let starters =
            self.starters.iter().filter(|it| linked.iter().any(|package| it.names_a_binary_of(package)));
        let starters = Vec::from_iter(starters.map(|starter| &starter.owner));
        let testers: Vec<_> = self
            .all
            .iter()
            .filter(|package| {
                !linked.iter().any(|known| known.id == package.id)
                    && (depends(package, &linked, true) || starters.contains(&&package.id))
            })
            .collect();
        let mut suite = [linked, testers].concat();
        let is_started = |package: &Package, by: &[&Package]| {
            let mut starters = self.starters.iter().filter(|it| by.iter().any(|user| user.id == it.owner));
            by.iter().all(|known| known.id != package.id) && starters.any(|it| it.names_a_binary_of(package))
        };
        while let Some(next) = self.all.iter().find(|package| is_started(package, &suite)) {
            suite.push(next);
        }
        suite
    }
}
