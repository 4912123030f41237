//! The tool as its users meet it: the built executable, on small projects in temporary folders.

mod cases;
mod claude_cli;
mod engines;
mod example;
mod harden;
mod http;
mod manual;
mod patch;
mod sandbox;
mod scope;
mod score;
mod search;
mod support;
mod verify;
