//! A model's round: ask, repair what does not compile, and have the rest judged.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::intake::Intake;
use super::prompt::Prompts;
use super::{Played, TestSource, Turn, is_batch, question_name, reply};
use crate::error::refuse;
use crate::harden::Workbench;
use crate::harden::admit::Admission;
use crate::harden::admit::compile::Broken;
use crate::harden::rounds::{resisted, select};
use crate::llm::{Answer, Client, Prompt, Question, Stop};
use crate::store::{Oracle, Outcome, RoleName, RoundStatus, Waiting};

const REPAIRS: usize = 3;

pub struct ModelSource<'a> {
    pub bench: &'a Workbench<'a>,
    pub client: &'a Client<'a>,
    pub prompts: Prompts<'a>,
    /// Whether the Critic is given the search's inputs.
    pub witnesses: bool,
}

impl TestSource for ModelSource<'_> {
    fn play(&self, Turn { role, round, state: before, targets, resisted }: Turn) -> Result<Played> {
        let prompts = match role {
            RoleName::Tester => self.prompts.tester(before, resisted)?,
            _ => self.prompts.critic(before, targets, self.witnesses)?,
        };
        let name = question_name(role, round);
        let Replies { texts: replies, waiting, mut is_over_budget } =
            ask_batches(self.client, role, round, prompts)?;
        if !waiting.is_empty() {
            return Ok(Played::Waiting(waiting));
        } else if replies.is_empty() {
            return Ok(Played::OverBudget);
        }

        let mut state = before.clone();
        let mut intake = Intake::new(Admission {
            bench: self.bench,
            state: &mut state,
            round,
            oracle: Oracle::Stated,
            endless: None,
        });
        replies.iter().for_each(|(text, stop)| intake.receive(text, *stop, &[]));
        // A repair that repeats a broken test says nothing.
        let answered_in_words = intake.answered_in_words;
        let mut compiled = None;
        let compile = |intake: &mut _| Intake::compile(intake).map(|build| compiled = Some(build));
        match repair(self.client, role, &name, &mut intake, compile, |broken| {
            self.prompts.repair(role, broken)
        })? {
            Repairs::Waiting(files) => return Ok(Played::Waiting(vec![files])),
            Repairs::OverBudget => is_over_budget = true,
            Repairs::Done => {}
        }
        let spoiled = intake.spoiled();
        let repeated = std::mem::take(&mut intake.repeated);
        intake.close(compiled)?;
        select(&mut state, &self.bench.settled);
        if role == RoleName::Critic {
            resisted::note_tried(&mut state, round, targets, &repeated);
        }
        let mut new = state.tests.iter().filter(|test| test.round == round);
        let is_of_use =
            answered_in_words || new.any(|test| matches!(test.outcome, Outcome::Kept | Outcome::Redundant));
        let status = (is_over_budget.then_some(RoundStatus::Aborted).or(spoiled)).unwrap_or(if is_of_use {
            RoundStatus::Ok
        } else {
            RoundStatus::Rejected
        });
        Ok(Played::Judged { state: Box::new(state), status })
    }
}

/// What came of the questions that open a round.
#[derive(Default)]
pub struct Replies {
    pub texts: Vec<(String, Option<Stop>)>,
    pub waiting: Vec<Waiting>,
    /// Some were not asked.
    pub is_over_budget: bool,
}

pub fn ask_batches(client: &Client, role: RoleName, round: u32, prompts: Vec<Prompt>) -> Result<Replies> {
    let (name, several) = (question_name(role, round), prompts.len() > 1);
    let question = |(batch, prompt)| Question {
        name: if several { format!("{name}-{batch}") } else { name.clone() },
        prompt,
    };
    let mut questions = Vec::from_iter((1..).zip(prompts).map(question));
    // After an edit, a round may have other batches than those that were answered.
    let answered =
        BTreeSet::from_iter(client.replies_at_hand(role)?.into_iter().filter(|it| is_batch(it, role, round)));
    if let Some(prompt) = questions.first().map(|first| first.prompt.clone())
        && answered.iter().any(|name| questions.iter().all(|question| question.name != *name))
    {
        questions = answered.into_iter().map(|name| Question { name, prompt: prompt.clone() }).collect();
    }
    let mut replies = Replies::default();
    for answer in ask(client, role, &questions)? {
        match answer {
            Answer::Reply { text, stop } => replies.texts.push((text, stop)),
            Answer::Waiting(files) => replies.waiting.push(files),
            Answer::OverBudget => replies.is_over_budget = true,
            Answer::NotRecorded => bail!(
                "the replayed run has no reply for {name}; replay it with the module, --rounds and --dry-rounds in its meta.json"
            ),
        }
    }
    Ok(replies)
}

/// Refuses a reply with too many tests.
pub fn ask(client: &Client, role: RoleName, questions: &[Question]) -> Result<Vec<Answer>> {
    let answers = client.ask(role, questions)?;
    for (question, answer) in questions.iter().zip(&answers) {
        if matches!(answer, Answer::Reply { text, .. } if reply::count_tests(text) > reply::MAX_TESTS) {
            refuse!(
                "{} has more tests than the limit of {} for a reply. Shorten it, or delete it to ask again; then `crucible resume`.",
                client.reply_file(&question.name).display(),
                reply::MAX_TESTS
            );
        }
    }
    Ok(answers)
}

pub enum Repairs {
    Done,
    OverBudget,
    Waiting(Waiting),
}

/// Compiles what the question `name` has brought, and asks for repairs for as long as they mend anything.
pub fn repair<'a>(
    client: &Client,
    role: RoleName,
    name: &str,
    intake: &mut Intake<'a>,
    mut compile: impl FnMut(&mut Intake<'a>) -> Result<()>,
    prompt: impl Fn(&[Broken]) -> Result<Prompt>,
) -> Result<Repairs> {
    for attempt in 1.. {
        if !intake.fresh.is_empty() {
            compile(intake)?;
        }
        if intake.broken.is_empty() || attempt > REPAIRS {
            break;
        }
        let question = Question { name: format!("{name}-repair-{attempt}"), prompt: prompt(&intake.broken)? };
        match ask(client, role, &[question])?.remove(0) {
            Answer::Reply { text, stop } if intake.receive_repair(&text, stop) => {}
            Answer::Waiting(files) => return Ok(Repairs::Waiting(files)),
            Answer::OverBudget => return Ok(Repairs::OverBudget),
            _ => break,
        }
    }
    Ok(Repairs::Done)
}
