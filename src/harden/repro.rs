//! A test for a reported bug, written blind and sealed. It must fail before the fix, and only then meets it.

use anyhow::{Result, anyhow};

use super::admit::Admission;
use super::desk::{Answer, Question};
use super::draft::{Draft, polished};
use super::inbox::Inbox;
use super::piece::{Candidate, listing};
use super::place::{self, Choice, Place};
use super::play::{REPAIRS, question_name};
use super::run::add_costs;
use super::rustfmt::Formatter;
use super::state::State;
use super::steady::PASSES;
use super::{Lab, Providers, Run, patch};
use crate::error::refuse;
use crate::provider::Stop;
use crate::receipt::{
    self, Ending, Oracle, Outcome, Report, Repro, ReproTest, RoleName, RoundStatus, Seen, TestReport, Waiting,
};
use crate::referee::{self, Engine, NewTests, Referee, Scope, is_library};
use crate::text;

const SEALED: &str = "sealed.rs";

enum Written {
    Tests(Vec<Candidate>, RoundStatus),
    Waiting(Waiting),
}

impl Run<'_> {
    /// `self.scope` is the code before the fix. Nothing of `after` is read until the tests are sealed.
    pub fn reproduce(&self, after: &Scope, mut repro: Repro, providers: Providers) -> Result<Report> {
        let (mut state, mut report) =
            (State::default(), Report::new(Ending::NotReproduced, Some(self.folder)));
        let mut tests = Vec::new();
        {
            let referee = self.open(self.scope)?;
            let lab = self.lab(
                &referee,
                place::options(self.scope, &self.choice(self.scope))?.swap_remove(0),
                &state,
                providers,
            )?;
            let written = lab.write_blind(&repro.report, &mut state);
            add_costs(&mut report, &lab.desk.calls());
            match written {
                Ok(Written::Tests(written, status)) => {
                    report.rounds =
                        vec![self.line(&state, &lab.desk.calls(), RoleName::Tester, 0, status, Vec::new())];
                    self.folder.write_receipt(&report.rounds)?;
                    tests = written;
                }
                Ok(Written::Waiting(files)) => report.wait_for(vec![files]),
                Err(error) => report.abort(&error),
            }
            self.folder.write_text("discarded.txt", &state.discarded())?;
            if report.verdict != Ending::NotReproduced {
                return Ok(report);
            }
            self.seal(&tests, &mut repro)?;
            repro.tests = (observe(&referee, &lab.place, &tests)?.into_iter().zip(&tests))
                .map(|(before, test)| ReproTest { name: test.name().to_owned(), before, after: None })
                .collect();
        }

        let reproduces = |test: &ReproTest| matches!(test.before, Seen::Fails(_));
        if repro.tests.iter().any(reproduces) {
            let (referee, place) =
                (self.open(after)?, place::options(after, &self.choice(after))?.swap_remove(0));
            let seen = observe(&referee, &place, &tests)?;
            repro.tests.iter_mut().zip(seen).for_each(|(test, seen)| test.after = Some(seen));
            // One that passed before and fails now shows that the fix broke something.
            let afterwards = || {
                repro.tests.iter().filter(|test| test.before != Seen::Unclear).flat_map(|test| &test.after)
            };
            report.verdict = Ending::Confirmed;
            if afterwards().any(|seen| matches!(seen, Seen::Fails(_))) {
                report.verdict = Ending::FixIncomplete;
            } else if afterwards().any(|seen| *seen != Seen::Passes) {
                report.abort(&anyhow!(
                    "a sealed test is flaky after the fix, or shares its name with another there"
                ));
            }
            let sound = tests
                .iter()
                .zip(&repro.tests)
                .filter(|(_, seen)| reproduces(seen))
                .map(|(test, _)| test.clone());
            let addition = polished(&place, &Vec::from_iter(sound), &Formatter::new(&referee, &place));
            self.folder.write_text(receipt::PATCH, &patch::diff(&addition, place.original.is_none()))?;
            (report.patch, report.place) = (Some(self.folder.file(receipt::PATCH)), Some(place.path));
        } else {
            let why = if tests.is_empty() {
                "the reply holds no valid test; see discarded.txt"
            } else {
                "no test always fails before the fix"
            };
            report.reason = Some(format!(
                "{why}, so the fix was not tried. Check --before, or give a report with the exact input."
            ));
        }

        let entry = |(test, seen): (&Candidate, &ReproTest)| TestReport {
            name: seen.name.clone(),
            round: 0,
            kills: Vec::new(),
            oracle: Oracle::Stated,
            outcome: if reproduces(seen) {
                Outcome::Kept
            } else if seen.before == Seen::Passes {
                Outcome::Redundant
            } else {
                Outcome::Flaky
            },
            reason: (!reproduces(seen)).then(|| "it does not always fail before the fix".to_owned()),
            module: None,
            code: Some(test.test.code.clone()),
        };
        report.tests =
            tests.iter().zip(&repro.tests).map(entry).chain(state.test_reports(None, false)).collect();
        Ok(Report { repro: Some(repro), ..report })
    }

    fn open<'s>(&'s self, scope: &'s Scope) -> Result<Referee<'s>> {
        let referee = Referee::open(scope, Engine::Rebuild, self.jobs, self.progress)?;
        referee.take_up(&[])?;
        Ok(referee)
    }

    /// A file of its own sees just what the Tester saw, and no helper that came with the fix.
    fn choice(&self, scope: &Scope) -> Choice {
        let is_taken = |name: &str| referee::folder(&scope.package).join(format!("tests/{name}.rs")).exists();
        match &self.settings.place {
            Choice::Auto if is_library(&scope.module.target) && !scope.suite.lib => {
                Choice::File(format!("tests/{}.rs", super::piece::free_name("reported_bug", is_taken)).into())
            }
            Choice::Auto => Choice::Inline,
            other => other.clone(),
        }
    }

    fn seal(&self, tests: &[Candidate], repro: &mut Repro) -> Result<()> {
        let code = listing(tests);
        if repro.sealed_sha256.as_ref().is_some_and(|sealed| *sealed != text::sha256(&code)) {
            refuse!(
                "the tests are no longer those that were sealed. Restore the reply files, or start a new run."
            );
        }
        repro.sealed_sha256 = Some(text::sha256(&code));
        self.folder.write_text(SEALED, &code)?;
        self.folder.write(receipt::REPRO, repro)
    }
}

impl Lab<'_> {
    fn write_blind(&self, report: &str, state: &mut State) -> Result<Written> {
        let mut inbox =
            Inbox::new(Admission { lab: self, state, round: 0, oracle: Oracle::Stated, endless: None });
        let first = question_name(RoleName::Tester, 0);
        for attempt in 0..=REPAIRS {
            let name = if attempt == 0 { first.clone() } else { format!("{first}-repair-{attempt}") };
            let question = Question { name, prompt: self.prompts.repro(&self.place, report, &inbox.broken)? };
            match self.desk.ask(RoleName::Tester, &[question])?.remove(0) {
                Answer::Reply { text, stop } if attempt == 0 => inbox.receive(&text, stop, &[]),
                Answer::Reply { text, stop } if inbox.receive_repair(&text, stop) => {}
                Answer::Waiting(files) => return Ok(Written::Waiting(files)),
                Answer::OverBudget | Answer::NotRecorded if attempt == 0 => {
                    refuse!("no reply could be had. Raise --budget, or check --replay.")
                }
                _ => break,
            }
            // Only the code before the fix is ever built here, so no error can quote the fix.
            let broken = self.mend(&mut inbox.fresh, 0, super::mend::Warnings::Mend)?.1;
            inbox.broken.extend(broken);
            if inbox.broken.is_empty() {
                break;
            }
        }
        let status = match &inbox.stops[..] {
            stops if stops.contains(&Stop::Truncated) => RoundStatus::Truncated,
            stops if stops.contains(&Stop::Refused) => RoundStatus::Refused,
            _ if inbox.fresh.is_empty() => RoundStatus::Rejected,
            _ => RoundStatus::Ok,
        };
        let tests = std::mem::take(&mut inbox.fresh);
        inbox.close(None)?;
        Ok(Written::Tests(tests, status))
    }
}

/// Builds the tests exactly as they are, and runs each several times.
fn observe(referee: &Referee, place: &Place, tests: &[Candidate]) -> Result<Vec<Seen>> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let draft = Draft::new(place, tests);
    let trial = match referee
        .build_tests(&NewTests { additions: &[draft.addition], targets: &place.targets })?
        .trial
    {
        Ok(trial) => trial,
        Err(failure) => refuse!(
            "the sealed tests do not build there, and may not be changed:\n{failure}\nIf the fix changes the API, give a --before that has the new one."
        ),
    };
    let observe = |test: &Candidate| {
        // A namesake elsewhere in the program, perhaps the fix's own test, must not stand in for it.
        let namesakes: Vec<_> =
            trial.all.iter().filter(|full| full.rsplit("::").next() == Some(test.name())).collect();
        let [name] = namesakes[..] else { return Ok(Seen::Unclear) };
        let name = name.as_str();
        let run =
            |times| referee.run_groups("Running the sealed tests", &trial, &vec![vec![name]; times], true);
        let mut endings: Vec<_> = run(1)?.iter().map(|run| run.ending).collect();
        let again = if endings[0] == referee::Ending::Runaway { 1 } else { PASSES - 1 };
        endings.extend(run(again)?.iter().map(|run| run.ending));
        endings.dedup();
        Ok(match endings[..] {
            [referee::Ending::Passed] => Seen::Passes,
            [referee::Ending::Runaway] => Seen::Fails("it does not end".to_owned()),
            [referee::Ending::Failed] => {
                let (mut panics, last_words) = referee.panics(&trial, &[name])?.remove(0);
                Seen::Fails(text::clip(&panics.pop().map_or(last_words, |panic| panic.message), 1500))
            }
            _ => Seen::Unclear,
        })
    };
    tests.iter().map(observe).collect()
}
