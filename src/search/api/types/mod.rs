//! Concrete types, and how they follow from the types that are written.

pub mod bounds;
pub mod lower;
pub mod ty;
