//! The user's own Claude Code, headless, with no tools and none of their settings.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use super::{anthropic, command};
use crate::error::refuse;
use crate::llm::{Failure, Prompt, Provider, Reply, Stop};
use crate::sys::secrets;
use crate::{sys, text};

pub struct ClaudeCli {
    program: PathBuf,
    model: String,
}

impl ClaudeCli {
    pub fn new(program: Option<&str>, model: String) -> Result<Self> {
        let name = program.unwrap_or("claude");
        match which::which(name) {
            Ok(program) => Ok(Self { program: std::path::absolute(program)?, model }),
            Err(_) => refuse!(
                "the `claude-cli` provider cannot find `{name}`. Install Claude Code and log in, or choose another provider."
            ),
        }
    }
}

#[async_trait]
impl Provider for ClaudeCli {
    async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Failure> {
        let empty = tempfile::tempdir().map_err(Failure::for_good)?;
        // An inherited key would move the bill from the subscription to the API.
        let mut command = sys::keyless(&self.program);
        command
            .args(["-p", "--output-format", "stream-json", "--input-format", "stream-json", "--verbose"])
            .args(["--model", &self.model, "--system-prompt", &prompt.system])
            .args(["--tools=", "--setting-sources=", "--strict-mcp-config", "--no-session-persistence"])
            .current_dir(empty.path())
            .envs(std::env::var_os(sys::CLAUDE_LOGIN).map(|login| (sys::CLAUDE_LOGIN, login)))
            // With its key gone, a gateway would be sent the subscription's login.
            .env_remove("ANTHROPIC_BASE_URL")
            .env_remove("ANTHROPIC_CUSTOM_HEADERS")
            .env_remove("CLAUDECODE")
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
            .env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", max_tokens.to_string());
        // Sent this way, `@path` and `/name` in the subject's source stay text.
        let message = json!({
            "type": "user",
            "message": {"role": "user", "content": prompt.user()},
            "parent_tool_use_id": null,
            "client_composed": true,
        });
        let done = command::run(command, format!("{message}\n")).await?;
        read(&done.stdout).unwrap_or_else(|| Err(command::failure("claude gave no result and", &done)))
    }
}

/// None if there is no result event.
fn read(stdout: &str) -> Option<Result<Reply, Failure>> {
    let events: Vec<Value> = match serde_json::from_str(stdout) {
        Ok(Value::Array(events)) => events,
        Ok(only) => vec![only],
        Err(_) => stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
    };
    let result = events.iter().find(|event| event["type"] == "result")?;
    let turns: Vec<_> = events.iter().filter(|event| event["type"] == "assistant").collect();
    let said = result["result"].as_str().map_or_else(|| result["errors"].to_string(), str::to_owned);
    let failed =
        result["is_error"] == true || result["subtype"].as_str().is_some_and(|kind| kind != "success");
    let mut usage = None;
    anthropic::update_usage(&mut usage, &result["usage"]);

    // At the cap the client carries on by itself, so a clean end after several turns hides a cut.
    let messages: BTreeSet<_> = turns.iter().filter_map(|turn| turn["message"]["id"].as_str()).collect();
    let stop = result["stop_reason"].as_str().and_then(|reason| anthropic::stop(reason).ok());
    let cut = stop == Some(Stop::Truncated)
        || turns.iter().any(|turn| turn["error"] == "max_output_tokens")
        || (failed && said.contains("output token maximum"))
        || (!failed && (messages.len() > 1 || result["num_turns"].as_u64() > Some(1)));
    Some(if stop == Some(Stop::Refused) {
        Ok(Reply { text: said, stop, usage })
    } else if cut {
        let pieces: String = turns
            .iter()
            .filter(|turn| turn["error"].is_null())
            .map(|turn| anthropic::text_blocks(&turn["message"]["content"]))
            .collect();
        Ok(Reply {
            text: if pieces.is_empty() && !failed { said } else { pieces },
            stop: Some(Stop::Truncated),
            usage,
        })
    } else if failed {
        // The client has done its own retrying.
        Err(Failure {
            billable: true,
            ..Failure::for_good(format!("claude failed: {}", text::one_line(&secrets::conceal(&said), 600)))
        })
    } else {
        Ok(Reply { text: said, stop: Some(Stop::Complete), usage })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_of_output_gives_the_result() {
        let result = r#"{"type":"result","subtype":"success","is_error":false,"result":"hi","num_turns":1}"#;
        for stdout in [
            result.to_owned(),
            format!("[{{\"type\":\"system\"}},{result}]"),
            format!("notice\n{result}\n{{\"type\":\"later\"}}\n"),
        ] {
            assert_eq!(
                read(&stdout),
                Some(Ok(Reply { text: "hi".into(), stop: Some(Stop::Complete), usage: None }))
            );
        }
    }

    #[test]
    fn a_reply_that_the_client_continued_counts_as_truncated() {
        let turn = |id, text| json!({"type": "assistant", "message": {"id": id, "content": [{"type": "text", "text": text}]}});
        let result =
            json!({"type": "result", "subtype": "success", "result": "b", "stop_reason": "end_turn"});
        let reply = read(&json!([turn("1", "a"), turn("2", "b"), result]).to_string()).unwrap().unwrap();
        assert_eq!((reply.text.as_str(), reply.stop), ("ab", Some(Stop::Truncated)));
    }
}
