//! The reference: patch the source, and run plain `cargo test`.

use std::time::Duration;

use anyhow::Result;

use super::cargo::{Outcome, Profile, Targets};
use super::runner::Cost;
use super::scratch::Content;
use super::{Referee, Status, Verdict, Verdicts, libtest};
use crate::error::refuse;
use crate::process::{Confinement, Exit, Finished, Limits};
use crate::text;

/// For a build that holds a mutant or a new test: either can make the compiler spin or swell.
pub const BUILD_LIMITS: Limits = Limits { time: Some(Duration::from_secs(600)), memory: Some(8 << 30) };

/// The unchanged project, seen green under plain `cargo test`.
pub struct PlainBaseline {
    build_time: Duration,
    cost: Cost,
    pub tests: usize,
}

impl PlainBaseline {
    /// For the suite together with tests that took this on the original.
    pub fn limits_with(&self, more: &Finished) -> Limits {
        self.cost.plus(Cost { time: more.elapsed, hits: 0, memory: more.peak_memory }).limits()
    }

    /// For the whole suite with the switch in it, which slows hot loops down a lot.
    pub fn limits_when_traced(&self) -> Limits {
        Limits { time: Some(Duration::from_secs(60) + self.cost.time * 50), memory: None }
    }
}

impl Referee<'_> {
    pub(super) fn plain_baseline(&self) -> Result<PlainBaseline> {
        self.progress.stage("Building and running the suite", None);
        let build = self.build_patched(&[], Limits::default())?;
        if !build.built {
            return self.refuse_broken_build(&build);
        }
        let test = |confinement| self.cargo().test(&["--no-fail-fast"], &[], Limits::default(), confinement);
        let run = test(Confinement::Writes)?;
        if !run.done.success()
            && self.cargo().sandbox.is_on()
            && was_denied(&run)
            && test(Confinement::Free)?.done.success()
        {
            refuse!(
                "the suite is green, but red in the sandbox, where tests write only to their copy of the project and to TMPDIR:\n{}\nName the folder that they need with --allow-write DIR, or give --no-sandbox.",
                failures(&run)
            );
        } else if !run.done.success() {
            refuse!(
                "the suite is red before any mutant is planted:\n{}\nMake `cargo test` pass, or leave tests out with -p, --no-doctests or `-- --skip NAME`. If it passes for you, try --allow-write DIR or --no-sandbox.",
                failures(&run)
            );
        }
        let cost = Cost { time: run.done.elapsed, hits: 0, memory: run.done.peak_memory };
        Ok(PlainBaseline { build_time: build.done.elapsed, cost, tests: libtest::passed(&run.output) })
    }

    fn build_patched(&self, mutants: &[usize], limits: Limits) -> Result<Outcome> {
        let source = &self.scope.source;
        let text = text::splice(&source.text, mutants.iter().map(|&index| self.mutant(index).edit()));
        self.cargo().scratch.show(
            if mutants.is_empty() { Content::Original } else { Content::Mutated },
            [(source.path.clone(), text)],
        )?;
        self.cargo().build(Profile::Plain, &Targets::Suite, limits)
    }

    pub(super) fn judge_by_rebuilding(
        &self,
        mutants: &[usize],
        baseline: &PlainBaseline,
    ) -> Result<Verdicts> {
        self.progress.stage("Building mutants one by one", Some(mutants.len()));
        let judge = |&index: &usize| {
            tracing::debug!("own build: {}", self.mutant(index).name(&self.scope.source.path));
            let verdict = self.rebuild_and_test(index, baseline)?;
            self.progress.step();
            Ok((index, verdict))
        };
        mutants.iter().map(judge).collect()
    }

    fn rebuild_and_test(&self, index: usize, baseline: &PlainBaseline) -> Result<Verdict> {
        let limits =
            Limits { time: Some(Duration::from_secs(60) + baseline.build_time * 10), ..BUILD_LIMITS };
        let build = self.build_patched(&[index], limits)?;
        if !build.built {
            return Ok(build_verdict(&build));
        }
        Ok(self.verdict_of(&self.cargo().test(&[], &[], baseline.cost.limits(), Confinement::Writes)?))
    }

    pub(super) fn verdict_of(&self, run: &Outcome) -> Verdict {
        let killed_by = libtest::failed(&run.output).into_iter().next();
        let uncompiled = run.output.matches("Couldn't compile the test.").count();
        match run.done.exit {
            _ if run.done.success() => Verdict::bare(Status::Survived),
            Exit::Exceeded(_) => Verdict::bare(Status::Timeout),
            _ if self.cargo().sandbox.may_have_refused(&run.done) => {
                Verdict::because(Status::Unjudged, "a test was stopped by the sandbox")
            }
            _ if uncompiled > 0 && uncompiled >= libtest::failed(&run.output).len() => {
                Verdict::because(Status::Unviable, "a doctest does not compile")
            }
            _ if killed_by.is_some() || a_test_program_failed(run) => Verdict {
                status: Status::Killed,
                killed_by: killed_by.or_else(|| rerun_hint(run)),
                reason: None,
            },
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
        let build = self.build_patched(group, BUILD_LIMITS)?;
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

/// Only then is it worth running the suite with the user's own rights, to see if the sandbox is why.
fn was_denied(run: &Outcome) -> bool {
    [&run.output, &run.done.stderr].iter().any(|text| {
        ["ermission denied", "PermissionDenied", "not permitted"].iter().any(|words| text.contains(words))
    })
}

/// A build that fails is never a kill. It is the mutant's fault only if the compiler says so.
pub fn build_verdict(build: &Outcome) -> Verdict {
    match build.errors().find(|error| !error.places.is_empty()) {
        Some(error) => Verdict::because(Status::Unviable, &error.message),
        None if matches!(build.done.exit, Exit::Exceeded(_)) => {
            Verdict::because(Status::Unviable, "its build does not end")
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
    rerun_hint(run).is_some() && !said("(never executed)") && !said("SIGKILL")
}

/// cargo's flags for the first program that failed: `--test spec`.
fn rerun_hint(run: &Outcome) -> Option<String> {
    Some(run.done.stderr.split("to rerun pass `").nth(1)?.split('`').next()?.to_owned())
}

/// The failing tests of a run, for a person.
pub fn failures(run: &Outcome) -> String {
    let names = libtest::failed(&run.output);
    let programs =
        run.done.stderr.lines().filter(|line| line.contains("to rerun pass")).map(|line| format!("  {line}"));
    let lines: Vec<_> = names.iter().take(20).map(|name| format!("  {name} fails")).chain(programs).collect();
    if lines.is_empty() { text::tail(&run.done.stderr, 15) } else { lines.join("\n") }
}
