//! Names an error for its variant, or for the gist of its message.

use crate::search::api::Wording;
use crate::search::hunt::row::Row;
use crate::search::hunt::sample::Outcome;
use crate::search::plan::Plan;
use crate::search::shown::Shown;
use crate::text::{self, snake_case};

const MAX_WORDS: usize = 8;

/// `fails_with_too_long`, `reports_wrong_file_size`, or nothing.
pub fn of_row(row: &Row, plan: &Plan) -> Option<String> {
    let Outcome::Seen(seen) = &row.sample.outcome else { return None };
    let views = &plan.probes[row.sample.case.probe].views;
    let texts = || {
        seen.iter()
            .filter(|(view, text)| views[*view].is_of_an_error() || text.starts_with("Err("))
            .filter(|(view, text)| views[*view].expectation(plan.api, text).is_some())
            .map(|(_, text)| text.as_str())
    };
    of_texts(&Vec::from_iter([row.text()].into_iter().chain(texts())), &plan.api.wording)
}

/// From what was printed of one error. The kind of an `io::Error` says less than its message.
pub fn of_texts(texts: &[&str], wording: &Wording) -> Option<String> {
    let errors: Vec<_> = texts
        .iter()
        .filter_map(|text| Shown::parse(text))
        .map(|shown| match shown {
            Shown::Tuple("Err", mut inner) if inner.len() == 1 => inner.remove(0),
            other => other,
        })
        .collect();
    let is_vague = |name: &str| {
        name.ends_with("Error")
            || text::is_one_of(name, "Some None Os Other Custom Kind InvalidData InvalidInput")
    };
    let variant = |is_wanted: &dyn Fn(&str) -> bool| {
        let names = errors.iter().map(|error| error.io_error_kind().unwrap_or(error.name()));
        let name = names
            .filter(|name| name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric))
            .find(|name| is_wanted(name));
        // `Parse` and `Io` say where an error comes from, and `Empty` what is wrong.
        let is_a_source =
            |name: &str| text::is_one_of(name, "Parse Io IO Json Toml Yaml Http Utf8 Db Sql Config Syntax");
        name.map(|name| {
            format!("fails_with_{}{}", snake_case(name), if is_a_source(name) { "_error" } else { "" })
        })
    };
    let message = || {
        errors
            .iter()
            .filter_map(quoted)
            .filter(|text| wording.is_own(text))
            .find_map(gist)
            .map(|words| format!("reports_{words}"))
    };
    variant(&|name| !is_vague(name)).or_else(message).or_else(|| variant(&|name| name.starts_with("Invalid")))
}

fn quoted<'a>(error: &Shown<'a>) -> Option<&'a str> {
    match error {
        Shown::Quoted(text) => text.get(1..text.len() - 1),
        other => other.values().into_iter().find_map(quoted),
    }
}

/// The last clause that has a few plain words, without what is quoted or in brackets.
fn gist(message: &str) -> Option<String> {
    let outside = |text: &str, quote: &str| text.split(quote).step_by(2).collect::<String>();
    let unquoted = outside(&outside(message, "`"), "\\\"").replace("can't", "cannot").replace("n't", " not");
    let clauses = unquoted.split('(').next()?.rsplit([':', ';']);
    let words = |clause: &str| {
        let words = clause.split([',', '.']).next()?.split(" but ").next()?.split_whitespace();
        let mut words: Vec<_> = words
            .filter(|word| {
                word.chars().all(|c| c.is_ascii_alphabetic()) && !text::is_one_of(word, "a an the")
            })
            .collect();
        words.pop_if(|last| text::is_one_of(last, "at in on of for to from with"));
        (2..=MAX_WORDS).contains(&words.len()).then(|| words.join("_").to_lowercase())
    };
    clauses.into_iter().find_map(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_named_for_its_variant_or_else_its_message() {
        for (texts, name) in [
            (&["Err(TooLong(3))"][..], "fails_with_too_long"),
            (&["Err(Parse(3))"], "fails_with_parse_error"),
            (&["Kind(NotFound)"], "fails_with_not_found"),
            (&["InvalidData", r#""Wrong file size (expected 1)""#], "reports_wrong_file_size"),
            (&[r#""the path doesn't have a name""#], "reports_path_does_not_have_name"),
            (&[r#""cannot parse `a\"`: unterminated string""#], "reports_unterminated_string"),
            (&[r#""bad value at 3""#], "reports_bad_value"),
            (&["InvalidData"], "fails_with_invalid_data"),
            (&[r#""cannot parse `a: b`: expected a string, found `1`""#], "reports_expected_string"),
            (&[r#"Err(Other("protocol error; bad frame: 7"))"#], "reports_bad_frame"),
            (&["Err(ParseIntError { kind: Empty })", "\"no\""], ""),
        ] {
            let wording = Wording::new(texts.iter().copied(), String::new());
            assert_eq!(of_texts(texts, &wording).unwrap_or_default(), name);
        }
        let of_std = ["InvalidInput", r#""file name contained an unexpected NUL byte""#];
        assert_eq!(of_texts(&of_std, &Wording::default()).unwrap(), "fails_with_invalid_input");
    }
}
