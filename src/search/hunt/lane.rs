//! One population of inputs. Signatures and templates each have their own, so that neither crowds the other out.

use super::corpus::Corpus;
use crate::search::plan::Plan;

/// Work is counted in hits, about 20 ns each. This much may be spent for each input that is allowed.
pub const WORK_PER_INPUT: usize = 4000;

pub struct Lane {
    /// The probes in use.
    pub probes: Vec<usize>,
    pub corpus: Corpus,
    /// How many inputs were asked for, though a small function may not have that many.
    pub bred: usize,
    pub work: usize,
}

impl Lane {
    pub fn new(plan: &Plan) -> Self {
        Self { probes: Vec::new(), corpus: Corpus::new(plan), bred: 0, work: 0 }
    }

    /// In inputs of the usual cost.
    pub fn spent(&self) -> usize {
        self.bred.max(self.work / WORK_PER_INPUT)
    }
}
