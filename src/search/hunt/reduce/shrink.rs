//! Simpler versions of an input.

use super::lines::{LONG_TEXT, without_lines, without_words};
use crate::search::document::Document;
use crate::search::hunt::inputs::scalars::tokens;
use crate::search::plan::value::{Case, Value};
use crate::search::plan::{Form, KindId, Plan, familiar};

/// All that are one step simpler, the simplest first.
pub fn simpler(case: &Case, plan: &Plan) -> Vec<Case> {
    let nodes = case.nodes(plan);
    let mut cases = Vec::new();
    for (route, kind, value) in &nodes {
        let inside = nodes.iter().filter(|(other, ..)| other.starts_with(route) && other != route);
        let mut parts: Vec<_> = inside.collect();
        // A step's own arguments come before those of the steps inside its receiver.
        parts.sort_by_key(|(other, ..)| other[route.len()] == 0 && other.len() > route.len() + 1);
        let parts: Vec<_> = parts.into_iter().map(|(_, kind, part)| (*kind, *part)).collect();
        let inside = parts.iter().filter(|(same, _)| same == kind).map(|(_, part)| (*part).clone());
        let twins: Vec<_> = nodes
            .iter()
            .filter(|(other, same, twin)| same == kind && twin == value && other != route)
            .collect();
        for new in inside.chain(of_value(value, *kind, &parts, plan)) {
            // Values that are equal often have to stay so.
            if (1..6).contains(&twins.len()) {
                cases.push(
                    twins
                        .iter()
                        .fold(case.with(route, new.clone()), |case, (twin, ..)| case.with(twin, new.clone())),
                );
            }
            cases.push(case.with(route, new));
        }
    }
    let texts: Vec<_> = nodes.iter().filter(|(.., value)| matches!(value, Value::Text(_))).collect();
    if let [(first, _, Value::Text(a)), (second, _, Value::Text(b))] = texts[..] {
        let both = |change: &dyn Fn(&str) -> String| {
            case.with(first, Value::Text(change(a))).with(second, Value::Text(change(b)))
        };
        for c in a.chars().filter(|c| b.contains(*c)) {
            cases.extend(["", "a", "b", "c"].map(|new| both(&|text| text.replace(c, new))));
        }
    }
    cases.extend(unwrapped_in_pairs(case, plan).into_iter().chain(with_an_item_moved_out(case, plan)));
    let size = case.size(plan);
    let mut sized: Vec<_> =
        cases.into_iter().map(|case| (case.size(plan), case)).filter(|(own, _)| *own < size).collect();
    sized.sort();
    sized.dedup();
    sized.into_iter().map(|(_, case)| case).collect()
}

/// Two values that are compared must keep one shape, so both lose a layer: `1, 2` for `[1], [2]`.
fn unwrapped_in_pairs(case: &Case, plan: &Plan) -> Vec<Case> {
    let (nodes, mut cases) = (case.nodes(plan), Vec::new());
    for (at, (first, kind, a)) in nodes.iter().enumerate() {
        for (second, _, b) in nodes[at + 1..].iter().filter(|(route, ..)| !route.starts_with(first)) {
            if let (Value::Made(maker, own), Value::Made(same, other)) = (a, b)
                && maker == same
            {
                let layers = (0..own.len()).filter(|child| plan.makers[*maker].args[*child] == *kind);
                cases
                    .extend(layers.map(|child| {
                        case.with(first, own[child].clone()).with(second, other[child].clone())
                    }));
            }
        }
    }
    cases
}

/// Without an item of a list, but with a value of that item as another argument. A command that only sets up
/// the state for the next one is then spared.
fn with_an_item_moved_out(case: &Case, plan: &Plan) -> Vec<Case> {
    let (nodes, mut cases) = (case.nodes(plan), Vec::new());
    for (list, kind, value) in &nodes {
        let (Value::List(items), Form::List(_, None)) = (value, plan.kinds[*kind].form) else { continue };
        for (inner, kind, moved) in
            nodes.iter().filter(|(route, ..)| route.len() > list.len() && route.starts_with(list))
        {
            let item = inner[list.len()];
            let rest = Value::List([&items[..item], &items[item + 1..]].concat());
            // An argument, or what one borrows.
            let others = nodes
                .iter()
                .filter(|(route, same, _)| same == kind && route.len() <= 2 && route[0] != list[0]);
            cases.extend(
                others.map(|(route, ..)| case.with(list, rest.clone()).with(route, (*moved).clone())),
            );
        }
    }
    cases
}

/// Each call that makes one of its values, as an input by itself.
pub fn inner_calls(case: &Case, plan: &Plan) -> Vec<Case> {
    let alone = |value: &Value| {
        let Value::Made(maker, args) = value else { return None };
        let maker = &plan.makers[*maker];
        let probe = plan.probes.iter().position(|probe| {
            probe.exposure.is_some() && probe.call.code == maker.call.code && probe.args == maker.args
        })?;
        Some(Case { probe, args: args.clone() })
    };
    case.nodes(plan).into_iter().filter_map(|(.., value)| alone(value)).collect()
}

/// `parts` are all the values inside it.
fn of_value(value: &Value, kind: KindId, parts: &[(KindId, &Value)], plan: &Plan) -> Vec<Value> {
    let of_document = value
        .bytes()
        .and_then(Document::parse)
        .into_iter()
        .flat_map(|document| [vec![document.clone()], document.simpler()].concat());
    let of_document = of_document.filter_map(|document| value.with_bytes(document.text()));
    of_document.chain(of_plain_value(value, kind, parts, plan)).collect()
}

fn of_plain_value(value: &Value, kind: KindId, parts: &[(KindId, &Value)], plan: &Plan) -> Vec<Value> {
    match (value, plan.kinds[kind].form) {
        // A long text is more easily read as the one that it comes from than as a short one of filler.
        _ if let Some(text) = value.bytes().filter(|text| text.len() > LONG_TEXT)
            && let Some(model) = plan.familiar.model(text) =>
        {
            let starts = (1..8).map(|eighths| text[..text.len() * eighths / 8].to_vec());
            let lines = Vec::from_iter(text.split_inclusive(|byte| *byte == b'\n'));
            // A record often has a head and a body.
            let without_two = (2..=lines.len()).map(|end| [&lines[..end - 2], &lines[end..]].concat());
            let fewer =
                without_two.map(|lines| lines.concat()).chain(without_lines(text)).chain(without_words(text));
            let all = familiar::nearer(model, text).into_iter().chain(starts).chain(fewer);
            all.filter_map(|bytes| value.with_bytes(bytes)).collect()
        }
        (Value::Bool(_), _) => vec![Value::Bool(false)],
        (Value::Char(_), _) => ['a', 'b', 'A', ' ', 'é'].map(Value::Char).into(),
        (Value::Int(value), Form::Int(int)) => of_integer(*value)
            .into_iter()
            .chain([int.max])
            .filter(|value| (int.min..=int.max).contains(value))
            .map(Value::Int)
            .collect(),
        (Value::Float(bits), _) => {
            let value = f64::from_bits(*bits);
            let rounded = (0..3).map(|digits| format!("{value:.digits$e}").parse().unwrap_or(0.0));
            rounded
                .chain([0.0, 1.0, 2.0, 0.5, -1.0, value.abs(), value.trunc()])
                .map(|value: f64| Value::Float(value.to_bits()))
                .collect()
        }
        (Value::Text(text), _) => {
            let chars: Vec<_> = text.chars().collect();
            let shorter = without_parts(&chars).into_iter().map(String::from_iter);
            let plainer = chars
                .iter()
                .flat_map(|c| {
                    ["a", "b", "0", "1", "é"].map(|new| [text.replacen(*c, new, 1), text.replace(*c, new)])
                })
                .flatten();
            shorter
                .chain(plainer)
                .chain(of_tokens(text.as_bytes()).into_iter().filter_map(|text| String::from_utf8(text).ok()))
                .map(Value::Text)
                .collect()
        }
        (Value::Bytes(bytes), _) => {
            let plainer = (0..bytes.len())
                .flat_map(|at| [b'a', b'0', 0].map(|new| [&bytes[..at], &[new], &bytes[at + 1..]].concat()));
            without_parts(bytes)
                .into_iter()
                .chain(plainer)
                .chain(of_tokens(bytes))
                .chain([vec![b'a'; bytes.len()]])
                .map(Value::Bytes)
                .collect()
        }
        (Value::List(items), Form::List(_, None)) => {
            without_parts(items).into_iter().map(Value::List).collect()
        }
        // Another maker, with such parts of the value as fit it, and the simplest number or text where it lacks one.
        (Value::Made(..), _) => {
            let one = |kind: &KindId| match plan.kinds[*kind].form {
                Form::Int(int) => Some(Value::Int(1.clamp(int.min, int.max))),
                Form::Text => Some(Value::Text("a".to_owned())),
                Form::Bytes => Some(Value::Bytes(Vec::new())),
                _ => None,
            };
            let with = |maker: &usize| {
                let mut used = Vec::new();
                let mut take = |kind: &KindId| {
                    let fitting = || parts.iter().enumerate().filter(|(_, (own, _))| own == kind);
                    let (at, (_, part)) =
                        fitting().find(|(at, _)| !used.contains(at)).or_else(|| fitting().next())?;
                    used.push(at);
                    Some((*part).clone())
                };
                Some(Value::Made(
                    *maker,
                    plan.makers[*maker]
                        .args
                        .iter()
                        .map(|kind| take(kind).or_else(|| one(kind)))
                        .collect::<Option<_>>()?,
                ))
            };
            plan.kinds[kind].makers.iter().filter_map(with).chain(one(&kind)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn of_integer(value: i128) -> Vec<i128> {
    let units = (1..38).map(|power| 10_i128.pow(power)).take_while(|unit| *unit <= value.saturating_abs());
    let rounded = units.flat_map(|unit| {
        [value - value % unit, (value - value % unit).saturating_add(unit), value % unit, unit]
    });
    rounded
        .chain([0, 1, 2, 3, -1, value / 2, value / 10, value.saturating_abs(), value - value.signum()])
        .collect()
}

/// Without one or two tokens, and with each number simpler.
fn of_tokens(text: &[u8]) -> Vec<Vec<u8>> {
    let (all, mut texts) = (tokens(text), Vec::new());
    for (at, token) in all.iter().enumerate() {
        let with = |end: usize, new: &[u8]| [&text[..token.start], new, &text[end..]].concat();
        texts.extend(all[at..].iter().take(4).map(|last| with(last.end, b"")));
        let numbers =
            String::from_utf8_lossy(&text[token.clone()]).parse().map(of_integer).unwrap_or_default();
        for number in numbers.into_iter().filter(|number| *number >= 0) {
            texts.extend(
                [0, token.len()].map(|width| with(token.end, format!("{number:0width$}").as_bytes())),
            );
        }
    }
    texts
}

/// Without each half, each quarter and so on, down to each item.
pub fn without_parts<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let sizes = std::iter::successors(Some(items.len()), |size| (*size > 1).then(|| size.div_ceil(2)))
        .filter(|size| *size > 0);
    let parts = sizes.flat_map(|size| {
        (0..items.len()).step_by(size).map(move |start| start..items.len().min(start + size))
    });
    parts.map(|part| [&items[..part.start], &items[part.end..]].concat()).collect()
}
