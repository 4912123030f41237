//! What other crates offer to make their types and to look at them, read from their source.
//!
//! A crate offers far more than a test should use. So most of its functions count only if the package names them too.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use cargo_metadata::Target;

use super::data::Shape;
use super::index::{DefId, Exposure, Function, Index, Namespace, Resolved};
use crate::build::Library;
use crate::mutate::Module;
use crate::project::source::identifiers;
use crate::project::{Access, Source, files_below};
use crate::search::api::calls::{Call, Param, Receiver};
use crate::search::api::types::lower::{ANY, Lowering};
use crate::search::api::types::ty::{Foreign, Ty, generics};
use crate::search::code::{hole, holes, path, spell_paths};
use crate::text::{self, is_one_of};

/// These are used whether the package names them or not.
const USUAL: &str = "new builder build body parse";
/// A function with no parameter and any other name is likely to read the clock or the machine.
const WITHOUT_INPUT: &str = "new builder empty";

/// Reads the crate of a name.
type Loader = Box<dyn Fn(&str) -> Option<Index>>;

#[derive(Default)]
pub struct OtherCrates {
    load: Option<Loader>,
    loaded: RefCell<BTreeMap<String, Option<Rc<Index>>>>,
    calls: RefCell<BTreeMap<Ty, Vec<Call>>>,
    /// How often the package's code, tests and docs hold each word.
    words: BTreeMap<String, usize>,
    /// Each `Type::MEMBER` or `Type::Member` there.
    members: BTreeSet<(String, String)>,
}

/// One of another crate's types, where that crate defines it.
struct Found<'t> {
    index: Rc<Index>,
    crate_name: &'t str,
    def: DefId,
    /// As the package names it.
    foreign: &'t Foreign,
}

impl OtherCrates {
    /// `texts` are the package's files.
    pub fn of(module: &Module, libraries: &[Library], texts: &[String]) -> Self {
        let mut targets = BTreeMap::<String, Target>::new();
        // A binary names its package's library, and a crate may hand on the types of one that the package does not name.
        targets.extend(libraries.iter().map(|library| (library.name(), library.target.clone())));
        for dependency in &module.package.dependencies {
            let name = dependency.rename.as_ref().unwrap_or(&dependency.name).replace('-', "_");
            let library = libraries.iter().find(|library| library.fulfils(dependency));
            targets.extend(library.map(|library| (name, library.target.clone())));
        }
        let workspace = module.workspace.clone();
        let load = move |name: &str| {
            let mut target = targets.get(name)?.clone();
            // The scratch copy of a member may hold switches.
            let mut members = workspace.packages.iter().flat_map(|package| &package.targets);
            let own = members.find(|own| own.name == target.name && own.kind == target.kind);
            own.into_iter().for_each(|own| target = own.clone());
            let files = files_below(&workspace, [&target].into_iter());
            let sources = Vec::from_iter(files.iter().filter(|file| !file.test_only).filter_map(|file| {
                Some((file.path.as_slice(), Source::parse("", workspace.read(&file.file).ok()?).ok()?))
            }));
            let mut sources = sources.iter().map(|(path, source)| (*path, source));
            Some(Index::new(sources.next()?, sources, true, Access::Outside))
        };
        Self::new(Box::new(load), texts)
    }

    pub fn new(load: Loader, texts: &[String]) -> Self {
        let mut all = Self { load: Some(load), ..Self::default() };
        for code in texts {
            text::words(code).for_each(|word| *all.words.entry(word.to_owned()).or_default() += 1);
            for (at, _) in code.match_indices("::") {
                let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
                let owner = &code[code[..at].trim_end_matches(is_in_name).len()..at];
                let rest = code[at + 2..].trim_start_matches(is_in_name);
                let member = &code[at + 2..code.len() - rest.len()];
                if member.starts_with(char::is_uppercase) && !rest.starts_with(['(', ':']) {
                    all.members.insert((owner.to_owned(), member.to_owned()));
                }
            }
        }
        all
    }

    /// The constants and variants of this type that the package names. They need no source, so a macro may have made them.
    pub fn constants(&self, ty: &Ty) -> Vec<Call> {
        let Ty::Foreign(foreign, _) = ty else { return Vec::new() };
        let own = self.members.iter().filter(|(owner, _)| owner == foreign.name());
        own.map(|(_, member)| Call::plain(format!("{}::{member}", path(&foreign.path)), [], ty.clone()))
            .collect()
    }

    /// Its variants, or its literal if all its fields are public.
    pub fn literals(&self, ty: &Ty) -> Vec<Call> {
        let Some(found) = self.find(ty) else { return Vec::new() };
        let literal = |shape: &Shape| {
            let param = |field: &super::data::Field| {
                Some(Param { name: field.name.clone(), ty: found.outward(&field.ty)?, is_ambiguous: false })
            };
            let params = shape.fields.iter().map(param).collect::<Option<_>>()?;
            let code = found.respell(&shape.literal(&holes(shape.fields.len())));
            Some(Call { params, ..Call::plain(code, [], ty.clone()) })
        };
        let shapes = Shape::all_of(&found.index, found.def, ty.parts());
        let open =
            shapes.iter().filter(|shape| !shape.is_hidden && shape.exposure() == Some(Exposure::Public));
        open.filter_map(literal).collect()
    }

    /// The calls that may give a value of this type, and its methods. The ones that the package names most come first.
    pub fn calls(&self, ty: &Ty) -> Vec<Call> {
        self.calls.borrow_mut().entry(ty.clone()).or_insert_with(|| self.find_calls(ty)).clone()
    }

    pub fn is_parsed(&self, ty: &Ty) -> bool {
        self.find(ty).is_some_and(|found| super::data::implements(&found.index, found.def, "FromStr"))
    }

    fn find_calls(&self, ty: &Ty) -> Vec<Call> {
        let Some(found) = self.find(ty) else { return Vec::new() };
        let (index, name) = (&*found.index, &found.index.defs[found.def].name);
        let is_about_it = |function: &Function| {
            function.owner().is_none_or(|owner| owner.block.trait_.is_none())
                && (function.owner_name().as_ref() == Some(name)
                    || identifiers(&function.sig.output).any(|word| word == *name))
        };
        let is_wanted = |function: &Function| {
            let name = function.sig.ident.to_string();
            (!function.sig.inputs.is_empty() || is_one_of(&name, WITHOUT_INPUT))
                && (self.uses(&name) > 0
                    || is_one_of(&name, USUAL)
                    || function.owner_name().is_some_and(|owner| owner.ends_with("Builder")))
        };
        let ids = (0..index.functions.len())
            .filter(|id| is_wanted(&index.functions[*id]) && is_about_it(&index.functions[*id]));
        let calls = ids.flat_map(|id| Call::all_of(index, id)).flatten();
        let usable = calls.filter(|call| {
            call.exposure == Exposure::Public
                && !call.is_deprecated
                && !call.awaits()
                && !call.has_failing_writer()
        });
        let mut calls = Vec::from_iter(usable.filter_map(|call| found.outward_call(call, ty)));
        calls.sort_by_key(|call| (!is_one_of(&call.name, USUAL), Reverse(self.uses(&call.name))));
        calls
    }

    /// Its public fields and the getters that the package names, each as code around `‹0›` and the type of that.
    pub fn parts(&self, ty: &Ty) -> Vec<(String, Ty)> {
        let Some(found) = self.find(ty) else { return Vec::new() };
        let is_struct = matches!(found.index.defs[found.def].item, syn::Item::Struct(_));
        let shapes = if is_struct { Shape::all_of(&found.index, found.def, ty.parts()) } else { Vec::new() };
        let fields = shapes.iter().flat_map(|shape| &shape.fields).filter(|field| field.exposure.is_some());
        let fields = fields
            .filter_map(|field| Some((format!("{}.{}", hole(0), field.name), found.outward(&field.ty)?)));
        let is_getter = |call: &Call| {
            call.receiver == Some(Receiver::Shared)
                && matches!(&call.params[..], [own] if own.ty == *ty)
                && call.result != *ty
                && self.uses(&call.name) > 0
                && !call.name.contains("capacity")
        };
        fields
            .chain(self.calls(ty).into_iter().filter(is_getter).map(|call| (call.code, call.result)))
            .collect()
    }

    fn uses(&self, word: &str) -> usize {
        self.words.get(word).copied().unwrap_or(0)
    }

    fn find<'t>(&self, ty: &'t Ty) -> Option<Found<'t>> {
        let Ty::Foreign(foreign, _) = ty else { return None };
        let (crate_name, rest) = foreign.path.split_once("::")?;
        let mut loaded = self.loaded.borrow_mut();
        let load = || self.load.as_ref()?(crate_name).map(Rc::new);
        let index = loaded.entry(crate_name.to_owned()).or_insert_with(load).clone()?;
        match index.resolve(0, &Vec::from_iter(rest.split("::").map(str::to_owned)), Namespace::Type)? {
            Resolved::Def(def) => Some(Found { index, crate_name, def, foreign }),
            _ => None,
        }
    }
}

impl Found<'_> {
    /// A type of the other crate's as the package names it. None if it cannot.
    fn outward(&self, ty: &Ty) -> Option<Ty> {
        let Ty::Own(def, args) = ty else { return ty.with_parts(|part| self.outward(part)) };
        let foreign = match *def == self.def {
            true => self.foreign.clone(),
            false => Foreign {
                path: self.rooted(&self.index.exposure(*def).map(|_| self.index.path_of(*def))?),
                lifetimes: generics(&self.index.defs[*def].item)?.lifetimes().count(),
            },
        };
        Some(Ty::Foreign(foreign, args.iter().map(|arg| self.outward(arg)).collect::<Option<_>>()?))
    }

    /// Where the call would take a value of any type, it takes that of `wanted`'s argument: the body of a `Request<String>`.
    fn outward_call(&self, call: Call, wanted: &Ty) -> Option<Call> {
        fn fitted(ty: &Ty, argument: &Ty) -> Option<Ty> {
            if *ty == ANY { Some(argument.clone()) } else { ty.with_parts(|part| fitted(part, argument)) }
        }
        let outward = |ty: &Ty, is_generic: bool| match wanted.parts() {
            [argument] if is_generic => fitted(&self.outward(ty)?, argument),
            _ => self.outward(ty),
        };
        let param =
            |param: &Param| Some(Param { ty: outward(&param.ty, param.is_ambiguous)?, ..param.clone() });
        let mut code = call.code.clone();
        // `Request::builder()` and `Slab::new()`: the type's arguments follow from where the value is used.
        if let Some(owner) = self.index.functions[call.function?].owner()
            && let Some(own @ Ty::Own(def, _)) = Lowering::in_impl(&self.index, owner).named("Self")
        {
            code = code.replacen(&own.before_member(&self.index), &path(&self.index.path_of(def)), 1);
        }
        Some(Call {
            code: self.respell(&code),
            params: call.params.iter().map(param).collect::<Option<_>>()?,
            result: outward(&call.result, call.result.unwrapped().any(|(_, ty)| matches!(ty, Ty::Own(..))))?,
            function: None,
            is_foreign: true,
            // What matters is whether the crate under test announces its own.
            announces_panic: false,
            ..call
        })
    }

    fn respell(&self, code: &str) -> String {
        let own = self.index.path_of(self.def);
        spell_paths(code, |known| {
            path(&if known == own { self.foreign.path.clone() } else { self.rooted(known) })
        })
    }

    fn rooted(&self, path: &str) -> String {
        path.strip_prefix("crate::").map_or(path.to_owned(), |rest| format!("{}::{rest}", self.crate_name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::code::short;
    use crate::search::samples;

    const WEB: &str = "
        mod request {
            pub struct Request<T>(T);
            pub struct Builder;
            impl Request<()> { pub fn builder() -> Builder { Builder } }
            impl<T> Request<T> {
                pub fn now() -> Self { todo!() }
                pub fn method(&self) -> &str { todo!() }
                pub fn extensions(&self) -> u8 { todo!() }
                fn private(body: T) -> Self { todo!() }
            }
            impl Builder {
                pub fn header<K>(self, key: K) -> Builder where crate::Name: TryFrom<K> { self }
                pub fn body<T>(self, body: T) -> Result<Request<T>, ()> { todo!() }
            }
        }
        pub struct Name;
        impl<'a> TryFrom<&'a str> for Name {}
        pub use request::{Builder, Request};";

    fn web(package: &str) -> OtherCrates {
        OtherCrates::new(Box::new(|name| (name == "web").then(|| samples::index(WEB))), &[package.to_owned()])
    }

    /// Each as its code and the types of its holes.
    fn listed(calls: Vec<Call>) -> Vec<String> {
        let index = samples::index("");
        let types = |call: &Call| Vec::from_iter(call.params.iter().map(|param| param.ty.written(&index)));
        calls
            .iter()
            .map(|call| short(&format!("{} {}", call.code, types(call).join(", "))).trim().to_owned())
            .collect()
    }

    #[test]
    fn a_builder_is_offered_whole_and_other_functions_only_if_the_package_names_them() {
        let (others, request) = (
            web("request.method(); now(); private()"),
            samples::ty(&samples::index(""), "web::Request<String>"),
        );
        assert_eq!(
            listed(others.calls(&request)),
            ["Request::builder()", "‹0›.body(‹1›) Builder, String", "‹0›.method() Request<String>"]
        );
        assert_eq!(
            listed(others.calls(&Ty::foreign("web::Builder"))),
            ["Request::builder()", "‹0›.body(‹1›) Builder, i32", "‹0›.header(‹1›) Builder, &str"]
        );
        assert_eq!(others.parts(&request), [("‹0›.method()".to_owned(), Ty::Str.borrowed())]);
    }

    #[test]
    fn constants_come_from_the_packages_text_with_no_source() {
        let others = web("Code::NOT_FOUND; Code::Other(1); Code::new(); Level::HIGH");
        assert_eq!(listed(others.constants(&Ty::foreign("unknown::Code"))), ["Code::NOT_FOUND"]);
    }
}
