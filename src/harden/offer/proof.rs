//! Proves tests as they will be handed over: together, free of warnings, formatted, under plain `cargo test`.

use anyhow::Result;

use super::gates::Gates;
use super::{expectations, other_builds, other_members};
use crate::error::refuse;
use crate::harden::Workbench;
use crate::harden::admit::compile::{self, Warnings};
use crate::harden::admit::flakiness::first_bad;
use crate::harden::admit::remedies::Remedies;
use crate::harden::admit::together;
use crate::harden::patch::draft::{Draft, polished};
use crate::harden::patch::piece::Candidate;
use crate::harden::patch::rustfmt::Formatter;
use crate::judge::new_tests::TestTrials;
use crate::judge::new_tests::by_patch::{Check, Names, Patched};
use crate::project::Addition;
use crate::store::Outcome;

const CLASHES: &str = "it does not compile cleanly beside the others";
/// A suggestion of clippy's can draw another lint. After so many tries a lint is allowed instead.
const CLIPPY_PASSES: usize = 2;
/// Two machines far from each other. The zones need no database, and the second has summer time.
const FAR_AWAY: [[(&str, &str); 3]; 2] = [
    [("TZ", "EAST-13:45"), ("LC_ALL", "C"), ("LANG", "C")],
    [("TZ", "WEST11SUMMER,M3.2.0,M11.1.0"), ("LC_ALL", "tr_TR.UTF-8"), ("LANG", "tr_TR.UTF-8")],
];

pub struct Prover<'a> {
    pub bench: &'a Workbench<'a>,
    pub trials: &'a TestTrials<'a>,
    pub gates: Gates,
}

pub enum Proof {
    /// With the full names of the tests.
    Holds(Addition, Vec<String>),
    /// It names at least one test.
    Fails(Failure),
}

pub struct Failure {
    /// The names of the tests at fault.
    pub tests: Vec<String>,
    pub outcome: Outcome,
    pub reason: String,
}

impl Failure {
    fn of<'c>(tests: impl IntoIterator<Item = &'c Candidate>, outcome: Outcome, reason: &str) -> Proof {
        let tests = tests.into_iter().map(|test| test.name().to_owned()).collect();
        Proof::Fails(Self { tests, outcome, reason: reason.trim().to_owned() })
    }
}

impl Prover<'_> {
    pub fn prove(&self, tests: &[Candidate]) -> Result<Proof> {
        match self.try_out(tests)? {
            Proof::Fails(Failure { tests: blamed, outcome, reason }) if blamed.is_empty() => {
                match first_bad(tests, |some| Ok(matches!(self.try_out(some)?, Proof::Holds(..))))? {
                    Some(culprit) => Ok(Failure::of([&tests[culprit]], outcome, &reason)),
                    None => refuse!(
                        "plain `cargo test` now fails with no new test, so no test can be proven:\n{reason}"
                    ),
                }
            }
            proof => Ok(proof),
        }
    }

    pub fn patched<'p>(&'p self, addition: &'p Addition) -> Patched<'p> {
        let TestTrials { testbed, set, targets, .. } = self.trials;
        Patched { testbed, set, additions: std::slice::from_ref(addition), targets }
    }

    /// A failure may name no test.
    fn try_out(&self, tests: &[Candidate]) -> Result<Proof> {
        let (bench, mut tests) = (self.bench, tests.to_vec());
        let (compiled, broken) = compile::with_fixes(bench, &mut tests, 0, Warnings::Fix)?;
        if let Some(broken) = broken.first() {
            let reason = format!("{CLASHES}: {}", broken.errors);
            return Ok(Failure::of([&broken.candidate], Outcome::Uncompilable, &reason));
        }
        let names = compiled.names_of(&tests)?;
        if let Some(failure) = together::failures_beside_old(bench, &names, &compiled)? {
            return Ok(Failure::of([], Outcome::Flaky, &failure));
        }
        let mut gates = self.gates.clone();
        if !tests.is_empty() {
            if let Some(test) = expectations::spoiled_by(bench, &tests, &compiled.warnings)? {
                let reason = "it uses code that is marked `#[expect(dead_code)]` or the like, and that mark then warns";
                return Ok(Failure::of([test], Outcome::Uncompilable, &format!("{CLASHES}: {reason}")));
            }
            if let Some(failure) = self.satisfy_clippy(&mut tests)? {
                return Ok(failure);
            }
            if let Some(failure) = other_members::failure(self, &gates.put_on(&tests), &names)? {
                return Ok(Proof::Fails(failure));
            }
            other_builds::gate(self, &tests, &names, &mut gates)?;
        }
        let formatter =
            Formatter::new(self.trials.testbed.builder.scratch.root(), bench.module(), &bench.place);
        let addition = polished(&bench.place, &gates.put_on(&tests), &formatter);
        let patched = self.patched(&addition);
        if let Check::Fails(failure) = patched.check(Names::Full(&names))? {
            let reason = format!("plain `cargo test` fails with it: {}", failure.trim());
            return Ok(Failure::of([], Outcome::Flaky, &reason));
        }
        let built = patched.build_suite()?;
        for variables in FAR_AWAY.iter().filter(|_| !tests.is_empty()) {
            let run = patched.run_with(&built, Names::Full(&names), variables)?;
            if !run.is_green() {
                let failed =
                    tests.iter().zip(&names).filter(|(_, name)| run.has_failed(name)).map(|(test, _)| test);
                return Ok(Failure::of(failed, Outcome::Flaky, "it fails in another time zone or locale"));
            }
        }
        Ok(Proof::Holds(addition, names.into_iter().map(str::to_owned).collect()))
    }

    /// Respells what clippy objects to, or allows the lint on that test.
    fn satisfy_clippy(&self, tests: &mut [Candidate]) -> Result<Option<Proof>> {
        self.bench.progress.stage("Running clippy on the new tests", None);
        for pass in 0.. {
            let draft = Draft::new(&self.bench.place, &*tests);
            let said = self.patched(&draft.addition).lints()?;
            let lints =
                said.iter().filter(|said| said.lint().is_some_and(|lint| lint.starts_with("clippy::")));
            let remedies = Remedies::of(lints, &draft, pass < CLIPPY_PASSES, &|_| None);
            if remedies.is_empty() {
                break;
            }
            for test in tests.iter_mut() {
                let left = remedies.apply(test);
                if !left.is_empty() {
                    return Ok(Some(Failure::of(
                        [&*test],
                        Outcome::Uncompilable,
                        &format!("{CLASHES}: {left}"),
                    )));
                }
            }
        }
        Ok(None)
    }
}
