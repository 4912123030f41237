//! The ways to make a value of one of the crate's structs or enums.

use syn::Item;

use crate::search::api::Api;
use crate::search::api::calls::{Call, Receiver};
use crate::search::api::items::data::{self, Field, Shape};
use crate::search::api::items::index::{DefId, Exposure};
use crate::search::api::schema::Schema;
use crate::search::api::schema::command_line;
use crate::search::api::types::ty::Ty;
use crate::search::code::{holes, path};
use crate::search::plan::Role;
use crate::search::plan::fixtures::runtime;
use crate::search::plan::views::locks;

pub const PARSES_ARGUMENTS: &str = "::try_parse_from(";

const MAX_PRIVATE_FIELDS: usize = 2;
/// A struct with more is better written as a change to a usual value.
const MAX_SPELLED_FIELDS: usize = 3;

type Makers = Vec<(Call, Role)>;

pub fn makers(api: &Api, ty: &Ty, def: DefId) -> Makers {
    let index = &api.index;
    let Some(exposure) = index.exposure(def).filter(|_| !api.is_hazardous(def)) else { return Vec::new() };
    let own = OwnType { api, ty, def, exposure };
    if command_line::is_parser(index, def) {
        return vec![own.parsed_arguments()];
    }
    let mut all = own.calls();
    if data::derives(index, def, "Default") {
        all.push((own.plain(format!("{}::default()", ty.before_member(index)), [], exposure), Role::Build));
    }
    for shape in Shape::all_of(index, def, ty.parts()).iter().filter(|shape| !shape.is_hidden) {
        match index.defs[def].item {
            Item::Enum(_) => all.extend(shape.exposure().map(|least| own.literal(shape, least))),
            _ => own.add_by_fields(shape, &mut all),
        }
    }
    if all.iter().all(|(call, _)| call.receiver.is_some()) {
        all.extend(own.deserialised());
    }
    // Constructors first, since the list may be cut.
    all.sort_by_key(|(call, _)| call.receiver.is_some());
    all
}

struct OwnType<'a> {
    api: &'a Api,
    ty: &'a Ty,
    def: DefId,
    /// Who can name it.
    exposure: Exposure,
}

impl OwnType<'_> {
    /// The functions of the crate and of its tests that give a value or change one.
    fn calls(&self) -> Makers {
        let Self { api, ty, .. } = *self;
        let is_shared_state = locks::is_shared_state(&api.index, ty);
        let current = api.all_calls().filter(|call| !call.is_deprecated);
        let mut all = Vec::from_iter(
            current.filter_map(|call| Some((call.clone(), self.role_of(call, is_shared_state)?))),
        );
        let as_methods = api.all_calls().filter_map(|call| self.as_method(call, is_shared_state));
        all.extend(as_methods.map(|call| (call, Role::Step)));
        // Only the most public ways to make a type are used, and a helper must not rule the crate's own out.
        let least = self.constructors(&all).map(|(call, _)| call.exposure).min();
        for (call, _) in all.iter_mut().filter(|(call, _)| api.is_helper(call)) {
            call.exposure = least.unwrap_or(self.exposure);
        }
        let alone = all.iter().filter_map(|(call, role)| match role {
            Role::Half { at, .. } => Some((call.clone(), Role::Half { at: *at, is_alone: true })),
            _ => None,
        });
        all.extend(Vec::from_iter(alone));
        if api.mentions(&["tokio"])
            && api.mentions(&["Instant", "sleep", "sleep_until", "interval", "timeout"])
            && all.iter().any(|(call, _)| call.needs_runtime)
        {
            all.extend(runtime::sleeps(ty).map(|call| (call, Role::Step)));
        }
        all
    }

    fn role_of(&self, call: &Call, is_shared_state: bool) -> Option<Role> {
        let is_own = call.params.first().is_some_and(|first| first.ty == *self.ty);
        match (&call.result, call.receiver) {
            (_, Some(Receiver::Mutable)) if is_own => Some(Role::Step),
            (result, _) if let Some(role) = Role::giving(result, self.ty) => Some(role),
            (Ty::Tuple(parts), None) if parts.len() == 2 => {
                parts.iter().position(|part| part == self.ty).map(|at| Role::Half { at, is_alone: false })
            }
            // A method that gives nothing back is there for what it does.
            (_, Some(Receiver::Shared))
                if is_own && !call.only_asks() && (is_shared_state || call.gives_nothing()) =>
            {
                Some(Role::Step)
            }
            _ => None,
        }
    }

    /// A function of the module that may change what its first argument refers to, as if that were its receiver.
    fn as_method(&self, call: &Call, is_shared_state: bool) -> Option<Call> {
        let function = &self.api.index.functions[call.function?];
        let (borrow, receiver) = match &call.params.first()?.ty {
            _ if function.owner().is_some() || function.span.is_none() => return None,
            Ty::Mut(to) if **to == *self.ty => ("&mut ‹0›", Receiver::Mutable),
            Ty::Ref(to) if **to == *self.ty && is_shared_state && !call.only_asks() => {
                ("&‹0›", Receiver::Shared)
            }
            _ => return None,
        };
        let mut method =
            Call { code: call.code.replace("‹0›", borrow), receiver: Some(receiver), ..call.clone() };
        method.params[0].ty = self.ty.clone();
        Some(method)
    }

    fn constructors<'m>(&self, all: &'m Makers) -> impl Iterator<Item = &'m (Call, Role)> {
        all.iter().filter(|(call, _)| call.receiver.is_none() && !self.api.is_helper(call))
    }

    /// Adds the ways to set a struct's fields that a caller has, and that go around no constructor.
    fn add_by_fields(&self, shape: &Shape, all: &mut Makers) {
        let has_default = data::implements(&self.api.index, self.def, "Default");
        if has_default && shape.exposure().is_none_or(|least| least > self.exposure) {
            let settable = shape.fields.iter().filter(|field| field.exposure == Some(Exposure::Public));
            all.extend(settable.map(|field| {
                let call = self.with_field(format!("‹0›.{} = ‹1›", field.name), field, self.exposure);
                (Call { receiver: Some(Receiver::Mutable), result: Ty::UNIT, ..call }, Role::Step)
            }));
        }
        let Some(least) = shape.exposure().filter(|least| self.may_be_a_literal(shape, *least, all)) else {
            return;
        };
        let is_large = shape.fields.len() > MAX_SPELLED_FIELDS;
        let is_fixture = |(call, role): &(Call, Role)| {
            self.api.is_helper(call)
                && call.receiver.is_none()
                && matches!(role, Role::Build | Role::Unwrap(_))
        };
        if is_large && shape.has_names() && all.iter().any(is_fixture) {
            for (call, _) in all.iter_mut().filter(|(call, _)| self.api.is_helper(call)) {
                call.exposure = call.exposure.max(least);
            }
            return all.extend(shape.fields.iter().map(|field| {
                let code = format!("{} {{ {}: ‹1›, ..‹0› }}", shape.path, field.name);
                (self.with_field(code, field, least), Role::Update)
            }));
        }
        all.extend(shape.fields.iter().filter(|_| is_large && has_default).map(|field| {
            let code = format!("{} {{ {}: ‹0›, ..Default::default() }}", shape.path, field.name);
            let mut call = self.plain(code, [field.ty.clone()], least);
            call.params[0].name.clone_from(&field.name);
            (call, Role::Build)
        }));
        all.push(self.literal(shape, least));
    }

    /// A literal can break what a constructor guards, so it only fills in where there is none.
    fn may_be_a_literal(&self, shape: &Shape, least: Exposure, all: &Makers) -> bool {
        let replaces_it = |(call, role): &(Call, Role)| {
            call.exposure <= self.exposure && (role.is_fallible() || call.params.len() >= shape.fields.len())
        };
        // The private fields of a type that has many, or a constructor, are state that only its own code should set.
        let has_constructor = self.constructors(all).any(|(call, _)| call.function.is_some());
        let is_state =
            least == Exposure::Private && (has_constructor || shape.fields.len() > MAX_PRIVATE_FIELDS);
        // Callers change the public fields of a default value, as in `Config { port, ..Default::default() }`.
        let is_open = least == Exposure::Public && data::implements(&self.api.index, self.def, "Default");
        is_open || (!is_state && !self.constructors(all).any(replaces_it))
    }

    fn literal(&self, shape: &Shape, least: Exposure) -> (Call, Role) {
        let types = shape.fields.iter().map(|field| field.ty.clone());
        let mut call = self.plain(shape.literal(&holes(shape.fields.len())), types, least);
        for (param, field) in call.params.iter_mut().zip(&shape.fields) {
            param.name.clone_from(&field.name);
        }
        (call, Role::Build)
    }

    /// Only a command line gives a value that clap would accept.
    fn parsed_arguments(&self) -> (Call, Role) {
        let code = format!("{}{PARSES_ARGUMENTS}‹0›.split(' '))", self.ty.before_member(&self.api.index));
        let call = self.plain(code, [Ty::Str.borrowed()], self.exposure);
        (Call { is_foreign: true, traits: vec!["clap::Parser".to_owned()], ..call }, Role::Unwrap(1))
    }

    /// Reads a struct from a document, in each format that the package has a parser of.
    fn deserialised(&self) -> Makers {
        let index = &self.api.index;
        let has_schema = Schema::of_struct(index, self.def).is_some();
        let parsers = ["serde_json", "toml"].into_iter().filter(|name| index.dependencies.contains(*name));
        let parse = |name| {
            let code = format!("{}::from_str::<{}>(‹0›)", path(name), self.ty.written(index));
            (self.plain(code, [Ty::Str.borrowed()], self.exposure), Role::Unwrap(1))
        };
        parsers.filter(|_| has_schema).map(parse).collect()
    }

    /// Code that takes a value of the type, and a new value for one field.
    fn with_field(&self, code: String, field: &Field, least: Exposure) -> Call {
        let mut call = self.plain(code, [self.ty.clone(), field.ty.clone()], least);
        call.params[1].name.clone_from(&field.name);
        call
    }

    fn plain(&self, code: String, params: impl IntoIterator<Item = Ty>, least: Exposure) -> Call {
        Call { exposure: self.exposure.max(least), ..Call::plain(code, params, self.ty.clone()) }
    }
}
