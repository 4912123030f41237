//! Closes a round, whoever played it: its line for the receipt, and whether the rounds go on.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Pause;
use crate::harden::generate::{Played, is_first_question};
use crate::harden::{Settings, State};
use crate::llm::{self, Call, Client, Usage, answered};
use crate::mutate::MutantId;
use crate::store::{Ending, RoleName, Round, RoundStatus};
use crate::text;

pub enum Closed {
    /// The round waits for a reply, or could not afford its first call. It gets no line.
    Unrecorded(Pause),
    /// `stop` is None if the rounds go on. The line belongs on the receipt even if it is an error.
    Recorded { line: Box<Round>, stop: Option<Result<Pause>> },
}

/// If the round's work was judged, `adopt` makes `state` the state that the round left.
pub fn close(
    settings: &Settings,
    client: &Client,
    state: &mut State,
    (role, round): (RoleName, u32),
    played: Result<Played>,
    adopt: impl FnOnce(&mut State, State, RoundStatus),
) -> Closed {
    let (before, out_of_money) = (state.survivor_ids(), Pause::Ended(Ending::Budget));
    let (status, stop) = match played {
        Ok(Played::Waiting(waiting)) => return Closed::Unrecorded(Pause::Waiting(waiting)),
        Ok(Played::OverBudget) if client.calls().len() == state.calls_on_receipt() => {
            return Closed::Unrecorded(out_of_money);
        }
        Ok(Played::OverBudget) => (RoundStatus::Aborted, Some(Ok(out_of_money))),
        Ok(Played::Judged { state: after, status }) => {
            adopt(state, *after, status);
            (status, (status == RoundStatus::Aborted).then_some(Ok(out_of_money)))
        }
        Err(error) => (RoundStatus::Aborted, Some(Err(error))),
    };
    let line = receipt_line(settings, state, &client.calls(), role, round, status, before);
    Closed::Recorded { line: Box::new(line), stop }
}

pub fn receipt_line(
    settings: &Settings,
    state: &State,
    calls: &[Call],
    role: RoleName,
    round: u32,
    status: RoundStatus,
    mut survivors_before: Vec<MutantId>,
) -> Round {
    let mut survivors_after = state.survivor_ids();
    let killed = survivors_before.iter().filter(|id| !survivors_after.contains(id)).cloned();
    let (defect_kills, kills) = killed.partition(|id| state.is_defect(id));
    for survivors in [&mut survivors_before, &mut survivors_after] {
        survivors.retain(|id| !state.is_defect(id));
    }
    let asked: BTreeSet<_> =
        calls.iter().map(|call| &call.name).filter(|name| is_first_question(name, role, round)).collect();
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
        model: new.iter().find_map(|call| call.fallback.clone()).or(settings.model_of(role)),
        prompt_sha256: if let [only] = hashes[..] { only.to_owned() } else { text::sha256(hashes.concat()) },
        usage_in: tokens(Usage::whole_input),
        usage_cached: tokens(|usage| usage.cache_read),
        usage_out: tokens(|usage| usage.output),
        cost_usd: llm::cost(new),
        kills,
        defects: Vec::new(),
        defect_kills,
        survivors_before,
        survivors_after,
        status,
        calls: new.iter().map(|call| call.name.clone()).collect(),
        module: None,
    }
}
