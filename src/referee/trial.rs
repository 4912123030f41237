//! Builds and runs tests that are not yet in the project: on the original, and against mutants.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::backtrace::{self, Panic};
use super::cargo::{Features, Profile, Targets};
use super::rebuild::{BUILD_LIMITS, failures};
use super::runner::{Cost, Ending, Mode, Patience, Program, Ran, Request, Worker};
use super::scratch::Content;
use super::switched::Surroundings;
use super::{Diagnostic, Referee, Scope, libtest};
use crate::mutant::switch::{Runtime, Setting};
use crate::process::{Confinement, Limits};
use crate::text;

/// For a test whose cost nobody knows yet.
const UNKNOWN: Cost = Cost { time: Duration::from_secs(2), hits: 0, memory: 512 << 20 };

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
#[derive(Clone, Debug)]
pub struct Addition {
    pub path: String,
    pub original: String,
    pub inserts: Vec<(usize, String)>,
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
        text::splice(&self.original, self.edits())
    }

    pub(super) fn edits(&self) -> impl Iterator<Item = (text::Span, &str)> {
        self.inserts.iter().map(|(at, text)| (*at..*at, text.as_str()))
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

/// For each test, how it ended under each mutant that it reaches.
type Matrix = Vec<BTreeMap<usize, Ending>>;

impl Referee<'_> {
    /// A folder in which tools find the project's own configuration for this file.
    pub fn folder_of(&self, path: &str) -> PathBuf {
        let file = self.cargo().scratch.root().join(path);
        file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&file).to_owned()
    }

    /// Builds the new tests against the original, with no switch in it.
    pub fn build_tests(&self, tests: &NewTests) -> Result<Built> {
        self.show(tests)?;
        self.find_program(tests.targets)
    }

    pub(super) fn find_program(&self, targets: &Targets) -> Result<Built> {
        let (outcome, captured) = self.cargo().capture(targets, false, BUILD_LIMITS)?;
        self.cargo().scratch.mark();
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
            let limits = if limited {
                UNKNOWN.limits()
            } else {
                Limits { time: BUILD_LIMITS.time, memory: BUILD_LIMITS.memory }
            };
            let ran = worker.run(Request {
                program: &trial.program,
                tests: Some(tests),
                setting: Setting::Original,
                limits,
                mode: Mode::Together,
            })?;
            // An ignored test, or one that leaves the process early, has not passed.
            let hollow =
                ran.ending == Ending::Passed && tests.len() == 1 && libtest::passed(&ran.stdout) == 0;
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
            let note = ran.stdout.lines().find(|line| line.starts_with("note: "));
            Ok((
                backtrace::panics(&ran.stderr, root, &package),
                note.map_or_else(|| text::tail(&ran.stderr, 3), str::to_owned),
            ))
        })
    }

    /// Runs each test against each mutant. `passing` says how each ends on the original; a test that
    /// ends otherwise with the switch in place but off has noticed the switch, and gets `None`.
    /// A search picks inputs with no eye to their cost, so for its tests, only the mutants that it
    /// has shown to be `endless` can time out.
    pub fn run_against(
        &self,
        new: &NewTests,
        tests: &[(&str, bool)],
        mutants: &[usize],
        endless: Option<&BTreeSet<usize>>,
    ) -> Result<Vec<Option<BTreeMap<usize, Ending>>>> {
        let mut matrix: Matrix = vec![BTreeMap::new(); tests.len()];
        let (mut honest, mut rest) = (vec![true; tests.len()], mutants.to_vec());
        let (inline, others): (Vec<_>, Vec<_>) =
            new.additions.iter().partition(|addition| addition.path == self.scope.source.path);
        let other_files: Vec<_> =
            others.iter().map(|addition| (addition.path.clone(), addition.text())).collect();
        let additions = inline.first().map_or(&[][..], |addition| &addition.inserts);

        let wanted = self.switchable(mutants.iter().copied());
        if !wanted.is_empty() {
            self.progress.stage("Building the new tests with the survivors", None);
            let around = Surroundings {
                additions,
                other_files: other_files.clone(),
                appendix: "",
                targets: new.targets,
                probe_lints: false,
                content: Content::Generated,
                runtime: Runtime::Tests,
                drivers: None,
            };
            let slots = self.build_switched(wanted, &around)?.module.slots;
            let program = &self.expect_program(new.targets)?;
            let traces = self.pool.each("Tracing the new tests", tests, |worker, (test, _)| {
                run_one(worker, program, test, Setting::Trace, UNKNOWN)
            })?;
            honest = traces
                .iter()
                .zip(tests)
                .map(|(traced, (_, passes))| (traced.ending == Ending::Passed) == *passes)
                .collect();
            let attacked: Vec<_> = slots.iter().collect();
            let columns = self.pool.each(
                "Running the new tests against the survivors",
                &attacked,
                |worker, (mutant, slot)| {
                    let reaching = (0..tests.len())
                        .filter(|test| honest[*test] && traces[*test].trace.sites.contains(&slot.site));
                    let patience = endless.map_or(Some(Patience::Full), |endless| {
                        endless.contains(mutant).then_some(Patience::Short)
                    });
                    let run = |test: usize, patience| {
                        let cost = traces[test].cost;
                        confirmed(
                            worker,
                            program,
                            tests[test],
                            Setting::Mutant { slot: **slot, max_hits: cost.max_hits(patience) },
                            cost,
                        )
                    };
                    let mut column = reaching
                        .map(|test| Ok((test, run(test, Patience::Glance)?)))
                        .collect::<Result<Vec<_>>>()?;
                    // One detection is enough, so a test that ran away is waited for only while there is none.
                    let mut is_detected =
                        column.iter().any(|(test, ran)| tests[*test].1 && ran.0 == Ending::Failed);
                    for (test, ran) in column.iter_mut().filter(|(_, ran)| ran.1) {
                        ran.0 = match patience.filter(|_| !is_detected) {
                            Some(patience) => run(*test, patience)?.0,
                            None => Ending::Inconclusive,
                        };
                        is_detected |= tests[*test].1 && matches!(ran.0, Ending::Failed | Ending::Runaway);
                    }
                    Ok(column)
                },
            )?;
            for ((mutant, _), column) in attacked.into_iter().zip(columns) {
                column.into_iter().for_each(|(test, (ending, _))| _ = matrix[test].insert(*mutant, ending));
            }
            rest.retain(|mutant| !slots.contains_key(mutant));
        }

        for (done, &mutant) in rest.iter().enumerate() {
            let stage = format!("Building survivor {} of {} with the new tests", done + 1, rest.len());
            self.progress.stage(&stage, None);
            let edits =
                inline.iter().flat_map(|addition| addition.edits()).chain([self.mutant(mutant).edit()]);
            let module = (self.scope.source.path.clone(), text::splice(&self.scope.source.text, edits));
            self.cargo().scratch.show(Content::Generated, other_files.iter().cloned().chain([module]))?;
            // A build error is never a kill.
            let Ok(trial) = self.find_program(new.targets)?.trial else { continue };
            let endings = self.pool.each(&stage, tests, |worker, test| {
                confirmed(worker, &trial.program, *test, Setting::Original, UNKNOWN)
            })?;
            for (row, (ending, _)) in matrix.iter_mut().zip(endings) {
                row.insert(mutant, ending);
            }
        }
        Ok(matrix.into_iter().zip(honest).map(|(row, honest)| honest.then_some(row)).collect())
    }

    fn expect_program(&self, targets: &Targets) -> Result<Program> {
        match self.find_program(targets)?.trial {
            Ok(trial) => Ok(trial.program),
            Err(failure) => bail!("a build that passed before now fails:\n{failure}"),
        }
    }

    /// Whether the new tests also pass for someone who gives cargo no feature flag.
    pub fn passes_with_default_features(&self, new: &NewTests, names: &[&str]) -> Result<bool> {
        self.progress.stage("Running the new tests with the default features", None);
        self.show(new)?;
        let run = self.cargo().test_only(
            Features::Default,
            new.targets,
            &[&["--exact"], names].concat(),
            Limits::default(),
        )?;
        // Such a target is left out of a plain `cargo test`.
        Ok(run.done.success() || run.done.stderr.contains("requires the features"))
    }

    /// Whether the existing tests need what generated ones are denied, such as the network.
    fn suite_needs_more(&self) -> Result<bool> {
        self.cargo().scratch.show(Content::Mutated, [])?;
        self.cargo().build(Profile::Plain, &Targets::Suite, Limits::default())?;
        Ok(!self.cargo().test(&[], &[], Limits::default(), Confinement::Strict)?.done.success())
    }

    fn show(&self, new: &NewTests) -> Result<bool> {
        self.cargo().scratch.show(
            Content::Generated,
            new.additions.iter().map(|addition| (addition.path.clone(), addition.text())),
        )
    }

    /// Plain `cargo test` on the patched tree, with nothing of ours in it. Gives what went wrong.
    pub fn check_patched(&self, new: &NewTests, names: &[&str]) -> Result<Option<String>> {
        if let Some(failure) = self.check_suite(new, names)? {
            return Ok(Some(failure));
        }
        // The user's test arguments may have left the new tests out.
        let run = self.cargo().test_only(
            Features::Chosen,
            new.targets,
            &[&["--exact"], names].concat(),
            Limits::default(),
        )?;
        Ok((!run.done.success() || libtest::passed(&run.output) < names.len()).then(|| failures(&run)))
    }

    pub(super) fn check_suite(&self, new: &NewTests, names: &[&str]) -> Result<Option<String>> {
        self.progress.stage("Running plain cargo test on the patched tree", None);
        self.show(new)?;
        let build = self.cargo().build(Profile::Plain, &Targets::Suite, Limits::default())?;
        if !build.built {
            return Ok(Some(build.build_failure()));
        }
        let mut run = self.cargo().test(&[], &[], Limits::default(), Confinement::Strict)?;
        if !run.done.success() && self.suite_needs_more()? {
            // The old tests get what they need, and the new ones do not run with them.
            self.show(new)?;
            let build = self.cargo().build(Profile::Plain, &Targets::Suite, Limits::default())?;
            run = if build.built {
                self.cargo().test(&[], names, Limits::default(), Confinement::Writes)?
            } else {
                build
            };
        }
        Ok((!run.done.success()).then(|| failures(&run)))
    }
}

fn run_one(worker: &Worker, program: &Program, test: &str, setting: Setting, cost: Cost) -> Result<Ran> {
    worker.run(Request { program, tests: Some(&[test]), setting, limits: cost.limits(), mode: Mode::InTurn })
}

/// A test that ends differently than on the original must do so twice, or it was chance. Also says
/// whether it was the limit on hits that ended it.
fn confirmed(
    worker: &Worker,
    program: &Program,
    (test, passes): (&str, bool),
    setting: Setting,
    cost: Cost,
) -> Result<(Ending, bool)> {
    let first = run_one(worker, program, test, setting, cost)?;
    let differs = first.ending == if passes { Ending::Failed } else { Ending::Passed };
    let is_chance = differs && run_one(worker, program, test, setting, cost)?.ending != first.ending;
    Ok((if is_chance { Ending::Inconclusive } else { first.ending }, first.trace.runaway))
}
