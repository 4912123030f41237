//! Builds the search's drivers into a test program, and hands it inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::plan::drivers::Source;
use crate::build::{Profile, remove};
use crate::judge::Withdrawal;
use crate::judge::new_tests::{TestTrials, Trial};
use crate::mutate::MutantRef;
use crate::mutate::switch::{
    ModuleRules, Runtime, Setting, Slot, Switched, SwitchedFile, Width, search_runtime,
};
use crate::project::Addition;
use crate::runner::{Allowance, Mode, Request, TestRunner, Testbed};
use crate::sys::Limits;

const FILE: &str = "crucible-drivers.rs";
const TEST: &str = "crucible_drivers";
/// The drivers end themselves when a call hangs; these are for what they cannot see.
const LIMITS: Limits =
    Limits { time: Duration::from_secs(300), memory: 512 << 20, written: 4 << 30, ..Limits::WIDE };

/// Where the drivers' module is declared: beside the new tests, so that it can name what they can.
pub struct Mount {
    pub path: String,
    pub original: String,
    pub at: usize,
    /// The new tests get a module of their own there.
    pub is_in_new_module: bool,
}

pub struct DriverProgram {
    trial: Trial,
    test: String,
    /// By each mutant's place in the module.
    pub slots: BTreeMap<usize, Slot>,
}

/// The program, or why there is none.
pub type Attempt = Result<DriverProgram, String>;

impl DriverProgram {
    /// Drops the drivers and withdraws the mutants that do not compile. The hits of `quiet` mutants are not counted.
    pub fn build(
        trials: &TestTrials,
        mount: &Mount,
        drivers: &mut Source,
        mutants: BTreeSet<usize>,
        quiet: &BTreeSet<usize>,
    ) -> Result<Attempt> {
        trials.testbed.progress.stage("Building the search", None);
        let additions = mounted(trials, mount)?;
        // These mutants are known to compile, and the search learns more from their own sites.
        let narrowest = |mutant| match trials.widths.get(&mutant)? {
            Width::Wide { marked: true } => Some((mutant, Width::Narrow)),
            width => Some((mutant, *width)),
        };
        let mutants = mutants.into_iter().map(|index| MutantRef { module: trials.module, index });
        let mut withdrawal = Withdrawal::new(mutants.filter_map(narrowest).collect());
        loop {
            let mut switched = Switched::render(
                trials.set,
                &withdrawal.widths,
                &ModuleRules::default(),
                &additions,
                Runtime::Search { quiet },
            )?;
            let mut files = std::mem::take(&mut switched.texts);
            if switched.files.is_empty() {
                add_idle_runtime(trials, &mut files);
            }
            files.insert(FILE.to_owned(), drivers.text());
            let build = trials.build_recipe(trials.recipe(files, Profile::Lean))?;
            let failure = match build.trial {
                Ok(trial) => {
                    switched.withdraw_reached(&trial.built.output.trace);
                    return Ok(Self::new(
                        trial,
                        switched.slots.iter().map(|(mutant, slot)| (mutant.index, *slot)).collect(),
                    ));
                }
                Err(failure) => failure,
            };
            let (mut in_drivers, mut others) = (Vec::new(), Vec::new());
            for error in build.diagnostics.iter().filter(|diagnostic| diagnostic.is_error) {
                let offsets: Vec<_> = error.places_in(FILE).map(|place| place.span.start).collect();
                if offsets.is_empty() { others.push(error) } else { in_drivers.push((offsets, error)) }
            }
            in_drivers.iter().for_each(|(_, error)| tracing::debug!("in the drivers: {}", error.rendered));
            let has_dropped = drivers.drop_broken(&in_drivers);
            if !has_dropped && (withdrawal.widths.is_empty() || !in_drivers.is_empty()) {
                if drivers.drop_templates() {
                    continue;
                }
                return Ok(Err(failure.lines().next().unwrap_or_default().to_owned()));
            } else if !withdrawal.learn(trials.set, &switched, &others) && !has_dropped {
                withdrawal.widths.clear();
            }
        }
    }

    /// Builds `drivers` around the module with one mutant patched into its source.
    pub fn build_patched(trials: &TestTrials, mount: &Mount, drivers: &str, index: usize) -> Result<Attempt> {
        let mut files =
            trials.set.patched(&mounted(trials, mount)?, &[MutantRef { module: trials.module, index }]);
        add_idle_runtime(trials, &mut files);
        files.insert(FILE.to_owned(), drivers.to_owned());
        Ok(trials
            .build_recipe(trials.recipe(files, Profile::Lean))?
            .trial
            .and_then(|trial| Self::new(trial, BTreeMap::new())))
    }

    fn new(trial: Trial, slots: BTreeMap<usize, Slot>) -> Attempt {
        let test = trial.full_name(TEST).ok_or("the test harness does not collect them")?.to_owned();
        Ok(Self { trial, test, slots })
    }

    /// With the library that watches its effects, if there is one.
    pub fn watched_by(mut self, library: Option<&Path>) -> Self {
        library.into_iter().for_each(|library| self.trial.program.launch.preload(library));
        self
    }

    /// Does a job for each item, as part of a stage that is under way.
    pub fn each<T: Sync, R: Send>(
        &self,
        testbed: &Testbed,
        items: &[T],
        job: impl Fn(&dyn TestRunner, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        testbed.each_with(&self.trial.built, items, job, |_| {})
    }

    /// Runs the drivers as any new test is run, and returns all that they wrote before they ended.
    pub fn exchange(&self, runner: &dyn TestRunner, input: &[u8]) -> Result<String> {
        let [inward, outward] = ["in", "out"].map(|end| runner.log().with_extension(end));
        std::fs::create_dir_all(inward.parent().unwrap_or(&inward))?;
        [&inward, &outward].into_iter().try_for_each(|file| remove(file))?;
        std::fs::write(inward, input)?;
        std::fs::write(&outward, "")?;
        let (program, allowance) = (&self.trial.program, Allowance::Fixed(LIMITS));
        runner.run(Request {
            program,
            tests: &[&self.test],
            setting: Setting::Original,
            allowance,
            mode: Mode::InTurn,
        })?;
        Ok(String::from_utf8_lossy(&std::fs::read(outward)?).into_owned())
    }
}

fn add_idle_runtime(trials: &TestTrials, files: &mut BTreeMap<String, String>) {
    let source = &trials.module().source;
    let runtime = search_runtime(&SwitchedFile::default(), &BTreeSet::new());
    *files.entry(source.path.clone()).or_insert_with(|| source.text.clone()) += &format!("\n{runtime}");
}

fn mounted(trials: &TestTrials, mount: &Mount) -> Result<Vec<Addition>> {
    let file = trials.testbed.builder.scratch.root().join(FILE);
    let drivers = format!("#[path = {file:?}] mod __crucible_drivers;");
    let declaration = match mount.is_in_new_module {
        true => format!("\n#[cfg(test)] mod __crucible_tests {{ {drivers} }}\n"),
        false => format!("\n#[cfg(test)] {drivers}\n"),
    };
    let mut additions = vec![Addition {
        path: mount.path.clone(),
        original: mount.original.clone(),
        inserts: vec![(mount.at, declaration)],
    }];
    // A public type at the root can be named from anywhere, however private the module.
    let switch = "#[doc(hidden)] #[derive(Clone, Copy, Debug)] pub struct _CrucibleSwitch;";
    Addition::append(&mut additions, &trials.set.workspace, &trials.module().crate_root(), switch)?;
    Ok(additions)
}
