//! The reference: patch the source, and run plain `cargo test`.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::cargo::{Profile, Targets};
use super::exclusion::{Cause, can_skip};
use super::green::Green;
use super::judge::RETRIALS;
use super::outcome::Outcome;
use super::scratch::Content;
use super::verdict::{REPEATS, by_chance};
use super::{Referee, Status, Verdict, Verdicts};
use crate::error::refuse;
use crate::process::{Confinement, Exit, Limit, Limits};
use crate::text;

/// For a build that holds a mutant or a new test: either can make the compiler spin or swell.
pub const BUILD_LIMITS: Limits = Limits { time: Duration::from_secs(600), memory: 8 << 30, ..Limits::WIDE };

impl Referee<'_> {
    pub(super) fn build_patched(
        &self,
        mutants: &[usize],
        profile: Profile,
        limits: Limits,
    ) -> Result<Outcome> {
        let source = &self.scope.source;
        let text = text::splice(&source.text, mutants.iter().map(|&index| self.mutant(index).edit()));
        self.cargo().scratch.show(
            if mutants.is_empty() { Content::Original } else { Content::Mutated },
            [(source.path.clone(), text)],
        )?;
        self.cargo().build(profile, &Targets::Suite, limits)
    }

    pub(super) fn judge_by_rebuilding(&self, mutants: &[usize], baseline: &Green) -> Result<Verdicts> {
        let (mut verdicts, mut due) = (Verdicts::new(), mutants.to_vec());
        while !due.is_empty() {
            self.progress.stage("Building mutants one by one", Some(due.len()));
            let mut doubted = BTreeSet::new();
            for index in due {
                tracing::debug!("own build: {}", self.mutant(index).name(&self.scope.source.path));
                verdicts.insert(index, self.rebuild_and_test(index, baseline, &mut doubted)?);
                self.progress.step();
            }
            let has_kills = verdicts.values().any(|verdict| verdict.status.is_detected());
            let runs = if doubted.is_empty() { usize::from(has_kills) } else { RETRIALS };
            let flaky = self.failures_on_the_original(runs, baseline)?;
            let is_void =
                |verdict: &Verdict| verdict.killed_by.as_ref().is_some_and(|name| flaky.contains(name));
            due = verdicts.iter().filter(|(_, verdict)| is_void(verdict)).map(|(index, _)| *index).collect();
            self.exclude(flaky, Cause::Flaky);
        }
        Ok(verdicts)
    }

    /// `doubted` gains the tests that both failed and passed under the mutant.
    fn rebuild_and_test(
        &self,
        index: usize,
        baseline: &Green,
        doubted: &mut BTreeSet<String>,
    ) -> Result<Verdict> {
        let limits = Limits { time: Duration::from_secs(60) + baseline.build_time * 10, ..BUILD_LIMITS };
        let build = self.build_patched(&[index], baseline.profile, limits)?;
        if !build.built {
            return Ok(build_verdict(&build));
        }
        let (mut seen, mut has_passed) = (None, false);
        for attempt in 0..REPEATS {
            let run = self.cargo().test(&[], &[], baseline.cost.limits(), Confinement::Writes)?;
            let verdict = self.verdict_of(&run);
            match (&verdict.killed_by, verdict.status) {
                _ if attempt == 0 && run.done.exit == Exit::Exceeded(Limit::Waiting) => {}
                (Some(name), Status::Killed)
                    if seen.as_ref() != Some(name) && !self.fails_again(name, baseline)? =>
                {
                    doubted.extend(seen.replace(name.clone()));
                }
                (_, Status::Survived) if seen.is_some() => {
                    has_passed = true;
                    doubted.extend(seen.clone());
                }
                _ => return Ok(verdict),
            }
        }
        // Where every run failed, each time another test was quickest to.
        Ok(match seen {
            Some(name) if has_passed => by_chance(&name),
            killed_by => Verdict { status: Status::Killed, killed_by, reason: None },
        })
    }

    /// Spares a second run of the whole suite, where the test can be run by itself.
    fn fails_again(&self, test: &str, baseline: &Green) -> Result<bool> {
        let run = || self.cargo().test_only(&Targets::Programs, &["--exact", test], baseline.cost.limits());
        Ok(can_skip(test) && self.verdict_of(&run()?).status.is_detected())
    }

    /// A control: the tests that no longer pass without any mutant, in so many runs.
    fn failures_on_the_original(&self, runs: usize, baseline: &Green) -> Result<BTreeSet<String>> {
        let mut flaky = BTreeSet::new();
        if runs > 0 {
            self.progress.stage("Checking the killers", None);
            let build = self.build_patched(&[], baseline.profile, Limits::WIDE)?;
            if !build.built {
                return self.refuse_broken_build(&build);
            }
        }
        for _ in 0..runs {
            let run =
                self.cargo().test(&["--no-fail-fast"], &[], baseline.cost.limits(), Confinement::Writes)?;
            if !run.done.success() && run.culprits().is_empty() {
                refuse!(
                    "the suite was green, and is now red with no mutant in it:\n{}\nMake it pass run after run, or leave tests out with `-- --skip NAME`.",
                    run.failures()
                );
            }
            flaky.extend(run.culprits());
        }
        Ok(&flaky - &self.cargo().exclusions.tests())
    }

    pub(super) fn verdict_of(&self, run: &Outcome) -> Verdict {
        let (failed, excluded) = (run.culprits(), self.cargo().exclusions.tests());
        let killed_by = failed.iter().find(|name| !excluded.contains(*name)).cloned();
        let uncompiled = run.output.matches("Couldn't compile the test.").count();
        match run.done.exit {
            _ if run.done.success() => Verdict::bare(Status::Survived),
            Exit::Exceeded(_) => Verdict::bare(Status::Timeout),
            _ if self.cargo().sandbox.may_have_refused(&run.done) => {
                Verdict::because(Status::Unjudged, "a test was stopped by the sandbox")
            }
            _ if uncompiled > 0 && uncompiled >= failed.len() => {
                Verdict::because(Status::Unviable, "a doctest does not compile")
            }
            // A flaky doctest or program cannot be skipped. Doctests run last, so all else has passed.
            _ if killed_by.is_none() && run.done.stderr.contains("doctest failed") => {
                Verdict::bare(Status::Survived)
            }
            _ if killed_by.is_none() && !failed.is_empty() => {
                Verdict::because(Status::Unjudged, format!("{} is flaky, and failed", failed[0]))
            }
            _ if a_test_program_failed(run) => Verdict { status: Status::Killed, killed_by, reason: None },
            _ => Verdict::because(Status::Unjudged, text::one_line(&text::tail(&run.done.stderr, 3), 300)),
        }
    }

    /// Finds out which of these mutants do not compile as patched text. One from each item goes
    /// into the same build, since that usually passes.
    pub(super) fn unviable_among(&self, mut doubts: Vec<usize>) -> Result<Verdicts> {
        let mut unviable = Verdicts::new();
        self.progress.stage("Checking that mutants compile", Some(doubts.len()));
        while !doubts.is_empty() {
            let (mut group, mut end) = (Vec::new(), 0);
            doubts.retain(|&index| {
                let item = &self.mutant(index).item.span;
                let apart = item.start >= end;
                if apart {
                    end = item.end;
                    group.push(index);
                }
                !apart
            });
            self.check_group(&group, &mut unviable)?;
            group.iter().for_each(|_| self.progress.step());
        }
        Ok(unviable)
    }

    fn check_group(&self, group: &[usize], unviable: &mut Verdicts) -> Result<()> {
        if group.is_empty() {
            return Ok(());
        }
        let build = self.build_patched(group, Profile::Lean, BUILD_LIMITS)?;
        if build.built {
            return Ok(());
        } else if let [only] = group {
            unviable.insert(*only, build_verdict(&build));
            return Ok(());
        }
        let (mut rest, mut growth) = (Vec::new(), 0);
        for &index in group {
            let mutant = self.mutant(index);
            let start = mutant.item.span.start.saturating_add_signed(growth);
            growth += mutant.replacement.len() as isize - mutant.span.len() as isize;
            let item = start..mutant.item.span.end.saturating_add_signed(growth);
            // A function is dead because of a mutant in its caller, not one in itself.
            let mut own = build.errors().filter(|error| error.lint() != Some("dead_code"));
            match own.find(|error| {
                error
                    .places_in(&self.scope.source.path)
                    .any(|place| place.primary && item.contains(&place.span.start))
            }) {
                Some(error) => {
                    drop(unviable.insert(index, Verdict::because(Status::Unviable, &error.message)))
                }
                None => rest.push(index),
            }
        }
        let (first, second) = rest.split_at(if rest.len() == group.len() { rest.len() / 2 } else { 0 });
        self.check_group(first, unviable)?;
        self.check_group(second, unviable)
    }
}

/// A build that fails is never a kill. It is the mutant's fault only if the compiler says so.
pub fn build_verdict(build: &Outcome) -> Verdict {
    match build.errors().find(|error| !error.places.is_empty()) {
        Some(error) => Verdict::because(Status::Unviable, &error.message),
        // The original may need as much, or the machine may have stalled.
        None if let Exit::Exceeded(limit) = build.done.exit => {
            Verdict::because(Status::Unjudged, format!("its build went past the limit on {limit}"))
        }
        None if build.done.stderr.contains("failed to run custom build command") => {
            Verdict::because(Status::Unviable, "a build script fails")
        }
        None => Verdict::because(Status::Unjudged, text::one_line(&build.build_failure(), 300)),
    }
}

/// As opposed to cargo failing by itself, or a program that could not be started or was killed from outside.
fn a_test_program_failed(run: &Outcome) -> bool {
    let said = |words| run.done.stderr.contains(words);
    run.failed_programs().next().is_some() && !said("(never executed)") && !said("SIGKILL")
}
