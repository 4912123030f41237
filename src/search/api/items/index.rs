//! The items of the module's crate.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use syn::ext::IdentExt;
use syn::{ImplItem, Item, TraitItem, Visibility};

use crate::mutate::Module;
use crate::project::source::{Import, attrs, items_in_macro, span, type_name};
use crate::project::{Access, Source, is_library};
use crate::text::Span;

pub type ModuleId = usize;
pub type DefId = usize;

/// The name of the module where the new tests go, which no source can have.
const TESTS: &str = "#tests";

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
pub struct ModuleNames {
    pub(in crate::search::api) path: Vec<String>,
    /// What each name stands for, and whether it is `pub`.
    pub(in crate::search::api) names: BTreeMap<String, Vec<(Binding, bool)>>,
    pub globs: Vec<(Vec<String>, bool)>,
    /// It has items from an `include!`, which are not known.
    pub includes: bool,
}

pub(in crate::search::api) enum Binding {
    Here(Resolved),
    Import(Vec<String>),
}

pub struct Def {
    pub name: String,
    pub module: ModuleId,
    pub item: Item,
    pub(in crate::search::api) visibility: Visibility,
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
    pub modules: Vec<ModuleNames>,
    pub defs: Vec<Def>,
    pub impls: Vec<Rc<Impl>>,
    pub functions: Vec<Function>,
    /// The module under test.
    pub subject: ModuleId,
    pub access: Access,
    /// The crates that its tests can name.
    pub dependencies: BTreeSet<String>,
    /// The shortest path by which another crate names an item.
    pub(in crate::search::api) exported: BTreeMap<DefId, Vec<String>>,
    /// The definitions in the file under test.
    local: std::ops::Range<DefId>,
}

impl Index {
    pub fn of(module: &Module, access: Access) -> Self {
        let others: Vec<_> = module
            .siblings()
            .filter_map(|file| {
                Some((&file.path, Source::parse("", std::fs::read_to_string(&file.file).ok()?).ok()?))
            })
            .collect();
        let others = others.iter().map(|(path, source)| (path.as_slice(), source));
        Self::new(
            (&module.in_crate.path, &module.source),
            others,
            is_library(&module.in_crate.target),
            access,
        )
    }

    /// Each file comes with its module path.
    pub fn new<'a>(
        subject: (&[String], &Source),
        others: impl Iterator<Item = (&'a [String], &'a Source)>,
        is_library: bool,
        access: Access,
    ) -> Self {
        let mut index = Self {
            modules: vec![ModuleNames::default()],
            defs: Vec::new(),
            impls: Vec::new(),
            functions: Vec::new(),
            subject: 0,
            access,
            dependencies: BTreeSet::new(),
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
        index.add_provided_methods(0);
        if is_library {
            index.find_exports();
        }
        index
    }

    /// Adds the fixtures and mocks that stand where the new tests go, with the imports there.
    pub fn add_helpers(&mut self, pieces: &[String], crate_name: &str) {
        let items = Vec::from_iter(pieces.iter().filter_map(|code| syn::parse_str::<Item>(code).ok()));
        let module = self.module_at(&[&self.modules[self.subject].path[..], &[TESTS.to_owned()]].concat());
        let first_impl = self.impls.len();
        self.add(module, &items, false);
        for inner in Vec::from_iter((0..self.modules.len()).filter(|id| self.is_of_tests(*id))) {
            self.bind(inner, crate_name, Binding::Here(Resolved::Module(0)), false);
        }
        self.add_provided_methods(first_impl);
    }

    /// Whether it is the module of the helpers, or one inside that.
    pub fn is_of_tests(&self, module: ModuleId) -> bool {
        self.path_among_tests(module).is_some()
    }

    /// Its path from the module of the helpers.
    pub(in crate::search::api) fn path_among_tests(&self, module: ModuleId) -> Option<&[String]> {
        let path = &self.modules[module].path;
        Some(&path[path.iter().position(|name| name == TESTS)? + 1..])
    }

    pub fn is_helper(&self, function: usize) -> bool {
        let function = &self.functions[function];
        self.is_of_tests(function.owner().map_or(function.module, |owner| owner.module))
    }

    fn module_at(&mut self, path: &[String]) -> ModuleId {
        if let Some(known) = self.modules.iter().position(|module| module.path == path) {
            return known;
        }
        self.modules.push(ModuleNames { path: path.to_vec(), ..ModuleNames::default() });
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
                    for leaf in Import::all_in(import) {
                        let (path, is_public) = (leaf.segments.clone(), is_pub(&import.vis));
                        match leaf.name() {
                            Some(name) => self.bind(module, name, Binding::Import(path), is_public),
                            None => self.modules[module].globs.push((path, is_public)),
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
                Item::Macro(call) => {
                    self.modules[module].includes |= call.mac.path.is_ident("include");
                    if call.ident.is_none() {
                        self.add(module, &items_in_macro(call.mac.tokens.clone()), false);
                    }
                    (String::new(), Visibility::Inherited)
                }
                Item::ForeignMod(_) => (String::new(), Visibility::Inherited),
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
    fn add_provided_methods(&mut self, first_impl: usize) {
        for owner in self.impls.clone().into_iter().skip(first_impl) {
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
}
