//! The user's own Claude Code, headless, with no tools and of their settings only the route to the model.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::{Value, json};

use super::{anthropic, command, http};
use crate::error::refuse;
use crate::llm::{Billed, Failure, Prompt, Provider, Reply, Stop};
use crate::sys::secrets;
use crate::{sys, text};

/// The settings that fetch credentials.
const HELPERS: [&str; 4] = ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// Either takes the place of the subscription's login.
const CREDENTIALS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
const URL: &str = anthropic::VENDOR.url_variable;
/// What follows `CLAUDE_CODE_USE_` in the switch for a cloud.
const CLOUDS: [&str; 5] = ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS"];

pub struct ClaudeCli {
    program: PathBuf,
    model: String,
    route: Route,
}

/// How the calls reach the model. By default they go straight to Anthropic, on the subscription.
#[derive(Debug, Default, PartialEq)]
struct Route {
    /// The part of the user's settings that may lead to a cloud, a gateway or a proxy.
    settings: Option<Value>,
    /// The shell's variables that complete it.
    inherited: Vec<&'static str>,
}

impl ClaudeCli {
    pub fn new(program: Option<&str>, model: String) -> Result<Self> {
        let name = program.unwrap_or("claude");
        match which::which(name) {
            Ok(program) => Ok(Self {
                program: std::path::absolute(program)?,
                model,
                route: route(&users_settings()?, |name| http::variable(name).is_some()),
            }),
            Err(_) => refuse!(
                "the `claude-cli` provider cannot find `{name}`. Install Claude Code and log in, or choose another provider."
            ),
        }
    }
}

/// Null if there are none. If they cannot be read, the code might go where the user does not want it.
fn users_settings() -> Result<Value> {
    let named = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    let folder = named.map_or(std::env::home_dir().unwrap_or_default().join(".claude"), PathBuf::from);
    let file = folder.join("settings.json");
    let text = if file.exists() { text::read_as_saved(&file)? } else { String::new() };
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(&text)
        .with_context(|| format!("mend {}, which may say where calls go", file.display()))
}

fn route(settings: &Value, is_exported: impl Fn(&str) -> bool) -> Route {
    let names = || settings["env"].as_object().into_iter().flat_map(|variables| variables.keys());
    let value = |name: &str| match &settings["env"][name] {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_lowercase(),
        other => other.to_string(),
    };
    let is_set = |name: &str| !value(name).is_empty();
    let is_on = |cloud| text::is_one_of(&value(&format!("CLAUDE_CODE_USE_{cloud}")), "1 true yes on");
    let has_helper = settings["apiKeyHelper"].as_str().is_some_and(|helper| !helper.is_empty());
    let has_credential = has_helper || CREDENTIALS.into_iter().any(is_set);
    let is_own = has_helper
        || CLOUDS.into_iter().any(is_on)
        || names().any(|name| name.starts_with("ANTHROPIC_") && name.ends_with("_BASE_URL") && is_set(name))
        || (has_credential && is_exported(URL));
    let mut inherited = Vec::new();
    // On any other route, the shell's key would move the bill from the subscription to the API.
    if is_own {
        inherited.extend(CREDENTIALS.into_iter().chain([HEADERS]));
        // A gateway with no credential would be sent the subscription's login.
        inherited.extend((has_credential || CREDENTIALS.into_iter().any(&is_exported)).then_some(URL));
    }
    // In doubt the settings are passed on, or the code might go where the user does not want it.
    let may_route = |name: &String| {
        name.starts_with("CLAUDE_CODE_USE_")
            || name.ends_with("_BASE_URL")
            || name.to_uppercase().ends_with("_PROXY")
    };
    let has_route =
        is_own || names().any(may_route) || HELPERS.iter().any(|helper| !settings[helper].is_null());
    let kept = HELPERS.into_iter().chain(["env"]).filter_map(|key| Some((key, settings.get(key)?.clone())));
    Route { settings: has_route.then(|| kept.collect()), inherited }
}

#[async_trait]
impl Provider for ClaudeCli {
    async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Failure> {
        let empty = tempfile::tempdir().map_err(Failure::for_good)?;
        let mut command = sys::keyless(&self.program);
        command
            .args(["-p", "--output-format", "stream-json", "--input-format", "stream-json", "--verbose"])
            .args(["--model", &self.model, "--system-prompt", &prompt.system])
            .args(["--tools=", "--setting-sources=", "--strict-mcp-config", "--no-session-persistence"])
            .current_dir(empty.path())
            .envs(std::env::var_os(sys::CLAUDE_LOGIN).map(|login| (sys::CLAUDE_LOGIN, login)))
            .env_remove("CLAUDECODE")
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
            .env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", max_tokens.to_string());
        for name in CREDENTIALS.into_iter().chain([HEADERS, URL]) {
            match std::env::var_os(name).filter(|_| self.route.inherited.contains(&name)) {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // It may hold a token, so it goes by a private file and not on the command line.
        let settings = tempfile::Builder::new().suffix(".json").tempfile().map_err(Failure::for_good)?;
        if let Some(routing) = &self.route.settings {
            std::fs::write(settings.path(), routing.to_string()).map_err(Failure::for_good)?;
            command.arg("--settings").arg(settings.path());
        }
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
    // After a refusal the client may take its words back, and have another model answer.
    let lists = events.iter().flat_map(|event| [&event["supersedes"], &event["retracted_message_uuids"]]);
    let retracted: Vec<_> = lists.filter_map(Value::as_array).flatten().collect();
    let stands = |turn: &&Value| !retracted.contains(&&turn["uuid"]) && turn["aborted"] != true;
    let (turns, withdrawn): (Vec<_>, Vec<_>) =
        events.iter().filter(|event| event["type"] == "assistant").partition(stands);
    let named = events.iter().find_map(|event| event["fallback_model"].as_str());
    let replacement = turns.iter().find(|turn| turn["supersedes"].is_array());
    let fallback =
        named.or(replacement.and_then(|turn| turn["message"]["model"].as_str())).map(str::to_owned);
    let said = result["result"].as_str().map_or_else(|| result["errors"].to_string(), str::to_owned);
    let failed =
        result["is_error"] == true || result["subtype"].as_str().is_some_and(|kind| kind != "success");
    let mut usage = None;
    anthropic::update_usage(&mut usage, &result["usage"]);

    // At the cap the client carries on by itself, so a clean end after several turns hides a cut.
    // A response that was dropped before it had any text is not part of the reply.
    let with_text =
        turns.iter().filter(|turn| !anthropic::text_blocks(&turn["message"]["content"]).is_empty());
    let messages: BTreeSet<_> = with_text.filter_map(|turn| turn["message"]["id"].as_str()).collect();
    let has_gone_on = withdrawn.is_empty() && fallback.is_none() && result["num_turns"].as_u64() > Some(1);
    let stop = result["stop_reason"].as_str().and_then(|reason| anthropic::stop(reason).ok());
    let cut = stop == Some(Stop::Truncated)
        || turns.iter().any(|turn| turn["error"] == "max_output_tokens")
        || (failed && said.contains("output token maximum"))
        || (!failed && (messages.len() > 1 || has_gone_on));
    Some(if stop == Some(Stop::Refused) {
        Ok(Reply { text: said, stop, usage, fallback })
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
            fallback,
        })
    } else if failed {
        // The client has done its own retrying.
        Err(Failure {
            billed: Billed::All,
            ..Failure::for_good(format!("claude failed: {}", text::one_line(&secrets::conceal(&said), 600)))
        })
    } else {
        Ok(Reply { text: said, stop: Some(Stop::Complete), usage, fallback })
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
            assert_eq!(read(&stdout), Some(Ok(Reply::new("hi".into(), Some(Stop::Complete), None))));
        }
    }

    #[test]
    fn words_that_were_taken_back_are_no_cut_and_the_other_model_is_named() {
        let turn = |id, model, text| json!({"type": "assistant", "uuid": id, "message": {"id": id, "model": model, "content": [{"type": "text", "text": text}]}});
        let mut second = turn("2", "other", "b");
        second["supersedes"] = json!(["1"]);
        let result = json!({"type": "result", "subtype": "success", "result": "b", "num_turns": 2});
        let reply = read(&json!([turn("1", "asked", "No."), second, result]).to_string()).unwrap().unwrap();
        let expected = Reply::new("b".into(), Some(Stop::Complete), None);
        assert_eq!(reply, Reply { fallback: Some("other".into()), ..expected });
    }

    #[test]
    fn only_settings_with_a_route_are_passed_on_and_never_their_hooks() {
        let env = json!({"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"});
        assert_eq!(route(&json!({"env": env, "hooks": {}}), |_| false).settings, Some(json!({"env": env})));
        for plain in [json!({"env": {"EDITOR": "vi"}}), Value::Null] {
            assert_eq!(route(&plain, |_| true), Route::default());
        }
    }

    #[test]
    fn the_shells_key_and_url_go_only_with_a_route_that_is_in_use() {
        for (settings, inherited) in [
            (json!({"apiKeyHelper": "key.sh"}), 4),
            (json!({"env": {"CLAUDE_CODE_USE_VERTEX": true}}), 4),
            (json!({"env": {"ANTHROPIC_BASE_URL": "u"}}), 4),
            (json!({"env": {"ANTHROPIC_BASE_URL": ""}}), 0),
            (json!({"env": {"https_proxy": "p"}}), 0),
            (json!({"env": {"JIRA_BASE_URL": "u"}}), 0),
            (json!({"env": {"CLAUDE_CODE_USE_BEDROCK": "0"}}), 0),
            (json!({"env": {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1"}}), 0),
            (json!({"awsAuthRefresh": "aws sso login"}), 0),
        ] {
            let route = route(&settings, |_| true);
            assert_eq!((route.inherited.len(), route.settings), (inherited, Some(settings)));
        }
    }

    #[test]
    fn an_exported_url_is_used_only_with_a_credential() {
        let token = json!({"env": {"ANTHROPIC_AUTH_TOKEN": "t"}});
        assert_eq!(route(&token, |_| false), Route::default());
        let takes_url = |settings: &Value| route(settings, |name| name == URL).inherited.contains(&URL);
        assert!(takes_url(&token) && takes_url(&json!({"apiKeyHelper": "key.sh"})));
        for name in ["ANTHROPIC_BEDROCK_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", HEADERS] {
            assert!(!takes_url(&json!({"env": {name: "1"}})), "{name}");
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
