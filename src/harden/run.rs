//! A run from its start, or from where it stopped, to its report.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::calls::{Call, Calls, answered};
use super::desk::{Desk, Providers};
use super::offer::Offer;
use super::play::{Played, question_name};
use super::prompts::Prompts;
use super::rounds::{self, Left, Step};
use super::state::{self, Saved, State};
use super::{Lab, Settings, canary, patch, place, select};
use crate::error::{Interrupted, Void, refuse};
use crate::progress::Progress;
use crate::provider::Usage;
use crate::receipt::{self, Ending, Report, RoleName, Round, RoundStatus, RunFolder, Waiting};
use crate::referee::{Engine, Proof, Referee, Scope};
use crate::text;

pub struct Run<'a> {
    pub scope: &'a Scope,
    pub settings: &'a Settings,
    pub folder: &'a RunFolder,
    pub engine: Engine,
    pub jobs: usize,
    pub progress: &'a dyn Progress,
}

/// Why the rounds stopped.
enum Pause {
    Ended(Ending),
    Waiting(Vec<Waiting>),
}

impl Run<'_> {
    /// `state` is what an earlier process left. An error means that no reply was asked for.
    pub fn go(&self, providers: Providers, state: Option<State>) -> Result<Report> {
        let mut places = place::options(self.scope, &self.settings.place)?;
        let mut referee = Referee::open(
            self.scope,
            state.as_ref().map_or(self.engine, |state| state.engine),
            self.jobs,
            self.progress,
        )?;
        let mut state = match state {
            Some(state) if state.ids == self.scope.ids() && state.place < places.len() => {
                referee.take_up(&state.excluded)?;
                state
            }
            Some(_) => refuse!(
                "this version of crucible plants other mutants than the one that began the run. Start a new run; `--tester replay --replay RUN` reuses the replies."
            ),
            None => self.begin(&mut referee, &places)?,
        };
        let lab = self.lab(&referee, places.swap_remove(state.place), &state, providers)?;

        let mut report =
            Report::scored(Some(self.folder), self.scope, &state.baseline, &self.settings.accepted);
        let mut credit = true;
        // An earlier process may have left one, of tests that are no longer all kept.
        let _ = std::fs::remove_file(self.folder.file(receipt::PATCH));
        if let Err(error) = self.drive(&lab, &mut state, &mut report) {
            // The new tests were not proven under plain `cargo test`.
            credit = false;
            report.abort(&error);
        }
        state.fill(&mut report, credit);
        self.mark_resisted(&mut report);
        add_costs(&mut report, &lab.desk.calls());
        (report.place, report.lineage) = (Some(lab.place.path.clone()), self.settings.lineage());
        Ok(report)
    }

    pub(super) fn lab<'l>(
        &'l self,
        referee: &'l Referee<'l>,
        place: place::Place,
        state: &State,
        providers: Providers,
    ) -> Result<Lab<'l>> {
        Ok(Lab {
            referee,
            settings: self.settings,
            prompts: Prompts::new(self.scope, &place, self.settings)?,
            place,
            existing: state.existing_tests.clone(),
            desk: Desk::open(self.settings, providers, self.folder, self.progress)?,
            progress: self.progress,
        })
    }

    /// Plays rounds and makes the patch. A provider that fails does not cost what was earned before.
    fn drive(&self, lab: &Lab, state: &mut State, report: &mut Report) -> Result<()> {
        loop {
            if !matches!(report.verdict, Ending::Aborted | Ending::Budget) {
                match self.play_rounds(lab, state) {
                    Ok(Pause::Ended(ending)) => report.verdict = ending,
                    Ok(Pause::Waiting(waiting)) => {
                        report.wait_for(waiting);
                        return Ok(());
                    }
                    Err(error) if error.is::<Interrupted>() => return Err(error),
                    Err(error) => report.abort(&error),
                }
            }
            if self.hand_over(lab, state, report)? {
                return lab.meet_held_out(state);
            }
            self.save(state)?;
        }
    }

    /// Proves the kept tests and writes their patch. False if one was thrown out instead.
    pub(super) fn hand_over(&self, lab: &Lab, state: &mut State, report: &mut Report) -> Result<bool> {
        match lab.offer(state)? {
            Offer::Withdrawn => return Ok(false),
            Offer::NoTests => {}
            Offer::Patch { addition, confirmed } => {
                report.confirmed = confirmed;
                let diff = patch::diff(&addition, lab.place.original.is_none());
                let saved = self.folder.write(patch::ADDITION, &addition);
                match saved.and_then(|()| self.folder.write_text(receipt::PATCH, &diff)) {
                    Ok(()) => report.patch = Some(self.folder.file(receipt::PATCH)),
                    Err(error) => report.persist_failed(&error),
                }
            }
        }
        Ok(true)
    }

    /// Everything that is proven before any spending.
    fn begin(&self, referee: &mut Referee, places: &[place::Place]) -> Result<State> {
        let proven = referee.prove(Proof::Plain)?;
        let canary::Proof { place, existing_tests } = canary::first_proven(referee, places, self.progress)?;
        let mut state = State {
            baseline: referee.judge(proven)?,
            engine: referee.engine,
            excluded: referee.excluded(),
            place,
            existing_tests,
            ids: self.scope.ids(),
            tests: Vec::new(),
            bugs: Vec::new(),
            opinions: BTreeMap::new(),
            seen: BTreeSet::new(),
            rounds: Vec::new(),
            searched: None,
            held_out: BTreeSet::new(),
            before_cut: None,
        };
        state.held_out = self.settings.hold_out.map(|hold_out| hold_out.draw(&state)).unwrap_or_default();
        self.progress
            .note(&format!("the existing tests leave {}", text::count(state.survivors().len(), "survivor")));
        Ok(state)
    }

    fn play_rounds(&self, lab: &Lab, state: &mut State) -> Result<Pause> {
        let resisted = self.resisted_before();
        let given_up = state.survivors().into_iter().filter(|index| resisted.contains(index)).count();
        if given_up > 0 && state.rounds.is_empty() {
            let survivors = text::count(given_up, "survivor");
            self.progress.note(&format!(
                "{survivors} resisted this Critic before, on the same code; it is not asked again"
            ));
        }
        loop {
            self.save(state)?;
            let first =
                state.rounds.iter().find(|round| round.round == 0 && round.status != RoundStatus::Aborted);
            if first
                .zip(self.settings.first_round_leaves.as_ref())
                .is_some_and(|(round, frozen)| round.survivors_after != *frozen)
            {
                return Err(Void("its round 0 left other survivors than the frozen one".to_owned()).into());
            }
            let (spared, targets) = self.spared_and_targets(state, &resisted);
            let (role, round) = match rounds::next(
                self.settings.limits,
                &state.rounds,
                Left { to_attack: targets.len(), spared: spared.len() },
            ) {
                Step::Play(role, round) => (role, round),
                Step::End(ending) => return Ok(Pause::Ended(ending)),
            };
            if role == RoleName::Critic && self.settings.witnesses && state.searched.is_none() {
                lab.search_for_witnesses(state, &targets)?;
                self.save(state)?;
            }
            let start = state.before_cut.as_deref().unwrap_or(state);
            let (_, targets) = self.spared_and_targets(start, &resisted);
            let played = match role {
                RoleName::Tester => lab.play(start, role, round, lab.prompts.tester(start, &resisted)?),
                RoleName::Critic => lab.play(
                    start,
                    role,
                    round,
                    lab.prompts.critic(start, &targets, self.settings.witnesses)?,
                ),
                RoleName::Search => (lab.play_search(start, round, &targets))
                    .map(|state| Played::Judged { state: Box::new(state), status: RoundStatus::Ok }),
            };
            let before = state.survivor_ids();
            let (status, outcome) = match played {
                Ok(Played::Waiting(waiting)) => return Ok(Pause::Waiting(waiting)),
                Ok(Played::OverBudget) if lab.desk.calls().len() == state.calls_on_receipt() => {
                    return Ok(Pause::Ended(Ending::Budget));
                }
                Ok(Played::OverBudget) => (RoundStatus::Aborted, Some(Ok(Pause::Ended(Ending::Budget)))),
                Ok(Played::Judged { state: after, status }) => {
                    let is_cut = status == RoundStatus::Aborted;
                    let before_cut = is_cut.then(|| Box::new(start.clone()));
                    let earlier = std::mem::replace(state, State { before_cut, ..*after });
                    if earlier.before_cut.is_some() {
                        state.distrust_as(&earlier);
                        select::select(state, &self.settings.accepted);
                    }
                    state.rounds = earlier.rounds;
                    (status, is_cut.then_some(Ok(Pause::Ended(Ending::Budget))))
                }
                Err(error) => (RoundStatus::Aborted, Some(Err(error))),
            };
            let line = self.line(state, &lab.desk.calls(), role, round, status, before);
            self.progress.note(&format!(
                "round {round} ({role}): {} killed, {} left{}",
                line.kills.len(),
                line.survivors_after.len(),
                remark(status)
            ));
            state.rounds.push(line);
            if let Some(outcome) = outcome {
                self.save(state)?;
                return outcome;
            }
        }
    }

    /// Of the survivors that no person has accepted.
    fn spared_and_targets(&self, state: &State, resisted: &BTreeSet<usize>) -> (Vec<usize>, Vec<usize>) {
        let fixes = state.candidate_fixes();
        let is_open = |index: &usize| !self.settings.accepted.contains_key(&state.ids[*index]);
        let open = state.survivors().into_iter().filter(is_open);
        open.partition(|index| fixes.contains(&state.ids[*index]) || resisted.contains(index))
    }

    pub(super) fn line(
        &self,
        state: &State,
        calls: &[Call],
        role: RoleName,
        round: u32,
        status: RoundStatus,
        survivors_before: Vec<crate::mutant::MutantId>,
    ) -> Round {
        let (prefix, survivors_after) = (question_name(role, round), state.survivor_ids());
        let asked: BTreeSet<_> = calls
            .iter()
            .map(|call| &call.name)
            .filter(|name| name.starts_with(&prefix) && !name.contains("repair"))
            .collect();
        let hashes: Vec<_> = asked
            .into_iter()
            .filter_map(|name| answered(calls, name).or(calls.iter().rfind(|call| call.name == *name)))
            .map(|call| call.prompt_sha256.as_str())
            .collect();
        let new = &calls[state.calls_on_receipt().min(calls.len())..];
        let tokens = |count: fn(&Usage) -> u64| new.iter().map(|call| call.usage.as_ref().map(count)).sum();
        Round {
            round,
            role,
            model: self.settings.seat(role).role.model.clone(),
            prompt_sha256: if let [only] = hashes[..] {
                only.to_owned()
            } else {
                text::sha256(hashes.concat())
            },
            usage_in: tokens(Usage::whole_input),
            usage_cached: tokens(|usage| usage.cache_read),
            usage_out: tokens(|usage| usage.output),
            cost_usd: cost(new),
            kills: survivors_before.iter().filter(|id| !survivors_after.contains(id)).cloned().collect(),
            survivors_before,
            survivors_after,
            status,
            calls: new.iter().map(|call| call.name.clone()).collect(),
            module: None,
        }
    }

    /// The state goes first: the other files follow from it, and are written again on `resume`.
    fn save(&self, state: &State) -> Result<()> {
        self.folder
            .write(state::FILE, &Saved { settings: self.settings.clone(), state: Some(state.clone()) })?;
        self.folder.write_receipt(&state.rounds)?;
        self.folder.write_text("discarded.txt", &state.discarded())
    }
}

/// The result of a run that could not take up its earlier rounds, with what those were and what they cost.
pub fn broke_off(error: &anyhow::Error, folder: Option<&RunFolder>) -> Report {
    let mut report = Report::failed(error, folder);
    if let Some(folder) = folder
        && let (Ok(Saved { state, .. }), Ok(calls)) = (folder.read(state::FILE), Calls::read(folder))
    {
        report.rounds = state.map(|state| state.rounds).unwrap_or_default();
        add_costs(&mut report, &calls.all());
    }
    report
}

pub(super) fn add_costs(report: &mut Report, calls: &[Call]) {
    report.total_cost_usd = cost(calls);
    report.known_cost_usd = calls.iter().filter_map(|call| call.cost_usd).fold(0.0, |sum, cost| sum + cost);
}

/// None if any part is unknown.
fn cost(calls: &[Call]) -> Option<f64> {
    calls.iter().try_fold(0.0, |sum, call| Some(sum + call.cost_usd?))
}

fn remark(status: RoundStatus) -> &'static str {
    match status {
        RoundStatus::Ok => "",
        RoundStatus::Truncated => "; a reply was truncated",
        RoundStatus::Refused => "; the model refused, or said nothing",
        RoundStatus::Rejected => "; no test was valid",
        RoundStatus::Aborted => "; aborted",
    }
}
