//! Names a test for its function, its condition and its outcome.

use super::cause;
use super::spelling::{self, scalar, spelled};
use crate::search::api::calls::{Call, Param};
use crate::search::api::ty::Ty;
use crate::search::hunt::row::Row;
use crate::search::plan::value::Value;
use crate::search::plan::view::{Check, Gate, View};
use crate::search::plan::{Maker, Plan, Role};
use crate::text::snake_case;

const MAX_NAME: usize = 70;
/// Where neither the input nor the outcome fits a name.
pub const UNNAMED: &str = "gives_the_recorded_result";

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

pub fn joined(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect::<Vec<_>>().join("_")
}

/// What a row shows. The rows of one function that show the same make one test.
#[derive(Clone, PartialEq)]
pub enum Topic {
    Panic,
    /// It has its name already.
    Named(&'static str),
    /// With its cause, where that has a test of its own.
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
        Some(view) if view.is_of_an_error() || text.starts_with("Err(") => {
            let views = &plan.probes[row.sample.case.probe].views;
            Topic::Error(cause::of_row(row, |view| views[view].is_of_an_error()))
        }
        Some(view) if view.gates.last() == Some(&Gate::None) || (text == "None" && view.lens == "‹0›") => {
            Topic::Nothing
        }
        Some(_) => Topic::Result,
    }
}

/// `branch` names the case in the words of the source, if that is possible.
pub fn of(rows: &[&Row], topic: &Topic, branch: Option<&str>, plan: &Plan) -> String {
    let case = &rows[0].sample.case;
    let (call, subject) = (&plan.probes[case.probe].call, subject(case.probe, plan));
    let is_one_view = rows.iter().all(|row| row.claim == rows[0].claim);
    let observed = rows[0].view(plan).filter(|_| is_one_view).map(observed).unwrap_or_default();
    let inputs: Option<Vec<_>> =
        rows.iter().map(|row| condition(&row.sample.case.args, call, plan)).collect();
    let value = spelled(rows[0].text()).filter(|_| rows.iter().all(|row| row.text() == rows[0].text()));
    let outcome = match (topic, value) {
        (Topic::Named(words), _) => return joined(&[&subject, words]),
        (Topic::Error(Some(cause)), _) => return joined(&[&subject, cause]),
        (Topic::Result, _) if let Some(words) = inputs.as_ref().and_then(|inputs| contrast(rows, inputs)) => {
            return joined(&[&subject, &observed, &words]);
        }
        (Topic::Change(_), _)
            if call.name.starts_with("set_") && (observed.is_empty() || call.name.ends_with(&observed)) =>
        {
            return joined(&[&subject, "takes_effect"]);
        }
        (Topic::Panic, _) => "panics".to_owned(),
        (Topic::Error(None), _) => "fails".to_owned(),
        (Topic::Nothing, _) => "is_none".to_owned(),
        (Topic::Change(_), Some(value)) if !observed.is_empty() => format!("leaves_{observed}_{value}"),
        (Topic::Change(name), _) => match [&observed, name].into_iter().find(|name| name.len() > 2) {
            Some(changed) => format!("effect_on_{changed}"),
            None => "effect".to_owned(),
        },
        (Topic::Result, Some(value)) if observed.is_empty() => format!("is_{value}"),
        (Topic::Result, Some(value)) if observed.starts_with("has_") || observed.starts_with("is_") => {
            format!("{observed}_{value}")
        }
        (Topic::Result, Some(value)) => format!("has_{observed}_{value}"),
        (Topic::Result, None) if matches!(rows[0].view(plan), Some(View { check: Check::Gate, .. })) => {
            "succeeds".to_owned()
        }
        (Topic::Result, None) => observed,
    };
    let mut inputs = inputs.unwrap_or_default();
    inputs.dedup();
    if let [only] = &inputs[..]
        && let Some(value) = only.strip_prefix("for_").filter(|value| outcome == format!("is_{value}"))
    {
        return joined(&[&subject, "gives_back", value]);
    }
    let listed =
        spelling::inputs(&Vec::from_iter(rows.iter().map(|row| row.sample.case.args.iter().collect())));
    let case = match (&inputs[..], branch) {
        ([only], _) => only.clone(),
        (_, Some(branch)) if branch.starts_with("checks_") => return joined(&[&subject, branch]),
        (_, Some(branch)) => branch.to_owned(),
        ([a, b], _) if let Some(b) = b.strip_prefix("for_") => format!("{a}_and_{b}"),
        ([_, _, _, ..], _)
            if rows
                .iter()
                .all(|row| row.sample.case.args.first().and_then(|first| variant(first, plan)).is_some()) =>
        {
            "for_each_variant".to_owned()
        }
        _ if matches!(topic, Topic::Error(_) | Topic::Nothing) => {
            format!("for_{}_input", if holds_text(&case.args) { "malformed" } else { "invalid" })
        }
        _ if let Some(listed) = listed => listed,
        // A test cannot have the name of a function that it calls.
        _ if outcome.is_empty() => UNNAMED.to_owned(),
        _ => String::new(),
    };
    let whole = joined(&[&subject, &outcome, &case]);
    if whole.len() > MAX_NAME && !outcome.is_empty() { joined(&[&subject, &outcome]) } else { whole }
}

/// For yes on one input and no on the others: `only_for_empty`.
fn contrast(rows: &[&Row], inputs: &[String]) -> Option<String> {
    let with = |answer| {
        Vec::from_iter(
            rows.iter().zip(inputs).filter(|(row, _)| row.text() == answer).map(|(_, input)| input),
        )
    };
    match (&with("true")[..], &with("false")[..]) {
        ([yes], [no]) if rows.len() == 2 && yes != no => Some(format!("{yes}_but_not_{no}")),
        ([yes], no @ [_, _, ..]) if !no.contains(yes) => Some(format!("only_{yes}")),
        _ => None,
    }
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

/// `for_50`, `for_empty_path`, `after_push`, or None where the arguments are too many to tell.
fn condition(args: &[Value], call: &Call, plan: &Plan) -> Option<String> {
    let has_receiver = call.receiver.is_some();
    if let Some(Value::Made(maker, _)) = args.first().filter(|_| has_receiver)
        && let Maker { role: Role::Step, call: step, .. } = &plan.makers[*maker]
        && !step.name.is_empty()
    {
        let is_again = step.name == call.name;
        return Some(if is_again { "when_called_again".to_owned() } else { format!("after_{}", step.name) });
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

fn variant(value: &Value, plan: &Plan) -> Option<String> {
    let Value::Made(maker, _) = value else { return None };
    plan.makers[*maker].variant().map(snake_case)
}

fn described(value: &Value, plan: &Plan) -> Option<String> {
    let Value::Made(maker, args) = value else { return scalar(value) };
    let call = &plan.makers[*maker].call;
    match (variant(value, plan), args.as_slice()) {
        (Some(name), _) => Some(name),
        (_, []) if call.code == "None" => Some("none".to_owned()),
        // What a wrapper holds is seldom the point.
        (_, [Value::Int(1)]) => None,
        (_, [only]) => described(only, plan),
        _ => None,
    }
}

fn holds_text(values: &[Value]) -> bool {
    values
        .iter()
        .any(|value| matches!(value, Value::Text(_) | Value::Bytes(_)) || holds_text(value.children()))
}
