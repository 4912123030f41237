//! What a path in the crate means, and who can name an item.
//!
//! This is a good guess, not a compiler: whatever is built on a wrong guess, rustc drops.

use std::collections::VecDeque;
use std::rc::Rc;

use syn::{Item, Visibility};

use super::index::{Binding, Def, DefId, Exposure, Impl, Index, ModuleId, Namespace, Resolved};
use crate::project::Access;
use crate::project::source::type_name;

/// Imports that lead further than this go round in a circle.
const MAX_HOPS: usize = 6;

impl Index {
    pub(in crate::search::api) fn find_exports(&mut self) {
        let (mut queue, mut seen) = (VecDeque::from([(0, Vec::new())]), vec![0]);
        while let Some((module, path)) = queue.pop_front() {
            let here = &self.modules[module];
            let mut found = Vec::new();
            for (name, bindings) in &here.names {
                for (binding, _) in bindings.iter().filter(|(_, is_pub)| *is_pub) {
                    let meanings = [Namespace::Type, Namespace::Value]
                        .map(|namespace| self.follow(module, binding, namespace, 0));
                    let path = [path.clone(), vec![name.clone()]].concat();
                    found.extend(meanings.into_iter().flatten().map(|meaning| (meaning, path.clone())));
                }
            }
            let globs = here.globs.iter().filter(|(_, is_pub)| *is_pub);
            let globbed = globs.filter_map(|(glob, _)| self.resolve(module, glob, Namespace::Type));
            found.extend(
                globbed.filter(|glob| matches!(glob, Resolved::Module(_))).map(|glob| (glob, path.clone())),
            );
            for (meaning, path) in found {
                match meaning {
                    Resolved::Module(child) if !seen.contains(&child) => {
                        seen.push(child);
                        queue.push_back((child, path));
                    }
                    Resolved::Def(def) => drop(self.exported.entry(def).or_insert(path)),
                    _ => {}
                }
            }
        }
    }

    pub fn resolve_path(&self, module: ModuleId, path: &syn::Path, namespace: Namespace) -> Option<Resolved> {
        let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.resolve(module, &names, namespace)
    }

    pub fn resolve(&self, module: ModuleId, path: &[String], namespace: Namespace) -> Option<Resolved> {
        self.walk(module, path, namespace, 0)
    }

    fn walk(&self, module: ModuleId, path: &[String], last: Namespace, hops: usize) -> Option<Resolved> {
        let mut at = Resolved::Module(module);
        for (step, name) in path.iter().enumerate() {
            let namespace = if step + 1 == path.len() { last } else { Namespace::Type };
            at = match (at, name.as_str()) {
                (Resolved::Foreign(out), _) => Resolved::Foreign([out, vec![name.clone()]].concat()),
                (Resolved::Def(_), _) => return None,
                (_, "crate") => Resolved::Module(0),
                (here, "self") => here,
                (Resolved::Module(here), "super") => {
                    let parent = self.modules[here].path.split_last()?.1;
                    Resolved::Module(self.modules.iter().position(|module| module.path == parent)?)
                }
                (Resolved::Module(here), _) if step > 0 => self.lookup(here, name, namespace, hops)?,
                // Edition 2015 starts its imports at the crate's root. In later ones, a module there may share a crate's name.
                (Resolved::Module(here), _) => (self.lookup(here, name, namespace, hops))
                    .or_else(|| {
                        self.lookup(0, name, namespace, hops)
                            .filter(|_| hops > 0 && !self.dependencies.contains(name))
                    })
                    .unwrap_or_else(|| Resolved::Foreign(vec![name.clone()])),
            };
        }
        Some(at)
    }

    /// What a name means in a module, if that brings it into scope.
    pub fn lookup(
        &self,
        module: ModuleId,
        name: &str,
        namespace: Namespace,
        hops: usize,
    ) -> Option<Resolved> {
        let here = Some(&self.modules[module]).filter(|_| hops < MAX_HOPS)?;
        let bindings = here.names.get(name).into_iter().flatten().map(|(binding, _)| binding);
        // Beside `enum Error`, `use thiserror::Error` can only be a macro.
        let is_defined_here =
            bindings.clone().any(|binding| matches!(binding, Binding::Here(Resolved::Def(_))));
        let mut meanings = bindings.filter_map(|binding| self.follow(module, binding, namespace, hops));
        meanings.find(|meaning| !(is_defined_here && matches!(meaning, Resolved::Foreign(_)))).or_else(|| {
            // Each glob multiplies the work, so they count for more.
            here.globs.iter().find_map(|(glob, _)| {
                match self.walk(module, glob, Namespace::Type, hops + 2)? {
                    Resolved::Module(other) => self.lookup(other, name, namespace, hops + 2),
                    _ => None,
                }
            })
        })
    }

    /// What a name means that the tests import by name, which hides what `use super::*` brings.
    pub fn imported_by_tests(&self, name: &str) -> Option<Resolved> {
        let tests =
            (0..self.modules.len()).find(|id| self.path_among_tests(*id).is_some_and(<[_]>::is_empty))?;
        let mut bindings = self.modules[tests].names.get(name)?.iter();
        let (import, _) = bindings.find(|(binding, _)| matches!(binding, Binding::Import(_)))?;
        [Namespace::Type, Namespace::Value].into_iter().find_map(|space| self.follow(tests, import, space, 0))
    }

    fn follow(
        &self,
        module: ModuleId,
        binding: &Binding,
        wanted: Namespace,
        hops: usize,
    ) -> Option<Resolved> {
        match binding {
            Binding::Import(path) => self.walk(module, path, wanted, hops + 1),
            Binding::Here(meaning) => {
                let is_value = matches!(meaning, Resolved::Def(def)
                    if matches!(self.defs[*def].item, Item::Fn(_) | Item::Const(_) | Item::Static(_)));
                (is_value == (wanted == Namespace::Value)).then(|| meaning.clone())
            }
        }
    }

    pub fn trait_of(&self, owner: &Impl) -> Option<Resolved> {
        self.resolve_path(owner.module, &owner.block.trait_.as_ref()?.1, Namespace::Type)
    }

    /// The `impl` blocks whose type is this one, or a reference to it.
    pub fn impls_of(&self, def: DefId) -> impl Iterator<Item = &Impl> {
        let name = &self.defs[def].name;
        self.impls.iter().map(Rc::as_ref).filter(move |owner| {
            type_name(&owner.block.self_ty) == *name
                && (self.lookup(owner.module, name, Namespace::Type, 0))
                    .is_none_or(|meaning| meaning == Resolved::Def(def))
        })
    }

    /// None if the new tests cannot name it.
    pub fn exposure(&self, def: DefId) -> Option<Exposure> {
        if self.exported.contains_key(&def) || self.is_of_tests(self.defs[def].module) {
            return Some(Exposure::Public);
        }
        let Def { module, visibility, .. } = &self.defs[def];
        Some(self.exposure_of_member(*module, visibility)?.max(Exposure::Crate))
            .filter(|_| self.access != Access::Outside)
    }

    /// The exposure of a field or a method, regardless of its type's. None if the new tests cannot name it.
    pub fn exposure_of_member(&self, module: ModuleId, visibility: &Visibility) -> Option<Exposure> {
        let is_above = self.modules[self.subject].path.starts_with(&self.modules[module].path);
        match visibility {
            Visibility::Public(_) => Some(Exposure::Public),
            _ if self.is_of_tests(module) => Some(Exposure::Public),
            _ if self.access == Access::Outside => None,
            Visibility::Restricted(_) => Some(Exposure::Crate),
            Visibility::Inherited => (self.access == Access::Child && is_above).then_some(Exposure::Private),
        }
    }

    /// From `crate`, or from `self` for a helper of the tests.
    pub fn path_of(&self, def: DefId) -> String {
        let Def { module, name, .. } = &self.defs[def];
        if let Some(way) = self.path_among_tests(*module) {
            return format!("self::{}", [way, std::slice::from_ref(name)].concat().join("::"));
        }
        let own = [self.modules[*module].path.clone(), vec![name.clone()]].concat();
        format!("crate::{}", self.exported.get(&def).unwrap_or(&own).join("::"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::samples;

    #[test]
    fn a_name_means_what_the_compiler_takes_it_for() {
        let mut index = samples::index(
            "use thiserror::Error; pub enum Error {} use clock::Duration; mod tokio { use tokio::net::TcpStream; }",
        );
        index.dependencies.insert("tokio".to_owned());
        index.add_helpers(&["use std::time::Duration;".to_owned()], "shop");
        let foreign = |path: &str| Some(Resolved::Foreign(path.split("::").map(str::to_owned).collect()));
        let meaning = |path: &str| {
            index.resolve(0, &Vec::from_iter(path.split("::").map(str::to_owned)), Namespace::Type)
        };
        assert_eq!(meaning("Error"), Some(Resolved::Def(0)));
        assert_eq!(meaning("tokio::TcpStream"), foreign("tokio::net::TcpStream"));
        assert_eq!(meaning("Duration"), foreign("clock::Duration"));
        assert_eq!(index.imported_by_tests("Duration"), foreign("std::time::Duration"));
    }
}
