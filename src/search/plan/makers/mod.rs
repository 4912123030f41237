//! The ways to make a value of a type.

pub mod adapters;
mod errors;
pub mod foreign;
pub mod handle;
pub mod own;
pub mod time;
pub mod written;

use std::collections::BTreeSet;

use syn::{ImplItem, Item};

use super::Role;
use super::fixtures::channel;
use crate::project::Access;
use crate::project::source::identifiers;
use crate::search::api::Api;
use crate::search::api::calls::failing_writer;
use crate::search::api::calls::{Call, Receiver};
use crate::search::api::items::index::Exposure;
use crate::search::api::types::lower::Lowering;
use crate::search::api::types::ty::{Int, Std, Ty, tuple};
use crate::search::code::{holes, path};
use crate::search::json;
use crate::search::plan::views::write_errors;
use crate::search::shown::is_portable_error_kind;

const MAX_MAKERS: usize = 80;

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
            let known =
                [channel::makers(ty), time::makers(ty), errors::makers(ty), adapters::makers(ty)].concat();
            [helpers(api, ty), if known.is_empty() { foreign::makers(api, ty) } else { known }].concat()
        }
        Ty::Written => written::makers(api),
        Ty::FailingWriter => {
            vec![(build(&format!("{}({})", failing_writer::NAME, write_errors::BYTE), &[]).0, Role::Failing)]
        }
        Ty::Mut(to) => vec![(build("&mut ‹0›", &[(**to).clone()]).0, Role::Borrow)],
        Ty::Iter(item) if **item == Ty::Char => vec![build("‹0›.chars()", &[Ty::Str.borrowed()])],
        Ty::Iter(item) => vec![build("‹0›.into_iter()", &[(**item).clone().in_vec()])],
        Ty::Std(pointer, parts) if let [Ty::Dyn(object)] = &parts[..] => {
            let code = format!("{}::new(‹0›) as {}", pointer.path(), ty.written(&api.index));
            vec![build(&code, std::slice::from_ref(&object.implementor))]
        }
        Ty::Std(std, parts) => {
            let ways = of_std(api, *std, parts, &ty.before_member(&api.index));
            ways.iter().map(|(code, params)| build(code, params)).collect()
        }
        Ty::Own(def, _) => own::makers(api, ty, *def),
        _ => Vec::new(),
    };
    if matches!(ty.bare(), Ty::Own(..)) {
        all.extend(constants(api, ty).map(|call| (call, Role::Build)));
    }
    all.retain(|(call, _)| call.exposure == Exposure::Public || api.index.access != Access::Outside);
    // A writer can fail only in a test whose last call has it.
    all.retain(|(call, _)| !call.has_failing_writer() || failing_writer::is_in(ty));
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

/// A copy of the call whose receiver is a reference, if it takes `&self` and some call lends such a reference.
/// Any other call is copied unchanged.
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
fn of_std(api: &Api, std: Std, parts: &[Ty], own: &str) -> Vec<(String, Vec<Ty>)> {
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
        Std::Duration => {
            let mut ways = vec![
                (seconds, vec![any_u64.clone()]),
                (format!("{name}::from_millis(‹0›)"), vec![any_u64.clone()]),
            ];
            // Whether some nanoseconds have passed between two calls depends on the machine.
            if !api.mentions(&["Instant", "elapsed"]) {
                ways.push((format!("{name}::new(‹0›, ‹1›)"), vec![any_u64, up_to("u32", 999_999_999)]));
            }
            ways
        }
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
        Std::ErrorKind => error_kinds(api).map(|kind| (format!("{name}::{kind}"), Vec::new())).collect(),
        Std::RandomState => vec![(format!("{name}::new()"), Vec::new())],
    }
}

/// Those that the module's functions name, and two for any other case.
fn error_kinds(api: &Api) -> impl Iterator<Item = String> {
    let local = api.index.functions.iter().filter(|function| function.span.is_some());
    let named =
        local.flat_map(|function| identifiers(&function.body)).filter(|it| is_portable_error_kind(it));
    BTreeSet::from_iter(named.chain(["NotFound", "Other"].map(str::to_owned))).into_iter()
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
