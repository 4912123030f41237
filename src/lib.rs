//! crucible plants defects in a module of a cargo project, names the ones that its tests let
//! through, and turns them into a patch of proven tests.
//!
//! The command line is the interface; this library only holds what its two binaries share.

#![cfg_attr(not(any(test, feature = "portable")), warn(unused_crate_dependencies))]

mod audit;
mod cli;
mod drill;
mod error;
mod experiment;
mod harden;
mod job;
mod mutant;
mod process;
mod progress;
mod provider;
mod receipt;
mod referee;
mod report;
mod search;
mod text;
mod verify;

pub use cli::main;
