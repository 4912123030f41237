//! Existing tests whose failure says nothing about a mutant. They are named, and earn no kill.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excluded {
    /// As libtest prints it; for a member, the package's.
    pub name: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Flaky,
    ReadsSource,
    /// A test of a member that only depends on the module's package.
    Red,
    /// All the tests of such a member.
    BrokenMember,
}

impl fmt::Display for Excluded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.cause {
            Cause::Flaky => "is flaky: it both passes and fails on the original",
            Cause::ReadsSource => "fails when only a comment is added to the module",
            Cause::Red => "fails on the original, in another member",
            Cause::BrokenMember => "is another member whose tests do not build or run",
        };
        write!(f, "{} {why}", self.name)
    }
}

#[derive(Default)]
pub struct Exclusions(Mutex<Vec<Excluded>>);

impl Exclusions {
    /// False if it was there already.
    pub fn add(&self, new: Excluded) -> bool {
        let mut all = self.all();
        !all.contains(&new) && {
            all.push(new);
            true
        }
    }

    pub fn all(&self) -> MutexGuard<'_, Vec<Excluded>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_member(&self, name: &str) -> bool {
        self.all().iter().any(|member| member.cause == Cause::BrokenMember && member.name == name)
    }

    pub fn tests(&self) -> BTreeSet<String> {
        self.all()
            .iter()
            .filter(|test| test.cause != Cause::BrokenMember)
            .map(|test| test.name.clone())
            .collect()
    }

    /// What to add to a test program's arguments.
    pub fn skips(&self, given: &[String]) -> Vec<String> {
        let is_new = |name: &String| can_skip(name) && !given.contains(&format!("--skip={name}"));
        let mut args: Vec<_> =
            self.tests().into_iter().filter(is_new).map(|name| format!("--skip={name}")).collect();
        // It holds for every filter, so beside the user's own, longer names are skipped along.
        let has_filter =
            |arg: &String| arg.starts_with("--skip") || !(arg.starts_with('-') || arg.parse::<u32>().is_ok());
        if !args.is_empty() && !given.iter().any(|arg| arg == "--exact" || has_filter(arg)) {
            args.push("--exact".to_owned());
        }
        args
    }
}

/// rustdoc splits its arguments at spaces, which the name of every doctest has.
pub fn can_skip(test: &str) -> bool {
    !test.contains(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_is_exact_unless_that_would_change_the_users_filter() {
        let exclusions = Exclusions::default();
        for (name, cause) in
            [("a", Cause::Flaky), ("src/x.rs - f (line 1)", Cause::Flaky), ("db", Cause::BrokenMember)]
        {
            exclusions.add(Excluded { name: name.to_owned(), cause });
        }
        let skips = |given: &str| {
            exclusions.skips(&given.split_whitespace().map(str::to_owned).collect::<Vec<_>>()).join(" ")
        };
        assert_eq!(
            ["--test-threads 1", "parse", "--skip=slow", "--skip=a --exact"].map(skips),
            ["--skip=a --exact", "--skip=a", "--skip=a", ""]
        );
    }
}
