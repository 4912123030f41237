//! The Anthropic Messages API.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use super::http;
use crate::error::refuse;
use crate::llm::{Billed, Failure, Prompt, Provider, Reply, Stop, Usage};

pub const URL: &str = "https://api.anthropic.com";
pub const VENDOR: http::Vendor = http::Vendor { domain: "anthropic.com", url_variable: "ANTHROPIC_BASE_URL" };
const VERSION: &str = "2026-10-21";

pub struct Anthropic {
    client: reqwest::Client,
    url: String,
    model: String,
    key: Option<String>,
    token: Option<String>,
}

impl Anthropic {
    pub fn new(url: String, model: String) -> Result<Self> {
        let (key, token) = (VENDOR.key("ANTHROPIC_API_KEY", &url), VENDOR.key("ANTHROPIC_AUTH_TOKEN", &url));
        if key.is_none() && token.is_none() && http::host(&url) == http::host(URL) {
            refuse!(
                "the `anthropic` provider needs a key. Set ANTHROPIC_API_KEY, or use `claude-cli` or `manual`."
            );
        }
        Ok(Self { client: http::client(&url)?, url, model, key, token })
    }
}

#[async_trait]
impl Provider for Anthropic {
    async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Failure> {
        // No sampling or thinking settings: current models reject them.
        let body = json!({
            "model": self.model,
            "max_tokens": max_tokens,
            "stream": true,
            "system": prompt.system,
            "messages": [{"role": "user", "content": [
                {"type": "text", "text": prompt.context, "cache_control": {"type": "ephemeral"}},
                {"type": "text", "text": prompt.task},
            ]}],
        });
        let request = self
            .client
            .post(http::endpoint(&self.url, "v1/messages"))
            .header("anthropic-version", VERSION)
            .json(&body);
        let request = match (&self.key, &self.token) {
            (Some(key), _) => request.header("x-api-key", key),
            (None, Some(token)) => request.bearer_auth(token),
            (None, None) => request,
        };
        let mut message = Message::default();
        let key = self.key.as_deref().or(self.token.as_deref());
        let streamed = http::exchange(request, key, |event| message.read(event)).await;
        let streamed = streamed.map_err(|error| error.failure);
        // With its stop reason the reply is whole and paid for, whatever becomes of the stream then.
        let Some(reason) = &message.stop_reason else {
            return Err(streamed.err().unwrap_or_else(|| http::broken("it has no stop reason")));
        };
        let stop = stop(reason).map_err(|failure| Failure { billed: Billed::All, ..failure })?;
        Ok(Reply::new(message.text, Some(stop), message.usage))
    }
}

pub fn stop(reason: &str) -> Result<Stop, Failure> {
    match reason {
        "end_turn" | "stop_sequence" => Ok(Stop::Complete),
        "max_tokens" | "model_context_window_exceeded" => Ok(Stop::Truncated),
        "refusal" => Ok(Stop::Refused),
        other => Err(Failure::for_good(format!("the model stopped for an unexpected reason: {other}"))),
    }
}

/// The counts are running totals, and a field that is absent keeps its value.
pub fn update_usage(usage: &mut Option<Usage>, counts: &Value) {
    if counts.is_object() {
        let usage = usage.get_or_insert_default();
        let fields = [
            ("input_tokens", &mut usage.input),
            ("cache_read_input_tokens", &mut usage.cache_read),
            ("cache_creation_input_tokens", &mut usage.cache_write),
            ("output_tokens", &mut usage.output),
        ];
        for (name, field) in fields {
            *field = counts[name].as_u64().unwrap_or(*field);
        }
        let for_an_hour = counts["cache_creation"]["ephemeral_1h_input_tokens"].as_u64();
        usage.cache_write_1h = for_an_hour.unwrap_or(usage.cache_write_1h);
    }
}

pub fn text_blocks(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    blocks.filter_map(|block| block["text"].as_str()).collect()
}

#[derive(Default)]
struct Message {
    text: String,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

impl Message {
    fn read(&mut self, event: &Value) {
        update_usage(&mut self.usage, &event["message"]["usage"]);
        update_usage(&mut self.usage, &event["usage"]);
        self.text += &text_blocks(&event["content"]);
        self.text.extend(
            [&event["content_block"]["text"], &event["delta"]["text"]]
                .map(Value::as_str)
                .into_iter()
                .flatten(),
        );
        if let Some(reason) = event["delta"]["stop_reason"].as_str().or(event["stop_reason"].as_str()) {
            self.stop_reason = Some(reason.to_owned());
        }
    }
}
