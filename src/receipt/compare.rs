//! A run against an earlier one: what is new, and what need not be tried again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{META, MutantReport, Report, Resisted, RunFolder};
use crate::error::{Usage, usage};
use crate::mutant::MutantId;
use crate::text;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub earlier: PathBuf,
    /// Accepted ones are never new.
    pub new_survivors: Vec<MutantId>,
    pub newly_killed: Vec<MutantId>,
    /// The modules that it did not judge whole, so that old survivors there may pass for new.
    #[serde(default)]
    pub not_covered: Vec<String>,
    /// Whether a new survivor fails the run.
    pub ratchet: bool,
}

impl Comparison {
    pub fn fails(&self) -> bool {
        self.ratchet && !self.new_survivors.is_empty()
    }
}

/// What a run keeps of the one that it is compared with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Earlier {
    path: PathBuf,
    ratchet: bool,
    /// Those that it judged whole.
    modules: BTreeSet<String>,
    survivors: BTreeSet<MutantId>,
    /// What only its patch kills, and by which test.
    patched: BTreeMap<MutantId, String>,
    was_applied: bool,
    pub resisted: BTreeMap<MutantId, Resisted>,
}

impl Earlier {
    /// `path` is a run's folder, a folder of runs, or a saved `result.json`.
    pub fn read(path: &Path, ratchet: bool) -> Result<Self> {
        let report = if path.is_file() {
            let text = text::read_as_saved(path).map_err(|error| Usage(format!("{error:#}")))?;
            serde_json::from_str(&text).map_err(|error| {
                Usage(format!(
                    "{} is no run's result: {error}\n--compare takes a run's folder, or what --json printed.",
                    path.display()
                ))
            })?
        } else if path.is_dir() && !path.join(META).exists() {
            let mut results = RunFolder::all(path)
                .into_iter()
                .rev()
                .filter_map(|run| RunFolder::open(&run).ok()?.result().ok());
            let is_whole = |run: &Report| run.is_final() && run.shard.is_none() && !run.in_diff;
            let advice = "Give a run's folder, or its result.json.";
            results.find(is_whole).ok_or(Usage(format!(
                "{} holds no run with a score for whole modules. {advice}",
                path.display()
            )))?
        } else {
            RunFolder::open(path)?.result()?
        };
        Self::of(&report, path, ratchet)
    }

    pub fn of(report: &Report, path: &Path, ratchet: bool) -> Result<Self> {
        if report.mutants.is_empty() && !report.is_final() {
            usage!(
                "{} judged no mutant, so there is nothing to compare with. Name another run.",
                path.display()
            );
        }
        let by_id = |value: fn(&MutantReport) -> Option<String>| {
            report.mutants.iter().filter_map(|mutant| Some((mutant.id.clone(), value(mutant)?))).collect()
        };
        let survivors = report.mutants.iter().filter(|mutant| mutant.status.is_survivor());
        Ok(Self {
            path: report.run_dir.clone().filter(|_| path.is_dir()).unwrap_or(path.to_owned()),
            ratchet,
            modules: (report.mutants.iter().filter(|_| report.shard.is_none() && !report.in_diff))
                .map(|mutant| mutant.file.clone())
                .collect(),
            survivors: survivors.clone().map(|mutant| mutant.id.clone()).collect(),
            patched: by_id(|mutant| mutant.killed_by.clone().filter(|_| mutant.is_new_kill())),
            was_applied: report.applied,
            resisted: survivors
                .filter_map(|mutant| Some((mutant.id.clone(), mutant.resisted.clone()?)))
                .collect(),
        })
    }

    pub fn compare(&self, now: &Report) -> Comparison {
        // Its patch may have been merged since, or not. If it was, its tests now kill as part of the suite.
        let tests: BTreeSet<_> = self.patched.values().map(String::as_str).collect();
        let has_patch = self.was_applied
            || (now.mutants.iter())
                .filter(|mutant| {
                    mutant.baseline_status.is_detected() && self.patched.contains_key(&mutant.id)
                })
                .filter_map(|mutant| mutant.killed_by.as_ref()?.rsplit("::").next())
                .any(|test| tests.contains(test));
        let survived =
            |id: &MutantId| self.survivors.contains(id) || (!has_patch && self.patched.contains_key(id));
        let ids = |fits: &dyn Fn(&MutantReport) -> bool| {
            now.mutants.iter().filter(|mutant| fits(mutant)).map(|mutant| mutant.id.clone()).collect()
        };
        Comparison {
            earlier: self.path.clone(),
            new_survivors: ids(&|mutant| mutant.is_open() && !survived(&mutant.id)),
            newly_killed: ids(&|mutant| mutant.status.is_detected() && survived(&mutant.id)),
            not_covered: Vec::from_iter(
                &now.mutants.iter().map(|mutant| mutant.file.clone()).collect::<BTreeSet<_>>()
                    - &self.modules,
            ),
            ratchet: self.ratchet,
        }
    }
}
