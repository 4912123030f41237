//! Builds and runs tests that are not yet in the project: on the original, and against mutants.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::backtrace::{self, Panic};
use super::cargo::{Profile, Targets};
use super::rebuild::BUILD_LIMITS;
use super::runner::{Cost, Ending, Mode, Program, Request};
use super::scratch::Content;
use super::{Diagnostic, Referee, Scope, libtest};
use crate::mutant::switch::{Setting, Switched};
use crate::text;

/// For a test whose cost nobody knows yet.
pub const UNKNOWN: Cost = Cost { time: Duration::from_secs(2), hits: 0, memory: 512 << 20 };

/// Text, and the offset at which it goes.
pub type Inserts = Vec<(usize, String)>;

/// How much of the module the tests can see.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sight {
    /// A child of the module: everything.
    Child,
    /// Elsewhere in its crate.
    Crate,
    /// An integration test: the public API.
    Outside,
}

/// Text inserted into one file, which may be new.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addition {
    pub path: String,
    pub original: String,
    pub inserts: Inserts,
}

impl Addition {
    /// Adds code at the end of a file, which may have an addition already.
    pub fn append(all: &mut Vec<Addition>, scope: &Scope, file: &Path, code: &str) -> Result<()> {
        let path = scope.workspace.relative(file);
        if !all.iter().any(|addition| addition.path == path) {
            all.push(Addition {
                path: path.clone(),
                original: std::fs::read_to_string(file)?,
                inserts: Vec::new(),
            });
        }
        for addition in all.iter_mut().filter(|addition| addition.path == path) {
            addition.inserts.push((addition.original.len(), format!("\n{code}\n")));
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        text::splice(&self.original, self.inserts.iter().map(|(at, text)| (*at..*at, text)))
    }
}

/// Additions, and the test program that they end up in.
pub struct NewTests<'a> {
    pub additions: &'a [Addition],
    pub targets: &'a Targets,
}

pub struct Built {
    pub diagnostics: Vec<Diagnostic>,
    /// The program, or why there is none.
    pub trial: Result<Trial, String>,
}

/// A test program that holds new tests. The next build replaces it.
pub struct Trial {
    pub(super) program: Program,
    /// Where it holds survivors too.
    pub(super) switched: Option<Switched>,
    /// Every test in it, by its full name.
    pub all: Vec<String>,
    /// Those that the user's test arguments select.
    pub selected: Vec<String>,
}

impl Trial {
    /// The full name of a new test. An old one in another module may end the same way, but the
    /// caller's names are chosen not to.
    pub fn full_name(&self, name: &str) -> Option<&str> {
        self.all.iter().map(String::as_str).find(|full| full.rsplit("::").next() == Some(name))
    }
}

pub struct TestRun {
    pub ending: Ending,
    pub failed: Vec<String>,
    pub elapsed: Duration,
}

impl Referee<'_> {
    /// A folder in which tools find the project's own configuration for this file.
    pub fn folder_of(&self, path: &str) -> PathBuf {
        let file = self.cargo().scratch.root().join(path);
        file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&file).to_owned()
    }

    /// Builds the new tests against the original, with no switch in it.
    pub fn build_tests(&self, tests: &NewTests) -> Result<Built> {
        self.show_patched(tests.additions, None)?;
        self.find_program(tests.targets)
    }

    pub(super) fn find_program(&self, targets: &Targets) -> Result<Built> {
        let (outcome, captured) = self
            .cargo()
            .scratch
            .build(|| self.cargo().capture(Profile::Lean, targets, false, BUILD_LIMITS))?;
        let manifest = self.cargo().scratch.copy_of(&super::folder(&self.scope.package)).join("Cargo.toml");
        let own = captured.iter().find_map(|run| {
            let built = outcome.test_programs.get(&run.launch.program)?;
            (built.manifest_path == manifest).then_some((run, built.target.test))
        });
        let trial = match own {
            Some((run, true)) => {
                let program = self.describe(run, &outcome);
                Ok(Trial {
                    all: program.list(self.cargo(), true)?,
                    selected: program.list(self.cargo(), false)?,
                    program,
                    switched: None,
                })
            }
            // Naming a target runs it even so, which plain `cargo test` would not.
            Some((_, false)) => Err("its target has `test = false`".to_owned()),
            None => Err(outcome.build_failure()),
        };
        Ok(Built { diagnostics: outcome.diagnostics, trial })
    }

    /// Runs each group of tests in a process of its own.
    pub fn run_groups(
        &self,
        stage: &str,
        trial: &Trial,
        groups: &[Vec<&str>],
        limited: bool,
    ) -> Result<Vec<TestRun>> {
        self.pool.each(stage, groups, |worker, tests| {
            let limits = if limited { UNKNOWN.limits() } else { BUILD_LIMITS };
            let ran = worker.run(Request {
                program: &trial.program,
                tests: Some(tests),
                setting: Setting::Original,
                limits,
                mode: Mode::Together,
            })?;
            // An ignored test has not passed.
            let hollow = ran.ending == Ending::LeftEarly
                || (ran.ending == Ending::Passed && tests.len() == 1 && libtest::passed(&ran.stdout) == 0);
            Ok(TestRun {
                ending: if hollow { Ending::Inconclusive } else { ran.ending },
                failed: libtest::failed(&ran.stdout),
                elapsed: ran.cost.time,
            })
        })
    }

    /// Every panic of each test on the original, in order, and the end of its output.
    pub fn panics(&self, trial: &Trial, tests: &[&str]) -> Result<Vec<(Vec<Panic>, String)>> {
        let root = self.cargo().scratch.root();
        let package = self.cargo().scratch.copy_of(&super::folder(&self.scope.package));
        self.pool.each("Looking for panics", tests, |worker, test| {
            let ran = worker.run(Request {
                program: &trial.program,
                tests: Some(&[test]),
                setting: Setting::Original,
                limits: UNKNOWN.limits(),
                mode: Mode::Verbose,
            })?;
            // A backtrace may follow the error that a test returns.
            let returned = (ran.stderr.lines().rfind(|line| line.starts_with("Error: ")))
                .filter(|_| ran.stdout.contains("test result: FAILED"));
            let note = ran.stdout.lines().find(|line| line.starts_with("note: ")).or(returned);
            Ok((
                backtrace::panics(&ran.stderr, root, &package),
                note.map_or_else(|| text::tail(&ran.stderr, 3), str::to_owned),
            ))
        })
    }

    /// What is inserted into the module, and the other files that change.
    pub(super) fn split_by_file(&self, additions: &[Addition]) -> (Inserts, Vec<(String, String)>) {
        let (own, others): (Vec<_>, Vec<_>) =
            additions.iter().partition(|addition| addition.path == self.scope.source.path);
        (
            own.into_iter().flat_map(|addition| addition.inserts.clone()).collect(),
            others.iter().map(|addition| (addition.path.clone(), addition.text())).collect(),
        )
    }

    /// The files as they are with the additions and a mutant patched in; the module's comes last.
    pub(super) fn patched(&self, additions: &[Addition], mutant: Option<usize>) -> Vec<(String, String)> {
        let ((own, mut files), source) = (self.split_by_file(additions), &self.scope.source);
        let edits = own.iter().map(|(at, text)| (*at..*at, text.as_str()));
        files.push((
            source.path.clone(),
            text::splice(&source.text, edits.chain(mutant.map(|index| self.mutant(index).edit()))),
        ));
        files
    }

    pub(super) fn show_patched(&self, additions: &[Addition], mutant: Option<usize>) -> Result<()> {
        self.cargo().scratch.show(Content::Generated, self.patched(additions, mutant)).map(drop)
    }
}
