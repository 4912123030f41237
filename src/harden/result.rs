//! Makes a module's result from the state that its rounds have left.

use std::collections::BTreeSet;

use super::patch::adopt::standalone;
use super::patch::piece::listing;
use super::patch::place::Place;
use super::rounds::{Pause, resisted};
use super::state::TestRecord;
use super::{Hardening, Saved, State};
use crate::error::{Interrupted, Void};
use crate::judge::Status;
use crate::llm::{self, Call, Calls};
use crate::mutate::MutantId;
use crate::store::{
    self, AdversaryReport, Ending, HardeningNotes, MutantReport, Outcome, Report, RunFolder, SuspectedBug,
    TestReport, Undriven, Waiting,
};

/// How the work on a module ended.
pub struct Conclusion {
    pub ending: Ending,
    pub error: Option<anyhow::Error>,
    pub waiting: Vec<Waiting>,
    /// False if the run broke off before plain `cargo test` had passed with the new tests, which then get no credit.
    pub is_proven: bool,
    /// Whether the patch could be written, if there is one.
    pub patch: Option<anyhow::Result<()>>,
    pub confirmed: Vec<MutantId>,
    /// The rounds that write tests go on, since they may cost nothing.
    pub is_adversary_over_budget: bool,
}

impl Conclusion {
    pub fn new(ending: Ending) -> Self {
        Self {
            ending,
            error: None,
            waiting: Vec::new(),
            is_proven: true,
            patch: None,
            confirmed: Vec::new(),
            is_adversary_over_budget: false,
        }
    }

    /// Takes note of why the rounds stopped. A provider that fails does not cost what was earned before.
    pub fn take(&mut self, pause: anyhow::Result<Pause>) -> anyhow::Result<()> {
        match pause {
            Ok(Pause::Ended(_)) if self.is_adversary_over_budget => self.ending = Ending::Budget,
            Ok(Pause::Ended(ending)) => self.ending = ending,
            Ok(Pause::Waiting(waiting)) => (self.ending, self.waiting) = (Ending::Waiting, waiting),
            Ok(Pause::Adversary(_)) => {}
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => self.abort(error),
        }
        Ok(())
    }

    pub fn abort(&mut self, error: anyhow::Error) {
        (self.ending, self.error) = (Ending::Aborted, Some(error));
    }
}

pub fn of_rounds(
    run: Hardening,
    place: &Place,
    state: &State,
    conclusion: Conclusion,
    calls: &[Call],
) -> Report {
    let module = &run.set.modules[run.module];
    let scored =
        Report::scored(Some(run.folder), module, &state.baseline, &state.reused, &run.settings.accepted);
    let resisted = resisted::after_rounds(run.settings, module, state, conclusion.ending);
    let searched = state.searched.clone().unwrap_or_default();
    let mutants = scored.mutants.iter().zip(resisted).map(|(mutant, resisted)| MutantReport {
        notes: HardeningNotes {
            witness: searched.witnesses.get(&mutant.id).cloned(),
            obstacle: searched.obstacles.get(&mutant.id).cloned(),
            inputs_tried: searched.resisted.get(&mutant.id).copied(),
            resisted,
            ..HardeningNotes::default()
        },
        ..mutant.clone()
    });
    let before = Report {
        mutants: mutants.collect(),
        search: searched.report.clone(),
        total_cost_usd: llm::cost(calls),
        known_cost_usd: llm::known_cost(calls),
        charged_usd: run.settings.budget.map(|_| calls.iter().fold(0.0, |sum, call| sum + call.charged_usd)),
        lineage: run.settings.lineage(),
        adversary: run.settings.adversary.as_ref().map(|_| AdversaryReport {
            concern: run.settings.concern.clone(),
            dropped: state.dropped_defects.clone(),
            ..AdversaryReport::default()
        }),
        ..scored
    };
    let mut report = with_new_tests(before, run, place, state, conclusion);
    report.search.iter_mut().for_each(|search| search.undriven.extend(Undriven::among(&report.mutants)));
    report
}

/// `before` is the module's result with no new test.
pub fn with_new_tests(
    before: Report,
    run: Hardening,
    place: &Place,
    state: &State,
    conclusion: Conclusion,
) -> Report {
    let Conclusion { ending, error, waiting, is_proven, patch, confirmed, .. } = conclusion;
    let (folder, module) = (run.folder, &run.set.modules[run.module]);
    let credited = || state.kept_records().filter(|_| is_proven);
    let fixes = state.candidate_fixes();
    let mutant = |(index, mut before): (usize, MutantReport)| {
        before.notes.held_out = state.held_out.contains(&index);
        let killers =
            credited().filter_map(|test| Some((*test.detects.get(&before.id)?, test.candidate.name())));
        match killers.min_by_key(|(status, _)| *status) {
            Some((status, name)) => before.killed(status, name),
            None => MutantReport {
                status: if credited().any(|test| test.reaches.contains(&before.id)) {
                    Status::Survived
                } else {
                    before.status
                },
                notes: HardeningNotes {
                    candidate_fix: fixes.contains(&before.id),
                    opinion: state.opinion(&before.id).filter(|_| before.notes.witness.is_none()).cloned(),
                    declined: state.declined.get(&before.id).cloned(),
                    ..before.notes
                },
                ..before
            },
        }
    };
    // Two tests that dispute the same call show one bug.
    let mut disputed = BTreeSet::new();
    let bugs = state.bugs.iter().filter(|bug| bug.disputes.is_empty() || disputed.insert(&bug.disputes));
    let suspected_bugs = SuspectedBug::ranked(bugs.map(|bug| {
        let (file, test) = standalone(&bug.candidate, module, place);
        SuspectedBug {
            test: bug.test.clone(),
            cause: bug.cause,
            message: bug.message.clone(),
            location: bug.location.clone(),
            fixed_by: bug.fixed_by.clone(),
            input: bug.input.clone(),
            code: listing([&test]),
            file: Some(file),
        }
    }));
    let is_interrupted = before.interrupted || error.as_ref().is_some_and(|error| error.is::<Interrupted>());
    let unwritten = patch.as_ref().and_then(|written| written.as_ref().err());
    let report = Report {
        verdict: ending,
        reason: error.as_ref().map(|error| format!("{error:#}")).or(before.reason),
        voided: before.voided || error.is_some_and(|error| error.is::<Void>()),
        interrupted: is_interrupted,
        place: run.settings.writes_tests().then(|| place.path.clone()),
        problems: before.problems.into_iter().chain(unwritten.map(store::persist_failed)).collect(),
        patch: matches!(patch, Some(Ok(()))).then(|| folder.file(store::PATCH)),
        confirmed,
        excluded_tests: state.excluded.clone(),
        suspected_bugs,
        tests: state
            .tests
            .iter()
            .map(|test| test_report(test, state, before.module.as_ref(), is_proven))
            .collect(),
        rounds: state.rounds.clone(),
        mutants: before.mutants.into_iter().enumerate().map(mutant).collect(),
        ..before
    };
    report.waiting_for(waiting).counted()
}

pub fn test_report(test: &TestRecord, state: &State, module: Option<&String>, is_proven: bool) -> TestReport {
    let earned = test.detects.keys().filter(|_| is_proven && test.outcome == Outcome::Kept).cloned();
    let (kills, kills_elsewhere) = earned.partition(|id| state.ids.contains(id));
    TestReport {
        name: test.candidate.name().to_owned(),
        round: test.round,
        kills,
        kills_elsewhere,
        oracle: test.oracle,
        outcome: test.outcome,
        reason: test.reason.clone(),
        withdrawn: test.withdrawn,
        module: module.cloned(),
        code: Some(test.candidate.test.code.clone()),
        left_out: None,
        was_there: false,
    }
}

/// The result of a run that could not take up its earlier rounds, with what those were and what they cost.
pub fn broke_off(error: &anyhow::Error, folder: Option<&RunFolder>) -> Report {
    let failed = Report::failed(error, folder);
    let Some((Ok(Saved { state, .. }), Ok(calls))) =
        folder.map(|folder| (folder.read(store::STATE), Calls::read(folder)))
    else {
        return failed;
    };
    Report {
        rounds: state.map(|state| state.rounds).unwrap_or_default(),
        total_cost_usd: llm::cost(&calls.all()),
        known_cost_usd: llm::known_cost(&calls.all()),
        ..failed
    }
}
