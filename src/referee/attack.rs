//! Runs new tests against survivors, with controls for a test that notices anything but behaviour.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use super::Referee;
use super::cargo::Profile;
use super::detect::{self, Attempt};
use super::runner::{Cost, Ending, Mode, Patience, Program, Ran, Request, Worker};
use super::scratch::Content;
use super::switched::Surroundings;
use super::trial::{Inserts, NewTests, Trial, UNKNOWN};
use crate::mutant::source::span;
use crate::mutant::switch::{self, Runtime, Setting, Trace};

/// A new test by its full name, and whether it passes on the original.
type Test<'a> = (&'a str, bool);
/// How a test ended under each mutant that it reaches.
type Row = BTreeMap<usize, Ending>;

impl Referee<'_> {
    /// A test gets `None` if it fails a control: it ends otherwise than on the original though only
    /// the module's lines have moved, its file is empty, or the switch is set to a placebo.
    ///
    /// A search picks inputs with no eye to their cost, so for its tests, only the mutants that it
    /// has shown to be `endless` can time out.
    pub fn run_against(
        &self,
        new: &NewTests,
        trial: &Trial,
        tests: &[Test],
        mutants: &[usize],
        endless: Option<&BTreeSet<usize>>,
    ) -> Result<Vec<Option<Row>>> {
        let rebuilt;
        let trial = if trial.switched.is_some() {
            trial
        } else {
            rebuilt = self.build_with_survivors(new, mutants)?;
            &rebuilt
        };
        let (program, module) = (&trial.program, trial.switched.as_ref().context("it was just built")?);
        let traces = self.pool.each("Tracing the new tests", tests, |worker, (test, _)| {
            run_one(worker, program, test, Setting::Trace, UNKNOWN)
        })?;
        let is_as_before = |test: usize, ran: &Ran| (ran.ending == Ending::Passed) == tests[test].1;
        let mut rows: Vec<_> =
            (0..tests.len()).map(|test| is_as_before(test, &traces[test]).then(Row::new)).collect();

        let attacked: Vec<_> = module.slots.iter().collect();
        let columns = self.pool.each(
            "Running the new tests against the survivors",
            &attacked,
            |worker, (mutant, slot)| {
                let reaches =
                    |test: &usize| rows[*test].is_some() && traces[*test].trace.sites.contains(&slot.site);
                let patience = endless.map_or(Some(Patience::Full), |endless| {
                    endless.contains(mutant).then_some(Patience::Short)
                });
                let reaching = Vec::from_iter((0..tests.len()).filter(reaches));
                let passes = Vec::from_iter(reaching.iter().map(|&test| tests[test].1));
                let endings = detect::endings(&passes, patience, |place, patience| {
                    let (test, cost) = (tests[reaching[place]].0, traces[reaching[place]].cost);
                    run_one(worker, program, test, program.setting(**slot, cost, patience), cost).map(attempt)
                })?;
                Ok(reaching.into_iter().zip(endings))
            },
        )?;
        for ((mutant, _), column) in attacked.into_iter().zip(columns) {
            column.for_each(|(test, ending)| {
                rows[test].iter_mut().for_each(|row| _ = row.insert(*mutant, ending))
            });
        }

        // Last, so that it also catches a test that counts its own runs.
        let placebos: Vec<_> = (0..tests.len())
            .filter_map(|test| {
                Some((test, module.placebo(module.slots[rows[test].as_ref()?.keys().next()?])))
            })
            .collect();
        let controls = self.pool.each(
            "Running the new tests against a placebo",
            &placebos,
            |worker, &(test, slot)| {
                let cost = traces[test].cost;
                run_one(worker, program, tests[test].0, program.setting(slot, cost, Patience::Full), cost)
            },
        )?;
        for ((test, _), ran) in placebos.into_iter().zip(controls) {
            rows[test].take_if(|_| !is_as_before(test, &ran));
        }

        let rest: Vec<_> =
            mutants.iter().copied().filter(|mutant| !module.slots.contains_key(mutant)).collect();
        for (done, &mutant) in rest.iter().enumerate() {
            self.progress
                .stage(&format!("Building survivor {} of {} with the new tests", done + 1, rest.len()), None);
            self.show_patched(new.additions, Some(mutant))?;
            // A build error is never a kill.
            let Ok(Trial { program, .. }) = self.trial_without_source(new)? else { continue };
            let honest: Vec<_> = (0..tests.len()).filter(|test| rows[*test].is_some()).collect();
            let stage = format!("Running the new tests against survivor {} of {}", done + 1, rest.len());
            let endings = self.pool.each(&stage, &honest, |worker, &test| {
                let (name, passes) = tests[test];
                let run = || run_one(worker, &program, name, Setting::Original, UNKNOWN).map(attempt);
                Ok(detect::twice(passes, run)?.ending)
            })?;
            let may_time_out = endless.is_none_or(|endless| endless.contains(&mutant));
            for (test, ending) in honest
                .into_iter()
                .zip(endings)
                .filter(|(_, ending)| may_time_out || *ending != Ending::Runaway)
            {
                rows[test].iter_mut().for_each(|row| _ = row.insert(mutant, ending));
            }
        }
        Ok(rows)
    }

    /// The program that [`Referee::run_against`] needs, if a single build gives it.
    pub fn try_with_survivors(&self, new: &NewTests, mutants: &[usize]) -> Result<Option<Trial>> {
        self.progress.stage("Building the new tests with the survivors", None);
        let (additions, other_files) = self.shifted(new);
        let wanted = self.switchable(mutants.iter().copied()).into_iter();
        let placed: Vec<_> = wanted.map(|index| (index, self.mutant(index), self.widths[&index])).collect();
        let module = switch::render(&self.scope.source, &placed, &additions, Runtime::Tests);
        let own = (self.scope.source.path.clone(), module.text.clone());
        self.cargo().scratch.show(Content::Generated, other_files.into_iter().chain([own]))?;
        Trace::take(&self.cargo().build_log())?;
        let trial = self.trial_without_source(new)?.ok();
        let ran_while_building = !Trace::take(&self.cargo().build_log())?.sites.is_empty();
        Ok(trial.filter(|_| !ran_while_building).map(|trial| Trial { switched: Some(module), ..trial }))
    }

    fn build_with_survivors(&self, new: &NewTests, mutants: &[usize]) -> Result<Trial> {
        self.progress.stage("Building the new tests with the survivors", None);
        let (additions, other_files) = self.shifted(new);
        let around = Surroundings {
            additions: &additions,
            other_files,
            appendix: "",
            targets: new.targets,
            profile: Profile::Lean,
            probe_lints: false,
            content: Content::Generated,
            runtime: Runtime::Tests,
            drivers: None,
        };
        let module = self.build_switched(self.switchable(mutants.iter().copied()), &around)?.module;
        match self.trial_without_source(new)? {
            Ok(trial) => Ok(Trial { switched: Some(module), ..trial }),
            Err(failure) => bail!("a build that passed before now fails:\n{failure}"),
        }
    }

    /// The additions, with one that moves the module's lines.
    fn shifted(&self, new: &NewTests) -> (Inserts, Vec<(String, String)>) {
        let (mut own, other_files) = self.split_by_file(new.additions);
        own.extend(self.scope.source.syntax.items.first().map(|first| (span(first).start, "\n".to_owned())));
        (own, other_files)
    }

    /// Once the program is built, the module's file is emptied, so that reading it tells nothing.
    fn trial_without_source(&self, new: &NewTests) -> Result<Result<Trial, String>> {
        let trial = self.find_program(new.targets)?.trial;
        self.cargo().scratch.blank(self.scope.source.path.as_ref())?;
        Ok(trial)
    }
}

fn run_one(worker: &Worker, program: &Program, test: &str, setting: Setting, cost: Cost) -> Result<Ran> {
    worker.run(Request {
        program,
        tests: Some(&[test]),
        setting,
        limits: worker.limits(cost),
        mode: Mode::InTurn,
    })
}

fn attempt(ran: Ran) -> Attempt {
    Attempt { ending: ran.ending, ran_out_of_hits: ran.trace.runaway }
}
