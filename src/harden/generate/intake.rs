//! Takes in a round's replies, and sorts their tests into new, broken and not worth building.

use std::collections::BTreeSet;

use anyhow::Result;

use super::reply::{self, Parsed};
use crate::harden::admit::compile::{self, Broken, Compiled, Warnings};
use crate::harden::admit::{Admission, forbidden_code};
use crate::harden::patch::adopt;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind};
use crate::llm::Stop;
use crate::store::{Oracle, Outcome, RoundStatus};
use crate::sys::secrets;
use crate::text;

/// What has arrived in this round so far.
pub struct Intake<'a> {
    pub admission: Admission<'a>,
    pub fresh: Vec<Candidate>,
    pub broken: Vec<Broken>,
    /// The names of the broken tests that a repair has sent again.
    in_repair: BTreeSet<String>,
    stops: Vec<Stop>,
    /// The fingerprints of the earlier tests that a reply has sent again.
    pub repeated: BTreeSet<String>,
    /// A reply said something of use without bringing a new test.
    pub answered_in_words: bool,
}

impl<'a> Intake<'a> {
    pub fn new(admission: Admission<'a>) -> Self {
        Self {
            admission,
            fresh: Vec::new(),
            broken: Vec::new(),
            in_repair: BTreeSet::new(),
            stops: Vec::new(),
            repeated: BTreeSet::new(),
            answered_in_words: false,
        }
    }

    /// How the round ended, if the replies themselves settle that.
    pub fn spoiled(&self) -> Option<RoundStatus> {
        let spoilers = [(Stop::Truncated, RoundStatus::Truncated), (Stop::Refused, RoundStatus::Refused)];
        spoilers.into_iter().find(|(stop, _)| self.stops.contains(stop)).map(|(_, status)| status)
    }

    /// Gives every test its outcome. `compiled` is the last build of the fresh ones.
    pub fn close(mut self, compiled: Option<Compiled<'a>>) -> Result<()> {
        for Broken { candidate, errors } in self.broken {
            self.admission.discard(candidate, Outcome::Uncompilable, text::clip(errors.trim_end(), 2000));
        }
        compiled.map_or(Ok(()), |compiled| self.admission.admit(self.fresh, compiled))
    }

    fn parse(&self, reply: &str) -> Parsed {
        let bench = self.admission.bench;
        let mut files = Vec::from_iter(bench.place.original.as_deref());
        files.extend(Some(bench.module().source.text.as_str()).filter(|module| !files.contains(module)));
        reply::parse(reply, &files)
    }

    /// `inherited` are pieces that the reply may rely on without repeating them.
    pub fn receive(&mut self, text: &str, stop: Option<Stop>, inherited: &[Piece]) {
        let mut parsed = self.parse(text);
        // Where the provider gives a stop reason, it knows better than an open fence.
        let stop = stop.unwrap_or(if parsed.cut_short { Stop::Truncated } else { Stop::Complete });
        // Silence says nothing about what is left to find, so it must not pass for a dry round.
        let stop = if stop == Stop::Complete && text.trim().is_empty() { Stop::Refused } else { stop };
        self.stops.push(stop);
        if stop == Stop::Refused {
            return;
        }
        let state = &mut self.admission.state;
        for (remarks, known) in
            [(&mut parsed.opinions, &mut state.opinions), (&mut parsed.declined, &mut state.declined)]
        {
            for (short, reason) in remarks.drain(..) {
                if let Some(id) = state.ids.iter().find(|id| id.short() == short.0) {
                    known.insert(id.clone(), reason);
                    self.answered_in_words = true;
                }
            }
        }
        let unusable = std::mem::take(&mut parsed.unusable)
            .into_iter()
            .map(|(test, why)| (test, Outcome::Uncompilable, why));
        let repeats = self.take(parsed, inherited);
        self.repeated.extend(repeats.iter().map(Piece::fingerprint));
        let repeats = repeats
            .into_iter()
            .map(|test| (test, Outcome::Redundant, "it repeats an earlier new test".to_owned()));
        for (test, outcome, reason) in unusable.chain(repeats) {
            if !self.lists(&test.name) && !self.in_repair.contains(&test.name) {
                self.admission.discard(Candidate { test, support: Vec::new() }, outcome, reason);
            }
        }
    }

    /// Whether a test of this name has an outcome, or is on its way to one.
    fn lists(&self, name: &str) -> bool {
        let records = self.admission.state.tests.iter().map(|record| &record.candidate);
        let mut all =
            self.fresh.iter().chain(self.broken.iter().map(|broken| &broken.candidate)).chain(records);
        all.any(|test| test.name() == name)
    }

    /// For one test that no model wrote. Returns the name that it goes by from here on, if it is worth building.
    pub fn take_test(&mut self, code: &str) -> Option<String> {
        let place = self.fresh.len();
        self.take(Parsed::of_code(code), &[]);
        self.fresh.get(place).map(|test| test.name().to_owned())
    }

    /// Returns the tests that have been seen before.
    fn take(&mut self, mut parsed: Parsed, inherited: &[Piece]) -> Vec<Piece> {
        let (bench, state) = (self.admission.bench, &mut self.admission.state);
        // A reply that repeats the module means its tests for the real one.
        let source = &bench.module().source;
        let of_module: Vec<_> =
            source.production_items().flat_map(|item| Piece::of(item, source.of(item))).collect();
        let quotes_the_module = |piece: &Piece| {
            let mut namesakes =
                of_module.iter().filter(|own| own.kind == PieceKind::Helper && own.name == piece.name);
            namesakes
                .any(|own| parsed.aside.contains(&piece.name) || own.fingerprint() == piece.fingerprint())
        };
        parsed.pieces.retain(|piece| piece.kind != PieceKind::Helper || !quotes_the_module(piece));
        let replaced = |old: &&Piece| {
            parsed.pieces.iter().any(|new| new == *old || (!old.name.is_empty() && new.name == old.name))
        };
        let mut pieces: Vec<_> = inherited.iter().filter(|old| !replaced(old)).cloned().collect();
        pieces.append(&mut parsed.pieces);
        let support: Vec<_> = pieces.iter().filter(|piece| piece.kind != PieceKind::Test).cloned().collect();
        let usual = bench.place.usual_imports(bench.module());
        let mut is_new = |test: &Piece| {
            let needed = adopt::needed(test, &support);
            let parts: BTreeSet<_> = needed
                .iter()
                .filter(|piece| !usual.contains(piece))
                .chain([test])
                .map(Piece::fingerprint)
                .collect();
            let is_new = state.seen.insert(text::sha256(String::from_iter(parts)));
            self.answered_in_words |= !is_new;
            is_new
        };
        let repeats =
            pieces.extract_if(.., |piece| piece.kind == PieceKind::Test && !is_new(piece)).collect();
        parsed.malformed.retain(|(test, _)| is_new(test));
        self.broken.extend(parsed.malformed.into_iter().map(|(test, errors)| Broken {
            candidate: Candidate { test, support: support.clone() },
            errors,
        }));

        let others: Vec<_> = state.admitted().chain(&self.fresh).collect();
        let mut names = state.names();
        names.extend(self.fresh.iter().map(|test| test.name().to_owned()).chain(bench.existing_names()));
        for test in adopt::adopt(pieces, bench.module(), &bench.place, &others, &names) {
            let twin = bench.place.existing.iter().find(|there| {
                there.kind == PieceKind::Test && there.fingerprint() == test.test.fingerprint()
            });
            let holds_a_secret = test
                .used_pieces()
                .iter()
                .any(|piece| secrets::is_in(&piece.code) || secrets::was_in(&piece.code));
            let objection = forbidden_code::objection(&test, &bench.module().source.text);
            let objection = objection.or_else(|| bench.crate_code().owned.objection(&test));
            match (objection.or(holds_a_secret.then_some("it holds a secret")), twin) {
                (Some(objection), _) => self.admission.discard(test, Outcome::Forbidden, objection),
                (None, Some(twin)) => {
                    self.admission.discard(test, Outcome::Redundant, format!("it repeats {}", twin.name))
                }
                (None, None) => self.fresh.push(test),
            }
        }
        repeats
    }

    /// False if the reply mends nothing, so that asking again is not worth it.
    pub fn receive_repair(&mut self, text: &str, stop: Option<Stop>) -> bool {
        let mut parsed = self.parse(text);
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
        self.in_repair = old.iter().map(|test| test.candidate.name().to_owned()).collect();
        self.receive(text, stop, &inherited);
        let changed = self.fresh.len() + self.broken.len() > before;
        let unmended: Vec<_> = old.into_iter().filter(|test| !self.lists(test.candidate.name())).collect();
        self.broken.extend(unmended);
        changed
    }

    pub fn compile(&mut self) -> Result<Compiled<'a>> {
        let kept: Vec<_> = self.admission.state.kept().cloned().collect();
        let mut all = [kept.clone(), std::mem::take(&mut self.fresh)].concat();
        // The search's tests include calls that panic.
        if self.admission.oracle == Oracle::Stated
            && let Some(compiled) = compile::directly(
                self.admission.bench,
                &all,
                &all[kept.len()..],
                &self.admission.bench.survivors_to_try(self.admission.state),
            )?
        {
            self.fresh = all.split_off(kept.len());
            return Ok(compiled);
        }
        let (compiled, broken) =
            compile::with_fixes(self.admission.bench, &mut all, kept.len(), Warnings::Ignore)?;
        let is_kept = |test: &Candidate| kept.iter().any(|kept| kept.name() == test.name());
        self.fresh = all.into_iter().filter(|test| !is_kept(test)).collect();
        self.broken.extend(broken.into_iter().filter(|test| !is_kept(&test.candidate)));
        Ok(compiled)
    }
}
