//! A test for a reported bug, written blind and sealed. It must fail before the fix, and only then meets it.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use crate::build::{BuildFailure, Content, Profile, Recipe};
use crate::error::refuse;
use crate::harden::admit::Admission;
use crate::harden::admit::compile::{self, Warnings};
use crate::harden::admit::flakiness::PASSES;
use crate::harden::generate::intake::Intake;
use crate::harden::generate::model::{self, Repairs};
use crate::harden::generate::prompt::Prompts;
use crate::harden::generate::question_name;
use crate::harden::patch::draft::{Draft, polished};
use crate::harden::patch::piece::{Candidate, Piece, PieceKind, free_name, listing};
use crate::harden::patch::place::{self, Place};
use crate::harden::patch::rustfmt::Formatter;
use crate::harden::rounds::receipt_line;
use crate::harden::{self, Choice, Settings, State, Workbench};
use crate::judge::broken_build;
use crate::judge::new_tests::TestTrials;
use crate::llm::{self, Answer, Client, Question};
use crate::mutate::switch::Widths;
use crate::mutate::{Module, MutantSet};
use crate::project::source::items::File;
use crate::project::{folder, is_library};
use crate::run::Job;
use crate::runner::{TestOutcome, Testbed};
use crate::store::{
    self, Ending, Oracle, Outcome, Report, Repro, ReproTest, RoleName, RoundStatus, RunFolder, Seen,
    TestReport, Waiting,
};
use crate::text;

const SEALED: &str = "sealed.rs";

enum Written {
    Tests(Vec<Candidate>, RoundStatus),
    Waiting(Waiting),
}

pub struct Reproduction<'a> {
    pub job: &'a Job<'a>,
    pub settings: &'a Settings,
    pub folder: &'a RunFolder,
}

impl Reproduction<'_> {
    /// Nothing of `after` is read until the tests are sealed.
    pub fn run(&self, before: &MutantSet, after: &MutantSet, mut repro: Repro) -> Result<Report> {
        let mut state = State::default();
        let mut report = Report::new(Ending::NotReproduced, Some(self.folder));
        let tests = {
            let (testbed, mut places) = self.open(before)?;
            let place = places.swap_remove(0);
            let trials = trials(&testbed, before, &place);
            let bench = Workbench {
                crate_code: Default::default(),
                builder: &trials,
                set: before,
                number: 0,
                place,
                existing: Vec::new(),
                other_survivors: Vec::new(),
                settled: BTreeSet::new(),
                progress: self.job.progress,
            };
            let client = Client::open(self.settings.connect()?, self.folder, self.job.progress)?;
            let prompts = Prompts::new(bench.module(), &bench.place, self.settings)?;
            let written = write_blind(&bench, &client, &prompts, &repro.report, &mut state);
            let calls = client.calls();
            (report.total_cost_usd, report.known_cost_usd) = (llm::cost(&calls), llm::known_cost(&calls));
            self.folder.write_text(store::DISCARDED, &state.discarded())?;
            let (tests, status) = match written {
                Ok(Written::Tests(tests, status)) => (tests, status),
                Ok(Written::Waiting(files)) => return Ok(report.waiting_for(vec![files])),
                Err(error) => return Ok(report.aborted(&error)),
            };
            report.rounds =
                vec![receipt_line(self.settings, &state, &calls, RoleName::Tester, 0, status, Vec::new())];
            self.folder.write_receipt(&report.rounds)?;
            self.seal(&tests, &mut repro)?;
            repro.tests = (observe(&trials, &bench.place, &tests)?.into_iter().zip(&tests))
                .map(|(before, test)| ReproTest { name: test.name().to_owned(), before, after: None })
                .collect();
            tests
        };

        let reproduces = |test: &ReproTest| matches!(test.before, Seen::Fails(_));
        if repro.tests.iter().any(reproduces) {
            let (testbed, places) = self.open(after)?;
            let (place, tests) = clear_of_namesakes(places, &after.modules[0], &tests);
            let seen = observe(&trials(&testbed, after, &place), &place, &tests)?;
            repro.tests.iter_mut().zip(seen).for_each(|(test, seen)| test.after = Some(seen));
            // One that passed before and fails now shows that the fix broke something.
            let afterwards = || {
                repro.tests.iter().filter(|test| test.before != Seen::Unclear).flat_map(|test| &test.after)
            };
            report.verdict = Ending::Confirmed;
            if afterwards().any(|seen| matches!(seen, Seen::Fails(_))) {
                report.verdict = Ending::FixIncomplete;
            } else if afterwards().any(|seen| *seen != Seen::Passes) {
                report = report
                    .aborted(&anyhow!("a sealed test is flaky after the fix, or does not run to its end"));
            }
            let sound = tests
                .iter()
                .zip(&repro.tests)
                .filter(|(_, seen)| reproduces(seen))
                .map(|(test, _)| test.clone());
            let addition = polished(
                &place,
                &Vec::from_iter(sound),
                &Formatter::new(testbed.builder.scratch.root(), &after.modules[0], &place),
            );
            self.folder.write_text(store::PATCH, &harden::diff(&addition, place.original.is_none()))?;
            (report.patch, report.place) = (Some(self.folder.file(store::PATCH)), Some(place.path));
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
            left_out: None,
            was_there: false,
            withdrawn: Some(false),
            name: seen.name.clone(),
            round: 0,
            kills: Vec::new(),
            kills_elsewhere: Vec::new(),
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
        report.tests = tests
            .iter()
            .zip(&repro.tests)
            .map(entry)
            .chain(state.tests.iter().map(|test| harden::test_report(test, &state, None, false)))
            .collect();
        Ok(Report { repro: Some(repro), ..report })
    }

    /// Also proves that the checkout builds, so that no model is paid to write tests that cannot.
    fn open(&self, set: &MutantSet) -> Result<(Testbed<'_>, Vec<Place>)> {
        let testbed = Testbed::open(set, self.job.jobs, self.job.progress)?;
        self.job.progress.stage("Building the suite", None);
        let output = testbed.builder.build(Recipe::new(Content::Original, [], Profile::Plain))?.output;
        match output.failure() {
            _ if output.succeeded => {}
            BuildFailure::UnknownFeature | BuildFailure::Sandbox => {
                return Err(broken_build(&output, set).into());
            }
            _ => refuse!(
                "the tests do not build in a checkout of the commit:\n{}\nIt holds only what is committed: no ignored file, no submodule and nothing outside the repository. Commit what the build needs, or give commits that build.",
                output.describe_failure()
            ),
        }
        let module = &set.modules[0];
        Ok((testbed, place::options(module, &self.choice(module))?))
    }

    /// A file of its own sees just what the Tester saw, and no helper that came with the fix.
    fn choice(&self, scope: &Module) -> Choice {
        let is_taken = |name: &str| folder(&scope.package).join(format!("tests/{name}.rs")).exists();
        match &self.settings.place {
            Choice::Auto if is_library(&scope.in_crate.target) && !scope.suite.lib => {
                Choice::File(format!("tests/{}.rs", free_name("reported_bug", is_taken)).into())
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
        self.folder.write(store::REPRO, repro)
    }
}

fn trials<'a>(testbed: &'a Testbed, set: &'a MutantSet, place: &Place) -> TestTrials<'a> {
    static NONE: Widths = Widths::new();
    TestTrials { testbed, set, module: 0, widths: &NONE, targets: place.targets.clone() }
}

fn write_blind(
    bench: &Workbench,
    client: &Client,
    prompts: &Prompts,
    report: &str,
    state: &mut State,
) -> Result<Written> {
    let (role, prompt) = (RoleName::Tester, |broken: &[_]| prompts.repro(&bench.place, report, broken));
    let name = question_name(role, 0);
    let mut intake = Intake::new(Admission { bench, state, round: 0, oracle: Oracle::Stated, endless: None });
    match model::ask(client, role, &[Question { name: name.clone(), prompt: prompt(&[])? }])?.remove(0) {
        Answer::Reply { text, stop } => intake.receive(&text, stop, &[]),
        Answer::Waiting(files) => return Ok(Written::Waiting(files)),
        Answer::OverBudget | Answer::NotRecorded => {
            refuse!("no reply could be had. Raise --budget, or check --replay.")
        }
    }
    // Only the code before the fix is ever built here, so no error can quote the fix.
    let compile = |intake: &mut Intake| {
        let broken = compile::with_fixes(bench, &mut intake.fresh, 0, Warnings::Fix)?.1;
        intake.broken.extend(broken);
        Ok(())
    };
    if let Repairs::Waiting(files) = model::repair(client, role, &name, &mut intake, compile, prompt)? {
        return Ok(Written::Waiting(files));
    }
    let tests = std::mem::take(&mut intake.fresh);
    let status =
        intake.spoiled().unwrap_or(if tests.is_empty() { RoundStatus::Rejected } else { RoundStatus::Ok });
    intake.close(None)?;
    Ok(Written::Tests(tests, status))
}

/// The first place, unless the fix has put a test or helper there with the name of a sealed one. Then it is
/// the last, a new module, and the tests take along the imports that they would have found.
fn clear_of_namesakes(
    mut places: Vec<Place>,
    module: &Module,
    tests: &[Candidate],
) -> (Place, Vec<Candidate>) {
    let (first, mut tests) = (places.remove(0), tests.to_vec());
    let is_taken =
        |piece: &Piece| !piece.name.is_empty() && first.existing.iter().any(|old| old.name == piece.name);
    let Some(fresh) = places.pop().filter(|_| tests.iter().flat_map(Candidate::pieces).any(is_taken)) else {
        return (first, tests);
    };
    let usual = fresh.usual_imports(module);
    for test in &mut tests {
        for import in first.existing.iter().filter(|piece| piece.kind == PieceKind::Import).chain(&usual) {
            let is_used = test.pieces().any(|piece| text::words(&piece.code).any(|word| word == import.name));
            let is_there =
                test.pieces().any(|piece| piece == import || (is_used && piece.name == import.name));
            if (is_used || import.name.is_empty()) && !is_there {
                test.support.push(import.clone());
            }
        }
    }
    (fresh, tests)
}

/// The name under which libtest runs a test of the draft. `file` is the draft's text.
fn full_name(module: &Module, file: &File, draft: &Draft, test: &Candidate) -> Option<String> {
    let (span, _) = draft.spans.iter().find(|(_, piece)| *piece == test.test)?;
    let item = file.items.iter().find(|item| span.contains(&item.span.start) && item.name == test.name())?;
    let (workspace, path) = (&module.workspace, module.workspace.root.join(file.path()));
    let mut own =
        Vec::from_iter(workspace.all_files_of(&module.package).into_iter().filter(|it| it.file == path));
    own.sort_by_key(|it| it.target != module.in_crate.target);
    // A new file is the root of its crate.
    let above = own.first().map_or(&[][..], |it| &it.path);
    Some([above, &[item.path()]].concat().join("::"))
}

/// Builds the tests exactly as they are, and runs each several times.
fn observe(trials: &TestTrials, place: &Place, tests: &[Candidate]) -> Result<Vec<Seen>> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let draft = Draft::new(place, tests);
    let trial = match trials.build(std::slice::from_ref(&draft.addition))?.trial {
        Ok(trial) => trial,
        Err(failure) => refuse!(
            "the sealed tests do not build there, and may not be changed:\n{failure}\nIf the fix changes the API, give a --before that has the new one."
        ),
    };
    let file = File::parse(&place.path, draft.addition.text(), true)?;
    let observe = |test: &Candidate| {
        // A namesake elsewhere in the program, perhaps the fix's own test, must not stand in for it.
        let wanted = full_name(trials.module(), &file, &draft, test).map(|name| name.replace("r#", ""));
        let Some(name) = trial.all.iter().find(|name| Some(name.replace("r#", "")) == wanted) else {
            return Ok(Seen::Unclear);
        };
        let name = name.as_str();
        let run =
            |times| trials.run_groups("Running the sealed tests", &trial, &vec![vec![name]; times], true);
        let mut endings: Vec<_> = run(1)?.iter().map(|run| run.outcome).collect();
        let again = if endings[0] == TestOutcome::Runaway { 1 } else { PASSES - 1 };
        endings.extend(run(again)?.iter().map(|run| run.outcome));
        endings.dedup();
        Ok(match endings[..] {
            [TestOutcome::Passed] => Seen::Passes,
            [TestOutcome::Runaway] => Seen::Fails("it does not end".to_owned()),
            [TestOutcome::Failed] => {
                let mut panics = trials.panics(&trial, &[name])?.remove(0);
                let last_words = panics.complaint.or(panics.error).unwrap_or(panics.last_lines);
                Seen::Fails(text::clip(&panics.all.pop().map_or(last_words, |panic| panic.message), 1500))
            }
            _ => Seen::Unclear,
        })
    };
    tests.iter().map(observe).collect()
}
