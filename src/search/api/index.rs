//! The items of the module's crate, and what a path in it means.
//!
//! This is a good guess, not a compiler: whatever is built on a wrong guess, rustc drops.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use syn::ext::IdentExt;
use syn::{ImplItem, Item, TraitItem, Visibility};

use crate::mutant::source::{import_paths, span, type_name};
use crate::mutant::{Source, attrs};
use crate::referee::{Scope, Sight, is_library};
use crate::text::Span;

pub type ModuleId = usize;
pub type DefId = usize;

/// Imports that lead further than this go round in a circle.
const MAX_HOPS: usize = 6;

/// Who can name an item. The search tries them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    Public,
    Crate,
    Private,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Namespace {
    Type,
    Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resolved {
    Module(ModuleId),
    Def(DefId),
    /// Outside the crate, by the path that leads out.
    Foreign(Vec<String>),
}

#[derive(Default)]
pub struct Module {
    path: Vec<String>,
    /// What each name stands for, and whether it is `pub`.
    names: BTreeMap<String, Vec<(Binding, bool)>>,
    pub globs: Vec<(Vec<String>, bool)>,
}

enum Binding {
    Here(Resolved),
    Import(Vec<String>),
}

pub struct Def {
    pub name: String,
    pub module: ModuleId,
    pub item: Item,
    visibility: Visibility,
}

pub struct Impl {
    pub module: ModuleId,
    pub block: syn::ItemImpl,
}

pub struct Function {
    /// Where its signature's names are looked up.
    pub module: ModuleId,
    pub attrs: Vec<syn::Attribute>,
    pub visibility: Visibility,
    pub sig: syn::Signature,
    pub body: syn::Block,
    pub home: Home,
    /// Its bytes, if it is in the file under test.
    pub span: Option<Span>,
}

pub enum Home {
    Free(DefId),
    Impl(Rc<Impl>),
}

impl Function {
    pub fn owner(&self) -> Option<&Impl> {
        match &self.home {
            Home::Free(_) => None,
            Home::Impl(owner) => Some(owner),
        }
    }

    pub fn owner_name(&self) -> Option<String> {
        self.owner().map(|owner| type_name(&owner.block.self_ty))
    }
}

pub struct Index {
    pub modules: Vec<Module>,
    pub defs: Vec<Def>,
    pub impls: Vec<Rc<Impl>>,
    pub functions: Vec<Function>,
    /// The module under test.
    pub subject: ModuleId,
    pub sight: Sight,
    /// The shortest path by which another crate names an item.
    exported: BTreeMap<DefId, Vec<String>>,
    /// The definitions in the file under test.
    local: std::ops::Range<DefId>,
}

impl Index {
    pub fn of(scope: &Scope, sight: Sight) -> Self {
        let others = scope.files.iter().filter(|file| {
            file.target == scope.module.target && !file.test_only && file.file != scope.module.file
        });
        let others: Vec<_> = others
            .filter_map(|file| {
                Some((&file.path, Source::parse("", std::fs::read_to_string(&file.file).ok()?).ok()?))
            })
            .collect();
        let others = others.iter().map(|(path, source)| (path.as_slice(), source));
        Self::new((&scope.module.path, &scope.source), others, is_library(&scope.module.target), sight)
    }

    /// Each file comes with its module path.
    pub fn new<'a>(
        subject: (&[String], &Source),
        others: impl Iterator<Item = (&'a [String], &'a Source)>,
        is_library: bool,
        sight: Sight,
    ) -> Self {
        let mut index = Self {
            modules: vec![Module::default()],
            defs: Vec::new(),
            impls: Vec::new(),
            functions: Vec::new(),
            subject: 0,
            sight,
            exported: BTreeMap::new(),
            local: 0..0,
        };
        index.subject = index.module_at(subject.0);
        index.add(index.subject, &subject.1.syntax.items, true);
        index.local = 0..index.defs.len();
        for (path, source) in others {
            let module = index.module_at(path);
            index.add(module, &source.syntax.items, false);
        }
        index.add_provided_methods();
        if is_library {
            index.find_exports();
        }
        index
    }

    fn module_at(&mut self, path: &[String]) -> ModuleId {
        if let Some(known) = self.modules.iter().position(|module| module.path == path) {
            return known;
        }
        self.modules.push(Module { path: path.to_vec(), ..Module::default() });
        let (id, parent) = (self.modules.len() - 1, self.module_at(&path[..path.len() - 1]));
        self.bind(parent, &path[path.len() - 1], Binding::Here(Resolved::Module(id)), false);
        id
    }

    fn bind(&mut self, module: ModuleId, name: &str, binding: Binding, is_pub: bool) {
        self.modules[module].names.entry(name.to_owned()).or_default().push((binding, is_pub));
    }

    fn add(&mut self, module: ModuleId, items: &[Item], is_subject: bool) {
        let is_pub = |visibility: &Visibility| matches!(visibility, Visibility::Public(_));
        for item in items.iter().filter(|item| !attrs::is_test_code(&attrs::of(item))) {
            let (name, visibility) = match item {
                Item::Use(import) => {
                    for path in import_paths(&import.tree, "") {
                        let (path, alias) = path.split_once(" as ").unwrap_or((&path, ""));
                        let mut path: Vec<_> = path.split("::").map(str::to_owned).collect();
                        let name = if alias.is_empty() { path[path.len() - 1].clone() } else { alias.into() };
                        if path.pop_if(|last| last == "*").is_some() {
                            self.modules[module].globs.push((path, is_pub(&import.vis)));
                        } else {
                            self.bind(module, &name, Binding::Import(path), is_pub(&import.vis));
                        }
                    }
                    continue;
                }
                Item::Mod(child) => {
                    let name = child.ident.unraw().to_string();
                    let id =
                        self.module_at(&[self.modules[module].path.clone(), vec![name.clone()]].concat());
                    self.bind(module, &name, Binding::Here(Resolved::Module(id)), is_pub(&child.vis));
                    child.content.iter().for_each(|(_, items)| self.add(id, items, is_subject));
                    continue;
                }
                Item::Impl(block) => {
                    self.add_impl(Rc::new(Impl { module, block: block.clone() }), is_subject);
                    continue;
                }
                Item::Fn(item) => {
                    self.functions.push(Function {
                        module,
                        attrs: item.attrs.clone(),
                        visibility: item.vis.clone(),
                        sig: item.sig.clone(),
                        body: (*item.block).clone(),
                        home: Home::Free(self.defs.len()),
                        span: is_subject.then(|| span(item)),
                    });
                    (item.sig.ident.to_string(), item.vis.clone())
                }
                Item::Struct(item) => (item.ident.to_string(), item.vis.clone()),
                Item::Enum(item) => (item.ident.to_string(), item.vis.clone()),
                Item::Trait(item) => (item.ident.to_string(), item.vis.clone()),
                Item::Type(item) => (item.ident.to_string(), item.vis.clone()),
                Item::Const(item) => (item.ident.to_string(), item.vis.clone()),
                Item::Static(item) => (item.ident.to_string(), item.vis.clone()),
                // They have no path, but what they hold is screened.
                Item::Macro(_) | Item::ForeignMod(_) => (String::new(), Visibility::Inherited),
                _ => continue,
            };
            self.bind(module, &name, Binding::Here(Resolved::Def(self.defs.len())), is_pub(&visibility));
            self.defs.push(Def { name, module, item: item.clone(), visibility });
        }
    }

    fn add_impl(&mut self, owner: Rc<Impl>, is_subject: bool) {
        for item in &owner.block.items {
            if let ImplItem::Fn(item) = item
                && !attrs::is_test_code(&item.attrs)
            {
                self.functions.push(Function {
                    module: owner.module,
                    attrs: item.attrs.clone(),
                    visibility: item.vis.clone(),
                    sig: item.sig.clone(),
                    body: item.block.clone(),
                    home: Home::Impl(Rc::clone(&owner)),
                    span: is_subject.then(|| span(item)),
                });
            }
        }
        self.impls.push(owner);
    }

    /// A trait's own method bodies count as functions of each type that implements it.
    fn add_provided_methods(&mut self) {
        for owner in self.impls.clone() {
            let Some(Resolved::Def(def)) = self.trait_of(&owner) else { continue };
            let Item::Trait(declared) = &self.defs[def].item else { continue };
            for item in &declared.items {
                let TraitItem::Fn(item @ syn::TraitItemFn { default: Some(body), .. }) = item else {
                    continue;
                };
                let overrides =
                    |own: &ImplItem| matches!(own, ImplItem::Fn(own) if own.sig.ident == item.sig.ident);
                if !owner.block.items.iter().any(overrides) {
                    self.functions.push(Function {
                        module: self.defs[def].module,
                        attrs: item.attrs.clone(),
                        visibility: Visibility::Inherited,
                        sig: item.sig.clone(),
                        body: body.clone(),
                        home: Home::Impl(Rc::clone(&owner)),
                        span: self.local.contains(&def).then(|| span(item)),
                    });
                }
            }
        }
    }

    fn find_exports(&mut self) {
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
                // Edition 2015 starts its imports at the crate's root.
                (Resolved::Module(here), _) => (self.lookup(here, name, namespace, hops))
                    .or_else(|| self.lookup(0, name, namespace, hops).filter(|_| hops > 0))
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
        let mut bindings = here.names.get(name).into_iter().flatten();
        bindings.find_map(|(binding, _)| self.follow(module, binding, namespace, hops)).or_else(|| {
            // Each glob multiplies the work, so they count for more.
            here.globs.iter().find_map(|(glob, _)| {
                match self.walk(module, glob, Namespace::Type, hops + 2)? {
                    Resolved::Module(other) => self.lookup(other, name, namespace, hops + 2),
                    _ => None,
                }
            })
        })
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
        if self.exported.contains_key(&def) {
            return Some(Exposure::Public);
        }
        let Def { module, visibility, .. } = &self.defs[def];
        Some(self.exposure_of_member(*module, visibility)?.max(Exposure::Crate))
            .filter(|_| self.sight != Sight::Outside)
    }

    /// Of a field or a method, whatever that of its type.
    pub fn exposure_of_member(&self, module: ModuleId, visibility: &Visibility) -> Option<Exposure> {
        let is_above = self.modules[self.subject].path.starts_with(&self.modules[module].path);
        match visibility {
            Visibility::Public(_) => Some(Exposure::Public),
            _ if self.sight == Sight::Outside => None,
            Visibility::Restricted(_) => Some(Exposure::Crate),
            Visibility::Inherited => (self.sight == Sight::Child && is_above).then_some(Exposure::Private),
        }
    }

    /// From `crate`.
    pub fn path_of(&self, def: DefId) -> String {
        let Def { module, name, .. } = &self.defs[def];
        let own = [self.modules[*module].path.clone(), vec![name.clone()]].concat();
        format!("crate::{}", self.exported.get(&def).unwrap_or(&own).join("::"))
    }
}
