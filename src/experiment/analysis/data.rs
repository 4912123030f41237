//! The cells as their receipts tell them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::error::usage;
use crate::experiment::Experiment;
use crate::experiment::cells::Cell;
use crate::experiment::protocol::{Among, FROZEN};
use crate::mutate::MutantId;
use crate::store;
use crate::store::{Ending, Outline, Report, RoleName, Round};

pub type Ids = BTreeSet<MutantId>;

pub struct Data {
    pub subjects: Vec<String>,
    pub arms: Vec<String>,
    pub cells: Vec<Observed>,
}

#[derive(Clone, Default)]
pub struct Observed {
    pub subject: String,
    pub arm: String,
    pub replicate: u32,
    /// None until it has ended.
    pub verdict: Option<Ending>,
    /// Why it has no result.
    pub reason: Option<String>,
    pub kills: Option<Kills>,
    pub rounds: Vec<Round>,
    /// The rounds of the earlier attempts at this cell, which ended with no verdict.
    pub earlier_rounds: Vec<Round>,
    pub cost_usd: Option<f64>,
    /// Each role's provider, and how that is billed.
    pub billing: BTreeSet<String>,
    /// The outline of every attempt at this cell. Empty for a run that came with no protocol.
    pub attempts: Vec<Outline>,
}

#[derive(Clone)]
pub struct Kills {
    /// The mutants that survive the existing suite.
    pub survivors: Ids,
    pub held_out: Ids,
    pub killed: Ids,
    /// The shown survivors of round 0.
    pub after_first_round: Ids,
}

impl Kills {
    fn of(report: &Report) -> Self {
        let survivors = || report.ordinary().filter(|mutant| mutant.baseline_status.is_survivor());
        let first = Round::first_for_tests(&report.rounds);
        Self {
            survivors: survivors().map(|mutant| mutant.id.clone()).collect(),
            held_out: survivors()
                .filter(|mutant| mutant.notes.held_out)
                .map(|mutant| mutant.id.clone())
                .collect(),
            killed: survivors()
                .filter(|mutant| mutant.is_new_kill())
                .map(|mutant| mutant.id.clone())
                .collect(),
            after_first_round: first.iter().flat_map(|round| round.survivors_after.clone()).collect(),
        }
    }

    pub fn among(&self, among: Among) -> Ids {
        match among {
            Among::All => self.survivors.clone(),
            Among::Shown => &self.survivors - &self.held_out,
            Among::HeldOut => self.held_out.clone(),
        }
    }

    pub fn killed_of(&self, mutants: &Ids) -> usize {
        self.killed.intersection(mutants).count()
    }
}

impl Observed {
    fn read(cell: Cell, folder: Option<&PathBuf>) -> Result<Self> {
        let named = Self {
            subject: cell.subject.to_owned(),
            arm: cell.arm.to_owned(),
            replicate: cell.replicate,
            ..Self::default()
        };
        let Some(folder) = folder else { return Ok(Self { reason: Some("not run".to_owned()), ..named }) };
        let report = store::read_any(folder)?;
        let meta: Value = store::read_json(&folder.join(store::META)).unwrap_or_default();
        let basis = |role: &str| {
            let provider =
                meta[format!("{role}_provider")].as_str().filter(|provider| *provider != "none")?;
            let usual = if provider == "claude-cli" { "plan" } else { "api" };
            Some(format!("{provider} ({})", meta[format!("{role}_billing")].as_str().unwrap_or(usual)))
        };
        let role = |round: &Round| match round.role {
            RoleName::Search => Some("search (local)".to_owned()),
            role => basis(&role.to_string()),
        };
        Ok(Self {
            verdict: Some(report.verdict),
            reason: report.reason.clone().filter(|_| !report.is_final()),
            kills: report.is_final().then(|| Kills::of(&report)),
            billing: report.rounds.iter().filter_map(role).collect(),
            cost_usd: report.total_cost_usd,
            rounds: report.rounds,
            ..named
        })
    }

    /// The last attempt counts.
    fn filed(cell: Cell, results: &Path) -> Result<Self> {
        let folders = cell.attempts(results);
        let attempts = folders.iter().map(|folder| Outline::read(folder)).collect::<Result<Vec<_>>>()?;
        let earlier = folders.iter().rev().skip(1).map(|folder| Ok(store::read_any(folder)?.rounds));
        let earlier_rounds = earlier.collect::<Result<Vec<_>>>()?.concat();
        Ok(Self {
            earlier_rounds,
            verdict: attempts.last().and_then(|last| last.verdict),
            attempts,
            ..Self::read(cell, folders.last())?
        })
    }

    /// Takes on the cost of the round that it replayed, and must have come to the same survivors by it.
    fn continue_from(&mut self, frozen: &Self) {
        self.attempts.extend(frozen.attempts.clone());
        self.earlier_rounds.extend(frozen.earlier_rounds.clone());
        match &frozen.kills {
            _ if frozen.verdict == Some(Ending::Budget) => {
                (self.verdict, self.kills) = (frozen.verdict, None);
                self.reason = Some("the budget ran out in round 0".to_owned());
            }
            None => {
                (self.verdict, self.kills) = (frozen.verdict, None);
                self.reason = frozen.reason.as_ref().map(|reason| format!("round 0: {reason}"));
            }
            Some(first) => {
                if self.kills.take_if(|own| own.after_first_round != first.after_first_round).is_some() {
                    self.reason = Some("its round 0 left other survivors than the frozen one".to_owned());
                }
                self.cost_usd = self.cost_usd.zip(frozen.cost_usd).map(|(own, first)| own + first);
                self.billing.remove("replay (replay)");
                self.billing.extend(frozen.billing.clone());
            }
        }
        // With no result, what it spent is read from its rounds, and a replayed one is free.
        if self.kills.is_none() {
            self.rounds.retain(|round| round.round > 0 || round.role == RoleName::Adversary);
            self.rounds.splice(0..0, frozen.rounds.clone());
        }
    }
}

impl Data {
    pub fn of(experiment: &Experiment) -> Result<Self> {
        let (protocol, mut cells) = (&experiment.protocol, Vec::new());
        for subject in &protocol.subjects {
            for arm in &protocol.arms {
                for replicate in 1..=protocol.replicates.get() {
                    let filed = |arm| {
                        Observed::filed(Cell { subject: &subject.name, arm, replicate }, &experiment.results)
                    };
                    let mut cell = filed(&arm.name)?;
                    if protocol.is_frozen(arm) {
                        cell.continue_from(&filed(FROZEN)?);
                    }
                    cells.push(cell);
                }
            }
        }
        Ok(Self {
            subjects: protocol.subjects.iter().map(|subject| subject.name.clone()).collect(),
            arms: protocol.arms.iter().map(|arm| arm.name.clone()).collect(),
            cells,
        })
    }

    /// From runs that lie in `SUBJECT/ARM`, whichever tool wrote them.
    pub fn found_in(folder: &Path) -> Result<Self> {
        let entries = walkdir::WalkDir::new(folder).min_depth(2).max_depth(2).into_iter().flatten();
        let runs: Vec<_> =
            entries.map(walkdir::DirEntry::into_path).filter(|run| run.join(store::META).is_file()).collect();
        if runs.is_empty() {
            usage!(
                "{} holds no run in a folder SUBJECT/ARM. Give a protocol, or a folder that does.",
                folder.display()
            );
        }
        let names = |up: usize| {
            let names = runs
                .iter()
                .filter_map(|run| Some(run.ancestors().nth(up)?.file_name()?.to_string_lossy().into_owned()));
            Vec::from_iter(BTreeSet::from_iter(names))
        };
        let (subjects, arms, mut cells) = (names(1), names(0), Vec::new());
        for (subject, arm) in subjects.iter().flat_map(|subject| arms.iter().map(move |arm| (subject, arm))) {
            let run = runs.iter().find(|run| run.ends_with(Path::new(subject).join(arm)));
            cells.push(Observed::read(Cell { subject, arm, replicate: 1 }, run)?);
        }
        Ok(Self { subjects, arms, cells })
    }

    pub fn of_arm<'d>(&'d self, arm: &'d str) -> impl Iterator<Item = &'d Observed> + Clone {
        self.cells.iter().filter(move |cell| cell.arm == arm)
    }

    /// Finds the cell in `arm` that has the subject and the replicate of `cell`.
    pub fn partner(&self, cell: &Observed, arm: &str) -> Option<&Observed> {
        self.cells.iter().find(|other| {
            other.arm == arm && other.subject == cell.subject && other.replicate == cell.replicate
        })
    }
}

#[cfg(test)]
impl Data {
    /// Each cell is "SUBJECT ARM KILLED", the last in letters. Of the survivors a to h, g and h are held out, and round 0 leaves c to f.
    pub fn sample(cells: &[&str]) -> Self {
        let ids = |letters| Ids::from_iter(store::samples::ids(letters));
        let mut data = Self { subjects: Vec::new(), arms: Vec::new(), cells: Vec::new() };
        for cell in cells {
            let [subject, arm, killed] = cell.split(' ').collect::<Vec<_>>()[..] else { panic!("{cell}") };
            let kills = Kills {
                survivors: ids("abcdefgh"),
                held_out: ids("gh"),
                killed: ids(killed),
                after_first_round: ids("cdef"),
            };
            data.cells.push(Observed {
                subject: subject.to_owned(),
                arm: arm.to_owned(),
                replicate: data.of_arm(arm).filter(|other| other.subject == subject).count() as u32,
                verdict: Some(Ending::Dry),
                kills: (killed != "-").then_some(kills),
                ..Observed::default()
            });
            data.subjects.push(subject.to_owned());
            data.subjects.dedup();
        }
        data
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::RoundStatus;

    #[test]
    fn a_frozen_round_that_came_to_nothing_still_counts() {
        let line = |status| vec![store::samples::round(0, status, "")];
        let frozen = Observed {
            verdict: Some(Ending::Aborted),
            rounds: line(RoundStatus::Aborted),
            earlier_rounds: line(RoundStatus::Truncated),
            attempts: vec![Outline::default(); 2],
            ..Observed::default()
        };
        let mut cell = Observed::default();
        cell.continue_from(&frozen);
        assert_eq!(
            (
                cell.rounds.iter().filter(|round| round.status == RoundStatus::Aborted).count(),
                cell.earlier_rounds.len(),
                cell.attempts.len()
            ),
            (1, 1, 2)
        );
    }
}
