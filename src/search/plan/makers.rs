//! The ways to make a value of a type.

use syn::{ImplItem, Item};

use super::{Role, channel, foreign, locks, runtime, time, written};
use crate::project::Access;
use crate::search::api::calls::{Call, Receiver};
use crate::search::api::data::{self, Field, Shape};
use crate::search::api::index::{DefId, Exposure};
use crate::search::api::lower::Lowering;
use crate::search::api::schema::Schema;
use crate::search::api::ty::{Int, Std, Ty, tuple};
use crate::search::api::{Api, command_line, failing_writer};
use crate::search::code::{holes, path};
use crate::search::json;

pub const PARSES_ARGUMENTS: &str = "::try_parse_from(";

const MAX_MAKERS: usize = 80;
const MAX_PRIVATE_FIELDS: usize = 2;
/// A struct with more is better written as a change to a usual value.
const MAX_SPELLED_FIELDS: usize = 3;

pub fn of(api: &Api, ty: &Ty) -> Vec<(Call, Role)> {
    let build = |code: &str, params: &[Ty]| (Call::plain(code, params.to_vec(), ty.clone()), Role::Build);
    let mut all = match ty {
        Ty::Tuple(parts) => vec![build(&tuple(&holes(parts.len())), parts)],
        _ if json::is_value(ty) => json::makers(ty)
            .into_iter()
            .map(|(code, params)| (foreign::untyped(code, params, ty), Role::Build))
            .collect(),
        _ if *ty == Ty::BYTE.in_slice() => written::as_bytes(api, ty),
        Ty::Ref(to) => {
            let borrowed = (build("&‹0›", &[(**to).clone()]).0, Role::Borrow);
            [vec![borrowed], foreign::makers(api, ty), lenders(api, ty)].concat()
        }
        Ty::Foreign(..) => {
            let known = [channel::makers(ty), time::makers(ty)].concat();
            [helpers(api, ty), if known.is_empty() { foreign::makers(api, ty) } else { known }].concat()
        }
        Ty::Written => written::makers(api),
        Ty::FailingWriter => {
            let (mut call, role) =
                build(&format!("{}(‹0›)", failing_writer::NAME), &[Ty::Int(Int { max: 200, ..Int::USIZE })]);
            "byte".clone_into(&mut call.params[0].name);
            vec![(call, role)]
        }
        Ty::Mut(to) => vec![(build("&mut ‹0›", &[(**to).clone()]).0, Role::Borrow)],
        Ty::Iter(item) if **item == Ty::Char => vec![build("‹0›.chars()", &[Ty::Str.borrowed()])],
        Ty::Iter(item) => vec![build("‹0›.into_iter()", &[(**item).clone().in_vec()])],
        Ty::Std(std, parts) => {
            let ways = of_std(*std, parts, &ty.before_member(&api.index));
            ways.iter().map(|(code, params)| build(code, params)).collect()
        }
        Ty::Own(def, args) => of_own(api, ty, *def, args),
        _ => Vec::new(),
    };
    if matches!(ty.bare(), Ty::Own(..)) {
        all.extend(constants(api, ty).map(|call| (call, Role::Build)));
    }
    all.retain(|(call, _)| call.exposure == Exposure::Public || api.index.access != Access::Outside);
    all.truncate(MAX_MAKERS);
    all
}

/// The tests' own functions that give a value of this type.
fn helpers(api: &Api, ty: &Ty) -> Vec<(Call, Role)> {
    let free = api.all_calls().filter(|call| api.is_helper(call) && call.receiver.is_none());
    free.filter_map(|call| Some((call.clone(), Role::giving(&call.result, ty)?))).collect()
}

/// The calls that give a reference to one of the crate's types which has no constructor, as `reader.entry()` does.
fn lenders(api: &Api, reference: &Ty) -> Vec<(Call, Role)> {
    let own @ Ty::Own(..) = reference.bare() else { return Vec::new() };
    let lends =
        |call: &&Call| !call.is_deprecated && call.params.first().is_some_and(|first| first.ty.bare() != own);
    let all = api
        .all_calls()
        .filter(lends)
        .filter_map(|call| Some((call.clone(), Role::giving(&call.result, reference)?)));
    let all = Vec::from_iter(all);
    let is_start = |(call, _): &(Call, Role)| call.params.first().is_none_or(|first| first.ty != *own);
    if all.is_empty() || of(api, own).iter().any(is_start) { Vec::new() } else { all }
}

/// The same call on a reference, if it borrows its receiver and only a reference to one can be had.
pub fn on_a_loan(api: &Api, call: &Call) -> Call {
    let mut call = call.clone();
    if let (Some(Receiver::Shared), Some(own)) = (call.receiver, call.params.first_mut())
        && !lenders(api, &own.ty.clone().borrowed()).is_empty()
    {
        own.ty = own.ty.clone().borrowed();
    }
    call
}

/// `own` is the type as the start of a path.
fn of_std(std: Std, parts: &[Ty], own: &str) -> Vec<(String, Vec<Ty>)> {
    let up_to = |name, max: i128| Ty::Int(Int { name, min: 0, max });
    let (name, seconds) = (std.path(), format!("{}::from_secs(‹0›)", Std::Duration.path()));
    let (any_u64, part) = (up_to("u64", u64::MAX.into()), |at: usize| vec![parts[at].clone()]);
    let plain = |other: Std| Ty::Std(other, Vec::new());
    let collected = |item: Ty| {
        (format!("‹0›.into_iter().collect::<{}>()", own.replacen("::<", "<", 1)), vec![item.in_vec()])
    };
    match std {
        Std::String => vec![("‹0›.to_string()".into(), vec![Ty::Str.borrowed()])],
        Std::Vec => vec![("‹0›.to_vec()".into(), vec![Ty::BYTE.in_slice()])],
        Std::Option => vec![("None".into(), Vec::new()), ("Some(‹0›)".into(), part(0))],
        Std::Result => {
            let types = own.split_once("::<").map(|(_, types)| types).unwrap_or_default();
            vec![(format!("Ok::<{types}(‹0›)"), part(0)), (format!("Err::<{types}(‹0›)"), part(1))]
        }
        Std::Box | Std::Rc | Std::Arc if parts[0].is_sized() => vec![(format!("{name}::new(‹0›)"), part(0))],
        Std::Box | Std::Rc | Std::Arc => {
            vec![(format!("{own}::from(‹0›)"), vec![parts[0].clone().borrowed()])]
        }
        Std::Cow => vec![(format!("{name}::Borrowed(‹0›)"), vec![parts[0].clone().borrowed()])],
        Std::Duration => vec![
            (seconds, vec![any_u64.clone()]),
            (format!("{name}::from_millis(‹0›)"), vec![any_u64.clone()]),
            (format!("{name}::new(‹0›, ‹1›)"), vec![any_u64, up_to("u32", 999_999_999)]),
        ],
        // Within the range and the resolution that every platform has.
        Std::SystemTime => {
            let epoch = path("std::time::UNIX_EPOCH");
            vec![
                (format!("{epoch} + {seconds}"), vec![up_to("u64", 1 << 38)]),
                (format!("{epoch} + {}", seconds.replace("secs", "millis")), vec![up_to("u64", 1 << 42)]),
                (format!("{epoch} - {seconds}"), vec![up_to("u64", 1 << 31)]),
            ]
        }
        Std::Ordering => {
            ["Less", "Equal", "Greater"].map(|way| (format!("{name}::{way}"), Vec::new())).into()
        }
        Std::NonZero => match parts[0] {
            Ty::Int(int) => vec![(format!("{own}::new(‹0›).unwrap()"), vec![Ty::Int(Int { min: 1, ..int })])],
            _ => Vec::new(),
        },
        Std::Range => vec![("‹0›..‹1›".into(), [part(0), part(0)].concat())],
        Std::RangeInclusive => vec![("‹0›..=‹1›".into(), [part(0), part(0)].concat())],
        Std::HashMap | Std::BTreeMap => vec![collected(Ty::Tuple(parts.to_vec()))],
        Std::VecDeque | Std::HashSet | Std::BTreeSet => vec![collected(parts[0].clone())],
        Std::Ipv4Addr => vec![(format!("{name}::new({})", holes(4).join(", ")), vec![Ty::BYTE; 4])],
        Std::Ipv6Addr => {
            vec![(format!("{name}::new({})", holes(8).join(", ")), vec![up_to("u16", 0xffff); 8])]
        }
        Std::IpAddr => vec![
            (format!("{name}::V4(‹0›)"), vec![plain(Std::Ipv4Addr)]),
            (format!("{name}::V6(‹0›)"), vec![plain(Std::Ipv6Addr)]),
        ],
        Std::SocketAddr => {
            vec![(format!("{name}::new(‹0›, ‹1›)"), vec![plain(Std::IpAddr), up_to("u16", 0xffff)])]
        }
        Std::Cursor => vec![(format!("{name}::new(‹0›)"), part(0))],
        Std::ErrorKind => {
            ["NotFound", "Interrupted", "Other"].map(|kind| (format!("{name}::{kind}"), Vec::new())).into()
        }
        Std::RandomState => vec![(format!("{name}::new()"), Vec::new())],
    }
}

fn of_own(api: &Api, ty: &Ty, def: DefId, args: &[Ty]) -> Vec<(Call, Role)> {
    let index = &api.index;
    let Some(exposure) = index.exposure(def).filter(|_| !api.is_hazardous(def)) else { return Vec::new() };
    let changes_when_shared = locks::is_shared_state(index, ty);
    let role = |call: &Call| {
        let is_own = call.params.first().is_some_and(|first| first.ty == *ty);
        match (&call.result, call.receiver) {
            (_, Some(Receiver::Mutable)) if is_own => Some(Role::Step),
            (result, _) if let Some(role) = Role::giving(result, ty) => Some(role),
            (Ty::Tuple(parts), None) if parts.len() == 2 => {
                parts.iter().position(|part| part == ty).map(|at| Role::Half { at, is_alone: false })
            }
            // A method that gives nothing back is there for what it does.
            (_, Some(Receiver::Shared))
                if is_own && ((changes_when_shared && !call.only_asks()) || call.gives_nothing()) =>
            {
                Some(Role::Step)
            }
            _ => None,
        }
    };
    let mut all: Vec<_> = api
        .all_calls()
        .filter(|call| !call.is_deprecated)
        .filter_map(|call| Some((call.clone(), role(call)?)))
        .collect();
    all.extend(api.all_calls().filter_map(|call| as_method(api, call, ty)).map(|call| (call, Role::Step)));
    if command_line::entries(index, def).is_some() {
        return vec![(Call { exposure, ..parsed_arguments(api, ty) }, Role::Unwrap(1))];
    }
    // Only the most public ways to make a type are used, and a helper must not rule the crate's own out.
    let is_constructor = |call: &Call| call.receiver.is_none() && !api.is_helper(call);
    let least = all.iter().filter(|(call, _)| is_constructor(call)).map(|(call, _)| call.exposure).min();
    for (call, _) in all.iter_mut().filter(|(call, _)| api.is_helper(call)) {
        call.exposure = least.unwrap_or(exposure);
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
    let plain = |code: String, params: Vec<Ty>, least: Exposure| Call {
        exposure: exposure.max(least),
        ..Call::plain(code, params, ty.clone())
    };
    if data::derives(index, def, "Default") {
        all.push((
            plain(format!("{}::default()", ty.before_member(index)), Vec::new(), exposure),
            Role::Build,
        ));
    }

    let is_enum = matches!(index.defs[def].item, Item::Enum(_));
    for shape in Shape::all_of(index, def, args).into_iter().filter(|shape| !shape.is_hidden) {
        // A literal can break what a constructor guards, so it only fills in where there is none.
        let replaces_literal = |(call, role): &(Call, Role)| {
            is_constructor(call)
                && call.exposure <= exposure
                && (role.is_fallible() || call.params.len() >= shape.fields.len())
        };
        if !is_enum
            && shape.exposure().is_none_or(|least| least > exposure)
            && data::implements(index, def, "Default")
        {
            let settable = shape.fields.iter().filter(|field| field.exposure == Some(Exposure::Public));
            let set = |field: &Field| {
                let mut call =
                    plain(format!("‹0›.{} = ‹1›", field.name), vec![ty.clone(), field.ty.clone()], exposure);
                call.params[1].name.clone_from(&field.name);
                (Call { receiver: Some(Receiver::Mutable), result: Ty::UNIT, ..call }, Role::Step)
            };
            all.extend(settable.map(set));
        }
        // The private fields of a type that has many, or a constructor, are state that only its own code should set.
        let has_constructor = all.iter().any(|(call, _)| is_constructor(call) && call.function.is_some());
        let is_state = |least: &Exposure| {
            *least == Exposure::Private && (has_constructor || shape.fields.len() > MAX_PRIVATE_FIELDS)
        };
        let Some(least) = shape
            .exposure()
            .filter(|least| is_enum || !(is_state(least) || all.iter().any(replaces_literal)))
        else {
            continue;
        };
        if !is_enum
            && shape.has_names()
            && shape.fields.len() > MAX_SPELLED_FIELDS
            && !helpers(api, ty).is_empty()
        {
            let update = |field: &Field| {
                let code = format!("{} {{ {}: ‹1›, ..‹0› }}", shape.path, field.name);
                let mut call = plain(code, vec![ty.clone(), field.ty.clone()], least);
                call.params[1].name.clone_from(&field.name);
                (call, Role::Update)
            };
            all.extend(shape.fields.iter().map(update));
            all.iter_mut()
                .filter(|(call, _)| api.is_helper(call))
                .for_each(|(call, _)| call.exposure = call.exposure.max(least));
            continue;
        }
        if !is_enum && shape.fields.len() > MAX_SPELLED_FIELDS && data::implements(index, def, "Default") {
            let alone = |field: &Field| {
                let code = format!("{} {{ {}: ‹0›, ..Default::default() }}", shape.path, field.name);
                let mut call = plain(code, vec![field.ty.clone()], least);
                call.params[0].name.clone_from(&field.name);
                (call, Role::Build)
            };
            all.extend(shape.fields.iter().map(alone));
        }
        let types = shape.fields.iter().map(|field| field.ty.clone()).collect();
        let mut call = plain(shape.literal(&holes(shape.fields.len())), types, least);
        call.params
            .iter_mut()
            .zip(&shape.fields)
            .for_each(|(param, field)| param.name.clone_from(&field.name));
        all.push((call, Role::Build));
    }
    if all.iter().all(|(call, _)| call.receiver.is_some()) {
        all.extend(
            deserialised(api, ty, def)
                .map(|code| (plain(code, vec![Ty::Str.borrowed()], exposure), Role::Unwrap(1))),
        );
    }
    // Constructors first, since the list may be cut.
    all.sort_by_key(|(call, _)| call.receiver.is_some());
    all
}

/// A function of the module that may change what its first argument refers to, as if that were its receiver.
fn as_method(api: &Api, call: &Call, own: &Ty) -> Option<Call> {
    let function = &api.index.functions[call.function?];
    let (borrow, receiver) = match &call.params.first()?.ty {
        _ if function.owner().is_some() || function.span.is_none() => return None,
        Ty::Mut(to) if **to == *own => ("&mut ‹0›", Receiver::Mutable),
        Ty::Ref(to) if **to == *own && locks::is_shared_state(&api.index, own) && !call.only_asks() => {
            ("&‹0›", Receiver::Shared)
        }
        _ => return None,
    };
    let mut method =
        Call { code: call.code.replace("‹0›", borrow), receiver: Some(receiver), ..call.clone() };
    method.params[0].ty = own.clone();
    Some(method)
}

/// Only a command line gives a value that clap would accept.
fn parsed_arguments(api: &Api, ty: &Ty) -> Call {
    let code = format!("{}{PARSES_ARGUMENTS}‹0›.split(' '))", ty.before_member(&api.index));
    let mut call = Call::plain(code, [Ty::Str.borrowed()], ty.clone());
    call.traits.push("clap::Parser".to_owned());
    Call { is_foreign: true, ..call }
}

/// The code that reads a struct from a document, for each format that the package has a parser of.
fn deserialised<'a>(api: &'a Api, ty: &'a Ty, def: DefId) -> impl Iterator<Item = String> + 'a {
    let has_schema = Schema::of_struct(&api.index, def).is_some();
    let parsers = ["serde_json", "toml"]
        .into_iter()
        .filter(move |name| has_schema && api.index.dependencies.contains(*name));
    parsers.map(|name| format!("{}::from_str::<{}>(‹0›)", path(name), ty.written(&api.index)))
}

/// The crate's constants of this type.
fn constants<'a>(api: &'a Api, ty: &'a Ty) -> impl Iterator<Item = Call> + 'a {
    let index = &api.index;
    let free = index.defs.iter().enumerate().filter_map(move |(id, def)| match &def.item {
        Item::Const(item) if Lowering::new(index, def.module).lower(&item.ty) == *ty => {
            Some((path(&index.path_of(id)), index.exposure(id)?))
        }
        _ => None,
    });
    let own = match ty {
        Ty::Own(def, _) => Some(*def),
        _ => None,
    };
    let blocks =
        own.into_iter().flat_map(|def| index.impls_of(def)).filter(|owner| owner.block.trait_.is_none());
    let associated = blocks.flat_map(move |owner| {
        owner.block.items.iter().filter_map(move |item| match item {
            ImplItem::Const(item) if Lowering::in_impl(index, owner).lower(&item.ty) == *ty => {
                let exposure = index.exposure_of_member(owner.module, &item.vis)?.max(index.exposure(own?)?);
                Some((format!("{}::{}", ty.before_member(index), item.ident), exposure))
            }
            _ => None,
        })
    });
    free.chain(associated).map(|(code, exposure)| Call { exposure, ..Call::plain(code, [], ty.clone()) })
}
