//! Replaces the inputs of rows by better ones that still kill all that each row is there for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;

use super::polish::plainer;
use super::shrink::simpler;
use super::table;
use crate::search::hunt::execute::executor::{Executor, Job};
use crate::search::hunt::oracle::variation::Variation;
use crate::search::hunt::row::{Claim, Row};
use crate::search::hunt::sample::{Outcome, Sample};
use crate::search::hunt::{DEADLINE, Target};
use crate::search::plan::value::{Case, Value};

pub const ROUNDS: usize = 40;
/// How many other inputs of each sort a row tries in one round.
const WIDTH: usize = 24;
/// How often a candidate is run again, if others of its probe have varied.
const RERUNS: usize = 6;
/// The hits that one row may cost in one pass.
const WORK: usize = 14_000_000;

pub struct Shrinker<'h> {
    pub originals: &'h Executor<'h>,
    /// Runs inputs against the mutants. It differs from `originals` only for a survivor that has a build of its own.
    pub mutants: &'h Executor<'h>,
    pub targets: &'h [Target],
    pub variation: &'h Variation,
}

impl Shrinker<'_> {
    /// Makes each row as small as it can be.
    pub fn shrink(&self, rows: &mut [Row]) -> Result<()> {
        let plan = self.originals.plan;
        self.improve(rows, |Row { sample, claim, .. }| {
            match (&plan.probes[sample.case.probe].template, claim) {
                (Some(template), Claim::View(view)) => {
                    let all = template.with(&sample.case.args).simpler(*view).into_iter();
                    all.map(|args| Case { probe: sample.case.probe, args }).collect()
                }
                _ => simpler(&sample.case, plan),
            }
        })
    }

    /// Puts ordinary words and numbers where the smallest input has filler.
    pub fn polish(&self, rows: &mut [Row]) -> Result<()> {
        self.improve(rows, |row| plainer(&row.sample.case, self.originals.plan))
    }

    /// Gives the rows of one function the same values, wherever a row kills as much with those.
    pub fn align(&self, rows: &mut [Row]) -> Result<()> {
        let plan = self.originals.plan;
        let models = table::models(rows, plan);
        self.improve(rows, |Row { sample, .. }| {
            let model = models.get(&sample.case.probe);
            model.map(|model| table::nearer(&sample.case, model, plan)).unwrap_or_default()
        })
    }

    /// The rows with these arguments in the place of their own. None unless each still kills all that it did.
    pub fn with_arguments(&self, rows: &[Row], args: &[Value]) -> Result<Option<Vec<Row>>> {
        let (mut rows, mut work) = (rows.to_vec(), vec![0; rows.len()]);
        let cases = rows.iter().map(|row| Case { probe: row.sample.case.probe, args: args.to_vec() });
        let hopefuls = self.on_the_original(&rows, cases.enumerate().collect(), &mut work)?;
        if hopefuls.len() == rows.len() {
            self.take_the_first_that_kill(&mut rows, hopefuls, &mut work)?;
        }
        Ok(Some(rows).filter(|rows| rows.iter().all(|row| row.sample.case.args == args)))
    }

    /// `better` gives the inputs that a row would rather have, the best first.
    fn improve(&self, rows: &mut [Row], better: impl Fn(&Row) -> Vec<Case>) -> Result<()> {
        let mut tried: Vec<HashSet<Case>> = vec![HashSet::new(); rows.len()];
        let mut active: Vec<_> = (0..rows.len()).collect();
        let (mut work, began) = (vec![0; rows.len()], Instant::now());
        for _ in 0..ROUNDS {
            active.retain(|row| work[*row] < WORK && began.elapsed() < DEADLINE / 3);
            let mut candidates = Vec::new();
            active.retain(|&row| {
                let mut untried = better(&rows[row]);
                untried.retain(|case| !tried[row].contains(case));
                let had_any = !untried.is_empty();
                // The few that do without a call or an item matter most, and would be lost among the rest.
                let count = |case: &Case| case.nodes(self.originals.plan).len();
                let own = count(&rows[row].sample.case);
                let groups: (Vec<_>, Vec<_>) = untried.into_iter().partition(|case| count(case) < own);
                for group in [groups.0, groups.1] {
                    // Bold steps and timid ones alike.
                    for case in group.iter().step_by(group.len().div_ceil(WIDTH).max(1)) {
                        tried[row].insert(case.clone());
                        candidates.push((row, case.clone()));
                    }
                }
                had_any
            });
            let hopefuls = self.on_the_original(rows, candidates, &mut work)?;
            self.take_the_first_that_kill(rows, hopefuls, &mut work)?;
        }
        Ok(())
    }

    fn targets_of<'r>(&'r self, row: &'r Row) -> impl Iterator<Item = &'r Target> {
        self.targets.iter().filter(|target| row.kills.contains(&target.mutant))
    }

    /// For each row, those of its candidates that reach all its survivors and allow its assertion.
    fn on_the_original(
        &self,
        rows: &[Row],
        candidates: Vec<(usize, Case)>,
        work: &mut [usize],
    ) -> Result<BTreeMap<usize, Vec<Sample>>> {
        let (owners, cases): (Vec<_>, Vec<_>) = candidates.into_iter().unzip();
        let mut hopefuls = Vec::new();
        for (row, sample) in owners.into_iter().zip(self.originals.originals(cases)?) {
            let targets = || self.targets_of(&rows[row]);
            work[row] += sample.work() * if sample.outcome == Outcome::Crashed { 4 } else { 1 };
            if targets().all(|target| target.is_reached_by(&sample))
                && sample.allows(rows[row].claim, self.originals.plan)
            {
                work[row] +=
                    sample.work() * targets().map(|it| if it.hangs() { 8 } else { 1 }).sum::<usize>();
                hopefuls.push((row, sample));
            }
        }
        // A simpler input may vary where the row's own does not, as a tie does in a hash map.
        let doubtful =
            Vec::from_iter(hopefuls.iter().filter(|(_, sample)| self.variation.is_doubtful(sample)));
        let cases = doubtful.iter().map(|(_, sample)| sample.case.clone()).collect();
        let again = self.originals.originals_in(&Vec::from_iter(1..=RERUNS), cases)?;
        let varies = |((row, first), second): &(&&(usize, Sample), Sample)| {
            first.outcome.text(rows[*row].claim) != second.outcome.text(rows[*row].claim)
        };
        let varying = doubtful.iter().cycle().zip(again).filter(varies);
        let varying = HashSet::<_>::from_iter(varying.map(|((row, _), sample)| (*row, sample.case)));
        let mut steady: BTreeMap<usize, Vec<Sample>> = BTreeMap::new();
        for (row, sample) in hopefuls {
            if !varying.contains(&(row, sample.case.clone())) {
                steady.entry(row).or_default().push(sample);
            }
        }
        Ok(steady)
    }

    fn take_the_first_that_kill(
        &self,
        rows: &mut [Row],
        hopefuls: BTreeMap<usize, Vec<Sample>>,
        work: &mut [usize],
    ) -> Result<()> {
        let plan = self.originals.plan;
        let pairs = hopefuls.keys().flat_map(|row| self.targets_of(&rows[*row]).map(|target| (*row, target)));
        let pairs = Vec::from_iter(pairs);
        let job = |(row, target): &(usize, &Target)| Job {
            slot: target.slot,
            samples: hopefuls[row].iter().collect(),
            enough: usize::MAX,
        };
        let answers = self.mutants.against(&Vec::from_iter(pairs.iter().map(job)))?;
        let (mut kills, mut unbounded) = (BTreeMap::<_, usize>::new(), BTreeSet::new());
        for ((row, target), answer) in pairs.iter().zip(answers) {
            for (at, outcome) in answer.differences {
                let (sample, claim) = (&hopefuls[row][at], rows[*row].claim);
                // A mutant that takes its process down may cost a wait.
                work[*row] += usize::from(outcome == Outcome::Crashed) * WORK / 2;
                *kills.entry((*row, at)).or_default() += usize::from(
                    (target.hangs() || outcome.ends())
                        && self.variation.tells_apart(sample, claim, &outcome, plan),
                );
                unbounded.extend(sample.needs_bound(claim, &outcome, plan).then_some((*row, at)));
            }
        }
        for (row, samples) in hopefuls {
            let kills_all = |at: &usize| kills.get(&(row, *at)) == Some(&rows[row].kills.len());
            if let Some((at, sample)) = samples.into_iter().enumerate().find(|(at, _)| kills_all(at)) {
                (rows[row].sample, rows[row].needs_bound) = (Rc::new(sample), unbounded.contains(&(row, at)));
            }
        }
        Ok(())
    }
}
