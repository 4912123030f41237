//! Turns the witnesses into a few small, ordinary inputs.

pub mod polish;
pub mod refine;
pub mod shared;
pub mod shrink;
pub mod shrinker;
