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
    for test in (0..passes.len()).filter(|&test| glances[test].ran_out_of_hits) {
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
