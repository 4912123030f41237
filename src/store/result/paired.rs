//! Two runs' kills, mutant by mutant, with McNemar's exact test.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::Report;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Paired {
    pub both: u64,
    pub a_only: u64,
    pub b_only: u64,
    pub neither: u64,
    /// Two-sided.
    pub p: f64,
}

impl Paired {
    /// Over the mutants that both judged. Where new tests were sought, those that both suites killed before
    /// are left out.
    pub fn of(a: &Report, b: &Report) -> Self {
        let (theirs, is_hardening): (BTreeMap<_, _>, _) = (
            b.mutants.iter().map(|mutant| (&mutant.id, mutant)).collect(),
            a.is_hardening() || b.is_hardening(),
        );
        let pairs = a.ordinary().filter_map(|mutant| Some([mutant, *theirs.get(&mutant.id)?]));
        Self::count(
            pairs
                .filter(|pair| pair.iter().all(|mutant| mutant.status.is_judged()))
                .filter(|pair| {
                    !is_hardening || pair.iter().any(|mutant| mutant.baseline_status.is_survivor())
                })
                .map(|pair| pair.map(|mutant| mutant.status.is_detected())),
        )
    }

    /// Each pair says whether the first killed, and whether the second did.
    pub fn count(pairs: impl IntoIterator<Item = [bool; 2]>) -> Self {
        let mut cells = [[0; 2]; 2];
        pairs.into_iter().for_each(|[a, b]| cells[usize::from(a)][usize::from(b)] += 1);
        let [[neither, b_only], [a_only, both]] = cells;
        Self { both, a_only, b_only, neither, p: mcnemar(a_only, b_only) }
    }
}

/// Twice the binomial tail. It is summed from its largest term and scaled in logarithms, since 2 to the
/// power of a few thousand is no `f64`.
fn mcnemar(a_only: u64, b_only: u64) -> f64 {
    let (all, fewer) = ((a_only + b_only) as f64, a_only.min(b_only));
    let ratio = |k: u64| k as f64 / (all - k as f64 + 1.0);
    let log2_largest = -all - (1..=fewer).map(|k| ratio(k).log2()).sum::<f64>();
    let tail = (1..=fewer).fold(1.0, |smaller, k| 1.0 + smaller * ratio(k));
    (1.0 + log2_largest + tail.log2()).exp2().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values come from exact integer arithmetic.
    #[test]
    fn the_test_is_exact_far_into_the_tail_and_with_thousands_of_pairs() {
        for (a_only, b_only, p) in [
            (0, 0, 1.0),
            (3, 3, 1.0),
            (5, 0, 0.0625),
            (2, 9, 0.0654296875),
            (105, 0, 4.930380657631324e-32),
            (1020, 3, 3.970289356724192e-300),
            (2600, 2400, 0.004883649737517518),
            (4000, 2000, 1.16847301102928e-149),
        ] {
            assert!((mcnemar(a_only, b_only) / p - 1.0).abs() < 1e-9, "{a_only}, {b_only}");
        }
    }

    #[test]
    fn the_pairs_are_what_both_judged_and_either_suite_left_open() {
        use crate::judge::Status::*;
        use crate::store::samples::{hardened, scored};
        let cells = |Paired { both, a_only, b_only, neither, .. }| [both, a_only, b_only, neither];
        let a = scored(&[Killed, Killed, Timeout, Survived, Unjudged, Killed, Killed]);
        assert_eq!(
            cells(Paired::of(&a, &scored(&[Killed, Survived, Unreached, Killed, Killed, Skipped]))),
            [1, 2, 1, 0]
        );
        let b = hardened(&[(Killed, Killed), (Survived, Killed), (Survived, Survived), (Survived, Survived)]);
        assert_eq!((cells(Paired::of(&a, &b)), cells(Paired::of(&b, &a))), ([1, 1, 0, 1], [1, 0, 1, 1]));
    }

    #[test]
    fn a_stored_table_stays_whole() {
        crate::store::samples::assert_stays_whole::<Paired>(
            serde_json::json!({"both": 1, "a_only": 2, "b_only": 3, "neither": 4, "p": 0.5}),
        );
    }
}
