//! Freezes a protocol, and refuses one that has changed since.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::protocol::{Arm, Pin};
use super::{Experiment, cells, subject};
use crate::error::refuse;
use crate::mutate::Generation;
use crate::store::{Ending, Report};
use crate::{harden, store, sys, text};

const FILE: &str = "registration.json";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Register {
    format: u32,
    /// The first registration, and one for each later change.
    entries: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub registered_at: String,
    pub tool_version: String,
    /// The mutant set of the first registration, so that every version gives the experiment the same mutants.
    #[serde(default = "Generation::unnamed", skip_serializing_if = "Generation::is_first")]
    pub mutant_set: Generation,
    pub protocol_sha256: String,
    pub prompts_sha256: BTreeMap<String, String>,
    /// The hash of each subject that is pinned by path.
    pub subjects_sha256: BTreeMap<String, String>,
    /// All so far, each as its date and reason.
    pub amendments: Vec<String>,
    /// How many cells had been begun by then.
    pub cells_before: usize,
}

/// The record of when an experiment's protocol was frozen and amended.
pub struct Registry<'a> {
    pub experiment: &'a Experiment,
}

impl Registry<'_> {
    pub fn register(&self) -> Result<Report> {
        let (mut entries, now) = (self.entries()?, self.entry()?);
        let reason = match entries.last() {
            Some(last) if self.change_since(last, &now).is_none() => {
                format!("{} is registered as it is", self.experiment.file.display())
            }
            Some(last)
                if now.amendments.len() == last.amendments.len()
                    || !now.amendments.starts_with(&last.amendments) =>
            {
                refuse!(
                    "{} since it was registered. Undo that, or add an [[amendment]] with a `date` and a `reason` after the others, and register again.",
                    self.change_since(last, &now).unwrap_or_default()
                )
            }
            _ => {
                entries.push(now);
                let register = Register { format: store::FORMAT, entries };
                text::write_atomically(&self.file(), text::printable_json(&register))?;
                format!(
                    "Wrote {}. Commit it with the protocol, and then `crucible experiment run`",
                    self.file().display()
                )
            }
        };
        Ok(Report { reason: Some(reason), ..Report::new(Ending::Registered, None) })
    }

    pub fn generation(&self) -> Result<Generation> {
        Ok(self.entries()?.first().map(|first| first.mutant_set).unwrap_or_default())
    }

    fn file(&self) -> PathBuf {
        self.experiment.home.join(FILE)
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        if !self.file().exists() {
            return Ok(Vec::new());
        }
        Ok(store::read_json::<Register>(&self.file())?.entries)
    }

    fn entry(&self) -> Result<Entry> {
        let mut subjects_sha256 = BTreeMap::new();
        for subject in &self.experiment.protocol.subjects {
            if let Some(Pin::Path(path)) = subject.pin() {
                subjects_sha256
                    .insert(subject.name.clone(), subject::sha256_of(&self.experiment.folder().join(path))?);
            }
        }
        let has_adversary = self.experiment.protocol.arms.iter().any(|arm| arm.adversary.is_some());
        let amendments = self.experiment.protocol.amendments.iter();
        Ok(Entry {
            registered_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            tool_version: VERSION.to_owned(),
            mutant_set: self.generation()?,
            protocol_sha256: self.experiment.sha256.clone(),
            prompts_sha256: harden::prompt_hashes(&self.experiment.prompts()?, has_adversary),
            subjects_sha256,
            amendments: amendments
                .map(|amendment| format!("{}: {}", amendment.date, amendment.reason.trim()))
                .collect(),
            cells_before: cells::count(&self.experiment.home),
        })
    }

    /// Another version may bring other prompts; the results then name that version.
    fn change_since(&self, registered: &Entry, now: &Entry) -> Option<String> {
        let asks_a_model = self.experiment.protocol.arms.iter().any(Arm::asks_a_model);
        let own_prompts =
            registered.tool_version == now.tool_version || self.experiment.protocol.prompts.is_some();
        let differing = |then: &BTreeMap<String, String>, now: &BTreeMap<String, String>| {
            now.iter().find(|(name, hash)| then.get(*name) != Some(hash)).map(|(name, _)| name.clone())
        };
        let prompt = differing(&registered.prompts_sha256, &now.prompts_sha256)
            .filter(|_| asks_a_model && own_prompts);
        ((registered.protocol_sha256 != now.protocol_sha256)
            .then(|| self.experiment.file.display().to_string()))
        .or(prompt.map(|name| format!("the prompt {name}")))
        .or(differing(&registered.subjects_sha256, &now.subjects_sha256)
            .map(|name| format!("the subject `{name}`")))
        .map(|what| format!("{what} has changed"))
    }

    /// Its entries, of which the last is for the protocol as it is.
    pub(super) fn registered(&self) -> Result<Vec<Entry>> {
        let entries = self.entries()?;
        match entries.last() {
            None => refuse!(
                "{0} is not registered. Run `crucible experiment register {0}` first.",
                self.experiment.file.display()
            ),
            Some(last) if last.protocol_sha256 != self.experiment.sha256 => {
                refuse!("{} has changed {AMEND}", self.experiment.file.display())
            }
            Some(_) => Ok(entries),
        }
    }

    /// Gives the version that registered it.
    pub(super) fn require_frozen(&self) -> Result<String> {
        let last = self.registered()?.pop().map_or_else(|| self.entry(), Ok)?;
        if let Some(change) = self.change_since(&last, &self.entry()?) {
            refuse!("{change} {AMEND}");
        }
        let git = |args: &[&str], path: &Path| -> Result<Option<String>> {
            Ok(sys::git(self.experiment.folder(), &[args, &[&path.to_string_lossy()]].concat())?.ok())
        };
        for file in [self.experiment.file.clone(), self.file()] {
            let is_known = git(&["ls-files", "--error-unmatch", "--"], &file)?.is_some();
            if !is_known || git(&["status", "--porcelain", "--"], &file)?.as_deref() != Some("") {
                refuse!(
                    "{} is not committed as it is. Commit it to git, so that its date is on record before any result.",
                    file.display()
                );
            }
        }
        let deleted = ["--name-only", "--diff-filter=D", "--relative"];
        let (now, ever) = (
            [&["diff-index"], &deleted[..], &["HEAD", "--"]].concat(),
            [&["log", "--format="], &deleted[..], &["--"]].concat(),
        );
        let removed = [
            git(&now, &cells::folder(&self.experiment.results))?,
            git(&ever, &cells::folder(&self.experiment.results))?,
        ];
        let mut removed = removed.iter().flatten().flat_map(|files| files.lines());
        if let Some(file) = removed.find(|file| !self.experiment.folder().join(file).exists()) {
            refuse!(
                "{file} was committed but is gone, and a cell is never run again in silence. Restore it, or rerun the whole with --runs-dir."
            );
        }
        Ok(last.tool_version)
    }
}

const AMEND: &str = "since it was registered. Undo that, or add an [[amendment]] and register it again.";
