//! What passes between the search and one process of its drivers.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::executor::Answer;
use crate::runner::TestRunner;
use crate::search::driver_program::DriverProgram;
use crate::search::effects::Effect;
use crate::search::hunt::sample::{MAX_HITS, Outcome, Panic, Sample};
use crate::search::plan::value::{push_bytes, push_number};

pub const TRACE: usize = u32::MAX as usize;
/// How long one call may take.
const PATIENCE: Duration = Duration::from_millis(500);

/// A job as the drivers take it.
pub struct Order<'a> {
    pub choice: usize,
    pub samples: &'a [&'a Sample],
    pub enough: usize,
    pub reserve: usize,
    /// 0 for the real clock, time zone and environment, and another number for each other choice of them.
    pub surroundings: usize,
}

/// What the drivers print of an input on the original.
pub struct Trace {
    pub hits: usize,
    pub system_calls: usize,
    pub allocations: usize,
    pub sites: String,
    pub panic: Option<Panic>,
    pub printed: String,
}

/// An answer for each order that was begun. If the last did not end: the input that it was at, where known.
pub fn launch(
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
        let (last, fields) = (answers.len() - 1, rest.splitn(7, '\x1e').collect::<Vec<_>>());
        let Some(order) = orders.get(last) else { break };
        let position = |text: &str| text.parse().ok().filter(|at| *at < order.samples.len());
        match (word, fields.as_slice()) {
            ("at", _) => at = position(rest),
            ("saw", [_, hits, system_calls, allocations, sites, panic, printed]) if order.choice == TRACE => {
                answers[last].traces.push(Trace {
                    hits: hits.parse()?,
                    system_calls: system_calls.parse()?,
                    allocations: allocations.parse()?,
                    sites: sites.to_string(),
                    panic: decode_panic(panic),
                    printed: printed.to_string(),
                });
            }
            ("saw", [at, .., printed]) => {
                answers[last].differences.extend(position(at).map(|at| (at, outcome(printed))))
            }
            ("done", _) => {
                answers[last].diverged = rest.split(',').filter_map(position).collect();
                answers.push(Answer::default());
                at = None;
            }
            _ => {}
        }
    }
    ensure!(
        at.is_some() || !careful || answers.len() > 1,
        "the search's program stops before its first input"
    );
    let crash = (answers.len() <= orders.len()).then_some(at);
    answers.truncate(orders.len());
    Ok((answers, crash))
}

/// As `crucible_drivers` reads it.
pub fn encode(orders: &[Order], careful: bool) -> Vec<u8> {
    let (mut numbers, mut cases, mut jobs) = (std::collections::HashMap::new(), Vec::new(), Vec::new());
    for order in orders {
        [order.choice, order.enough, order.reserve, order.samples.len()]
            .into_iter()
            .for_each(|number| push_number(&mut jobs, number));
        for sample in order.samples {
            let next = numbers.len();
            let number = *numbers.entry(std::ptr::from_ref(*sample)).or_insert_with(|| {
                let fuel = if order.choice == TRACE { MAX_HITS } else { sample.hits * 8 + 10_000 };
                [sample.case.probe, sample.ignored_views, sample.needs_runtime.into(), fuel, sample.hits]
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

/// The drivers print `site: message`, or nothing if there was no panic.
fn decode_panic(printed: &str) -> Option<Panic> {
    let (site, message) = printed.split_once(": ").unwrap_or((printed, ""));
    (!printed.is_empty()).then(|| Panic { site: site.to_owned(), message: message.to_owned() })
}

pub fn outcome(printed: &str) -> Outcome {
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
