//! Plays rounds until there is a reason to stop, and writes each on the receipt.

pub mod held_out;
mod later;
mod news;
pub mod order;
mod receipt;
pub mod resisted;
mod select;
mod stuck;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Result;
pub use later::{try_on_defects, try_on_held_out};
use order::{Left, Limits, Step};
pub use receipt::{Closed, close, receipt_line};
pub use select::select;

use super::generate::tidy::untidy;
use super::generate::{Played, TestSource, Turn, is_batch};
use super::{Settings, State, Workbench};
use crate::error::{Interrupted, Void};
use crate::llm::Client;
use crate::store::{Ending, RoleName, Round, RoundStatus, RunFolder, Waiting};
use crate::text;

pub struct Rounds<'a> {
    pub bench: &'a Workbench<'a>,
    pub settings: &'a Settings,
    /// The limits of `settings`, but with no rounds for an Adversary that has run out of money.
    pub limits: Limits,
    pub folder: &'a RunFolder,
    pub client: &'a Client<'a>,
    /// Plays the Tester and the Critic.
    pub model: &'a dyn TestSource,
    pub search: &'a dyn TestSource,
    pub tidy: &'a dyn TestSource,
    pub witnesses: &'a FindWitnesses<'a>,
}

/// Puts inputs that expose some of these survivors into the state, for the Critic.
pub type FindWitnesses<'a> = dyn Fn(&mut State, &[usize]) -> Result<()> + 'a;

/// Why the rounds stopped.
pub enum Pause {
    Ended(Ending),
    Waiting(Vec<Waiting>),
    /// This round of the Adversary's is due. It changes the mutants, which all else here takes as given.
    Adversary(u32),
}

impl Rounds<'_> {
    pub fn play(&self, state: &mut State) -> Result<Pause> {
        let Self { bench, settings, client, .. } = *self;
        let resisted = resisted::in_earlier_run(settings, bench.module());
        let given_up = state.survivors().into_iter().filter(|index| resisted.contains(index)).count();
        if given_up > 0 && state.rounds.is_empty() {
            let survivors = text::count(given_up, "survivor");
            bench.progress.note(&format!(
                "this Critic could not kill {survivors} before, on the same code; it is not asked again"
            ));
        }
        loop {
            try_on_defects(bench, state)?;
            state.save(settings, self.folder)?;
            if Round::first_for_tests(&state.rounds)
                .zip(settings.first_round_leaves.as_ref())
                .is_some_and(|(round, frozen)| round.survivors_after != *frozen)
            {
                return Err(Void("its round 0 left other survivors than the frozen one".to_owned()).into());
            }
            let (spared, targets) = self.spared_and_targets(state, &resisted);
            let history: Vec<_> = state.rounds.iter().filter(|round| !round.is_tidying()).cloned().collect();
            let left = self.left(state, &history, spared.len(), &targets)?;
            let limits = stuck::limit(self.limits, client, &history, left)?;
            let (role, round) = match order::next(limits, &history, left) {
                Step::Play(role, round) => (role, round),
                Step::End(ending) => return self.tidy_up(state, ending),
            };
            let source = match role {
                RoleName::Tester | RoleName::Critic => self.model,
                RoleName::Search => self.search,
                RoleName::Adversary => return Ok(Pause::Adversary(round)),
            };
            let unsearched = state.unsearched(&targets);
            if role == RoleName::Critic && settings.witnesses && !unsearched.is_empty() {
                (self.witnesses)(state, &unsearched)?;
                state.save(settings, self.folder)?;
            }
            let start = state.before_cut.as_deref().unwrap_or(state);
            let turn = Turn {
                role,
                round,
                state: start,
                targets: &self.spared_and_targets(start, &resisted).1,
                resisted: &resisted,
            };
            let played = source.play(turn);
            let adopt = |state: &mut State, after, status| self.adopt(state, after, status);
            let (line, stop) = match close(settings, client, state, (role, round), played, adopt) {
                Closed::Unrecorded(pause) => return Ok(pause),
                Closed::Recorded { line, stop } => (*line, stop),
            };
            bench.progress.note(&news::of(&line, state, &bench.settled, &bench.module().source.path));
            state.rounds.push(line);
            if let Some(stop) = stop {
                state.save(settings, self.folder)?;
                return stop;
            }
        }
    }

    /// Takes over the state that a round left. A round that was cut short keeps its start, to be played again.
    fn adopt(&self, state: &mut State, after: State, status: RoundStatus) {
        let start = state.before_cut.as_deref().unwrap_or(state);
        let before_cut = (status == RoundStatus::Aborted).then(|| Box::new(start.clone()));
        let earlier = std::mem::replace(state, State { before_cut, ..after });
        if earlier.before_cut.is_some() {
            state.keep_out_flaky_tests_of(&earlier);
            select(state, &self.bench.settled);
        }
        state.rounds = earlier.rounds;
    }

    /// A Critic that has explained every survivor is not paid to say so again. A reply that is there already is free.
    fn left(&self, state: &State, history: &[Round], spared: usize, targets: &[usize]) -> Result<Left> {
        let played = || history.iter().filter(|round| round.status != RoundStatus::Aborted);
        let next = played().filter(|round| round.role == RoleName::Critic).count() as u32 + 1;
        let is_for_next = |name: &String| is_batch(name, RoleName::Critic, next);
        if targets.iter().all(|index| state.is_explained(&state.ids[*index]))
            && !self.client.replies_at_hand(RoleName::Critic)?.iter().any(is_for_next)
        {
            return Ok(Left {
                to_attack: 0,
                spared: spared + targets.len(),
                has_new_defects: false,
                can_spare_tester: false,
            });
        }
        let mut new =
            played().rev().take_while(|round| round.role == RoleName::Adversary).flat_map(|it| &it.defects);
        let has_new_defects = new.any(|id| targets.iter().any(|index| state.ids[*index] == *id));
        let is_testers = |name: &String| is_batch(name, RoleName::Tester, 0);
        let can_spare_tester = targets.iter().all(|index| *index >= state.first_defect())
            && !self.client.replies_at_hand(RoleName::Tester)?.iter().any(is_testers);
        Ok(Left { to_attack: targets.len(), spared, has_new_defects, can_spare_tester })
    }

    /// The Critic's last call, if the patch needs one. A call that the budget does not allow is left out.
    fn tidy_up(&self, state: &mut State, ending: Ending) -> Result<Pause> {
        let Self { settings, client, .. } = *self;
        let rounds = state.rounds.get(state.void_rounds..).unwrap_or_default();
        if !settings.tidies || rounds.iter().any(Round::is_tidying) || untidy(state).0.is_empty() {
            return Ok(Pause::Ended(ending));
        }
        let (role, before) = (RoleName::Critic, state.survivor_ids());
        let round = rounds.iter().map(|line| line.round + 1).max().unwrap_or(1);
        let status =
            match self.tidy.play(Turn { role, round, state, targets: &[], resisted: &BTreeSet::new() }) {
                Ok(Played::Waiting(waiting)) => return Ok(Pause::Waiting(waiting)),
                Ok(Played::Judged { state: after, status }) => {
                    *state = *after;
                    status
                }
                Err(error) if error.is::<Interrupted>() => return Err(error),
                Err(error) => {
                    self.bench.progress.note(&format!(
                        "the tests stay as they are, since the call to tidy them failed: {error:#}"
                    ));
                    RoundStatus::Aborted
                }
                Ok(Played::OverBudget) => RoundStatus::Aborted,
            };
        if client.calls().len() > state.calls_on_receipt() {
            state.rounds.push(receipt_line(settings, state, &client.calls(), role, round, status, before));
        }
        state.save(settings, self.folder)?;
        Ok(Pause::Ended(ending))
    }

    /// The open survivors that are left alone, and those to attack.
    fn spared_and_targets(&self, state: &State, resisted: &BTreeSet<usize>) -> (Vec<usize>, Vec<usize>) {
        let fixes = state.candidate_fixes();
        let open =
            state.survivors().into_iter().filter(|index| !self.bench.settled.contains(&state.ids[*index]));
        open.partition(|index| fixes.contains(&state.ids[*index]) || resisted.contains(index))
    }
}
