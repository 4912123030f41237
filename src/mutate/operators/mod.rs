//! The built-in mutants. `walk` visits a file's items, `plant` makes a mutant of a change, and each other file has the defects of one kind of node.

mod expressions;
mod failures;
mod literals;
mod macros;
mod names;
mod noise;
mod patterns;
pub(super) mod plant;
mod results;
pub(super) mod shape;
pub(super) mod skip;
mod statements;
mod tables;
mod values;
mod variables;
pub(super) mod walk;
mod wiring;

#[cfg(test)]
mod tests;

use super::Generation;
use crate::project::{Definitions, ModuleFile};

/// What a file's mutants hang on besides its text.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub generation: Generation,
    /// Those of its package, which declare the error types and macros that it uses.
    pub files: &'a [ModuleFile],
    /// Those of its workspace, which may give another meaning to a name such as `error!` or `reserve`.
    pub definitions: Option<&'a Definitions>,
    /// The errors that the user wants failing bodies to give.
    pub error_values: &'a [String],
}
