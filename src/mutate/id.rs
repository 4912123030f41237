//! A mutant's id, and the shorter forms that people type.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ID_DIGITS;
use crate::error::usage;
use crate::text;

/// The fewest digits that are shown, and that are taken. Both are git's.
const SHOWN_DIGITS: usize = 7;
const TYPED_DIGITS: usize = 4;

/// Made from file, item, operator and text, so that it outlives edits elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct MutantId(pub String);

/// Survivors that a person has judged, each with the reason.
pub type Accepted = BTreeMap<MutantId, String>;

impl MutantId {
    /// Another tool's may be any text.
    pub fn is_ours(&self) -> bool {
        self.0.len() == ID_DIGITS && self.0.bytes().all(|digit| digit.is_ascii_hexdigit())
    }

    /// For prompts: ours as it is, and in the same form for another tool's.
    pub fn short(&self) -> String {
        if self.is_ours() { self.0.clone() } else { text::sha256(&self.0)[..ID_DIGITS].to_owned() }
    }

    /// The id that is `typed`, or the only one that starts with it. The brackets that a screen shows may come along.
    pub fn meant_by<'i>(typed: &str, ids: impl IntoIterator<Item = &'i Self>) -> Result<Option<&'i Self>> {
        let start = typed.trim().trim_matches(['[', ']']).to_lowercase();
        let starts = |id: &Self| start.len() >= TYPED_DIGITS && id.is_ours() && id.0.starts_with(&start);
        let fitting = BTreeSet::from_iter(ids.into_iter().filter(|id| id.0 == typed || starts(id)));
        if fitting.len() > 1 {
            let all = Vec::from_iter(fitting.iter().map(|id| id.0.as_str())).join(", ");
            usage!("`{typed}` is the start of several ids: {all}. Give more digits.");
        }
        Ok(fitting.first().copied())
    }

    /// How many digits tell all of these apart.
    pub fn digits_for<'i>(ids: impl IntoIterator<Item = &'i Self>) -> usize {
        let sorted = Vec::from_iter(BTreeSet::from_iter(ids.into_iter().filter(|id| id.is_ours())));
        let shared =
            |pair: &[&Self]| pair[0].0.bytes().zip(pair[1].0.bytes()).take_while(|(a, b)| a == b).count();
        sorted.windows(2).map(|pair| shared(pair) + 1).fold(SHOWN_DIGITS, usize::max)
    }

    pub fn abbreviated(&self, digits: usize) -> &str {
        if self.is_ours() { &self.0[..digits] } else { &self.0 }
    }
}

impl fmt::Display for MutantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_be_cut_as_far_as_it_stays_the_only_one() {
        let ids =
            ["0123456789ab", "01234567ffff", "abcdef012345", "src/a.rs:1: X"].map(|id| MutantId(id.into()));
        let meant = |typed| MutantId::meant_by(typed, &ids).map_err(|error| error.to_string());
        for (typed, index) in [("abcd", 2), ("[ABCDEF012345] ", 2), ("012345678", 0), ("src/a.rs:1: X", 3)] {
            assert_eq!(meant(typed), Ok(Some(&ids[index])), "{typed}");
        }
        for typed in ["abc", "", "src/", "abcde0"] {
            assert_eq!(meant(typed), Ok(None), "{typed}");
        }
        assert!(meant("0123").unwrap_err().contains("0123456789ab, 01234567ffff"));
        assert_eq!([&ids[..], &ids[1..]].map(MutantId::digits_for), [9, 7]);
        assert_eq!([ids[2].abbreviated(7), ids[3].abbreviated(7)], ["abcdef0", "src/a.rs:1: X"]);
    }
}
