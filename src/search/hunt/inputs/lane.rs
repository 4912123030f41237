//! One population of inputs. Signatures, templates and failing writers each have their own, so that none crowds another out.

use super::corpus::Corpus;
use super::rng::Rng;
use crate::search::hunt::sample::Sample;
use crate::search::plan::Plan;

/// Work is counted in hits, about 20 ns each. This much may be spent for each input that is allowed.
const WORK_PER_INPUT: usize = 4000;
/// Each input is tried on every survivor that it reaches. So with more than these, up to three times the work is allowed.
const USUAL_SURVIVORS: usize = 150;
const WORK_OF_BREEDING: usize = 600;
/// The number of inputs in a generation.
const SMALLEST_GENERATION: usize = 40;
const LARGEST_GENERATION: usize = 1500;
/// For the inputs on the original, and as much again for the survivors.
pub const WORK_PER_GENERATION: usize = LARGEST_GENERATION * WORK_PER_INPUT;

pub struct Lane {
    /// The probes in use.
    pub probes: Vec<usize>,
    /// The writers of its probes fail.
    pub fails_writers: bool,
    pub corpus: Corpus,
    /// How many inputs were asked for, though a small function may not have that many.
    pub bred: usize,
    pub work: usize,
    work_per_input: usize,
    /// For each probe, the work that its inputs took on the original.
    work_by_probe: Vec<usize>,
    /// Since the last generation began: how many inputs ran on the original, and the work that went into those.
    originals: (usize, usize),
}

impl Lane {
    /// These mostly take less time than their work says, so even few survivors get twice the usual.
    pub fn of_signatures(plan: &Plan, survivors: usize) -> Self {
        Self::of_templates(plan, survivors.max(2 * USUAL_SURVIVORS))
    }

    pub fn of_failing_writers(plan: &Plan) -> Self {
        Self { fails_writers: true, ..Self::of_signatures(plan, 0) }
    }

    pub fn of_templates(plan: &Plan, survivors: usize) -> Self {
        let work_per_input =
            WORK_PER_INPUT * survivors.clamp(USUAL_SURVIVORS, 3 * USUAL_SURVIVORS) / USUAL_SURVIVORS;
        Self {
            work_per_input,
            work_by_probe: vec![0; plan.probes.len()],
            probes: Vec::new(),
            fails_writers: false,
            corpus: Corpus::new(plan),
            bred: 0,
            work: 0,
            originals: (0, 0),
        }
    }

    pub fn count_original(&mut self, sample: &Sample) {
        let work = WORK_OF_BREEDING + 2 * sample.work();
        self.work += work;
        self.work_by_probe[sample.case.probe] += work;
        // A hang is no guide to the next input.
        if sample.outcome.ends() {
            self.originals = (self.originals.0 + 1, self.originals.1 + work);
        }
    }

    /// One of these, likelier the less work it has had. So a call through a socket does not crowd out a plain one.
    pub fn next_of(&self, probes: &[usize], rng: &mut Rng) -> Option<usize> {
        let drawn = (0..3).filter_map(|_| rng.pick(probes).copied());
        drawn.min_by_key(|probe| self.work_by_probe[*probe])
    }

    /// How many inputs to breed next, by the cost of the last ones. Of those that use files or sockets, a large
    /// generation would leave no effort for trying them on the survivors, or for breeding from the best.
    pub fn begin_generation(&mut self) -> usize {
        let (count, work) = std::mem::take(&mut self.originals);
        let affordable = (WORK_PER_GENERATION * count).checked_div(work).unwrap_or(SMALLEST_GENERATION);
        affordable.clamp(SMALLEST_GENERATION, LARGEST_GENERATION)
    }

    /// What the new probes cost is not known, so the next generation is a small one.
    pub fn add_probes(&mut self, probes: Vec<usize>) {
        if !probes.is_empty() {
            self.originals = (0, 0);
        }
        self.probes.extend(probes);
    }

    /// In inputs of the usual cost.
    pub fn spent(&self) -> usize {
        self.bred.max(self.work / self.work_per_input)
    }
}
