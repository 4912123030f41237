//! Which of our variables a child must not inherit.

use std::ffi::OsStr;
use std::process::Command;

/// Logs Claude Code in to a subscription.
pub const CLAUDE_LOGIN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const PROVIDER_KEYS: [&str; 4] =
    ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", CLAUDE_LOGIN];
const SECRET_WORDS: &str = "TOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE KEY KEYS APIKEY CREDENTIAL CREDENTIALS AUTH \
    COOKIE SESSION PRIVATE DSN PAT JWT WEBHOOK AWS ANTHROPIC OPENAI CLAUDE CODEX SSH GPG";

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
