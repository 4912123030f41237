//! cargo-mutants' `.cargo/mutants.toml`, whose keys hold for our mutants, builds and suite too.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use cargo_metadata::Package;
use serde::Deserialize;

use super::{TestTool, Workspace};
use crate::error::{Usage, toml_error};
use crate::text;

/// These are about cargo-mutants' own copies and output, and about capacity hints, which are never mutated here.
const WITHOUT_EFFECT: &str =
    "copy_vcs copy_target output emit_diffs sharding build_timeout_multiplier skip_calls_defaults";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PeerConfig {
    pub examine_globs: Vec<String>,
    pub exclude_globs: Vec<String>,
    pub examine_re: Vec<String>,
    pub exclude_re: Vec<String>,
    pub skip_calls: Vec<String>,
    pub error_values: Vec<String>,

    pub additional_cargo_args: Vec<String>,
    pub additional_cargo_test_args: Vec<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub profile: Option<String>,
    pub cap_lints: bool,
    pub gitignore: bool,

    pub test_tool: Option<TestTool>,
    pub test_package: Vec<String>,
    pub test_workspace: Option<bool>,
    pub minimum_test_timeout: Option<f64>,
    pub timeout_multiplier: Option<f64>,

    #[serde(flatten)]
    others: BTreeMap<String, toml::Value>,
}

impl PeerConfig {
    pub const FILE: &str = ".cargo/mutants.toml";

    pub(super) fn load(root: &Path) -> Result<Self> {
        let path = root.join(Self::FILE);
        let text =
            if path.exists() { text::read_as_saved(&path).map_err(Self::wrong)? } else { String::new() };
        let config: Self = toml::from_str(&text).map_err(|error| toml_error(Self::FILE, &text, &error))?;
        if let Some(value) =
            config.error_values.iter().find(|value| syn::parse_str::<syn::Expr>(value).is_err())
        {
            return Err(Self::wrong(format!("`{value}` in error_values is no Rust expression")).into());
        }
        if [config.minimum_test_timeout, config.timeout_multiplier]
            .iter()
            .flatten()
            .any(|value| !(0.0..=86_400.0).contains(value))
        {
            return Err(
                Self::wrong("give minimum_test_timeout and timeout_multiplier from 0 to 86400").into()
            );
        }
        Ok(config)
    }

    pub fn wrong(error: impl std::fmt::Display) -> Usage {
        Usage(format!("{}: {error:#}", Self::FILE))
    }

    pub fn unknown_keys(&self) -> impl Iterator<Item = &String> {
        self.others.keys().filter(|key| !text::is_one_of(key, WITHOUT_EFFECT))
    }

    pub fn chooses_packages(&self) -> bool {
        self.test_workspace.is_some() || !self.test_package.is_empty()
    }

    pub fn test_packages<'w>(&self, workspace: &'w Workspace) -> Result<Vec<&'w Package>> {
        let find = |name: &String| {
            let found = workspace.packages.iter().find(|package| package.name == *name);
            Ok(found.ok_or_else(|| {
                Self::wrong(format!("test_package names `{name}`, which is no member of the workspace"))
            })?)
        };
        self.test_package.iter().map(find).collect()
    }
}
