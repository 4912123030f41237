//! The decisions, as pure functions that are handed a way to run tests.

pub mod existing_tests;
pub mod new_tests;

use anyhow::Result;

/// How often a test that has differed from the original once may run again to do so a second time.
#[derive(Clone, Copy)]
pub enum Chances {
    /// A new test is kept only for what it shows reliably.
    NewTest = 1,
    /// A mutant's behaviour may hang on the order of a hash map, and its kill by the user's test is still a kill.
    ExistingTest = 5,
}

pub struct SecondShowing<R> {
    /// The run that differed from the original again. None if all were like the original.
    pub run: Option<R>,
    /// How many runs were like the original.
    pub misses: usize,
}

/// A kill must show twice, or it was chance. Given that it has shown once, this looks for the second time.
pub fn show_again<R>(
    chances: Chances,
    mut run: impl FnMut() -> Result<R>,
    is_like_original: impl Fn(&R) -> bool,
) -> Result<SecondShowing<R>> {
    for misses in 0..chances as usize {
        let again = run()?;
        if !is_like_original(&again) {
            return Ok(SecondShowing { run: Some(again), misses });
        }
    }
    Ok(SecondShowing { run: None, misses: chances as usize })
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
    fn all_but_the_culprits_are_kept_in_few_tries() {
        let kept = |all: &str, culprits: &str| {
            let mut tries = 0;
            let mut works = |some: &[char]| {
                tries += 1;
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
