//! `result.json`, which is also what `--json` prints.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Comparison, Counts, FalseClaim, Lineage, ModuleReport, MutantReport, Paired, Round, RunFolder,
    SearchReport, Shard, SuspectedBug, TestReport, Waiting,
};
use crate::error::{Barren, Refusal, Usage, Void};
use crate::mutant::{Accepted, MutantId};
use crate::referee::{Excluded, Scope, Verdict};

/// How a run ended. Of its modules' endings, the last in this order is the run's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Only of a module: a glob or a diff led to it, and it has nothing to judge.
    Skipped,
    Proved,
    Scored,
    Clean,
    Oneshot,
    Dry,
    Cap,
    Budget,
    Applied,
    Cleaned,
    Initialised,
    Registered,
    Ran,
    Audited,
    Confirmed,
    FixIncomplete,
    NotReproduced,
    Verified,
    Refuted,
    Waiting,
    Refused,
    Aborted,
}

impl Ending {
    /// Whether it comes with a score that a floor can be held against.
    pub fn is_final(self) -> bool {
        use Ending::*;
        matches!(self, Scored | Clean | Dry | Cap | Oneshot | Budget)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Ending::Refused | Ending::Aborted)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    #[serde(default)]
    pub false_claims: Vec<FalseClaim>,
    /// The new kills that were seen again by real patch and plain `cargo test`.
    #[serde(default)]
    pub confirmed: Vec<MutantId>,
    /// One of them was not, so the new tests get no credit.
    #[serde(default)]
    pub voided: bool,
    /// Existing tests that earn no kill.
    #[serde(default)]
    pub excluded_tests: Vec<Excluded>,
    /// Empty for a run of one whole module.
    #[serde(default)]
    pub modules: Vec<ModuleReport>,
    pub shard: Option<Shard>,
    /// Only the mutants on changed lines were judged.
    #[serde(default)]
    pub in_diff: bool,
    /// `audit` started it. As a baseline it would let in whatever survived at the time, with nobody asking.
    #[serde(default)]
    pub by_audit: bool,
    /// It was made from an [`Outline`](super::Outline).
    #[serde(skip)]
    pub is_outline: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repro: Option<super::Repro>,
    #[serde(flatten)]
    pub audit: Option<super::Audit>,
    /// With an earlier run.
    pub comparison: Option<Comparison>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paired: Option<Paired>,
    pub suspected_bugs: Vec<SuspectedBug>,
    pub tests: Vec<TestReport>,
    pub rounds: Vec<Round>,
    /// Where the search has run.
    pub search: Option<SearchReport>,
    pub mutants: Vec<MutantReport>,
}

impl Report {
    pub fn new(verdict: Ending, folder: Option<&RunFolder>) -> Self {
        Self {
            format: super::FORMAT,
            run_dir: folder.map(|folder| folder.path().to_owned()),
            verdict,
            reason: None,
            module: None,
            score: None,
            baseline_score: None,
            fail_under: None,
            counts: Counts::of([]),
            baseline_counts: Counts::of([]),
            lineage: None,
            total_cost_usd: None,
            known_cost_usd: 0.0,
            place: None,
            patch: None,
            applied: false,
            prompt_file: None,
            reply_file: None,
            waiting: Vec::new(),
            problems: Vec::new(),
            false_claims: Vec::new(),
            confirmed: Vec::new(),
            voided: false,
            excluded_tests: Vec::new(),
            modules: Vec::new(),
            shard: None,
            in_diff: false,
            by_audit: false,
            is_outline: false,
            repro: None,
            audit: None,
            comparison: None,
            paired: None,
            suspected_bugs: Vec::new(),
            tests: Vec::new(),
            rounds: Vec::new(),
            search: None,
            mutants: Vec::new(),
        }
    }

    pub fn failed(error: &anyhow::Error, folder: Option<&RunFolder>) -> Self {
        let is_refusal = error.is::<Refusal>() || error.is::<Barren>() || error.is::<Usage>();
        let verdict = if is_refusal { Ending::Refused } else { Ending::Aborted };
        Self { reason: Some(format!("{error:#}")), ..Self::new(verdict, folder) }
    }

    /// The suite as it is, before any new test.
    pub fn scored(
        folder: Option<&RunFolder>,
        scope: &Scope,
        verdicts: &[Verdict],
        accepted: &Accepted,
    ) -> Self {
        let file = &scope.source.path;
        let mutants = scope.mutants.iter().zip(verdicts).map(|(mutant, verdict)| {
            let accepted = accepted.get(&mutant.id).cloned();
            MutantReport {
                name: mutant.name(file),
                line: mutant.line,
                column: mutant.column,
                end_line: scope.source.line(mutant.span.end),
                end_column: scope.source.column(mutant.span.end),
                function: mutant.item.name.clone(),
                operator: mutant.operator,
                change: mutant.change.clone(),
                replacement: mutant.replacement.clone(),
                diff: mutant.diff(&scope.source.text),
                status: verdict.status,
                baseline_status: verdict.status,
                killed_by: verdict.killed_by.clone(),
                reason: verdict.reason.clone().or(accepted.as_ref().map(|why| format!("accepted: {why}"))),
                accepted,
                ..MutantReport::bare(&mutant.id, file)
            }
        });
        let mut report = Self {
            module: Some(file.clone()),
            mutants: mutants.collect(),
            total_cost_usd: Some(0.0),
            ..Self::new(Ending::Scored, folder)
        };
        report.recount();
        report
    }

    pub fn wait_for(&mut self, waiting: Vec<Waiting>) {
        self.verdict = Ending::Waiting;
        self.reason = Some("a prompt waits for its reply".to_owned());
        (self.prompt_file, self.reply_file) =
            waiting.first().map(|first| (first.prompt_file.clone(), first.reply_file.clone())).unzip();
        self.waiting = waiting;
    }

    pub fn abort(&mut self, error: &anyhow::Error) {
        (self.verdict, self.reason) = (Ending::Aborted, Some(format!("{error:#}")));
        self.voided = error.is::<Void>();
    }

    /// The verdict stands, though it could not be saved.
    pub fn persist_failed(&mut self, error: &anyhow::Error) {
        self.problems.push(format!("PERSIST_FAILED: {error:#}"));
    }

    /// Brings the counts and scores in line with `mutants`.
    pub fn recount(&mut self) {
        self.counts = Counts::of(self.mutants.iter().map(|mutant| mutant.status));
        self.baseline_counts = Counts::of(self.mutants.iter().map(|mutant| mutant.baseline_status));
        (self.score, self.baseline_score) = (self.counts.score(), self.baseline_counts.score());
        self.modules.iter_mut().for_each(|module| module.recount(&self.mutants));
    }

    /// The new tests are not handed over, so their kills do not count.
    pub fn withdraw_tests(&mut self) {
        for mutant in self.mutants.iter_mut().filter(|mutant| mutant.status != mutant.baseline_status) {
            (mutant.status, mutant.killed_by) = (mutant.baseline_status, None);
        }
        self.tests.iter_mut().for_each(|test| test.kills.clear());
        self.confirmed.clear();
        self.patch = None;
        self.recount();
    }

    /// For a module that turns out to have no score. What was paid for it stays on record.
    pub fn lose_score(&mut self, verdict: Ending, reason: Option<String>) {
        let rounds = self.rounds.iter().map(|round| Round { kills: Vec::new(), ..round.clone() }).collect();
        *self = Self {
            run_dir: self.run_dir.take(),
            module: self.module.take(),
            total_cost_usd: self.total_cost_usd,
            known_cost_usd: self.known_cost_usd,
            reason,
            rounds,
            ..Self::new(verdict, None)
        };
    }

    pub fn is_new_survivor(&self, mutant: &MutantReport) -> bool {
        mutant.is_open()
            && self.comparison.as_ref().is_some_and(|with| with.new_survivors.contains(&mutant.id))
    }

    /// The survivors that nobody has accepted: the new ones, and the others.
    pub fn open_survivors(&self) -> [Vec<&MutantReport>; 2] {
        let open = self.mutants.iter().filter(|mutant| mutant.is_open());
        open.partition(|mutant| self.is_new_survivor(mutant)).into()
    }

    pub fn kept_tests(&self) -> impl Iterator<Item = &TestReport> {
        self.tests.iter().filter(|test| test.outcome == super::Outcome::Kept)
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
        self.is_final() && self.patch.is_none() && self.tests.iter().any(|test| !test.kills.is_empty())
    }

    /// A module is below its floor, or the ratchet has met a new survivor.
    pub fn fails_a_gate(&self) -> bool {
        let slipped = self.comparison.as_ref().is_some_and(Comparison::fails);
        self.each_module().iter().any(ModuleReport::misses_floor) || slipped
    }
}
