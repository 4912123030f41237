//! The built-in mutants. `walk` visits a file's items, `plant` makes a mutant of a change, and `nodes` has the defects of each kind of node.

pub mod context;
mod macros;
pub mod nodes;
pub(super) mod plant;
mod tables;
pub(super) mod walk;

#[cfg(test)]
mod tests;

use super::Generation;
use crate::project::{Definitions, ModuleFile};

/// What a file's mutants hang on besides its text.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub generation: Generation,
    /// The files of the mutated file's package, which declare the error types and macros that it uses.
    pub files: &'a [ModuleFile],
    /// The workspace's definitions, which may give another meaning to a name such as `error!` or `reserve`.
    pub definitions: Option<&'a Definitions>,
    /// The errors that the user wants failing bodies to give.
    pub error_values: &'a [String],
}
