//! A file for each way to reach a model.

pub mod anthropic;
pub mod claude_cli;
pub mod command;
pub mod http;
pub mod openai;
