//! Names a test for its function, its condition and its outcome.

use crate::search::api::ty::Ty;
use crate::search::hunt::row::Row;
use crate::search::plan::value::Value;
use crate::search::plan::view::{Check, Gate, View};
use crate::search::plan::{Plan, Role};
use crate::search::shown::Shown;
use crate::search::template::Filled;
use crate::text::snake_case;

/// A longer value is described, and not spelled out.
const MAX_SPELLED: usize = 12;
const MAX_NAME: usize = 60;

/// `money_parse`, `cache_get`, `jaro`.
pub fn subject(row_probe: usize, plan: &Plan) -> String {
    let call = &plan.probes[row_probe].call;
    let function = call.function.map(|id| &plan.api.index.functions[id]);
    let own = match call.params.first().map(|first| first.ty.bare()) {
        Some(Ty::Own(def, _)) if call.function.is_none() => Some(plan.api.index.defs[*def].name.clone()),
        _ => function.and_then(|function| function.owner_name()),
    };
    let owner = own.filter(|own| own.len() > 1).map(|own| snake_case(&own)).unwrap_or_default();
    joined(&[&owner, call.name.trim_start_matches("r#")])
}

fn joined(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect::<Vec<_>>().join("_")
}

/// What a row shows. The rows of one function that show the same make one test.
#[derive(Clone, PartialEq)]
pub enum Topic {
    Panic,
    /// It has its name already.
    Named(&'static str),
    /// With its variant, where that has a test of its own.
    Error(Option<String>),
    Nothing,
    /// Of the receiver or another argument, by that name.
    Change(String),
    Result,
}

pub fn topic(row: &Row, plan: &Plan) -> Topic {
    let (call, text) = (&plan.probes[row.sample.case.probe].call, row.text());
    match row.view(plan) {
        None => Topic::Panic,
        Some(View { check: Check::RoundTrip(law), .. }) => Topic::Named(law.words),
        Some(_) if call.has_failing_writer() => Topic::Named("passes_on_a_write_error"),
        Some(View { argument: Some(at), .. }) => Topic::Change(call.params[*at].name.clone()),
        Some(view) if view.is_of_an_error() || text.starts_with("Err(") => Topic::Error(error_name(text)),
        Some(view) if view.gates.last() == Some(&Gate::None) || (text == "None" && view.lens == "‹0›") => {
            Topic::Nothing
        }
        Some(_) => Topic::Result,
    }
}

fn error_name(text: &str) -> Option<String> {
    let shown = Shown::parse(text)?;
    let error = if shown.name() == "Err" { *shown.values().first()? } else { &shown };
    let name = error.io_error_kind().unwrap_or(error.name());
    (name.starts_with(char::is_uppercase)
        && !name.ends_with("Error")
        && name.chars().all(char::is_alphanumeric))
    .then(|| snake_case(name))
}

pub fn of(rows: &[&Row], topic: &Topic, plan: &Plan) -> String {
    let case = &rows[0].sample.case;
    let (call, subject) = (&plan.probes[case.probe].call, subject(case.probe, plan));
    if let Topic::Named(words) = topic {
        return joined(&[&subject, words]);
    }
    let varying = (0..case.args.len())
        .filter(|at| rows.iter().any(|row| row.sample.case.args.get(*at) != case.args.get(*at)));
    let name = |at: usize| match call.params[at].name.as_str() {
        _ if at == 0 && call.receiver.is_some() => "its_contents",
        name if name.len() < 3 => "its_input",
        name => name,
    };
    let mut inputs: Vec<_> = varying.map(name).collect();
    // The arguments say more than the receiver does.
    if inputs.len() > 1 {
        inputs.retain(|name| *name != "its_contents");
    }
    inputs.truncate(2);
    inputs.dedup();
    let inputs = inputs.join("_and_");
    let observed = rows[0]
        .view(plan)
        .filter(|_| rows.iter().all(|row| row.claim == rows[0].claim))
        .map(observed)
        .unwrap_or_default();
    if inputs.is_empty() {
        let condition = condition(&case.args, call.receiver.is_some(), plan);
        let outcome = match (topic, spelled(rows[0].text()).filter(|_| rows.len() == 1)) {
            (Topic::Panic, _) => "panics".to_owned(),
            (Topic::Error(_), _) => failure(rows[0].text()),
            (Topic::Nothing, _) => "is_none".to_owned(),
            (Topic::Change(_), Some(value)) if !observed.is_empty() => format!("leaves_{observed}_{value}"),
            (Topic::Change(name), _) => {
                format!("changes_{}", if observed.is_empty() { name } else { &observed })
            }
            (Topic::Result, Some(value)) if observed.is_empty() => format!("is_{value}"),
            (Topic::Result, value) if !observed.is_empty() => {
                format!("has_{observed}_{}", value.unwrap_or_default())
            }
            (Topic::Result, _)
                if rows[0].view(plan).is_some_and(|view| view.gates.first() == Some(&Gate::Ok)) =>
            {
                "succeeds".to_owned()
            }
            _ => String::new(),
        };
        return joined(&[&subject, &condition, &outcome]);
    }
    let (inputs, of_text) =
        (inputs.trim_start_matches("its_"), rows.iter().all(|row| holds_text(&row.sample.case.args)));
    let bad = if of_text { "malformed" } else { "unfit" };
    let words = match topic {
        Topic::Error(Some(error)) => format!("fails_with_{error}_on_{bad}_{inputs}"),
        Topic::Error(None) | Topic::Panic => format!("rejects_{bad}_{inputs}"),
        Topic::Nothing => format!("is_none_for_{bad}_{inputs}"),
        Topic::Change(name) => {
            format!("changes_{}_according_to_{inputs}", if observed.is_empty() { name } else { &observed })
        }
        Topic::Result | Topic::Named(_) => format!("{observed}_depends_on_{inputs}"),
    };
    joined(&[&subject, &words])
}

/// For a test that is grown from the one named `origin`. `printed` is what its first row saw.
pub fn of_grown(origin: &str, rows: &[Filled], printed: &str) -> String {
    let mut changed: Vec<_> = rows.iter().flat_map(|row| &row.changed).collect();
    changed.dedup_by_key(|(name, _)| name);
    let condition = match changed[..] {
        [] => "in_part".to_owned(),
        [(name, value)]
            if rows.len() == 1
                && let Some(value) = scalar(value) =>
        {
            format!("with_{name}_{value}")
        }
        [(name, _)] if name.len() > 2 => format!("with_altered_{name}"),
        _ => "with_altered_input".to_owned(),
    };
    let error = printed.find("Err(").filter(|at| *at < 4 && rows.iter().all(|row| row.body == rows[0].body));
    let is_alike = rows.len() == 1 || rows[0].body.contains("err") || rows[0].body.contains("Err(");
    match error.filter(|_| is_alike).map(|at| failure(&printed[at..])) {
        Some(failure) if origin.len() + condition.len() + failure.len() < MAX_NAME => {
            joined(&[origin, &condition, &failure])
        }
        Some(_) => joined(&[origin, "fails", &condition]),
        None => joined(&[origin, &condition]),
    }
}

fn failure(text: &str) -> String {
    error_name(text).map_or("fails".to_owned(), |name| format!("fails_with_{name}"))
}

/// The getter or field that a view looks at.
fn observed(view: &View) -> String {
    let is_plumbing = |word: &&str| {
        crate::text::is_one_of(word, "to_string to_vec iter into_iter take map item collect get_ref")
    };
    let members = view
        .lens
        .split('.')
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    let name = members.filter(|word| !is_plumbing(word) && word.starts_with(char::is_alphabetic)).last();
    name.filter(|_| !matches!(view.check, Check::Gate)).unwrap_or_default().to_owned()
}

/// `of_50`, `after_push`, or nothing where the arguments are too many to tell.
fn condition(args: &[Value], has_receiver: bool, plan: &Plan) -> String {
    let step = args.first().filter(|_| has_receiver).and_then(|receiver| match receiver {
        Value::Made(maker, _) if plan.makers[*maker].role == Role::Step => {
            Some(plan.makers[*maker].call.name.as_str())
        }
        _ => None,
    });
    let own = &args[usize::from(has_receiver && args.len() > 1)..];
    let values = own.iter().map(|value| described(value, plan)).collect::<Option<Vec<_>>>();
    match (step, values.filter(|values| (1..=2).contains(&values.len()))) {
        (Some(step), _) if !step.is_empty() => format!("after_{step}"),
        (_, Some(values)) => format!("of_{}", values.join("_and_")),
        _ => String::new(),
    }
}

fn described(value: &Value, plan: &Plan) -> Option<String> {
    let Value::Made(maker, args) = value else { return scalar(value) };
    let call = &plan.makers[*maker].call;
    let variant = call
        .code
        .split_once("»::")
        .filter(|_| call.function.is_none())
        .and_then(|(_, rest)| rest.split(['(', ' ']).next());
    match (variant.filter(|name| name.starts_with(char::is_uppercase)), args.as_slice()) {
        (Some(name), _) => Some(snake_case(name)),
        (_, []) if call.code == "None" => Some("none".to_owned()),
        (_, [only]) => described(only, plan),
        _ => None,
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Bool(value) => Some(value.to_string()),
        Value::Int(value) => spelled(&value.to_string()),
        Value::Char(value) => spelled(&value.to_string()),
        Value::Text(text) => spelled(&format!("{text:?}")),
        Value::Bytes(bytes) if bytes.is_empty() => Some("no_bytes".to_owned()),
        Value::List(items) => Some(crate::text::count(items.len(), "item")),
        _ => None,
    }
}

/// A `Debug` text as part of a name, where that loses nothing.
fn spelled(text: &str) -> Option<String> {
    let bare = text
        .strip_prefix("Some(")
        .or(text.strip_prefix("Ok("))
        .and_then(|it| it.strip_suffix(')'))
        .unwrap_or(text);
    let is_number = bare.parse::<i128>().is_ok();
    let word = bare.trim_matches('"').trim_start_matches(|c| is_number && c == '-');
    match bare {
        "\"\"" | "[]" => Some("empty".to_owned()),
        _ if word.is_empty()
            || word.len() > MAX_SPELLED
            || !word.chars().all(|c| c.is_ascii_alphanumeric()) =>
        {
            None
        }
        _ => Some(format!("{}{}", if bare.starts_with('-') { "minus_" } else { "" }, snake_case(word))),
    }
}

fn holds_text(values: &[Value]) -> bool {
    values
        .iter()
        .any(|value| matches!(value, Value::Text(_) | Value::Bytes(_)) || holds_text(value.children()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_that_fits_a_name_is_spelled_out() {
        let words = ["-3", "Some(50)", "\"\"", "TooLong", "\"a b\"", "1.5"]
            .map(|text| spelled(text).unwrap_or_default());
        assert_eq!(words, ["minus_3", "50", "empty", "too_long", "", ""]);
    }

    #[test]
    fn a_failure_is_named_for_its_variant_or_kind() {
        let names = ["Err(TooLong(3))", "Kind(NotFound)", "Err(ParseIntError { kind: Empty })", "\"no\""]
            .map(failure);
        assert_eq!(names, ["fails_with_too_long", "fails_with_not_found", "fails", "fails"]);
    }
}
