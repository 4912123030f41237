//! The result of a run of several parts, from theirs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Counts, Ending, MutantReport, Report, Round, RunFolder, SearchReport};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleReport {
    pub module: String,
    pub verdict: Ending,
    pub reason: Option<String>,
    pub score: Option<f64>,
    pub baseline_score: Option<f64>,
    pub fail_under: Option<f64>,
    pub counts: Counts,
    pub baseline_counts: Counts,
    pub place: Option<String>,
    /// Its own folder, from the run's.
    pub part: Option<PathBuf>,
}

impl ModuleReport {
    fn of(report: &Report, run: Option<&RunFolder>) -> Self {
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
            place: report.place.clone(),
            part: report.run_dir.as_ref().and_then(within),
        }
    }

    pub(super) fn recount(&mut self, all: &[MutantReport]) {
        let own = || all.iter().filter(|mutant| mutant.file == self.module);
        let (after, before) = (own().map(|mutant| mutant.status), own().map(|mutant| mutant.baseline_status));
        (self.counts, self.baseline_counts) = (Counts::of(after), Counts::of(before));
        (self.score, self.baseline_score) = (self.counts.score(), self.baseline_counts.score());
    }

    /// One that broke off after scoring misses it too: a crash hides no violation. With no mutant
    /// at stake, it is neither missed nor reached.
    pub fn misses_floor(&self) -> bool {
        let scored = self.verdict.is_final() || self.verdict == Ending::Aborted;
        scored
            && self.counts.at_stake() > 0
            && self.fail_under.is_some_and(|floor| !self.counts.reaches(floor))
    }
}

impl Report {
    /// Also for a run of one module.
    pub fn each_module(&self) -> Vec<ModuleReport> {
        match &self.module {
            Some(_) if self.modules.is_empty() => vec![ModuleReport::of(self, None)],
            _ => self.modules.clone(),
        }
    }

    /// Each part is another module's.
    pub fn of_modules(parts: &[Report], folder: Option<&RunFolder>) -> Self {
        let mut whole = Self::sum(parts, folder);
        let labelled = |part: &Report| -> Vec<_> {
            part.rounds.iter().map(|round| Round { module: part.module.clone(), ..round.clone() }).collect()
        };
        whole.rounds = parts.iter().flat_map(labelled).collect();
        whole.modules = parts.iter().map(|part| ModuleReport::of(part, folder)).collect();
        let failure = |part: &Report| {
            let (module, reason) = (part.module.as_deref()?, part.reason.as_deref()?);
            Some(if reason.starts_with(module) { reason.to_owned() } else { format!("{module}: {reason}") })
        };
        let failures: Vec<_> =
            parts.iter().filter(|part| part.verdict.is_failure()).filter_map(failure).collect();
        if !failures.is_empty() {
            whole.reason = Some(failures.join("\n"));
        }
        whole
    }

    /// The parts' lists joined and their costs added. A field that they do not share is left empty.
    pub fn sum(parts: &[Report], folder: Option<&RunFolder>) -> Self {
        let counted = || parts.iter().filter(|part| part.verdict != Ending::Skipped);
        let shared = |field: fn(&Report) -> &Option<String>| {
            let first = field(counted().next()?);
            first.clone().filter(|_| counted().all(|part| field(part) == first))
        };
        let worst = counted().max_by_key(|part| part.verdict);
        let mut whole = Self {
            reason: worst.and_then(|part| part.reason.clone()),
            module: shared(|part| &part.module),
            place: shared(|part| &part.place),
            lineage: parts.iter().find_map(|part| part.lineage),
            // A part that neither came to a score nor played a round has asked nobody.
            total_cost_usd: (parts.iter().filter(|part| !part.rounds.is_empty() || !part.mutants.is_empty()))
                .try_fold(0.0, |sum, part| Some(sum + part.total_cost_usd?)),
            ..Self::new(worst.map_or(Ending::Scored, |part| part.verdict), folder)
        };
        for part in parts.iter().cloned() {
            whole.known_cost_usd += part.known_cost_usd;
            whole.voided |= part.voided;
            whole.waiting.extend(part.waiting);
            whole.problems.extend(part.problems);
            whole.confirmed.extend(part.confirmed);
            whole.suspected_bugs.extend(part.suspected_bugs);
            whole.tests.extend(part.tests);
            whole.rounds.extend(part.rounds);
            whole.mutants.extend(part.mutants);
            for test in part.excluded_tests {
                if !whole.excluded_tests.contains(&test) {
                    whole.excluded_tests.push(test);
                }
            }
            whole.search = whole.search.take().into_iter().chain(part.search).reduce(SearchReport::plus);
        }
        if let Some(first) = whole.waiting.first().cloned() {
            (whole.prompt_file, whole.reply_file) = (Some(first.prompt_file), Some(first.reply_file));
        }
        whole.suspected_bugs.sort_by_key(|bug| bug.cause);
        whole.recount();
        whole
    }
}

impl SearchReport {
    fn plus(mut self, other: Self) -> Self {
        self.inputs += other.inputs;
        self.undriven.extend(other.undriven);
        self.panics.extend(other.panics);
        self
    }
}
