//! What a child may touch. The rules are laid on the thread that starts it, and it inherits them.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finished;
use super::secrets::looks_secret;
use super::system::Rules;

/// Below the home folder.
const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .pypirc .pgpass \
    .vault-token .terraform.d .password-store .claude .claude.json .codex .gemini .mozilla .config/gcloud .config/gh \
    .config/op .config/anthropic .config/git/credentials .config/google-chrome .config/chromium \
    .local/share/keyrings .cache/huggingface/token";
/// What any test program may need of the user's environment; a `*` stands for any end.
const ORDINARY: &str =
    "PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* TMPDIR NO_COLOR CI RUST* CARGO* LD_* DYLD_*";

/// From the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confinement {
    /// The user's own code, unchanged.
    Free,
    /// It writes only where it is allowed to. For the user's tests under a mutant.
    Writes,
    /// Also no network, no credentials and no secrets. For generated code.
    Strict,
}

/// How the user has widened the sandbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SandboxOptions {
    pub no_sandbox: bool,
    pub allow_write: Vec<PathBuf>,
    pub allow_env: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protection {
    /// Landlock and seccomp.
    On,
    /// The user turned it off.
    Off,
    #[default]
    Unavailable,
}

impl SandboxOptions {
    pub fn protection(&self) -> Protection {
        match (self.no_sandbox, Rules::are_available()) {
            (true, _) => Protection::Off,
            (false, true) => Protection::On,
            (false, false) => Protection::Unavailable,
        }
    }
}

pub struct Sandbox {
    rules: Option<Rules>,
    sandbox: SandboxOptions,
}

impl Sandbox {
    pub fn new(writable: &[PathBuf], sandbox: &SandboxOptions) -> Result<Self> {
        let is_on = sandbox.protection() == Protection::On;
        let rules = is_on
            .then(|| Rules::new(&[writable, &sandbox.allow_write].concat(), &credentials()))
            .transpose()?;
        Ok(Self { rules, sandbox: sandbox.clone() })
    }

    pub fn is_on(&self) -> bool {
        self.rules.is_some()
    }

    /// Whether a child's output tells of something that the sandbox may have refused it.
    pub fn may_have_refused(&self, done: &Finished) -> bool {
        // As Rust prints the error, and as a shell or another program does.
        let words = ["Os { code: 13,", "(os error 13)", ": Permission denied"];
        let tells = |text: &&String| words.iter().any(|words| text.contains(words));
        self.is_on() && [&done.stdout, &done.stderr].iter().any(tells)
    }

    /// Confines this thread for good, and whatever it starts.
    pub(super) fn enter(&self, confinement: Confinement) -> Result<()> {
        self.rules
            .as_ref()
            .filter(|_| confinement != Confinement::Free)
            .map_or(Ok(()), |rules| rules.enter(confinement))
    }

    /// The variables of ours that a build of generated code must not see. A build needs too many
    /// others to list, so these go by their looks.
    pub fn secrets(&self) -> impl Iterator<Item = std::ffi::OsString> {
        self.withheld(looks_secret)
    }

    /// Those that generated code must not see when it runs: all but the ordinary ones.
    pub fn all_but_ordinary(&self) -> impl Iterator<Item = std::ffi::OsString> {
        let fits = |pattern: &str, name: &str| {
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
        };
        self.withheld(move |name, value| {
            looks_secret(name, value) || !ORDINARY.split_whitespace().any(|pattern| fits(pattern, name))
        })
    }

    fn withheld(&self, is_withheld: impl Fn(&str, &str) -> bool) -> impl Iterator<Item = std::ffi::OsString> {
        let is_allowed = |name: &OsStr| {
            self.sandbox.no_sandbox || self.sandbox.allow_env.iter().any(|allowed| name == allowed.as_str())
        };
        let all = std::env::vars_os().filter(move |(name, value)| {
            !is_allowed(name) && is_withheld(&name.to_string_lossy(), &value.to_string_lossy())
        });
        all.map(|(name, _)| name)
    }
}

pub fn cargo_home() -> PathBuf {
    let named = std::env::var_os("CARGO_HOME").filter(|home| !home.is_empty());
    named.map_or(std::env::home_dir().unwrap_or_default().join(".cargo"), PathBuf::from)
}

/// Those that exist, by their real paths.
fn credentials() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let cargo = cargo_home();
    let all = CREDENTIALS
        .split_whitespace()
        .map(|path| home.join(path))
        .chain(["credentials", "credentials.toml"].map(|name| cargo.join(name)));
    all.filter_map(|path| path.canonicalize().ok()).collect()
}
