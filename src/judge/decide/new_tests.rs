//! What new tests make of one mutant, from how they end under it. It starts no test itself.

use anyhow::Result;

use super::{Chances, show_again};
use crate::judge::Status;
use crate::runner::{Patience, TestOutcome};

/// One run of one test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt {
    pub outcome: TestOutcome,
    /// It was the limit on hits that ended it, and more patience might not.
    pub ran_out_of_hits: bool,
}

/// How each test ends. `passes` says of each whether it does on the original, and `run` takes its place in that list.
/// With no `patience`, running away proves nothing.
pub fn outcomes(
    passes: &[bool],
    patience: Option<Patience>,
    mut run: impl FnMut(usize, Patience) -> Result<Attempt>,
) -> Result<Vec<TestOutcome>> {
    let mut run = |test: usize, patience| twice(passes[test], || run(test, patience));
    let first_looks =
        (0..passes.len()).map(|test| run(test, Patience::FirstLook)).collect::<Result<Vec<_>>>()?;
    // One detection is enough, so a test that ran away is waited for only while there is none.
    let mut is_detected = first_looks
        .iter()
        .zip(passes)
        .any(|(first_look, passes)| *passes && first_look.outcome == TestOutcome::Failed);
    let mut outcomes = Vec::from_iter(first_looks.iter().map(|first_look| first_look.outcome));
    let is_open = |first_look: Attempt| {
        first_look.ran_out_of_hits || (patience.is_none() && first_look.outcome == TestOutcome::Runaway)
    };
    for test in (0..passes.len()).filter(|&test| is_open(first_looks[test])) {
        outcomes[test] = match patience.filter(|_| !is_detected) {
            Some(patience) => run(test, patience)?.outcome,
            None => TestOutcome::Inconclusive,
        };
        is_detected |= passes[test] && Status::detected_by(outcomes[test]).is_some();
    }
    Ok(outcomes)
}

/// A test that ends otherwise than on the original must do so twice, or it was chance.
pub fn twice(passes: bool, mut run: impl FnMut() -> Result<Attempt>) -> Result<Attempt> {
    let first = run()?;
    let differs = first.outcome == if passes { TestOutcome::Failed } else { TestOutcome::Passed };
    let is_chance =
        differs && show_again(Chances::NewTest, run, |again| again.outcome != first.outcome)?.run.is_none();
    Ok(if is_chance { Attempt { outcome: TestOutcome::Inconclusive, ..first } } else { first })
}

#[cfg(test)]
mod tests {
    use super::Patience::{FirstLook, Full};
    use super::TestOutcome::{Failed, Inconclusive, Passed, Runaway};
    use super::*;

    const PASS: Attempt = Attempt { outcome: Passed, ran_out_of_hits: false };
    const FAIL: Attempt = Attempt { outcome: Failed, ran_out_of_hits: false };
    const OUT_OF_HITS: Attempt = Attempt { outcome: Runaway, ran_out_of_hits: true };

    #[test]
    fn only_an_outcome_opposite_to_the_original_must_repeat() {
        for (passes, attempts, outcome, runs) in [
            (true, [PASS, FAIL], Passed, 1),
            (true, [FAIL, FAIL], Failed, 2),
            (true, [FAIL, PASS], Inconclusive, 2),
            (true, [FAIL, OUT_OF_HITS], Inconclusive, 2),
            (false, [FAIL, PASS], Failed, 1),
            (false, [PASS, PASS], Passed, 2),
            (false, [PASS, FAIL], Inconclusive, 2),
        ] {
            let mut ran = 0;
            let attempt = twice(passes, || {
                ran += 1;
                Ok(attempts[ran - 1])
            })
            .unwrap();
            let expected = Attempt { outcome, ran_out_of_hits: false };
            assert_eq!((attempt, ran), (expected, runs), "passes: {passes}, {attempts:?}");
        }
    }

    /// Each test is whether it passes on the original, how it ends at a first look, and how it ends with `patience`.
    fn outcomes_of(tests: &[(bool, Attempt, Attempt)], patience: Option<Patience>) -> Vec<TestOutcome> {
        let passes = Vec::from_iter(tests.iter().map(|test| test.0));
        outcomes(&passes, patience, |test, given| {
            assert!(given == FirstLook || Some(given) == patience, "test {test} was given another patience");
            let (_, at_first, with_patience) = tests[test];
            Ok(if given == FirstLook { at_first } else { with_patience })
        })
        .unwrap()
    }

    #[test]
    fn a_runaway_is_waited_for_only_while_nothing_detects_the_mutant() {
        let slow = (true, OUT_OF_HITS, PASS);
        for (tests, expected) in [
            ([(true, FAIL, FAIL), slow], [Failed, Inconclusive]),
            ([slow, (true, FAIL, FAIL)], [Inconclusive, Failed]),
            ([(true, OUT_OF_HITS, FAIL), slow], [Failed, Inconclusive]),
            ([(true, OUT_OF_HITS, OUT_OF_HITS), slow], [Runaway, Inconclusive]),
            ([(true, PASS, PASS), slow], [Passed, Passed]),
            ([slow, slow], [Passed, Passed]),
            // A test that fails on the original too detects nothing.
            ([(false, FAIL, FAIL), slow], [Failed, Passed]),
            ([(false, OUT_OF_HITS, FAIL), slow], [Failed, Passed]),
        ] {
            assert_eq!(outcomes_of(&tests, Some(Full)), expected, "{tests:?}");
        }
    }

    #[test]
    fn running_out_of_time_counts_only_where_there_is_patience() {
        let late = [(true, Attempt { outcome: Runaway, ran_out_of_hits: false }, PASS), (true, PASS, FAIL)];
        assert_eq!(outcomes_of(&late, None), [Inconclusive, Passed]);
        assert_eq!(outcomes_of(&late, Some(Full)), [Runaway, Passed]);
    }

    #[test]
    fn an_error_in_any_run_is_passed_on() {
        // The run after these attempts cannot be started.
        for before in [vec![], vec![FAIL], vec![OUT_OF_HITS], vec![OUT_OF_HITS, FAIL]] {
            let mut attempts = before.iter().copied();
            let result = outcomes(&[true], Some(Full), |_, _| {
                attempts.next().ok_or_else(|| anyhow::anyhow!("cannot start"))
            });
            assert_eq!(
                result.map_err(|error| error.to_string()),
                Err("cannot start".to_owned()),
                "{before:?}"
            );
        }
    }
}
