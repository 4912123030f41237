//! Puts a test's input into a few words for its name.

use std::collections::BTreeSet;

use super::joined;
use super::spelling::scalar;
use super::spoil;
use crate::search::api::calls::Param;
use crate::search::hunt::row::Row;
use crate::search::plan::makers::written::{self, Origin};
use crate::search::plan::value::{Case, Route, Value};
use crate::search::plan::{Maker, Plan, Role};
use crate::text::snake_case;

/// Starts the phrase for an input whose receiver was changed by an earlier call.
const AFTER: &str = "after_";

/// `with_no_cache`, for inputs that hold a word which the module looks for somewhere inside an argument.
pub fn keyword(rows: &[&Row], plan: &Plan) -> Option<String> {
    let of_row = |row: &&Row| {
        let nodes = row.sample.case.nodes(plan);
        let inner =
            nodes.iter().rev().filter(|(route, ..)| route.len() > 2).filter_map(|(.., value)| value.bytes());
        let is_word = |text: &[u8]| {
            (3..24).contains(&text.len())
                && text.iter().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte))
        };
        let mut words = inner.filter(|text| is_word(text) && plan.keywords.contains(*text));
        words.next().map(|word| String::from_utf8_lossy(word).into_owned())
    };
    let mut words = rows.iter().map(of_row).collect::<Option<Vec<_>>>()?;
    words.dedup();
    (words.len() <= 2).then(|| format!("with_{}", words.join("_or_")))
}

/// What is wrong with the one text of each row that is no literal of the package.
pub fn spoiled(rows: &[&Row], plan: &Plan) -> Option<String> {
    spoil::of_all(rows.iter().map(|row| {
        let nodes = row.sample.case.nodes(plan);
        let texts = nodes.iter().filter_map(|(.., value)| value.bytes());
        match Vec::from_iter(texts.filter(|text| !plan.familiar.has(text)))[..] {
            [only] => spoil::words(plan.familiar.model(only)?, only),
            _ => None,
        }
    }))
}

/// The values that hold no others, each with the name of its parameter.
pub fn named_leaves<'a>(case: &'a Case, plan: &'a Plan) -> Vec<(&'a str, &'a Value)> {
    let mut leaves = case.nodes(plan);
    // A number deep inside an argument says nothing to one who has not read the test.
    leaves.retain(|(route, _, value)| {
        value.children().is_empty() && (route.len() <= 2 || !matches!(value, Value::Int(_)))
    });
    // Nor does the least that a constructor of the receiver takes.
    let has_receiver = plan.probes[case.probe].call.receiver.is_some();
    leaves.retain(|(route, _, value)| {
        !(has_receiver && route.len() > 1 && route[0] == 0 && **value == Value::Int(1))
    });
    leaves.sort_by(|a, b| a.0.cmp(&b.0));
    leaves.into_iter().map(|(route, _, value)| (case.param_at(&route, plan).name.as_str(), value)).collect()
}

/// Whether a phrase from [`condition`] names an earlier call, as `after_push` does.
pub fn names_a_step(condition: &str) -> bool {
    condition.starts_with(AFTER)
}

/// `for_50`, `for_empty_path`, `after_push`, or None where the arguments are too many to tell.
pub fn condition(case: &Case, plan: &Plan) -> Option<String> {
    if let Some(Origin::Damaged(words)) = written::origin(case, plan) {
        return Some(format!("for_{words}"));
    }
    let (args, call) = (&case.args, &plan.probes[case.probe].call);
    let has_receiver = call.receiver.is_some();
    // The receiver, the value that it was made from, and so on.
    let origins =
        std::iter::successors(args.first().filter(|_| has_receiver), |value| value.children().first());
    let mut makers = origins.filter_map(|value| match value {
        Value::Made(maker, _) => Some(&plan.makers[*maker]),
        _ => None,
    });
    if makers.clone().any(|maker| matches!(maker.role, Role::Half { is_alone: true, .. })) {
        return Some("once_the_other_half_is_dropped".to_owned());
    } else if let Some(Maker { call: step, .. }) =
        makers.find(|maker| maker.role == Role::Step && !maker.call.name.is_empty())
    {
        let is_again = step.name == call.name;
        return Some(if is_again { "when_called_again".to_owned() } else { format!("{AFTER}{}", step.name) });
    }
    if let Some(words) = updates(case, plan) {
        return Some(format!("with_{words}"));
    }
    if let Some(variant) = args.first().filter(|_| has_receiver).and_then(|receiver| variant(receiver, plan))
    {
        return Some(format!("for_{variant}"));
    }
    let words = |(value, param): (&Value, &Param)| {
        let (words, name) = (described(value, plan)?, param.name.as_str());
        let is_named = name.len() > 2 && !(has_receiver && args.len() == 1);
        Some(match words.as_str() {
            // Beside another argument, a text is seldom the point.
            _ if value.bytes().is_some()
                && args.len() > 1 + usize::from(has_receiver)
                && words != "empty" =>
            {
                return None;
            }
            "empty" => format!("{words}_{}", if is_named { name } else { "input" }),
            _ if is_named && matches!(value, Value::Int(_) | Value::Bool(_)) => format!("{name}_{words}"),
            _ => words,
        })
    };
    let own = args.iter().zip(&call.params).skip(usize::from(has_receiver && args.len() > 1));
    let values = own.map(words).collect::<Option<Vec<_>>>()?;
    (1..=2).contains(&values.len()).then(|| format!("for_{}", values.join("_and_")))
}

/// `country_de`, for a usual value with one or two other fields.
fn updates(case: &Case, plan: &Plan) -> Option<String> {
    let update = |(.., value): (_, _, &Value)| match value {
        Value::Made(maker, args) if plan.makers[*maker].role == Role::Update => {
            let field = &plan.makers[*maker].call.params[1].name;
            Some(joined(&[field, &described(&args[1], plan).unwrap_or_default()]))
        }
        _ => None,
    };
    let all = Vec::from_iter(case.nodes(plan).into_iter().filter_map(update));
    (1..=2).contains(&all.len()).then(|| all.join("_and_"))
}

/// What three or more rows go through the variants of: `variant` for the receiver, and else the name of the parameter
/// or the field.
pub fn enumerated(rows: &[&Row], plan: &Plan) -> Option<String> {
    let first = &rows[0].sample.case;
    let is_enumerated = |route: &Route| {
        let variants = rows.iter().map(|row| variant(row.sample.case.at(route)?, plan));
        variants.collect::<Option<BTreeSet<_>>>().is_some_and(|all| all.len() >= 3)
    };
    let route = first.nodes(plan).into_iter().map(|(route, ..)| route).find(is_enumerated)?;
    let name = first.param_at(&route, plan).name.as_str();
    Some(if route == [0] || name.len() < 3 { "variant" } else { name }.to_owned())
}

/// `missing_file`, if a path of each row leads there.
pub fn odd_place(rows: &[&Row], plan: &Plan) -> Option<&'static str> {
    let of_row = |row: &&Row| {
        row.sample.case.nodes(plan).into_iter().find_map(|(.., value)| match value {
            Value::Made(maker, args) if let Role::InFolder(spot) = plan.makers[*maker].role => {
                spot.words(!args.is_empty())
            }
            _ => None,
        })
    };
    of_row(&rows[0]).filter(|first| rows.iter().all(|row| of_row(row) == Some(first)))
}

fn variant(value: &Value, plan: &Plan) -> Option<String> {
    let Value::Made(maker, _) = value else { return None };
    plan.makers[*maker].call.variant().map(snake_case)
}

fn described(value: &Value, plan: &Plan) -> Option<String> {
    let Value::Made(maker, args) = value else { return scalar(value) };
    let Maker { call, role, .. } = &plan.makers[*maker];
    match (variant(value, plan), args.as_slice()) {
        (_, [bytes]) if *role == Role::Connected => {
            (bytes.bytes() == Some(&[])).then(|| "silent_peer".to_owned())
        }
        _ if let Role::InFolder(spot) = role => spot.words(!args.is_empty()).map(str::to_owned),
        _ if call.code.ends_with("::create(‹0›)") => Some("new_file".to_owned()),
        (Some(name), _) => Some(name),
        (_, []) if call.code == "None" => Some("none".to_owned()),
        (_, []) if call.is_default() => Some("default".to_owned()),
        // What a wrapper holds is seldom the point.
        (_, [Value::Int(number)]) if *number != 0 => None,
        (_, [only]) => described(only, plan),
        _ => None,
    }
}

pub fn holds_text(values: &[Value]) -> bool {
    values
        .iter()
        .any(|value| matches!(value, Value::Text(_) | Value::Bytes(_)) || holds_text(value.children()))
}
