//! What a child may touch.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::environment::looks_secret;
use super::process::Process;
use super::system::Confiner;
use super::{Connections, Finished};
use super::{child, reaper};
use crate::error::refuse;
use std::fs::File;
use std::process::Command;

/// At the end of a path that was read, it stands for the names in that folder.
pub const ENTRIES: &str = "*";
/// Set to 1, it stands for `--no-sandbox`.
const NO_SANDBOX: &str = "CRUCIBLE_NO_SANDBOX";
/// How Rust, a shell or another program tells of what the sandbox refuses.
const REFUSALS: [&str; 6] = [
    "Os { code: 13,",
    "(os error 13)",
    ": Permission denied",
    "Read-only file system",
    "ReadOnlyFilesystem",
    "failed to lookup address",
];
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
    /// It changes files only where it is allowed to.
    Online,
    /// It also reaches no socket of the machine, unless the user allows that. For the user's tests under a mutant.
    Offline,
    /// It never reaches one, and sees no credentials and no secrets. For generated code.
    Strict,
}

/// What a confined child is.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A build, or a command of the user's.
    Tool,
    /// A tool that starts test programs.
    Suite,
    /// The same on the unchanged code, where the files that those programs read are recorded.
    Baseline,
    TestProgram,
}

/// How the user has widened the sandbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SandboxOptions {
    pub no_sandbox: bool,
    #[serde(default)]
    pub allow_network: bool,
    pub allow_write: Vec<PathBuf>,
    pub allow_env: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protection {
    On,
    /// The user turned it off.
    Off,
    #[default]
    Unavailable,
}

impl SandboxOptions {
    pub fn widen(&mut self, other: Self) {
        self.no_sandbox |= other.no_sandbox;
        self.allow_network |= other.allow_network;
        self.allow_write.extend(other.allow_write);
        self.allow_env.extend(other.allow_env);
    }

    fn is_off(&self) -> bool {
        self.no_sandbox || std::env::var_os(NO_SANDBOX).is_some_and(|value| value == "1")
    }

    pub fn protection(&self) -> Protection {
        match (self.is_off(), Confiner::is_available()) {
            (true, _) => Protection::Off,
            (false, true) => Protection::On,
            (false, false) => Protection::Unavailable,
        }
    }

    /// Refuses where nothing can confine a child, unless the user has said that nothing need.
    pub fn require_protection(&self) -> Result<()> {
        if self.protection() == Protection::Unavailable {
            refuse!(
                "this system has no sandbox, so mutated and generated code would run with your rights: it could delete your files or reach your databases.\n\
                 Run it on Linux 5.19 or later. To accept that risk, give --no-sandbox or set {NO_SANDBOX}=1."
            );
        }
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Paths {
    pub writable: Vec<PathBuf>,
    /// Folders of ours around writable ones. No child writes there, but their access times must be kept.
    pub surrounding: Vec<PathBuf>,
    /// Strictly confined code cannot read these.
    pub hidden: Vec<PathBuf>,
    /// The homes of cargo and rustup.
    pub toolchain: Vec<PathBuf>,
}

pub struct Sandbox {
    confiner: Option<Confiner>,
    options: SandboxOptions,
}

impl Sandbox {
    pub fn new(writable: &[PathBuf], surrounding: &Path, options: &SandboxOptions) -> Result<Self> {
        let paths = || Paths {
            writable: [writable, &options.allow_write].concat(),
            surrounding: vec![surrounding.to_owned()],
            hidden: credentials(),
            toolchain: vec![cargo_home(), tool_home("RUSTUP_HOME", ".rustup")],
        };
        let confiner =
            (options.protection() == Protection::On).then(|| Confiner::new(paths())).transpose()?;
        Ok(Self { confiner, options: options.clone() })
    }

    /// Whether the user's tests are kept from the machine's network.
    pub fn is_offline(&self) -> bool {
        self.confiner.is_some() && !self.options.allow_network
    }

    /// Whether the system denies namespaces. Then there is no loopback.
    pub fn lacks_namespaces(&self) -> bool {
        self.confiner.as_ref().is_some_and(|confiner| !confiner.has_namespaces())
    }

    /// Whether a test program that a confined tool starts must be put under `guard_metadata`.
    pub fn needs_metadata_guard(&self) -> bool {
        self.lacks_namespaces() && !Confiner::has_monitor()
    }

    /// The files of the machine that the project's programs have opened or asked about in a [`Purpose::Baseline`].
    pub fn files_read(&self) -> BTreeSet<PathBuf> {
        self.confiner.as_ref().map(Confiner::files_read).unwrap_or_default()
    }

    /// Records no more [files](Self::files_read) if that has slowed the tests down. Returns whether this call stopped it.
    pub fn stop_costly_recording(&self) -> bool {
        self.confiner.as_ref().is_some_and(Confiner::stop_costly_recording)
    }

    /// Whether a child may have failed for something that the sandbox refused it. The `usual` connections
    /// say nothing: it tries those on the original too, and passes without them.
    pub fn may_have_refused(&self, done: &Finished, usual: Connections) -> bool {
        let tells = |text: &&String| REFUSALS.iter().any(|words| text.contains(words));
        done.denied.file.is_some()
            || done.denied.connections.without(usual) != Connections::NONE
            || (self.confiner.is_some() && [&done.stdout, &done.stderr].iter().any(tells))
    }

    pub(super) fn start(
        &self,
        command: &mut Command,
        output: [&File; 2],
        confinement: Confinement,
        purpose: Purpose,
    ) -> Result<Box<dyn Process + '_>> {
        let confinement = match confinement {
            Confinement::Free => return child::unconfined(command, output),
            Confinement::Offline if self.options.allow_network => Confinement::Online,
            other => other,
        };
        reaper::mark(command);
        match &self.confiner {
            Some(confiner) => confiner.start(command, output, confinement, purpose),
            None => self.options.require_protection().and_then(|()| child::unconfined(command, output)),
        }
    }

    /// The variables of ours that a build of generated code must not see. A build needs too many
    /// others to list, so these go by their looks.
    pub fn secrets(&self) -> impl Iterator<Item = std::ffi::OsString> {
        self.withheld(looks_secret)
    }

    /// The environment variables that generated code must not see when it runs: all but the ordinary ones.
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
            self.options.is_off() || self.options.allow_env.iter().any(|allowed| name == allowed.as_str())
        };
        let all = std::env::vars_os().filter(move |(name, value)| {
            !is_allowed(name) && is_withheld(&name.to_string_lossy(), &value.to_string_lossy())
        });
        all.map(|(name, _)| name)
    }
}

pub fn cargo_home() -> PathBuf {
    tool_home("CARGO_HOME", ".cargo")
}

fn tool_home(variable: &str, usual_name: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|home| !home.is_empty());
    named.map_or(std::env::home_dir().unwrap_or_default().join(usual_name), PathBuf::from)
}

/// The real paths of the user's files and folders of credentials, as far as they exist.
fn credentials() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let cargo = cargo_home();
    let all = CREDENTIALS
        .split_whitespace()
        .map(|path| home.join(path))
        .chain(["credentials", "credentials.toml"].map(|name| cargo.join(name)));
    all.filter_map(|path| path.canonicalize().ok()).collect()
}
