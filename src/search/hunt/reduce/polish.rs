//! Versions of an input with ordinary values in the place of filler: `set("section", "key", 3)` for `set("", "", 1)`.
//!
//! No result is a candidate of itself again, so trying them in turn comes to an end.

use crate::search::api::calls::Param;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::plan::value::{Case, Route, Value};
use crate::search::plan::{Form, Kind, Plan};
use crate::text::is_one_of;

pub const PLACEHOLDERS: [&str; 4] = ["foo", "bar", "baz", "qux"];
const NUMBERS: [i128; 5] = [2, 3, 5, 7, 10];
const HUGE: i128 = i32::MAX as i128;
/// A longer text is more likely to be meant as it is.
const SHORT_TEXT: usize = 24;
/// So many of one letter or digit are there only for their number.
const SHORTEST_RUN: usize = 4;

/// What to put in the place of the text at the end of a route, if anything.
type TextChange<'a> = dyn Fn(&Route, &[u8]) -> Option<Vec<u8>> + 'a;

/// The best first.
pub fn plainer(case: &Case, plan: &Plan) -> Vec<Case> {
    let nodes = case.nodes(plan);
    let texts = Vec::from_iter(nodes.iter().filter_map(|(route, _, value)| Some((route, value.bytes()?))));
    let with_texts = |change: &TextChange| {
        let changed = nodes
            .iter()
            .filter_map(|(route, _, old)| Some((route, old.with_bytes(change(route, old.bytes()?)?)?)));
        changed.fold(case.clone(), |case, (route, new)| case.with(route, new))
    };
    let is_made_up = |text: &[u8]| text.len() < 3 || !plan.familiar.has(text);
    let mut all = Vec::new();
    if plan.probes[case.probe].template.is_some() {
        // What its author wrote stays.
        for (own, text) in texts.iter().filter(|(_, text)| is_made_up(text) && !is_plain(text)) {
            let whole = (SHORTEST_RUN..=SHORT_TEXT).contains(&text.len()).then(|| alphabet(b'a', text.len()));
            all.push(with_texts(&|_, other| whole.clone().filter(|_| other == *text)));
            all.push(with_texts(&|route, other| (route == *own).then(|| without_runs(other))));
        }
    } else {
        let is_used =
            |word: &&str| texts.iter().any(|(_, text)| text.windows(3).any(|it| it == word.as_bytes()));
        let word = PLACEHOLDERS.into_iter().find(|word| !is_used(word)).unwrap_or(PLACEHOLDERS[0]).as_bytes();
        for (own, text) in texts.iter().filter(|(_, text)| text.len() <= SHORT_TEXT && !is_plain(text)) {
            let param = case.param_at(own, plan);
            // A reader, a writer or a buffer is best left empty.
            if text.is_empty()
                && (matches!(param.ty, Ty::Mut(_)) || (param.is_ambiguous && !holds_text(&param.ty)))
            {
                continue;
            }
            // With one text, its name says nothing that the call does not.
            let name = name_for(param).filter(|_| texts.len() > 1).map(str::as_bytes);
            let as_long = Some(alphabet(b'a', text.len())).filter(|_| text.len() >= SHORTEST_RUN);
            for new in name.into_iter().chain([word]).chain(as_long.as_deref()) {
                // It may be there for its case.
                let new = if text.first().is_some_and(u8::is_ascii_uppercase) {
                    &new.to_ascii_uppercase()
                } else {
                    new
                };
                let is_twin = |route: &Route, other: &[u8]| {
                    other == *text && case.param_at(route, plan).name == param.name
                };
                all.push(with_texts(&|route, other| is_twin(route, other).then(|| new.to_vec())));
                all.push(with_texts(&|_, other| (other == *text).then(|| new.to_vec())));
                all.push(with_texts(&|_, other| Some(with_other_word(other, text, new))));
            }
        }
        // A key and the pointer to it: `""` and `"/"`.
        let is_open = |text: &[u8]| matches!(text, [] | [b'/' | b'.']);
        if texts.iter().any(|(_, text)| is_open(text) && !text.is_empty()) {
            all.push(with_texts(&|_, text| is_open(text).then(|| [text, word].concat())));
        }
        for letter in *b"ab" {
            let is_short = |text: &[u8]| text.len() <= SHORT_TEXT && is_made_up(text);
            all.push(with_texts(&|_, text| is_short(text).then(|| with_word(text, letter, word))));
        }
        all.push(with_texts(&|_, text| is_made_up(text).then(|| without_runs(text))));
        all.push(with_texts(&|_, text| is_made_up(text).then(|| without_padding(text))));
        all.extend(with_distinct_numbers(case, plan));
        all.extend(without_empty_values(case, plan));
        all.extend(with_largest_numbers(case, plan));
    }
    all.push(with_texts(&|_, text| is_made_up(text).then(|| with_brackets_closed(text))));
    all.push(with_texts(&|_, text| is_odd_blank(text).then(|| b" ".to_vec())));
    all.retain(|other| other != case);
    all.dedup();
    all
}

/// Whether it is a word or a name, or holds a placeholder. Every replacement is, so none is replaced in turn.
fn is_plain(text: &[u8]) -> bool {
    let is_in_one_case =
        |is_letter: fn(&u8) -> bool| text.iter().all(|byte| is_letter(byte) || *byte == b'_');
    let lowercase = text.to_ascii_lowercase();
    PLACEHOLDERS.iter().any(|word| lowercase.windows(3).any(|it| it == word.as_bytes()))
        || (text.len() > 2
            && text.iter().any(|byte| *byte != text[0])
            && (is_in_one_case(u8::is_ascii_lowercase) || is_in_one_case(u8::is_ascii_uppercase)))
}

/// Whether it is only white space, of a kind that needs an escape.
fn is_odd_blank(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(|byte| b"\t\r\x0b\x0c".contains(byte))
}

/// Its name, if that would make a good value for it.
fn name_for(param: &Param) -> Option<&str> {
    let name = param.name.as_str();
    Some(name).filter(|_| is_plain(name.as_bytes()) && !is_one_of(name, "other rhs lhs content bytes doc"))
}

fn holds_text(ty: &Ty) -> bool {
    matches!(ty, Ty::Str | Ty::Std(Std::String, _)) || ty.parts().iter().any(holds_text)
}

/// Equal numbers hide which of them a result comes from.
fn with_distinct_numbers(case: &Case, plan: &Plan) -> Vec<Case> {
    let nodes = case.nodes(plan);
    let count = |value: &Value| nodes.iter().filter(|(.., other)| *other == value).count();
    let unused =
        Vec::from_iter(NUMBERS.into_iter().filter(|number| count(&Value::Int(*number)) == 0).take(2));
    let mut all = Vec::new();
    for (route, kind, value) in nodes.iter().rev() {
        if let (Value::Int(0 | 1), Form::Int(int)) = (value, plan.kinds[*kind].form)
            && count(value) > 1
        {
            let fitting = unused.iter().filter(|number| **number <= int.max);
            all.extend(fitting.map(|number| case.with(route, Value::Int(*number))));
        }
    }
    all
}

/// `u64::MAX` for a number that is only there to be huge.
fn with_largest_numbers(case: &Case, plan: &Plan) -> Vec<Case> {
    let largest = |(route, kind, value): (Route, usize, &Value)| match (value, plan.kinds[kind].form) {
        (Value::Int(number), Form::Int(int)) if *number >= HUGE => {
            Some(case.with(&route, Value::Int(int.max)))
        }
        _ => None,
    };
    case.nodes(plan).into_iter().filter_map(largest).collect()
}

/// `sqrt(7)` for `sqrt(7`.
fn with_brackets_closed(text: &[u8]) -> Vec<u8> {
    let mut closers = Vec::new();
    for byte in text {
        match b"([{".iter().position(|opener| opener == byte) {
            Some(kind) => closers.push(b")]}"[kind]),
            None => _ = closers.pop_if(|closer| closer == byte),
        }
    }
    text.iter().copied().chain(closers.into_iter().rev()).collect()
}

/// `Bytes::from("value")` for `Bytes::default()`.
fn without_empty_values(case: &Case, plan: &Plan) -> Vec<Case> {
    let mut all = Vec::new();
    for (route, kind, value) in case.nodes(plan) {
        let Kind { ty: Ty::Foreign(..), makers, .. } = &plan.kinds[kind] else { continue };
        if !matches!(value, Value::Made(maker, _) if plan.makers[*maker].call.is_default()) {
            continue;
        }
        let takes_a_text = |maker: &&usize| matches!(plan.makers[**maker].args[..], [only] if plan.kinds[only].form == Form::Text);
        let name = name_for(case.param_at(&route, plan)).unwrap_or(PLACEHOLDERS[0]);
        let named =
            |maker: &usize| case.with(&route, Value::Made(*maker, vec![Value::Text(name.to_owned())]));
        all.extend(makers.iter().filter(takes_a_text).map(named));
    }
    all
}

/// With a word wherever this letter stands alone.
fn with_word(text: &[u8], letter: u8, word: &[u8]) -> Vec<u8> {
    let is_alone = |at: usize| {
        [at.wrapping_sub(1), at + 1].iter().all(|at| !text.get(*at).is_some_and(u8::is_ascii_alphanumeric))
    };
    let piece =
        |(at, byte): (usize, &u8)| if *byte == letter && is_alone(at) { word.to_vec() } else { vec![*byte] };
    text.iter().enumerate().flat_map(piece).collect()
}

/// With `new` wherever `old` stands between spaces or quotes, as in a command line or a document.
fn with_other_word(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let is_edge = |byte: &u8| b" \"".contains(byte);
    let piece = |piece: &[u8]| match piece.strip_prefix(old) {
        Some(end) if !old.is_empty() && end.iter().all(is_edge) => [new, end].concat(),
        _ => piece.to_vec(),
    };
    text.split_inclusive(is_edge).flat_map(piece).collect()
}

fn is_run(run: &[u8]) -> bool {
    run.len() >= SHORTEST_RUN && matches!(run[0], b'a' | b'x' | b'1')
}

/// `abcde` for `aaaaa`, and `12345` for `11111`.
fn without_runs(text: &[u8]) -> Vec<u8> {
    let runs = text.chunk_by(|a, b| a == b);
    runs.flat_map(|run| if is_run(run) { alphabet(run[0], run.len()) } else { run.to_vec() }).collect()
}

/// With one space for each run of them, and none at the start of a line.
fn without_padding(text: &[u8]) -> Vec<u8> {
    let is_padding = |at: &usize| text[*at] == b' ' && (*at == 0 || b" \n".contains(&text[at - 1]));
    (0..text.len()).filter(|at| !is_padding(at)).map(|at| text[at]).collect()
}

/// Digits if `like` is one, and otherwise letters.
fn alphabet(like: u8, length: usize) -> Vec<u8> {
    let all: &[u8] = if like.is_ascii_digit() { b"1234567890" } else { b"abcdefghijklmnopqrstuvwxyz" };
    all.iter().copied().cycle().take(length).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_left_alone_and_filler_is_not() {
        let plain = ["unix", "max_size", "KEY", "/foo", "", "b", "aaa", "Ok(None)", "\n"]
            .map(|text| is_plain(text.as_bytes()));
        assert_eq!(plain, [true, true, true, true, false, false, false, false, false]);
    }

    #[test]
    fn brackets_that_shrinking_left_open_are_closed_in_order() {
        assert_eq!(with_brackets_closed(b"f([g(1), {2"), b"f([g(1), {2}])");
        assert_eq!(with_brackets_closed(b"a) (b)"), b"a) (b)");
    }

    #[test]
    fn filler_keeps_its_length_and_a_lone_letter_becomes_a_word() {
        assert_eq!(without_runs(b"id=aaaaaa  0000 11111 aaa"), b"id=abcdef  0000 12345 aaa");
        assert_eq!(without_padding(b"  host   a\n    port 1"), b"host a\nport 1");
        assert_eq!(with_word(b"all(a, b)=a $a1", b'a', b"foo"), b"all(foo, b)=foo $a1");
        assert_eq!(with_other_word(b"add 1 10 \"1\" 1", b"1", b"foo"), b"add foo 10 \"foo\" foo");
    }
}
