//! Names a test for its function and for what its rows have in common.

use crate::search::api::ty::Ty;
use crate::search::hunt::row::Row;
use crate::search::plan::Plan;
use crate::search::plan::view::{Check, Gate};
use crate::text::snake_case;

/// `money_parse`, `cache_get`, `jaro`.
pub fn subject(row_probe: usize, plan: &Plan) -> String {
    let call = &plan.probes[row_probe].call;
    let function = call.function.map(|id| &plan.api.index.functions[id]);
    let own = match call.params.first().map(|first| first.ty.bare()) {
        Some(Ty::Own(def, _)) if call.function.is_none() => Some(plan.api.index.defs[*def].name.clone()),
        _ => function.and_then(|function| function.owner_name()),
    };
    let words = own
        .filter(|own| own.len() > 1)
        .map(|own| snake_case(&own))
        .into_iter()
        .chain([call.name.trim_start_matches("r#").to_owned()]);
    let words: Vec<_> = words
        .collect::<Vec<_>>()
        .join("_")
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect();
    words.join("_")
}

/// Rows with the same title make one test. An error that is common among them gets its own.
pub fn of(row: &Row, is_common: bool, plan: &Plan) -> String {
    let probe = &plan.probes[row.sample.case.probe];
    let (call, text) = (&probe.call, row.text());
    let behaviour = match row.view(plan) {
        None => "panics_as_documented".to_owned(),
        Some(_) if call.fails_a_write() => "passes_on_write_errors".to_owned(),
        Some(view) => match (view.argument, view.gates.last(), &view.check) {
            (Some(0), ..) if call.receiver.is_some() => "updates_the_state".to_owned(),
            (Some(at), ..) => format!(
                "updates_{}",
                Some(call.params[at].name.as_str())
                    .filter(|name| !name.is_empty())
                    .unwrap_or("its_argument")
                    .trim_start_matches("r#")
            ),
            _ if view.gates.iter().any(|gate| matches!(gate, Gate::Err(_))) || text.starts_with("Err(") => {
                let variant = text
                    .trim_start_matches("Err(")
                    .split(|c: char| !c.is_alphanumeric())
                    .next()
                    .filter(|name| name.starts_with(char::is_uppercase) && !name.ends_with("Error"));
                variant.filter(|_| is_common).map_or("rejects_invalid_input".to_owned(), |name| {
                    format!("fails_with_{}", snake_case(name))
                })
            }
            _ if view.gates.last() == Some(&Gate::None) || (text == "None" && view.lens == "‹0›") => {
                "returns_none".to_owned()
            }
            _ if view.gates.first() == Some(&Gate::Ok) || text.starts_with("Ok(") => {
                "accepts_valid_input".to_owned()
            }
            (.., Check::Equal(Ty::Bool)) if view.lens == "‹0›" => format!("returns_{text}"),
            _ if call.code.contains("format!") || call.code.ends_with(".to_string()") => "text".to_owned(),
            _ if call.name.ends_with("cmp") => "orders_values".to_owned(),
            _ if view.consumes => "yields_items_in_order".to_owned(),
            _ if matches!(call.result.bare(), Ty::Own(..)) && call.receiver.is_none() => {
                "builds_the_value".to_owned()
            }
            _ => "returns_known_values".to_owned(),
        },
    };
    format!("{}_{behaviour}", subject(row.sample.case.probe, plan))
}
