//! Which tests a run uses, and how they may run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sys::SandboxOptions;

/// cargo's own flags, which choose the suite, and what the suite needs beyond the sandbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Suite {
    pub packages: Vec<String>,
    /// The user did not ask for each of these packages' tests, so one that is broken is left out.
    pub implied_packages: bool,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub no_doctests: bool,
    /// Only the unit tests of libraries.
    pub lib: bool,
    /// cargo's flags for any other choice of targets, such as `--test=api`.
    pub targets: Vec<String>,
    pub profile: Option<String>,
    /// No lint is an error.
    pub cap_lints: bool,
    pub offline: bool,
    pub locked: bool,
    /// The arguments for cargo that no other field stands for.
    pub cargo_args: Vec<String>,
    pub test_args: Vec<String>,
    pub test_tool: TestTool,
    /// The arguments that choose nextest's profile and tests.
    pub nextest_args: Vec<String>,
    #[serde(flatten)]
    pub time_limit: TimeLimit,
    #[serde(flatten)]
    pub sandbox: SandboxOptions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum TestTool {
    /// As `cargo test` runs them
    #[default]
    Cargo,
    /// As `cargo nextest run` does: a process for each test, and no doctests
    Nextest,
}

/// What the user has said of the time that tests may take under a mutant.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TimeLimit {
    /// In seconds. It replaces the usual limit.
    pub timeout: Option<f64>,
    /// In seconds.
    pub minimum_timeout: Option<f64>,
    /// In the place of five times the original's time.
    pub timeout_multiplier: Option<f64>,
}
