//! An experiment's tables, from its receipts alone. The same receipts give the same bytes.

mod data;
mod decision;
mod markdown;
mod plot;
mod statistics;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use data::{Data, Observed};
use decision::Decision;
use serde::Serialize;
use statistics::{Comparison, Estimate, rounded};

use super::protocol::{Among, Measure};
use super::registration::Entry;
use super::{Experiment, Registry};
use crate::error::refuse;
use crate::store;
use crate::store::{Ending, RoleName, RoundStatus};
use crate::text::{self, count};

#[derive(Serialize)]
pub struct Analysis {
    format: u32,
    title: String,
    note: Option<String>,
    /// Empty for receipts that came with no protocol.
    registration: Vec<Entry>,
    /// What a reader must know before the figures.
    warnings: Vec<String>,
    hypotheses: Vec<Decision>,
    arms: Vec<ArmRow>,
    estimates: Vec<EstimateRow>,
    comparisons: Vec<Comparison>,
    cells: Vec<CellRow>,
    #[serde(skip)]
    data: Data,
}

/// Kills and cost are those of the cells with a verdict; the rounds are those of every attempt.
#[derive(Serialize)]
struct ArmRow {
    arm: String,
    cells: usize,
    missing: usize,
    rounds: usize,
    truncated: usize,
    refused: usize,
    rejected: usize,
    out_of_budget: usize,
    kills: usize,
    cost_usd: Option<f64>,
    usd_per_kill: Option<f64>,
    /// What is known to have gone into attempts with no verdict.
    other_usd: f64,
    billing: BTreeSet<String>,
}

#[derive(Serialize)]
struct EstimateRow {
    arm: String,
    measure: Measure,
    on: Among,
    #[serde(flatten)]
    estimate: Estimate,
}

#[derive(Serialize)]
struct CellRow {
    subject: String,
    arm: String,
    replicate: u32,
    verdict: Option<Ending>,
    /// Why it has no figures.
    missing: Option<String>,
    rounds: usize,
    shown: Option<Tally>,
    held_out: Option<Tally>,
    cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Serialize)]
struct Tally {
    survivors: usize,
    killed: usize,
}

impl Analysis {
    pub fn of(experiment: &Experiment) -> Result<Self> {
        let (protocol, registration, data) =
            (&experiment.protocol, Registry { experiment }.registered()?, Data::of(experiment)?);
        let decide = |hypothesis| Some(decision::decide(hypothesis, hypothesis.rule()?, protocol, &data));
        Ok(Self {
            hypotheses: protocol.hypotheses.iter().filter_map(decide).collect(),
            warnings: [departures(&registration, &data)?, failures(&data)].concat(),
            note: protocol.note.clone(),
            registration,
            ..Self::tables(protocol.title.clone(), data, protocol.seed)
        })
    }

    /// Analyses a folder of runs that came with no protocol, and so with no hypothesis.
    pub fn of_folder(folder: &Path) -> Result<Self> {
        let data = Data::found_in(folder)?;
        let title = folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { warnings: failures(&data), ..Self::tables(title, data, 0) })
    }

    fn tables(title: String, data: Data, seed: u64) -> Self {
        let holds_out =
            data.cells.iter().flat_map(|cell| &cell.kills).any(|kills| !kills.held_out.is_empty());
        let kinds = if holds_out { &[Among::All, Among::Shown, Among::HeldOut][..] } else { &[Among::All] };
        let (mut estimates, mut comparisons) = (Vec::new(), Vec::new());
        for (place, arm) in data.arms.iter().enumerate() {
            let has_critic =
                data.of_arm(arm).flat_map(|cell| &cell.rounds).any(|round| round.role == RoleName::Critic);
            let others = [(Measure::HeldOutGap, holds_out), (Measure::CriticShare, has_critic)];
            let others =
                others.into_iter().filter(|(_, applies)| *applies).map(|(measure, _)| (measure, Among::All));
            for (measure, on) in kinds.iter().map(|on| (Measure::KillShare, *on)).chain(others) {
                let estimate = data.estimate(arm, None, measure, on, seed);
                estimates.extend(estimate.map(|estimate| EstimateRow {
                    arm: arm.clone(),
                    measure,
                    on,
                    estimate,
                }));
            }
            for other in &data.arms[place + 1..] {
                comparisons.extend(
                    kinds.iter().filter(|on| **on != Among::Shown).map(|on| data.compare(arm, other, *on)),
                );
            }
        }
        comparisons.retain(|comparison| !comparison.subjects.is_empty());
        Self {
            format: store::FORMAT,
            title,
            note: None,
            registration: Vec::new(),
            warnings: Vec::new(),
            hypotheses: Vec::new(),
            arms: data.arms.iter().map(|arm| ArmRow::of(arm, &data)).collect(),
            estimates,
            comparisons,
            cells: data.cells.iter().map(CellRow::of).collect(),
            data,
        }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut page = self.markdown();
        if self.arms.iter().any(|arm| arm.cells > 0) {
            text::write_atomically(&folder.join("analysis.svg"), plot::svg(&self.data)?)?;
            page += "\n![The share of survivors that each arm killed, by subject](analysis.svg)\n";
        }
        text::write_atomically(&folder.join("analysis.md"), page)?;
        text::write_atomically(&folder.join("analysis.json"), text::printable_json(self))
    }
}

impl ArmRow {
    fn of(arm: &str, data: &Data) -> Self {
        let (all, done) = (data.of_arm(arm), data.of_arm(arm).filter(|cell| cell.kills.is_some()));
        let rounds = all.clone().flat_map(|cell| cell.rounds.iter().chain(&cell.earlier_rounds));
        let with = |status| rounds.clone().filter(|round| round.status == status).count();
        let in_vain = all.clone().flat_map(|cell| {
            cell.earlier_rounds.iter().chain(cell.rounds.iter().filter(|_| cell.kills.is_none()))
        });
        let (cells, kills) = (
            done.clone().count(),
            done.clone().flat_map(|cell| &cell.kills).map(|kills| kills.killed.len()).sum(),
        );
        let cost_usd =
            done.clone().try_fold(0.0, |sum, cell| Some(sum + cell.cost_usd?)).filter(|_| cells > 0);
        Self {
            arm: arm.to_owned(),
            cells,
            missing: all.clone().count() - cells,
            rounds: rounds.clone().count(),
            out_of_budget: all.clone().filter(|cell| cell.verdict == Some(Ending::Budget)).count(),
            other_usd: rounded(in_vain.filter_map(|round| round.cost_usd).fold(0.0, |sum, cost| sum + cost)),
            truncated: with(RoundStatus::Truncated),
            refused: with(RoundStatus::Refused),
            rejected: with(RoundStatus::Rejected),
            kills,
            cost_usd: cost_usd.map(rounded),
            usd_per_kill: cost_usd.filter(|_| kills > 0).map(|cost| rounded(cost / kills as f64)),
            billing: done.flat_map(|cell| cell.billing.clone()).collect(),
        }
    }
}

impl CellRow {
    fn of(cell: &Observed) -> Self {
        let tally = |among| {
            let (kills, mutants) = cell.kills.as_ref().map(|kills| (kills, kills.among(among)))?;
            Some(Tally { survivors: mutants.len(), killed: kills.killed_of(&mutants) })
        };
        Self {
            subject: cell.subject.clone(),
            arm: cell.arm.clone(),
            replicate: cell.replicate,
            verdict: cell.verdict,
            missing: cell.kills.is_none().then(|| cell.reason.clone().unwrap_or_default()),
            rounds: cell.rounds.len(),
            shown: tally(Among::Shown),
            held_out: tally(Among::HeldOut).filter(|tally| tally.survivors > 0),
            cost_usd: cell.cost_usd.filter(|_| cell.kills.is_some()).map(rounded),
        }
    }
}

/// Where the run was not as it was first registered.
fn departures(registration: &[Entry], data: &Data) -> Result<Vec<String>> {
    let (mut found, mut known, mut before_last) = (Vec::new(), 0, BTreeSet::new());
    for entry in registration {
        let when = format!("{} had been begun", count(entry.cells_before, "run"));
        let amendments = entry.amendments.iter().skip(known);
        found.extend(amendments.map(|amendment| format!("Amended on {amendment} (registered when {when})")));
        found.extend(
            (known == 0 && entry.amendments.is_empty() && entry.cells_before > 0)
                .then(|| format!("It was registered when {when}")),
        );
        known = entry.amendments.len();
    }
    for (cell, attempt) in
        data.cells.iter().flat_map(|cell| cell.attempts.iter().map(move |attempt| (cell, attempt)))
    {
        let name = format!("{}/{}/{}", cell.subject, cell.arm, cell.replicate);
        let Some(entry) = registration.iter().rfind(|entry| entry.protocol_sha256 == attempt.protocol_sha256)
        else {
            refuse!(
                "the cell {name} was run under a protocol that is not in this registration. Keep each experiment's results apart."
            );
        };
        let mut notes = Vec::from_iter(
            attempt.rerun_reason.iter().map(|reason| format!("{name} was begun again: {reason}")),
        );
        notes.extend((attempt.tool_version != entry.tool_version).then(|| {
            format!(
                "It was registered with crucible {}, and cells were run with {}",
                entry.tool_version, attempt.tool_version
            )
        }));
        before_last.extend((entry.amendments.len() < known).then_some(name));
        notes.retain(|note| !found.contains(note));
        found.extend(notes);
    }
    let early = before_last.len();
    found.extend(
        (early > 0).then(|| {
            format!("{} of {} ran before the last amendment", early, count(data.cells.len(), "cell"))
        }),
    );
    Ok(found)
}

/// Warnings about failures of the experiment's own machinery, whether or not they change a verdict.
fn failures(data: &Data) -> Vec<String> {
    if data.cells.iter().all(|cell| cell.verdict.is_none() && cell.attempts.is_empty()) {
        return vec!["Not run: there is no cell".to_owned()];
    }
    let of_arm = |arm: &String| {
        let row = ArmRow::of(arm, data);
        let troubles = [(row.truncated, "truncated"), (row.refused, "refused"), (row.rejected, "rejected")];
        let troubles = troubles.into_iter().filter(|(rounds, _)| *rounds > 0);
        let rounds = troubles.map(|(rounds, how)| {
            format!("`{arm}`: {rounds} of {} came back {how}", count(row.rounds, "round"))
        });
        let missing = (row.missing > 0).then(|| {
            format!("`{arm}`: no verdict in {} of {}", row.missing, count(row.missing + row.cells, "cell"))
        });
        let starved = (row.out_of_budget > 0)
            .then(|| format!("`{arm}`: {} ran out of budget", count(row.out_of_budget, "cell")));
        let wasted = (row.other_usd > 0.0)
            .then(|| format!("`{arm}`: attempts with no verdict cost another {:.4} USD", row.other_usd));
        Vec::from_iter(rounds.chain(missing).chain(starved).chain(wasted))
    };
    data.arms.iter().flat_map(of_arm).collect()
}
