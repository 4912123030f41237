//! What the referee says of a mutant, and how it may be asked to find out.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    /// One build with every mutant behind a switch; a build of its own only where that cannot be
    #[default]
    Auto,
    /// Patch the source and run plain `cargo test`, once per mutant: slow, and the reference
    Rebuild,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
}

impl Verdict {
    pub(super) fn bare(status: Status) -> Self {
        Self { status, killed_by: None, reason: None }
    }

    pub(super) fn because(status: Status, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::bare(status) }
    }
}
