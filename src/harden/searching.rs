//! The search as a round of its own, and as the source of the Critic's witnesses.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::admit::Admission;
use super::inbox::Inbox;
use super::mend::Broken;
use super::piece::PieceKind;
use super::state::State;
use super::{Lab, select};
use crate::error::Interrupted;
use crate::mutant::MutantId;
use crate::provider::Stop;
use crate::receipt::{BugCause, Oracle, Outcome, Report, SearchPanic, SearchReport, Undriven};
use crate::referee::{Mount, Sight};
use crate::search::{Findings, Search, Site};
use crate::text;

/// What the search found, as `state.json` keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Searched {
    pub witnesses: BTreeMap<MutantId, String>,
    /// How many inputs each of the other survivors was tried with.
    pub resisted: BTreeMap<MutantId, usize>,
    report: Option<SearchReport>,
}

impl Searched {
    pub fn fill(&self, report: &mut Report) {
        for mutant in &mut report.mutants {
            mutant.witness = self.witnesses.get(&mutant.id).cloned();
            mutant.inputs_tried = self.resisted.get(&mutant.id).copied();
        }
        report.search.clone_from(&self.report);
    }
}

impl Lab<'_> {
    /// The Critic can do without, so a search that fails does not end the run.
    pub fn search_for_witnesses(&self, state: &mut State, survivors: &[usize]) -> Result<()> {
        match self.search(state, survivors) {
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => {
                self.progress.note(&format!("the search failed, so the Critic gets no witnesses: {error:#}"));
                state.searched = Some(Searched::default());
            }
            Ok(_) => {}
        }
        Ok(())
    }

    /// Searches, and writes what it found into the state.
    fn search(&self, state: &mut State, survivors: &[usize]) -> Result<Findings> {
        let (scope, effort) = (self.referee.scope, self.settings.effort);
        let detected: Vec<_> =
            (0..state.ids.len()).filter(|&index| state.baseline[index].status.is_detected()).collect();
        let search = Search { referee: self.referee, site: &self.site(), effort, progress: self.progress };
        let findings = search.run(survivors, &detected)?;

        let mut undriven: Vec<Undriven> = Vec::new();
        for (index, reason) in &findings.undriven {
            let function = &scope.mutants[*index].item.name;
            match undriven.iter_mut().find(|known| known.function == *function) {
                Some(known) => known.survivors += 1,
                None => undriven.push(Undriven {
                    function: function.clone(),
                    reason: reason.clone(),
                    survivors: 1,
                }),
            }
        }
        let panics = findings
            .panics
            .iter()
            .map(|panic| SearchPanic { input: panic.input.clone(), message: panic.message.clone() });
        state.searched = Some(Searched {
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
            report: Some(SearchReport {
                seed: effort.seed,
                inputs: findings.inputs,
                undriven,
                panics: panics.collect(),
            }),
        });
        self.progress.note(&format!(
            "the search tried {}, and told {} of {} from the original",
            text::count(findings.inputs, "input"),
            findings.witnesses.len(),
            text::count(survivors.len(), "survivor")
        ));
        Ok(findings)
    }

    /// A round whose tests the search writes. They are admitted as a model's are.
    pub fn play_search(&self, before: &State, round: u32, survivors: &[usize]) -> Result<State> {
        let mut state = before.clone();
        let findings = self.search(&mut state, survivors)?;
        let mut inbox = Inbox::new(Admission {
            lab: self,
            state: &mut state,
            round,
            oracle: Oracle::Pinned,
            endless: Some(findings.endless.clone()),
        });
        // Gives the name that the test goes by from here on.
        let receive = |inbox: &mut Inbox, code: &str| {
            let known = inbox.fresh.len();
            inbox.receive(&format!("````rust\n{code}\n````"), Some(Stop::Complete), &[]);
            inbox.fresh.get(known).map(|test| test.name().to_owned())
        };
        let (mut pins, mut probes) = (BTreeMap::new(), BTreeMap::new());
        for test in &findings.tests {
            pins.extend(receive(&mut inbox, &test.code).map(|name| (name, test.plainer.as_deref())));
        }
        for panic in &findings.panics {
            probes.extend(receive(&mut inbox, &panic.test.code).map(|name| (name, &panic.input)));
        }
        let mut compiled = if inbox.fresh.is_empty() { None } else { Some(inbox.compile()?) };
        let plainer = |test: &Broken| *pins.get(test.candidate.name())?;
        let retried: Vec<_> = inbox.broken.extract_if(.., |test| plainer(test).is_some()).collect();
        for test in &retried {
            tracing::debug!("{} is written again with Debug text:\n{}", test.candidate.name(), test.errors);
            plainer(test).and_then(|code| receive(&mut inbox, code));
        }
        if !retried.is_empty() && !inbox.fresh.is_empty() {
            compiled = Some(inbox.compile()?);
        }
        inbox.close(compiled)?;

        // Only a panic is a finding here, and a mutant that is wrong on another input mends nothing.
        let open = before.survivors().into_iter().filter(|index| !findings.witnesses.contains_key(index));
        let may_mend: BTreeSet<_> = open.map(|index| &before.ids[index]).collect();
        let mut places: BTreeSet<_> = before.bugs.iter().map(|bug| bug.location.clone()).collect();
        for mut bug in state.bugs.split_off(before.bugs.len()) {
            bug.fixed_by.retain(|id| may_mend.contains(id));
            let is_bug = bug.cause == BugCause::Panic && places.insert(bug.location.clone());
            bug.input = probes.get(&bug.test).map(|input| input.to_string());
            if is_bug {
                state.bugs.push(bug);
            } else if bug.input.is_some() {
                // A call that panics as documented, or where another does, is no test of anything.
                state.tests.retain(|test| test.candidate != bug.candidate);
            }
        }
        // A probe that passes asserts nothing, whatever it kills.
        for test in &mut state.tests[before.tests.len()..] {
            if test.outcome == Outcome::Redundant && probes.contains_key(test.candidate.name()) {
                test.throw_out(Outcome::Flaky, "its input does not panic again".to_owned());
            }
        }
        select::select(&mut state, &self.settings.accepted);
        Ok(state)
    }

    fn site(&self) -> Site {
        let (scope, place) = (self.referee.scope, &self.place);
        let tests: Vec<_> = place.existing.iter().filter(|piece| piece.kind == PieceKind::Test).collect();
        let has_prefix = tests.iter().filter(|test| test.name.starts_with("test_")).count() * 2 > tests.len();
        Site {
            mount: Mount {
                path: place.path.clone(),
                original: place.original.clone().unwrap_or_default(),
                at: place.at,
                targets: place.targets.clone(),
            },
            sight: place.sight,
            crate_name: scope.crate_name(),
            taken: place
                .existing
                .iter()
                .filter(|piece| piece.kind != PieceKind::Import)
                .map(|piece| piece.name.clone())
                .collect(),
            indent: super::rustfmt::Formatter::new(self.referee, place).indent(),
            prefix: if has_prefix { "test_" } else { "" },
            lacks_std: place.sight != Sight::Outside && scope.lacks_std(),
            is_2015: scope.module.target.edition == cargo_metadata::Edition::E2015,
        }
    }
}
