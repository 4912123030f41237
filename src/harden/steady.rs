//! Whether a new test can be relied on, from how it ends on the original. It starts no test itself.

use anyhow::{Context, Result};

use crate::referee::Ending;

/// How often a test must pass on the original, both alone and beside its neighbours.
pub const PASSES: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Habit {
    Passes,
    Fails,
    /// It never passed, and some run of it says nothing.
    Unfinished,
    Flaky {
        passes: usize,
        runs: usize,
    },
}

/// The habit of each of so many tests. `run` runs those with these numbers, each alone, and gives their endings.
pub fn alone(tests: usize, mut run: impl FnMut(&[usize]) -> Result<Vec<Ending>>) -> Result<Vec<Habit>> {
    let mut endings = vec![Vec::new(); tests];
    for times in [1, PASSES - 1] {
        // A test that hangs is not waited for again.
        let due = Vec::from_iter((0..tests).filter(|&test| !endings[test].contains(&Ending::Runaway)));
        let due = due.repeat(times);
        for (&test, ending) in due.iter().zip(run(&due)?) {
            endings[test].push(ending);
        }
    }
    let habit =
        |endings: Vec<Ending>| match endings.iter().filter(|ending| **ending == Ending::Passed).count() {
            PASSES => Habit::Passes,
            0 if endings.contains(&Ending::Inconclusive) => Habit::Unfinished,
            0 => Habit::Fails,
            passes => Habit::Flaky { passes, runs: endings.len() },
        };
    Ok(endings.into_iter().map(habit).collect())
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
                restless.push((tests.pop().context("just pushed")?, failed));
            }
        }
    }
    Ok(restless)
}

/// Given that all of `tests` together do not work: the first whose addition to those before it
/// breaks them. None if not even no test works.
pub fn first_bad<T>(tests: &[T], works: impl Fn(&[T]) -> Result<bool>) -> Result<Option<usize>> {
    let (mut good, mut bad) = (0, tests.len());
    while good + 1 < bad {
        let middle = (good + bad) / 2;
        if works(&tests[..middle])? { good = middle } else { bad = middle }
    }
    Ok((good > 0 || works(&[])?).then_some(good))
}
