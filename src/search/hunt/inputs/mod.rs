//! Makes the inputs, and keeps those that are worth changing further.

pub mod breed;
pub mod corpus;
pub mod documents;
pub mod extremes;
pub mod lane;
pub mod rng;
pub mod scalars;
pub mod spoiled;
pub mod words;
