//! What the two HTTP dialects share: the event stream, and which errors are worth a retry.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use eventsource_stream::{Event, Eventsource};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::Value;

use crate::llm::{Billed, Failure, Retry};
use crate::sys::secrets;
use crate::text;

const MAX_STREAM_BYTES: usize = 64 << 20;
/// What the keys of Anthropic and OpenAI contain, and not those that a server of the user's issues.
const VENDOR_MARKS: [&str; 5] = ["sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-", "T3BlbkFJ"];
/// Waiting does not mend these, whatever status they come with.
const OUT_OF_MONEY: [&str; 5] =
    ["billing_error", "insufficient_quota", "spend_limit", "credit_balance", "usage_limit_exceeded"];
const PASSING: [&str; 6] =
    ["overloaded", "api_error", "server_error", "rate_limit", "timeout", "unavailable"];
/// What a server says of a field that it does not take, whatever its value.
const UNKNOWN_FIELD: [&str; 10] = [
    "unsupported",
    "not support",
    "unknown",
    "unrecogni",
    "unexpected",
    "not permitted",
    "not allowed",
    "extra",
    "deprecated",
    "instead",
];

/// An empty variable counts as unset, as in the vendors' SDKs.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn host(url: &str) -> String {
    Url::parse(url).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default()
}

/// `path` goes after the path of `base`, and before its query.
pub fn endpoint(base: &str, path: &str) -> String {
    let Ok(mut url) = Url::parse(base) else { return base.to_owned() };
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    url.into()
}

pub fn is_loopback(url: &str) -> bool {
    let host = host(url);
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Where a vendor's SDK would send its key: to the vendor, or to the URL in this variable.
pub struct Vendor {
    pub domain: &'static str,
    pub url_variable: &'static str,
}

impl Vendor {
    /// The variable's value, unless it is a key of the vendor's that `url` must not get.
    pub fn key(&self, variable_name: &str, url: &str) -> Option<String> {
        let is_vendors = |key: &String| VENDOR_MARKS.iter().any(|mark| key.contains(mark));
        let gateway = variable(self.url_variable);
        variable(variable_name).filter(|key| !is_vendors(key) || self.trusts(url, gateway.as_deref()))
    }

    fn trusts(&self, url: &str, gateway: Option<&str>) -> bool {
        let is_encrypted = Url::parse(url).is_ok_and(|url| url.scheme() == "https");
        let is_known = host(url).ends_with(&format!(".{}", self.domain))
            || gateway.is_some_and(|gateway| host(gateway) == host(url));
        is_loopback(url) || (is_encrypted && is_known)
    }
}

pub fn client(url: &str) -> anyhow::Result<Client> {
    let builder = Client::builder()
        .user_agent(concat!("crucible/", env!("CARGO_PKG_VERSION")))
        // A redirect would carry the key and the code to a host that the user did not name.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(Duration::from_secs(600));
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    // A machine may have no certificates, and plain HTTP needs none.
    let builder = if url.starts_with("http:") { builder.tls_certs_only([]) } else { builder };
    builder.build().context("cannot set up HTTPS; install the system's CA certificates, or set SSL_CERT_FILE")
}

pub struct Error {
    pub failure: Failure,
    /// The server's own words, if it objects to something in the request.
    pub objection: Option<String>,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self { failure, objection: None }
    }
}

/// Sends a request and hands over each JSON event. A server that does not stream gives one.
pub async fn exchange(
    request: RequestBuilder,
    key: Option<&str>,
    on_event: impl FnMut(&Value),
) -> Result<(), Error> {
    let hide_key = |mut error: Error| {
        key.inspect(|key| error.failure.message = error.failure.message.replace(*key, "[key]"));
        error
    };
    read_events(request, on_event).await.map_err(hide_key)
}

async fn read_events(request: RequestBuilder, mut on_event: impl FnMut(&Value)) -> Result<(), Error> {
    let response = request.send().await.map_err(|mut error| {
        // It may hold a key.
        error.url_mut().into_iter().for_each(|url| url.set_query(None));
        Failure {
            retry: if error.is_builder() { Retry::Never } else { Retry::WithBackoff },
            billed: if error.is_connect() || error.is_builder() { Billed::Nothing } else { Billed::All },
            message: format!("{:#}", anyhow::Error::from(error)),
        }
    })?;
    let (status, headers) = (response.status(), response.headers().clone());
    let mut has_output = false;
    let mut handle = |data: &str| {
        let event: Value = serde_json::from_str(data).map_err(|_| Failure {
            billed: Billed::All,
            ..Failure::for_good(format!(
                "the server's answer is not JSON; check the URL: {}",
                text::one_line(&secrets::conceal(data), 200)
            ))
        })?;
        match error_in(&event) {
            Some(error) => {
                let billed = if is_busy(error) && !has_output { Billed::Input } else { Billed::All };
                Err(Failure { billed, ..failure(None, error, &headers) })
            }
            None => {
                has_output |= !matches!(event["type"].as_str(), Some("message_start" | "ping"));
                on_event(&event);
                Ok(())
            }
        }
    };
    if !status.is_success()
        || header(&headers, "content-type").is_some_and(|kind| kind.contains("json") || kind.contains("html"))
    {
        let body = response.text().await.map_err(broken)?;
        if status.is_success() {
            return Ok(handle(&body)?);
        }
        let parsed = serde_json::from_str(&body).unwrap_or(Value::Null);
        let failure =
            failure(Some(status.as_u16()), error_in(&parsed).unwrap_or(&body.as_str().into()), &headers);
        let objects = matches!(status.as_u16(), 400 | 422)
            && matches!(failure.retry, Retry::Never | Retry::WithLowerCap);
        return Err(Error { failure, objection: objects.then_some(body) });
    }

    // The parser panics on a byte order mark, which a stream may begin with.
    let mut has_begun = false;
    let bytes = response.bytes_stream().map_ok(|chunk| {
        let mark = chunk.iter().take_while(|byte| !has_begun && !byte.is_ascii()).count();
        has_begun |= mark < chunk.len();
        chunk.slice(mark..)
    });
    // The closing newlines let a last event through that the server did not finish with a blank line.
    let bytes = bytes.chain(futures_util::stream::iter([Ok("\n\n".into())]));
    let (mut events, mut size) = (bytes.eventsource(), 0);
    while let Some(event) = events.next().await {
        let Event { event, data, .. } = event.map_err(broken)?;
        size += data.len();
        match data.trim() {
            "[DONE]" => break,
            _ if event == "message_stop" => break,
            "" => {}
            _ if size > MAX_STREAM_BYTES => {
                return Err(Failure { retry: Retry::Never, ..broken("the reply does not end") }.into());
            }
            json if json.starts_with('{') && serde_json::from_str::<Value>(json).is_err() => {
                return Err(broken("an event was cut").into());
            }
            json => handle(json)?,
        }
    }
    Ok(())
}

pub fn broken(cause: impl std::fmt::Display) -> Failure {
    Failure {
        message: format!("the stream broke off: {cause}"),
        retry: Retry::WithBackoff,
        billed: Billed::All,
    }
}

fn error_in(body: &Value) -> Option<&Value> {
    [&body["error"], &body[0]["error"], &body["choices"][0]["error"]]
        .into_iter()
        .find(|error| !error.is_null())
}

/// `status` is None for an error under HTTP 200.
fn failure(status: Option<u16>, error: &Value, headers: &HeaderMap) -> Failure {
    let labels = format!("{} {} {}", error["type"], error["code"], error["details"]["error_code"]);
    let code = status.map(u64::from).or(error["code"].as_u64());
    let said = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    let out_of_money = code == Some(402) || OUT_OF_MONEY.iter().any(|label| labels.contains(label));
    let passing = match (header(headers, "x-should-retry"), code) {
        (Some(answer @ ("true" | "false")), _) if status.is_some() => answer == "true",
        (_, Some(code)) => matches!(code, 408 | 409 | 429 | 500..),
        (_, None) => PASSING.iter().any(|label| labels.contains(label)),
    };
    let advice = match code {
        _ if out_of_money => " (add credit or raise the spend limit)",
        Some(401 | 403) => {
            " (set or check the key: ANTHROPIC_API_KEY for `anthropic`, OPENAI_API_KEY for `openai`. A gateway gets the vendor's own key only over HTTPS, and if ANTHROPIC_BASE_URL or OPENAI_BASE_URL names it)"
        }
        Some(404) => " (check the model's name and the URL)",
        _ => "",
    };
    let source = status.map_or("the server reported an error".to_owned(), |status| format!("HTTP {status}"));
    let kind = error["type"].as_str().map(|kind| format!(" {kind}")).unwrap_or_default();
    Failure {
        message: format!("{source}{kind}: {}{advice}", text::one_line(&secrets::conceal(&said), 600)),
        retry: if matches!(status, Some(400 | 422)) && !out_of_money && finds_the_cap_too_high(error) {
            Retry::WithLowerCap
        } else if out_of_money || !passing {
            Retry::Never
        } else {
            wait(headers).map_or(Retry::WithBackoff, Retry::After)
        },
        // A gateway gave up waiting, and the model behind it may have gone on.
        billed: if matches!(status, Some(504 | 524)) { Billed::All } else { Billed::Nothing },
    }
}

/// Whether the server turns the request away. After any other error, the model may have thought unseen.
fn is_busy(error: &Value) -> bool {
    let labels = format!("{} {}", error["type"], error["code"]);
    ["overloaded", "rate_limit", "429", "503", "529"].iter().any(|label| labels.contains(label))
}

/// In doubt it is the cap's value that is refused, since a server may ignore the cap under its other name.
fn finds_the_cap_too_high(error: &Value) -> bool {
    let said = error.to_string().to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| said.contains(word));
    let is_about_size =
        has(&["too large", "exceed", "maximum", "at most", "less than", "range", "<=", " > "]);
    match has(&["max_tokens", "max_completion_tokens", "max_new_tokens"]) {
        true => is_about_size || !has(&UNKNOWN_FIELD),
        false => is_about_size && has(&["context length"]),
    }
}

fn wait(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |name, unit: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * unit).ok()
    };
    let date = || {
        Some(
            httpdate::parse_http_date(header(headers, "retry-after")?)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).or_else(date)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_passing_errors_are_retried_and_after_the_servers_wait() {
        let after = |millis| Retry::After(Duration::from_millis(millis));
        let cases = [
            (Some(429), json!({"type": "rate_limit_error"}), vec![("retry-after", "1.5")], after(1500)),
            (Some(429), json!({}), vec![("retry-after", "9"), ("retry-after-ms", "250")], after(250)),
            (Some(503), json!({}), vec![("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], after(0)),
            (Some(529), json!({"type": "overloaded_error"}), vec![("retry-after", "-1")], Retry::WithBackoff),
            (Some(500), json!({}), vec![("x-should-retry", "false")], Retry::Never),
            (Some(400), json!({}), vec![("x-should-retry", "true")], Retry::WithBackoff),
            (Some(400), json!({"type": "invalid_request_error"}), vec![], Retry::Never),
            (Some(400), json!({"message": "max_tokens is too large: 32000."}), vec![], Retry::WithLowerCap),
            (Some(400), json!("This model's maximum context length is 32768"), vec![], Retry::WithLowerCap),
            (Some(400), json!({"message": "Unsupported parameter: 'max_tokens'"}), vec![], Retry::Never),
            (Some(400), json!("Range of max_tokens should be [1, 8192]"), vec![], Retry::WithLowerCap),
            (Some(400), json!({"message": "Too big", "param": "max_tokens"}), vec![], Retry::WithLowerCap),
            (Some(422), json!("max_tokens: Extra inputs are not permitted"), vec![], Retry::Never),
            (Some(402), json!({}), vec![("x-should-retry", "true")], Retry::Never),
            (Some(429), json!({"type": "insufficient_quota"}), vec![], Retry::Never),
            (Some(429), json!({"code": "project_spend_limit_exceeded"}), vec![], Retry::Never),
            (
                Some(429),
                json!({"details": {"error_code": "enforced_spend_limit_reached"}}),
                vec![],
                Retry::Never,
            ),
            (None, json!({"type": "overloaded_error"}), vec![], Retry::WithBackoff),
            (None, json!({"code": 502}), vec![], Retry::WithBackoff),
            (None, json!({"code": 402}), vec![], Retry::Never),
        ];
        for (status, error, headers, expected) in cases {
            let headers =
                headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            assert_eq!(failure(status, &error, &headers).retry, expected, "{status:?} {error}");
        }
    }

    #[test]
    fn a_path_goes_before_the_query() {
        let bases = ["http://a.invalid", "http://a.invalid/v1/", "http://a.invalid/d?version=1/"];
        assert_eq!(
            bases.map(|base| endpoint(base, "x/y")),
            ["http://a.invalid/x/y", "http://a.invalid/v1/x/y", "http://a.invalid/d/x/y?version=1/"]
        );
    }

    #[test]
    fn a_gateways_timeout_may_have_been_billed() {
        let is_billable =
            |status| failure(Some(status), &Value::Null, &HeaderMap::new()).billed == Billed::All;
        assert_eq!([429, 503, 504, 524].map(is_billable), [false, false, true, true]);
    }

    #[test]
    fn a_vendors_key_goes_encrypted_to_the_vendor_or_its_named_gateway_or_stays_on_the_machine() {
        let vendor = Vendor { domain: "vendor.invalid", url_variable: "" };
        let trusts = |url| vendor.trusts(url, Some("https://gateway.invalid/v1"));
        let trusted =
            ["https://eu.api.vendor.invalid", "https://gateway.invalid/v2", "http://localhost:8000"];
        let others =
            ["https://othervendor.invalid", "http://gateway.invalid/v1", "HTTP://api.vendor.invalid"];
        assert_eq!((trusted.map(trusts), others.map(trusts)), ([true; 3], [false; 3]));
    }
}
