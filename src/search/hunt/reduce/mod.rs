//! Turns the witnesses into a few small, ordinary inputs.

pub mod credit;
pub mod lines;
pub mod polish;
pub mod refine;
pub mod shared;
pub mod shrink;
pub mod shrinker;
pub mod table;
