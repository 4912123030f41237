//! The part of a test's name that says which case the test covers.

use std::fmt;

/// A case, in words taken from the source. `Display` gives the phrase for a test's name.
#[derive(Clone, Debug, PartialEq)]
pub enum Situation {
    /// A condition holds: `when_raw`.
    When(String),
    /// A condition does not hold: `unless_raw`.
    Unless(String),
    /// The mutants are in the condition itself: `checks_whether_raw`.
    Checks(String),
    /// The mutants move the limit that a value is compared with: `at_len_boundary`.
    Boundary(String),
    /// The mutants change a constant: `depends_on_max_rows`.
    DependsOn(String),
    /// The mutants are in an earlier call of the test: `after_clear`.
    After(String),
    /// One or two arms of a `match`, by their patterns: `for_days_and_hours`.
    Arms(Vec<String>),
    /// Many arms of a `match`, by the value that is matched: `for_each_unit`.
    EachArm(String),
}

impl Situation {
    pub fn is_a_check(&self) -> bool {
        matches!(self, Self::Checks(_))
    }

    pub fn is_after_a_step(&self) -> bool {
        matches!(self, Self::After(_))
    }

    /// Whether a limit moves, or the source's own last word is "boundary", as in `is_char_boundary`.
    pub fn is_at_a_boundary(&self) -> bool {
        let words = match self {
            Self::Boundary(_) => return true,
            Self::Arms(patterns) => patterns.last().map_or("", String::as_str),
            Self::When(words)
            | Self::Unless(words)
            | Self::Checks(words)
            | Self::DependsOn(words)
            | Self::After(words)
            | Self::EachArm(words) => words,
        };
        words.rsplit('_').next() == Some("boundary")
    }
}

impl fmt::Display for Situation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::When(claim) => write!(f, "when_{claim}"),
            Self::Unless(claim) => write!(f, "unless_{claim}"),
            Self::Checks(claim) => write!(f, "checks_whether_{claim}"),
            Self::Boundary(value) => write!(f, "at_{value}_boundary"),
            Self::DependsOn(constant) => write!(f, "depends_on_{constant}"),
            Self::After(call) => write!(f, "after_{call}"),
            Self::Arms(patterns) => write!(f, "for_{}", patterns.join("_and_")),
            Self::EachArm(value) => write!(f, "for_each_{value}"),
        }
    }
}
