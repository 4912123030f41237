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
            let (mut runs, mut last) = (Vec::new(), None);
            for (number, (mutant, batch)) in some.iter().enumerate() {
                let program = &coverage.programs[batch.program].0;
                if let Some(built) = self.build(testbed, *mutant, program)? {
                    let kept = keep(&built, program, folder.join(number.to_string()))?;
                    runs.extend(kept.map(|program| (*mutant, batch, program)));
                    last = Some(built);
                }
                testbed.progress.step();
            }
            // cargo builds the package's binaries with an integration test. Those must not hold another's mutant.
            let is_integration = |(_, batch): &(_, Batch)| {
                matches!(coverage.programs[batch.program].0.id.program.target, TargetId::Test(_))
            };
            let last = last.filter(|_| some.len() == 1 || !some.iter().any(is_integration));
            let stage = "Waiting out the time limit of mutants that seem to hang";
            let outcomes = testbed.each(
                last.as_ref().unwrap_or(self.switched),
                stage,
                &runs,
                |runner, (_, batch, program)| {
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
                },
            )?;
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

    /// Only the target of `program`, with the mutant patched in.
    fn build(&self, testbed: &Testbed, mutant: MutantRef, program: &Program) -> Result<Option<Built>> {
        let targets = match &program.id.program.target {
            TargetId::Lib => Targets::Library,
            TargetId::Bin(name) => Targets::Binary(name.clone()),
            TargetId::Test(name) => Targets::Integration(name.clone()),
            _ => return Ok(None),
        };
        let files = self.set.with_own_build(mutant);
        testbed
            .builder
            .build(Recipe { targets, ..Recipe::new(Content::Mutated, files, self.profile) })
            .map(Some)
    }
}

/// The build's own version of `program`, in `folder`, where no later build replaces it.
fn keep(Built { output, .. }: &Built, program: &Program, folder: PathBuf) -> Result<Option<Program>> {
    let own = output.test_programs.iter().find(|(_, artifact)| ProgramId::of(artifact) == program.id.program);
    let Some((built, _)) = own.filter(|_| output.succeeded) else { return Ok(None) };
    let mut kept = program.clone();
    kept.launch.program = folder.join(built.file_name().unwrap_or_default());
    std::fs::create_dir(folder)?;
    crate::sys::keep_program(built, &kept.launch.program)?;
    Ok(Some(kept))
}
