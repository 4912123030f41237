//! Who plays the Tester, the Critic or the Adversary.

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Provider;
use super::providers::anthropic::{self, Anthropic};
use super::providers::claude_cli::ClaudeCli;
use super::providers::command::ShellCommand;
use super::providers::http;
use super::providers::openai::{self, OpenAi};
use crate::error::usage;

/// Thinking counts against the cap on a reply, so it is generous.
const USUAL_CAP: u64 = 32_000;
/// A small model may go on for ever, and slowly.
const FIRST_LOCAL_CAP: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    /// The built-in search for inputs: free, with no model, key or network
    Search,
    /// The Anthropic Messages API, or a compatible server
    Anthropic,
    /// The OpenAI Chat Completions API, or a compatible server
    Openai,
    /// Your own Claude Code, headless and with no tools
    ClaudeCli,
    /// A shell command: the prompt on standard input, the reply on standard output
    Command,
    /// You, a chat window or a coding agent, through files
    Manual,
    /// The replies stored in --replay RUN
    Replay,
    /// Skip this role
    None,
}

impl fmt::Display for ProviderKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub provider: ProviderKind,
    pub model: Option<String>,
    pub url: Option<String>,
    pub command: Option<String>,
    pub max_tokens: Option<u64>,
}

impl Role {
    pub fn of(provider: ProviderKind) -> Self {
        Self { provider, model: None, url: None, command: None, max_tokens: None }
    }

    /// A text that is equal for two runs that ask the same model. Returns None where nobody is asked.
    pub fn identity(&self) -> Option<String> {
        let command = self.command.as_ref().map(|command| crate::text::sha256(command)[..12].to_owned());
        let words = [Some(self.provider.to_string()), self.model.clone(), command];
        (!matches!(self.provider, ProviderKind::Search | ProviderKind::Replay | ProviderKind::None))
            .then(|| Vec::from_iter(words.into_iter().flatten()).join(" "))
    }

    /// Fills in the provider's usual model.
    pub fn with_defaults(mut self) -> Self {
        let usual = match self.provider {
            ProviderKind::Anthropic | ProviderKind::ClaudeCli => Some("claude-sonnet-5-6"),
            ProviderKind::Openai => Some("gpt-6.2-sol"),
            _ => None,
        };
        self.model = self.model.or(usual.map(str::to_owned));
        self
    }

    /// After so many `cuts` of its replies. On loopback, all but the vendors' hosted models begin with less.
    pub fn max_tokens(&self, cuts: usize) -> u64 {
        let is_hosted = self.model.as_deref().is_some_and(|model| {
            openai::is_hosted_model(model) || model.contains("claude") || model.contains("gemini")
        });
        let first = if self.is_local() && !is_hosted { FIRST_LOCAL_CAP } else { USUAL_CAP };
        self.max_tokens.unwrap_or(USUAL_CAP.min(first << cuts.min(3)))
    }

    /// What its server charges, as a multiple of the list price.
    pub fn markup(&self) -> f64 {
        if self.base_url().is_some_and(|url| openai::is_regional(&url)) { 1.1 } else { 1.0 }
    }

    /// The variable that may name its server, and the vendor's own URL. None if it asks no server.
    pub(super) fn url_sources(&self) -> Option<(&'static str, &'static str)> {
        match self.provider {
            ProviderKind::Anthropic => Some((anthropic::VENDOR.url_variable, anthropic::URL)),
            ProviderKind::Openai => Some((openai::VENDOR.url_variable, openai::URL)),
            _ => None,
        }
    }

    pub(super) fn base_url(&self) -> Option<String> {
        let (variable, usual) = self.url_sources()?;
        Some(self.url.clone().or_else(|| http::variable(variable)).unwrap_or_else(|| usual.to_owned()))
    }

    /// Whether a model answers, or did when its replies were recorded.
    pub fn is_model(&self) -> bool {
        !matches!(self.provider, ProviderKind::Search | ProviderKind::None)
    }

    pub fn model_is_paid(&self) -> bool {
        matches!(self.provider, ProviderKind::Anthropic | ProviderKind::Openai | ProviderKind::ClaudeCli)
    }

    pub fn is_local(&self) -> bool {
        self.base_url().is_some_and(|url| http::is_loopback(&url))
    }

    /// The family of the model: `claude` for `anthropic/claude-sonnet-5`.
    pub fn lineage(&self) -> Option<String> {
        let model = self.model.as_ref()?.to_lowercase();
        let name = model.rsplit('/').next()?;
        let family: String = name.chars().take_while(char::is_ascii_alphabetic).collect();
        let is_claude = name.contains("claude")
            || ["sonnet", "opus", "haiku", "fable", "mythos"].contains(&family.as_str());
        Some(match family.as_str() {
            _ if is_claude => "claude".to_owned(),
            "o" | "chatgpt" | "codex" => "gpt".to_owned(),
            "gemma" => "gemini".to_owned(),
            "" => name.to_owned(),
            _ => family,
        })
    }

    /// Checks what can be checked without spending. None for a role that calls no model.
    pub fn connect(&self, role: &str) -> Result<Option<Box<dyn Provider>>> {
        let (model, url) = (self.model.clone().unwrap_or_default(), self.base_url().unwrap_or_default());
        if self.base_url().is_some()
            && !reqwest::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        {
            usage!("`{url}` is not a URL; give --{role}-url as http://HOST:PORT or https://HOST");
        }
        Ok(Some(match (self.provider, &self.command) {
            (ProviderKind::Anthropic, _) => Box::new(Anthropic::new(url, model)?),
            (ProviderKind::Openai, _) => Box::new(OpenAi::new(url, model)?),
            (ProviderKind::ClaudeCli, program) => Box::new(ClaudeCli::new(program.as_deref(), model)?),
            (ProviderKind::Command, Some(line)) => Box::new(ShellCommand::new(line)?),
            (ProviderKind::Command, None) => usage!("the `command` provider needs --{role}-command"),
            (ProviderKind::Search | ProviderKind::Manual | ProviderKind::Replay | ProviderKind::None, _) => {
                return Ok(None);
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_local_model_gets_more_room_each_time_that_it_is_cut() {
        let caps = |url: &str, model: &str, max_tokens| {
            let (url, model) = (Some(url.to_owned()), Some(model.to_owned()));
            let role = Role { url, model, max_tokens, ..Role::of(ProviderKind::Openai) };
            [0, 1, 2, 3, 99].map(|cuts| role.max_tokens(cuts))
        };
        let local = "http://localhost:11434/v1";
        assert_eq!(caps(local, "gpt-oss:20b", None), [4096, 8192, 16_384, 32_000, 32_000]);
        assert_eq!(caps(local, "qwen3", Some(500)), [500; 5]);
        assert_eq!(caps(local, "anthropic/claude-sonnet-5", None), [32_000; 5]);
        assert_eq!(caps("https://models.example", "qwen3", None), [32_000; 5]);
    }

    #[test]
    fn lineage_is_the_family_whoever_serves_it() {
        let cases = [
            ("claude-sonnet-5-6", "claude"),
            ("us.anthropic.claude-opus-5", "claude"),
            ("opus", "claude"),
            ("openai/gpt-6-luna", "gpt"),
            ("o3", "gpt"),
            ("Qwen3-Coder", "qwen"),
        ];
        for (model, family) in cases {
            let role = Role {
                provider: ProviderKind::Manual,
                model: Some(model.into()),
                url: None,
                command: None,
                max_tokens: None,
            };
            assert_eq!(role.lineage().as_deref(), Some(family));
        }
    }
}
