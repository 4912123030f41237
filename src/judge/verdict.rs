//! What is said of a mutant, and the ways to find that out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::build::Profile;
use crate::runner::TestOutcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    /// One build for all mutants, but for the few that need their own
    #[default]
    Auto,
    /// Patch the source and run plain `cargo test`, once per mutant: slow, and the reference
    Rebuild,
}

impl Engine {
    /// The reference builds exactly what the user's `cargo test` does.
    pub(super) fn profile(self, quicker: Profile) -> Profile {
        if self == Engine::Rebuild { Profile::Plain } else { quicker }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Killed,
    Timeout,
    Survived,
    Unreached,
    Unviable,
    Skipped,
    Unjudged,
}

impl Status {
    /// What it makes of a mutant that a test which passes on the original ends this way under it.
    pub fn detected_by(outcome: TestOutcome) -> Option<Self> {
        match outcome {
            TestOutcome::Failed => Some(Status::Killed),
            TestOutcome::Runaway => Some(Status::Timeout),
            TestOutcome::Passed | TestOutcome::LeftEarly | TestOutcome::Inconclusive => None,
        }
    }

    pub fn is_detected(self) -> bool {
        matches!(self, Status::Killed | Status::Timeout)
    }

    pub fn is_survivor(self) -> bool {
        matches!(self, Status::Survived | Status::Unreached)
    }

    /// Whether it counts in the score.
    pub fn is_judged(self) -> bool {
        self.is_detected() || self.is_survivor()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub status: Status,
    pub killed_by: Option<String>,
    pub reason: Option<String>,
    /// A few of the tests that run its code, where a trace has told.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reached_by: Vec<String>,
}

impl Verdict {
    pub fn bare(status: Status) -> Self {
        Self { status, killed_by: None, reason: None, reached_by: Vec::new() }
    }

    pub fn because(status: Status, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::bare(status) }
    }
}

#[cfg(test)]
mod tests {
    use super::TestOutcome::*;
    use super::*;

    #[test]
    fn only_a_failure_or_a_runaway_detects() {
        let detections = [Failed, Runaway, Passed, LeftEarly, Inconclusive].map(Status::detected_by);
        assert_eq!(detections, [Some(Status::Killed), Some(Status::Timeout), None, None, None]);
    }
}
