//! Keeps the secrets in our environment away from children, receipts and logs.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::process::Command;

/// Logs Claude Code in to a subscription.
pub const CLAUDE_LOGIN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const PROVIDER_KEYS: [&str; 4] =
    ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", CLAUDE_LOGIN];
const SECRET_WORDS: &str = "TOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE KEY KEYS APIKEY CREDENTIAL CREDENTIALS AUTH \
    COOKIE SESSION PRIVATE DSN PAT JWT WEBHOOK AWS ANTHROPIC OPENAI CLAUDE CODEX SSH GPG";
/// A shorter value is a stand-in such as `ollama`, and could be any word of a text.
const SHORTEST_KEY: usize = 12;

/// A command that does not inherit the providers' keys.
pub fn keyless(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for key in PROVIDER_KEYS {
        command.env_remove(key);
    }
    // A git hook sets these, and they would lead git from a copy back to the user's own repository.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        command.env_remove(name);
    }
    command
}

pub(super) fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let has_login = url::Url::parse(value).is_ok_and(|url| url.password().is_some());
    has_login
        || SECRET_WORDS
            .split_whitespace()
            .any(|word| name.split('_').any(|part| part == word) || (word.len() > 4 && name.contains(word)))
}

/// Each key in the environment with the words that stand for it, the longest first.
fn keys() -> Vec<(String, String)> {
    let key = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let (name, value) = (name.into_string().ok()?, value.to_str()?.trim().to_owned());
        let is_key = ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|end| name.ends_with(end));
        (is_key && (value.len() >= SHORTEST_KEY || value.starts_with("sk-") && value.len() > 4))
            .then(|| (value, format!("[the value of {name}]")))
    };
    let mut keys: Vec<_> = std::env::vars_os().filter_map(key).collect();
    keys.sort_by_cached_key(|(key, words)| (Reverse(key.len()), words.clone()));
    keys
}

/// The text with each key replaced by the name of its variable.
pub fn conceal(text: &str) -> String {
    keys().iter().fold(text.to_owned(), |text, (key, words)| text.replace(key, words))
}

/// Undoes [`conceal`], as far as the variables are still set.
pub fn reveal(text: &str) -> String {
    keys().iter().fold(text.to_owned(), |text, (key, words)| text.replace(words, key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_name_or_by_a_login_in_a_url() {
        for (name, value) in [
            ("GITHUB_TOKEN", ""),
            ("pgpassword", ""),
            ("CARGO_REGISTRY_TOKEN", ""),
            ("DB", "postgres://me:pw@db/x"),
        ] {
            assert!(looks_secret(name, value), "{name}");
        }
        for (name, value) in
            [("PATH", "/bin"), ("KEYBOARD", ""), ("CARGO_PKG_AUTHORS", ""), ("DB", "postgres://db/x")]
        {
            assert!(!looks_secret(name, value), "{name}");
        }
    }
}
