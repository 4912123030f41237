//! Which of the graph's nodes with one name a mention can mean. It rules out only what the language does.

use std::collections::{BTreeMap, BTreeSet};

use syn::{Item, Visibility};

use super::mentions::{ANY_TYPE, Mention, Use};
use crate::search::api::items::index::{Def, Function, Index};
use crate::text::is_one_of;

pub struct Names<'a> {
    index: &'a Index,
    dependencies: &'a BTreeMap<String, bool>,
    /// The type of each function.
    owners: Vec<Option<String>>,
    /// Traits and aliases.
    loose: BTreeSet<&'a String>,
}

impl<'a> Names<'a> {
    pub fn new(index: &'a Index, dependencies: &'a BTreeMap<String, bool>) -> Self {
        let is_loose = |def: &&Def| matches!(def.item, Item::Trait(_) | Item::Type(_));
        Self {
            index,
            dependencies,
            owners: index.functions.iter().map(Function::owner_name).collect(),
            loose: index.defs.iter().filter(is_loose).map(|def| &def.name).collect(),
        }
    }

    /// `namesakes` declare the name that stands `at` in the mention's path.
    pub fn meant(&self, caller: usize, mention: &Mention, at: usize, namesakes: &[usize]) -> Vec<usize> {
        let functions = &self.index.functions;
        let fits = |callee: &usize| self.fits(caller, mention, at, *callee) && self.can_see(caller, *callee);
        let mut meant = Vec::from_iter(namesakes.iter().copied().filter(fits));
        // A type's own function hides any that a macro gives it.
        let is_own = |callee: &usize| {
            functions.get(*callee).zip(functions.get(caller)).is_some_and(|(callee, caller)| {
                callee.module == caller.module && callee.owner().is_some() && !is_of_a_trait(callee)
            })
        };
        if at == 1 && mention.path[0] == "Self" && meant.iter().any(is_own) {
            meant.retain(|callee| *callee < functions.len());
        }
        meant
    }

    fn fits(&self, caller: usize, Mention { path, how }: &Mention, at: usize, callee: usize) -> bool {
        let ty = path[..at].last().filter(|before| before.starts_with(char::is_uppercase));
        let Some(function) = self.index.functions.get(callee) else {
            // A macro may declare methods too.
            let is_macro = matches!(self.index.defs[callee - self.owners.len()].item, Item::Macro(_));
            let is_plain = ty.is_none() && !matches!(how, Use::Method | Use::Macro);
            return (is_macro || is_plain) && !self.is_foreign(path);
        };
        match (how, ty) {
            (Use::Macro, _) => false,
            (Use::Method, _) => function.sig.receiver().is_some(),
            (_, Some(ty)) if ty == "Self" => {
                self.owners.get(caller).is_none_or(|own| *own == self.owners[callee])
            }
            (_, Some(ty)) => self.owners[callee].as_ref().is_some_and(|owner| {
                let is_associated = at > 1 && path[at - 2].starts_with(char::is_uppercase);
                owner == ty || is_associated || self.may_be_any(caller, ty)
            }),
            (_, None) => function.owner().is_none() && !self.is_foreign(path),
        }
    }

    /// A trait, an alias or a generic parameter can stand for any type.
    fn may_be_any(&self, caller: usize, ty: &String) -> bool {
        let is_generic = |function: &Function| {
            let outer = function.owner().into_iter().flat_map(|owner| owner.block.generics.type_params());
            outer.chain(function.sig.generics.type_params()).any(|param| param.ident == ty)
        };
        self.loose.contains(ty) || ty == ANY_TYPE || self.index.functions.get(caller).is_some_and(is_generic)
    }

    /// A `use` inside a function is not followed, so a module with a crate's name leaves it in doubt.
    fn is_foreign(&self, path: &[String]) -> bool {
        let is_crate = is_one_of(&path[0], "std core alloc") || self.dependencies.contains_key(&path[0]);
        path.len() > 1 && is_crate && self.index.modules.iter().all(|own| own.path.last() != Some(&path[0]))
    }

    /// A private function is called only from within its module. A definition may be a macro, which is used anywhere.
    fn can_see(&self, caller: usize, callee: usize) -> bool {
        let Index { functions, modules, .. } = self.index;
        functions.get(caller).zip(functions.get(callee)).is_none_or(|(caller, callee)| {
            callee.visibility != Visibility::Inherited
                || is_of_a_trait(callee)
                || modules[caller.module].path.starts_with(&modules[callee.module].path)
        })
    }
}

fn is_of_a_trait(function: &Function) -> bool {
    function.owner().is_some_and(|owner| owner.block.trait_.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::{Access, Source};
    use crate::search::api::Api;

    /// Each `!io` writes a file.
    const OTHER: &str = "
        pub mod disk {
            pub struct Error(std::fs::File);
            pub struct Log;
            impl Log { fn bits(&self) { !io } pub fn flush(&self) { !io } }
            impl super::Keep for u8 { fn keep(&self) { !io } }
            pub fn write() { !io }
            pub fn swap() { !io }
        }
        pub trait Keep { fn keep(&self); }
        fn private() { !io }
        macro_rules! method { () => { pub fn new<T: 'static>(self) { !io } } }
        macro_rules! calls { () => { private() } }";

    fn is_screened_out(code: &str) -> bool {
        let source = Source::parse("", format!("{code}{OTHER}").replace("!io", "std::fs::write();")).unwrap();
        let index = Index::new((&[], &source), std::iter::empty(), true, Access::Child);
        let subject = index.functions.iter().position(|function| function.sig.ident == "f").unwrap();
        Api::new(index, &BTreeMap::new(), Default::default(), crate::search::api::Guard::Names)
            .hazards
            .contains_key(&subject)
    }

    #[test]
    fn a_namesake_that_cannot_be_meant_does_no_harm() {
        for code in [
            "fn f() { write!(out, \"\") }",
            "fn f(_: std::fmt::Error) { std::mem::swap(a, b) }",
            "enum Kind { Error } fn f() -> Kind { Kind::Error }",
            "fn f() { flags.bits() }",
            "struct A; impl A { fn f(&self) { Self::new() } fn new() {} }",
        ] {
            assert!(!is_screened_out(code), "{code}");
        }
    }

    #[test]
    fn one_that_can_be_meant_does() {
        for code in [
            "fn f() { disk::write() }",
            "fn f() { use disk::*; swap() }",
            "enum Kind { Error(disk::Error) } fn f(_: Kind) {}",
            "fn f() { log.flush() }",
            "fn f() { 1.keep() }",
            "mod child { fn f() { super::private() } }",
            "fn f() { calls!() }",
            "struct A; impl A { method!(); fn f(&self) { Self::new() } }",
        ] {
            assert!(is_screened_out(code), "{code}");
        }
    }
}
