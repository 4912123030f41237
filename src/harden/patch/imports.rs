//! How the project's own code imports each name, for a new test that uses one without a `use`.

use std::collections::BTreeMap;

use syn::visit::{self, Visit};

use super::piece::Piece;
use super::place::{self, Place};
use crate::mutate::Module;
use crate::project::{Access, ModuleFile};

/// By name. The place's own file counts first, then the module, then the package's other files.
pub fn of_project(module: &Module, place: &Place) -> BTreeMap<String, Piece> {
    let mut files = module.workspace.all_files_of(&module.package);
    let rank = |file: &ModuleFile| {
        (
            module.workspace.relative(&file.file) != place.path,
            file.file != module.in_crate.file,
            !file.test_only,
        )
    };
    files.sort_by_cached_key(rank);
    let mut all = BTreeMap::new();
    for file in &files {
        let Some(source) = place::read(module, &file.file) else { continue };
        let mut imports = Imports { path: file.path.clone(), found: Vec::new() };
        imports.visit_file(&source.syntax);
        for mut import in imports.found {
            match (file.target == module.in_crate.target, place.access) {
                (true, Access::Outside) => import.reroot("crate", &module.crate_name()),
                (true, _) => {}
                // That is the crate of a test file, and means nothing in another.
                (false, _) if import.code.starts_with("use crate::") && source.path != place.path => continue,
                (false, Access::Outside) => {}
                (false, _) => import.reroot(&module.crate_name(), "crate"),
            }
            all.entry(import.name.clone()).or_insert(import);
        }
    }
    all
}

/// Each with its path from the crate's root, where it began with `self` or `super`.
struct Imports {
    /// The path of the module that is being visited, below the crate's root.
    path: Vec<String>,
    found: Vec<Piece>,
}

impl Visit<'_> for Imports {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.path.push(module.ident.to_string());
        visit::visit_item_mod(self, module);
        self.path.pop();
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        for path in crate::project::source::import_paths(&import.tree, "") {
            let rest = path.trim_start_matches("self::").trim_start_matches("super::");
            let up = path.matches("super::").count();
            let from =
                [&["crate".to_owned()], &self.path[..self.path.len().saturating_sub(up)]].concat().join("::");
            self.found.push(Piece::import(&if rest == path {
                path.clone()
            } else {
                format!("{from}::{rest}")
            }));
        }
    }
}
