//! Which tests a run uses, and how they may run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sys::SandboxOptions;

/// cargo's own flags, which choose the suite, and what the suite needs beyond the sandbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
    pub offline: bool,
    pub locked: bool,
    pub test_args: Vec<String>,
    /// The seconds that a run of tests may take under a mutant, where the user has set them.
    pub timeout: Option<f64>,
    #[serde(flatten)]
    pub sandbox: SandboxOptions,
}
