//! The items of the crate and of its dependencies, and what their paths mean.

pub mod data;
pub mod index;
pub mod other_crates;
pub mod resolve;
