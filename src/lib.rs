//! crucible plants defects in a cargo project, names the ones that its tests let
//! through, and turns them into a patch of proven tests.
//!
//! The command line is the interface; this library only holds what its two binaries share.

#![cfg_attr(not(any(test, feature = "portable")), warn(unused_crate_dependencies))]

mod audit;
mod build;
mod cli;
mod drill;
mod error;
mod experiment;
mod harden;
mod judge;
mod llm;
mod mutate;
mod progress;
mod project;
mod report;
mod repro;
mod run;
mod runner;
mod search;
mod store;
mod sys;
mod text;

pub use cli::main;
