//! Runs inputs in the drivers' program: on the original, and against mutants.
//!
//! Many mutants share a process. When one takes it down, the rest go on in another.

use std::collections::BTreeMap;

use anyhow::Result;

use super::wire::{Order, TRACE, Trace, encode, launch, outcome};
use crate::judge::new_tests::TestTrials;
use crate::mutate::switch::{Slot, WRAPPED_CAST};
use crate::search::driver_program::DriverProgram;
use crate::search::hunt::sample::{MAX_HITS, Outcome, Sample};
use crate::search::plan::Plan;
use crate::search::plan::value::Case;

/// Fuel that the calls of one job may share beyond their own.
pub const RESERVE: usize = 3_000_000;
/// The strikes for a hang, where an exit is one. A probe with twice as many gets no more inputs in that process.
const HANG: usize = 20;
const CASES_PER_PROCESS: usize = 500;
const WORK_PER_PROCESS: usize = 1_500_000;

/// Inputs to try on one mutant, in order, until `enough` of them differ.
pub struct Job<'a> {
    /// None where the program was built with the mutant in it.
    pub slot: Option<Slot>,
    pub samples: Vec<&'a Sample>,
    pub enough: usize,
}

#[derive(Default)]
pub struct Answer {
    /// By position in the job.
    pub differences: Vec<(usize, Outcome)>,
    /// The mutant took another path there, to the same result.
    pub diverged: Vec<usize>,
    pub(in crate::search::hunt) traces: Vec<Trace>,
}

enum Ending {
    Traced(Trace),
    Crashed { has_exited: bool },
    Skipped,
}

pub struct Executor<'a> {
    pub trials: &'a TestTrials<'a>,
    pub plan: &'a Plan<'a>,
    pub program: DriverProgram,
    /// Each mutant gets a process of its own, since the code has statics or may corrupt memory.
    pub isolates: bool,
    /// Any call may be the one that fills a static, and needs the fuel for that.
    pub is_lazy: bool,
    /// For each probe, a bit for each view that is left out.
    pub ignored_views: Vec<usize>,
}

impl Executor<'_> {
    /// The sites in a function of the module.
    pub fn sites_in(&self, function: usize) -> impl Iterator<Item = usize> {
        let span = self.plan.api.index.functions[function].span.clone().unwrap_or_default();
        let (mutants, slots) = (&self.trials.module().mutants, &self.program.slots);
        slots
            .iter()
            .filter(move |(mutant, _)| span.contains(&mutants[**mutant].span.start))
            .map(|(_, slot)| slot.site)
    }

    /// Whether the drivers' effects are watched.
    pub fn is_watched(&self) -> Result<bool> {
        let program = &self.program;
        let outputs = program
            .each(self.trials.testbed, &[()], |runner, ()| program.exchange(runner, &encode(&[], false)))?;
        Ok(outputs.concat().starts_with("watched"))
    }

    pub fn originals(&self, cases: Vec<Case>) -> Result<Vec<Sample>> {
        self.originals_in(&[0], cases)
    }

    /// All cases in the first of these surroundings, then all in the next.
    pub fn originals_in(&self, surroundings: &[usize], cases: Vec<Case>) -> Result<Vec<Sample>> {
        let blank = |case: Case| Sample {
            outcome: Outcome::Crashed,
            sites: Vec::new(),
            hits: MAX_HITS,
            panic: None,
            has_exited: false,
            has_wrapped: false,
            system_calls: 0,
            allocations: 0,
            needs_runtime: case.needs_runtime(self.plan),
            ignored_views: self.ignored_views[case.probe],
            tape: case.encode(),
            printed: String::new(),
            case,
        };
        let mut samples: Vec<_> = cases.into_iter().map(blank).collect();
        let count = samples.len();
        (1..surroundings.len()).for_each(|_| samples.extend_from_within(..count));
        let chunks: Vec<(usize, Vec<_>)> = (samples.chunks(count.max(1)).zip(surroundings))
            .flat_map(|(all, number)| {
                all.chunks(CASES_PER_PROCESS).map(|chunk| (*number, chunk.iter().collect()))
            })
            .collect();
        let (program, reserve) = (&self.program, if self.is_lazy { RESERVE } else { 0 });
        let traces =
            self.program.each(self.trials.testbed, &chunks, |runner, &(surroundings, ref chunk)| {
                let (mut endings, mut strikes) = (Vec::new(), BTreeMap::<usize, usize>::new());
                while endings.len() < chunk.len() {
                    // A function that keeps hanging must not eat the whole search's time.
                    let rest = &chunk[endings.len()..];
                    let is_skipped = |sample: &Sample| strikes.get(&sample.case.probe) >= Some(&(2 * HANG));
                    let count = rest.iter().take_while(|sample| !is_skipped(sample)).count();
                    if count == 0 {
                        endings.push(Ending::Skipped);
                        continue;
                    }
                    let order = Order {
                        choice: TRACE,
                        samples: &rest[..count],
                        enough: usize::MAX,
                        reserve,
                        surroundings,
                    };
                    let (mut answers, crash) = launch(program, runner, &[order], false)?;
                    endings.extend(answers.remove(0).traces.into_iter().map(Ending::Traced));
                    if let Some((at, sample)) = crash.zip(chunk.get(endings.len())) {
                        *strikes.entry(sample.case.probe).or_default() += if at.is_some() { HANG } else { 1 };
                        endings.push(Ending::Crashed { has_exited: at.is_none() });
                    }
                }
                Ok(endings)
            })?;
        for (sample, ending) in samples.iter_mut().zip(traces.into_iter().flatten()) {
            match ending {
                Ending::Traced(Trace { hits, system_calls, allocations, sites, panic, printed }) => {
                    let site = |entry: &str| {
                        entry
                            .split_once(':')
                            .and_then(|(site, count)| site.parse().ok().zip(count.parse().ok()))
                    };
                    (sample.sites, sample.system_calls) =
                        (sites.split(',').filter_map(site).collect(), system_calls);
                    sample.has_wrapped = sample.sites.pop_if(|(site, _)| *site == WRAPPED_CAST).is_some();
                    sample.allocations = allocations;
                    (sample.outcome, sample.hits, sample.panic, sample.printed) =
                        (outcome(&printed), hits, panic, printed);
                }
                Ending::Crashed { has_exited } => sample.has_exited = has_exited,
                Ending::Skipped => (sample.outcome, sample.hits) = (Outcome::Skipped, 0),
            }
        }
        Ok(samples)
    }

    pub fn against(&self, jobs: &[Job]) -> Result<Vec<Answer>> {
        self.against_with(jobs, if self.is_lazy { RESERVE } else { 0 })
    }

    pub fn against_with(&self, jobs: &[Job], reserve: usize) -> Result<Vec<Answer>> {
        let orders: Vec<_> = jobs
            .iter()
            .map(|job| Order {
                choice: job.slot.map_or(0, Slot::choice),
                samples: &job.samples,
                enough: job.enough,
                reserve,
                surroundings: 0,
            })
            .collect();
        let mut load = 0;
        let processes: Vec<_> = (orders.chunk_by(|before, _| {
            load += before.samples.iter().map(|sample| sample.work()).sum::<usize>();
            let goes_on = !self.isolates && load < WORK_PER_PROCESS;
            load *= usize::from(goes_on);
            goes_on
        }))
        .collect();
        let program = &self.program;
        let answers = self.program.each(self.trials.testbed, &processes, |runner, orders| {
            let mut answers = Vec::new();
            while answers.len() < orders.len() {
                let (done, crash) = launch(program, runner, &orders[answers.len()..], false)?;
                answers.extend(done);
                // Alone and step by step, to see whether it was this mutant's doing, and on which input.
                let at = match crash {
                    Some(None) => {
                        answers.pop();
                        let (again, crash) =
                            launch(program, runner, &orders[answers.len()..=answers.len()], true)?;
                        answers.extend(again);
                        crash.flatten()
                    }
                    known => known.flatten(),
                };
                if let (Some(at), Some(answer)) = (at, answers.last_mut()) {
                    answer.differences.push((at, Outcome::Crashed));
                }
            }
            Ok(answers)
        })?;
        Ok(answers.into_iter().flatten().collect())
    }
}
