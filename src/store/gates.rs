//! What the user asked to be done with a run's score.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Earlier;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gates {
    /// For each module, in the place of its own.
    pub fail_under: Option<f64>,
    pub badge: Option<PathBuf>,
    pub earlier: Option<Earlier>,
    /// The score is for `audit` alone.
    #[serde(skip)]
    pub by_audit: bool,
}
