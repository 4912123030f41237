//! How the project's own code imports each name, for a new test that uses one without a `use`.

use std::collections::BTreeMap;

use syn::visit::{self, Visit};

use super::piece::Piece;
use super::place::{self, Place};
use crate::mutate::Module;
use crate::project::source::Import;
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

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for mut import in Import::all_in(item) {
            // The last segment of `use super as parent` is what is imported, and stays.
            let way = &import.segments[..import.segments.len() - usize::from(!import.is_glob)];
            let relative = way.iter().take_while(|name| *name == "self" || *name == "super").count();
            let up = way.iter().filter(|name| *name == "super").count();
            if relative > 0 {
                let from = &self.path[..self.path.len().saturating_sub(up)];
                import.segments = [&["crate".to_owned()], from, &import.segments[relative..]].concat();
            }
            self.found.push(Piece::import(&import.to_string()));
        }
    }
}
