//! Chooses few tests that between them kill everything that any admitted test kills.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::harden::state::{State, TestRecord};
use crate::mutate::MutantId;
use crate::store::Outcome;

/// Decides anew over all rounds, since a later test may outdo an earlier one, or show that it pins a bug.
/// Killing a `settled` survivor is no reason to keep a test.
pub fn select(state: &mut State, settled: &BTreeSet<MutantId>) {
    let fixes = state.candidate_fixes();
    let mut pool: Vec<_> = state
        .tests
        .iter_mut()
        .filter(|test| matches!(test.outcome, Outcome::Kept | Outcome::Redundant))
        .collect();
    pool.retain_mut(|test| {
        let pins = test.detects.keys().any(|id| fixes.contains(id));
        if pins {
            test.throw_out(Outcome::Forbidden, "it pins a panic that is a suspected bug".to_owned());
        }
        !pins
    });

    let worth =
        |test: &TestRecord| test.detects.keys().filter(|id| !settled.contains(*id)).cloned().collect();
    let kills: Vec<BTreeSet<MutantId>> = pool.iter().map(|test| worth(test)).collect();
    let chosen = cover(&kills);
    for (index, test) in pool.into_iter().enumerate() {
        if chosen.contains(&index) {
            (test.outcome, test.reason) = (Outcome::Kept, None);
        } else if !kills[index].is_empty() {
            (test.outcome, test.reason) =
                (Outcome::Redundant, Some("other kept tests kill all that it kills".to_owned()));
        } else {
            test.outcome = Outcome::Redundant;
            test.reason.get_or_insert_with(|| "it kills no survivor".to_owned());
        }
    }
}

/// Sets that cover the union, each with a member that no other chosen one has. Earlier ones win ties.
fn cover<T: Ord + Clone>(sets: &[BTreeSet<T>]) -> Vec<usize> {
    let (mut chosen, mut covered) = (Vec::new(), BTreeSet::new());
    let most_gained = |covered: &BTreeSet<T>| {
        sets.iter().enumerate().map(|(index, set)| (set.difference(covered).count(), Reverse(index))).max()
    };
    while let Some((1.., Reverse(best))) = most_gained(&covered) {
        covered.extend(sets[best].iter().cloned());
        chosen.push(best);
    }
    for index in chosen.clone() {
        if sets[index]
            .iter()
            .all(|member| chosen.iter().any(|&other| other != index && sets[other].contains(member)))
        {
            chosen.retain(|&other| other != index);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_pick_that_later_ones_outdo_is_dropped() {
        let sets =
            [vec![1, 2, 3, 4], vec![1, 2, 5], vec![3, 4, 6], vec![], vec![1, 2, 5]].map(BTreeSet::from_iter);
        assert_eq!(cover(&sets), [1, 2]);
        assert_eq!(cover(&[[1, 2], [2, 3]].map(BTreeSet::from)), [0, 1]);
    }

    #[test]
    fn few_tests_are_kept_and_none_that_pins_a_bug() {
        use crate::harden::patch::piece::{Candidate, Piece};
        use crate::harden::state::Bug;
        use crate::judge::Status;
        use crate::store::samples::ids;
        use crate::store::{BugCause, Oracle};

        let candidate = Candidate { test: Piece::import("a"), support: Vec::new() };
        let record = |(outcome, reason, kills): (_, Option<&str>, &str)| TestRecord {
            candidate: candidate.clone(),
            round: 0,
            outcome,
            reason: reason.map(str::to_owned),
            detects: ids(kills).into_iter().map(|id| (id, Status::Killed)).collect(),
            reaches: BTreeSet::new(),
            panics: kills.contains('f'),
            oracle: Oracle::Stated,
            is_valid: true,
            withdrawn: None,
        };
        let cases = [
            ((Outcome::Kept, None, "a"), Outcome::Redundant, Some("other kept tests kill all that it kills")),
            ((Outcome::Redundant, Some("outdone"), "ab"), Outcome::Kept, None),
            ((Outcome::Kept, None, "c"), Outcome::Redundant, Some("it kills no survivor")),
            ((Outcome::Redundant, Some("a twin"), ""), Outcome::Redundant, Some("a twin")),
            ((Outcome::Flaky, None, "abd"), Outcome::Flaky, None),
            (
                (Outcome::Kept, None, "abef"),
                Outcome::Forbidden,
                Some("it pins a panic that is a suspected bug"),
            ),
        ];
        let (test, message) = Default::default();
        let bug = Bug {
            test,
            candidate: candidate.clone(),
            cause: BugCause::Panic,
            message,
            location: None,
            fixed_by: ids("f"),
            input: None,
            disputes: BTreeSet::new(),
        };
        let mut state =
            State { tests: cases.map(|case| record(case.0)).into(), bugs: vec![bug], ..State::default() };
        select(&mut state, &ids("c").into_iter().collect());
        let ended = Vec::from_iter(state.tests.iter().map(|test| (test.outcome, test.reason.as_deref())));
        assert_eq!(ended, cases.map(|(_, outcome, reason)| (outcome, reason)));
    }
}
