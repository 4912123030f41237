//! `meta.json`: what was run, on what.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Chosen, RunFolder, Shard};
use crate::judge::Engine;
use crate::mutate::{Generation, MutantId};
use crate::project::{Suite, Workspace};
use crate::sys::Protection;
use crate::text;

/// `meta.json`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "meta")]
pub struct Meta {
    pub format: u32,
    pub tool_version: String,
    pub started_at: String,
    /// From the run's folder, so that both can move together.
    pub workspace: PathBuf,
    /// Where cargo is run, from the workspace root.
    pub dir: PathBuf,
    /// The workspace root, from that of its git repository.
    pub repo_prefix: String,
    /// In a run of several parts, all of them with commas between.
    pub module: String,
    pub package: String,
    /// The mutants that a shard or a diff has left of the module's.
    pub only: Option<Vec<MutantId>>,
    /// None for a run of one whole module, and for a part.
    pub layout: Option<Layout>,
    pub head_sha: Option<String>,
    /// Whether the workspace differed from that commit.
    pub uncommitted: Option<bool>,
    /// SHA-256 of the manifests and Rust files of the suite's packages.
    pub source_hashes: BTreeMap<String, String>,
    /// SHA-256 over the workspace's other files, of which one that git ignores goes by its time of change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_files_sha256: Option<String>,
    pub toolchain: Option<String>,
    pub engine: Engine,
    /// The generation of the built-in mutants.
    #[serde(default = "Generation::unnamed")]
    pub mutant_set: Generation,
    pub sandbox: Protection,
    #[serde(flatten)]
    pub suite: Suite,
    #[serde(flatten)]
    pub roles: Roles,
}

/// How a run is made of parts, one for each module, each with a folder of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Layout {
    /// The run's parts. Every shard has the same list.
    pub parts: Vec<Part>,
    /// The modules that each glob fits.
    pub globs: BTreeMap<String, Vec<String>>,
    /// No module was named, so all were taken.
    #[serde(default)]
    pub whole_workspace: bool,
    /// The manifests of the members that were not taken then, since `cargo test` does not take them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchosen_members: Vec<String>,
    pub in_diff: bool,
    /// Tests that the diff removes or alters. The code that they reached is judged too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weakened_tests: Vec<String>,
    /// The mutants on no changed line of the diff, which are judged since they may have lost a test.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unchanged: BTreeSet<MutantId>,
    /// The diff is held against a ratchet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_ratchet: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Chosen>,
    pub shard: Option<Shard>,
    /// It was made of shards.
    pub is_merged: bool,
    /// The hash of the mutants' ids in all shards.
    pub mutants_sha256: String,
}

impl Layout {
    /// Such a run is its only part, and has one folder.
    pub fn is_one_module(&self) -> bool {
        self.parts.len() == 1 && !self.is_partial() && !self.is_merged
    }

    pub fn is_partial(&self) -> bool {
        self.in_diff || self.shard.is_some() || self.chosen.is_some()
    }

    /// For the name of the run's folder.
    pub fn title(&self) -> String {
        let judged: Vec<_> =
            self.parts.iter().filter(|part| matches!(part.standing, Standing::Judged(_))).collect();
        match (self.shard, &judged[..]) {
            (Some(shard), _) => format!("shard-{}-of-{}", shard.index, shard.count),
            (None, [only]) => {
                Path::new(&only.module).file_stem().unwrap_or_default().to_string_lossy().into_owned()
            }
            (None, _) => format!("{}-modules", judged.len()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub module: String,
    /// From `[[critical]]`.
    pub fail_under: Option<f64>,
    /// Only a glob or a diff led to it.
    pub is_implied: bool,
    pub standing: Standing,
}

/// What was known of a module before anything was built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// This folder exists in each shard that has some of its mutants.
    Judged(PathBuf),
    Skipped(String),
    /// It has logic, but none that is mutated.
    Unmutated(String),
    Refused(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Roles {
    pub arm: Arm,
    pub max_rounds: u32,
    pub dry_rounds: u32,
    pub budget_usd: Option<f64>,
    pub lineage: Option<Lineage>,
    /// The seed of the search, where it runs.
    pub seed: Option<u64>,
    pub max_inputs: Option<usize>,
    /// Whether a model Critic is given the search's inputs.
    pub witnesses: Option<bool>,
    /// Whether the Tester saw only signatures and docs.
    pub blind: bool,
    pub tester_provider: Option<String>,
    pub tester_model: Option<String>,
    pub tester_billing: Option<Billing>,
    pub critic_provider: Option<String>,
    pub critic_model: Option<String>,
    pub critic_billing: Option<Billing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adversary_provider: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adversary_model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adversary_billing: Option<Billing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adversary_rounds: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub concern: Option<String>,
}

impl Roles {
    /// False for a run of `score`.
    pub fn has_any(&self) -> bool {
        self.providers().iter().any(|(provider, _)| provider.is_some())
    }

    /// The providers of the Tester, the Critic and the Adversary, each with its model.
    pub fn providers(&self) -> [(Option<String>, Option<String>); 3] {
        [
            (self.tester_provider.clone(), self.tester_model.clone()),
            (self.critic_provider.clone(), self.critic_model.clone()),
            (self.adversary_provider.clone(), self.adversary_model.clone()),
        ]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lineage {
    Same,
    Cross,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    Api,
    Plan,
    Local,
    Replay,
}

impl Meta {
    /// `root` is the workspace's.
    pub fn save(&self, folder: &RunFolder, root: &Path) -> Result<()> {
        folder.write(super::META, &self.placed_in(folder, root))
    }

    pub fn placed_in(&self, folder: &RunFolder, root: &Path) -> Self {
        let workspace = pathdiff::diff_paths(root, folder.path()).unwrap_or_else(|| root.to_owned());
        Self { workspace, ..self.clone() }
    }

    /// The folder of each module that was to be judged here.
    pub fn judged_parts(&self, folder: &RunFolder) -> Vec<(String, RunFolder)> {
        let Some(layout) = &self.layout else { return vec![(self.module.clone(), folder.clone())] };
        let judged = |part: &Part| match &part.standing {
            Standing::Judged(name) => Some((part.module.clone(), folder.part(name))),
            _ => None,
        };
        layout.parts.iter().filter_map(judged).filter(|(_, part)| part.path().exists()).collect()
    }

    /// For a run that was moved away from its workspace, the current one.
    pub fn workspace_root(&self, folder: &RunFolder) -> Result<PathBuf> {
        match folder.path().join(&self.workspace).canonicalize() {
            Ok(root) if root.join("Cargo.toml").exists() => Ok(root),
            _ => Ok(Workspace::load(Path::new("."))?.root),
        }
    }

    /// The commit that the run was of, if the workspace did not differ from it.
    pub fn clean_commit(&self) -> Option<&str> {
        self.head_sha.as_deref().filter(|_| self.uncommitted == Some(false))
    }

    /// Whether a file is as the run found it, or as absent.
    pub fn is_unchanged(&self, root: &Path, file: &str) -> bool {
        hash_file(&root.join(file)).as_ref() == self.source_hashes.get(file)
    }
}

pub fn hash_file(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(text::sha256)
}
