//! Bytes that the crate writes itself, as the input of what reads them. Few valid inputs of a binary format come about by chance.

use std::collections::BTreeSet;

use crate::search::api::Api;
use crate::search::api::calls::{Call, Files, Param, Receiver};
use crate::search::api::types::ty::{Int, Ty};
use crate::search::code::{fill, hole};
use crate::search::plan::value::{Case, Route, Value};
use crate::search::plan::{Form, Plan, Role};

const MAX_WRITERS: usize = 12;
/// How far into the bytes they may be cut or spoiled.
const PLACE: Ty = Ty::Int(Int { max: 200, ..Int::USIZE });

/// The maker of a `&[u8]`, if the crate writes any.
pub fn as_bytes(api: &Api, slice: &Ty) -> Vec<(Call, Role)> {
    let mut call = Call::plain("&‹0›[..]", [Ty::Written], slice.clone());
    "bytes".clone_into(&mut call.params[0].name);
    Vec::from_iter(api.all_calls().any(|call| as_writer(call).is_some()).then_some((call, Role::Borrow)))
}

pub fn makers(api: &Api) -> Vec<(Call, Role)> {
    let mut all = Vec::from_iter(api.all_calls().filter_map(as_writer).take(MAX_WRITERS));
    if all.iter().any(|(_, role)| *role == Role::Step) {
        all.push((Call::plain("Vec::new()", [], Ty::Written), Role::Build));
    }
    let damages = [
        ("truncated_input", "‹0›.truncate(‹1›)", "length"),
        ("corrupt_input", "‹0›[‹1›] = b'x'", "position"),
        ("corrupt_input", "‹0›[‹1›] = 0xff", "position"),
    ];
    all.extend(damages.map(|(name, code, place)| {
        let mut call = Call {
            name: name.to_owned(),
            is_foreign: true,
            ..Call::plain(code, [Ty::Written, PLACE], Ty::UNIT)
        };
        place.clone_into(&mut call.params[1].name);
        (call, Role::Step)
    }));
    all
}

/// A call that gives bytes, or else one that fills a buffer, which then becomes its first argument.
fn as_writer(call: &Call) -> Option<(Call, Role)> {
    let bytes = Ty::BYTE.in_vec();
    if call.is_deprecated || call.files != Files::Untouched || call.params.iter().any(reads) {
        return None;
    } else if let Some(role) = Role::giving(&call.result, &bytes) {
        return Some((call.clone(), role));
    }
    let at = call.params.iter().position(|param| param.ty == Ty::Mut(Box::new(bytes.clone())))?;
    let argument =
        |old: usize| if old == at { "&mut ‹0›".to_owned() } else { hole(old + usize::from(old < at)) };
    let mut params = call.params.clone();
    params.remove(at);
    params.insert(0, Param { name: "bytes".to_owned(), ty: Ty::Written, is_ambiguous: false });
    let code = fill(&call.code, &Vec::from_iter((0..params.len()).map(argument)));
    // What keeps the buffer has not written to it yet.
    let keeps_it = call.result.unwrapped().any(|(_, ty)| matches!(ty, Ty::Own(..)));
    (!keeps_it)
        .then(|| (Call { code, params, receiver: Some(Receiver::Mutable), ..call.clone() }, Role::Step))
}

/// Whether it is one of the crate's types that reads from bytes, and so gives back only what it was given.
fn reads(param: &Param) -> bool {
    matches!(param.ty.bare(), Ty::Own(..)) && holds_a_slice(&param.ty)
}

fn holds_a_slice(ty: &Ty) -> bool {
    *ty == Ty::BYTE.in_slice() || ty.parts().iter().any(holds_a_slice)
}

/// If one of these functions writes bytes: those of the whole crate that may read them, and so show what was written.
pub fn readers(api: &Api, functions: &[usize]) -> BTreeSet<usize> {
    let calls = |id: usize| api.calls[id].iter().flatten();
    let writes = functions.iter().any(|id| calls(*id).any(|call| as_writer(call).is_some()));
    let may_read = |call: &Call| call.params.first().is_some_and(|first| holds_a_slice(&first.ty));
    (0..api.calls.len()).filter(|id| writes && calls(*id).any(may_read)).collect()
}

/// False if it holds written bytes more than once, where they only stand for any bytes, or if they were written after others.
pub fn is_read(case: &Case, plan: &Plan) -> bool {
    let nodes = case.nodes(plan);
    let is_written = |(_, kind, value): &&(_, usize, &Value)| {
        plan.kinds[*kind].form == Form::Bytes && matches!(value, Value::Made(..))
    };
    let fills_a_buffer = |(route, _, value): &(Route, _, &Value)| {
        value.bytes().is_some_and(|bytes| !bytes.is_empty()) && case.param_at(route, plan).is_buffer()
    };
    match Vec::from_iter(nodes.iter().filter(is_written))[..] {
        [] => true,
        [(route, ..)] => {
            let param = case.param_at(route, plan);
            (param.can_seek() || !(param.is_buffer() || param.ty == Ty::Written))
                && !nodes.iter().any(|node| node.0.starts_with(route) && fills_a_buffer(node))
        }
        _ => false,
    }
}

/// How an input came by its bytes.
pub enum Origin<'p> {
    AsWritten,
    /// With words for a test's name.
    Damaged(&'p str),
}

/// None unless the crate's own code wrote some.
pub fn origin<'p>(case: &Case, plan: &'p Plan) -> Option<Origin<'p>> {
    let calls = Vec::from_iter(case.nodes(plan).into_iter().filter_map(|(_, kind, value)| match value {
        Value::Made(maker, _) if plan.kinds[kind].ty == Ty::Written => Some(&plan.makers[*maker].call),
        _ => None,
    }));
    let damage = calls.iter().find(|call| call.function.is_none() && !call.name.is_empty());
    let origin = damage.map_or(Origin::AsWritten, |call| Origin::Damaged(&call.name));
    calls.iter().any(|call| call.function.is_some()).then_some(origin)
}
