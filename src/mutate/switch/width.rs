//! How much code is swapped to switch one mutant on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::mutate::{Doubt, Host, Mutant, MutantRef, MutantSet};

/// The mutants to switch. One that is absent needs a build of its own.
pub type Widths = BTreeMap<MutantRef, Width>;

/// The first widths to try for those of these mutants that can be switched.
pub fn first_widths(set: &MutantSet, mutants: impl IntoIterator<Item = MutantRef>) -> Widths {
    // A procedural macro runs inside the compiler, where no switch can be flipped.
    let is_run_time = |mutant: &MutantRef| !set.modules[mutant.module].in_crate.target.is_proc_macro();
    mutants
        .into_iter()
        .filter(is_run_time)
        .filter_map(|mutant| Some((mutant, Width::of(&set[mutant])?)))
        .collect()
}

/// How much code a mutant's switch swaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Width {
    /// Its host.
    Narrow,
    /// The whole body of its function, which the compiler then checks as it would the patched text.
    /// A site with no mutant in it may stay at its host, to tell which tests reach that.
    Wide { marked: bool },
}

impl Width {
    /// The first to try, if a switch can stand there at all.
    pub(super) fn of(mutant: &Mutant) -> Option<Self> {
        match mutant.host {
            Host::OwnBuild => None,
            Host::Entry(_) => Some(Self::Wide { marked: false }),
            _ if mutant.doubt == Doubt::Types && mutant.item.can_be_copied => {
                Some(Self::Wide { marked: true })
            }
            _ => Some(Self::Narrow),
        }
    }

    /// The next to try, when the compiler objects to this one.
    pub fn next(self, mutant: &Mutant) -> Option<Self> {
        let wide = Self::Wide { marked: false };
        (self != wide && mutant.item.can_be_copied).then_some(wide)
    }
}
