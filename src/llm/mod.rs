//! Gets prompts answered. A provider makes one attempt; the client adds retries, the budget and the journal.

mod client;
mod journal;
mod notice;
pub mod prices;
mod providers;
mod role;
mod seats;

use std::time::Duration;

use async_trait::async_trait;
pub use client::{Answer, Client, Question};
pub use journal::{Call, Calls, answered, cost, known_cost, left_after};
pub use role::{ProviderKind, Role};
pub use seats::{Models, Seat};
use serde::{Deserialize, Serialize};

/// `system` and `context` stay the same through a run, so that a server can cache them.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub system: String,
    pub context: String,
    pub task: String,
}

impl Prompt {
    pub fn user(&self) -> String {
        format!("{}\n{}", self.context, self.task)
    }

    /// As it is stored and hashed, and as a provider with no system prompt gets it.
    pub fn whole(&self) -> String {
        format!("{}\n{}", self.system, self.user())
    }
}

/// Token counts. The first three make up the prompt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour, which costs more.
    #[serde(default)]
    pub cache_write_1h: u64,
    pub output: u64,
}

impl Usage {
    pub fn whole_input(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Complete,
    Truncated,
    Refused,
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    /// None where the provider cannot tell.
    pub stop: Option<Stop>,
    pub usage: Option<Usage>,
    /// The model that answered in the place of the one that was asked.
    pub fallback: Option<String>,
}

impl Reply {
    pub fn new(text: String, stop: Option<Stop>, usage: Option<Usage>) -> Self {
        Self { text, stop, usage, fallback: None }
    }
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub message: String,
    pub retry: Retry,
    pub billed: Billed,
}

/// The most that a failed attempt may have been billed for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Billed {
    Nothing,
    Input,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    Never,
    WithBackoff,
    After(Duration),
    /// The cap on the reply is more than the model allows, or than its window has room for.
    WithLowerCap,
}

impl Failure {
    fn for_good(message: impl ToString) -> Self {
        Self { message: message.to_string(), retry: Retry::Never, billed: Billed::Nothing }
    }
}

#[async_trait]
pub trait Provider: Sync {
    async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Failure>;
}
