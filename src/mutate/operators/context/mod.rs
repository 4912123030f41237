//! What the code around a node says about its mutants.

pub mod captures;
pub mod names;
pub mod noise;
pub mod shape;
pub mod skip;
