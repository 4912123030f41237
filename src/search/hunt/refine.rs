//! Turns the witnesses into a few small rows.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;

use super::executor::{Executor, Job, Outcome, RESERVE, Sample};
use super::row::{Claim, Row, cover};
use super::shrink::{inner_calls, simpler};
use super::{DEADLINE, Flaw, Hunt, Target};
use crate::search::plan::value::{Case, Value};

const MAX_VARIANTS: usize = 6;
const SHRINK_ROUNDS: usize = 40;
/// How many simpler inputs a row tries in one round.
const SHRINK_WIDTH: usize = 30;
/// The hits that shrinking one row may cost.
const SHRINK_WORK: usize = 14_000_000;

impl Hunt<'_> {
    pub fn rows(&mut self) -> Result<Vec<Row>> {
        let witnesses: BTreeSet<_> = self
            .targets
            .iter()
            .flat_map(|target| &target.witnesses)
            .map(|(_, sample)| sample.case.clone())
            .collect();
        let mut rows = self.covering(witnesses)?;
        rows = self.covering(self.with_siblings(&rows))?;
        let large: Vec<_> = rows.iter().map(|row| row.sample.case.clone()).collect();
        self.shrink(&mut rows)?;
        self.acquit_the_slow(&rows)?;
        // The large ones fill in for a small one that turns out to vary, and those that do are shrunk in turn.
        rows = self.covering(self.with_siblings(&rows).into_iter().chain(large).collect())?;
        self.shrink(&mut rows)?;
        rows = self.covering(self.with_siblings(&rows))?;
        let more = self.other_variants(&rows)?;
        Ok([rows, more].concat())
    }

    /// Where a row asks something of one variant of a small enum, the same of the others. They kill no survivor,
    /// but a reader would miss them, and they guard the rest of that `match`.
    fn other_variants(&mut self, rows: &[Row]) -> Result<Vec<Row>> {
        let (plan, mut wanted) = (self.plan, BTreeMap::new());
        for Row { sample, claim, .. } in rows {
            let (probe, [Value::Made(own, fields)]) =
                (&plan.probes[sample.case.probe], &sample.case.args[..])
            else {
                continue;
            };
            let variants = Vec::from_iter(
                plan.kinds[probe.args[0]]
                    .makers
                    .iter()
                    .filter(|maker| plan.makers[**maker].variant().is_some()),
            );
            if !variants.contains(&own) || variants.len() > MAX_VARIANTS {
                continue;
            }
            let has_row = |maker: &usize| {
                let mut alike = rows.iter().filter(|row| row.sample.case.probe == sample.case.probe);
                alike.any(|row| matches!(&row.sample.case.args[0], Value::Made(other, _) if other == maker))
            };
            for maker in variants.into_iter().filter(|maker| !has_row(maker)) {
                let args = &plan.makers[*maker].args;
                let fields = if args.is_empty() {
                    Some(Vec::new())
                } else {
                    (*args == plan.makers[*own].args).then(|| fields.clone())
                };
                wanted.extend(fields.map(|fields| {
                    (Case { probe: sample.case.probe, args: vec![Value::Made(*maker, fields)] }, *claim)
                }));
            }
        }
        let samples = self.executor.originals(wanted.keys().cloned().collect())?;
        self.blind_varying_views(samples.iter().collect(), 12)?;
        let row = |sample: Sample| {
            let claim = wanted[&sample.case];
            let is_allowed =
                claim != Claim::Panics && self.claims(&sample, &Outcome::Seen(Vec::new())).contains(&claim);
            is_allowed.then(|| Row {
                sample: Rc::new(sample),
                claim,
                kills: BTreeSet::new(),
                needs_bound: false,
            })
        };
        Ok(samples.into_iter().filter_map(row).collect())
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
            let same = self
                .lane
                .probes
                .iter()
                .filter(is_in_use)
                .filter(|probe| probes[**probe].args == probes[case.probe].args)
                .filter(|_| probes[case.probe].template.is_none());
            same.take(8)
                .map(|probe| Case { probe: *probe, args: case.args.clone() })
                .chain([case.clone()])
                .collect::<Vec<_>>()
        };
        rows.iter().flat_map(siblings).collect()
    }

    fn covering(&mut self, cases: BTreeSet<Case>) -> Result<Vec<Row>> {
        let samples = self.executor.originals(Vec::from_iter(cases))?;
        self.blind_varying_views(samples.iter().collect(), 12)?;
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

        let mut kills: BTreeMap<(usize, Claim), BTreeSet<usize>> = BTreeMap::new();
        let mut unbounded = BTreeSet::new();
        let mut allowed: BTreeMap<usize, Vec<Claim>> = BTreeMap::new();
        for ((target, tried), answer) in found.iter().zip(&tried).zip(answers) {
            for (at, outcome) in
                answer.differences.iter().filter(|(_, outcome)| target.hangs() || ends(outcome))
            {
                let sample = &samples[tried[*at]];
                let claims = allowed
                    .entry(tried[*at])
                    .or_insert_with(|| self.claims(sample, &Outcome::Seen(Vec::new())));
                for claim in claims.iter().filter(|claim| sample.tells_apart(**claim, outcome, self.plan)) {
                    kills.entry((tried[*at], *claim)).or_default().insert(target.mutant);
                    unbounded.extend(
                        sample.needs_bound(*claim, outcome, self.plan).then_some((tried[*at], *claim)),
                    );
                }
            }
        }
        Ok(cover(
            kills
                .into_iter()
                .map(|((at, claim), kills)| Row {
                    sample: Rc::clone(&samples[at]),
                    claim,
                    kills,
                    needs_bound: unbounded.contains(&(at, claim)),
                })
                .collect(),
            self.plan,
        ))
    }

    /// Makes each row as simple as it can be and still kill all that it is there for.
    fn shrink(&mut self, rows: &mut [Row]) -> Result<()> {
        let target = |mutant: &usize| self.targets.iter().find(|target| target.mutant == *mutant);
        let mut tried: Vec<HashSet<Case>> = vec![HashSet::new(); rows.len()];
        let mut active: Vec<_> = (0..rows.len()).collect();
        let (mut work, began) = (vec![0; rows.len()], Instant::now());
        for _ in 0..SHRINK_ROUNDS {
            active.retain(|row| work[*row] < SHRINK_WORK && began.elapsed() < DEADLINE / 3);
            let mut owners = Vec::new();
            let mut cases = Vec::new();
            active.retain(|&row| {
                let Row { sample, claim, .. } = &rows[row];
                let mut untried = match (&self.plan.probes[sample.case.probe].template, claim) {
                    (Some(template), Claim::View(view)) => {
                        let all = template.simpler(&sample.case.args, *view).into_iter();
                        all.map(|args| Case { probe: sample.case.probe, args }).collect()
                    }
                    _ => simpler(&sample.case, self.plan),
                };
                untried.retain(|case| !tried[row].contains(case));
                // Bold steps and timid ones alike.
                let chosen = untried.iter().step_by(untried.len().div_ceil(SHRINK_WIDTH).max(1));
                cases.extend(chosen.inspect(|case| _ = tried[row].insert((*case).clone())).cloned());
                let had = owners.len();
                owners.resize(cases.len(), row);
                owners.len() > had
            });
            let mut hopefuls: BTreeMap<usize, Vec<Sample>> = BTreeMap::new();
            for (row, sample) in owners.into_iter().zip(self.executor.originals(cases)?) {
                let reaches_all =
                    rows[row].kills.iter().filter_map(target).all(|target| target.is_reached_by(&sample));
                work[row] += sample.work() * if sample.outcome == Outcome::Crashed { 4 } else { 1 };
                if reaches_all && sample.allows(rows[row].claim, self.plan) {
                    work[row] += rows[row]
                        .kills
                        .iter()
                        .filter_map(target)
                        .map(|target| sample.work() * if target.hangs() { 8 } else { 1 })
                        .sum::<usize>();
                    hopefuls.entry(row).or_default().push(sample);
                }
            }
            let pairs: Vec<_> = hopefuls
                .keys()
                .flat_map(|row| rows[*row].kills.iter().filter_map(target).map(|target| (*row, target)))
                .collect();
            let jobs: Vec<_> = pairs
                .iter()
                .map(|(row, target)| Job {
                    slot: target.slot,
                    samples: hopefuls[row].iter().collect(),
                    enough: usize::MAX,
                })
                .collect();
            let mut kills: BTreeMap<(usize, usize), usize> = BTreeMap::new();
            for ((row, target), answer) in pairs.iter().zip(self.executor.against(&jobs)?) {
                for (at, outcome) in answer.differences {
                    // A mutant that takes its process down may cost a wait.
                    work[*row] += usize::from(outcome == Outcome::Crashed) * SHRINK_WORK / 2;
                    *kills.entry((*row, at)).or_default() += usize::from(
                        (target.hangs() || ends(&outcome))
                            && hopefuls[row][at].tells_apart(rows[*row].claim, &outcome, self.plan),
                    );
                }
            }
            for (row, samples) in hopefuls {
                let best = samples
                    .into_iter()
                    .enumerate()
                    .find(|(at, _)| kills.get(&(row, *at)) == Some(&rows[row].kills.len()));
                if let Some((_, sample)) = best {
                    rows[row].sample = Rc::new(sample);
                }
            }
        }
        for target in &mut self.targets {
            let own = rows.iter().find(|row| row.kills.contains(&target.mutant)).zip(target.flaw());
            target.witnesses.extend(own.map(|(row, flaw)| (flaw, Rc::clone(&row.sample))));
        }
        Ok(())
    }

    /// Makes each input that panics as simple as it can be and still panic at the same place.
    pub fn shrink_panics(&mut self) -> Result<()> {
        for sample in self.panics.values_mut() {
            for _ in 0..SHRINK_ROUNDS * 2 {
                let simpler = self.executor.originals(
                    inner_calls(&sample.case, self.plan)
                        .into_iter()
                        .chain(simpler(&sample.case, self.plan))
                        .take(1000)
                        .collect(),
                )?;
                let same = |other: &Sample| {
                    other.panic_site() == sample.panic_site() && other.unannounced_panic(self.plan).is_some()
                };
                let Some(next) = simpler.into_iter().find(same) else { break };
                *sample = Rc::new(next);
            }
        }
        Ok(())
    }

    /// Tries the rows, and then all that the search has kept, on a program that was built with one mutant in it.
    pub fn try_built(&mut self, target: usize, executor: &Executor, rows: &mut Vec<Row>) -> Result<()> {
        let mut kept = [self.lane.corpus.all(), self.resting.corpus.all()].concat();
        kept.sort_by_cached_key(|sample| sample.case.size(self.plan));
        let samples: Vec<_> =
            rows.iter().map(|row| Rc::clone(&row.sample)).chain(kept).take(50_000).collect();
        let mutant = self.targets[target].mutant;
        let job = |samples: Vec<_>| Job { slot: None, samples, enough: 200 };
        let mut answer = executor.against(&[job(samples.iter().map(Rc::as_ref).collect())])?.remove(0);
        let own = &mut self.targets[target];
        own.gives_no_result = answer.differences.iter().any(|(_, outcome)| !ends(outcome));
        own.differs_unpinnably = !answer.differences.is_empty();
        // A difference counts if it is the same each time, which one of hash order is not.
        let again = (0..8).map(|_| job(answer.differences.iter().map(|(at, _)| &*samples[*at]).collect()));
        let again = executor.against(&again.collect::<Vec<_>>())?;
        let mut position = 0..;
        answer.differences.retain(|(_, outcome)| {
            let repeated = (position.next().unwrap_or(0), outcome.clone());
            ends(outcome) && again.iter().all(|again| again.differences.contains(&repeated))
        });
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
            self.claims(&samples[*at], outcome).into_iter().map(row).collect::<Vec<_>>()
        });
        match (known, fresh.min_by_key(|row| row.cost(self.plan))) {
            (Some((at, _)), _) => drop(rows[*at].kills.insert(mutant)),
            (None, row) => rows.extend(row),
        }
        let functions = &self.targets[target].functions;
        let sites = Vec::from_iter(functions.iter().flat_map(|function| self.sites_in(*function)));
        let reaches =
            |sample: &&Rc<Sample>| functions.is_empty() || sites.iter().any(|site| sample.reaches(*site));
        let tried: BTreeSet<_> = samples.iter().filter(reaches).map(|sample| &sample.case).collect();
        self.targets[target].tried = tried.len();
        Ok(())
    }
}

fn ends(outcome: &Outcome) -> bool {
    !matches!(outcome, Outcome::Runaway | Outcome::Crashed | Outcome::Refused(_))
}
