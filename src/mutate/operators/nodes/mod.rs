//! The mutants of each kind of syntax node.

pub mod expressions;
pub mod failures;
pub mod literals;
pub mod patterns;
pub mod results;
pub mod statements;
pub mod values;
pub mod variables;
pub mod wiring;
