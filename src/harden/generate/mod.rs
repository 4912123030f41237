//! Where candidates for new tests come from: a `model`, or the built-in `search`.

mod examples;
pub mod intake;
pub mod model;
pub mod prompt;
pub mod reply;
pub mod search;
pub mod tidy;

use std::collections::BTreeSet;

use anyhow::Result;

use super::State;
use crate::store::{RoleName, Round, RoundStatus, Waiting};

/// Plays one round: it writes tests, and hands them to an [`intake::Intake`], which has them judged.
pub trait TestSource {
    /// It works on a copy of the state, so that a round which does not finish leaves no trace.
    fn play(&self, turn: Turn) -> Result<Played>;
}

/// Mutants go by their places in the module.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub role: RoleName,
    pub round: u32,
    pub state: &'a State,
    /// The survivors to attack.
    pub targets: &'a [usize],
    /// The mutants that this Critic failed to kill in an earlier run.
    pub resisted: &'a BTreeSet<usize>,
}

pub enum Played {
    /// The status is `Aborted` if the budget left some of its questions unasked.
    Judged {
        state: Box<State>,
        status: RoundStatus,
    },
    Waiting(Vec<Waiting>),
    OverBudget,
}

/// What the files of a round's questions start with.
pub fn question_name(role: RoleName, round: u32) -> String {
    format!("{round:02}-{role}")
}

/// Whether a question is one of those that open a round, and no request for a repair.
pub fn is_first_question(name: &str, role: RoleName, round: u32) -> bool {
    is_batch(name, role, round) || name.strip_prefix(&question_name(role, round)) == Some(Round::TIDY)
}

/// Whether it asks for a round's tests or defects, or for a part of them.
pub fn is_batch(name: &str, role: RoleName, round: u32) -> bool {
    let batch = name.strip_prefix(&question_name(role, round));
    batch.is_some_and(|batch| batch.chars().all(|c| c == '-' || c.is_ascii_digit()))
}
