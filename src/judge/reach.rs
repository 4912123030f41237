//! Which tests reach which mutants, with no mutant judged.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::baseline::{self, Coverage};
use super::compile::Withdrawal;
use super::{Engine, before_any_build};
use crate::build::Profile;
use crate::mutate::switch::Switched;
use crate::mutate::{MutantRef, MutantSet};
use crate::runner::{TestId, Testbed};

pub struct Reach<'a> {
    set: &'a MutantSet,
    switched: Switched,
    coverage: Coverage,
}

impl<'a> Reach<'a> {
    /// Fails unless the whole suite passes, since a test that fails stops short of what it would reach.
    pub fn trace(testbed: &mut Testbed, set: &'a MutantSet) -> Result<Self> {
        let withdrawal = Withdrawal::new(before_any_build(set, Engine::Auto).1);
        let baseline = baseline::establish(testbed, set, withdrawal, Profile::Quick, None)?;
        ensure!(baseline.green.broken.is_empty(), "the tests of a member do not pass");
        let coverage = baseline.coverage.context("no test can be traced")?;
        Ok(Self { set, switched: baseline.build.switched, coverage })
    }

    /// The tests that reach any mutant. One with no name is a program that cannot be split into tests.
    pub fn tests(&self) -> impl Iterator<Item = &TestId> {
        self.coverage.units.iter().filter(|unit| !unit.trace.sites.is_empty()).map(|unit| &unit.id)
    }

    /// A mutant that cannot be traced goes with the rest of its function, or else of its file.
    pub fn of(&self, tests: &BTreeSet<&TestId>) -> Vec<MutantRef> {
        let (set, slots) = (self.set, &self.switched.slots);
        let units = self.coverage.units.iter().filter(|unit| tests.contains(&unit.id));
        let sites = BTreeSet::from_iter(units.flat_map(|unit| &unit.trace.sites));
        let function = |mutant: &MutantRef| (mutant.module, set[*mutant].item.span.start);
        let traced = BTreeSet::from_iter(slots.keys().map(function));
        let reached = slots.iter().filter(|(_, slot)| sites.contains(&slot.site));
        let reached = BTreeSet::from_iter(reached.map(|(mutant, _)| function(mutant)));
        let is_reached = |mutant: &MutantRef| match slots.get(mutant) {
            Some(slot) => sites.contains(&slot.site),
            None if traced.contains(&function(mutant)) => reached.contains(&function(mutant)),
            None => {
                let in_file = (mutant.module, 0)..(mutant.module + 1, 0);
                reached.range(in_file.clone()).next().is_some() || traced.range(in_file).next().is_none()
            }
        };
        set.refs().filter(is_reached).collect()
    }
}
