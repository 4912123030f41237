//! A law for code that writes: at whichever byte its writer fails, the call gives an error.
//!
//! The drivers make the call once for each write that can fail, so one input covers every `?` on its way.

use std::ops::Range;

pub const FRAME: &str = include_str!("write_errors.rs.in");

/// The variable of a test's loop.
pub const BYTE: &str = "byte";

/// What the drivers saw as they moved the failure through the output.
pub struct Sweep {
    /// A failure at any of these bytes made the call give an error.
    pub passed_on: Range<usize>,
    /// A failure at the next byte did not, though the call wrote that far.
    then_swallows: bool,
}

impl Sweep {
    /// Reads what [`FRAME`] prints.
    pub fn parse(text: &str) -> Option<Self> {
        let (bytes, then_swallows) = text.split_once(' ')?;
        let (start, end) = bytes.split_once("..")?;
        Some(Self {
            passed_on: start.parse().ok()?..end.parse().ok()?,
            then_swallows: then_swallows.parse().ok()?,
        })
    }

    /// Whether the mutant loses an error that the original passes on. One that only writes less would fail the
    /// test too, but is left to a test of the output.
    pub fn exposes(&self, mutant: &Self) -> bool {
        mutant.then_swallows && self.passed_on.contains(&mutant.passed_on.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_is_lost_within_the_originals_bytes_is_exposed() {
        let original = Sweep::parse("4..10 false").unwrap();
        for (mutant, is_exposed) in [
            ("4..4 true", true),
            ("4..9 true", true),
            ("4..9 false", false),
            ("0..0 true", false),
            ("4..10 true", false),
        ] {
            assert_eq!(original.exposes(&Sweep::parse(mutant).unwrap()), is_exposed, "{mutant}");
        }
    }
}
