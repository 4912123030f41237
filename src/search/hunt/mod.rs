//! Breeds inputs in generations, and tries each on the survivors whose site it reaches.
//!
//! Every choice follows from the seed and from counts, and not from the number of cores. Only [`DEADLINE`] looks at a clock.

pub mod execute;
pub mod inputs;
pub mod oracle;
pub mod reduce;
pub mod row;
pub mod sample;
mod target;
mod tiers;

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use execute::executor::{Executor, Job};
use execute::strikes::Strikes;
use inputs::breed::Breeder;
use inputs::corpus::Novelty;
use inputs::documents::Documents;
use inputs::lane::{Lane, WORK_PER_GENERATION};
use inputs::rng::Rng;
use inputs::scalars::Scalars;
use inputs::words::Words;
use inputs::{corpus, extremes, spoiled};
use oracle::Oracle;
use oracle::panics::Panics;
use reduce::refine::Refiner;
use row::Claim;
use sample::{Outcome, Sample, WORK_OF_A_HANG};
use target::Flaw;
pub use target::{Target, Unpinnable};
use tiers::Tier;

use super::api::items::index::Exposure;
use super::plan::Plan;
use super::plan::makers::written;
use super::plan::value::Case;

pub const STEPS: usize = 100;
const WORK_OF_A_LAUNCH: usize = 80_000;
/// Counts cannot see all that makes an input slow, such as a dependency's work. No generation begins after this,
/// and no pass of shrinking goes on for more than a third of it.
const DEADLINE: Duration = Duration::from_secs(90);
pub struct Hunt<'a> {
    pub plan: &'a Plan<'a>,
    pub executor: Executor<'a>,
    pub targets: Vec<Target>,
    pub panics: Panics,
    pub oracle: Oracle,
    /// How many different ones were tried.
    pub inputs: usize,
    /// The last generation found hardly any input that had not been tried.
    pub is_exhausted: bool,
    /// The literals of the module, and those of the whole package.
    words: [Words; 2],
    documents: Documents,
    /// The one that is being bred from, and the other.
    lane: Lane,
    resting: Lane,
    rng: Rng,
    /// Digests of the inputs, each with the target that it was bred for, and each by itself.
    seen: HashSet<u64>,
    strikes: Strikes,
}

impl<'a> Hunt<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        executor: Executor<'a>,
        targets: Vec<Target>,
        words: [Words; 2],
        documents: Documents,
        seed: u64,
    ) -> Self {
        Self {
            plan,
            executor,
            panics: Panics::default(),
            oracle: Oracle::default(),
            inputs: 0,
            is_exhausted: false,
            words,
            documents,
            lane: Lane::of_signatures(plan, targets.len()),
            resting: Lane::of_templates(plan, targets.len()),
            targets,
            rng: Rng::new(seed),
            seen: HashSet::new(),
            strikes: Strikes::default(),
        }
    }

    /// Tries at most this many inputs from signatures and half as many from templates, and fewer where they are
    /// dear to run. Calls `step` up to [`STEPS`] times.
    pub fn run(&mut self, inputs: usize, step: impl Fn()) -> Result<()> {
        let (mut tiers, mut age, mut done) = (Tier::schedule(self.plan).into_iter().peekable(), 0, 0);
        let deadline = Instant::now() + DEADLINE;
        // Even with every survivor found, some effort goes into panics and constants.
        while done < STEPS && (done < STEPS / 10 || self.targets.iter().any(Target::is_open)) {
            while let Some((_, tier)) = tiers.next_if(|(due, _)| {
                (*due <= done && age > 1)
                    || self.lane.probes.iter().all(|probe| self.plan.probes[*probe].views.is_empty())
            }) {
                let before = self.lane.probes.len();
                if tier == Tier::Templates {
                    self.vary_templates(inputs / 2, deadline)?
                } else {
                    self.lane.add_probes(tier.probes(self.plan, &self.targets))
                }
                age *= usize::from(self.lane.probes.len() == before);
            }
            if self.lane.probes.is_empty() || Instant::now() > deadline {
                break;
            }
            self.is_exhausted = self.generation(inputs, age)?;
            age += 1;
            let now = (self.lane.spent() * STEPS / inputs).min(STEPS);
            (std::mem::replace(&mut done, now)..now).for_each(|_| step());
        }
        // A survivor that needs a build of its own is tried on the templates too.
        if tiers.any(|(_, tier)| tier == Tier::Templates)
            && self.targets.iter().any(|target| target.slot.is_none())
        {
            self.vary_templates(inputs / 20, deadline)?;
        }
        for exposure in [Exposure::Public, Exposure::Crate, Exposure::Private] {
            self.fail_writers(exposure, inputs / 5, deadline)?;
        }
        self.try_spoiled(inputs / 25, deadline + DEADLINE / 9)?;
        self.try_extremes(inputs / 50, deadline)
    }

    /// These go to the survivors that have a witness too, since theirs is seldom as easy to read.
    fn try_spoiled(&mut self, inputs: usize, deadline: Instant) -> Result<()> {
        let witnesses = self.targets.iter().filter_map(|target| Some(&target.witnesses.first()?.1.case));
        let diverged = self.targets.iter().filter_map(|target| target.smallest_diverged.as_ref());
        let models = Vec::from_iter(witnesses.chain(diverged));
        let mut origins = spoiled::with_known_texts(&models, &self.words[1].texts, self.plan);
        origins.truncate(inputs);
        origins.extend(self.plan.seeds());
        origins.retain(|case| !self.strikes.has_crashed(case.probe));
        let mut cases = spoiled::cases(&self.executor.originals(origins)?, self.plan);
        cases.truncate(inputs);
        let ending = |at: &usize| self.targets[*at].slot.is_some() && !self.targets[*at].hangs();
        let targets = Vec::from_iter((0..self.targets.len()).filter(ending));
        for some in cases.chunks(300).take_while(|_| Instant::now() < deadline) {
            let safe = some.iter().filter(|case| !self.strikes.has_crashed(case.probe));
            self.judge_against(&targets, safe.map(|case| (case.clone(), None)).collect())?;
        }
        Ok(())
    }

    /// Such an input makes its call once for each write. So these get a lane of their own, and only the survivors
    /// that ignore an error.
    fn fail_writers(&mut self, exposure: Exposure, inputs: usize, deadline: Instant) -> Result<()> {
        let usual = std::mem::replace(&mut self.lane, Lane::of_failing_writers(self.plan));
        let functions = self.open_targets().into_iter().flat_map(|at| self.targets[at].functions.clone());
        self.lane.probes = tiers::with_failing_writers(self.plan, exposure, functions);
        if !self.lane.probes.is_empty() {
            self.breed_aside(Vec::new(), inputs, deadline)?;
        }
        self.lane = usual;
        Ok(())
    }

    /// Those that the current lane is to find a witness for.
    fn open_targets(&self) -> Vec<usize> {
        let is_open =
            |target: &Target| target.is_open() && (target.loses_an_error || !self.lane.fails_writers);
        (0..self.targets.len()).filter(|at| is_open(&self.targets[*at])).collect()
    }

    fn try_extremes(&mut self, inputs: usize, deadline: Instant) -> Result<()> {
        let diverged = self.targets.iter().filter_map(|target| target.smallest_diverged.as_ref());
        let witnesses = self.targets.iter().filter_map(|target| Some(&target.witnesses.first()?.1.case));
        let of_signatures = witnesses.filter(|case| self.plan.probes[case.probe].template.is_none());
        let at_limits = Vec::from_iter(diverged.chain(of_signatures));
        let mut cases = extremes::cases(&at_limits, &self.words[1].texts, self.plan);
        cases.truncate(inputs);
        // A few at a time, since a function that takes such a number for a count is given no more.
        for some in cases.chunks(100).take_while(|_| Instant::now() < deadline) {
            let safe = some.iter().filter(|case| !self.strikes.has_crashed(case.probe));
            self.judge(safe.map(|case| (case.clone(), None)).collect())?;
        }
        Ok(())
    }

    /// Returns whether it found hardly any input that had not been tried.
    fn generation(&mut self, inputs: usize, age: usize) -> Result<bool> {
        let count = self.lane.begin_generation().min(inputs - self.lane.bred).min(inputs.div_ceil(8));
        let cases = self.breed(count, age);
        let is_exhausted = cases.len() * 10 < count;
        self.judge(cases)?;
        self.lane.bred += count;
        Ok(is_exhausted)
    }

    /// Runs each template as its author wrote it, and breeds from those that reach the module.
    fn vary_templates(&mut self, inputs: usize, deadline: Instant) -> Result<()> {
        let samples = self.executor.originals(self.plan.seeds().collect())?;
        let is_of_use =
            |sample: &Sample| matches!(sample.outcome, Outcome::Seen(_)) && !sample.sites.is_empty();
        let cases: Vec<_> = samples.into_iter().filter(is_of_use).map(|sample| (sample.case, None)).collect();
        std::mem::swap(&mut self.lane, &mut self.resting);
        self.lane.probes.extend(cases.iter().map(|(case, _)| case.probe));
        self.lane.probes.dedup();
        self.breed_aside(cases, inputs, deadline)?;
        std::mem::swap(&mut self.lane, &mut self.resting);
        Ok(())
    }

    /// Spends `inputs` on a lane other than that of the signatures, starting from `seeds`.
    fn breed_aside(
        &mut self,
        seeds: Vec<(Case, Option<usize>)>,
        inputs: usize,
        deadline: Instant,
    ) -> Result<()> {
        let diverged: Vec<_> =
            self.targets.iter_mut().map(|target| std::mem::take(&mut target.diverged)).collect();
        self.judge(seeds)?;
        for age in 1.. {
            let has_own_builds =
                !self.lane.fails_writers && self.targets.iter().any(|target| target.slot.is_none());
            if (self.open_targets().is_empty() && !has_own_builds)
                || self.lane.probes.is_empty()
                || self.lane.spent() >= inputs
                || Instant::now() > deadline
                || self.generation(inputs, age)?
            {
                break;
            }
        }
        self.targets.iter_mut().zip(diverged).for_each(|(target, diverged)| target.diverged = diverged);
        Ok(())
    }

    /// For turning the witnesses into rows, once the hunt has run.
    pub fn refiner(&mut self) -> Refiner<'_, 'a> {
        Refiner {
            plan: self.plan,
            executor: &mut self.executor,
            targets: &mut self.targets,
            oracle: &mut self.oracle,
            lanes: [&self.lane, &self.resting],
        }
    }

    /// Whether an input has run any of a function's code.
    pub fn was_entered(&self, function: usize) -> bool {
        self.executor
            .sites_in(function)
            .any(|site| [&self.lane, &self.resting].iter().any(|lane| lane.corpus.has_reached(site)))
    }

    /// New inputs, each with the target that it was bred for.
    fn breed(&mut self, count: usize, age: usize) -> Vec<(Case, Option<usize>)> {
        let open = self.open_targets();
        let (mut cases, [module, package]) = (Vec::new(), &self.words);
        let sites = self.executor.program.slots.values().map(|slot| slot.site).max().unwrap_or(0);
        let fresh_share = [100, 100, 50, 30].get(age).copied().unwrap_or(15);
        let is_local = |probe: &usize| {
            let probe = &self.plan.probes[*probe];
            probe.call.function.is_some() && !self.plan.is_remote(&probe.call)
        };
        let local = Vec::from_iter(self.lane.probes.iter().copied().filter(is_local));
        for _ in 0..count * 3 {
            let aim = self.rng.pick(&open).copied().filter(|_| self.rng.percent(75));
            let target = aim.map(|target| &self.targets[target]);
            let site = target
                .and_then(|target| target.slot)
                .map_or_else(|| self.rng.below(sites + 1), |slot| slot.site);
            let diverged =
                target.and_then(|target| self.rng.pick(&target.diverged)).filter(|_| self.rng.percent(50));
            let parent = diverged
                .or_else(|| Some(&self.lane.corpus.near(site, &mut self.rng)?.case))
                .filter(|_| !self.rng.percent(fresh_share));
            let probes = if !local.is_empty() && self.rng.percent(50) { &local } else { &self.lane.probes };
            let Some(probe) = self.lane.next_of(probes, &mut self.rng) else { break };
            let [line, function] = target.map_or([module, module], |target| target.words.each_ref());
            let scalars = Scalars {
                rng: &mut self.rng,
                words: [line, function, module, package],
                outputs: &self.lane.corpus.outputs,
                documents: &self.documents,
            };
            let mut breeder = Breeder {
                plan: self.plan,
                scalars,
                accepted: &self.lane.corpus.accepted,
                probes: &self.lane.probes,
                strikes: &self.strikes,
                used: Vec::new(),
                is_writing: false,
            };
            let case = match parent {
                Some(parent) => breeder.child(parent),
                None => breeder.fresh(probe),
            };
            if !self.strikes.is_risky(&case, self.plan, &mut self.rng)
                && written::is_read(&case, self.plan)
                && self.seen.insert(corpus::digest(&(&case, aim)))
            {
                cases.push((case, aim));
            }
            if cases.len() == count {
                break;
            }
        }
        cases
    }

    fn judge(&mut self, cases: Vec<(Case, Option<usize>)>) -> Result<()> {
        self.judge_against(&self.open_targets(), cases)
    }

    fn judge_against(&mut self, open: &[usize], cases: Vec<(Case, Option<usize>)>) -> Result<()> {
        // An input may be bred again for another target, and counts only the first time.
        let digests = cases.iter().map(|(case, _)| corpus::digest(case));
        let new: HashSet<_> = digests.filter(|digest| self.seen.insert(*digest)).collect();
        self.inputs += new.len();
        let (cases, aims): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        let mut ranked = Vec::new();
        let samples = self.executor.originals(cases)?;
        let safe = self.lane.probes.iter().copied().filter(|probe| !self.strikes.has_crashed(*probe));
        for sample in self.executor.originals(self.panics.retrials(&samples, safe, &self.executor))? {
            self.note_trouble(&Rc::new(sample));
        }
        for (sample, aim) in samples.into_iter().map(Rc::new).zip(aims) {
            let novelty = self.lane.corpus.add(&sample, self.plan, &mut self.rng);
            self.note_trouble(&sample);
            self.oracle.variation.note_sites(&sample);
            if !sample.sites.is_empty() {
                self.oracle.broken_laws.note(&sample, self.plan);
            }
            self.lane.count_original(&sample);
            if matches!(&sample.outcome, Outcome::Seen(views) if !views.is_empty())
                || sample.allows(Claim::Panics, self.plan)
            {
                ranked.push((novelty, aim, sample));
            }
        }
        self.rng.shuffle(&mut ranked);

        let allowance = (WORK_PER_GENERATION / open.len().max(1)).max(30_000);
        let chosen: Vec<Vec<&Rc<Sample>>> = (open.iter())
            .map(|&target| {
                let mut reaching: Vec<_> =
                    ranked.iter().filter(|(.., sample)| self.targets[target].is_reached_by(sample)).collect();
                reaching.sort_by_key(
                    |(novelty, aim, _)| if *aim == Some(target) { Novelty::Feature } else { *novelty },
                );
                let mut spent = 0;
                let affordable = |sample: &&Rc<Sample>| {
                    let had_room = spent < allowance;
                    spent += sample.work();
                    had_room
                };
                reaching.into_iter().map(|(.., sample)| sample).take_while(affordable).collect()
            })
            .collect();
        let jobs = open.iter().zip(&chosen).map(|(target, samples)| Job {
            slot: self.targets[*target].slot,
            samples: samples.iter().map(|sample| &***sample).collect(),
            // Chance makes differences that do not count.
            enough: if samples.iter().any(|sample| self.oracle.variation.is_doubtful(sample)) {
                40
            } else {
                5
            },
        });
        let answers = self.executor.against(&jobs.collect::<Vec<_>>())?;

        let differing = answers.iter().zip(&chosen).flat_map(|(answer, samples)| {
            answer.differences.iter().map(|(at, outcome)| (&**samples[*at], outcome))
        });
        let mut distinct = HashSet::new();
        let doubtful = differing
            .filter(|(sample, outcome)| {
                !self.oracle.variation.is_doubtful(sample)
                    || !self.oracle.claims(sample, outcome, self.plan).is_empty()
            })
            .filter_map(|(sample, _)| distinct.insert(&sample.case).then_some(sample));
        let doubtful = Vec::from_iter(doubtful);
        self.oracle.variation.look_for(&mut self.executor, &doubtful, 4)?;
        for ((&target, samples), answer) in open.iter().zip(&chosen).zip(answers) {
            let digests: HashSet<_> = samples.iter().map(|sample| corpus::digest(&sample.case)).collect();
            self.targets[target].tried += digests.intersection(&new).count();
            let launch = if self.executor.isolates && !samples.is_empty() { WORK_OF_A_LAUNCH } else { 0 };
            let hangs = answer.differences.iter().filter(|(_, outcome)| *outcome == Outcome::Crashed).count();
            self.lane.work += launch
                + hangs * 2 * WORK_OF_A_HANG
                + samples.iter().map(|sample| sample.work()).sum::<usize>();
            self.targets[target].patience += usize::from(!self.targets[target].witnesses.is_empty());
            answer
                .differences
                .iter()
                .for_each(|(at, outcome)| self.note_witness(target, samples[*at], outcome));
            let least = &mut self.targets[target].smallest_diverged;
            let diverged = answer.diverged.iter().map(|at| &samples[*at].case);
            let of_signatures = diverged.filter(|case| self.plan.probes[case.probe].template.is_none());
            *least = least.iter().chain(of_signatures).min_by_key(|case| case.size(self.plan)).cloned();
            for at in answer.diverged.iter().take(4) {
                corpus::keep(
                    &mut self.targets[target].diverged,
                    samples[*at].case.clone(),
                    12,
                    &mut self.rng,
                );
            }
        }
        Ok(())
    }

    fn note_trouble(&mut self, sample: &Rc<Sample>) {
        self.strikes.note(sample, self.plan);
        self.panics.note(sample, &self.executor);
        if let Outcome::Refused(effect) = sample.outcome {
            let reached = self
                .targets
                .iter_mut()
                .filter(|target| target.slot.is_some_and(|slot| sample.reaches(slot.site)));
            reached.for_each(|target| target.refused = Some(effect));
        }
    }

    fn note_witness(&mut self, target: usize, sample: &Rc<Sample>, mutant: &Outcome) {
        let (plan, claims) = (self.plan, self.oracle.claims(sample, mutant, self.plan));
        let flaw = match mutant {
            Outcome::Refused(_) => return,
            _ if claims.is_empty() && self.lane.fails_writers => return,
            _ if claims.is_empty() => {
                let (known, why) =
                    (&mut self.targets[target].unpinnable, self.oracle.why_not(sample, mutant, plan));
                return *known = Some(why).max(*known);
            }
            Outcome::Runaway => Flaw::Hangs,
            Outcome::Crashed => Flaw::Crashes,
            _ => Flaw::None,
        };
        let target = &mut self.targets[target];

        target.witnesses.push((flaw, Rc::clone(sample)));
        target.witnesses.sort_by_cached_key(|(flaw, sample)| (*flaw, sample.case.size(plan)));
        target.witnesses.dedup_by(|(_, a), (_, b)| a.case == b.case);
        target.witnesses.truncate(3);
    }
}
