//! `result.json`, which is also what `--json` prints.

mod adversary;
mod audit;
mod bugs;
mod compare;
mod counts;
mod ending;
mod entries;
mod left_out;
mod modules;
mod moved;
mod paired;
mod repro;
mod scope;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use adversary::{AdversaryReport, DroppedDefect};
pub use audit::*;
pub use bugs::{BugCause, SuspectedBug};
pub use compare::{Comparison, Earlier};
pub use counts::Counts;
pub use ending::Ending;
pub use entries::*;
pub use left_out::LeftOut;
pub use modules::{ModuleReport, excluded_in, of_modules, sum};
pub use paired::Paired;
pub use repro::{Repro, ReproTest, Seen};
use schemars::JsonSchema;
pub use scope::{Chosen, Scope};
use serde::{Deserialize, Serialize};

use super::{Lineage, Round, RunFolder};
use crate::error::{Interrupted, NothingToJudge, Refusal, Usage, Void};
use crate::judge::{Status, Verdict, gap};
use crate::mutate::{Accepted, Generation, Module, MutantId};
use crate::runner::Excluded;

/// `result.json`, and what `--json` prints but for `drill` and `experiment analyze`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "result")]
pub struct Report {
    pub format: u32,
    pub run_dir: Option<PathBuf>,
    pub verdict: Ending,
    pub reason: Option<String>,
    pub module: Option<String>,
    pub score: Option<f64>,
    pub baseline_score: Option<f64>,
    pub fail_under: Option<f64>,
    pub counts: Counts,
    pub baseline_counts: Counts,
    pub lineage: Option<Lineage>,
    pub total_cost_usd: Option<f64>,
    /// The part of the cost that is known, where the total is not.
    pub known_cost_usd: f64,
    /// With `--budget`, what counts against it: each call's cost, or if that is unknown the most that it can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charged_usd: Option<f64>,
    /// The file that new tests go into.
    pub place: Option<String>,
    pub patch: Option<PathBuf>,
    /// Whether the patch went into the working tree.
    pub applied: bool,
    pub prompt_file: Option<PathBuf>,
    pub reply_file: Option<PathBuf>,
    /// Every prompt that waits; the two fields above name the first.
    pub waiting: Vec<Waiting>,
    /// What went wrong beside the verdict, each starting with a word such as `PERSIST_FAILED`.
    pub problems: Vec<String>,
    /// From `verify`.
    pub false_claims: Vec<FalseClaim>,
    /// The new kills that were seen again by real patch and plain `cargo test`.
    pub confirmed: Vec<MutantId>,
    /// One of them was not, so the new tests get no credit.
    pub voided: bool,
    /// A signal ended it, so there is nothing to mend before it goes on.
    #[serde(default)]
    pub interrupted: bool,
    /// Existing tests that earn no kill.
    pub excluded_tests: Vec<Excluded>,
    /// Code that has logic and is not in the score.
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
    /// The generation of the built-in mutants.
    #[serde(default = "Generation::unnamed")]
    pub mutant_set: Generation,
    /// Empty for a run of one whole module.
    pub modules: Vec<ModuleReport>,
    #[serde(flatten)]
    pub scope: Scope,
    /// `audit` started it. As a baseline it would let in whatever survived at the time, with nobody asking.
    pub by_audit: bool,
    /// It was made from an [`Outline`](crate::store::Outline).
    #[serde(skip)]
    pub is_outline: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repro: Option<crate::store::Repro>,
    #[serde(flatten)]
    pub audit: Option<crate::store::Audit>,
    /// With an earlier run.
    pub comparison: Option<Comparison>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paired: Option<Paired>,
    pub suspected_bugs: Vec<SuspectedBug>,
    pub tests: Vec<TestReport>,
    pub rounds: Vec<Round>,
    /// Where the search has run.
    pub search: Option<SearchReport>,
    /// Where one was named. No figure above counts its defects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adversary: Option<AdversaryReport>,
    pub mutants: Vec<MutantReport>,
}

/// An entry of `problems`: the verdict stands, though something could not be saved.
pub fn persist_failed(error: &anyhow::Error) -> String {
    format!("PERSIST_FAILED: {error:#}")
}

impl Report {
    pub fn new(verdict: Ending, folder: Option<&RunFolder>) -> Self {
        Self {
            format: super::FORMAT,
            run_dir: folder.map(|folder| folder.path().to_owned()),
            verdict,
            ..Self::default()
        }
    }

    pub fn failed(error: &anyhow::Error, folder: Option<&RunFolder>) -> Self {
        let is_refusal = error.is::<Refusal>() || error.is::<NothingToJudge>() || error.is::<Usage>();
        let verdict = if is_refusal { Ending::Refused } else { Ending::Aborted };
        Self {
            reason: Some(format!("{error:#}")),
            interrupted: error.is::<Interrupted>(),
            ..Self::new(verdict, folder)
        }
    }

    /// The suite as it is, before any new test.
    pub fn scored(
        folder: Option<&RunFolder>,
        module: &Module,
        verdicts: &[Verdict],
        reused: &BTreeSet<usize>,
        accepted: &Accepted,
    ) -> Self {
        let (file, statuses) = (&module.source.path, Vec::from_iter(verdicts.iter().map(|it| it.status)));
        let mutants = module.mutants.iter().zip(verdicts).enumerate().map(|(index, (mutant, verdict))| {
            let accepted = accepted.get(&mutant.id).cloned();
            let survives = verdict.status.is_survivor();
            // Some of the mutants around it may not have been judged.
            let can_tell = survives && (!module.is_narrowed || verdict.status == Status::Unreached);
            MutantReport {
                name: mutant.name(),
                line: mutant.line,
                column: mutant.column,
                end_line: module.source.line(mutant.span.end),
                end_column: module.source.column(mutant.span.end),
                function: mutant.item.name.clone(),
                origin: mutant.origin,
                operator: mutant.operator,
                change: mutant.change.clone(),
                replacement: mutant.replacement.clone(),
                diff: mutant.diff(&module.source.text),
                status: verdict.status,
                baseline_status: verdict.status,
                killed_by: verdict.killed_by.clone(),
                reason: verdict.reason.clone().or(accepted.as_ref().map(|why| format!("accepted: {why}"))),
                reached_by: if survives { verdict.reached_by.clone() } else { Vec::new() },
                lacks: can_tell.then(|| gap::of(&module.mutants, &statuses, index)).flatten(),
                accepted,
                reused: reused.contains(&index),
                since: mutant.since,
                ..MutantReport::bare(&mutant.id, file)
            }
        });
        let report = Self {
            module: Some(file.clone()),
            mutants: mutants.collect(),
            left_out: LeftOut::in_module(module, verdicts),
            mutant_set: module.generation,
            total_cost_usd: Some(0.0),
            ..Self::new(Ending::Scored, folder)
        };
        report.counted()
    }

    /// With nothing to wait for, it stays as it is.
    pub fn waiting_for(self, waiting: Vec<Waiting>) -> Self {
        let Some(Waiting { prompt_file, reply_file }) = waiting.first().cloned() else { return self };
        let reason = self.reason.or(Some("a prompt waits for its reply".to_owned()));
        Self {
            verdict: self.verdict.max(Ending::Waiting),
            reason,
            prompt_file: Some(prompt_file),
            reply_file: Some(reply_file),
            waiting,
            ..self
        }
    }

    /// With the counts and scores that follow from `mutants`.
    pub fn counted(mut self) -> Self {
        self.counts = Counts::of(self.ordinary().map(|mutant| mutant.status));
        self.baseline_counts = Counts::of(self.ordinary().map(|mutant| mutant.baseline_status));
        (self.score, self.baseline_score) = (self.counts.score(), self.baseline_counts.score());
        modules::count(&mut self.modules, &self.mutants);
        self.adversary = self.adversary.take().map(|adversary| adversary.counted(self.defects()));
        self
    }

    /// The mutants that the score is about.
    pub fn ordinary(&self) -> impl Iterator<Item = &MutantReport> + Clone {
        self.mutants.iter().filter(|mutant| !mutant.is_defect())
    }

    /// The Adversary's.
    pub fn defects(&self) -> impl Iterator<Item = &MutantReport> + Clone {
        self.mutants.iter().filter(|mutant| mutant.is_defect())
    }

    pub fn open_defects(&self) -> impl Iterator<Item = &MutantReport> {
        self.defects().filter(|defect| defect.is_open())
    }

    /// A test that was caught out after the mutants were judged earns no kill. That can only lower the score.
    pub fn without_excluded_killers(mut self) -> Self {
        for mutant in self.mutants.iter_mut().filter(|mutant| mutant.baseline_status.is_detected()) {
            let killer = mutant.killed_by.as_deref().unwrap_or_default();
            if let Some(reason) = Excluded::objection_to(killer, &self.excluded_tests) {
                (mutant.status, mutant.baseline_status, mutant.killed_by) =
                    (Status::Survived, Status::Survived, None);
                mutant.reason = Some(reason);
            }
        }
        self.counted()
    }

    /// For new tests that are not handed over, so that their kills do not count.
    pub fn without_new_tests(mut self) -> Self {
        for mutant in self.mutants.iter_mut().filter(|mutant| mutant.status != mutant.baseline_status) {
            (mutant.status, mutant.killed_by) = (mutant.baseline_status, None);
        }
        for test in &mut self.tests {
            (test.kills, test.kills_elsewhere) = (Vec::new(), Vec::new());
        }
        Self { confirmed: Vec::new(), patch: None, ..self }.counted()
    }

    /// With only the kills of the tests that were added.
    pub fn without_left_out_tests(mut self) -> Self {
        self.tests.iter_mut().filter(|test| test.left_out.is_some()).for_each(|test| test.kills.clear());
        let mut by_mutant: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for test in &self.tests {
            test.kills.iter().for_each(|id| by_mutant.entry(id).or_default().push(&test.name));
        }
        for mutant in self.mutants.iter_mut().filter(|mutant| mutant.is_new_kill()) {
            let own = by_mutant.get(&mutant.id);
            let killers = || own.into_iter().flatten().copied();
            if !killers().any(|name| Some(name) == mutant.killed_by.as_ref()) {
                mutant.killed_by = killers().next().cloned();
            }
            if mutant.killed_by.is_none() {
                mutant.status = mutant.baseline_status;
                self.confirmed.retain(|id| *id != mutant.id);
            }
        }
        self.counted()
    }

    /// For a module whose new tests cannot be handed over.
    pub fn aborted(self, error: &anyhow::Error) -> Self {
        let reason = Some(format!("{error:#}"));
        Self {
            verdict: Ending::Aborted,
            reason,
            voided: error.is::<Void>(),
            interrupted: error.is::<Interrupted>(),
            ..self.without_new_tests()
        }
    }

    /// For a module that turns out to have no score. What was paid for it stays on record.
    pub fn without_score(self, verdict: Ending, reason: Option<String>) -> Self {
        let rounds = self
            .rounds
            .into_iter()
            .map(|round| Round { kills: Vec::new(), defect_kills: Vec::new(), ..round })
            .collect();
        let Self { run_dir, module, total_cost_usd, known_cost_usd, charged_usd, .. } = self;
        Self {
            run_dir,
            module,
            total_cost_usd,
            known_cost_usd,
            charged_usd,
            reason,
            rounds,
            ..Self::new(verdict, None)
        }
    }

    pub fn is_new_survivor(&self, mutant: &MutantReport) -> bool {
        mutant.is_open()
            && self.comparison.as_ref().is_some_and(|with| with.new_survivors.contains(&mutant.id))
    }

    /// The ordinary survivors that nobody has accepted: the new ones, and the others.
    pub fn open_survivors(&self) -> [Vec<&MutantReport>; 2] {
        let open = self.ordinary().filter(|mutant| mutant.is_open());
        open.partition(|mutant| self.is_new_survivor(mutant)).into()
    }

    pub fn kept_tests(&self) -> impl Iterator<Item = &TestReport> {
        self.tests.iter().filter(|test| test.outcome == crate::store::Outcome::Kept)
    }

    /// The kept tests, but for those of a module that the patch leaves out. The tests of `repro` need kill nothing.
    pub fn tests_in_patch(&self) -> impl Iterator<Item = &TestReport> {
        self.kept_tests().filter(|test| test.has_kills() || self.repro.is_some())
    }

    /// Whether new tests were sought, so that there is a score before them and one after.
    pub fn is_hardening(&self) -> bool {
        self.place.is_some() || self.modules.iter().any(|module| module.place.is_some())
    }

    pub fn is_final(&self) -> bool {
        self.verdict.is_final()
    }

    /// Its new tests have kills, but their patch could not be written.
    pub fn has_lost_its_patch(&self) -> bool {
        self.is_final() && self.patch.is_none() && self.tests.iter().any(TestReport::has_kills)
    }

    /// Also for a run of one module.
    pub fn each_module(&self) -> Vec<ModuleReport> {
        match &self.module {
            Some(_) if self.modules.is_empty() => vec![ModuleReport::of(self, None)],
            _ => self.modules.clone(),
        }
    }

    /// A module is below its floor, or the ratchet fails.
    pub fn fails_a_gate(&self) -> bool {
        let slipped = self.comparison.as_ref().is_some_and(Comparison::fails);
        self.each_module().iter().any(ModuleReport::misses_floor) || slipped
    }
}
