//! What the search knows of one survivor.

use std::rc::Rc;

use super::inputs::words::Words;
use super::sample::Sample;
use crate::mutate::switch::Slot;
use crate::search::effects::Effect;
use crate::search::plan::value::Case;

/// A survivor under attack.
pub struct Target {
    pub mutant: usize,
    /// None for one that needs a build of its own.
    pub slot: Option<Slot>,
    /// Its hits are not counted, so any input may reach it.
    pub is_quiet: bool,
    /// It ignores an error, which a writer that fails may show.
    pub loses_an_error: bool,
    /// The literals on the mutant's line, and those in its function.
    pub words: [Words; 2],
    /// The functions that hold it.
    pub functions: Vec<usize>,
    /// How many different inputs that reach it were run under it.
    pub tried: usize,
    /// What an input that reached it was refused.
    pub refused: Option<Effect>,
    /// Why the results in which it differed make no test.
    pub unpinnable: Option<Unpinnable>,
    /// Built by itself, it hangs or crashes on some input.
    pub gives_no_result: bool,
    /// The best inputs on which it differs, each with its [`Flaw`].
    pub(super) witnesses: Vec<(Flaw, Rc<Sample>)>,
    /// Inputs on which it took another path to the same result.
    pub(super) diverged: Vec<Case>,
    /// The smallest such input so far, of those from signatures.
    pub(super) smallest_diverged: Option<Case>,
    /// Generations since its first witness.
    pub(super) patience: usize,
}

/// Why no test may expect a result. The later says more about the mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unpinnable {
    /// The original's result differs from run to run, so the mutant may not differ at all.
    Varies,
    /// It is too long, belongs to the platform or another crate, or is disputed by a suspected bug.
    Unfit,
}

/// What is wrong with a witness, from least to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flaw {
    None,
    /// The mutant does not end, so a test would wait for a limit.
    Hangs,
    /// It takes its process down.
    Crashes,
}

impl Target {
    pub fn new(mutant: usize, words: [Words; 2], functions: Vec<usize>) -> Self {
        Self {
            mutant,
            slot: None,
            is_quiet: false,
            loses_an_error: false,
            words,
            functions,
            tried: 0,
            refused: None,
            unpinnable: None,
            gives_no_result: false,
            witnesses: Vec::new(),
            diverged: Vec::new(),
            smallest_diverged: None,
            patience: 0,
        }
    }

    /// A flawed witness is kept, but a better one is looked for a while longer.
    pub(super) fn is_open(&self) -> bool {
        self.slot.is_some()
            && self.witnesses.first().is_none_or(|(flaw, _)| self.patience < [0, 3, 2][*flaw as usize])
    }

    pub(super) fn is_reached_by(&self, sample: &Sample) -> bool {
        self.slot.is_none_or(|slot| self.is_quiet || sample.reaches(slot.site))
    }

    pub fn had_a_witness(&self) -> bool {
        !self.witnesses.is_empty()
    }

    /// Whether it was only ever seen not to end.
    pub fn hangs(&self) -> bool {
        self.flaw() >= Some(Flaw::Hangs)
    }

    pub(super) fn flaw(&self) -> Option<Flaw> {
        self.witnesses.first().map(|(flaw, _)| *flaw)
    }
}
