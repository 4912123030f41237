//! Tells a model's answer from an error notice that a client or a gateway has put in its place.

use std::sync::LazyLock;

use regex::Regex;

const MAX_BYTES: usize = 1000;

static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        r"^[^\w`]*([\w.-]+:? ){0,2}?[\w.]*(error|exception|fatal)[^\w:]? ?(:[^:]|[(\[{]|\d{3}\b|:?$)",
        r"^\[(error|fatal)\]",
        r"^\W*(http\S* )?[45]\d\d\W+\w",
        r"^\W*(an? )?(\w+ )?error (has )?occurred|^\W*(sorry, )?something went wrong|^traceback \(",
        r"^\W*(overloaded|unauthorized|forbidden|bad gateway|too many requests|internal server error)\W*$",
        r"^\W*(the )?(service|server|model|request|connection) (is )?(\w+ )?(unavailable|overloaded|timed out|refused)",
        r"^\W*([\w-]+ ){0,3}(rate|usage|session|weekly|spend|\d+-hour) limit (is |was |has been )?(reached|exceeded)",
        r"^\W*(\w+\W+){0,2}(you(.ve| have)? (hit|reached|exceeded) your|credit balance is too low)",
        r"^\W*(invalid api key|not logged in)|please (run /login|log in|try again later)\W*$",
    ];
    Regex::new(&format!("(?i){}", ways.join("|"))).expect("a fixed pattern")
});

/// A notice is short and holds no code, unless it is JSON or a web page.
pub fn is_error_notice(reply: &str) -> bool {
    let reply = reply.trim();
    if let Ok(json) = serde_json::from_str::<serde_json::Value>(reply) {
        return !json["error"].is_null() || json["is_error"] == true;
    }
    let is_an_answer = ["```", "~~~", "#[", "EQUIVALENT", "DECLINED"].iter().any(|mark| reply.contains(mark));
    let is_page = ["<!doctype html", "<html"].iter().any(|start| reply.to_lowercase().starts_with(start));
    !is_an_answer && (is_page || (reply.len() <= MAX_BYTES && NOTICE.is_match(reply)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_is_no_answer() {
        for notice in [
            "Error: rate limit exceeded",
            "API Error: 529 {\"type\":\"error\"}",
            "API Error (Request timed out.)",
            "[ERROR] no such model",
            "openai.RateLimitError: slow down",
            "Execution error",
            "{\"error\": {\"message\": \"no quota\"}}",
            "<!DOCTYPE html><title>502</title>",
            "503 Service Unavailable",
            "Credit balance is too low",
            "Claude AI usage limit reached|1790000000",
            "You've hit your limit · resets 3pm",
            "Invalid API key · Please run /login",
            "Something went wrong.",
            "The server is currently overloaded.",
        ] {
            assert!(is_error_notice(notice), "{notice}");
        }
    }

    #[test]
    fn an_answer_may_speak_of_errors() {
        for answer in [
            "",
            "Nothing.",
            "None: a user who is not logged in never reaches this code.",
            "`ParseError::Eof` is returned either way.",
            "The ParseError::Eof case is tested.",
            "Error handling is covered already, so I have no test to add.",
            "I see no input on which the rate limit would differ.",
            "No test can tell when the quota error comes first.",
            "EQUIVALENT 0a1b: the rate limit is reached either way",
            "Error: one is wrong.\n```rust\n#[test] fn a() {}\n```",
            "{\"tests\": []}",
        ] {
            assert!(!is_error_notice(answer), "{answer}");
        }
    }
}
