//! Turns a written type into a concrete one, choosing a type for each generic parameter.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::{GenericArgument, GenericParam, Item, PathArguments, Type, TypeParamBound, WherePredicate};

use super::bounds::{Chooser, duplex, is_iterator};
use super::ty::{Foreign, Int, Std, TraitObject, Ty, generics, of_std};
use crate::project::source::{last_name, type_arguments, type_name};
use crate::search::api::calls::{failing_writer, polled};
use crate::search::api::items::index::{DefId, Impl, Index, ModuleId, Namespace, Resolved};
use crate::text::is_one_of;

/// A plain integer literal has this type, so tests need no annotation for it.
pub const ANY: Ty = Ty::Int(Int::I32);
const ANY_LENGTH: usize = 4;
const MAX_DEPTH: usize = 10;
const BORROWING: [&str; 5] = [
    "std::str::Lines",
    "std::str::CharIndices",
    "std::str::Bytes",
    "std::str::SplitWhitespace",
    "std::slice::Iter",
];

/// What the names in a signature stand for.
#[derive(Clone)]
pub struct Lowering<'a> {
    index: &'a Index,
    module: ModuleId,
    owner: Option<&'a Impl>,
    fixed: BTreeMap<String, Ty>,
    /// The generic parameters that are still free, with their bounds.
    free: BTreeMap<String, Vec<syn::Path>>,
    depth: usize,
    /// What is chosen where a writer of bytes is asked for.
    writer: Ty,
}

impl<'a> Lowering<'a> {
    pub fn new(index: &'a Index, module: ModuleId) -> Self {
        Self {
            index,
            module,
            owner: None,
            fixed: BTreeMap::new(),
            free: BTreeMap::new(),
            depth: 0,
            writer: Ty::BYTE.in_vec(),
        }
    }

    /// Inside a type's definition.
    pub fn in_def(index: &'a Index, def: DefId, args: &[Ty]) -> Self {
        let mut lowering = Self::new(index, index.defs[def].module);
        for (position, (name, default)) in parameters(&index.defs[def].item).into_iter().enumerate() {
            let ty = args.get(position).cloned().or_else(|| Some(lowering.lower(default?)));
            lowering.fixed.insert(name, ty.unwrap_or(ANY));
        }
        lowering.fixed.insert("Self".to_owned(), Ty::Own(def, args.to_vec()));
        lowering
    }

    /// Inside an `impl`. All blocks of one type get the same arguments, so that their methods meet.
    pub fn in_impl(index: &'a Index, owner: &'a Impl) -> Self {
        let mut lowering = Self::in_block(index, owner);
        if let Ty::Own(def, _) = *lowering.lower(&owner.block.self_ty).bare() {
            let chosen = |position: usize| {
                let wishes = index.impls_of(def).filter_map(|other| {
                    let (lowering, name) =
                        (Self::in_block(index, other), own_arguments(other).nth(position)?);
                    // A type that writes owns its buffer, and hands it back.
                    match lowering.free.contains_key(&name).then(|| lowering.named(&name))?? {
                        Ty::Mut(buffer) if buffer.is_sized() => Some(*buffer),
                        other => Some(other),
                    }
                });
                let wishes = Vec::from_iter(wishes.filter(|wish| *wish != ANY));
                let seeker = Ty::Std(Std::Cursor, vec![Ty::BYTE.in_slice()]);
                let reads = wishes.contains(&Ty::BYTE.in_slice()) || wishes.contains(&seeker);
                match wishes.contains(&Ty::BYTE.in_vec()) {
                    true if reads => Some(duplex()),
                    _ => [duplex(), seeker]
                        .into_iter()
                        .find(|cursor| wishes.contains(cursor))
                        .or(wishes.first().cloned()),
                }
            };
            let declared = parameters(&index.defs[def].item);
            for (position, name) in own_arguments(owner).enumerate() {
                let default = declared.get(position).and_then(|(_, default)| *default);
                let default = default.map(|ty| Self::new(index, index.defs[def].module).lower(ty));
                if let (true, Some(ty)) =
                    (lowering.free.contains_key(&name), default.or_else(|| chosen(position)))
                {
                    lowering.fixed.insert(name, ty);
                }
            }
        }
        // A method's own bounds must not change the type's parameters.
        let settled: Vec<_> =
            lowering.free.keys().filter_map(|name| Some((name.clone(), lowering.named(name)?))).collect();
        lowering.fixed.extend(settled);
        lowering.fixed.insert("Self".to_owned(), lowering.lower(&owner.block.self_ty));
        lowering
    }

    fn in_block(index: &'a Index, owner: &'a Impl) -> Self {
        Self { owner: Some(owner), ..Self::new(index, owner.module) }
            .with(owner.module, &owner.block.generics)
    }

    /// Inside an item of `module` that adds these generic parameters.
    pub fn with(mut self, module: ModuleId, generics: &syn::Generics) -> Self {
        self.module = module;
        for param in generics.type_params() {
            self.free.insert(param.ident.to_string(), traits(&param.bounds));
        }
        self.fixed
            .extend(generics.const_params().map(|param| (param.ident.to_string(), Ty::Const(ANY_LENGTH))));
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            let WherePredicate::Type(predicate) = predicate else { continue };
            let bounds = traits(&predicate.bounds);
            // `Name: TryFrom<K>` says of `K` what `K: TryInto<Name>` would.
            let target = &predicate.bounded_ty;
            if let Some(source) = bounds.iter().find_map(converted_parameter)
                && matches!(self.lower(target), Ty::Own(..))
                && let Some(known) = self.free.get_mut(&source)
            {
                known.push(syn::parse_quote!(TryInto<#target>));
            }
            let is_plain = matches!(&predicate.bounded_ty, Type::Path(ty) if ty.path.get_ident().is_some());
            if let Some(known) = self.free.get_mut(&type_name(&predicate.bounded_ty)) {
                // For `&T: IntoIterator<Item = E>`, `E` is left to the compiler.
                let bare = |bound: syn::Path| syn::parse_str(&last_name(&bound)).unwrap_or(bound);
                known.extend(bounds.into_iter().map(|bound| if is_plain { bound } else { bare(bound) }));
            }
        }
        self
    }

    pub fn with_failing_writers(mut self) -> Self {
        self.fixed.values_mut().for_each(|ty| *ty = failing_writer::put_into(ty));
        Self { writer: Ty::FailingWriter, ..self }
    }

    /// Gives a function's parameters the types that the methods of its result need.
    pub fn fitting(mut self, output: &syn::ReturnType) -> Self {
        if let syn::ReturnType::Type(_, written) = output {
            self.fit(written);
        }
        self
    }

    fn fit(&mut self, written: &Type) {
        let free = |own: &Self, ty: &Type| {
            let name = type_name(ty);
            own.named(&name).filter(|_| !own.fixed.contains_key(&name) && matches!(ty, Type::Path(_)))
        };
        match self.lower(written) {
            Ty::Own(def, _) => {
                // A block for one particular argument, such as `Request<()>`, does not speak for the rest.
                let general = self
                    .index
                    .impls_of(def)
                    .min_by_key(|owner| owner.block.generics.type_params().count() == 0);
                let chosen = general.and_then(|owner| Self::in_impl(self.index, owner).named("Self"));
                for (argument, ty) in
                    type_arguments(written).into_iter().zip(chosen.iter().flat_map(Ty::parts))
                {
                    // What can seek is kept, since the function may need that.
                    if free(self, argument).is_some_and(|own| {
                        own == ANY || (*ty != ANY && !matches!(own, Ty::Std(Std::Cursor, _)))
                    }) {
                        self.fixed.insert(type_name(argument), ty.clone());
                    }
                }
            }
            // A writer that is handed back need not be borrowed.
            Ty::Mut(buffer) if buffer.is_sized() && free(self, written).is_some() => {
                self.fixed.insert(type_name(written), *buffer);
            }
            Ty::Std(Std::Option | Std::Result, _) => {
                type_arguments(written).into_iter().take(1).for_each(|inner| self.fit(inner))
            }
            _ => {}
        }
    }

    /// A generic parameter, `Self`, or an associated type of the `impl`.
    pub fn named(&self, name: &str) -> Option<Ty> {
        self.fixed.get(name).cloned().or_else(|| Some(self.deeper()?.satisfying(self.free.get(name)?)))
    }

    pub fn associated(&self, name: &str) -> Option<Ty> {
        let of = |owner: &'a Impl| {
            owner.block.items.iter().find_map(|item| match item {
                syn::ImplItem::Type(item) if item.ident == name => Some(&item.ty),
                _ => None,
            })
        };
        // `DoubleEndedIterator` uses the `Item` of another block.
        let siblings = self.index.impls.iter().filter(|other| {
            self.owner.is_some_and(|own| type_name(&own.block.self_ty) == type_name(&other.block.self_ty))
        });
        let written = of(self.owner?).or_else(|| siblings.into_iter().find_map(|other| of(other)))?;
        Some(self.deeper()?.lower(written))
    }

    fn deeper(&self) -> Option<Self> {
        (self.depth < MAX_DEPTH).then(|| Self { depth: self.depth + 1, ..self.clone() })
    }

    /// Any number can be passed as a `&dyn Display`, and an I/O error as a `&dyn Error`.
    pub fn parameter(&self, written: &Type) -> Ty {
        let mut object =
            if let Type::Reference(to) = written { &*to.elem } else { return self.lower(written) };
        if let Type::Paren(inner) = object {
            object = &inner.elem;
        }
        match object {
            Type::TraitObject(some)
                if let [main, ..] = &traits(&some.bounds)[..]
                    && is_one_of(&last_name(main), "Display Debug ToString Error") =>
            {
                self.satisfying(std::slice::from_ref(main)).borrowed()
            }
            _ => self.lower(written),
        }
    }

    pub fn result(&self, output: &syn::ReturnType) -> Ty {
        match output {
            syn::ReturnType::Default => Ty::UNIT,
            syn::ReturnType::Type(_, ty) => match &**ty {
                Type::ImplTrait(some)
                    if let Some(future) =
                        traits(&some.bounds).iter().find(|bound| last_name(bound) == "Future") =>
                {
                    Ty::Future(Box::new(self.arguments(future).pop().unwrap_or(Ty::UNIT)))
                }
                Type::ImplTrait(some) if !traits(&some.bounds).iter().any(is_iterator) => unknown(ty),
                other => self.lower_exactly(other),
            },
        }
    }

    /// For a result, or a part of another type. Only there does a `Box<dyn Trait>` differ from a box of an implementor.
    fn lower_exactly(&self, written: &Type) -> Ty {
        let lowered = self.lower(written);
        let (Ty::Std(pointer @ (Std::Box | Std::Rc | Std::Arc), parts), [Type::TraitObject(object)]) =
            (&lowered, &type_arguments(written)[..])
        else {
            return lowered;
        };
        match &traits(&object.bounds)[..] {
            [main, markers @ ..]
                if let Some(Resolved::Def(of)) =
                    self.index.resolve_path(self.module, main, Namespace::Type) =>
            {
                let markers = markers.iter().map(last_name).collect();
                Ty::Std(
                    *pointer,
                    vec![Ty::Dyn(Box::new(TraitObject { of, markers, implementor: parts[0].clone() }))],
                )
            }
            _ => lowered,
        }
    }

    pub fn lower(&self, ty: &Type) -> Ty {
        let boxed = |inner: &Type| Box::new(self.lower_exactly(inner));
        let known = match ty {
            Type::Paren(inner) => Some(self.lower(&inner.elem)),
            Type::Group(inner) => Some(self.lower(&inner.elem)),
            Type::Reference(to) => Some(match (to.mutability, self.lower(&to.elem)) {
                // A `&dyn Write` or `&mut W`, for which a reference was chosen anyway.
                (Some(_), chosen @ Ty::Mut(_)) if !matches!(*to.elem, Type::Reference(_)) => chosen,
                (Some(_), inner) => Ty::Mut(Box::new(inner)),
                (None, inner) => inner.borrowed(),
            }),
            Type::Slice(slice) => Some(Ty::Slice(boxed(&slice.elem))),
            Type::Array(array) => self.length(&array.len).map(|length| Ty::Array(boxed(&array.elem), length)),
            Type::Tuple(tuple) => Some(Ty::Tuple(tuple.elems.iter().map(|ty| self.lower(ty)).collect())),
            Type::ImplTrait(some) => Some(self.satisfying(&traits(&some.bounds))),
            Type::TraitObject(some) => {
                Some(self.satisfying(&traits(&some.bounds))).filter(|ty| *ty != ANY && *ty != Ty::io_error())
            }
            Type::BareFn(function) => Some(Ty::Closure(
                function.inputs.iter().map(|input| self.lower(&input.ty)).collect(),
                Box::new(self.result(&function.output)),
            )),
            Type::Path(path) if path.qself.is_none() => self.path(&path.path),
            Type::Path(path) => self.associated(&last_name(&path.path)),
            _ => None,
        };
        known.unwrap_or_else(|| unknown(ty))
    }

    fn length(&self, length: &syn::Expr) -> Option<usize> {
        match length {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => number.base10_parse().ok(),
            syn::Expr::Path(name) => match self.fixed.get(&last_name(&name.path)) {
                Some(Ty::Const(length)) => Some(*length),
                _ => match self.index.resolve_path(self.module, &name.path, Namespace::Value)? {
                    Resolved::Def(def) => match &self.index.defs[def].item {
                        Item::Const(constant) => self.deeper()?.length(&constant.expr),
                        _ => None,
                    },
                    _ => None,
                },
            },
            _ => None,
        }
    }

    fn path(&self, path: &syn::Path) -> Option<Ty> {
        let (first, name) = (path.segments.first()?.ident.to_string(), last_name(path));
        match (self.named(&first), path.segments.len()) {
            (Some(ty), 1) => return Some(ty),
            (Some(_), _) if first == "Self" => return self.associated(&name),
            (Some(ty), _) => {
                let inner = polled::item(&ty).or(ty.parts().first());
                return inner.cloned().filter(|_| name == "Item" || name == "Output");
            }
            (None, _) => {}
        }
        let mut args = self.arguments(path);
        match self.index.resolve_path(self.module, path, Namespace::Type)? {
            Resolved::Def(def) => match &self.index.defs[def].item {
                Item::Type(alias) => Some(
                    Self { depth: self.depth, ..Self::in_def(self.index, def, &args) }
                        .deeper()?
                        .lower(&alias.ty),
                ),
                item @ (Item::Struct(_) | Item::Enum(_)) => {
                    args.truncate(
                        parameters(item).iter().take_while(|(_, default)| default.is_none()).count(),
                    );
                    Some(Ty::Own(def, args))
                }
                _ => None,
            },
            Resolved::Foreign(out) => {
                of_std(&out, args.clone()).or_else(|| Some(Ty::Foreign(self.foreign(out, path)?, args)))
            }
            // A module can share its name with a primitive type.
            Resolved::Module(_) => of_std(&[name], args),
        }
    }

    /// `out` is where the `written` path leads.
    fn foreign(&self, mut out: Vec<String>, written: &syn::Path) -> Option<Foreign> {
        if out.len() == 1 {
            let mut globs = self.index.modules[self.module].globs.iter();
            let from =
                globs.find_map(|(glob, _)| match self.index.resolve(self.module, glob, Namespace::Type)? {
                    Resolved::Foreign(from) if from[0] != "std" => Some(from),
                    _ => None,
                });
            out = [from?, out].concat();
        } else if ["core", "alloc"].contains(&out[0].as_str()) {
            "std".clone_into(&mut out[0]);
        }
        let lifetimes = match &written.segments.last()?.arguments {
            // The drivers cannot leave out this lifetime, as a signature may.
            _ if BORROWING.contains(&out.join("::").as_str()) => 1,
            PathArguments::AngleBracketed(list) => {
                list.args.iter().filter(|arg| matches!(arg, GenericArgument::Lifetime(_))).count()
            }
            _ => 0,
        };
        Some(Foreign { path: out.join("::"), lifetimes })
    }

    /// The type arguments at the end of a path, then the types that it binds: `Item = T`.
    pub fn arguments(&self, path: &syn::Path) -> Vec<Ty> {
        let Some(PathArguments::AngleBracketed(args)) = path.segments.last().map(|last| &last.arguments)
        else {
            return Vec::new();
        };
        let lower = |arg: &GenericArgument| match arg {
            GenericArgument::Type(ty) => Some(self.lower_exactly(ty)),
            GenericArgument::AssocType(binding) => Some(self.lower(&binding.ty)),
            GenericArgument::Const(length) => self.length(length).map(Ty::Const),
            _ => None,
        };
        args.args.iter().filter_map(lower).collect()
    }

    fn satisfying(&self, bounds: &[syn::Path]) -> Ty {
        Chooser { lowering: self, index: self.index, module: self.module, writer: &self.writer }
            .satisfying(bounds)
    }

    /// The type that an `impl` of some trait is for. None where the search for one has gone too deep.
    pub(in crate::search::api) fn implementor(&self, owner: &'a Impl) -> Option<Ty> {
        // Each level multiplies the work by the number of impls.
        let inside = Self { depth: self.depth + MAX_DEPTH / 2, ..Self::in_block(self.index, owner) };
        Some(inside.deeper()?.lower(&owner.block.self_ty))
    }
}

/// `K` in `TryFrom<K>`.
fn converted_parameter(bound: &syn::Path) -> Option<String> {
    let written = Type::Path(syn::TypePath { qself: None, path: bound.clone() });
    match type_arguments(&written)[..] {
        [Type::Path(source)] if last_name(bound) == "TryFrom" => Some(source.path.get_ident()?.to_string()),
        _ => None,
    }
}

fn unknown(ty: &Type) -> Ty {
    let spaced = ty.to_token_stream().to_string();
    Ty::Unknown(
        [" ::", ":: ", " <", "< ", " >", "& ", " ,"]
            .iter()
            .fold(spaced, |text, gap| text.replace(gap, gap.trim())),
    )
}

fn traits<'b>(bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> Vec<syn::Path> {
    let path = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => Some(bound.path.clone()),
        _ => None,
    };
    bounds.into_iter().filter_map(path).collect()
}

/// The type and const parameters of a definition, each with its default type.
fn parameters(item: &Item) -> Vec<(String, Option<&Type>)> {
    let params = generics(item).into_iter().flat_map(|generics| &generics.params);
    params
        .filter_map(|param| match param {
            GenericParam::Type(param) => Some((param.ident.to_string(), param.default.as_ref())),
            GenericParam::Const(param) => Some((param.ident.to_string(), None)),
            GenericParam::Lifetime(_) => None,
        })
        .collect()
}

/// `K` and `V` in `impl<K, V> Cache<K, V>`.
fn own_arguments(owner: &Impl) -> impl Iterator<Item = String> {
    let mut ty = &*owner.block.self_ty;
    while let Type::Reference(to) = ty {
        ty = &to.elem;
    }
    let args = match ty {
        Type::Path(ty) => ty.path.segments.last().map(|last| &last.arguments),
        _ => None,
    };
    let args = args.into_iter().flat_map(|args| match args {
        PathArguments::AngleBracketed(args) => args.args.iter().collect(),
        _ => Vec::new(),
    });
    args.filter(|arg| !matches!(arg, GenericArgument::Lifetime(_)))
        .map(|arg| arg.to_token_stream().to_string())
}
