//! Decides which of the original's results a test may expect: none that varies, and none that a broken law disputes.

pub mod broken_laws;
pub mod panics;
pub mod variation;

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;

use super::Unpinnable;
use super::execute::executor::Executor;
use super::reduce::shrink::inner_calls;
use super::row::{Claim, Row};
use super::sample::{Outcome, Sample};
use crate::search::plan::Plan;
use crate::search::plan::value::Case;
use crate::search::plan::views::view::View;
use broken_laws::BrokenLaws;
use variation::Variation;

#[derive(Default)]
pub struct Oracle {
    pub variation: Variation,
    pub broken_laws: BrokenLaws,
}

impl Oracle {
    /// What a test may assert of this input, and would fail on under a mutant with this outcome.
    pub fn claims(&self, sample: &Sample, mutant: &Outcome, plan: &Plan) -> Vec<Claim> {
        if self.broken_laws.dispute(sample, plan) {
            return Vec::new();
        }
        let mut claims = sample.claims_against(mutant, plan);
        claims.retain(|claim| !self.variation.may_explain(sample, *claim, mutant, plan));
        claims
    }

    /// Why a mutant's other outcome allows no claim.
    pub fn why_not(&self, sample: &Sample, mutant: &Outcome, plan: &Plan) -> Unpinnable {
        let views = (0..plan.probes[sample.case.probe].views.len()).map(Claim::View);
        let mut differing =
            views.filter(|claim| sample.outcome.text(*claim) != mutant.text(*claim)).peekable();
        let is_chance = differing.peek().is_some()
            && differing.all(|claim| self.variation.may_explain(sample, claim, mutant, plan));
        if is_chance { Unpinnable::Varies } else { Unpinnable::Unfit }
    }

    /// All that a test may assert of this input.
    pub fn all_claims(&self, sample: &Sample, plan: &Plan) -> Vec<Claim> {
        self.claims(sample, &Outcome::Seen(Vec::new()), plan)
    }

    pub fn allows(&self, row: &Row, plan: &Plan) -> bool {
        self.all_claims(&row.sample, plan).contains(&row.claim)
    }

    /// An input may be made of a value that breaks a law, which only a call of its own would show.
    pub fn check_laws<'c>(
        &mut self,
        executor: &Executor,
        cases: impl Iterator<Item = &'c Case>,
    ) -> Result<()> {
        let plan = executor.plan;
        let has_a_law = |probe: &usize| {
            plan.probes[*probe].exposure.is_some()
                && plan.probes[*probe].views.iter().any(View::is_a_binding_law)
        };
        let laws = Vec::from_iter((0..plan.probes.len()).filter(has_a_law));
        let mut inner = BTreeSet::new();
        for case in cases.filter(|_| !laws.is_empty()) {
            inner.extend(inner_calls(case, plan).into_iter().filter(|call| laws.contains(&call.probe)));
            let on_the_same =
                laws.iter().filter(|probe| plan.probes[**probe].args == plan.probes[case.probe].args);
            inner.extend(on_the_same.map(|probe| Case { probe: *probe, args: case.args.clone() }));
        }
        for sample in executor.originals(Vec::from_iter(inner))? {
            self.broken_laws.note(&Rc::new(sample), plan);
        }
        Ok(())
    }
}
