//! Finds the results that differ from run to run, which no test may expect.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use crate::search::api::calls::Chance;
use crate::search::api::types::ty::Ty;
use crate::search::effects::Effect;
use crate::search::hunt::execute::executor::Executor;
use crate::search::hunt::inputs::corpus::digest;
use crate::search::hunt::row::Claim;
use crate::search::hunt::sample::{Outcome, Sample};
use crate::search::plan::Plan;
use crate::search::plan::value::{Case, Value};

/// How many more runs an input gets once another of its probe has varied. Two items pass each by about even chance.
const MORE_RUNS: usize = 12;
/// The surroundings in which a minute passes between any two readings of a clock (see `effects.rs.in`).
const SLOW_MACHINE: usize = 3;

/// A view that varies on one input is not trusted on any other that makes the same calls and runs the same code. But
/// what a hash map's order or a slow machine does to it depends on the input alone. So it is still of use on those with
/// no ties, few items or a long time limit.
#[derive(Default)]
pub struct Variation {
    /// By probe and view.
    views: BTreeMap<(usize, usize), Varied>,
    /// By probe, the sites that all of its inputs reach.
    unavoidable: BTreeMap<usize, CommonSites>,
}

/// The sites that all of some inputs reach.
#[derive(Default)]
struct CommonSites(Option<BTreeSet<usize>>);

impl CommonSites {
    fn add(&mut self, sample: &Sample) {
        let all = self.0.get_or_insert_with(|| sample.sites.iter().map(|(site, _)| *site).collect());
        all.retain(|site| sample.reaches(*site));
    }

    fn all(&self, holds: impl Fn(usize) -> bool) -> bool {
        self.0.iter().flatten().copied().all(holds)
    }

    fn has(&self, site: usize) -> bool {
        self.0.as_ref().is_none_or(|all| all.contains(&site))
    }
}

/// What is known of one view.
#[derive(Default)]
struct Varied {
    /// The digests of the inputs on which only its order varied.
    reordered: HashSet<u64>,
    /// The digests of those on which it is another on a slow machine.
    timed: HashSet<u64>,
    /// For each input on which more did, the makers that may be to blame.
    suspects: BTreeSet<BTreeSet<usize>>,
    /// The sites common to all inputs on which more than the order varied. The cause lies on the way to them.
    sites: CommonSites,
    /// No input can avoid the cause, so the drivers no longer look at it.
    is_given_up: bool,
}

impl Variation {
    pub fn note_sites(&mut self, sample: &Sample) {
        if matches!(sample.outcome, Outcome::Seen(_)) {
            self.unavoidable.entry(sample.case.probe).or_default().add(sample);
        }
    }

    /// Runs inputs again in other processes, each time with another clock, time zone, environment and hash seed.
    pub fn look_for(&mut self, executor: &mut Executor, samples: &[&Sample], times: usize) -> Result<()> {
        self.compare(executor, samples, &Vec::from_iter(1..=times))?;
        let doubtful = Vec::from_iter(samples.iter().copied().filter(|sample| self.is_doubtful(sample)));
        self.compare(executor, &doubtful, &Vec::from_iter((times + 1..).take(MORE_RUNS)))
    }

    fn compare(
        &mut self,
        executor: &mut Executor,
        samples: &[&Sample],
        surroundings: &[usize],
    ) -> Result<()> {
        let cases = samples.iter().rev().map(|sample| sample.case.clone()).collect();
        let again = executor.originals_in(surroundings, cases)?;
        let runs =
            surroundings.iter().flat_map(|number| samples.iter().rev().map(move |first| (*number, first)));
        for ((surroundings, first), second) in runs.zip(again) {
            // A busy machine can make one run look like a hang.
            if matches!(second.outcome, Outcome::Crashed | Outcome::Skipped | Outcome::Refused(Effect::Waits))
            {
                continue;
            }
            let probe = first.case.probe;
            for view in 0..executor.plan.probes[probe].views.len() {
                let [a, b] = [first, &second].map(|sample| sample.outcome.text(Claim::View(view)));
                if a == b {
                    continue;
                }
                let varied = self.views.entry((probe, view)).or_default();
                if surroundings == SLOW_MACHINE {
                    varied.timed.insert(digest(&first.case));
                    continue;
                } else if a.zip(b).is_some_and(|(a, b)| is_reordering(a, b))
                    || varies_only_by_hash_order(&first.case, executor.plan)
                {
                    varied.reordered.insert(digest(&first.case));
                    continue;
                }
                varied.suspects.insert(code_called_by(&first.case, executor.plan));
                varied.sites.add(first);
                let unavoidable = self.unavoidable.entry(probe).or_default();
                varied.is_given_up |= varied.suspects.contains(&BTreeSet::new())
                    && varied.sites.all(|site| unavoidable.has(site));
                executor.ignored_views[probe] |= usize::from(varied.is_given_up) << view;
            }
        }
        Ok(())
    }

    /// Whether a view of its probe that the drivers still look at has varied on some input.
    pub fn is_doubtful(&self, sample: &Sample) -> bool {
        let probe = sample.case.probe;
        self.views.range((probe, 0)..(probe + 1, 0)).any(|(_, varied)| !varied.is_given_up)
    }

    /// Whether a test that asserts this fails on a mutant with this outcome, and not by chance.
    pub fn tells_apart(&self, sample: &Sample, claim: Claim, mutant: &Outcome, plan: &Plan) -> bool {
        sample.tells_apart(claim, mutant, plan) && !self.may_explain(sample, claim, mutant, plan)
    }

    /// Whether chance may be all that tells a mutant's outcome from the original's.
    pub fn may_explain(&self, sample: &Sample, claim: Claim, mutant: &Outcome, plan: &Plan) -> bool {
        let Claim::View(view) = claim else { return false };
        self.views.get(&(sample.case.probe, view)).is_some_and(
            |Varied { reordered, timed, suspects, sites, .. }| {
                let (called, texts) =
                    (code_called_by(&sample.case, plan), sample.outcome.text(claim).zip(mutant.text(claim)));
                (suspects.iter().any(|suspects| suspects.is_subset(&called))
                    && sites.all(|site| sample.reaches(site)))
                    || [reordered, timed].iter().any(|inputs| inputs.contains(&digest(&sample.case)))
                    || (!reordered.is_empty() && texts.is_some_and(|(a, b)| is_reordering(a, b)))
            },
        )
    }
}

/// The makers of an input that run the crate's code or another's.
fn code_called_by(case: &Case, plan: &Plan) -> BTreeSet<usize> {
    let makers = case.nodes(plan).into_iter().filter_map(|(_, kind, value)| match value {
        Value::Made(maker, _) => Some((*maker, &plan.kinds[kind].ty)),
        _ => None,
    });
    let runs_code = |(maker, ty): &(usize, &Ty)| {
        plan.makers[*maker].call.function.is_some() || matches!(ty, Ty::Foreign(..))
    };
    makers.filter(runs_code).map(|(maker, _)| maker).collect()
}

fn varies_only_by_hash_order(case: &Case, plan: &Plan) -> bool {
    let calls = case.calls(plan);
    plan.probes[case.probe].template.is_none()
        && calls.iter().any(|call| call.chance == Chance::HashOrder)
        && calls.iter().all(|call| call.chance != Chance::Other && !call.is_foreign)
}

fn is_reordering(a: &str, b: &str) -> bool {
    let sorted = |text: &str| {
        let mut bytes = text.as_bytes().to_vec();
        bytes.sort_unstable();
        bytes
    };
    // Numbers that a clock or a counter gives have the same digits often enough.
    a.len() == b.len() && sorted(a) == sorted(b) && numbers(a) == numbers(b)
}

fn numbers(text: &str) -> Vec<&str> {
    let mut all =
        Vec::from_iter(text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()));
    all.sort_unstable();
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_items_in_another_order_are_a_reordering() {
        assert!(is_reordering("a=1\nb=20\n", "b=20\na=1\n"));
        assert!(!is_reordering("a=1\nb=20\n", "a=1\nb=21\n"));
        assert!(!is_reordering("took 12 ms", "took 21 ms"));
    }
}
