//! `repro.json`, and the same in a result: what a blind Tester was told, and how its sealed tests ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Repro {
    /// Commits.
    pub before: String,
    pub after: String,
    /// The text of the bug report.
    pub report: String,
    /// The file whose signatures were shown, if not the whole crate's were.
    pub module: Option<String>,
    /// The hash of `sealed.rs`. It is on disk before a test meets the fix.
    pub sealed_sha256: Option<String>,
    pub tests: Vec<ReproTest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReproTest {
    pub name: String,
    pub before: Seen,
    /// None where no test failed before.
    pub after: Option<Seen>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "outcome", content = "message")]
pub enum Seen {
    Passes,
    Fails(String),
    /// Flaky, not run, or stopped by the sandbox.
    Unclear,
}
