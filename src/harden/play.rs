//! One round: ask, repair what does not compile, and have the rest judged.

use anyhow::{Result, bail};

use super::admit::Admission;
use super::desk::{Answer, Question};
use super::mend::{Broken, Warnings};
use super::piece::{Candidate, Piece, PieceKind};
use super::state::State;
use super::{Lab, adopt, reply, screen, select};
use crate::provider::{Prompt, Stop};
use crate::receipt::{Outcome, RoleName, RoundStatus, Waiting};
use crate::text;

const REPAIRS: usize = 3;

pub enum Played {
    /// `short_of_money`: some of its questions were never asked.
    Judged {
        state: Box<State>,
        status: RoundStatus,
        short_of_money: bool,
    },
    Waiting(Vec<Waiting>),
    OverBudget,
}

/// What has arrived in this round so far.
struct Inbox<'a> {
    admission: Admission<'a>,
    fresh: Vec<Candidate>,
    broken: Vec<Broken>,
    stops: Vec<Stop>,
    /// A reply said something of use without bringing a new test.
    answered_in_words: bool,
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
        let admission = Admission { lab: self, state: &mut state, round };
        let mut inbox = Inbox {
            admission,
            fresh: Vec::new(),
            broken: Vec::new(),
            stops: Vec::new(),
            answered_in_words: false,
        };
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
                prompt: self.prompts.repair(&inbox.broken)?,
            };
            match self.desk.ask(role, &[repair])?.remove(0) {
                Answer::Reply { text, stop } if inbox.receive_repair(&text, stop) => {}
                Answer::Waiting(files) => return Ok(Played::Waiting(vec![files])),
                _ => break,
            }
        }

        let Inbox { mut admission, fresh, broken, stops, .. } = inbox;
        for Broken { candidate, errors } in broken {
            admission.discard(candidate, Outcome::Uncompilable, text::clip(errors.trim_end(), 2000));
        }
        if let Some(compiled) = compiled {
            admission.admit(fresh, compiled)?;
        }
        select::select(&mut state, &self.settings.accepted);
        let any_valid = state.tests[before.tests.len()..]
            .iter()
            .any(|test| matches!(test.outcome, Outcome::Kept | Outcome::Redundant));
        let status = if stops.contains(&Stop::Truncated) {
            RoundStatus::Truncated
        } else if stops.contains(&Stop::Refused) {
            RoundStatus::Refused
        } else if any_valid || answered_in_words {
            RoundStatus::Ok
        } else {
            RoundStatus::Rejected
        };
        Ok(Played::Judged { state: Box::new(state), status, short_of_money })
    }
}

impl Inbox<'_> {
    /// `inherited` are pieces that the reply may rely on without repeating them.
    fn receive(&mut self, text: &str, stop: Option<Stop>, inherited: &[Piece]) {
        let mut parsed = reply::parse(text);
        // Where the provider gives a stop reason, it knows better than an open fence.
        let stop = stop.unwrap_or(if parsed.cut_short { Stop::Truncated } else { Stop::Complete });
        self.stops.push(stop);
        if stop == Stop::Refused {
            return;
        }
        let Admission { lab, state, .. } = &mut self.admission;
        parsed.opinions.retain(|(id, _)| state.ids.contains(id));
        self.answered_in_words |= !parsed.opinions.is_empty();
        state.opinions.extend(parsed.opinions);

        let own_support: Vec<_> =
            parsed.pieces.iter().filter(|piece| piece.kind != PieceKind::Test).cloned().collect();
        let replaced = |old: &&Piece| {
            parsed.pieces.iter().any(|new| new == *old || (!old.name.is_empty() && new.name == old.name))
        };
        let mut pieces: Vec<_> = inherited.iter().filter(|old| !replaced(old)).cloned().collect();
        pieces.append(&mut parsed.pieces);
        let mut is_new = |test: &Piece| {
            let mentioned = test.mentions();
            let parts = own_support
                .iter()
                .filter(|piece| piece.kind == PieceKind::Import || mentioned.contains(&piece.name))
                .chain([test]);
            let is_new = state.seen.insert(text::sha256(parts.map(Piece::fingerprint).collect::<String>()));
            self.answered_in_words |= !is_new;
            is_new
        };
        pieces.retain(|piece| piece.kind != PieceKind::Test || is_new(piece));
        parsed.malformed.retain(|(test, _)| is_new(test));
        let support: Vec<_> = pieces.iter().filter(|piece| piece.kind != PieceKind::Test).cloned().collect();
        self.broken.extend(parsed.malformed.into_iter().map(|(test, errors)| Broken {
            candidate: Candidate { test, support: support.clone() },
            errors,
        }));

        let others: Vec<_> = state.admitted().chain(&self.fresh).collect();
        let mut names = state.names();
        names.extend(self.fresh.iter().map(|test| test.name().to_owned()).chain(lab.existing_names()));
        for test in adopt::adopt(pieces, lab.referee.scope, &lab.place, &others, &names) {
            let lab = self.admission.lab;
            let twin = lab.place.existing.iter().find(|there| {
                there.kind == PieceKind::Test && there.fingerprint() == test.test.fingerprint()
            });
            match (screen::objection(&test, &lab.referee.scope.source.text), twin) {
                (Some(objection), _) => self.admission.discard(test, Outcome::Forbidden, objection),
                (None, Some(twin)) => {
                    self.admission.discard(test, Outcome::Redundant, format!("it repeats {}", twin.name))
                }
                (None, None) => self.fresh.push(test),
            }
        }
    }

    /// False if the reply mends nothing, so that asking again is not worth it.
    fn receive_repair(&mut self, text: &str, stop: Option<Stop>) -> bool {
        let mut parsed = reply::parse(text);
        parsed.pieces.extend(parsed.malformed.into_iter().map(|(test, _)| test));
        let resent = |test: &mut Broken| {
            parsed
                .pieces
                .iter()
                .any(|piece| piece.kind == PieceKind::Test && piece.name == test.candidate.name())
        };
        let old: Vec<_> =
            self.broken.extract_if(.., |test| stop != Some(Stop::Refused) && resent(test)).collect();
        let inherited: Vec<_> = old.iter().flat_map(|test| test.candidate.support.clone()).collect();
        let before = self.fresh.len() + self.broken.len();
        self.receive(text, stop, &inherited);
        let changed = self.fresh.len() + self.broken.len() > before;
        let is_back = |test: &Broken| {
            let records = self.admission.state.tests.iter().map(|record| &record.candidate);
            self.fresh
                .iter()
                .chain(self.broken.iter().map(|broken| &broken.candidate))
                .chain(records)
                .any(|new| new.name() == test.candidate.name())
        };
        let unmended: Vec<_> = old.into_iter().filter(|test| !is_back(test)).collect();
        self.broken.extend(unmended);
        changed
    }

    fn compile(&mut self) -> Result<super::mend::Compiled> {
        let kept: Vec<_> = self.admission.state.kept().cloned().collect();
        let mut all = [kept.clone(), std::mem::take(&mut self.fresh)].concat();
        let (compiled, broken) = self.admission.lab.mend(&mut all, kept.len(), Warnings::Ignore)?;
        let is_kept = |test: &Candidate| kept.iter().any(|kept| kept.name() == test.name());
        self.fresh = all.into_iter().filter(|test| !is_kept(test)).collect();
        self.broken.extend(broken.into_iter().filter(|test| !is_kept(&test.candidate)));
        Ok(compiled)
    }
}
