//! Remembers which test killed each mutant, so that the next run tries it first. It decides no verdict.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::scratch::Scratch;
use super::{Scope, Status, Verdicts};
use crate::mutant::MutantId;
use crate::text;

pub struct Hints {
    file: PathBuf,
    killers: BTreeMap<MutantId, String>,
}

impl Hints {
    pub fn recall(scope: &Scope, scratch: &Scratch) -> Self {
        let file = scratch.kept_file(&format!("killers-{}.json", &text::sha256(&scope.source.path)[..12]));
        let killers = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { file, killers: killers.unwrap_or_default() }
    }

    pub fn killer_of(&self, mutant: &MutantId) -> Option<&str> {
        self.killers.get(mutant).map(String::as_str)
    }

    /// A test that only ran away is dear to try first.
    pub fn remember(&self, scope: &Scope, verdicts: &Verdicts) {
        let killed = verdicts.iter().filter(|(_, verdict)| verdict.status == Status::Killed);
        let killers: BTreeMap<_, _> = killed
            .filter_map(|(index, verdict)| Some((&scope.mutants[*index].id, verdict.killed_by.as_ref()?)))
            .collect();
        // A lost hint costs only time.
        let _ = serde_json::to_vec(&killers).map(|bytes| std::fs::write(&self.file, bytes));
    }
}
