//! Turns values into words that fit a test's name.

use crate::search::document::PROGRAM;
use crate::search::hunt::reduce::polish::PLACEHOLDERS;
use crate::search::plan::value::Value;
use crate::text::snake_case;

/// A longer value is described, and not spelled out.
const MAX_SPELLED: usize = 12;
/// The most words of a text, or values of a list of inputs, that a test's name spells out.
const MAX_WORDS: usize = 3;
const SIGNS: &str = "!bang \"quote #hash $dollar %percent &ampersand 'apostrophe (open_paren )close_paren *star +plus ,comma \
    -minus .dot /slash :colon ;semicolon <less_than =equals >greater_than ?question_mark @at_sign [open_bracket \\backslash \
    ]close_bracket ^caret _underscore `backtick {open_brace |bar }close_brace ~tilde";

/// The name of a character that is no letter or digit.
pub fn sign(character: char) -> Option<&'static str> {
    match character {
        ' ' => Some("space"),
        '\n' => Some("newline"),
        '\r' => Some("carriage_return"),
        '\t' => Some("tab"),
        _ => SIGNS.split(' ').find_map(|entry| entry.strip_prefix(character)),
    }
}

/// A value, where a name can hold all of it.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Bool(value) => Some(value.to_string()),
        Value::Int(value) => spelled(&value.to_string()),
        Value::Char(value) => spelled(&value.to_string()),
        Value::Text(text) => spelled(&format!("{text:?}")),
        Value::Bytes(bytes) if bytes.is_empty() => Some("empty".to_owned()),
        Value::List(items) if items.is_empty() => Some("empty".to_owned()),
        _ => None,
    }
}

/// A `Debug` text, where a name can hold all of it.
pub fn spelled(text: &str) -> Option<String> {
    let bare = text
        .strip_prefix("Some(")
        .or(text.strip_prefix("Ok("))
        .and_then(|it| it.strip_suffix(')'))
        .unwrap_or(text);
    let is_number = bare.parse::<i128>().is_ok();
    let word = bare.trim_matches('"').trim_start_matches(|c| is_number && c == '-');
    match bare {
        "\"\"" | "[]" => Some("empty".to_owned()),
        _ if PLACEHOLDERS.contains(&word) || word.starts_with("abc") => None,
        _ if word.is_empty()
            || word.len() > MAX_SPELLED
            || !word.chars().all(|c| c.is_ascii_alphanumeric()) =>
        {
            None
        }
        _ => Some(format!("{}{}", if bare.starts_with('-') { "minus_" } else { "" }, snake_case(word))),
    }
}

/// Names the rows of a test by the first value in which their inputs differ: `for_total_0_49_and_50`.
/// Each value comes with its name, which may be empty.
pub fn inputs(rows: &[Vec<(&str, &Value)>]) -> Option<String> {
    let column = |at: usize| {
        let mut words = rows.iter().map(|row| hint(row.get(at)?.1)).collect::<Option<Vec<_>>>()?;
        words.dedup();
        let (name, value) = rows[0][at];
        let name = if name.len() > 2 && value.bytes().is_none() { format!("{name}_") } else { String::new() };
        match &words[..] {
            [only] if rows.len() == 1 => Some(format!("for_{name}{only}")),
            [others @ .., last] if (2..=MAX_WORDS).contains(&words.len()) => {
                Some(format!("for_{name}{}_and_{last}", others.join("_")))
            }
            _ => None,
        }
    };
    (0..rows.first()?.len()).find_map(column)
}

/// Enough of a value to find its row by: a short text, with its signs where it has only one word.
fn hint(value: &Value) -> Option<String> {
    let text = match (scalar(value), value) {
        (Some(whole), _) => return Some(whole),
        (_, Value::Char(character)) => character.to_string(),
        _ => str::from_utf8(value.bytes()?).ok()?.replace("()", " parens ").trim_end().to_owned(),
    };
    let is_sign = |c: char| !c.is_ascii_alphanumeric();
    let words = Vec::from_iter(text.split(is_sign).filter(|word| !word.is_empty()));
    if words.iter().any(|word| word.len() > MAX_SPELLED || word.starts_with("abc")) {
        return None;
    }
    let pieces = text.split_inclusive(is_sign).flat_map(|piece| {
        let word = piece.trim_end_matches(is_sign);
        [Some(word).filter(|word| !word.is_empty()), piece[word.len()..].chars().next().and_then(sign)]
    });
    let mut pieces = if words.len() > 1 { words } else { pieces.flatten().collect() };
    pieces.retain(|piece| !PLACEHOLDERS.contains(piece) && *piece != PROGRAM);
    (1..=MAX_WORDS).contains(&pieces.len()).then(|| pieces.join("_").to_lowercase())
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
    fn rows_are_named_by_the_value_in_which_they_differ() {
        let named = |rows: &[Value]| {
            let same = Value::Int(7);
            let row = |value| {
                if rows.len() > 1 { vec![("", &same), ("total", value)] } else { vec![("total", value)] }
            };
            inputs(&Vec::from_iter(rows.iter().map(row))).unwrap_or_default()
        };
        let text = |text: &str| Value::Text(text.to_owned());
        assert_eq!(named(&[text("cfg(unix)")]), "for_cfg_unix");
        assert_eq!(named(&[text(")"), text("cfg()")]), "for_close_paren_and_cfg_parens");
        assert_eq!(named(&[text("a#")]), "for_a_hash");
        assert_eq!(named(&[0, 49, 50].map(Value::Int)), "for_total_0_49_and_50");
        assert_eq!(named(&[-1, 0, 1, 2].map(Value::Int)), "");
        assert_eq!(named(&[text("!<arch> 0 0 644")]) + &named(&[text("foo")]), "");
        assert_eq!(named(&[text("é"), text("ü")]), "");
    }
}
