//! Names a test for what its rows give, where neither the source nor the inputs have words for it.

use std::collections::BTreeSet;

use crate::search::hunt::reduce::polish::PLACEHOLDERS;
use crate::text::{is_one_of, snake_case};

const MAX_NAMED: usize = 3;
const LONGEST_WORD: usize = 16;

/// `gives_weeks_and_years`, by a word of each result that no other has. `texts` are the results' `Debug` texts.
pub fn told_apart(texts: &[&str]) -> Option<String> {
    let own_word = |text: &&str| {
        let is_its_own =
            |word: &&str| texts.iter().all(|other| other == text || !words(other).contains(word));
        words(text).into_iter().find(is_its_own).map(snake_case)
    };
    // Words with an escape before them would come out garbled.
    let is_plain = texts.iter().all(|text| !text.contains('\\'));
    let mut seen = BTreeSet::new();
    let mut all = texts.iter().map(own_word).collect::<Option<Vec<_>>>().filter(|_| is_plain)?;
    all.retain(|word| seen.insert(word.clone()));
    match &all[..] {
        [others @ .., last] if (1..MAX_NAMED).contains(&others.len()) => {
            Some(format!("gives_{}_and_{last}", others.join("_")))
        }
        _ => None,
    }
}

/// Those that would say something in a name.
fn words(text: &str) -> Vec<&str> {
    let says_something = |word: &&str| {
        (3..=LONGEST_WORD).contains(&word.len())
            && !PLACEHOLDERS.contains(&word.to_lowercase().as_str())
            && !is_one_of(word, "Some true false")
            && !word.starts_with("abc")
    };
    text.split(|c: char| !c.is_ascii_alphabetic()).filter(says_something).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_result_gives_the_word_that_sets_it_apart() {
        for (texts, name) in [
            (&[r#""7 weeks ago""#, r#""2 years ago""#][..], "gives_weeks_and_years"),
            (&["Some(HalfOp)", "None", "Some(Voice)"], "gives_half_op_none_and_voice"),
            (&["One", "Two", "Six", "Ten"], ""),
            (&[r#""foo""#, r#""ago""#], ""),
            (&["1", "2"], ""),
        ] {
            assert_eq!(told_apart(texts).unwrap_or_default(), name);
        }
    }
}
