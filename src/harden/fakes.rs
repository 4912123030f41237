//! A compiler, a test runner and a model for unit tests, so that whole runs of rounds play with no build.
//!
//! A test does what the words of its name say:
//!
//! | Word | The test |
//! |---|---|
//! | a number | kills the mutant at that place |
//! | `broken` | does not compile |
//! | `wrong` | fails on the original |
//! | `flaky` | fails on every third run |
//! | `hangs` | does not end |
//! | `rude` | fails beside any other |
//! | `snoops` | notices the switch |

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Mutex;

use anyhow::Result;
use async_trait::async_trait;
use tempfile::TempDir;

use super::admit::{Attempt, TestBuilder, TestProgram};
use super::generate::model::ModelSource;
use super::generate::prompt::Prompts;
use super::generate::tidy::TidySource;
use super::patch::place;
use super::rounds::{Pause, Rounds};
use super::{Settings, State, Workbench};
use crate::judge::new_tests::{Panics, Row, Survivors};
use crate::judge::{Status, Verdict};
use crate::llm::prices::Prices;
use crate::llm::{
    Billed, Client, Failure, Models, Prompt, Provider, ProviderKind, Reply, Retry, Role, Seat, Stop, Usage,
};
use crate::mutate::samples::module_of;
use crate::mutate::{MutantRef, MutantSet};
use crate::progress::Progress;
use crate::project::{Addition, Suite};
use crate::runner::{TestOutcome, TestRun};
use crate::store::{RoleName, RunFolder};

/// A run on a module whose first three mutants survive. An output token costs a thousandth of a dollar, and input nothing.
pub struct FakeRun {
    pub settings: Settings,
    pub state: State,
    set: MutantSet,
    folder: RunFolder,
    _project: TempDir,
}

impl FakeRun {
    pub fn new() -> Result<Self> {
        let (module, project) = module_of("pub fn f(n: u8) -> u8 { n + 1 }\n")?;
        let (workspace, root) = (Rc::clone(&module.workspace), module.workspace.root.clone());
        let status = |place| Verdict::bare(if place < 3 { Status::Survived } else { Status::Killed });
        let state = State {
            ids: module.ids(),
            baseline: (0..module.mutants.len()).map(status).collect(),
            ..State::default()
        };
        let mut prices = Prices::default();
        prices.read("fake = { input = 0, output = 1000 }")?;
        let role = || Role { model: Some("fake".to_owned()), ..Role::of(ProviderKind::Openai) };
        Ok(Self {
            settings: Settings::new([role(), role()], Settings::ROUNDS, Settings::DRY_ROUNDS, false, &prices),
            state,
            set: MutantSet::new(workspace, Suite::default(), vec![module]),
            folder: RunFolder::create(&root, None, "a", |_| Ok(()))?,
            _project: project,
        })
    }

    /// Each reply is the names of its tests, with spaces between them, and any further lines as they are. The provider fails when it has none left.
    /// `CUT` and `SILENT` are replies with no text, and `ENDLESS` runs past its cap.
    pub fn play(&mut self, tester: &[&str], critic: &[&str]) -> Result<Pause> {
        let Self { settings, set, folder, .. } = &*self;
        let seat = |role, seat: &Seat, replies: &[&str]| {
            let model = Script(Mutex::new(replies.iter().rev().map(ToString::to_string).collect()));
            (role, (seat.clone(), Some(Box::new(model) as Box<dyn Provider>)))
        };
        let seats = [
            seat(RoleName::Tester, &settings.tester, tester),
            seat(RoleName::Critic, &settings.critic, critic),
        ]
        .into();
        let client = Client::open(Models { seats, budget: settings.budget, replay: None }, folder, &Silent)?;
        let bench = Workbench {
            builder: &Compiler,
            set,
            number: 0,
            place: place::options(&set.modules[0], &settings.place)?.remove(0),
            existing: Vec::new(),
            other_survivors: Vec::new(),
            settled: settings.accepted.keys().cloned().collect(),
            progress: &Silent,
            crate_code: Default::default(),
        };
        let prompts = Prompts::new(bench.module(), &bench.place, settings)?;
        let model = &ModelSource { bench: &bench, client: &client, prompts, witnesses: false };
        let rounds = Rounds {
            bench: &bench,
            settings,
            limits: settings.limits,
            folder,
            client: &client,
            model,
            search: model,
            tidy: &TidySource(model),
            witnesses: &|_, _| Ok(()),
        };
        let mut state = self.state.clone();
        let pause = rounds.play(&mut state);
        drop(client);
        self.state = state;
        pause
    }
}

struct Silent;

impl Progress for Silent {
    fn stage(&self, _: &str, _: Option<usize>) {}
    fn step(&self) {}
    fn note(&self, _: &str) {}
}

/// The replies that are left, the next one last. Each takes all the tokens that it may.
struct Script(Mutex<Vec<String>>);

#[async_trait]
impl Provider for Script {
    async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Failure> {
        let outage =
            Failure { message: "an outage".to_owned(), retry: Retry::Never, billed: Billed::Nothing };
        let names = self.0.lock().unwrap().pop().ok_or(outage)?;
        let (names, remarks) = names.split_once('\n').unwrap_or((&names, ""));
        let test = |name| format!("#[test]\nfn {name}() {{ assert_eq!(f({name:?}), 1); }}\n");
        let text =
            format!("```rust\n{}```\n{remarks}", names.split_whitespace().map(test).collect::<String>());
        let output = if names == "ENDLESS" { 2 * max_tokens } else { max_tokens };
        Ok(Reply {
            text: if matches!(names, "CUT" | "SILENT") { String::new() } else { text },
            stop: Some(if names == "CUT" { Stop::Truncated } else { Stop::Complete }),
            usage: Some(Usage { input: prompt.whole().len() as u64, output, ..Usage::default() }),
            fallback: None,
        })
    }
}

fn says(test: &str, word: &str) -> bool {
    test.split('_').any(|part| part == word)
}

struct Compiler;

impl TestBuilder for Compiler {
    fn build(&self, addition: &Addition) -> Result<Attempt<'_>> {
        let text = addition.text();
        let tests: Vec<_> =
            text.split("fn ").skip(2).filter_map(|rest| Some(rest.split_once('(')?.0.to_owned())).collect();
        let program = match tests.iter().any(|test| says(test, "broken")) {
            true => Err("error: it is broken".to_owned()),
            false => Ok(Box::new(Program { tests, flaky_runs: Cell::new(0) }) as _),
        };
        Ok(Attempt { diagnostics: Vec::new(), program })
    }

    fn build_with(&self, addition: &Addition, _: &[MutantRef]) -> Result<Option<Box<dyn TestProgram + '_>>> {
        Ok(self.build(addition)?.program.ok())
    }
}

struct Program {
    tests: Vec<String>,
    flaky_runs: Cell<u32>,
}

impl Program {
    fn run(&self, group: &[&str]) -> TestRun {
        let fails = |test: &&&str| {
            self.flaky_runs.update(|runs| runs + u32::from(says(test, "flaky")));
            says(test, "wrong")
                || (says(test, "rude") && group.len() > 1)
                || (says(test, "flaky") && self.flaky_runs.get().is_multiple_of(3))
        };
        let failed: Vec<_> = group.iter().filter(fails).map(ToString::to_string).collect();
        let outcome = match failed[..] {
            _ if group.iter().any(|test| says(test, "hangs")) => TestOutcome::Runaway,
            [] => TestOutcome::Passed,
            _ => TestOutcome::Failed,
        };
        let (stdout, stderr, trace, cost) = Default::default();
        TestRun {
            outcome,
            passed: group.len() - failed.len(),
            failed,
            deadlocked_once: None,
            stdout,
            stderr,
            trace,
            cost,
        }
    }
}

impl TestProgram for Program {
    fn all(&self) -> &[String] {
        &self.tests
    }

    fn selected(&self) -> &[String] {
        &self.tests
    }

    fn run_groups(&self, _: &str, groups: &[Vec<&str>], _: bool) -> Result<Vec<TestRun>> {
        Ok(groups.iter().map(|group| self.run(group)).collect())
    }

    fn run_shuffled(&self, tests: &[&str], _: usize) -> Result<TestRun> {
        Ok(self.run(tests))
    }

    fn run_twice(&self, tests: &[&str]) -> Result<TestRun> {
        Ok(self.run(tests))
    }

    fn panics(&self, tests: &[&str]) -> Result<Vec<Panics>> {
        let error = |test: &str| says(test, "wrong").then(|| "it is wrong".to_owned());
        let panics = |test: &&str| Panics {
            all: Vec::new(),
            complaint: None,
            error: error(test),
            last_lines: String::new(),
        };
        Ok(tests.iter().map(panics).collect())
    }

    fn run_against(&self, tests: &[(&str, bool)], survivors: Survivors) -> Result<Vec<Option<Row>>> {
        let row = |&(test, passes): &(&str, bool)| {
            let killed: BTreeSet<usize> = test.split('_').filter_map(|word| word.parse().ok()).collect();
            let outcome = |mutant: &MutantRef| {
                if passes && !killed.contains(&mutant.index) {
                    TestOutcome::Passed
                } else {
                    TestOutcome::Failed
                }
            };
            (!says(test, "snoops"))
                .then(|| survivors.mutants.iter().map(|mutant| (*mutant, outcome(mutant))).collect())
        };
        Ok(tests.iter().map(row).collect())
    }
}
