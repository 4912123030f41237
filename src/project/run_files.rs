//! The names of the files in a run's folder. They are in this layer so that a project's own files can be told from them.

pub const META: &str = "meta.json";
pub const RECEIPT: &str = "receipt.jsonl";
pub const RESULT: &str = "result.json";
pub const CALLS: &str = "calls.json";
pub const REPRO: &str = "repro.json";
pub const LIST: &str = "mutants.json";
pub const PATCH: &str = "tests.patch";
pub const SOURCES: &str = "sources.json";
pub const STATE: &str = "state.json";
/// The patch as text to insert into the file as it was. A diff may draw the line between old and new elsewhere.
pub const ADDITION: &str = "addition.json";
pub const REVIEW: &str = "review.json";
pub const OUTLINE: &str = "cell.json";
pub const DISCARDED: &str = "discarded.txt";
pub const UNFOUND: &str = "unfound.json";

/// Any other file beside them is the user's.
pub(super) const ALL: [&str; 14] = [
    META, RECEIPT, RESULT, CALLS, REPRO, LIST, PATCH, SOURCES, STATE, ADDITION, REVIEW, OUTLINE, DISCARDED,
    UNFOUND,
];
