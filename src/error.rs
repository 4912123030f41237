//! The failures that callers tell apart. Everything else is a plain `anyhow` error.

/// Wrong flags or configuration.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A scope that cannot be proven, or a run that cannot go on. The text gives cause and next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// The refusal of a file that has nothing to judge. One that only a glob or a diff led to is passed over.
#[derive(Debug, thiserror::Error)]
#[error("{cause}. {advice}")]
pub struct NothingToJudge {
    pub cause: String,
    /// For someone who named the file.
    pub advice: String,
    /// It has code that a score should be read as lacking.
    pub has_logic: bool,
}

/// A kill that the switch gave did not hold under a real patch, so none of the run's can be trusted.
#[derive(Debug, thiserror::Error)]
#[error("the run is void: {0}")]
pub struct Void(pub String);

/// The user pressed Ctrl-C, or the system asked us to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// Names the line, and for an unknown key the nearest known one.
pub fn toml_error(file: &str, text: &str, error: &toml::de::Error) -> Usage {
    let line = error
        .span()
        .map_or(1, |span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| error.message().starts_with("unknown field"));
    Usage(
        match unknown
            .and_then(|key| Some((key, quoted.min_by_key(|known| strsim::damerau_levenshtein(key, known))?)))
        {
            Some((key, nearest)) => {
                format!("{file}, line {line}: unknown key `{key}`; did you mean `{nearest}`?")
            }
            None => format!("{file}, line {line}: {}", error.message()),
        },
    )
}

macro_rules! usage {
    ($($message:tt)*) => {
        return Err($crate::error::Usage(format!($($message)*)).into())
    };
}

macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Refusal(format!($($message)*)).into())
    };
}

macro_rules! nothing_to_judge {
    ($($cause:expr),+; $($advice:tt)+) => {
        return Err($crate::error::NothingToJudge { cause: format!($($cause),+), advice: format!($($advice)+), has_logic: false }.into())
    };
}

pub(crate) use nothing_to_judge;
pub(crate) use refuse;
pub(crate) use usage;
