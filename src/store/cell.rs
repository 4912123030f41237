//! Runs that tell which mutants fell but not what they are: an experiment's cells, and the Python tool's.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    AdversaryReport, Counts, Ending, HardeningNotes, META, MutantReport, RECEIPT, RESULT, Report, Round,
    RunFolder, read_json,
};
use crate::error::refuse;
use crate::judge::Status;
use crate::mutate::{MutantId, Origin};
use crate::text;

/// Stands in the place of `result.json`, which quotes the source.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outline {
    format: u32,
    pub protocol_sha256: String,
    pub tool_version: String,
    pub rerun_reason: Option<String>,
    /// None while it is under way.
    pub verdict: Option<Ending>,
    reason: Option<String>,
    total_cost_usd: Option<f64>,
    known_cost_usd: f64,
    place: Option<String>,
    /// By the existing suite.
    detected: usize,
    survivors: BTreeSet<MutantId>,
    held_out: BTreeSet<MutantId>,
    killed: BTreeSet<MutantId>,
    /// The Adversary's, each with its status before and after the new tests.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    defects: BTreeMap<MutantId, [Status; 2]>,
    /// The hash of `receipt.jsonl`.
    receipt_sha256: Option<String>,
}

impl Outline {
    pub fn begun(protocol_sha256: &str, tool_version: &str) -> Self {
        let (protocol_sha256, tool_version) = (protocol_sha256.to_owned(), tool_version.to_owned());
        Self { format: crate::store::FORMAT, protocol_sha256, tool_version, ..Self::default() }
    }

    pub fn ended_as(self, report: &Report) -> Self {
        let ids = |fits: fn(&MutantReport) -> bool| {
            report.ordinary().filter(|mutant| fits(mutant)).map(|mutant| mutant.id.clone()).collect()
        };
        Self {
            verdict: Some(report.verdict),
            reason: report.reason.as_ref().and_then(|reason| reason.lines().next()).map(str::to_owned),
            total_cost_usd: report.total_cost_usd,
            known_cost_usd: report.known_cost_usd,
            place: report.place.clone(),
            detected: report.baseline_counts.detected(),
            survivors: ids(|mutant| mutant.baseline_status.is_survivor()),
            held_out: ids(|mutant| mutant.notes.held_out),
            killed: ids(MutantReport::is_new_kill),
            defects: report.defects().map(|it| (it.id.clone(), [it.baseline_status, it.status])).collect(),
            receipt_sha256: crate::store::round::chain(&report.rounds).ok().map(text::sha256),
            ..self
        }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        read_json(&folder.join(super::OUTLINE))
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        text::write_atomically(&folder.join(super::OUTLINE), text::printable_json(self))
    }

    /// Its pairs are over the survivors that round 0 began with.
    fn of_python(folder: &Path, rounds: &[Round]) -> Result<Self> {
        let result =
            folder.join(RESULT).exists().then(|| read_json::<Value>(&folder.join(RESULT))).transpose()?;
        let Some(result) = result else {
            return Ok(Self {
                verdict: Some(Ending::Aborted),
                reason: Some(format!("it has no {RESULT}")),
                ..Self::default()
            });
        };
        let survivors: BTreeSet<_> =
            rounds.iter().take(1).flat_map(|round| round.survivors_before.clone()).collect();
        let verdict = serde_json::from_value(result["verdict"].clone()).unwrap_or(Ending::Aborted);
        let detected = ["killed", "timeout"]
            .iter()
            .filter_map(|status| result["baseline_counts"][status].as_u64())
            .sum::<u64>();
        Ok(Self {
            verdict: Some(verdict),
            reason: (!verdict.is_final()).then(|| format!("it ended {}", result["verdict"])),
            total_cost_usd: result["total_cost_usd"].as_f64(),
            known_cost_usd: rounds.iter().filter_map(|round| round.cost_usd).sum(),
            detected: detected as usize,
            killed: rounds
                .iter()
                .flat_map(|round| &round.kills)
                .filter(|id| survivors.contains(id))
                .cloned()
                .collect(),
            survivors,
            ..Self::default()
        })
    }

    /// Its `mutants` are only the existing suite's survivors and the Adversary's defects, by their ids.
    fn into_report(self, folder: &Path, module: &str, rounds: Vec<Round>) -> Result<Report> {
        let mutant = |id: &MutantId| MutantReport {
            status: if self.killed.contains(id) { Status::Killed } else { Status::Survived },
            notes: HardeningNotes { held_out: self.held_out.contains(id), ..HardeningNotes::default() },
            ..MutantReport::bare(id, module)
        };
        let mutants: Vec<_> = self.survivors.iter().map(mutant).collect();
        let counts = |status: fn(&MutantReport) -> Status| {
            Counts::of(repeat_n(Status::Killed, self.detected).chain(mutants.iter().map(status)))
        };
        let (counts, baseline_counts) =
            (counts(|mutant| mutant.status), counts(|mutant| mutant.baseline_status));
        let defect = |(id, &[baseline_status, status]): (_, &[Status; 2])| MutantReport {
            origin: Origin::Model,
            baseline_status,
            status,
            ..MutantReport::bare(id, module)
        };
        let defects: Vec<_> = self.defects.iter().map(defect).collect();
        Ok(Report {
            adversary: (!defects.is_empty()).then(|| AdversaryReport::default().counted(defects.iter())),
            run_dir: Some(folder.canonicalize()?),
            reason: self.reason.or(self.verdict.is_none().then(|| "it has not ended".to_owned())),
            module: Some(module.to_owned()),
            place: Some(self.place.unwrap_or_default()),
            score: counts.score(),
            baseline_score: baseline_counts.score(),
            counts,
            baseline_counts,
            total_cost_usd: self.total_cost_usd,
            known_cost_usd: self.known_cost_usd,
            is_outline: true,
            rounds,
            mutants: [mutants, defects].concat(),
            ..Report::new(self.verdict.unwrap_or(Ending::Aborted), None)
        })
    }
}

/// The result in a folder of any of the three kinds.
pub fn read_any(folder: &Path) -> Result<Report> {
    let meta: Value = if folder.join(META).is_file() { read_json(&folder.join(META))? } else { Value::Null };
    let (is_cell, is_python) =
        (folder.join(super::OUTLINE).exists(), meta.get("format").is_none() && meta.get("arm").is_some());
    if !is_cell && !is_python {
        return RunFolder::open(folder)?.result();
    }
    let receipt = folder.join(RECEIPT);
    let lines = if receipt.exists() { text::read_as_saved(&receipt)? } else { String::new() };
    let round = |(number, line): (usize, &str)| {
        serde_json::from_str(line)
            .with_context(|| format!("line {number} of {} is damaged", receipt.display()))
    };
    let rounds = (1..)
        .zip(lines.lines())
        .filter(|(_, line)| !line.trim().is_empty())
        .map(round)
        .collect::<Result<Vec<Round>>>()?;
    let outline = if is_cell { Outline::read(folder)? } else { Outline::of_python(folder, &rounds)? };
    if outline.receipt_sha256.as_ref().is_some_and(|hash| *hash != text::sha256(&lines)) {
        refuse!("{} has changed since its cell ended. Restore it.", receipt.display());
    }
    let on_receipt: BTreeSet<_> =
        rounds.iter().flat_map(|round| &round.kills).chain(&outline.held_out).collect();
    if let Some(id) = outline.killed.iter().find(|id| !on_receipt.contains(id)) {
        refuse!(
            "{} claims a kill that no round made: {id}. Restore it.",
            folder.join(super::OUTLINE).display()
        );
    }
    outline.into_report(folder, meta["module"].as_str().unwrap_or_default(), rounds)
}
