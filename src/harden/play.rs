//! One round: ask, repair what does not compile, and have the rest judged.

use anyhow::{Result, bail};

use super::admit::Admission;
use super::desk::{Answer, Question};
use super::inbox::Inbox;

use super::state::State;
use super::{Lab, select};
use crate::provider::{Prompt, Stop};
use crate::receipt::{Oracle, Outcome, RoleName, RoundStatus, Waiting};

pub const REPAIRS: usize = 3;

pub enum Played {
    /// `Aborted` if the budget left some of its questions unasked.
    Judged {
        state: Box<State>,
        status: RoundStatus,
    },
    Waiting(Vec<Waiting>),
    OverBudget,
}

pub fn question_name(role: RoleName, round: u32) -> String {
    format!("{round:02}-{role}")
}

impl Lab<'_> {
    /// Works on a copy of the state, so that a round which does not finish leaves no trace in it.
    pub fn play(&self, before: &State, role: RoleName, round: u32, prompts: Vec<Prompt>) -> Result<Played> {
        let (name, several) = (question_name(role, round), prompts.len() > 1);
        let question = |(index, prompt)| Question {
            name: if several { format!("{name}-{}", index + 1) } else { name.clone() },
            prompt,
        };
        let answers =
            self.desk.ask(role, &prompts.into_iter().enumerate().map(question).collect::<Vec<_>>())?;

        let (mut replies, mut waiting, mut short_of_money) = (Vec::new(), Vec::new(), false);
        for answer in answers {
            match answer {
                Answer::Reply { text, stop } => replies.push((text, stop)),
                Answer::Waiting(files) => waiting.push(files),
                Answer::OverBudget => short_of_money = true,
                Answer::NotRecorded => bail!(
                    "the replayed run has no reply for {name}; replay it with the module, --rounds and --dry-rounds in its meta.json"
                ),
            }
        }
        if !waiting.is_empty() {
            return Ok(Played::Waiting(waiting));
        } else if replies.is_empty() {
            return Ok(Played::OverBudget);
        }

        let mut state = before.clone();
        let mut inbox = Inbox::new(Admission {
            lab: self,
            state: &mut state,
            round,
            oracle: Oracle::Stated,
            endless: None,
        });
        replies.iter().for_each(|(text, stop)| inbox.receive(text, *stop, &[]));
        // A repair that repeats a broken test says nothing.
        let (answered_in_words, mut compiled) = (inbox.answered_in_words, None);
        for attempt in 1.. {
            if !inbox.fresh.is_empty() {
                compiled = Some(inbox.compile()?);
            }
            if inbox.broken.is_empty() || attempt > REPAIRS {
                break;
            }
            let repair = Question {
                name: format!("{name}-repair-{attempt}"),
                prompt: self.prompts.repair(role, &inbox.broken)?,
            };
            match self.desk.ask(role, &[repair])?.remove(0) {
                Answer::Reply { text, stop } if inbox.receive_repair(&text, stop) => {}
                Answer::Waiting(files) => return Ok(Played::Waiting(vec![files])),
                answer => {
                    short_of_money |= matches!(answer, Answer::OverBudget);
                    break;
                }
            }
        }

        let stops = inbox.stops.clone();
        inbox.close(compiled)?;
        select::select(&mut state, &self.settings.accepted);
        let any_valid = state.tests[before.tests.len()..]
            .iter()
            .any(|test| matches!(test.outcome, Outcome::Kept | Outcome::Redundant));
        let status = if short_of_money {
            RoundStatus::Aborted
        } else if stops.contains(&Stop::Truncated) {
            RoundStatus::Truncated
        } else if stops.contains(&Stop::Refused) {
            RoundStatus::Refused
        } else if any_valid || answered_in_words {
            RoundStatus::Ok
        } else {
            RoundStatus::Rejected
        };
        Ok(Played::Judged { state: Box::new(state), status })
    }
}
