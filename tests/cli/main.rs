//! The tool as its users meet it: the built executable, on small projects in temporary folders.

mod cases;
mod cheats;
mod claude_cli;
mod crash;
mod engines;
mod example;
mod excluded;
mod generated;
mod harden;
mod http;
mod import;
mod input;
mod keys;
mod manual;
mod patch;
mod projects;
mod sandbox;
mod scope;
mod score;
mod scratch;
mod search;
mod support;
mod verify;
