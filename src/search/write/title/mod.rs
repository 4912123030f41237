//! Names a test for its function, its condition and its outcome.

pub mod aim;
pub mod branch;
pub mod cause;
pub mod duty;
pub mod inputs;
mod results;
pub mod situation;
pub mod spelling;
pub mod spoil;

use super::code::script::Script;
use crate::search::api::calls::Call;
use crate::search::api::types::ty::Ty;
use crate::search::hunt::row::Row;
use crate::search::plan::Plan;
use crate::search::plan::makers::written::{self, Origin};
use crate::search::plan::value::Value;
use crate::search::plan::views::view::{Check, Gate, Subject, View};
use crate::text::snake_case;
use aim::Aim;
use inputs::{condition, enumerated, holds_text, keyword, named_leaves, names_a_step, odd_place, spoiled};
use situation::Situation;
use spelling::spelled;

const MAX_NAME: usize = 70;
const READS_BACK: &str = "reads_back_what_was_written";

/// Where neither the input nor the outcome of so many rows fits a name.
pub fn unnamed(rows: usize) -> &'static str {
    if rows == 1 { "example" } else { "examples" }
}

/// `money_parse`, `cache_get`, `jaro`.
pub fn subject(row_probe: usize, plan: &Plan) -> String {
    let call = &plan.probes[row_probe].call;
    let function = call.function.map(|id| &plan.api.index.functions[id]);
    let own = match call.params.first().map(|first| first.ty.bare()) {
        Some(Ty::Own(def, _)) if call.function.is_none() => Some(plan.api.index.defs[*def].name.clone()),
        _ => function.and_then(|function| function.owner_name()),
    };
    // `set_refill_amount` needs no type before it, where no other function has that name.
    let namesakes = plan.api.index.functions.iter().filter(|function| function.sig.ident == call.name);
    let stands_alone = call.name.matches('_').count() >= 2 && namesakes.count() == 1;
    let owner =
        own.filter(|own| own.len() > 1 && !stands_alone).map(|own| snake_case(&own)).unwrap_or_default();
    joined(&[&owner, call.name.trim_start_matches("r#")])
}

pub fn joined(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    let mut words = Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_lowercase));
    // `Line::line_number`
    words.dedup_by(|a, b| a == b && a.starts_with(char::is_alphabetic));
    words.join("_")
}

/// Both, or only the first if they would leave no room for a function's name.
pub fn within_limit(first: &str, second: &str) -> String {
    if first.len() + second.len() > MAX_NAME * 2 / 3 { first.to_owned() } else { joined(&[first, second]) }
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
    /// A change to the receiver or to another argument, with that parameter's name.
    Change(String),
    /// What a fixture shows, in these words.
    Fixture(&'static str),
    Result,
}

pub fn topic(row: &Row, plan: &Plan) -> Topic {
    let (call, text) = (&plan.probes[row.sample.case.probe].call, row.text());
    match row.view(plan) {
        None => Topic::Panic,
        Some(View { check: Check::RoundTrip(law), .. }) => Topic::Named(law.words),
        Some(View { check: Check::SizeHint, .. }) => Topic::Named("bounds_the_number_of_items"),
        Some(_) if call.has_failing_writer() => Topic::Named("passes_on_a_write_error"),
        Some(View { subject: Subject::Argument(at), .. }) => Topic::Change(call.params[*at].name.clone()),
        Some(View { subject: Subject::Fixture { words, .. }, .. }) => Topic::Fixture(words),
        Some(view) if view.is_of_an_error() || text.starts_with("Err(") => {
            Topic::Error(cause::of_row(row, plan))
        }
        Some(view) if view.gates.last() == Some(&Gate::None) || (text == "None" && view.lens == "‹0›") => {
            Topic::Nothing
        }
        Some(_) if reads_back(row, plan) => Topic::Named(READS_BACK),
        Some(_) => Topic::Result,
    }
}

pub fn of(rows: &[&Row], topic: &Topic, aim: &Aim, plan: &Plan) -> String {
    let (case, branch) = (&rows[0].sample.case, aim.case.as_ref());
    let (call, subject) = (&plan.probes[case.probe].call, subject(case.probe, plan));
    let is_one_view = rows.iter().all(|row| row.claim == rows[0].claim);
    let observed = rows[0].view(plan).filter(|_| is_one_view).map(observed).unwrap_or_default();
    let inputs: Option<Vec<_>> = rows.iter().map(|row| condition(&row.sample.case, plan)).collect();
    let value = spelled(rows[0].text()).filter(|_| rows.iter().all(|row| row.text() == rows[0].text()));
    let has_several_causes =
        || rows.iter().any(|row| cause::of_row(row, plan) != cause::of_row(rows[0], plan));
    let outcome = match (topic, value) {
        (Topic::Named(READS_BACK), _) if !observed.is_empty() => {
            return joined(&[&subject, "reads_back", &observed]);
        }
        (Topic::Named(words), _) => return joined(&[&subject, words]),
        (Topic::Error(Some(cause)), _) => return joined(&[&subject, cause]),
        (Topic::Result, _) if let Some(setter) = own_setter(rows, plan) => {
            return joined(&[subject.trim_end_matches(&call.name), setter, "takes_effect"]);
        }
        (Topic::Result, _) if let Some(words) = contrast(rows, plan) => {
            return joined(&[&subject, &observed, &words]);
        }
        (Topic::Change(_), _)
            if call.name.starts_with("set_") && (observed.is_empty() || call.name.ends_with(&observed)) =>
        {
            return joined(&[&subject, "takes_effect"]);
        }
        (Topic::Result, _) if rows.iter().all(|row| gives_back_its_input(row, plan)) => {
            "gives_back_its_input".to_owned()
        }
        (Topic::Error(None), _)
            if call.receiver.is_some() && call.params.len() > 1 && has_several_causes() =>
        {
            return joined(&[&subject, "tells_its_errors_apart"]);
        }
        (Topic::Panic, _) => "panics".to_owned(),
        (Topic::Error(None), _) => "fails".to_owned(),
        (Topic::Fixture("file_exists"), Some(value)) => {
            if value == "true" { "leaves_a_file" } else { "leaves_no_file" }.to_owned()
        }
        (Topic::Fixture("file_count"), Some(count)) => {
            format!("leaves_{count}_files").replace("_1_files", "_1_file")
        }
        (Topic::Fixture("sends"), Some(value)) if value == "empty" => "sends_nothing".to_owned(),
        (Topic::Fixture("waits"), Some(value)) if value == "0ns" => "does_not_wait".to_owned(),
        (Topic::Fixture(words), _) => (*words).to_owned(),
        (Topic::Nothing, _) => "is_none".to_owned(),
        (Topic::Change(_), _) if let Some(duty) = &aim.duty => duty.clone(),
        (Topic::Change(_), Some(value)) if !observed.is_empty() => format!("leaves_{observed}_{value}"),
        (Topic::Change(_), _) if !observed.is_empty() => format!("then_{observed}"),
        (Topic::Change(name), _)
            if call.params.iter().any(|param| param.name == *name && param.is_buffer()) =>
        {
            "output".to_owned()
        }
        (Topic::Change(name), _) if name.len() < 3 => "effect".to_owned(),
        (Topic::Change(name), _) => match rows.iter().filter(|row| leaves_its_argument(row, plan)).count() {
            0 => format!("updates_{name}"),
            all if all == rows.len() => format!("leaves_{name}_as_it_was"),
            _ => format!("effect_on_{name}"),
        },
        (Topic::Result, Some(value)) if observed == "len" && value == "0" => "is_empty".to_owned(),
        (Topic::Result, Some(value)) if observed.is_empty() => format!("is_{value}"),
        (Topic::Result, Some(value)) if observed.starts_with("has_") || observed.starts_with("is_") => {
            format!("{observed}_{value}")
        }
        (Topic::Result, Some(value)) => format!("has_{observed}_{value}"),
        (Topic::Result, None) if matches!(rows[0].view(plan), Some(View { check: Check::Gate, .. })) => {
            "succeeds".to_owned()
        }
        (Topic::Result, None) => aim.duty.clone().unwrap_or(observed),
    };
    let mut inputs = inputs.unwrap_or_default();
    inputs.dedup();
    let listed =
        spelling::inputs(&Vec::from_iter(rows.iter().map(|row| named_leaves(&row.sample.case, plan))));
    let case = match (&inputs[..], branch) {
        _ if let Some(keyword) = keyword(rows, plan) => keyword,
        (_, Some(step)) if step.is_after_a_step() => step.to_string(),
        _ if let Some(spoiled) = spoiled(rows, plan) => spoiled,
        // What the code does says more than the input that happens to show it.
        (_, branch) if aim.duty.as_ref() == Some(&outcome) => {
            branch.filter(|branch| !branch.is_a_check()).map(Situation::to_string).unwrap_or_default()
        }
        // The source's words for a case say more than a number that happens to lead there.
        ([only], Some(branch @ Situation::When(_))) if only.ends_with(|c: char| c.is_ascii_digit()) => {
            branch.to_string()
        }
        ([only], Some(branch)) if names_a_step(only) && branch.is_at_a_boundary() => branch.to_string(),
        ([only], _) => only.clone(),
        (_, Some(branch)) if branch.is_a_check() => return joined(&[&subject, &branch.to_string()]),
        (_, Some(branch)) => branch.to_string(),
        ([a, b], _) if let Some(b) = b.strip_prefix("for_") => format!("{a}_and_{b}"),
        _ if let Some(of) = enumerated(rows, plan) => format!("for_each_{of}"),
        _ if let (Topic::Error(_), Some(place)) = (topic, odd_place(rows, plan)) => format!("for_{place}"),
        _ if matches!(topic, Topic::Error(_) | Topic::Nothing)
            && call.params.len() > usize::from(call.receiver.is_some()) =>
        {
            format!(
                "for_{}_input",
                if rows.iter().all(|row| holds_text(&row.sample.case.args)) {
                    "malformed"
                } else {
                    "invalid"
                }
            )
        }
        _ if outcome.is_empty()
            && let Some(summary) = summary(call, plan) =>
        {
            summary
        }
        _ if outcome.is_empty()
            && let Some(words) = results::told_apart(&Vec::from_iter(rows.iter().map(|row| row.text()))) =>
        {
            words
        }
        // Among many values, the first is seldom the point.
        _ if let Some(listed) = listed.filter(|_| rows.len() > 1 || named_leaves(case, plan).len() <= 2) => {
            listed
        }
        // A test cannot have the name of a function that it calls.
        _ if outcome.is_empty() && subject != call.name => String::new(),
        _ if outcome.is_empty() && rows[0].text().starts_with(['"', '[']) => "output".to_owned(),
        _ if outcome.is_empty() => unnamed(rows.len()).to_owned(),
        _ => String::new(),
    };
    // `door_is_not_open`, for `door_is_open_is_false`.
    let (subject, outcome) = match outcome.as_str() {
        "is_false" if subject.contains("_is_") => (subject.replacen("_is_", "_is_not_", 1), String::new()),
        "is_true" if subject.contains("_is_") => (subject, String::new()),
        _ => (subject, outcome),
    };
    let whole = joined(&[&subject, &outcome, &case]);
    if whole.len() > MAX_NAME && !outcome.is_empty() { joined(&[&subject, &outcome]) } else { whole }
}

/// `set_limit`, if each row calls that last and then asks for `limit`.
fn own_setter<'p>(rows: &[&Row], plan: &'p Plan) -> Option<&'p str> {
    let of_row = |row: &&Row| {
        let (case, step) = (&row.sample.case, row.sample.case.steps(plan).next()?);
        let getter = &plan.probes[case.probe].call;
        let is_its_setter = step.name.strip_prefix("set_") == Some(getter.name.trim_start_matches("get_"));
        let owner = |call: &Call| plan.api.index.functions[call.function?].owner_name();
        (getter.is_getter() && is_its_setter && owner(step) == owner(getter)).then_some(step.name.as_str())
    };
    rows.iter().map(of_row).collect::<Option<Vec<_>>>()?.pop()
}

/// What its docs say that a function does.
fn summary(call: &Call, plan: &Plan) -> Option<String> {
    duty::of_docs(&plan.api.index.functions[call.function?].attrs)
}

/// For rows that look at one value: `cache_len_and_is_full_after_put`.
pub fn of_shared(rows: &[&Row], aim: &Aim, plan: &Plan) -> String {
    let case = &rows[0].sample.case;
    let call = &plan.probes[case.probe].call;
    let is_of_getters = call.is_getter() && rows.iter().any(|row| row.sample.case.probe != case.probe);
    let subject = match subject(case.probe, plan) {
        whole if is_of_getters => whole.trim_end_matches(&call.name).to_owned(),
        whole => whole,
    };
    let part = |row: &&Row| match is_of_getters {
        true => plan.probes[row.sample.case.probe].call.name.clone(),
        false => row.view(plan).map(observed).unwrap_or_default(),
    };
    let mut parts = Vec::from_iter(rows.iter().map(part).filter(|part| !part.is_empty()));
    parts.dedup();
    let read = Vec::from_iter(rows.iter().filter(|row| reads_back(row, plan)).map(part));
    let parts = match &parts[..] {
        _ if (1..=3).contains(&read.len()) => return joined(&[&subject, "reads_back", &read.join("_and_")]),
        _ if !read.is_empty() => return joined(&[&subject, READS_BACK]),
        [only] => only.clone(),
        [first, second] => format!("{first}_and_{second}"),
        _ if !is_of_getters && let Some(summary) = summary(call, plan) => summary,
        _ if rows
            .iter()
            .any(|row| is_of_getters || row.view(plan).is_some_and(|view| view.lens.ends_with(')'))) =>
        {
            "getters".to_owned()
        }
        _ => "fields".to_owned(),
    };
    let step = || aim.case.as_ref().filter(|case| case.is_after_a_step()).map(Situation::to_string);
    let case = keyword(rows, plan).or_else(step).or_else(|| condition(case, plan));
    joined(&[&subject, &parts, &case.unwrap_or_default()])
}

/// Whether it expects a value that the crate's own code wrote into its input.
fn reads_back(row: &Row, plan: &Plan) -> bool {
    let case = &row.sample.case;
    let is_expected = |value: &Value| match value {
        Value::Int(number) => crate::text::words(row.text()).any(|word| word == number.to_string()),
        Value::Text(text) => !text.is_empty() && row.text().contains(text),
        Value::Bytes(bytes) => {
            !bytes.is_empty() && row.text().contains(format!("{bytes:?}").trim_matches(['[', ']']))
        }
        _ => false,
    };
    matches!(written::origin(case, plan), Some(Origin::AsWritten))
        && case.nodes(plan).iter().any(|(.., value)| is_expected(value))
}

/// As what is parsed and then displayed does.
fn gives_back_its_input(row: &Row, plan: &Plan) -> bool {
    let nodes = row.sample.case.nodes(plan);
    let mut texts = nodes.iter().filter(|(.., value)| value.bytes().is_some());
    nodes.len() <= 2
        && matches!((texts.next(), texts.next()), (Some((.., Value::Text(text))), None) if format!("{text:?}") == row.text())
}

/// Whether the argument that a row looks at is expected to be as the test made it.
fn leaves_its_argument(row: &Row, plan: &Plan) -> bool {
    let (body, variable) = Script::new(plan, &[&row.sample.case], row.view(plan)).write();
    let expected = row.view(plan).and_then(|view| view.expectation(plan.api, row.text())).unwrap_or_default();
    let expected = expected.trim_start_matches('&').trim_end_matches("[..]");
    let binding = format!("let mut {variable} = ");
    let is_it = |statement: &String| {
        statement.strip_prefix(&binding).is_some_and(|value| match expected {
            "vec![]" | "\"\"" if value.ends_with("::new();") => true,
            _ => matches!(value.strip_prefix(expected), Some(";" | ".to_string();" | ".to_vec();")),
        })
    };
    body.statements.iter().any(is_it)
}

/// For yes on one input and no on the others: `only_for_empty`.
fn contrast(rows: &[&Row], plan: &Plan) -> Option<String> {
    let with = |answer| {
        Vec::from_iter(
            rows.iter().filter(|row| row.text() == answer).map(|row| condition(&row.sample.case, plan)),
        )
    };
    match (&with("true")[..], &with("false")[..]) {
        ([Some(yes)], [Some(no)]) if rows.len() == 2 && yes != no => Some(format!("{yes}_but_not_{no}")),
        ([own @ Some(yes)], no @ [_, ..]) if !no.contains(own) => Some(format!("only_{yes}")),
        ([None], [Some(no)]) => Some(format!("except_{no}")),
        _ => None,
    }
}

/// The getter or field that a view looks at.
fn observed(view: &View) -> String {
    let is_plumbing = |word: &&str| {
        crate::text::is_one_of(
            word,
            "to_string naive_local to_vec iter into_iter take map item collect get_ref lines nth next last \
             load lock try_lock try_read borrow unwrap",
        )
    };
    let members = view
        .lens
        .split('.')
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    let name = members.filter(|word| !is_plumbing(word) && word.starts_with(char::is_alphabetic)).last();
    name.filter(|_| !matches!(view.check, Check::Gate)).unwrap_or_default().to_owned()
}
