//! The built-in mutants. `walk` visits a file's syntax, and each other file plants the defects of one kind of node.

mod expressions;
mod literals;
mod patterns;
mod results;
mod shape;
pub(super) mod skip;
mod statements;
mod tables;
pub(super) mod walk;
mod wiring;

#[cfg(test)]
mod tests;
