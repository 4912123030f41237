//! The decisions, as pure functions that are handed a way to run tests.

pub mod existing_tests;
pub mod new_tests;

use anyhow::Result;

/// How often a test that has differed from the original may then be like it, before that is taken for chance.
#[derive(Clone, Copy)]
pub enum Chances {
    /// A new test is kept only for what it shows reliably.
    NewTest = 1,
    /// A mutant's behaviour may hang on the order of a hash map, and its kill by the user's test is still a kill.
    ExistingTest = 5,
}

pub struct SecondShowing<R> {
    /// The last run, if enough of them differed from the original.
    pub run: Option<R>,
    /// How many runs were like the original.
    pub misses: usize,
}

/// A kill must show twice in a row or else three times, or it was chance. Given that it has shown once, this looks
/// for the rest.
pub fn show_again<R>(
    chances: Chances,
    mut run: impl FnMut() -> Result<R>,
    is_like_original: impl Fn(&R) -> bool,
) -> Result<SecondShowing<R>> {
    let (mut misses, mut has_shown_twice) = (0, false);
    while misses < chances as usize {
        let again = run()?;
        if is_like_original(&again) {
            misses += 1;
        } else if misses == 0 || std::mem::replace(&mut has_shown_twice, true) {
            return Ok(SecondShowing { run: Some(again), misses });
        }
    }
    Ok(SecondShowing { run: None, misses })
}

/// Where tests share a server, a failure may be due to its state. So a run under a mutant counts only if the
/// original passes just before and just after it.
pub fn between_passes<R>(
    original_passes: impl Fn() -> Result<bool>,
    run: impl FnOnce() -> Result<R>,
) -> Result<Option<R>> {
    if !original_passes()? {
        return Ok(None);
    }
    let run = run()?;
    Ok(original_passes()?.then_some(run))
}

/// Given that `all` do not work together: as many of them as do, found by halving. Earlier ones are preferred.
pub fn keep_working<T: Clone>(all: &[T], works: &mut impl FnMut(&[T]) -> Result<bool>) -> Result<Vec<T>> {
    let mut kept = Vec::new();
    let halves = |some: &[T]| {
        if some.len() > 1 {
            vec![some[some.len() / 2..].to_vec(), some[..some.len() / 2].to_vec()]
        } else {
            Vec::new()
        }
    };
    let mut pending = halves(all);
    while let Some(some) = pending.pop() {
        let together = [&kept[..], &some].concat();
        if together.len() < all.len() && works(&together)? {
            kept = together;
        } else {
            pending.extend(halves(&some));
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_counts_only_between_two_passes() {
        let counts = |controls: [Option<bool>; 2], run: Option<()>| {
            let turn = std::cell::Cell::new(0);
            let fails = || anyhow::anyhow!("cannot start");
            let control = || controls[turn.replace(turn.get() + 1)].ok_or_else(fails);
            between_passes(control, || run.ok_or_else(fails)).ok().map(|run| run.is_some())
        };
        let (yes, no) = (Some(true), Some(false));
        assert_eq!(
            [[yes, yes], [yes, no], [no, yes]].map(|controls| counts(controls, Some(()))),
            [yes, no, no]
        );
        assert_eq!(
            [counts([None, yes], Some(())), counts([yes, None], Some(())), counts([yes, yes], None)],
            [None; 3]
        );
    }

    #[test]
    fn all_but_the_culprits_are_kept_in_few_tries() {
        let kept = |all: &str, culprits: &str| {
            let mut tries = 0;
            let mut works = |some: &[char]| {
                tries += 1;
                assert!(tries < 100, "the halving does not end");
                Ok(!some.iter().any(|one| culprits.contains(*one)))
            };
            (String::from_iter(keep_working(&Vec::from_iter(all.chars()), &mut works).unwrap()), tries)
        };
        assert_eq!(kept("a", "a"), (String::new(), 0));
        assert_eq!(kept("abcdefgh", "h"), ("abcdefg".to_owned(), 3));
        assert_eq!(kept("abcdefgh", "ac").0, "bdefgh");
        assert!(keep_working(&[1, 2], &mut |_| anyhow::bail!("cannot build")).is_err());
    }
}
