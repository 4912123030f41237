//! Writes a test's statements and values as Rust.

pub mod block;
pub mod body;
pub mod names;
pub mod notation;
pub mod script;
pub mod values;
