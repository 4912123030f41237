//! Runs inputs in the drivers' program: on the original, and against mutants.
//!
//! Many mutants share a process. When one takes it down, the rest go on in another.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::judge::new_tests::TestTrials;
use crate::mutate::switch::Slot;
use crate::runner::TestRunner;
use crate::search::driver_program::DriverProgram;
use crate::search::effects::Effect;
use crate::search::plan::Plan;
use crate::search::plan::value::{Case, push_bytes, push_number};

const TRACE: usize = u32::MAX as usize;
/// An input that takes more hits than this is too dear to try on every mutant.
const MAX_HITS: usize = 100_000;
/// How long one call may take.
const PATIENCE: Duration = Duration::from_millis(500);
/// Fuel that the calls of one job may share beyond their own.
pub const RESERVE: usize = 3_000_000;
/// What these cost, in hits.
const WORK_OF_A_SYSTEM_CALL: usize = 1000;
const WORK_OF_A_RUNTIME: usize = 4000;
pub const WORK_OF_A_HANG: usize = 1_000_000;
const WORK_OF_AN_EXIT: usize = 150_000;
/// The strikes for a hang, where an exit is one. A probe with twice as many gets no more inputs in that process.
const HANG: usize = 20;
const CASES_PER_PROCESS: usize = 500;
const WORK_PER_PROCESS: usize = 1_500_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The text of each view that applied; `!` for one that panicked.
    Seen(Vec<(usize, String)>),
    /// A constructor gave `None` or an error.
    Declined,
    /// A constructor panicked.
    Unmade,
    Panicked,
    /// It ran out of fuel, or makes too many system calls.
    Runaway,
    /// It hung, or took its process down.
    Crashed,
    /// It was not run, since others of its probe had just crashed.
    Skipped,
    /// It was refused something, so what it gave says nothing.
    Refused(Effect),
}

/// An input, and what the original did with it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub case: Case,
    pub outcome: Outcome,
    /// The sites that it reached, in order, each with how often.
    pub sites: Vec<(usize, usize)>,
    pub hits: usize,
    /// The place and message of its last panic.
    pub panic: String,
    /// It crashed at once, as when it calls `exit`, and cost no wait.
    pub has_exited: bool,
    system_calls: usize,
    /// As the drivers read and print them.
    needs_runtime: bool,
    blind: usize,
    tape: Vec<u8>,
    printed: String,
}

impl Sample {
    pub fn reaches(&self, site: usize) -> bool {
        self.sites.binary_search_by_key(&site, |(site, _)| *site).is_ok()
    }

    /// What running it costs, in hits.
    pub fn work(&self) -> usize {
        // More than the limit means that it filled a static, which few calls do.
        let hits = if self.hits > MAX_HITS && self.outcome != Outcome::Runaway { 0 } else { self.hits };
        let crash = if self.has_exited {
            WORK_OF_AN_EXIT
        } else {
            WORK_OF_A_HANG * usize::from(self.outcome == Outcome::Crashed)
        };
        let outside =
            WORK_OF_A_SYSTEM_CALL * self.system_calls + WORK_OF_A_RUNTIME * usize::from(self.needs_runtime);
        hits + outside + crash + 100 + 2 * self.tape.len() + 3 * self.printed.len()
    }
}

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
    pub bent: Vec<usize>,
    traces: Vec<Trace>,
}

enum Ending {
    Traced(Trace),
    Crashed { has_exited: bool },
    Skipped,
}

/// What the drivers print of an input on the original.
struct Trace {
    hits: usize,
    system_calls: usize,
    sites: String,
    panic: String,
    printed: String,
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
    pub blind: Vec<usize>,
}

/// A job as the drivers take it.
struct Order<'a> {
    choice: usize,
    samples: &'a [&'a Sample],
    enough: usize,
    reserve: usize,
    /// 0 for the real clock, time zone and environment, and another number for each other choice of them.
    surroundings: usize,
}

impl Executor<'_> {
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
            panic: String::new(),
            has_exited: false,
            system_calls: 0,
            needs_runtime: case.needs_runtime(self.plan),
            blind: self.blind[case.probe],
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
                Ending::Traced(Trace { hits, system_calls, sites, panic, printed }) => {
                    let site = |entry: &str| {
                        entry
                            .split_once(':')
                            .and_then(|(site, count)| site.parse().ok().zip(count.parse().ok()))
                    };
                    (sample.sites, sample.system_calls) =
                        (sites.split(',').filter_map(site).collect(), system_calls);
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

/// An answer for each order that was begun. If the last did not end: the input that it was at, where known.
fn launch(
    program: &DriverProgram,
    runner: &dyn TestRunner,
    orders: &[Order],
    careful: bool,
) -> Result<(Vec<Answer>, Option<Option<usize>>)> {
    if orders.iter().all(|order| order.samples.is_empty()) {
        return Ok((orders.iter().map(|_| Answer::default()).collect(), None));
    }
    let output = program.exchange(runner, &encode(orders, careful))?;
    let (mut answers, mut at) = (vec![Answer::default()], None);
    for (word, rest) in
        output.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')?.split_once(' '))
    {
        let (last, fields) = (answers.len() - 1, rest.splitn(6, '\x1e').collect::<Vec<_>>());
        let Some(order) = orders.get(last) else { break };
        let position = |text: &str| text.parse().ok().filter(|at| *at < order.samples.len());
        match (word, fields.as_slice()) {
            ("at", _) => at = position(rest),
            ("saw", [_, hits, system_calls, sites, panic, printed]) if order.choice == TRACE => {
                answers[last].traces.push(Trace {
                    hits: hits.parse()?,
                    system_calls: system_calls.parse()?,
                    sites: sites.to_string(),
                    panic: panic.to_string(),
                    printed: printed.to_string(),
                });
            }
            ("saw", [at, .., printed]) => {
                answers[last].differences.extend(position(at).map(|at| (at, outcome(printed))))
            }
            ("done", _) => {
                answers[last].bent = rest.split(',').filter_map(position).collect();
                answers.push(Answer::default());
                at = None;
            }
            _ => {}
        }
    }
    ensure!(at.is_some() || !careful || answers.len() > 1, "the drivers stop before their first input");
    let crash = (answers.len() <= orders.len()).then_some(at);
    answers.truncate(orders.len());
    Ok((answers, crash))
}

/// As `crucible_drivers` reads it.
fn encode(orders: &[Order], careful: bool) -> Vec<u8> {
    let (mut numbers, mut cases, mut jobs) = (std::collections::HashMap::new(), Vec::new(), Vec::new());
    for order in orders {
        [order.choice, order.enough, order.reserve, order.samples.len()]
            .into_iter()
            .for_each(|number| push_number(&mut jobs, number));
        for sample in order.samples {
            let next = numbers.len();
            let number = *numbers.entry(std::ptr::from_ref(*sample)).or_insert_with(|| {
                let fuel = if order.choice == TRACE { MAX_HITS } else { sample.hits * 8 + 10_000 };
                [sample.case.probe, sample.blind, sample.needs_runtime.into(), fuel, sample.hits]
                    .into_iter()
                    .for_each(|number| push_number(&mut cases, number));
                push_bytes(&mut cases, &sample.tape);
                push_bytes(&mut cases, sample.printed.as_bytes());
                next
            });
            push_number(&mut jobs, number);
        }
    }
    let mut input = Vec::new();
    [
        PATIENCE.as_millis() as usize,
        careful.into(),
        orders.first().map_or(0, |order| order.surroundings),
        numbers.len(),
    ]
    .into_iter()
    .for_each(|number| push_number(&mut input, number));
    input.extend(cases);
    push_number(&mut input, orders.len());
    [input, jobs].concat()
}

fn outcome(printed: &str) -> Outcome {
    let view =
        |text: &str| Some((usize::from(text.bytes().next()?.checked_sub(b'A')?), text.get(1..)?.to_owned()));
    match printed {
        "#declined" => Outcome::Declined,
        "#unmade" => Outcome::Unmade,
        "#panicked" => Outcome::Panicked,
        "#runaway" | "#effect m" => Outcome::Runaway,
        _ if let Some(letter) = printed.strip_prefix("#effect ") => {
            Outcome::Refused(Effect::of_letter(letter))
        }
        _ => Outcome::Seen(printed.split('\t').filter_map(view).collect()),
    }
}
