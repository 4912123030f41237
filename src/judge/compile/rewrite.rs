//! What a mutant's text takes away, which tells whether it can draw a lint on unused code.

use crate::mutate::{MutantRef, MutantSet};
use crate::text;

#[derive(Clone, Copy)]
pub struct Rewrite<'a> {
    original: &'a str,
    replacement: &'a str,
}

impl<'a> Rewrite<'a> {
    pub fn of(set: &'a MutantSet, at: MutantRef) -> Self {
        let (source, mutant) = (&set.modules[at.module].source.text, &set[at]);
        Self { original: &source[mutant.span.clone()], replacement: &mutant.replacement }
    }

    /// The names and keywords that the replacement holds less often than the original does.
    pub fn dropped_words(self) -> Vec<&'a str> {
        let mut dropped = Vec::from_iter(words(self.original));
        for kept in words(self.replacement) {
            dropped.iter().position(|word| *word == kept).map(|place| dropped.swap_remove(place));
        }
        dropped
    }

    /// Whether it only computes another value from the same names.
    pub fn keeps_all_in_use(self) -> bool {
        let has_structure = |code: &str| {
            [";", "{", "?", " = ", "&mut"].iter().any(|mark| code.contains(mark))
                || words(code)
                    .any(|word| text::is_one_of(word, "return break continue panic unreachable todo"))
        };
        let may_draw_a_lint = self.replacement.is_empty()
            || has_structure(self.original)
            || has_structure(self.replacement)
            || syn::parse_str::<syn::ExprParen>(self.replacement).is_ok();
        !may_draw_a_lint && self.dropped_words().iter().all(|word| ["true", "false"].contains(word))
    }
}

/// Names and keywords, those in a format string too. A number counts where it names a tuple's field.
fn words(code: &str) -> impl Iterator<Item = &str> {
    let is_number = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
    text::words(code).filter(move |word| !is_number(word) || code.contains(&format!(".{word}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_other_operators_and_literals_keep_all_in_use() {
        for (original, replacement, keeps) in [
            ("i + 1", "(i) * (2)", true),
            ("true", "false", true),
            ("n > 0", "true", false),
            ("pair.0", "pair.1", false),
            ("a + a", "a", false),
            ("\"{n}\"", "\"\"", false),
            ("total += n", "total = n", false),
            ("next()?", "next()", false),
            ("n", "return n", false),
            ("n", "(n + 1)", false),
        ] {
            assert_eq!(Rewrite { original, replacement }.keeps_all_in_use(), keeps, "{original}");
        }
    }
}
