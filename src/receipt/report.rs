//! `result.json`, which is also what `--json` prints.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Lineage, Round, RunFolder};
use crate::error::Void;
use crate::mutant::{MutantId, Operator};
use crate::referee::{Excluded, Scope, Status, Verdict};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Proved,
    Scored,
    Clean,
    Dry,
    Cap,
    Oneshot,
    Budget,
    Applied,
    Cleaned,
    Verified,
    Refuted,
    Waiting,
    Aborted,
    Refused,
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
    pub suspected_bugs: Vec<SuspectedBug>,
    pub tests: Vec<TestReport>,
    pub rounds: Vec<Round>,
    /// Where the search has run.
    pub search: Option<SearchReport>,
    pub mutants: Vec<MutantReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub prompt_file: PathBuf,
    pub reply_file: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MutantReport {
    pub id: MutantId,
    pub name: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub function: String,
    pub operator: Operator,
    pub change: String,
    pub replacement: String,
    pub diff: String,
    pub status: Status,
    pub baseline_status: Status,
    pub killed_by: Option<String>,
    pub reason: Option<String>,
    /// The reason that `[[accepted]]` gives. It still counts as a survivor.
    pub accepted: Option<String>,
    /// It stops a panic that a test ran into, so it is left alone.
    pub candidate_fix: bool,
    /// Why a model thinks that no test can kill it. This changes no score.
    pub opinion: Option<String>,
    /// An input on which the search saw it differ from the original, as code.
    pub witness: Option<String>,
    /// How many of the search's inputs reached it and showed no difference.
    pub inputs_tried: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchReport {
    pub seed: u64,
    pub inputs: usize,
    pub undriven: Vec<Undriven>,
    pub panics: Vec<SearchPanic>,
}

/// A function with survivors that no input of the search ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undriven {
    pub function: String,
    pub reason: String,
    pub survivors: usize,
}

/// An input on which the original panics though its docs do not say so.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchPanic {
    pub input: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Kept,
    Redundant,
    Uncompilable,
    FailsOnOriginal,
    Flaky,
    Forbidden,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Oracle {
    /// A model stated the expected values.
    #[default]
    Stated,
    /// They are what the code gives today, right or wrong.
    Pinned,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestReport {
    pub name: String,
    pub round: u32,
    /// Empty unless the test is kept.
    pub kills: Vec<MutantId>,
    pub oracle: Oracle,
    pub outcome: Outcome,
    pub reason: Option<String>,
}

/// In the order in which they deserve attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BugCause {
    /// The project's own code panicked.
    Panic,
    /// The test did not end, or took its process down.
    Crash,
    /// Only the test's own assertion failed, so the test is probably wrong.
    Assertion,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuspectedBug {
    pub test: String,
    pub cause: BugCause,
    pub message: String,
    /// The project's line that panicked.
    pub location: Option<String>,
    pub fixed_by: Vec<MutantId>,
    /// The smallest input that the search found, as code.
    pub input: Option<String>,
    /// The test, with what it needs to compile.
    pub code: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FalseClaim {
    pub mutant: Option<MutantId>,
    pub message: String,
}

impl FalseClaim {
    pub fn about(mutant: &MutantReport, why: &str) -> Self {
        Self { mutant: Some(mutant.id.clone()), message: format!("{}: {why}", mutant.name) }
    }

    pub fn general(message: impl Into<String>) -> Self {
        Self { mutant: None, message: message.into() }
    }
}

/// Mutants by status, with every status present.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counts(BTreeMap<Status, usize>);

impl Counts {
    fn of(statuses: impl IntoIterator<Item = Status>) -> Self {
        use Status::*;
        let mut counts = BTreeMap::from(
            [Killed, Timeout, Survived, Unreached, Unviable, Skipped, Unjudged].map(|status| (status, 0)),
        );
        statuses.into_iter().for_each(|status| *counts.entry(status).or_default() += 1);
        Self(counts)
    }

    pub fn get(&self, status: Status) -> usize {
        self.0.get(&status).copied().unwrap_or(0)
    }

    pub fn detected(&self) -> usize {
        self.get(Status::Killed) + self.get(Status::Timeout)
    }

    pub fn survivors(&self) -> usize {
        self.get(Status::Survived) + self.get(Status::Unreached)
    }

    pub fn score(&self) -> Option<f64> {
        let judged = self.detected() + self.survivors();
        (judged > 0).then(|| 100.0 * self.detected() as f64 / judged as f64)
    }

    /// A mutant that could not be judged counts against a floor, and a floor over nothing is missed.
    pub fn reaches(&self, floor: f64) -> bool {
        let all = self.detected() + self.survivors() + self.get(Status::Unjudged);
        all > 0 && 100.0 * self.detected() as f64 / all as f64 >= floor
    }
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
            suspected_bugs: Vec::new(),
            tests: Vec::new(),
            rounds: Vec::new(),
            search: None,
            mutants: Vec::new(),
        }
    }

    /// The suite as it is, before any new test.
    pub fn scored(
        folder: Option<&RunFolder>,
        scope: &Scope,
        verdicts: &[Verdict],
        accepted: &BTreeMap<MutantId, String>,
    ) -> Self {
        let file = &scope.source.path;
        let mutants = scope.mutants.iter().zip(verdicts).map(|(mutant, verdict)| {
            let accepted = accepted.get(&mutant.id).cloned();
            MutantReport {
                id: mutant.id.clone(),
                name: mutant.name(file),
                file: file.clone(),
                line: mutant.line,
                column: mutant.column,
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
                candidate_fix: false,
                opinion: None,
                witness: None,
                inputs_tried: None,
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
    }

    /// Whether the run came to a score that a floor can be held against.
    pub fn is_final(&self) -> bool {
        use Ending::*;
        matches!(self.verdict, Scored | Clean | Dry | Cap | Oneshot | Budget)
    }

    /// A run that broke off after scoring misses its floor too: a crash hides no violation.
    pub fn misses_floor(&self) -> bool {
        let scored = self.is_final() || (self.verdict == Ending::Aborted && self.score.is_some());
        scored && self.fail_under.is_some_and(|floor| !self.counts.reaches(floor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::referee::Status::*;

    #[test]
    fn only_judged_mutants_make_the_score() {
        assert_eq!(
            Counts::of([Killed, Timeout, Survived, Unreached, Unviable, Skipped, Unjudged]).score(),
            Some(50.0)
        );
        assert_eq!(Counts::of([Unviable, Skipped]).score(), None);
    }

    #[test]
    fn a_floor_gives_no_benefit_of_the_doubt() {
        assert!(Counts::of([Killed, Survived]).reaches(50.0));
        assert!(!Counts::of([Killed, Survived, Unjudged]).reaches(50.0));
        assert!(!Counts::of([Skipped]).reaches(0.0));
    }
}
