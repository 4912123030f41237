//! The Adversary's round: ask for defects, drop those that are unfit, and have the existing suite judge the rest.

mod proposal;
mod screen;
mod trap;

use anyhow::Result;
use proposal::Proposal;
use screen::Objection;

use super::generate::Played;
use super::generate::model::ask_batches;
use super::generate::prompt::Prompts;
use super::rounds::{Closed, Pause, close};
use super::{Hardening, State};
use crate::judge::{self, Options, Status, Verdict};
use crate::llm::{Client, Stop};
use crate::mutate::{Defect, Module, Mutant, MutantSet};
use crate::runner::Testbed;
use crate::store::{DroppedDefect, RoleName, Round, RoundStatus};
use crate::text;

/// The most defects that one reply may hold. Each can cost a build, and a place in the Critic's prompt.
const MAX_DEFECTS: usize = 20;

pub struct Adversary<'a> {
    /// Its module has the defects of earlier rounds.
    pub run: Hardening<'a>,
    pub client: &'a Client<'a>,
    pub prompts: Prompts<'a>,
}

/// A defect that has passed the screen.
struct Fit {
    proposal: Proposal,
    defect: Defect,
    mutant: Mutant,
}

impl Adversary<'_> {
    /// Returns None if the other rounds can go on.
    pub fn play(&self, testbed: &mut Testbed, state: &mut State, round: u32) -> Result<Option<Pause>> {
        let (settings, known, dropped) =
            (self.run.settings, state.defects.len(), state.dropped_defects.len());
        let played = self.add_defects(testbed, state, round);
        let adopt = |state: &mut State, after, _| *state = after;
        let (line, stop) =
            match close(settings, self.client, state, (RoleName::Adversary, round), played, adopt) {
                Closed::Unrecorded(pause) => return Ok(Some(pause)),
                Closed::Recorded { line, stop } => (*line, stop),
            };
        let defects = Vec::from_iter(state.defects[known..].iter().map(|defect| defect.id.clone()));
        if line.status != RoundStatus::Aborted {
            testbed.progress.note(&format!(
                "the Adversary, in round {round}, wrote {}, of which the existing tests miss {}; {} dropped",
                text::count(defects.len(), "defect"),
                state.untried.range(state.first_defect()..).count(),
                state.dropped_defects.len() - dropped
            ));
        }
        state.rounds.push(Round { defects, ..line });
        state.save(settings, self.run.folder)?;
        stop.transpose()
    }

    fn module(&self) -> &Module {
        &self.run.set.modules[self.run.module]
    }

    /// It works on a copy of the state, so that a round which does not finish leaves no trace.
    fn add_defects(&self, testbed: &mut Testbed, state: &State, round: u32) -> Result<Played> {
        let prompts = self.prompts.adversary(state, self.run.settings.concern.as_deref())?;
        let replies = ask_batches(self.client, RoleName::Adversary, round, prompts)?;
        if !replies.waiting.is_empty() {
            return Ok(Played::Waiting(replies.waiting));
        } else if replies.is_over_budget {
            return Ok(Played::OverBudget);
        }

        let (mut fit, mut dropped, mut is_cut) = (Vec::<Fit>::new(), Vec::new(), false);
        for (text, stop) in replies.texts.iter().filter(|(_, stop)| *stop != Some(Stop::Refused)) {
            let proposals = Proposal::all_in(text, *stop);
            is_cut |= *stop == Some(Stop::Truncated) || proposals.iter().any(|proposal| proposal.is_cut);
            for (number, proposal) in proposals.into_iter().enumerate() {
                let screened = match number {
                    ..MAX_DEFECTS => {
                        screen::admit(self.module(), fit.iter().map(|it| &it.mutant), &proposal)?
                    }
                    _ => Err(format!("a reply may hold {MAX_DEFECTS} defects").into()),
                };
                match screened {
                    Ok((defect, mutant)) => fit.push(Fit { proposal, defect, mutant }),
                    Err(objection) => dropped.push((proposal, objection)),
                }
            }
        }

        let (known, excluded) = (state.defects.len(), testbed.exclusions.0.len());
        let verdicts = self.judge(testbed, state, &fit)?;
        let mut state = Box::new(state.clone());
        for (Fit { proposal, defect, .. }, verdict) in fit.into_iter().zip(verdicts) {
            let why = verdict.reason.clone().unwrap_or_default();
            match verdict.status {
                Status::Unviable => dropped.push((proposal, format!("it breaks the build: {why}").into())),
                Status::Skipped => {
                    dropped.push((proposal, format!("its code is not compiled: {why}").into()))
                }
                status => {
                    let place = state.add_defect(defect, verdict);
                    state.untried.extend(status.is_survivor().then_some(place));
                }
            }
        }
        state.exclude(&testbed.exclusions.0[excluded..]);
        // A round that was cut short cannot be played again from a state with other mutants.
        state.before_cut = None;
        let status = match () {
            _ if is_cut => RoundStatus::Truncated,
            _ if state.defects.len() > known => RoundStatus::Ok,
            _ if dropped.is_empty() => RoundStatus::Refused,
            _ => RoundStatus::Rejected,
        };
        state.dropped_defects.extend(dropped.into_iter().map(
            |(proposal, Objection { reason, outside_id })| DroppedDefect {
                file: self.module().source.path.clone(),
                round,
                description: proposal.description,
                diff: text::clip(&proposal.diff, 4000),
                reason,
                outside_id,
            },
        ));
        Ok(Played::Judged { state, status })
    }

    /// In one build where they can be switched, like any other mutants.
    fn judge(&self, testbed: &mut Testbed, state: &State, fit: &[Fit]) -> Result<Vec<Verdict>> {
        if fit.is_empty() {
            return Ok(Vec::new());
        }
        let mutants = fit.iter().map(|it| it.mutant.clone()).collect();
        let module = Module { mutants, is_narrowed: true, ..self.module().clone() };
        let set = &MutantSet::new(self.run.set.workspace.clone(), self.run.set.suite.clone(), vec![module]);
        let options = Options { engine: state.engine, jobs: 1, is_fresh: true, wants_tallies: false };
        judge::score_once(testbed, set, options)?.of_module(set, 0)
    }
}
