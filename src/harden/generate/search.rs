//! The search as a round of its own, and as the source of the Critic's witnesses.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::intake::Intake;
use super::{Played, TestSource, Turn};
use crate::error::Interrupted;
use crate::harden::admit::Admission;
use crate::harden::admit::compile::Broken;
use crate::harden::patch::piece::{Piece, PieceKind};
use crate::harden::patch::place::Layout;
use crate::harden::patch::rustfmt::Formatter;
use crate::harden::rounds::select;
use crate::harden::{State, Workbench};
use crate::judge::new_tests::TestTrials;
use crate::mutate::MutantId;
use crate::project::Access;
use crate::search::{Effort, Findings, Mount, Search, Site};
use crate::store::{BugCause, Oracle, Outcome, RoundStatus, SearchPanic, SearchReport};

/// What the search found, as `state.json` keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Searched {
    pub witnesses: BTreeMap<MutantId, String>,
    /// How many inputs each of the other survivors was tried with.
    pub resisted: BTreeMap<MutantId, usize>,
    /// Why it has no test for a survivor, where it can tell.
    #[serde(default)]
    pub obstacles: BTreeMap<MutantId, String>,
    pub report: Option<SearchReport>,
    /// How many defects the Adversary had written by then.
    #[serde(default)]
    pub defects: usize,
}

impl Searched {
    fn add_to(self, state: &mut State) {
        let all = state.searched.get_or_insert_default();
        all.witnesses.extend(self.witnesses);
        all.resisted.extend(self.resisted);
        all.obstacles.extend(self.obstacles);
        all.report = all.report.take().into_iter().chain(self.report).reduce(SearchReport::plus);
        all.defects = state.defects.len();
    }
}

pub struct SearchSource<'a> {
    pub bench: &'a Workbench<'a>,
    pub trials: &'a TestTrials<'a>,
    pub effort: Effort,
}

impl SearchSource<'_> {
    /// The Critic can do without, so a search that fails does not end the run.
    pub fn find_witnesses(&self, state: &mut State, survivors: &[usize]) -> Result<()> {
        match self.search(state, survivors) {
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => {
                self.bench
                    .progress
                    .note(&format!("the search failed, so the Critic gets no example inputs: {error:#}"));
                Searched::default().add_to(state);
            }
            Ok(_) => {}
        }
        Ok(())
    }

    /// Searches, and writes what it found into the state.
    fn search(&self, state: &mut State, survivors: &[usize]) -> Result<Findings> {
        let effort = self.effort;
        let detected: Vec<_> =
            (0..state.ids.len()).filter(|&index| state.baseline[index].status.is_detected()).collect();
        let examples = &super::examples::gather(self.bench, state);
        let search = Search { trials: self.trials, site: &self.site(), examples, effort };
        let findings = search.run(survivors, &detected)?;

        let panics = findings
            .panics
            .iter()
            .map(|panic| SearchPanic { input: panic.input.clone(), message: panic.message.clone() });
        let searched = Searched {
            witnesses: findings
                .witnesses
                .iter()
                .map(|(index, input)| (state.ids[*index].clone(), input.clone()))
                .collect(),
            resisted: findings
                .resisted
                .iter()
                .map(|(index, tried)| (state.ids[*index].clone(), *tried))
                .collect(),
            obstacles: findings
                .undriven
                .iter()
                .map(|(index, why)| (state.ids[*index].clone(), why.clone()))
                .collect(),
            report: Some(SearchReport {
                seed: effort.seed,
                inputs: findings.inputs,
                is_exhausted: findings.is_exhausted,
                undriven: Vec::new(),
                panics: panics.collect(),
            }),
            ..Searched::default()
        };
        searched.add_to(state);
        tracing::debug!(
            "{} inputs expose {} of {} survivors",
            findings.inputs,
            findings.witnesses.len(),
            survivors.len()
        );
        Ok(findings)
    }

    /// The code of a piece that is no test. A module of helpers, such as `tests/common`, is spelled out.
    fn helper(&self, piece: &Piece) -> Option<String> {
        if !piece.declares_module() {
            return (piece.kind != PieceKind::Test).then(|| piece.code.clone());
        }
        let (workspace, place) = (&self.bench.module().workspace, &self.bench.place);
        let beside = workspace.root.join(&place.path).with_file_name(&piece.name);
        let text = [beside.join("mod.rs"), beside.with_extension("rs")]
            .iter()
            .find_map(|file| workspace.read(file).ok())?;
        (place.access == Access::Outside).then(|| format!("mod {} {{\n{text}\n}}", piece.name))
    }

    fn site(&self) -> Site {
        let (module, place) = (self.bench.module(), &self.bench.place);
        let tests: Vec<_> = place.existing.iter().filter(|piece| piece.kind == PieceKind::Test).collect();
        let has_prefix = tests.iter().filter(|test| test.name.starts_with("test_")).count() * 2 > tests.len();
        Site {
            mount: Mount {
                path: place.path.clone(),
                original: place.original.clone().unwrap_or_default(),
                at: place.at,
                is_in_new_module: matches!(place.layout, Layout::NewModule(_)),
            },
            access: place.access,
            crate_name: module.crate_name(),
            modules: (place.existing.iter())
                .filter(|piece| syn::parse_str::<syn::ItemMod>(&piece.code).is_ok())
                .map(|piece| piece.name.clone())
                .collect(),
            taken: place
                .existing
                .iter()
                .filter(|piece| piece.kind != PieceKind::Import)
                .map(|piece| piece.name.clone())
                .collect(),
            helpers: place.existing.iter().filter_map(|piece| self.helper(piece)).collect(),
            indent: Formatter::new(self.trials.testbed.builder.scratch.root(), module, place).indent(),
            prefix: if has_prefix { "test_" } else { "" },
            lacks_std: place.access != Access::Outside && module.lacks_std(),
            is_2015: module.in_crate.target.edition == cargo_metadata::Edition::E2015,
        }
    }
}

impl TestSource for SearchSource<'_> {
    fn play(&self, Turn { state: before, round, targets: survivors, .. }: Turn) -> Result<Played> {
        let mut state = before.clone();
        let findings = self.search(&mut state, &before.unsearched(survivors))?;
        let mut intake = Intake::new(Admission {
            bench: self.bench,
            state: &mut state,
            round,
            oracle: Oracle::Pinned,
            endless: Some(findings.endless.iter().map(|index| self.bench.own(*index)).collect()),
        });
        let (mut pins, mut probes) = (BTreeMap::new(), BTreeMap::new());
        for test in &findings.tests {
            pins.extend(intake.take_test(&test.code).map(|name| (name, test.plainer.as_deref())));
        }
        for suspect in findings.panics.iter().chain(&findings.broken_laws) {
            probes.extend(intake.take_test(&suspect.test.code).map(|name| (name, suspect)));
        }
        let mut compiled = if intake.fresh.is_empty() { None } else { Some(intake.compile()?) };
        let plainer = |test: &Broken| *pins.get(test.candidate.name())?;
        let retried: Vec<_> = intake.broken.extract_if(.., |test| plainer(test).is_some()).collect();
        for test in &retried {
            tracing::debug!("{} is written again in a plainer way:\n{}", test.candidate.name(), test.errors);
            plainer(test).and_then(|code| intake.take_test(code));
        }
        if !retried.is_empty() && !intake.fresh.is_empty() {
            compiled = Some(intake.compile()?);
        }
        intake.close(compiled)?;

        // Only a panic or a broken law is a finding here, and a mutant that is wrong on another input mends nothing.
        let mut may_mend = BTreeSet::from_iter(before.survivor_ids());
        may_mend.retain(|id| state.searched.iter().all(|searched| !searched.witnesses.contains_key(id)));
        let mut places: BTreeSet<_> = before.bugs.iter().map(|bug| bug.location.clone()).collect();
        for mut bug in state.bugs.split_off(before.bugs.len()) {
            bug.fixed_by.retain(|id| may_mend.contains(id));
            let suspect = probes.get(&bug.test);
            let law = findings.broken_laws.iter().find(|law| suspect.is_some_and(|it| it.input == law.input));
            if let Some(law) = law.filter(|_| bug.cause == BugCause::Assertion) {
                (bug.cause, bug.message) = (law.cause, law.message.clone());
            }
            let is_bug = matches!(bug.cause, BugCause::RoundTrip | BugCause::SizeHint)
                || (bug.cause == BugCause::Panic && places.insert(bug.location.clone()));
            bug.input = suspect.map(|suspect| suspect.input.clone());
            if is_bug {
                state.bugs.push(bug);
            } else if bug.input.is_some() {
                // A call that panics as documented, or where another does, is no test of anything.
                state.tests.retain(|test| test.candidate != bug.candidate);
            }
        }
        // A probe that passes asserts nothing, whatever it kills.
        for test in state.tests.iter_mut().filter(|test| test.round == round) {
            if test.outcome == Outcome::Redundant && probes.contains_key(test.candidate.name()) {
                test.throw_out(Outcome::Flaky, "its input does not panic again".to_owned());
            }
        }
        select(&mut state, &self.bench.settled);
        explain_witnesses_left(&mut state);
        Ok(Played::Judged { state: Box::new(state), status: RoundStatus::Ok })
    }
}

/// An input can tell a survivor from the original, and yet its test may not.
fn explain_witnesses_left(state: &mut State) {
    let survivors = state.survivor_ids();
    let Some(Searched { witnesses, obstacles, .. }) = &mut state.searched else { return };
    for id in survivors.into_iter().filter(|id| witnesses.contains_key(id)) {
        obstacles.entry(id).or_insert_with(|| {
            "its test of this input does not kill it: either the run threw that test out, or `==` ignores the part that differs".to_owned()
        });
    }
}
