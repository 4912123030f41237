//! The stages that follow the baseline: the switched mutants are judged, and then those that need a build of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::baseline::{Baseline, Coverage};
use super::by_switch::{self, Shared, Task};
use super::compile::viability;
use super::stored::{Evidence, Hint, Recalled, Recorder, Store};
use super::{Judgement, Rebuilder, Verdict, Verdicts, kills_per_test};
use crate::build::Profile;
use crate::mutate::switch::Slot;
use crate::mutate::{ExitFinder, MutantRef, MutantSet};
use crate::runner::{Excluded, Patience, ProgramId, TargetId, Testbed};
use crate::sys;

/// Where a build takes less, one for a mutant that seems to hang is cheaper than counting its hits for long.
const QUICK_BUILD: Duration = Duration::from_secs(3);

pub struct Stages<'a> {
    pub set: &'a MutantSet,
    pub store: &'a Store<'a>,
    pub recorder: &'a Recorder,
    pub profile: Profile,
    pub wants_tallies: bool,
}

type Stored = BTreeMap<MutantRef, Recalled>;

impl Stages<'_> {
    pub fn run(
        &self,
        testbed: &mut Testbed,
        baseline: &mut Baseline,
        open: &[MutantRef],
    ) -> Result<Judgement> {
        let mut judgement = Judgement { broken: baseline.green.broken.clone(), ..Judgement::default() };
        let mut stored = self.store.recall(&baseline.build.switched);
        let mut due = open.to_vec();
        while !due.is_empty() {
            self.by_switch(testbed, baseline, &due, &mut stored, &mut judgement)?;
            let known = testbed.exclusions.0.len();
            let (switched, rest): (Vec<_>, Vec<_>) =
                due.iter().partition(|mutant| judgement.verdicts.contains_key(mutant));
            self.by_rebuild(testbed, baseline, &rest, &mut stored, &mut judgement)?;
            // The builds have a control of their own. A test that it catches out may have killed switched mutants too.
            let caught_out = &testbed.exclusions.0[known..];
            let is_void = |mutant: &MutantRef| {
                let killer = judgement.verdicts[mutant].killed_by.as_deref();
                killer.is_some_and(|killer| Excluded::objection_to(killer, caught_out).is_some())
            };
            due = switched.into_iter().filter(is_void).collect();
            for mutant in &due {
                judgement.verdicts.remove(mutant);
                judgement.reused.remove(mutant);
            }
        }
        let Baseline { build, coverage, .. } = baseline;
        if let Some(coverage) = coverage {
            if self.wants_tallies {
                judgement.tallies =
                    kills_per_test::tally(testbed, self.set, build, coverage, &judgement.verdicts)?;
            }
            judgement.widths = build.withdrawal.widths.clone();
            judgement.widths.retain(|mutant, _| build.switched.slots.contains_key(mutant));
        }
        judgement.excluded = testbed.exclusions.0.clone();
        Ok(judgement)
    }

    /// Gives no verdict for a mutant that only the whole suite can judge.
    fn by_switch(
        &self,
        testbed: &mut Testbed,
        Baseline { green, build, coverage, .. }: &mut Baseline,
        due: &[MutantRef],
        stored: &mut Stored,
        judgement: &mut Judgement,
    ) -> Result<()> {
        let Some(coverage) = coverage else { return Ok(()) };
        let (&Self { set, recorder, profile, .. }, slots) = (self, &build.switched.slots);
        let patience = if green.build_time < QUICK_BUILD { Patience::Short } else { Patience::Full };
        let switched = due.iter().filter_map(|mutant| Some((*mutant, *slots.get(mutant)?)));
        let tasks = self.tasks(switched, coverage, patience, stored);
        let own_builds =
            due.iter().filter(|mutant| !slots.contains_key(mutant) && !stored.contains_key(mutant));
        // An incremental build takes roughly a fifth of the first.
        let afterwards = (green.build_time / 5 + green.cost.time) * own_builds.clone().count() as u32;
        let shared = Shared { set, profile, built: &build.built };
        let (mut verdicts, mut reused) =
            by_switch::judge(testbed, &shared, coverage, tasks, recorder, afterwards)?;

        let doubts = verdicts.keys().chain(own_builds).copied();
        let doubts = doubts.filter(|mutant| viability::is_in_doubt(set, &build.withdrawal, *mutant));
        for (mutant, verdict) in viability::unviable_among(testbed, set, profile, doubts.collect())? {
            let evidence = match slots.contains_key(&mutant) {
                true => Evidence::WholeTree,
                false => whole_suite(testbed),
            };
            recorder.record(mutant, &verdict, evidence);
            reused.remove(&mutant);
            verdicts.insert(mutant, verdict);
        }
        judgement.verdicts.extend(verdicts);
        judgement.reused.extend(reused);
        Ok(())
    }

    fn by_rebuild(
        &self,
        testbed: &mut Testbed,
        baseline: &Baseline,
        due: &[MutantRef],
        stored: &mut Stored,
        judgement: &mut Judgement,
    ) -> Result<()> {
        let evidence = whole_suite(testbed);
        let stored = due.iter().filter_map(|mutant| Some((*mutant, stored.remove(mutant)?)));
        let holding = stored.filter(|(_, stored)| stored.evidence == evidence);
        let stored = Verdicts::from_iter(holding.map(|(mutant, stored)| (mutant, stored.verdict)));
        let record = |mutant, verdict: &Verdict| self.recorder.record(mutant, verdict, evidence.clone());
        let rebuilder = Rebuilder { set: self.set, green: &baseline.green, profile: self.profile };
        let rebuilt = rebuilder.judge(testbed, due, stored.clone(), record)?;
        let unchanged = stored.iter().filter(|(mutant, verdict)| rebuilt[*mutant] == **verdict);
        judgement.reused.extend(unchanged.map(|(mutant, _)| *mutant));
        judgement.verdicts.extend(rebuilt);
        Ok(())
    }

    /// Makes the tasks for these mutants. Mutants known to hang come first, so that the others are judged meanwhile.
    fn tasks(
        &self,
        slots: impl Iterator<Item = (MutantRef, Slot)>,
        coverage: &Coverage,
        patience: Patience,
        recalled: &mut Stored,
    ) -> Vec<Task> {
        let (hints, mut exits) = (self.store.hints(), ExitFinder::new(&self.set.workspace));
        let mut may_exit = |mutant: MutantRef, slot: Slot| {
            let programs = BTreeSet::from_iter(coverage.reaching(slot.site).map(|unit| unit.program));
            programs.into_iter().any(|program| {
                let ProgramId { package, target } = &coverage.programs[program].0.id.program;
                let binary = if let TargetId::Bin(name) = target { Some(name.as_str()) } else { None };
                exits.may_exit(package, binary, &self.set.modules[mutant.module].in_crate.file)
            })
        };
        let task = |(mutant, slot): (MutantRef, _)| Task {
            mutant,
            slot,
            patience,
            home: self.set.modules[mutant.module].home_of_unit_tests().map(str::to_owned),
            may_exit: may_exit(mutant, slot),
            hint: if let Some(Hint::Killer(test)) = hints.get(&self.set[mutant].id) {
                Some(test.clone())
            } else {
                None
            },
            recalled: recalled
                .extract_if(mutant..=mutant, |_, stored| {
                    !matches!(stored.evidence, Evidence::WholeSuite { .. })
                })
                .next()
                .map(|(_, stored)| stored),
        };
        let mut tasks: Vec<_> = slots.map(task).collect();
        tasks.sort_by_key(|task| !matches!(hints.get(&self.set[task.mutant].id), Some(Hint::Hangs)));
        tasks
    }
}

/// What a verdict from a mutant's own build rests on.
fn whole_suite(testbed: &Testbed) -> Evidence {
    Evidence::WholeSuite { excluded: sys::fingerprint(format!("{:?}", testbed.exclusions.0)) }
}
