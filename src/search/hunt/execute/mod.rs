//! Runs inputs in the drivers' program, and reads what they did.

pub mod executor;
pub mod strikes;
pub mod wire;
