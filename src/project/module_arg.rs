//! Turns a `--module` into the files that it names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Package;

use super::modules::ModuleFile;
use super::path_pattern::PathPattern;
use super::workspace::Workspace;
use crate::error::refuse;

pub enum Named {
    One(PathBuf),
    /// By a glob or a folder.
    All {
        files: Vec<PathBuf>,
        /// What names these files in `crucible.toml`.
        pattern: String,
    },
}

/// Where a name stands.
#[derive(Clone, Copy)]
pub enum Given {
    AsFlag,
    InConfig,
}

impl Given {
    /// The folders from which a glob or a folder is tried, before it is sought at any depth. A plain one is not
    /// tried from the root, where `src/*.rs` speaks of every member.
    fn starts<'w>(self, workspace: &'w Workspace, name: &str) -> Vec<&'w Path> {
        let dir =
            (matches!(self, Self::AsFlag) && workspace.dir != workspace.root).then_some(&*workspace.dir);
        dir.into_iter().chain(PathPattern::is_explicit(name).then_some(&*workspace.root)).collect()
    }
}

/// Where a name fits files of several packages, those of `packages` are meant.
pub fn find(workspace: &Workspace, name: &str, packages: &[String]) -> Result<Named> {
    find_given(workspace, name, packages, Given::AsFlag)
}

/// A refusal tells the user to give another name in the way that this one was `given`.
pub fn find_given(workspace: &Workspace, name: &str, packages: &[String], given: Given) -> Result<Named> {
    let chosen: Vec<&Package> = packages.iter().map(|name| workspace.package(name)).collect::<Result<_>>()?;
    let is_chosen = |file: &PathBuf| workspace.owner(file).is_some_and(|owner| chosen.contains(&owner));
    let as_typed =
        [workspace.dir.join(name), workspace.root.join(name)].into_iter().find(|path| path.is_file());
    let as_typed = as_typed.and_then(|path| workspace.locate(&path));
    if let Some(file) = as_typed.as_ref().filter(|file| chosen.is_empty() || is_chosen(file)) {
        return Ok(Named::One(file.clone()));
    }

    let all: Vec<_> = workspace.paths().filter(|path| is_rust(path)).cloned().collect();
    let is_glob = name.contains(['*', '?', '[', '{']);
    let is_pattern =
        is_glob || ((name.contains('/') || PathPattern::is_explicit(name)) && !name.ends_with(".rs"));
    let (mut fits, pattern) = if is_pattern || name.ends_with(".rs") {
        let readings = PathPattern::readings(workspace, "--module", name, &given.starts(workspace, name))?;
        let fitting = |reading: &PathPattern| {
            let files = all.iter().filter(|file| workspace.owner(file).is_some());
            let fits = files.filter(|file| reading.fits(&workspace.relative(file)));
            (BTreeSet::from_iter(fits.cloned()), reading.to_string())
        };
        let found = readings.iter().map(fitting).filter(|(fits, _)| !fits.is_empty());
        // The first that fits a chosen package, or else the first.
        found.min_by_key(|(fits, _)| !fits.iter().any(is_chosen)).unwrap_or_default()
    } else {
        (by_module_path(workspace, name), name.to_owned())
    };
    if fits.iter().any(is_chosen) {
        fits.retain(is_chosen);
    } else if let Some(file) = as_typed {
        return Ok(Named::One(file));
    }
    let listed = |files: &mut dyn Iterator<Item = &PathBuf>| {
        files.map(|file| format!("\n  {}", workspace.relative(file))).collect::<String>()
    };
    let given = match given {
        Given::AsFlag => "as --module",
        Given::InConfig => "in its [[critical]] entry of crucible.toml",
    };
    match fits.first() {
        Some(_) if is_pattern => {
            Ok(Named::All { files: fits.iter().filter_map(|file| workspace.locate(file)).collect(), pattern })
        }
        Some(file) if fits.len() == 1 => {
            workspace.locate(file).map(Named::One).with_context(|| format!("cannot read {}", file.display()))
        }
        Some(_) => refuse!(
            "`{name}` is ambiguous; it fits:{}\nGive one of these paths {given}, or choose a package with -p.",
            listed(&mut fits.iter().take(30))
        ),
        None => {
            let mut nearest: Vec<_> = all.iter().collect();
            let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let wanted = stem(Path::new(&name.replace("::", "/")));
            nearest.sort_by_cached_key(|file| strsim::damerau_levenshtein(&stem(file), &wanted));
            refuse!(
                "`{name}` names no file or module in {}. The nearest files are:{}\nGive one {given}.",
                workspace.root.display(),
                listed(&mut nearest.into_iter().take(3))
            )
        }
    }
}

fn by_module_path(workspace: &Workspace, name: &str) -> BTreeSet<PathBuf> {
    let wanted: Vec<_> = name.split("::").map(|segment| segment.replace('-', "_")).collect();
    let files: Vec<_> =
        workspace.packages.iter().flat_map(|package| workspace.files_of(package).to_vec()).collect();
    let from_root = |module: &&ModuleFile| {
        let names_crate = wanted[0] == "crate" || wanted[0] == module.target.name.replace('-', "_");
        module.path == wanted || (names_crate && module.path == wanted[1..])
    };
    let exact: BTreeSet<_> = files.iter().filter(from_root).map(|module| module.file.clone()).collect();
    if !exact.is_empty() {
        return exact;
    }
    files.into_iter().filter(|module| module.path.ends_with(&wanted)).map(|module| module.file).collect()
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}
