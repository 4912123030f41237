//! For mutants under which a test goes on for very many hits. The switch slows such a loop down, so only the patched text
//! can show whether it ends in time. Each is built by itself, and then all are waited for side by side.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::baseline::Coverage;
use super::decide::existing_tests::Batch;
use crate::build::{Built, Content, Profile, Recipe, Targets, remove};
use crate::mutate::switch::Setting;
use crate::mutate::{MutantRef, MutantSet};
use crate::runner::{Allowance, Mode, Program, ProgramId, Request, TargetId, TestOutcome, Testbed};

/// How many test programs are kept on disk at once.
const AT_ONCE: usize = 48;

pub struct Clock<'a> {
    pub set: &'a MutantSet,
    pub profile: Profile,
    /// It is in the copy while they run, so a program that a test starts behaves as the original.
    pub switched: &'a Built,
}

impl Clock<'_> {
    /// Those whose tests go past a limit. Of the others, this says nothing.
    pub fn time_out(
        &self,
        testbed: &Testbed,
        coverage: &Coverage,
        suspects: &[(MutantRef, Batch)],
    ) -> Result<BTreeSet<MutantRef>> {
        let mut timed_out = BTreeSet::new();
        for some in suspects.chunks(AT_ONCE) {
            testbed.progress.stage("Checking the mutants that seem to hang", Some(some.len()));
            let folder = tempfile::tempdir_in(testbed.builder.scratch.temp())?.keep();
            let mut runs = Vec::new();
            for (number, (mutant, batch)) in some.iter().enumerate() {
                let kept = self.build(
                    testbed,
                    *mutant,
                    &coverage.programs[batch.program].0,
                    folder.join(number.to_string()),
                )?;
                runs.extend(kept.map(|program| (*mutant, batch, program)));
                testbed.progress.step();
            }
            let stage = "Waiting out the time limit of mutants that seem to hang";
            let outcomes = testbed.each(self.switched, stage, &runs, |runner, (_, batch, program)| {
                let tests = Vec::from_iter(batch.tests.iter().map(String::as_str));
                let allowance = Allowance::After(coverage.cost(batch));
                Ok(runner
                    .run(Request {
                        program,
                        tests: &tests,
                        setting: Setting::Original,
                        allowance,
                        mode: Mode::InTurn,
                    })?
                    .outcome)
            })?;
            timed_out.extend(
                runs.iter()
                    .zip(outcomes)
                    .filter(|(_, outcome)| *outcome == TestOutcome::Runaway)
                    .map(|(run, _)| run.0),
            );
            remove(&folder)?;
        }
        Ok(timed_out)
    }

    /// The program with the mutant patched in, in `folder`, where no later build replaces it.
    fn build(
        &self,
        testbed: &Testbed,
        mutant: MutantRef,
        program: &Program,
        folder: PathBuf,
    ) -> Result<Option<Program>> {
        let targets = match &program.id.program.target {
            TargetId::Lib => Targets::Library,
            TargetId::Bin(name) => Targets::Binary(name.clone()),
            TargetId::Test(name) => Targets::Integration(name.clone()),
            _ => return Ok(None),
        };
        let files = self.set.with_own_build(mutant);
        let output = testbed
            .builder
            .build(Recipe { targets, ..Recipe::new(Content::Mutated, files, self.profile) })?
            .output;
        let own =
            output.test_programs.iter().find(|(_, artifact)| ProgramId::of(artifact) == program.id.program);
        let Some((built, _)) = own.filter(|_| output.succeeded) else { return Ok(None) };
        let mut kept = program.clone();
        kept.launch.program = folder.join(built.file_name().unwrap_or_default());
        std::fs::create_dir(folder)?;
        crate::sys::keep_program(built, &kept.launch.program)?;
        Ok(Some(kept))
    }
}
