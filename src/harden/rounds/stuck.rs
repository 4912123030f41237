//! A Critic that has failed twice on one prompt, at one cap, is not paid to fail again.

use anyhow::Result;

use super::order::{Left, Limits};
use crate::harden::generate::is_batch;
use crate::llm::{Client, answered};
use crate::store::{RoleName, Round};

/// The limits, with no more rounds for such a Critic. New defects change its prompt, and a reply that is there already is free.
pub fn limit(limits: Limits, client: &Client, history: &[Round], left: Left) -> Result<Limits> {
    let Some([last, before]) = Round::repeated_failure(history).filter(|_| !left.has_new_defects) else {
        return Ok(limits);
    };
    let calls = client.calls();
    let cap = |round: &Round| round.calls.iter().filter_map(|name| answered(&calls, name)?.max_tokens).max();
    let is_for_next = |name: &String| is_batch(name, RoleName::Critic, last.round + 1);
    let is_stuck =
        cap(last) == cap(before) && !client.replies_at_hand(RoleName::Critic)?.iter().any(is_for_next);
    Ok(if is_stuck { Limits { rounds: last.round, ..limits } } else { limits })
}
