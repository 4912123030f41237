//! The inputs on which the original panics though no docs say that it can.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;

use crate::project::Source;
use crate::search::api::items::index::Function;
use crate::search::hunt::execute::executor::Executor;
use crate::search::hunt::reduce::shrink::{inner_calls, simpler};
use crate::search::hunt::reduce::shrinker;
use crate::search::hunt::sample::{Outcome, Sample};
use crate::search::plan::Plan;
use crate::search::plan::value::Case;

const MAX_PANICS: usize = 10;

/// The smallest input for each place in the code.
#[derive(Default)]
pub struct Panics(BTreeMap<String, Rc<Sample>>);

impl Panics {
    pub fn note(&mut self, sample: &Rc<Sample>, executor: &Executor) {
        let plan = executor.plan;
        let is_better = || match self.0.get(sample.panic_site()) {
            Some(known) => sample.case.size(plan) < known.case.size(plan),
            None => self.0.len() < MAX_PANICS,
        };
        if sample.is_reportable_panic(plan) && is_the_modules(sample, executor) && is_better() {
            self.0.insert(sample.panic_site().to_owned(), Rc::clone(sample));
        }
    }

    /// A panic outside the module, say in `Duration::new`, is the module's only if one of its functions was the
    /// call. So this gives the inputs with which other calls met one to those of `probes` that are the module's.
    pub fn retrials(
        &self,
        samples: &[Sample],
        probes: impl Iterator<Item = usize>,
        executor: &Executor,
    ) -> Vec<Case> {
        let plan = executor.plan;
        let is_unexplained = |sample: &&Sample| {
            sample.is_reportable_panic(plan)
                && !is_the_modules(sample, executor)
                && !self.0.contains_key(sample.panic_site())
        };
        let is_own =
            |id: &usize| plan.probes[*id].template.is_none() && !plan.is_remote(&plan.probes[*id].call);
        let own = Vec::from_iter(probes.filter(is_own));
        let unexplained = samples.iter().filter(is_unexplained).take(MAX_PANICS);
        unexplained.flat_map(|sample| sample.case.moved_to(&own, plan)).collect()
    }

    /// Makes each input as simple as it can be and still panic at the same place.
    pub fn shrink(&mut self, executor: &Executor) -> Result<()> {
        let plan = executor.plan;
        for sample in self.0.values_mut() {
            for _ in 0..shrinker::ROUNDS * 2 {
                let cases = inner_calls(&sample.case, plan).into_iter().chain(simpler(&sample.case, plan));
                let is_same = |other: &Sample| {
                    other.panic_site() == sample.panic_site() && other.unannounced_panic(plan).is_some()
                };
                let others = executor.originals(cases.take(1000).collect())?;
                let Some(next) = others.into_iter().find(is_same) else { break };
                *sample = Rc::new(next);
            }
        }
        Ok(())
    }

    /// One for each cause. A call that corrupts a value makes many others panic in the same words, and so does a
    /// function that unwraps on several lines.
    pub fn causes(&self, plan: &Plan, module: &Source) -> Vec<&Sample> {
        let mut seen = BTreeSet::new();
        let is_new = |sample: &&Sample| {
            let words = sample.panic_message().replace(|c: char| c.is_ascii_digit(), "");
            let line = sample.panic_site().split_once(&format!("{}:", module.path));
            let line = line.and_then(|(_, rest)| rest.split(':').next()?.parse::<usize>().ok());
            let holds_it = |function: &Function| {
                let lines =
                    function.span.as_ref().map(|span| module.line(span.start)..=module.line(span.end));
                lines.zip(line).is_some_and(|(lines, line)| lines.contains(&line))
            };
            let by_step = sample.case.steps(plan).next().map(|last| last.function);
            let unwraps = words.contains("::unwrap()");
            let function = by_step
                .or_else(|| plan.api.index.functions.iter().position(holds_it).filter(|_| unwraps).map(Some));
            function.is_none_or(|function| seen.insert((function, words)))
        };
        self.0.values().map(Rc::as_ref).filter(is_new).collect()
    }
}

/// Another module's panics are not this run's business.
fn is_the_modules(sample: &Sample, executor: &Executor) -> bool {
    let plan = executor.plan;
    (sample.outcome != Outcome::Unmade && !plan.is_remote(&plan.probes[sample.case.probe].call))
        || sample.panic_site().contains(&executor.trials.module().source.path)
}
