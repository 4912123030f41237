//! The OpenAI Chat Completions API, and the servers that speak it.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use super::{anthropic, http};
use crate::error::refuse;
use crate::llm::{Failure, Prompt, Provider, Reply, Retry, Stop, Usage};
use crate::text;

pub const URL: &str = "https://api.openai.com/v1";
pub const VENDOR: http::Vendor = http::Vendor { domain: "openai.com", url_variable: "OPENAI_BASE_URL" };
/// OpenAI's models reject the old name of the cap, and Ollama ignores the new one.
const OLD_CAP: &str = "max_tokens";
const NEW_CAP: &str = "max_completion_tokens";
const BREAKPOINT: &str = "prompt_cache_breakpoint";

pub struct OpenAi {
    client: reqwest::Client,
    url: String,
    model: String,
    key: Option<String>,
    /// The fields that the server has objected to.
    rejected: Mutex<BTreeSet<&'static str>>,
}

/// 5.6 for `openai/gpt-5.6-sol`, as its two numbers.
fn gpt_version(model: &str) -> Option<(u32, u32)> {
    let version = model.rsplit('/').next()?.strip_prefix("gpt-")?;
    let version = version.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// Whether OpenAI runs the model, whatever gateway stands before it.
pub fn is_hosted_model(model: &str) -> bool {
    let after_o = model.rsplit('/').next().and_then(|name| name.strip_prefix('o'));
    gpt_version(model).is_some() || after_o.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// A host of OpenAI's that keeps data in one region, and charges more.
pub fn is_regional(url: &str) -> bool {
    http::host(url).ends_with(".api.openai.com")
}

impl OpenAi {
    pub fn new(url: String, model: String) -> Result<Self> {
        let key = VENDOR.key("OPENAI_API_KEY", &url);
        if key.is_none() && http::host(&url) == http::host(URL) {
            refuse!(
                "the `openai` provider needs a key. Set OPENAI_API_KEY, or give a server of your own with --tester-url."
            );
        }
        Ok(Self { client: http::client(&url)?, url, model, key, rejected: Mutex::default() })
    }

    /// The fields that not every server takes, as far as this one should.
    fn extras(&self) -> Vec<&'static str> {
        let is_own_host = http::host(&self.url) == http::host(URL) || is_regional(&self.url);
        let is_own_model = is_own_host || is_hosted_model(&self.model);
        let has_breakpoints = gpt_version(&self.model).is_some_and(|version| version >= (5, 6));
        let wanted = [
            ("stream_options", true),
            ("store", is_own_model),
            ("prompt_cache_key", is_own_model),
            (BREAKPOINT, has_breakpoints),
            ("prompt_cache_options", has_breakpoints),
            ("service_tier", is_own_host),
        ];
        let caps = if is_own_model { [NEW_CAP, OLD_CAP] } else { [OLD_CAP, NEW_CAP] };
        let rejected = self.rejected.lock().unwrap_or_else(PoisonError::into_inner);
        let is_allowed = |field: &&str| !rejected.contains(field);
        let wanted = wanted.into_iter().filter_map(|(field, is_wanted)| is_wanted.then_some(field));
        // No call goes out without a cap, or the budget would not hold.
        wanted.filter(is_allowed).chain([caps.into_iter().find(is_allowed).unwrap_or(caps[0])]).collect()
    }

    fn body(&self, prompt: &Prompt, max_tokens: u64, extras: &[&str]) -> Value {
        let mut body = json!({
            "model": self.model,
            "stream": true,
            "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user()}],
        });
        for &field in extras {
            match field {
                "stream_options" => body[field] = json!({"include_usage": true}),
                "store" => body[field] = false.into(),
                "prompt_cache_key" => body[field] = text::sha256(&prompt.context)[..32].into(),
                // The cache is hit only at a breakpoint, and by default the one at the end is paid for.
                BREAKPOINT => {
                    body["messages"][1]["content"] = json!([
                        {"type": "text", "text": prompt.context, BREAKPOINT: {"mode": "explicit"}},
                        {"type": "text", "text": prompt.task},
                    ])
                }
                "prompt_cache_options" => body[field] = json!({"mode": "explicit"}),
                // A project may be set to a tier that costs more than the list price.
                "service_tier" => body[field] = "default".into(),
                _ => body[field] = max_tokens.into(),
            }
        }
        body
    }

    fn request(&self, body: &Value) -> reqwest::RequestBuilder {
        let mut request = self.client.post(http::endpoint(&self.url, "chat/completions")).json(body);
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
        request
    }

    /// Takes note of the field that an objection names first; after that it may list those that are allowed.
    /// Returns whether the next request differs from the one `sent`.
    fn heed(&self, objection: &str, retry: Retry, sent: &[&'static str]) -> bool {
        let mut words = objection.split(|c: char| !c.is_alphanumeric() && c != '_');
        let first = words.find_map(|word| sent.iter().copied().find(|field| *field == word));
        let named = first.filter(|_| retry != Retry::WithLowerCap);
        self.rejected.lock().unwrap_or_else(PoisonError::into_inner).extend(named);
        self.extras() != sent
    }
}

#[async_trait]
impl Provider for OpenAi {
    async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Failure> {
        let mut completion = Completion::default();
        let streamed = loop {
            let extras = self.extras();
            let request = self.request(&self.body(prompt, max_tokens, &extras));
            match http::exchange(request, self.key.as_deref(), |chunk| completion.read(chunk)).await {
                Err(http::Error { objection: Some(said), failure })
                    if self.heed(&said, failure.retry, &extras) => {}
                streamed => break streamed.map_err(|error| error.failure),
            }
        };
        // With its finish reason the reply is whole and paid for, whatever becomes of the stream then.
        let stop = match &completion.finish_reason {
            _ if !completion.refusal.is_empty() => Some(Stop::Refused),
            Some(reason) => stop(reason)?,
            None => return Err(streamed.err().unwrap_or_else(|| http::broken("it has no finish reason"))),
        };
        Ok(Reply::new(completion.text + &completion.refusal, stop, completion.usage))
    }
}

/// Gateways pass on each vendor's own words. For one that is unknown, the text must show whether it is whole.
fn stop(reason: &str) -> Result<Option<Stop>, Failure> {
    let is = |words| text::is_one_of(&reason.to_lowercase(), words);
    Ok(match () {
        _ if is("stop eos eos_token end_turn stop_sequence complete") => Some(Stop::Complete),
        _ if is("length model_length max_tokens model_context_window_exceeded") => Some(Stop::Truncated),
        _ if is("content_filter refusal sensitive safety recitation guardrail_intervened") => {
            Some(Stop::Refused)
        }
        _ if is("error abort network_error") => {
            return Err(http::broken(format!("its finish reason is `{reason}`")));
        }
        _ => None,
    })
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
            self.text += &anthropic::text_blocks(&part["content"]);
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
                cache_write_1h: 0,
                output,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(url: &str, model: &str) -> OpenAi {
        let client = http::client("http://localhost").unwrap();
        OpenAi { client, url: url.into(), model: model.into(), key: None, rejected: Mutex::default() }
    }

    #[test]
    fn the_fields_go_by_the_model_and_only_the_tier_by_the_host() {
        let cached = "store prompt_cache_key prompt_cache_breakpoint prompt_cache_options";
        for (url, model, fields) in [
            (URL, "gpt-6.2-sol", format!("{cached} service_tier {NEW_CAP}")),
            (
                "https://eu.api.openai.com/v1",
                "gpt-5.5",
                format!("store prompt_cache_key service_tier {NEW_CAP}"),
            ),
            ("https://gateway.example/v1", "openai/gpt-5.6-luna", format!("{cached} {NEW_CAP}")),
            ("https://a.azure-api.net/v1", "o3", format!("store prompt_cache_key {NEW_CAP}")),
            ("https://a.services.ai.azure.com/v1", "DeepSeek-V3", OLD_CAP.to_owned()),
            ("http://localhost:11434/v1", "gpt-oss:20b", OLD_CAP.to_owned()),
            ("http://localhost:11434/v1", "olmo2", OLD_CAP.to_owned()),
        ] {
            assert_eq!(
                provider(url, model).extras().join(" "),
                format!("stream_options {fields}"),
                "{model}"
            );
        }
    }

    #[test]
    fn the_context_ends_at_a_breakpoint() {
        let (provider, prompt) = (
            provider(URL, "gpt-6-sol"),
            Prompt { system: "s".into(), context: "c".into(), task: "t".into() },
        );
        let body = provider.body(&prompt, 77, &provider.extras());
        let parts = json!([
            {"type": "text", "text": "c", "prompt_cache_breakpoint": {"mode": "explicit"}},
            {"type": "text", "text": "t"},
        ]);
        assert_eq!(body["messages"][1]["content"], parts);
        assert_eq!((&body[NEW_CAP], &body["service_tier"]), (&json!(77), &json!("default")));
    }

    #[test]
    fn a_field_that_is_refused_is_not_sent_again_but_a_cap_always_is() {
        let provider = provider("https://gateway.example/v1", "mine");
        let heeds = |objection, retry| provider.heed(objection, retry, &provider.extras());
        assert!(!heeds("no such model: restore it", Retry::Never));
        assert!(!heeds("the valid range of max_tokens is [1, 8192]", Retry::WithLowerCap));
        assert!(heeds("unknown field `stream_options`, expected `model` or `max_tokens`", Retry::Never));
        assert_eq!(provider.extras(), [OLD_CAP]);
        assert!(heeds("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", Retry::Never));
        assert_eq!(provider.extras(), [NEW_CAP]);
        heeds("unknown field max_completion_tokens", Retry::Never);
        assert!(!heeds("Unsupported parameter: 'max_tokens'", Retry::Never));
    }

    #[test]
    fn a_field_that_an_objection_only_mentions_is_still_sent() {
        let provider = provider("https://gateway.example/v1", "o3");
        let heeds = |objection, retry| provider.heed(objection, retry, &provider.extras());
        assert!(!heeds(r#"{"stream_options": {}}: max_completion_tokens is too large"#, Retry::WithLowerCap));
        assert!(heeds("unknown field `store`, expected one of `model`, `stream_options`", Retry::Never));
        assert!(heeds("unknown field `max_completion_tokens`, expected `stream_options`", Retry::Never));
        assert_eq!(provider.extras(), ["stream_options", "prompt_cache_key", OLD_CAP]);
    }

    #[test]
    fn only_a_finish_reason_that_says_so_is_a_failure() {
        let stops = ["eos_token", "STOP", "model_length", "sensitive", "unheard_of"]
            .map(|reason| stop(reason).unwrap());
        let (complete, cut) = (Some(Stop::Complete), Some(Stop::Truncated));
        assert_eq!(stops, [complete, complete, cut, Some(Stop::Refused), None]);
        assert!(stop("error").is_err());
    }
}
