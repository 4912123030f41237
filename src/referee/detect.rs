//! What new tests make of one mutant, from how they end under it. It starts no test itself.

use anyhow::Result;

use super::runner::{Ending, Patience};

/// One run of one test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt {
    pub ending: Ending,
    /// It was the limit on hits that ended it, and more patience might not.
    pub ran_out_of_hits: bool,
}

/// How each test ends. `passes` says of each whether it does on the original, and `run` takes its place in that list.
/// With no `patience`, running away proves nothing.
pub fn endings(
    passes: &[bool],
    patience: Option<Patience>,
    mut run: impl FnMut(usize, Patience) -> Result<Attempt>,
) -> Result<Vec<Ending>> {
    let mut run = |test: usize, patience| twice(passes[test], || run(test, patience));
    let glances = (0..passes.len()).map(|test| run(test, Patience::Glance)).collect::<Result<Vec<_>>>()?;
    // One detection is enough, so a test that ran away is waited for only while there is none.
    let mut is_detected =
        glances.iter().zip(passes).any(|(glance, passes)| *passes && glance.ending == Ending::Failed);
    let mut endings = Vec::from_iter(glances.iter().map(|glance| glance.ending));
    let is_open =
        |glance: Attempt| glance.ran_out_of_hits || (patience.is_none() && glance.ending == Ending::Runaway);
    for test in (0..passes.len()).filter(|&test| is_open(glances[test])) {
        endings[test] = match patience.filter(|_| !is_detected) {
            Some(patience) => run(test, patience)?.ending,
            None => Ending::Inconclusive,
        };
        is_detected |= passes[test] && endings[test].detection().is_some();
    }
    Ok(endings)
}

/// A test that ends otherwise than on the original must do so twice, or it was chance.
pub fn twice(passes: bool, mut run: impl FnMut() -> Result<Attempt>) -> Result<Attempt> {
    let first = run()?;
    let differs = first.ending == if passes { Ending::Failed } else { Ending::Passed };
    let is_chance = differs && run()?.ending != first.ending;
    Ok(if is_chance { Attempt { ending: Ending::Inconclusive, ..first } } else { first })
}

#[cfg(test)]
mod tests {
    use super::Ending::{Failed, Inconclusive, Passed, Runaway};
    use super::Patience::{Full, Glance};
    use super::*;

    const PASS: Attempt = Attempt { ending: Passed, ran_out_of_hits: false };
    const FAIL: Attempt = Attempt { ending: Failed, ran_out_of_hits: false };
    const OUT_OF_HITS: Attempt = Attempt { ending: Runaway, ran_out_of_hits: true };

    #[test]
    fn only_an_outcome_opposite_to_the_original_must_repeat() {
        for (passes, attempts, ending, runs) in [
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
            let expected = Attempt { ending, ran_out_of_hits: false };
            assert_eq!((attempt, ran), (expected, runs), "passes: {passes}, {attempts:?}");
        }
    }

    /// Each test is whether it passes on the original, how it ends at a glance, and how it ends with `patience`.
    fn endings_of(tests: &[(bool, Attempt, Attempt)], patience: Option<Patience>) -> Vec<Ending> {
        let passes = Vec::from_iter(tests.iter().map(|test| test.0));
        endings(&passes, patience, |test, given| {
            assert!(given == Glance || Some(given) == patience, "test {test} was given another patience");
            let (_, at_a_glance, with_patience) = tests[test];
            Ok(if given == Glance { at_a_glance } else { with_patience })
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
            assert_eq!(endings_of(&tests, Some(Full)), expected, "{tests:?}");
        }
    }

    #[test]
    fn running_out_of_time_counts_only_where_there_is_patience() {
        let late = [(true, Attempt { ending: Runaway, ran_out_of_hits: false }, PASS), (true, PASS, FAIL)];
        assert_eq!(endings_of(&late, None), [Inconclusive, Passed]);
        assert_eq!(endings_of(&late, Some(Full)), [Runaway, Passed]);
    }

    #[test]
    fn an_error_in_any_run_is_passed_on() {
        // The run after these attempts cannot be started.
        for before in [vec![], vec![FAIL], vec![OUT_OF_HITS], vec![OUT_OF_HITS, FAIL]] {
            let mut attempts = before.iter().copied();
            let result = endings(&[true], Some(Full), |_, _| {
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
