//! The result of a run of several parts, from theirs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AdversaryReport, Counts, Ending, MutantReport, Report, SearchReport};
use crate::judge::Status;
use crate::runner::Excluded;
use crate::store::{Round, RunFolder};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModuleReport {
    pub module: String,
    pub verdict: Ending,
    pub reason: Option<String>,
    pub score: Option<f64>,
    pub baseline_score: Option<f64>,
    pub fail_under: Option<f64>,
    pub counts: Counts,
    pub baseline_counts: Counts,
    /// The counts that the floor is held against, where some mutants are `outside_floor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor_counts: Option<Counts>,
    pub place: Option<String>,
    /// Its own folder, from the run's.
    pub part: Option<PathBuf>,
}

impl ModuleReport {
    /// It misses its floor, or has no verdict.
    pub fn is_in_trouble(&self) -> bool {
        self.misses_floor() || self.verdict.is_failure()
    }

    pub(super) fn of(report: &Report, run: Option<&RunFolder>) -> Self {
        let within = |part: &PathBuf| Some(part.strip_prefix(run?.path()).ok()?.to_owned());
        Self {
            module: report.module.clone().unwrap_or_default(),
            verdict: report.verdict,
            reason: report.reason.clone(),
            score: report.score,
            baseline_score: report.baseline_score,
            fail_under: report.fail_under,
            counts: report.counts.clone(),
            baseline_counts: report.baseline_counts.clone(),
            floor_counts: None,
            place: report.place.clone(),
            part: report.run_dir.as_ref().and_then(within),
        }
    }

    /// One that broke off after scoring misses it too: a crash hides no violation. With no mutant
    /// at stake, it is neither missed nor reached.
    pub fn misses_floor(&self) -> bool {
        let scored = self.verdict.is_final() || self.verdict == Ending::Aborted;
        scored
            && self.held_to_floor().at_stake() > 0
            && self.fail_under.is_some_and(|floor| !self.held_to_floor().reaches(floor))
    }

    pub fn held_to_floor(&self) -> &Counts {
        self.floor_counts.as_ref().unwrap_or(&self.counts)
    }
}

pub(super) fn count(modules: &mut [ModuleReport], mutants: &[MutantReport]) {
    let mut by_file: HashMap<&str, Vec<_>> = HashMap::new();
    let ordinary = mutants.iter().filter(|mutant| !mutant.is_defect());
    ordinary.for_each(|mutant| by_file.entry(&mutant.file).or_default().push(mutant));
    for module in modules {
        let own = by_file.get(module.module.as_str()).map_or(&[][..], Vec::as_slice);
        module.counts = Counts::of(own.iter().map(|mutant| mutant.status));
        module.baseline_counts = Counts::of(own.iter().map(|mutant| mutant.baseline_status));
        let held = own.iter().filter(|mutant| !mutant.outside_floor).map(|mutant| mutant.status);
        module.floor_counts = own.iter().any(|mutant| mutant.outside_floor).then(|| Counts::of(held));
        (module.score, module.baseline_score) = (module.counts.score(), module.baseline_counts.score());
    }
}

/// The result of a run, from that of each module. A new test earns its kills in the other modules too.
pub fn of_modules(mut parts: Vec<Report>, folder: Option<&RunFolder>) -> Report {
    let mut whole = sum_without_mutants(&parts, folder);
    let mut killers = HashMap::new();
    for test in &mut whole.tests {
        let elsewhere = std::mem::take(&mut test.kills_elsewhere);
        elsewhere.iter().for_each(|id| _ = killers.entry(id.clone()).or_insert(test.name.clone()));
        test.kills.extend(elsewhere);
    }
    let credit = |mutant: MutantReport| match killers.get(&mutant.id) {
        Some(test) if mutant.status.is_survivor() => mutant.killed(Status::Killed, test),
        _ => mutant,
    };
    let mutants: Vec<_> =
        parts.iter_mut().flat_map(|part| std::mem::take(&mut part.mutants)).map(credit).collect();
    // A module that has lost its score has no mutant to kill.
    let new_kills: std::collections::HashSet<_> =
        mutants.iter().filter(|mutant| mutant.is_new_kill()).map(|mutant| &mutant.id).collect();
    whole.tests.iter_mut().for_each(|test| test.kills.retain(|id| new_kills.contains(id)));
    let labelled = |part: &Report| {
        Vec::from_iter(part.rounds.iter().map(|round| Round { module: part.module.clone(), ..round.clone() }))
    };
    let interrupted = parts.iter().find(|part| part.interrupted);
    let report = Report {
        reason: interrupted.map_or_else(|| failures(&parts).or(whole.reason), |part| part.reason.clone()),
        interrupted: interrupted.is_some(),
        rounds: parts.iter().flat_map(labelled).collect(),
        modules: parts.iter().map(|part| ModuleReport::of(part, folder)).collect(),
        mutants,
        ..whole
    };
    report.counted()
}

/// Each reason for which modules have no verdict, once.
fn failures(parts: &[Report]) -> Option<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for part in parts.iter().filter(|part| part.verdict.is_failure()) {
        by_reason
            .entry(part.reason.as_deref().unwrap_or_default())
            .or_default()
            .extend(part.module.as_deref());
    }
    let is_of_all = by_reason.len() == 1 && parts.iter().all(|part| part.score.is_none());
    let line = |(reason, modules): (&str, Vec<&str>)| match modules[..] {
        [_, _, ..] if is_of_all => reason.to_owned(),
        [only] if reason.starts_with(only) => reason.to_owned(),
        _ => format!("{}: {reason}", text::clip(&modules.join(", "), 200)),
    };
    by_reason.into_iter().map(line).reduce(|lines, line| format!("{lines}\n{line}"))
}

/// The parts' lists joined and their costs added. A field that they do not share is left empty.
pub fn sum(parts: &[Report], folder: Option<&RunFolder>) -> Report {
    Report { mutants: joined(parts, |part| &part.mutants), ..sum_without_mutants(parts, folder) }.counted()
}

/// The tests that any of the parts excludes, each once.
pub fn excluded_in<'r>(parts: impl IntoIterator<Item = &'r Report>) -> Vec<Excluded> {
    let mut all = Vec::new();
    for test in parts.into_iter().flat_map(|part| &part.excluded_tests) {
        if !all.contains(test) {
            all.push(test.clone());
        }
    }
    all
}

fn joined<T: Clone>(parts: &[Report], list: fn(&Report) -> &Vec<T>) -> Vec<T> {
    parts.iter().flat_map(list).cloned().collect()
}

fn sum_without_mutants(parts: &[Report], folder: Option<&RunFolder>) -> Report {
    let counted = || parts.iter().filter(|part| part.verdict != Ending::Skipped);
    let shared = |field: fn(&Report) -> &Option<String>| {
        let first = field(counted().next()?);
        first.clone().filter(|_| counted().all(|part| field(part) == first))
    };
    let worst = counted().max_by_key(|part| part.verdict);
    let whole = Report {
        reason: worst.and_then(|part| part.reason.clone()),
        module: shared(|part| &part.module),
        place: shared(|part| &part.place),
        lineage: parts.iter().find_map(|part| part.lineage),
        // A part that neither came to a score nor played a round has asked nobody.
        total_cost_usd: (parts.iter().filter(|part| !part.rounds.is_empty() || !part.mutants.is_empty()))
            .try_fold(0.0, |sum, part| Some(sum + part.total_cost_usd?)),
        known_cost_usd: parts.iter().fold(0.0, |sum, part| sum + part.known_cost_usd),
        charged_usd: parts.iter().filter_map(|part| part.charged_usd).reduce(|sum, part| sum + part),
        voided: parts.iter().any(|part| part.voided),
        excluded_tests: excluded_in(parts),
        problems: joined(parts, |part| &part.problems),
        confirmed: joined(parts, |part| &part.confirmed),
        suspected_bugs: super::SuspectedBug::ranked(joined(parts, |part| &part.suspected_bugs)),
        tests: joined(parts, |part| &part.tests),
        rounds: joined(parts, |part| &part.rounds),
        left_out: Vec::from_iter(BTreeSet::from_iter(joined(parts, |part| &part.left_out))),
        mutant_set: parts.iter().map(|part| part.mutant_set).min().unwrap_or_default(),
        search: parts.iter().filter_map(|part| part.search.clone()).reduce(SearchReport::plus),
        adversary: parts.iter().filter_map(|part| part.adversary.clone()).reduce(AdversaryReport::plus),
        ..Report::new(worst.map_or(Ending::Scored, |part| part.verdict), folder)
    };
    whole.waiting_for(joined(parts, |part| &part.waiting))
}
