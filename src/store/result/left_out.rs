//! Code that has logic and is not in the score.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::judge::{Status, Verdict};
use crate::mutate::{Module, Mutant, Unmutated};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    pub file: String,
    /// None for the whole file.
    pub line: Option<usize>,
    pub reason: String,
}

impl LeftOut {
    pub fn file(file: &str, reason: &str) -> Self {
        Self { file: file.to_owned(), line: None, reason: reason.to_owned() }
    }

    /// What is not mutated, and what the build leaves out. What the user has marked to be skipped is not listed.
    pub(super) fn in_module(module: &Module, verdicts: &[Verdict]) -> Vec<Self> {
        let at = |line, reason| Self { file: module.source.path.clone(), line: Some(line), reason };
        let unmutated = module
            .unmutated
            .iter()
            .map(|Unmutated { line, what }| at(*line, format!("no mutant is planted in {what}")));
        let unbuilt = |(mutant, verdict): (&Mutant, &Verdict)| {
            let reason = verdict
                .reason
                .as_ref()
                .filter(|_| verdict.status == Status::Skipped && mutant.skip.is_none())?;
            Some(at(module.source.line(mutant.item.span.start), format!("in {}, {reason}", mutant.item.name)))
        };
        Vec::from_iter(
            unmutated.chain(module.mutants.iter().zip(verdicts).filter_map(unbuilt)).collect::<BTreeSet<_>>(),
        )
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.reason),
            None => f.write_str(&self.reason),
        }
    }
}
