//! The order in which probes come into use: the most public first.

use std::collections::HashSet;

use super::{STEPS, Target};
use crate::search::api::items::index::Exposure;
use crate::search::plan::{Plan, Probe};

/// A function that its callers give fewer inputs than this is called by itself.
const FEW_INPUTS: usize = 100;

/// A group of probes.
#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    /// The module's public functions.
    Local,
    /// The rest of the public API.
    Remote,
    Templates,
    Below(Exposure),
}

impl Tier {
    /// All of them in order, each with the step of the search at which it is due.
    pub fn schedule(plan: &Plan) -> [(usize, Self); 5] {
        // The public API has half of the effort to itself, or a quarter if none of it is in the module.
        let is_internal = Tier::Local.public_probes(plan).all(|id| plan.probes[id].call.function.is_none());
        let for_the_api = if is_internal { STEPS / 4 } else { STEPS / 2 };
        let mut tiers = [
            (0, Tier::Local),
            (STEPS / 5, Tier::Remote),
            (for_the_api, Tier::Templates),
            (for_the_api, Tier::Below(Exposure::Crate)),
            (STEPS * 3 / 4, Tier::Below(Exposure::Private)),
        ];
        // Where tests have helpers to call the code with, the maintainer's own way of using them goes first.
        if plan.uses_helpers() {
            tiers[..3].rotate_right(1);
        }
        tiers
    }

    /// Below the public API, only the probes that lead to functions which few inputs have reached.
    pub fn probes(self, plan: &Plan, targets: &[Target]) -> Vec<usize> {
        let Tier::Below(exposure) = self else { return self.public_probes(plan).collect() };
        let is_served = |target: &&Target| target.tried >= FEW_INPUTS && exposure == Exposure::Private;
        let served: Vec<_> = targets.iter().filter(is_served).flat_map(|target| &target.functions).collect();
        let unreached = (targets.iter().filter(|target| target.witnesses.is_empty()))
            .flat_map(|target| &target.functions)
            .filter(|function| !served.contains(function));
        let leads: HashSet<_> = plan.api.leading_to(unreached.copied()).collect();
        let owners: HashSet<_> =
            leads.iter().filter_map(|function| plan.api.index.functions[*function].owner_name()).collect();
        let is_wanted = |id: &usize| {
            let probe = &plan.probes[*id];
            let leads_there = |function: usize| {
                leads.contains(&function)
                    || plan.api.index.functions[function]
                        .owner_name()
                        .is_some_and(|name| exposure == Exposure::Crate && owners.contains(&name))
            };
            probe.exposure == Some(exposure)
                && !probe.call.has_failing_writer()
                && !leads.is_empty()
                && probe.call.function.is_none_or(leads_there)
        };
        (0..plan.probes.len()).filter(is_wanted).collect()
    }

    fn public_probes(self, plan: &Plan) -> impl Iterator<Item = usize> {
        (0..plan.probes.len()).filter(move |id| {
            let probe = &plan.probes[*id];
            probe.exposure == Some(Exposure::Public)
                && probe.template.is_none()
                && !probe.call.has_failing_writer()
                && plan.is_remote(&probe.call) == (self == Tier::Remote)
        })
    }
}

/// The probes of this exposure whose writer fails, and that lead to one of these functions.
pub fn with_failing_writers(
    plan: &Plan,
    exposure: Exposure,
    functions: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let leads: HashSet<_> = plan.api.leading_to(functions).collect();
    let is_wanted = |id: &usize| {
        let Probe { call, exposure: own, .. } = &plan.probes[*id];
        *own == Some(exposure)
            && call.has_failing_writer()
            && call.function.is_some_and(|it| leads.contains(&it))
    };
    (0..plan.probes.len()).filter(is_wanted).collect()
}
