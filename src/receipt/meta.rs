//! `meta.json`: what was run, on what.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{RunFolder, Shard};
use crate::error::refuse;
use crate::mutant::MutantId;
use crate::process::{self, Finished, Limits, Protection};
use crate::referee::{Addition, Basis, Engine, Scope, Suite, Workspace};
use crate::text;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Meta {
    pub format: u32,
    pub tool_version: String,
    pub started_at: String,
    /// From the run's folder, so that both can move together.
    pub workspace: PathBuf,
    /// Where cargo is run, from the workspace root.
    pub dir: PathBuf,
    /// The workspace root, from that of its git repository.
    #[serde(default)]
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
    pub toolchain: Option<String>,
    pub engine: Engine,
    #[serde(default)]
    pub sandbox: Protection,
    #[serde(flatten)]
    pub suite: Suite,
    #[serde(flatten)]
    pub roles: Roles,
}

/// How a run is made of parts, each of which is a run of one module in a folder of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// The same in each shard.
    pub parts: Vec<Part>,
    /// The modules that each glob fits.
    pub globs: BTreeMap<String, Vec<String>>,
    pub in_diff: bool,
    pub shard: Option<Shard>,
    /// It was made of shards.
    pub is_merged: bool,
    /// Of the mutants' ids in all shards.
    pub mutants_sha256: String,
}

impl Layout {
    /// Such a run is its only part, and has one folder.
    pub fn is_one_module(&self) -> bool {
        self.parts.len() == 1 && !self.in_diff && self.shard.is_none() && !self.is_merged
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub module: String,
    /// From `[[critical]]`.
    pub fail_under: Option<f64>,
    /// Only a glob or a diff led to it.
    pub is_implied: bool,
    pub standing: Standing,
}

/// What was known of a module before anything was built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// This folder exists in each shard that has some of its mutants.
    Judged(PathBuf),
    Skipped(String),
    Refused(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// Whether the Tester saw only signatures and docs.
    #[serde(default)]
    pub blind: bool,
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
    /// Of no module yet, and in no folder.
    pub fn new(workspace: &Workspace, suite: &Suite, engine: Engine, roles: Roles) -> Self {
        let git = |args: &[&str]| Some(process::git(&workspace.root, args).ok()?.ok()?.trim().to_owned());
        let rustc = process::run(
            process::keyless("rustc").arg("--version").current_dir(&workspace.dir),
            Limits::WIDE,
        );
        Self {
            format: super::FORMAT,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            workspace: workspace.root.clone(),
            dir: workspace.relative(&workspace.dir).into(),
            repo_prefix: git(&["rev-parse", "--show-prefix"]).unwrap_or_default(),
            module: String::new(),
            package: String::new(),
            only: None,
            layout: None,
            head_sha: git(&["rev-parse", "HEAD"]),
            uncommitted: git(&["status", "--porcelain", "."]).map(|changes| !changes.is_empty()),
            source_hashes: BTreeMap::new(),
            toolchain: rustc.ok().filter(Finished::success).map(|done| done.stdout.trim().to_owned()),
            engine,
            sandbox: suite.leeway.protection(),
            suite: suite.clone(),
            roles,
        }
    }

    /// As the run of one module.
    pub fn about(&self, scope: &Scope) -> Self {
        let only = scope.is_narrowed.then(|| scope.ids());
        Self { suite: scope.suite.clone(), only, layout: None, ..self.covering(&[scope]) }
    }

    /// With the names and the source hashes of these modules.
    pub fn covering(&self, scopes: &[&Scope]) -> Self {
        let (mut source_hashes, mut suites) = (BTreeMap::new(), BTreeSet::new());
        for scope in scopes.iter().filter(|scope| suites.insert(&scope.suite.packages)) {
            let hash = |file: &PathBuf| Some((scope.workspace.relative(file), hash_file(file)?));
            source_hashes.extend(scope.inputs().iter().filter_map(hash));
        }
        source_hashes
            .extend(scopes.iter().map(|scope| (scope.source.path.clone(), text::sha256(&scope.source.text))));
        let modules: Vec<_> = scopes.iter().map(|scope| scope.source.path.as_str()).collect();
        let packages: BTreeSet<_> = scopes.iter().map(|scope| scope.package.name.as_str()).collect();
        Self {
            module: modules.join(", "),
            package: Vec::from_iter(packages).join(", "),
            source_hashes,
            ..self.clone()
        }
    }

    /// `root` is the workspace's.
    pub fn save(&self, folder: &RunFolder, root: &Path) -> Result<()> {
        let workspace = pathdiff::diff_paths(root, folder.path()).unwrap_or_else(|| root.to_owned());
        folder.write(super::META, &Self { workspace, ..self.clone() })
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

    /// The module of a run or part as it was judged in `folder`.
    pub fn scope(
        &self,
        workspace: &Rc<Workspace>,
        folder: &RunFolder,
        unpatched: &[&Addition],
    ) -> Result<Scope> {
        let (file, list) = (workspace.root.join(&self.module), folder.list()?);
        let mut scope = Scope::of(
            workspace,
            &file,
            self.suite.clone(),
            Basis { list: list.as_ref(), unpatched, is_unmutated: false },
        )?;
        if let Some(only) = &self.only {
            let only: BTreeSet<_> = only.iter().collect();
            scope.narrow(|mutant| only.contains(&mutant.id));
        }
        Ok(scope)
    }

    /// The workspace, if its sources are still those of the run, but for the files in `patched`.
    pub fn unchanged_workspace(
        &self,
        folder: &RunFolder,
        patched: &[&str],
        advice: &str,
    ) -> Result<Rc<Workspace>> {
        let root = self.workspace_root(folder)?;
        let has_moved = |file: &&String| !self.is_unchanged(&root, file) && !patched.contains(&file.as_str());
        if let Some(file) = self.source_hashes.keys().find(has_moved) {
            refuse!("{file} has changed since this run began, so its verdicts no longer hold.\n{advice}");
        }
        Ok(Rc::new(Workspace::load(&root.join(&self.dir))?))
    }

    /// For a run that was moved away from its workspace, the current one.
    pub fn workspace_root(&self, folder: &RunFolder) -> Result<PathBuf> {
        match folder.path().join(&self.workspace).canonicalize() {
            Ok(root) if root.join("Cargo.toml").exists() => Ok(root),
            _ => Ok(Workspace::load(Path::new("."))?.root),
        }
    }

    /// cargo finds a new file in `tests/` with no change to any other.
    pub fn require_no_new_test(&self, scope: &Scope, patched: &[&str]) -> Result<()> {
        let files = scope.sources().into_iter().map(|file| scope.workspace.relative(&file));
        let mut tests = files.filter(|file| file.split('/').any(|part| part == "tests"));
        match tests.find(|file| !self.source_hashes.contains_key(file) && !patched.contains(&file.as_str())) {
            Some(file) => refuse!(
                "{file} is new since this run began, so its verdicts no longer hold. Move it away, or start a new run."
            ),
            None => Ok(()),
        }
    }

    /// Whether a file is as the run found it, or as absent.
    pub fn is_unchanged(&self, root: &Path, file: &str) -> bool {
        hash_file(&root.join(file)).as_ref() == self.source_hashes.get(file)
    }
}

fn hash_file(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(text::sha256)
}
