//! Calls that no one signature gives: of what a derive or a macro writes, and through a value that borrows a buffer.

use syn::Item;

use crate::project::source::identifiers;
use crate::search::api::Api;
use crate::search::api::calls::{Call, Files, Param, Receiver};
use crate::search::api::items::data;
use crate::search::api::types::ty::{Ty, generics};
use crate::search::code::{fill, hole, path};

const MAX_CHAINS: usize = 40;

pub fn calls(api: &Api) -> Vec<Call> {
    [of_types(api), through_borrowers(api)].concat()
}

/// `indented(&mut text).write_str(..)`: what a method does to a borrowed buffer shows only once the borrower is gone.
fn through_borrowers(api: &Api) -> Vec<Call> {
    let is_buffer =
        |param: &Param| matches!(&param.ty, Ty::Mut(to) if **to == Ty::STRING || **to == Ty::BYTE.in_vec());
    let is_local = |call: &&Call| call.function.is_some_and(|id| api.index.functions[id].span.is_some());
    let methods = |own: &Ty| {
        let takes_it = |call: &&Call| call.receiver.is_some() && call.params[0].ty == *own;
        api.all_calls().filter(is_local).filter(takes_it).collect::<Vec<_>>()
    };
    let mut calls = Vec::new();
    for maker in
        api.all_calls().filter(|call| matches!(call.result, Ty::Own(..)) && call.params.iter().any(is_buffer))
    {
        let (settings, actions): (Vec<_>, Vec<_>) =
            methods(&maker.result).into_iter().partition(|method| method.result == maker.result);
        let actions: Vec<_> =
            actions.into_iter().filter(|method| method.receiver != Some(Receiver::Shared)).collect();
        for start in [maker.clone()].into_iter().chain(settings.iter().map(|setting| chained(maker, setting)))
        {
            calls.extend(actions.iter().map(|action| chained(&start, action)));
        }
    }
    calls.truncate(MAX_CHAINS);
    calls
}

/// `method` on what `first` gives.
fn chained(first: &Call, method: &Call) -> Call {
    let rest = (first.params.len()..).take(method.params.len() - 1).map(hole);
    Call {
        code: fill(&method.code, &Vec::from_iter([first.code.clone()].into_iter().chain(rest))),
        params: [&first.params, &method.params[1..]].concat(),
        traits: [first.traits.clone(), method.traits.clone()].concat(),
        exposure: first.exposure.max(method.exposure),
        receiver: first.receiver,
        announces_panic: first.announces_panic || method.announces_panic,
        needs_runtime: first.needs_runtime || method.needs_runtime,
        files: if method.files == Files::Untouched { first.files } else { method.files },
        ..method.clone()
    }
}

/// For the types of the module under test. The compiler drops those that a type does not have.
fn of_types(api: &Api) -> Vec<Call> {
    let index = &api.index;
    let local = || index.defs.iter().enumerate().filter(|(_, def)| def.module == index.subject);
    let is_given_to_a_macro = |name: &String| {
        local().any(|(_, def)| matches!(&def.item, Item::Macro(call) if call.ident.is_none() && identifiers(&call.mac.tokens).any(|word| word == *name)))
    };
    let json = Ty::foreign("serde_json::Value");
    let mut calls = Vec::new();
    for (id, def) in local().filter(|(_, def)| matches!(def.item, Item::Struct(_) | Item::Enum(_))) {
        let Some(exposure) = index
            .exposure(id)
            .filter(|_| generics(&def.item).is_some_and(|it| it.type_params().count() == 0))
        else {
            continue;
        };
        let mut add = |name: &str, code: String, result: Ty| {
            let mut call = Call {
                name: name.to_owned(),
                exposure,
                ..Call::plain(code, [Ty::Own(id, Vec::new())], result)
            };
            call.params[0].name = crate::text::snake_case(&def.name);
            calls.push(call);
        };
        if is_given_to_a_macro(&def.name) && !data::implements(index, id, "Display") {
            add("display", "‹0›.to_string()".to_owned(), Ty::STRING);
            add("alternate_display", "format!(\"{:#}\", ‹0›)".to_owned(), Ty::STRING);
        }
        if data::derives(index, id, "Serialize") && api.index.dependencies.contains("serde_json") {
            add("", "‹0›".to_owned(), Ty::Own(id, Vec::new()));
            add("as_json", format!("{}(‹0›).unwrap()", path("serde_json::to_value")), json.clone());
        }
    }
    calls
}
