//! The workspace's code as it is now: each file that a library, binary or test compiles.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use cargo_metadata::Package;

use crate::judge::Tally;
use crate::project::source::identifiers;
use crate::project::source::items::{File, Item};
use crate::project::{ModuleFile, PathPattern, Workspace};

pub struct Code<'w> {
    pub workspace: &'w Workspace,
    /// The packages that the audit is about.
    packages: Vec<&'w Package>,
    /// The files of every package, since tests call helpers in other packages.
    all: Vec<Compiled<'w>>,
    /// Each name's items, by their places in `all` and there.
    names: HashMap<String, Vec<(usize, usize)>>,
    /// The patterns of `--exclude`.
    excluded: Vec<PathPattern>,
    /// Why some files could not be parsed.
    pub unread: Vec<String>,
}

pub struct Compiled<'w> {
    pub package: &'w Package,
    pub file: File,
    /// Each way in which it is compiled.
    pub modules: Vec<ModuleFile>,
}

/// An item, with the file that has it.
#[derive(Clone, Copy)]
pub struct Located<'c> {
    pub unit: &'c Compiled<'c>,
    pub item: &'c Item,
}

impl<'w> Code<'w> {
    pub fn read(workspace: &'w Workspace, chosen: &[String], exclude: &[String]) -> Result<Self> {
        let excluded =
            exclude.iter().map(|it| PathPattern::excluding(workspace, it)).collect::<Result<_>>()?;
        let mut packages: Vec<_> =
            chosen.iter().map(|name| workspace.package(name)).collect::<Result<_>>()?;
        packages.extend(workspace.packages.iter().filter(|_| chosen.is_empty()));
        let mut files = BTreeMap::new();
        for package in &workspace.packages {
            for module in workspace.all_files_of(package) {
                files.entry(module.file.clone()).or_insert((package, Vec::new())).1.push(module);
            }
        }
        let mut code = Self {
            workspace,
            packages,
            all: Vec::new(),
            names: HashMap::new(),
            excluded,
            unread: Vec::new(),
        };
        for (path, (package, modules)) in
            files.into_iter().filter(|(path, _)| path.starts_with(&workspace.root))
        {
            let is_test_code = modules.iter().all(|module| module.test_only);
            match File::parse(&workspace.relative(&path), std::fs::read_to_string(&path)?, is_test_code) {
                Ok(file) => {
                    for (place, item) in file.items.iter().enumerate() {
                        code.names.entry(item.name.clone()).or_default().push((code.all.len(), place));
                    }
                    code.all.push(Compiled { package, file, modules });
                }
                Err(_) if code.is_excluded(&workspace.relative(&path)) => {}
                Err(error) => code.unread.push(error.to_string()),
            }
        }
        Ok(code)
    }

    pub fn files(&self) -> impl Iterator<Item = &Compiled<'w>> {
        self.all.iter().filter(|unit| self.is_chosen(unit.package) && !self.is_excluded(unit.file.path()))
    }

    /// Such a file is not examined, though the helpers in it are still read.
    pub fn is_excluded(&self, path: &str) -> bool {
        self.excluded.iter().any(|pattern| pattern.fits(path))
    }

    fn is_chosen(&self, package: &Package) -> bool {
        self.packages.iter().any(|chosen| chosen.id == package.id)
    }

    pub fn file(&self, path: &str) -> Option<&Compiled<'w>> {
        self.all.iter().find(|unit| unit.file.path() == path)
    }

    pub fn tests(&self) -> impl Iterator<Item = Located<'_>> {
        self.files().flat_map(|unit| unit.file.tests().map(move |item| Located { unit, item }))
    }

    /// The package of a path, if the audit is about that.
    pub fn owner(&self, path: &str) -> Option<&Package> {
        self.workspace.owner(&self.workspace.root.join(path)).filter(|package| self.is_chosen(package))
    }

    /// Also for a file that is gone, or that nothing compiles.
    pub fn is_test_file(&self, path: &str) -> bool {
        match self.file(path) {
            Some(unit) => unit.modules.iter().all(|module| module.test_only),
            None => Path::new(path)
                .with_extension("")
                .iter()
                .any(|part| ["test", "tests", "benches", "examples"].iter().any(|name| part == *name)),
        }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = Located<'_>> + use<'_, 'w> {
        let places = self.names.get(name).into_iter().flatten();
        places.map(|(file, place)| Located {
            unit: &self.all[*file],
            item: &self.all[*file].file.items[*place],
        })
    }

    /// The test code that a name may stand for in a file: that file's own, or else that of its package.
    pub fn helpers<'c>(&'c self, name: &str, from: &Compiled) -> Vec<Located<'c>> {
        let all = self.named(name).filter(|found| {
            found.item.around.is_test_code
                && !found.item.is_test()
                && found.unit.package.id == from.package.id
        });
        let (near, far): (Vec<_>, Vec<_>) = all.partition(|found| found.unit.file.path() == from.file.path());
        if near.is_empty() { far } else { near }
    }

    /// The identifiers in a test, and in the helpers that it may use.
    pub fn words_of(&self, test: Located) -> BTreeSet<String> {
        let (mut words, mut open) = (BTreeSet::new(), vec![test]);
        while let Some(Located { unit, item }) = open.pop() {
            for word in identifiers(&item.body) {
                if !words.contains(&word) {
                    open.extend(self.helpers(&word, unit));
                    words.insert(word);
                }
            }
        }
        words
    }

    /// The function behind a test that was run. Macros add cases below its name.
    pub fn test_of(&self, tally: &Tally) -> Option<Located<'_>> {
        let (target, name) = (tally.target.as_ref()?, tally.test.as_ref()?);
        let is_it = |found: &Located| {
            found.item.is_test()
                && found.unit.modules.iter().any(|module| {
                    let path = [&module.path[..], &[found.item.path()]].concat().join("::");
                    (&module.target.name, &module.target.kind) == (&target.name, &target.kind)
                        && target.src_path.ends_with(self.workspace.relative(module.target.src_path.as_ref()))
                        && format!("{name}::")
                            .replace("r#", "")
                            .starts_with(&format!("{path}::").replace("r#", ""))
                })
        };
        name.rsplit("::").find_map(|last| self.named(last).find(is_it))
    }
}

impl<'c> Located<'c> {
    pub fn place(self) -> (&'c str, usize) {
        (self.unit.file.path(), self.item.line)
    }
}
