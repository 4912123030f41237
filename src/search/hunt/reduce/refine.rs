//! Turns the witnesses into a few small rows.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;

use super::shrink::inner_calls;
use super::shrinker::Shrinker;
use super::{credit, shared, table};
use crate::search::hunt::execute::executor::{Executor, Job, RESERVE};
use crate::search::hunt::inputs::lane::Lane;
use crate::search::hunt::oracle::Oracle;
use crate::search::hunt::row::{Claim, Row, cover};
use crate::search::hunt::sample::Sample;
use crate::search::hunt::{Flaw, Target, Unpinnable};
use crate::search::plan::Plan;
use crate::search::plan::value::Case;
use crate::search::plan::views::view::Subject;

/// How often an input is run again to see whether its results vary.
const RERUNS: usize = 12;
/// How many calls of a survivor's own function are tried beside its witnesses.
const DIRECT_CALLS: usize = 2;
/// How many survivors may get a row to themselves, since the one that they share is too large for a test.
const MAX_SINGLED_OUT: usize = 30;

pub struct Refiner<'h, 'a> {
    pub(in crate::search::hunt) plan: &'a Plan<'a>,
    pub(in crate::search::hunt) executor: &'h mut Executor<'a>,
    pub(in crate::search::hunt) targets: &'h mut [Target],
    pub(in crate::search::hunt) oracle: &'h mut Oracle,
    /// The lane of inputs made from signatures, and the lane of inputs made from templates.
    pub(in crate::search::hunt) lanes: [&'h Lane; 2],
}

impl Refiner<'_, '_> {
    /// `is_fit` says whether a maintainer would take a row.
    pub fn rows(&mut self, is_fit: &dyn Fn(&Row) -> bool) -> Result<Vec<Row>> {
        let plan = self.plan;
        let witnesses: BTreeSet<_> = self
            .targets
            .iter()
            .flat_map(|target| &target.witnesses)
            .map(|(_, sample)| sample.case.clone())
            .chain(self.direct_calls())
            .collect();
        // Before shrinking, the size of a row says little.
        let is_readable = |row: &Row| row.is_readable(plan);
        let mut rows = self.covering(witnesses, &is_readable)?;
        rows = self.covering(self.with_siblings(&rows), &is_readable)?;
        let large: Vec<_> = rows.iter().map(|row| row.sample.case.clone()).collect();
        self.shrink(&mut rows)?;
        self.acquit_the_slow(&rows)?;
        // The large ones fill in for a small one that turns out to vary, and those that do are shrunk in turn.
        rows = self.covering(self.with_siblings(&rows).into_iter().chain(large).collect(), is_fit)?;
        let unfit = rows.iter().filter(|row| row.kills.len() > 1 && !is_fit(row));
        let singles =
            unfit.flat_map(|row| row.kills.iter().map(|kill| Row { kills: [*kill].into(), ..row.clone() }));
        rows.extend(Vec::from_iter(singles.take(MAX_SINGLED_OUT)));
        self.shrink(&mut rows)?;
        rows = self.covering(self.with_siblings(&rows), is_fit)?;
        rows = self.improved(rows, |refiner, rows| {
            let (before, shrinker) = (rows.to_vec(), refiner.shrinker(refiner.executor));
            shrinker.polish(rows)?;
            shrinker.align(rows)?;
            // Words are longer than filler.
            rows.iter_mut().zip(before).filter(|(new, _)| !is_fit(new)).for_each(|(new, old)| *new = old);
            Ok(())
        })?;
        rows = self.improved(rows, |refiner, rows| {
            shared::unite(&refiner.shrinker(refiner.executor), rows, is_fit)
        })?;
        let more = self.other_variants(&rows)?;
        Ok([rows, more].concat())
    }

    fn other_variants(&mut self, rows: &[Row]) -> Result<Vec<Row>> {
        let wanted = table::other_variants(rows, self.plan);
        let samples = self.executor.originals(wanted.keys().cloned().collect())?;
        self.oracle.variation.look_for(self.executor, &Vec::from_iter(&samples), RERUNS)?;
        let row = |sample: Sample| Row {
            claim: wanted[&sample.case],
            sample: Rc::new(sample),
            kills: BTreeSet::new(),
            needs_bound: false,
        };
        Ok(samples
            .into_iter()
            .map(row)
            .filter(|row| row.claim != Claim::Panics && self.oracle.allows(row, self.plan))
            .collect())
    }

    /// A mutant that ends on its smallest witness when given far more fuel is only slow.
    fn acquit_the_slow(&mut self, rows: &[Row]) -> Result<()> {
        let suspects: Vec<_> = (self.targets.iter().enumerate())
            .filter(|(_, target)| target.flaw() == Some(Flaw::Hangs))
            .filter_map(|(at, target)| {
                Some((at, rows.iter().find(|row| row.kills.contains(&target.mutant))?))
            })
            .collect();
        let jobs: Vec<_> = suspects
            .iter()
            .map(|(at, row)| Job { slot: self.targets[*at].slot, samples: vec![&row.sample], enough: 1 })
            .collect();
        for ((at, _), answer) in suspects.iter().zip(self.executor.against_with(&jobs, RESERVE)?) {
            if answer.differences.is_empty() {
                self.targets[*at].witnesses.clear();
            }
        }
        Ok(())
    }

    /// Each row's arguments for each probe that takes the same, so that rows gather in few tables.
    fn with_siblings(&self, rows: &[Row]) -> BTreeSet<Case> {
        let probes = &self.plan.probes;
        let siblings = |row: &Row| {
            let case = &row.sample.case;
            let is_in_use = |probe: &&usize| rows.iter().any(|row| row.sample.case.probe == **probe);
            let same = self.lanes[0]
                .probes
                .iter()
                .filter(is_in_use)
                .filter(|probe| probes[**probe].args == probes[case.probe].args)
                .filter(|_| probes[case.probe].template.is_none());
            // A row that looks at its receiver through a getter may not need its own call.
            let lens = row
                .view(self.plan)
                .filter(|view| view.subject == Subject::Argument(0))
                .map(|view| &view.lens);
            let is_the_getter = |probe: &&usize| {
                lens.is_some_and(|lens| lens.contains(&probes[**probe].call.code))
                    && probes[**probe].args == probes[case.probe].args[..1]
            };
            let getters = self.lanes[0].probes.iter().filter(is_the_getter);
            // A getter can be asked in the test of the call that makes its value.
            let call = &probes[case.probe].call;
            let makers = if call.is_getter() { inner_calls(case, self.plan) } else { Vec::new() };
            let makes_the_value = |inner: &Case| {
                inner.args == case.args[0].children()
                    && (call.is_getter_of_a_loan() || is_in_use(&&inner.probe))
            };
            same.take(8)
                .map(|probe| Case { probe: *probe, args: case.args.clone() })
                .chain(getters.map(|probe| Case { probe: *probe, args: case.args[..1].to_vec() }))
                .chain(makers.into_iter().filter(makes_the_value))
                .chain([case.clone()])
                .collect::<Vec<_>>()
        };
        rows.iter().flat_map(siblings).collect()
    }

    fn covering(&mut self, cases: BTreeSet<Case>, is_fit: &dyn Fn(&Row) -> bool) -> Result<Vec<Row>> {
        self.oracle.check_laws(self.executor, cases.iter())?;
        let samples = self.executor.originals(Vec::from_iter(cases))?;
        self.oracle.variation.look_for(self.executor, &Vec::from_iter(&samples), RERUNS)?;
        let samples: Vec<_> = self
            .executor
            .originals(samples.into_iter().map(|sample| sample.case).collect())?
            .into_iter()
            .map(Rc::new)
            .collect();

        let found: Vec<_> = self.targets.iter().filter(|target| !target.witnesses.is_empty()).collect();
        let fitting = |target: &Target| -> Vec<usize> {
            let is_own = |sample: &Sample| target.witnesses.iter().any(|(_, own)| own.case == sample.case);
            let fits = |at: &usize| {
                target.is_reached_by(&samples[*at])
                    && (target.flaw() != Some(Flaw::Crashes) || is_own(&samples[*at]))
            };
            let mut fitting: Vec<_> = (0..samples.len()).filter(fits).collect();
            // A crash ends a job, so its own witnesses go first.
            fitting.sort_by_cached_key(|at| (!is_own(&samples[*at]), samples[*at].case.size(self.plan)));
            fitting
        };
        let tried: Vec<_> = found.iter().map(|target| fitting(target)).collect();
        let job = |(target, tried): (&&Target, &Vec<usize>)| Job {
            slot: target.slot,
            samples: tried.iter().map(|at| &*samples[*at]).collect(),
            enough: if target.hangs() { 12 } else { usize::MAX },
        };
        let answers = self.executor.against(&found.iter().zip(&tried).map(job).collect::<Vec<_>>())?;

        let mut kills = BTreeMap::<_, BTreeSet<_>>::new();
        let mut unbounded = BTreeSet::new();
        let mut allowed: BTreeMap<usize, Vec<Claim>> = BTreeMap::new();
        for ((target, tried), answer) in found.iter().zip(&tried).zip(answers) {
            for (at, outcome) in
                answer.differences.iter().filter(|(_, outcome)| target.hangs() || outcome.ends())
            {
                let sample = &samples[tried[*at]];
                let claims =
                    allowed.entry(tried[*at]).or_insert_with(|| self.oracle.all_claims(sample, self.plan));
                for claim in claims
                    .iter()
                    .filter(|claim| self.oracle.variation.tells_apart(sample, **claim, outcome, self.plan))
                {
                    kills.entry((tried[*at], *claim)).or_default().insert(target.mutant);
                    unbounded.extend(
                        sample.needs_bound(*claim, outcome, self.plan).then_some((tried[*at], *claim)),
                    );
                }
            }
        }
        let row = |((at, claim), kills)| Row {
            sample: Rc::clone(&samples[at]),
            claim,
            kills,
            needs_bound: unbounded.contains(&(at, claim)),
        };
        let mut rows = Vec::from_iter(kills.into_iter().map(row));
        credit::to_the_nearest_rows(&mut rows, &found, self.plan, is_fit);
        Ok(cover(rows, self.plan, is_fit))
    }

    /// For each survivor with a witness, the smallest inputs that reach it by calling its own function. A variant of
    /// the maintainer's test needs no such rival, and a getter is asked of the call that makes its value.
    fn direct_calls(&self) -> BTreeSet<Case> {
        let mut kept = self.lanes[0].corpus.all();
        kept.sort_by_cached_key(|sample| sample.case.size(self.plan));
        let mut cases = BTreeSet::new();
        let probe = |case: &Case| &self.plan.probes[case.probe];
        let is_from_a_signature = |target: &&Target| {
            target.witnesses.first().is_some_and(|(_, sample)| probe(&sample.case).template.is_none())
        };
        for target in self.targets.iter().filter(is_from_a_signature) {
            let is_direct = |case: &Case| {
                credit::calls_directly(case, target, self.plan) && !probe(case).call.is_getter()
            };
            let reaching =
                kept.iter().filter(|sample| is_direct(&sample.case) && target.is_reached_by(sample));
            cases.extend(reaching.take(DIRECT_CALLS).map(|sample| sample.case.clone()));
            let inner = target.witnesses.iter().flat_map(|(_, sample)| inner_calls(&sample.case, self.plan));
            cases.extend(inner.filter(is_direct));
        }
        cases
    }

    fn shrinker<'h>(&'h self, mutants: &'h Executor<'h>) -> Shrinker<'h> {
        Shrinker {
            originals: self.executor,
            mutants,
            targets: self.targets,
            variation: &self.oracle.variation,
        }
    }

    /// The new inputs count as witnesses from then on.
    fn shrink(&mut self, rows: &mut [Row]) -> Result<()> {
        self.shrinker(self.executor).shrink(rows)?;
        for target in self.targets.iter_mut() {
            let own = rows.iter().filter(|row| row.kills.contains(&target.mutant));
            let flaw = target.flaw();
            target.witnesses.extend(own.filter_map(|row| Some((flaw?, Rc::clone(&row.sample)))));
        }
        Ok(())
    }

    /// Applies `improve` to the rows. A row keeps its old form if the oracle rejects the new one, and is dropped if
    /// it rejects both. Rows that end up with the same input and claim are merged.
    fn improved(
        &mut self,
        rows: Vec<Row>,
        improve: impl FnOnce(&Self, &mut [Row]) -> Result<()>,
    ) -> Result<Vec<Row>> {
        let mut better = rows.clone();
        improve(self, &mut better)?;
        let samples = Vec::from_iter(better.iter().chain(&rows).map(|row| &*row.sample));
        self.oracle.check_laws(self.executor, samples.iter().map(|sample| &sample.case))?;
        self.oracle.variation.look_for(self.executor, &samples, RERUNS)?;
        let sound =
            |(new, old): (Row, Row)| [new, old].into_iter().find(|row| self.oracle.allows(row, self.plan));
        let mut all: Vec<Row> = Vec::new();
        for row in better.into_iter().zip(rows).filter_map(sound) {
            match all
                .iter_mut()
                .find(|other| (&other.sample.case, other.claim) == (&row.sample.case, row.claim))
            {
                Some(same) => {
                    same.kills.extend(row.kills);
                    same.needs_bound |= row.needs_bound;
                }
                None => all.push(row),
            }
        }
        Ok(all)
    }

    /// Tries the rows, and then all that the search has kept, on a program that was built with one mutant in it.
    pub fn try_built(&mut self, target: usize, executor: &Executor, rows: &mut Vec<Row>) -> Result<()> {
        let mut kept = self.lanes.map(|lane| lane.corpus.all()).concat();
        kept.sort_by_cached_key(|sample| sample.case.size(self.plan));
        let samples: Vec<_> =
            rows.iter().map(|row| Rc::clone(&row.sample)).chain(kept).take(50_000).collect();
        let mutant = self.targets[target].mutant;
        let job = |samples: Vec<_>| Job { slot: None, samples, enough: 200 };
        let mut answer = executor.against(&[job(samples.iter().map(Rc::as_ref).collect())])?.remove(0);
        let own = &mut self.targets[target];
        own.gives_no_result = answer.differences.iter().any(|(_, outcome)| !outcome.ends());
        own.unpinnable = answer.differences.first().map(|_| Unpinnable::Varies);
        // A difference counts if it is the same each time, which one of hash order is not.
        let again = (0..8).map(|_| job(answer.differences.iter().map(|(at, _)| &*samples[*at]).collect()));
        let again = executor.against(&again.collect::<Vec<_>>())?;
        let mut position = 0..;
        answer.differences.retain(|(_, outcome)| {
            let repeated = (position.next().unwrap_or(0), outcome.clone());
            outcome.ends() && again.iter().all(|again| again.differences.contains(&repeated))
        });
        let reasons =
            answer.differences.iter().map(|(at, it)| self.oracle.why_not(&samples[*at], it, self.plan));
        own.unpinnable = reasons.max().or(own.unpinnable);
        let known = answer.differences.iter().find(|(at, outcome)| {
            rows.get(*at).is_some_and(|row| row.sample.tells_apart(row.claim, outcome, self.plan))
        });
        let fresh = answer.differences.iter().flat_map(|(at, outcome)| {
            let row = |claim| Row {
                sample: Rc::clone(&samples[*at]),
                claim,
                kills: [mutant].into(),
                needs_bound: samples[*at].needs_bound(claim, outcome, self.plan),
            };
            self.oracle.claims(&samples[*at], outcome, self.plan).into_iter().map(row).collect::<Vec<_>>()
        });
        let cheapest = fresh.min_by_key(|row| row.cost(self.plan));
        match (known, cheapest) {
            (Some((at, _)), _) => drop(rows[*at].kills.insert(mutant)),
            (None, row) => rows.extend(self.improved(Vec::from_iter(row), |refiner, rows| {
                let shrinker = refiner.shrinker(executor);
                shrinker.shrink(rows).and_then(|()| shrinker.polish(rows))
            })?),
        }
        let functions = &self.targets[target].functions;
        let sites = Vec::from_iter(functions.iter().flat_map(|function| self.executor.sites_in(*function)));
        let reaches =
            |sample: &&Rc<Sample>| functions.is_empty() || sites.iter().any(|site| sample.reaches(*site));
        let tried: BTreeSet<_> = samples.iter().filter(reaches).map(|sample| &sample.case).collect();
        self.targets[target].tried = tried.len();
        Ok(())
    }
}
