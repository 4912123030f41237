//! `meta.json`: what was run, on what.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::RunFolder;
use crate::process::{self, Limits, Protection};
use crate::referee::{Engine, Scope, Suite, Workspace};
use crate::text;

#[derive(Debug, Serialize, Deserialize)]
pub struct Meta {
    pub format: u32,
    pub tool_version: String,
    pub started_at: String,
    /// From the run's folder, so that both can move together.
    pub workspace: PathBuf,
    /// Where cargo is run, from the workspace root.
    pub dir: PathBuf,
    pub module: String,
    pub package: String,
    pub head_sha: Option<String>,
    /// Whether the workspace differed from that commit.
    pub uncommitted: Option<bool>,
    /// SHA-256 of the manifests and Rust files of the suite's packages.
    pub source_hashes: BTreeMap<String, String>,
    pub toolchain: Option<String>,
    pub engine: Engine,
    #[serde(default)]
    pub sandbox: Protection,
    #[serde(flatten)]
    pub suite: Suite,
    #[serde(flatten)]
    pub roles: Roles,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Roles {
    pub arm: Arm,
    pub max_rounds: u32,
    pub dry_rounds: u32,
    pub budget_usd: Option<f64>,
    pub lineage: Option<Lineage>,
    /// Of the search, where it runs.
    pub seed: Option<u64>,
    pub max_inputs: Option<usize>,
    /// Whether a model Critic is given the search's inputs.
    pub witnesses: Option<bool>,
    pub tester_provider: Option<String>,
    pub tester_model: Option<String>,
    pub tester_billing: Option<Billing>,
    pub critic_provider: Option<String>,
    pub critic_model: Option<String>,
    pub critic_billing: Option<Billing>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arm {
    #[default]
    Score,
    Oneshot,
    LoopSame,
    LoopCross,
    /// A loop with no Tester, or with a model that is not named.
    Loop,
    /// The built-in search, with no model.
    Search,
}

/// Whether the Tester's and the Critic's models are of one family, and so may share blind spots.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lineage {
    Same,
    Cross,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    Api,
    Plan,
    Local,
    Replay,
}

impl Meta {
    pub fn new(scope: &Scope, folder: &RunFolder, engine: Engine, roles: Roles) -> Self {
        let workspace = &scope.workspace;
        let ask = |program: &str, args: &[&str]| {
            let done = process::run(
                process::keyless(program).args(args).current_dir(if program == "git" {
                    &workspace.root
                } else {
                    &workspace.dir
                }),
                Limits::WIDE,
            )
            .ok()?;
            done.success().then(|| done.stdout.trim().to_owned())
        };
        let mut source_hashes: BTreeMap<_, _> = scope
            .sources()
            .iter()
            .filter_map(|file| Some((workspace.relative(file), hash_file(file)?)))
            .collect();
        source_hashes.insert(scope.source.path.clone(), text::sha256(&scope.source.text));
        Self {
            format: super::FORMAT,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            workspace: pathdiff::diff_paths(&workspace.root, folder.path())
                .unwrap_or_else(|| workspace.root.clone()),
            dir: workspace.relative(&workspace.dir).into(),
            module: scope.source.path.clone(),
            package: scope.package.name.to_string(),
            head_sha: ask("git", &["rev-parse", "HEAD"]),
            // Without that flag, git would write to its index.
            uncommitted: ask("git", &["--no-optional-locks", "status", "--porcelain", "."])
                .map(|changes| !changes.is_empty()),
            source_hashes,
            toolchain: ask("rustc", &["--version"]),
            engine,
            sandbox: scope.suite.leeway.protection(),
            suite: scope.suite.clone(),
            roles,
        }
    }

    /// For a run that was moved away from its workspace, the current one.
    pub fn workspace_root(&self, folder: &RunFolder) -> anyhow::Result<PathBuf> {
        match folder.path().join(&self.workspace).canonicalize() {
            Ok(root) if root.join("Cargo.toml").exists() => Ok(root),
            _ => Ok(Workspace::load(Path::new("."))?.root),
        }
    }

    /// cargo finds a new file in `tests/` with no change to any other.
    pub fn added_test(&self, scope: &Scope, except: Option<&str>) -> Option<String> {
        let files = scope.sources().into_iter().map(|file| scope.workspace.relative(&file));
        let mut tests = files.filter(|file| file.split('/').any(|part| part == "tests"));
        tests.find(|file| !self.source_hashes.contains_key(file) && except != Some(file))
    }

    /// Whether a file is as the run found it, or as absent.
    pub fn is_unchanged(&self, root: &Path, file: &str) -> bool {
        hash_file(&root.join(file)).as_ref() == self.source_hashes.get(file)
    }
}

fn hash_file(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(text::sha256)
}
