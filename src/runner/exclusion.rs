//! Existing tests whose failure says nothing about a mutant. They are named, and earn no kill.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::id::can_be_skipped;
use super::{ProgramId, TestId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Excluded {
    /// As libtest prints it; for a member, the package's.
    pub name: String,
    pub cause: Cause,
    /// The test program that holds it. Where there is none, the name holds in every program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<ProgramId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Flaky,
    ReadsSource,
    /// It passes only with the machine's network, and reaches no mutant.
    NeedsNetwork,
    /// It fails on the original, in a member whose tests the user did not ask for by name.
    Red,
    /// All the tests of such a member.
    BrokenMember,
}

impl Excluded {
    /// Why a kill by `killer` does not count, if that is one of the `excluded` tests.
    pub fn objection_to(killer: &str, excluded: &[Self]) -> Option<String> {
        let test = excluded.iter().find(|test| test.goes_by(killer))?;
        Some(format!("the test that killed it does not count: {test}"))
    }

    pub fn test(test: &TestId, cause: Cause) -> Self {
        Self { name: test.to_string(), cause, program: Some(test.program.clone()) }
    }

    pub fn member(name: &str) -> Self {
        Self { name: name.to_owned(), cause: Cause::BrokenMember, program: None }
    }

    /// A killer is named with its program in front, or without.
    fn goes_by(&self, killer: &str) -> bool {
        let in_full =
            |program: &ProgramId| TestId { program: program.clone(), name: Some(self.name.clone()) };
        killer == self.name
            || match &self.program {
                Some(program) => killer == in_full(program).qualified(None),
                None => killer.ends_with(&format!("::{}", self.name)),
            }
    }

    fn is_in(&self, program: &ProgramId) -> bool {
        self.cause != Cause::BrokenMember && self.program.as_ref().is_none_or(|own| own == program)
    }
}

impl fmt::Display for Excluded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.cause {
            Cause::Flaky => "is flaky: it both passes and fails on the original",
            Cause::ReadsSource => "fails when only a comment is added to the module",
            Cause::NeedsNetwork => "needs the network",
            Cause::Red => "fails on the original, in another member",
            Cause::BrokenMember => "is another member whose tests do not build or run",
        };
        write!(f, "{} {why}", self.name)
    }
}

#[derive(Clone, Default)]
pub struct Exclusions(pub Vec<Excluded>);

impl Exclusions {
    /// Whether one of them still runs, as a doctest does.
    pub fn cannot_all_be_skipped(&self) -> bool {
        self.0.iter().any(|test| !can_be_skipped(&test.name))
    }

    pub fn contains(&self, test: &TestId) -> bool {
        self.0.iter().any(|excluded| excluded.is_in(&test.program) && excluded.name == test.to_string())
    }

    /// What to add to the arguments that a program is `given`, so that it skips its excluded tests.
    pub fn skips(&self, program: &ProgramId, given: &[String]) -> Vec<String> {
        let own = self.0.iter().filter(|test| test.is_in(program) && can_be_skipped(&test.name));
        let mut args: Vec<_> = own.map(|test| format!("--skip={}", test.name)).collect();
        // It holds for every filter, so beside the user's own, longer names are skipped along.
        let is_filter =
            |arg: &String| arg.starts_with("--skip") || !(arg.starts_with('-') || arg.parse::<u32>().is_ok());
        if !args.is_empty() && !given.iter().any(|arg| arg == "--exact" || is_filter(arg)) {
            args.push("--exact".to_owned());
        }
        args
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::TargetId;

    #[test]
    fn a_namesake_in_another_program_keeps_its_kills() {
        let program = ProgramId { package: "shop".to_owned(), target: TargetId::Test("spec".to_owned()) };
        let flaky = [Excluded::test(&TestId { program, name: Some("parse".to_owned()) }, Cause::Flaky)];
        let is_void = |killer| Excluded::objection_to(killer, &flaky).is_some();
        assert_eq!(
            ["parse", "spec::parse", "tests::parse", "other::parse"].map(is_void),
            [true, true, false, false]
        );
    }

    #[test]
    fn a_test_is_skipped_in_its_own_program_and_exactly_unless_that_would_change_the_users_filter() {
        let program = |package: &str| ProgramId { package: package.to_owned(), target: TargetId::Lib };
        let test = |package, name: &str| TestId { program: program(package), name: Some(name.to_owned()) };
        let flaky = [test("shop", "a"), test("shop", "src/x.rs - f (line 1)"), test("till", "b")];
        let mut exclusions =
            Exclusions(flaky.iter().map(|test| Excluded::test(test, Cause::Flaky)).collect());
        exclusions.0.push(Excluded::member("db"));
        let skips = |given: &str| {
            exclusions.skips(&program("shop"), &Vec::from_iter(given.split(' ').map(str::to_owned))).join(" ")
        };
        assert_eq!(
            ["--test-threads 1", "parse", "--skip=slow"].map(skips),
            ["--skip=a --exact", "--skip=a", "--skip=a"]
        );
        assert_eq!(
            [test("shop", "a"), test("till", "a")].map(|test| exclusions.contains(&test)),
            [true, false]
        );
    }
}
