//! Whether a new test can be relied on, from how it ends on the original. It starts no test itself.

use anyhow::Result;

use crate::runner::TestOutcome;

/// How often a test must pass on the original, both alone and beside its neighbours.
pub const PASSES: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Steadiness {
    Passes,
    Fails,
    /// It never passed, and some run of it says nothing.
    Unfinished,
    Flaky {
        passes: usize,
        runs: usize,
    },
}

/// The steadiness of each of so many tests. `run` runs those with these numbers, each alone, and gives their endings.
pub fn alone(
    tests: usize,
    mut run: impl FnMut(&[usize]) -> Result<Vec<TestOutcome>>,
) -> Result<Vec<Steadiness>> {
    let mut endings = vec![Vec::new(); tests];
    for times in [1, PASSES - 1] {
        // A test that hangs is not waited for again.
        let due = Vec::from_iter((0..tests).filter(|&test| !endings[test].contains(&TestOutcome::Runaway)));
        let due = due.repeat(times);
        for (&test, ending) in due.iter().zip(run(&due)?) {
            endings[test].push(ending);
        }
    }
    let classify = |endings: Vec<TestOutcome>| match endings
        .iter()
        .filter(|ending| **ending == TestOutcome::Passed)
        .count()
    {
        PASSES => Steadiness::Passes,
        0 if endings.contains(&TestOutcome::Inconclusive) => Steadiness::Unfinished,
        0 => Steadiness::Fails,
        passes => Steadiness::Flaky { passes, runs: endings.len() },
    };
    Ok(endings.into_iter().map(classify).collect())
}

/// Takes out each test that does not get along with the earlier ones that stay, and gives it with what went wrong.
pub fn together<T>(
    tests: &mut Vec<T>,
    failure: impl Fn(&[T]) -> Result<Option<String>>,
) -> Result<Vec<(T, String)>> {
    let mut restless = Vec::new();
    if !tests.is_empty() && failure(tests)?.is_some() {
        for test in std::mem::take(tests) {
            tests.push(test);
            if let Some(failed) = failure(tests)? {
                restless.extend(tests.pop().map(|test| (test, failed)));
            }
        }
    }
    Ok(restless)
}

/// Given that all of `tests` together do not work: the first whose addition to those before it
/// breaks them. Returns None if it fails even with no test.
pub fn first_bad<T>(tests: &[T], works: impl Fn(&[T]) -> Result<bool>) -> Result<Option<usize>> {
    let (mut good, mut bad) = (0, tests.len());
    while good + 1 < bad {
        let middle = (good + bad) / 2;
        if works(&tests[..middle])? { good = middle } else { bad = middle }
    }
    Ok((good > 0 || works(&[])?).then_some(good))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::runner::TestOutcome::{Failed, Inconclusive, Passed, Runaway};

    #[test]
    fn steadiness_follows_from_the_endings_of_five_runs() {
        // The endings of a row repeat for as long as the test is run.
        for (endings, expected) in [
            (vec![Passed], Steadiness::Passes),
            (vec![Failed], Steadiness::Fails),
            (vec![Runaway], Steadiness::Fails),
            (vec![Inconclusive], Steadiness::Unfinished),
            (vec![Failed, Failed, Inconclusive], Steadiness::Unfinished),
            (vec![Passed, Inconclusive], Steadiness::Flaky { passes: 3, runs: 5 }),
            (vec![Passed, Passed, Passed, Passed, Failed], Steadiness::Flaky { passes: 4, runs: 5 }),
            (vec![Failed, Failed, Failed, Failed, Passed], Steadiness::Flaky { passes: 1, runs: 5 }),
        ] {
            let mut script = endings.iter().copied().cycle();
            let steadiness = alone(1, |due| Ok(script.by_ref().take(due.len()).collect())).unwrap();
            assert_eq!(steadiness, [expected], "{endings:?}");
        }
    }

    #[test]
    fn a_test_that_hangs_is_not_run_again() {
        let endings = [Passed, Runaway, Failed];
        let mut runs = [0; 3];
        let steadiness = alone(endings.len(), |due| {
            due.iter().for_each(|&test| runs[test] += 1);
            Ok(due.iter().map(|&test| endings[test]).collect())
        })
        .unwrap();
        assert_eq!(steadiness, [Steadiness::Passes, Steadiness::Fails, Steadiness::Fails]);
        assert_eq!(runs, [5, 1, 5]);
    }

    #[test]
    fn an_error_in_running_alone_is_passed_on() {
        let error = alone(1, |_| anyhow::bail!("cannot run")).unwrap_err();
        assert_eq!(error.to_string(), "cannot run");
    }

    #[test]
    fn a_test_that_clashes_with_an_earlier_one_that_stays_is_taken_out() {
        let clash = |some: &[char]| -> Result<Option<String>> {
            let pair =
                [('a', 'b'), ('b', 'c')].into_iter().find(|(x, y)| some.contains(x) && some.contains(y));
            Ok(pair.map(|(x, y)| format!("{x} with {y}")))
        };
        for (given, staying, taken_out) in [
            ("acd", "acd", vec![]),
            ("ab", "a", vec![('b', "a with b")]),
            ("abcd", "acd", vec![('b', "a with b")]),
            ("badc", "bd", vec![('a', "a with b"), ('c', "b with c")]),
        ] {
            let mut tests = Vec::from_iter(given.chars());
            let restless = together(&mut tests, clash).unwrap();
            let restless = Vec::from_iter(restless.iter().map(|(test, failed)| (*test, failed.as_str())));
            assert_eq!(restless, taken_out, "{given}");
            assert_eq!(String::from_iter(tests), staying, "{given}");
        }
    }

    #[test]
    fn an_error_in_running_together_is_passed_on() {
        for size in [3, 1] {
            let result = together(&mut vec!['a', 'b', 'c'], |some| {
                anyhow::ensure!(some.len() != size, "cannot run");
                Ok(Some("they clash".to_owned()))
            });
            assert_eq!(
                result.map_err(|error| error.to_string()),
                Err("cannot run".to_owned()),
                "an error with {size} tests"
            );
        }
    }

    #[test]
    fn the_first_bad_test_is_found_by_halving() {
        for (given, expected, sizes) in [
            ("x", 0, vec![0]),
            (".x", 1, vec![1]),
            ("x.......", 0, vec![4, 2, 1, 0]),
            (".x......", 1, vec![4, 2, 1]),
            ("..x...x.", 2, vec![4, 2, 3]),
            (".....x..", 5, vec![4, 6, 5]),
            (".......x", 7, vec![4, 6, 7]),
        ] {
            let tried = RefCell::new(Vec::<usize>::new());
            let found = first_bad(given.as_bytes(), |some| {
                anyhow::ensure!(
                    !tried.borrow().contains(&some.len()),
                    "{given}: the same tests are tried twice"
                );
                tried.borrow_mut().push(some.len());
                Ok(!some.contains(&b'x'))
            })
            .unwrap();
            assert_eq!(found, Some(expected), "{given}");
            assert_eq!(tried.into_inner(), sizes, "{given}");
        }
    }

    #[test]
    fn an_error_in_the_search_for_the_first_bad_test_is_passed_on() {
        for size in [2, 0] {
            let result = first_bad(&['a', 'b', 'c', 'd'], |some| {
                anyhow::ensure!(some.len() != size, "cannot build");
                Ok(false)
            });
            assert_eq!(
                result.map_err(|error| error.to_string()),
                Err("cannot build".to_owned()),
                "an error with {size} tests"
            );
        }
    }
}
