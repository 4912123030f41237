//! What a test can observe of a call, and how it writes what it expects.

pub mod finder;
pub mod laws;
pub mod lines;
pub mod literal;
pub mod locks;
pub mod pattern;
pub mod view;
pub mod write_errors;
