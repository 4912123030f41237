//! For mutants under which a test goes on for very many hits. Switches and counting slow such a loop down, so only a
//! build without them can show whether it ends in time. The mutants are built, and then waited for side by side.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::baseline::Coverage;
use super::compile::{Compiled, Compiler, Withdrawal};
use super::decide::existing_tests::Batch;
use crate::build::{Built, Content, Profile, Recipe, Targets, remove};
use crate::mutate::switch::{Setting, Width};
use crate::mutate::{MutantRef, MutantSet};
use crate::runner::{Allowance, Mode, Patience, Program, ProgramId, Request, TargetId, TestOutcome, Testbed};

/// How many test programs are kept on disk at once.
const AT_ONCE: usize = 48;
const BUILDING: &str = "Building the mutants that seem to hang";

pub struct Clock<'a> {
    pub set: &'a MutantSet,
    pub profile: Profile,
    pub switched: &'a Built,
    pub coverage: &'a Coverage,
}

/// A mutant, and the tests that were stopped under it.
pub struct Suspect {
    pub mutant: MutantRef,
    pub batch: Batch,
}

/// A suspect that is ready to run.
struct Trial<'s> {
    suspect: &'s Suspect,
    program: Program,
    setting: Setting,
}

/// The suspects whose trials gave an answer, since they did not run out of hits.
#[derive(Default)]
struct Settled {
    timed_out: BTreeSet<MutantRef>,
    ended: BTreeSet<MutantRef>,
}

impl Clock<'_> {
    /// Returns the suspects whose tests go past a limit. It says nothing of the other suspects.
    pub fn time_out(&self, testbed: &Testbed, suspects: &[Suspect]) -> Result<BTreeSet<MutantRef>> {
        let Settled { mut timed_out, ended } = self.in_one_build(testbed, suspects)?;
        let is_open =
            |suspect: &&Suspect| !timed_out.contains(&suspect.mutant) && !ended.contains(&suspect.mutant);
        for some in Vec::from_iter(suspects.iter().filter(is_open)).chunks(AT_ONCE) {
            timed_out.extend(self.each_patched_in(testbed, some)?.timed_out);
        }
        Ok(timed_out)
    }

    /// A loop in the mutant's own function runs at full speed in a mutated copy of that function. So such mutants
    /// share a build, in which only the calls of their functions are switched and counted.
    fn in_one_build(&self, testbed: &Testbed, suspects: &[Suspect]) -> Result<Settled> {
        let may_share = |suspect: &&Suspect| {
            let item = &self.set[suspect.mutant].item;
            item.can_be_copied && !item.loops.is_empty() && targets_of(self.program(suspect)).is_some()
        };
        let sharing = Vec::from_iter(suspects.iter().filter(may_share));
        if sharing.len() < 2 {
            return Ok(Settled::default());
        }
        testbed.progress.stage(BUILDING, None);
        // All targets, since a test may start a binary, and the switches of an older one have other numbers.
        let recipe = |texts| Recipe::new(Content::Switched, texts, self.profile);
        let widths = sharing.iter().map(|suspect| (suspect.mutant, Width::Wide { marked: false }));
        let mut withdrawal = Withdrawal::new(widths.collect());
        withdrawal.rules.free_loops = sharing.iter().map(|suspect| suspect.mutant.module).collect();
        let compiler = Compiler { set: self.set, additions: &[], probe: None, recipe: &recipe };
        let Compiled::Built(build) = compiler.withdraw_until_built(testbed, &mut withdrawal)? else {
            return Ok(Settled::default());
        };
        let trial = |suspect| {
            let program = version_in(&build.built, self.program(suspect))?;
            let slot = *build.switched.slots.get(&suspect.mutant)?;
            let setting = program.setting(slot, self.coverage.cost(&suspect.batch), Patience::Full);
            Some(Trial { suspect, program, setting })
        };
        self.wait(testbed, &build.built, &Vec::from_iter(sharing.into_iter().filter_map(trial)))
    }

    fn each_patched_in(&self, testbed: &Testbed, suspects: &[&Suspect]) -> Result<Settled> {
        testbed.progress.stage(BUILDING, Some(suspects.len()));
        let folder = tempfile::tempdir_in(testbed.builder.scratch.temp())?.keep();
        let (mut trials, mut last) = (Vec::new(), None);
        for (number, &suspect) in suspects.iter().enumerate() {
            if let Some(targets) = targets_of(self.program(suspect)) {
                let files = self.set.with_own_build(suspect.mutant);
                let recipe = Recipe { targets, ..Recipe::new(Content::Mutated, files, self.profile) };
                let built = testbed.builder.build(recipe)?;
                if let Some(program) = version_in(&built, self.program(suspect)) {
                    let program = keep(program, folder.join(number.to_string()))?;
                    trials.push(Trial { suspect, program, setting: Setting::Original });
                }
                last = Some(built);
            }
            testbed.progress.step();
        }
        // cargo builds the package's binaries with an integration test. Those must not hold another's mutant.
        let is_integration =
            |suspect: &&Suspect| matches!(self.program(suspect).id.program.target, TargetId::Test(_));
        let last = last.filter(|_| suspects.len() == 1 || !suspects.iter().any(is_integration));
        let settled = self.wait(testbed, last.as_ref().unwrap_or(self.switched), &trials)?;
        remove(&folder)?;
        Ok(settled)
    }

    fn wait(&self, testbed: &Testbed, built: &Built, trials: &[Trial]) -> Result<Settled> {
        let stage = "Waiting out the time limit of mutants that seem to hang";
        let runs = testbed.each(built, stage, trials, |runner, Trial { suspect, program, setting }| {
            let run = runner.run(Request {
                program,
                tests: &Vec::from_iter(suspect.batch.tests.iter().map(String::as_str)),
                setting: *setting,
                allowance: Allowance::After(self.coverage.cost(&suspect.batch)),
                mode: Mode::InTurn,
            })?;
            Ok((!run.trace.ran_out_of_hits()).then_some(run.outcome))
        })?;
        let mut settled = Settled::default();
        for (trial, outcome) in trials.iter().zip(runs) {
            match outcome {
                Some(TestOutcome::Runaway) => settled.timed_out.insert(trial.suspect.mutant),
                Some(_) => settled.ended.insert(trial.suspect.mutant),
                None => continue,
            };
        }
        Ok(settled)
    }

    fn program(&self, suspect: &Suspect) -> &Program {
        &self.coverage.programs[suspect.batch.program].0
    }
}

/// What to build for `program` alone, if cargo can do that.
fn targets_of(program: &Program) -> Option<Targets> {
    match &program.id.program.target {
        TargetId::Lib => Some(Targets::Library),
        TargetId::Bin(name) => Some(Targets::Binary(name.clone())),
        TargetId::Test(name) => Some(Targets::Integration(name.clone())),
        _ => None,
    }
}

/// The build's own version of `program`.
fn version_in(Built { output, .. }: &Built, program: &Program) -> Option<Program> {
    let own = output.test_programs.iter().find(|(_, artifact)| ProgramId::of(artifact) == program.id.program);
    let mut version = program.clone();
    version.launch.program = own.filter(|_| output.succeeded)?.0.clone();
    Some(version)
}

/// Puts `program` into `folder`, where no later build replaces it.
fn keep(mut program: Program, folder: PathBuf) -> Result<Program> {
    let kept = folder.join(program.launch.program.file_name().unwrap_or_default());
    std::fs::create_dir(folder)?;
    crate::sys::keep_program(&program.launch.program, &kept)?;
    program.launch.program = kept;
    Ok(program)
}
