//! Chooses the files that new tests may go into, by `--place` and by where the project keeps its tests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use syn::Item;

use super::in_file::{among_tests, existing_module, new_file, new_module, own_targets, stem, top_level};
use super::{Choice, Place, read};
use crate::build::Targets;
use crate::error::{refuse, usage};
use crate::harden::patch::fixed_arguments;
use crate::harden::patch::piece::{Piece, defined_name};
use crate::harden::patch::related::Related;
use crate::mutate::Module;
use crate::project::source::{Source, attrs, bare_span};
use crate::project::{Access, Workspace, folder, has_harness, is_library};

/// The places to try, best first. The canary takes the first that it can prove.
pub fn options(module: &Module, choice: &Choice) -> Result<Vec<Place>> {
    let source = &module.source;
    let beside = existing_module(module, source, Access::Child);
    let fresh = new_module(module, source, Access::Child);
    let mut places: Vec<_> = match choice {
        Choice::Inline => beside.into_iter().chain([fresh]).collect(),
        Choice::File(path) => named(module, path)?,
        Choice::Auto => {
            let child = |file: &&_| is_test_child(file, module);
            let child_file = module
                .files
                .iter()
                .find(child)
                .and_then(|file| read(module, &file.file))
                .map(|source| top_level(&source, Access::Child, own_targets(module)));
            let has_own_tests = source.syntax.items.iter().any(|item| attrs::marks_test(&attrs::of(item)));
            let elsewhere = if has_own_tests || beside.is_some() || child_file.is_some() {
                None
            } else {
                elsewhere(module)
            };
            [beside, child_file, elsewhere, Some(fresh), without_unit_tests(module)]
                .into_iter()
                .flatten()
                .collect()
        }
    };
    if module.suite.lib && places.iter().any(|place| place.access == Access::Outside) {
        usage!(
            "--lib leaves out integration tests, so --place cannot name one. Use `--place inline`, or drop --lib."
        );
    }
    let root = &module.workspace.root;
    places.retain(|place| !Workspace::leads_outside(root, &root.join(&place.path)));
    if places.is_empty() && *choice == Choice::Auto {
        places.extend(elsewhere(module));
    }
    if places.is_empty() {
        refuse!(
            "new tests would go into a file behind a link that leaves the project, which is never written. Name a file of the project with --place, such as tests/{}.rs.",
            stem(&module.in_crate.file)
        );
    }
    Ok(places)
}

/// How many of the first [`options`] to pass over, since a test there could not give some function other arguments,
/// or could not even make the type that the module is about.
pub fn too_far_out(module: &Module, choice: &Choice, places: &[Place]) -> usize {
    let inside = places.iter().position(|place| place.access != Access::Outside);
    let is_needed = |count: &usize| {
        *count > 0 && *choice == Choice::Auto && {
            let others: Vec<_> = module.siblings().filter_map(|file| read(module, &file.file)).collect();
            is_an_internal_type(&module.source)
                || fixed_arguments::has_such_function(&module.source, &Vec::from_iter(&others))
        }
    };
    inside.filter(is_needed).unwrap_or(0)
}

/// The file has nothing public, and a type with a constructor and methods for the rest of its crate.
fn is_an_internal_type(source: &Source) -> bool {
    let is_public = |item: &Item| source.text[bare_span(item)].starts_with("pub ");
    let is_for_the_crate = |item: &Item| {
        let Item::Impl(block @ syn::ItemImpl { trait_: None, .. }) = item else { return false };
        let offered = block.items.iter().filter_map(|member| match member {
            syn::ImplItem::Fn(method) if method.vis != syn::Visibility::Inherited => {
                Some(method.sig.receiver().is_some())
            }
            _ => None,
        });
        offered.collect::<BTreeSet<_>>() == BTreeSet::from([false, true])
    };
    !source.production_items().any(is_public) && source.production_items().any(is_for_the_crate)
}

fn is_test_child(file: &crate::project::ModuleFile, module: &Module) -> bool {
    let is_child = file
        .path
        .split_last()
        .is_some_and(|(name, parent)| parent == module.in_crate.path && name.starts_with("test"));
    file.test_only && file.target == module.in_crate.target && is_child
}

/// The tests in other files that use the module most, or a new file where all tests are in `tests/`.
fn elsewhere(module: &Module) -> Option<Place> {
    let own = &module.in_crate;
    let in_crate = module.files.iter().filter(|file| file.target == own.target && file.file != own.file);
    let unit: Vec<_> = in_crate
        .filter_map(|file| {
            let source = read(module, &file.file)?;
            let place = if file.test_only {
                Some(among_tests(&source, Access::Crate, own_targets(module)))
            } else {
                existing_module(module, &source, Access::Crate)
            };
            // Another module's own tests are no home for this one's.
            let is_for_tests = file.test_only && file.path.iter().any(|name| name.starts_with("test"));
            let is_home = place.as_ref().is_some_and(|place| file.test_only && place.has_tests());
            Some((place?, is_home || is_for_tests || own.path.starts_with(&file.path)))
        })
        .collect();
    let importable = is_library(&own.target) && !own.target.is_proc_macro() && !module.suite.lib;
    let integration: Vec<_> = (module.workspace.test_files_of(&module.package).iter())
        .filter(|file| importable && has_harness(module.package.manifest_path.as_ref(), &file.target))
        .filter_map(|file| {
            let targets = Targets::Integration(file.target.name.clone());
            let place = among_tests(&read(module, &file.file)?, Access::Outside, targets);
            // A module with no tests holds helpers, and `extern crate` is for a root.
            let is_modern = file.target.edition != cargo_metadata::Edition::E2015;
            (file.path.is_empty() || (place.has_tests() && is_modern)).then_some(place)
        })
        .collect();

    let (entries, stem) = (Related::to(module).entry_points(module), own.path.last());
    let own_names: BTreeSet<_> = module
        .source
        .production_items()
        .filter_map(defined_name)
        .filter(|name| entries.contains(name))
        .collect();
    let affinity = |place: &&Place| {
        let code = place.existing.iter().filter(|piece| !piece.declares_module()).map(Piece::mentions);
        // Tests that only start an executable share words with the library by chance.
        let sees_it =
            place.access != Access::Outside || code.clone().any(|words| words.contains(&module.crate_name()));
        // A public module that these tests reach only through others deserves a file of its own.
        let is_direct = place.access != Access::Outside
            || !own.public
            || stem.is_none()
            || code.clone().any(|words| !words.is_disjoint(&own_names));
        let uses = code
            .filter(|_| sees_it && is_direct)
            .map(|words| words.intersection(&entries).count())
            .sum::<usize>();
        let file = Path::new(&place.path).file_stem().unwrap_or_default().to_string_lossy();
        (
            stem.is_some_and(|stem| {
                file.trim_start_matches("test_").trim_end_matches("_tests").trim_end_matches("_test") == stem
            }),
            uses,
        )
    };
    let homes = unit.iter().filter(|(_, is_home)| *is_home).map(|(place, _)| place).chain(&integration);
    let best = homes.filter(|place| affinity(place) != (false, 0)).max_by_key(affinity).cloned();
    best.or_else(|| {
        let file = folder(&module.package).join("tests").join(stem?).with_extension("rs");
        (unit.is_empty() && !integration.is_empty() && own.public && !file.exists())
            .then(|| new_file(module, &file))
    })
}

/// For a library with `test = false`, a file in `tests/`.
fn without_unit_tests(module: &Module) -> Option<Place> {
    let target = &module.in_crate.target;
    let name = module.in_crate.path.last().cloned().unwrap_or_else(|| module.crate_name());
    let file = folder(&module.package).join("tests").join(name).with_extension("rs");
    (is_library(target) && !target.test && !module.suite.lib).then(|| named(module, &file).ok()?.pop())?
}

fn named(module: &Module, path: &Path) -> Result<Vec<Place>> {
    let (workspace, package) = (&module.workspace, folder(&module.package));
    let readings: Vec<PathBuf> = [&workspace.dir, &package, &workspace.root]
        .iter()
        .map(|base| base.join(path).components().collect())
        .collect();
    let Some(file) = readings.iter().find_map(|file| file.canonicalize().ok()) else {
        let in_tests =
            |file: &&PathBuf| file.parent() == Some(&package.join("tests")) && crate::project::is_rust(file);
        return match readings.iter().find(in_tests) {
            Some(file) => Ok(vec![new_file(module, file)]),
            None => refuse!(
                "cargo would not collect a new file at {}. Give --place a .rs file directly in {}, an existing test file, `inline` or `auto`.",
                path.display(),
                workspace.relative(&package.join("tests"))
            ),
        };
    };
    let Some(source) = read(module, &file).filter(|_| file.starts_with(&package)) else {
        usage!("--place {} is no Rust file of `{}`", path.display(), module.package.name);
    };
    if let Some(known) =
        module.files.iter().find(|known| known.file == file && known.target == module.in_crate.target)
    {
        let access = if file == module.in_crate.file || is_test_child(known, module) {
            Access::Child
        } else {
            Access::Crate
        };
        return Ok(match known.test_only {
            true if access == Access::Child => vec![top_level(&source, access, own_targets(module))],
            true => vec![among_tests(&source, access, own_targets(module))],
            false => existing_module(module, &source, access)
                .into_iter()
                .chain([new_module(module, &source, access)])
                .collect(),
        });
    }
    // The file is a test target's root, or one of its modules.
    let root = |target: &&cargo_metadata::Target| target.src_path.canonicalize().unwrap_or_default();
    let mut targets: Vec<_> = module
        .package
        .targets
        .iter()
        .filter(|target| {
            target.is_test() && root(target).parent().is_some_and(|folder| file.starts_with(folder))
        })
        .collect();
    targets
        .sort_by_key(|target| (root(target) != file, std::cmp::Reverse(root(target).components().count())));
    let name = targets.first().map_or_else(|| stem(&file), |target| target.name.clone());
    Ok(vec![among_tests(&source, Access::Outside, Targets::Integration(name))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_that_only_its_crate_can_make_is_tested_beside_it() {
        let db =
            "pub(crate) struct Db;\nimpl Db { pub(crate) fn new() -> Db { Db } pub(crate) fn get(&self) {} }";
        let is_internal = |code: String| is_an_internal_type(&Source::parse("", code).unwrap());
        assert!(is_internal(db.to_owned()));
        assert!(!is_internal(db.replace("pub(crate) struct", "pub struct")));
        assert!(!is_internal(db.replace("pub(crate) fn new", "fn new")));
    }
}
