//! The `verdict` of `result.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a run ended. Of its modules' endings, the last in this order is the run's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Only of a module: a glob or a diff led to it, and it has nothing to judge.
    Skipped,
    Proved,
    Scored,
    Clean,
    Oneshot,
    Dry,
    Cap,
    Budget,
    Applied,
    Reviewed,
    Listed,
    Accepted,
    Cleaned,
    Initialised,
    Registered,
    Ran,
    Audited,
    Confirmed,
    FixIncomplete,
    NotReproduced,
    Verified,
    Refuted,
    Waiting,
    Refused,
    #[default]
    Aborted,
}

impl Ending {
    /// Whether it comes with a score that a floor can be held against.
    pub fn is_final(self) -> bool {
        use Ending::*;
        matches!(self, Scored | Clean | Dry | Cap | Oneshot | Budget)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Ending::Refused | Ending::Aborted)
    }
}
