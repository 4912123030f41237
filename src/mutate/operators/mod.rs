//! The built-in mutants. `walk` visits a file's items, `plant` makes a mutant of a change, and each other file has the defects of one kind of node.

mod expressions;
mod literals;
mod patterns;
pub(super) mod plant;
mod results;
pub(super) mod shape;
pub(super) mod skip;
mod statements;
mod tables;
pub(super) mod walk;
mod wiring;

#[cfg(test)]
mod tests;
