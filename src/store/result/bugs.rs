//! Suspected bugs, and the order in which they deserve attention.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mutate::MutantId;

/// In the order in which they deserve attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BugCause {
    /// The project's own code panicked.
    Panic,
    /// The test did not end, or took its process down.
    Crash,
    /// A value that was parsed does not come back when it is displayed and parsed again.
    RoundTrip,
    /// An iterator gives more or fewer items than its `size_hint` allows.
    SizeHint,
    /// Only the test's own assertion failed, so either the test or the code is wrong.
    Assertion,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuspectedBug {
    pub test: String,
    pub cause: BugCause,
    pub message: String,
    /// The project's line that panicked.
    pub location: Option<String>,
    pub fixed_by: Vec<MutantId>,
    /// The smallest input that the search found, as code.
    pub input: Option<String>,
    /// The test, with what it needs to compile.
    pub code: String,
    /// `code` compiles in a new module with `use super::*` at the end of this file.
    pub file: Option<String>,
}

impl SuspectedBug {
    /// The likeliest to matter first, and one for each way in which a line panics.
    pub fn ranked(bugs: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let (mut bugs, mut locations) = (Vec::from_iter(bugs), BTreeSet::new());
        bugs.sort_by_key(|bug| {
            (bug.cause == BugCause::Assertion, bug.is_at_an_extreme(), bug.cause, bug.fixed_by.is_empty())
        });
        bugs.retain(|bug| {
            bug.location.clone().is_none_or(|location| locations.insert((location, bug.kind())))
        });
        bugs
    }

    /// The start of the message, without the values that it may go on to show.
    fn kind(&self) -> String {
        let words = self.message.split(|c: char| !c.is_alphabetic() && c != ' ').next().unwrap_or_default();
        Vec::from_iter(words.split_whitespace().take(2)).join(" ")
    }

    /// Whether it is an overflow on a number at or near the end of a type's range.
    fn is_at_an_extreme(&self) -> bool {
        let code = self.input.as_ref().unwrap_or(&self.code).replace('_', "");
        let is_extreme = |number: &str| {
            number.len() > 8 || ["127", "128", "255", "32767", "32768", "65535"].contains(&number)
        };
        self.message.contains("overflow")
            && (code.contains("::MAX")
                || code.contains("::MIN")
                || code.split(|c: char| !c.is_ascii_digit()).any(is_extreme))
    }

    /// The file and line of `location`.
    pub fn place(&self) -> Option<(&str, usize)> {
        let (file, line) = self.location.as_ref()?.rsplit_once(':')?;
        Some((file, line.parse().ok()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_input_comes_first_and_each_cause_once() {
        let bug = |(test, cause, location, message, input): (&str, _, &str, &str, &str)| SuspectedBug {
            test: test.to_owned(),
            cause,
            message: message.to_owned(),
            location: Some(location.to_owned()).filter(|location| !location.is_empty()),
            fixed_by: Vec::new(),
            input: None,
            code: input.to_owned(),
            file: None,
        };
        let overflow = "attempt to add with overflow";
        let bugs = [
            ("guess", BugCause::Assertion, "", "left != right", "f(1)"),
            ("limit", BugCause::Panic, "a.rs:1", overflow, "f(u8::MAX)"),
            ("huge", BugCause::Panic, "a.rs:2", overflow, "f(4_294_967_295)"),
            ("trip", BugCause::RoundTrip, "", "", "f(2)"),
            ("twin", BugCause::Panic, "a.rs:3", overflow, "f(i64::MIN)"),
            ("zero", BugCause::Panic, "a.rs:3", overflow, "f(0)"),
            ("accent", BugCause::Panic, "a.rs:3", "byte index 1 is not a char boundary", "f(5)"),
            ("emoji", BugCause::Panic, "a.rs:3", "byte index 3 is not a char boundary", "f(6)"),
            ("other_guess", BugCause::Assertion, "", "left != right", "f(3)"),
        ];
        let ranked = SuspectedBug::ranked(bugs.map(bug));
        let names = Vec::from_iter(ranked.iter().map(|bug| bug.test.as_str()));
        assert_eq!(names, ["zero", "accent", "trip", "limit", "huge", "guess", "other_guess"]);
    }
}
