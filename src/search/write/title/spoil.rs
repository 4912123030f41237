//! Says how a test's input differs from the example that it was made from.

use super::spelling::sign;
use crate::search::hunt::reduce::polish::PLACEHOLDERS;
use crate::search::plan::familiar::common_ends;

/// A shorter text fits a name as it is, or is read at a glance.
const SHORTEST: usize = 16;
const LONGEST_WORD: usize = 16;

/// `for_truncated_input`, `without_colon`, `with_background`. None unless one thing is spoiled.
pub fn words(example: &[u8], text: &[u8]) -> Option<String> {
    if example.len() < SHORTEST {
        return None;
    }
    let (start, end) = common_ends(example, text);
    let (was, is) = (&example[start..example.len() - end], &text[start..text.len() - end]);
    let sign_of = |byte: &u8| sign(char::from(*byte));
    match (was, is) {
        _ if example.is_ascii() && !text.is_ascii() => {
            Some(format!("for_{}_input", if str::from_utf8(text).is_ok() { "non_ascii" } else { "non_utf8" }))
        }
        ([lost], []) if let Some(sign) = sign_of(lost) => Some(format!("without_{sign}")),
        ([], [added]) if let Some(sign) = sign_of(added) => Some(format!("with_extra_{sign}")),
        // Whole lines are left out only to make the input shorter.
        ([next, ..], []) if end == 0 && !text.is_empty() && *next != b'\n' && !text.ends_with(b"\n") => {
            Some("for_truncated_input".to_owned())
        }
        _ => new_word(example, text).map(|word| format!("with_{word}")),
    }
}

/// The only word that the example lacks, if it is no garbled form of one that the example has.
fn new_word(example: &[u8], text: &[u8]) -> Option<String> {
    let (example, text) = (str::from_utf8(example).ok()?, str::from_utf8(text).ok()?);
    let known = Vec::from_iter(crate::text::words(example));
    let new = Vec::from_iter(crate::text::words(text).filter(|word| !known.contains(word)));
    let [word] = new[..] else { return None };
    let is_garbled = known.iter().any(|old| old.contains(word) || strsim::levenshtein(old, word) <= 2);
    let is_a_word = (3..=LONGEST_WORD).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphabetic());
    (is_a_word && !is_garbled && !PLACEHOLDERS.contains(&word)).then(|| word.to_lowercase())
}

/// The words that all of them share.
pub fn of_all(each: impl Iterator<Item = Option<String>>) -> Option<String> {
    each.reduce(|first, next| first.filter(|first| next.as_ref() == Some(first)))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_one_thing_that_is_spoiled_gives_the_words() {
        let example = "color: red\nweight: bold\n";
        for (text, expected) in [
            (&b"color: red\nweight: bo"[..], "for_truncated_input"),
            (b"color: red\nweight bold\n", "without_colon"),
            (b"color: #red\nweight: bold\n", "with_extra_hash"),
            (b"color: r\xffd\nweight: bold\n", "for_non_utf8_input"),
            ("color: réd\n".as_bytes(), "for_non_ascii_input"),
            (b"background: red\n", "with_background"),
            (b"colr: red\nweight: bold\n", ""),
            (b"color: foo\nweight: bold\n", ""),
            (b"color: red\n", ""),
            (example.as_bytes(), ""),
        ] {
            assert_eq!(words(example.as_bytes(), text).unwrap_or_default(), expected, "{text:?}");
        }
        assert_eq!(words(b"a: b", b"a b"), None);
    }
}
