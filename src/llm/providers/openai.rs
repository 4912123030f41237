//! The OpenAI Chat Completions API, and the servers that speak it.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use super::http;
use crate::error::refuse;
use crate::llm::{Failure, Prompt, Provider, Reply, Stop, Usage};
use crate::text;

pub const URL: &str = "https://api.openai.com/v1";

pub struct OpenAi {
    client: reqwest::Client,
    url: String,
    model: String,
    key: Option<String>,
}

impl OpenAi {
    pub fn new(url: String, model: String) -> Result<Self> {
        let key = http::variable("OPENAI_API_KEY");
        if key.is_none() && http::host(&url) == http::host(URL) {
            refuse!(
                "the `openai` provider needs a key. Set OPENAI_API_KEY, or give a server of your own with --tester-url."
            );
        }
        Ok(Self { client: http::client(&url)?, url, model, key })
    }

    fn body(&self, prompt: &Prompt, max_tokens: u64) -> Value {
        let host = http::host(&self.url);
        let official = host.ends_with(".openai.com") || host.ends_with(".azure.com");
        let mut body = json!({
            "model": self.model,
            "stream": true,
            "stream_options": {"include_usage": true},
            "messages": [
                {"role": if official { "developer" } else { "system" }, "content": prompt.system},
                {"role": "user", "content": prompt.user()},
            ],
        });
        // OpenAI rejects the old name for the cap, and Ollama ignores the new one. Others reject unknown fields.
        if official {
            body["max_completion_tokens"] = max_tokens.into();
            body["store"] = false.into();
            body["prompt_cache_key"] = text::sha256(&prompt.context)[..32].into();
        } else {
            body["max_tokens"] = max_tokens.into();
        }
        body
    }
}

#[async_trait]
impl Provider for OpenAi {
    async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Failure> {
        let mut request =
            self.client.post(format!("{}/chat/completions", self.url)).json(&self.body(prompt, max_tokens));
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        for (header, variable) in
            [("OpenAI-Organization", "OPENAI_ORG_ID"), ("OpenAI-Project", "OPENAI_PROJECT_ID")]
        {
            if let Some(value) = http::variable(variable) {
                request = request.header(header, value);
            }
        }
        let mut completion = Completion::default();
        let streamed = http::exchange(request, self.key.as_deref(), |chunk| completion.read(chunk)).await;
        // With its finish reason the reply is whole and paid for, whatever becomes of the stream then.
        let stop = match completion.finish_reason.as_deref() {
            _ if !completion.refusal.is_empty() => Stop::Refused,
            Some("stop" | "eos" | "end_turn") => Stop::Complete,
            Some("length") => Stop::Truncated,
            Some("content_filter") => Stop::Refused,
            Some(other) => return Err(http::broken(format!("its finish reason is `{other}`"))),
            None => return Err(streamed.err().unwrap_or_else(|| http::broken("it has no finish reason"))),
        };
        Ok(Reply { text: completion.text + &completion.refusal, stop: Some(stop), usage: completion.usage })
    }
}

#[derive(Default)]
struct Completion {
    text: String,
    refusal: String,
    finish_reason: Option<String>,
    usage: Option<Usage>,
}

impl Completion {
    fn read(&mut self, chunk: &Value) {
        let (choice, usage) = (&chunk["choices"][0], &chunk["usage"]);
        for part in [&choice["delta"], &choice["message"]] {
            self.text.extend(part["content"].as_str());
            self.refusal.extend(part["refusal"].as_str());
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        if let (Some(prompt), Some(completion)) =
            (usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64())
        {
            let detail = |name| usage["prompt_tokens_details"][name].as_u64().unwrap_or(0);
            let (cache_read, cache_write) = (detail("cached_tokens"), detail("cache_write_tokens"));
            // Some servers count thinking in the total only.
            let output = completion.max(usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(prompt));
            self.usage = Some(Usage {
                input: prompt.saturating_sub(cache_read + cache_write),
                cache_read,
                cache_write,
                output,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cap_has_the_name_that_the_server_reads() {
        let prompt = Prompt { system: "s".into(), context: "c".into(), task: "t".into() };
        for (url, name, other) in [
            (URL, "max_completion_tokens", "max_tokens"),
            ("http://localhost:11434/v1", "max_tokens", "max_completion_tokens"),
        ] {
            let provider =
                OpenAi { client: http::client(url).unwrap(), url: url.into(), model: "m".into(), key: None };
            let body = provider.body(&prompt, 77);
            assert_eq!((&body[name], &body[other]), (&json!(77), &Value::Null));
        }
    }
}
