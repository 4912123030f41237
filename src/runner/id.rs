//! Names that tell a test from its namesakes in other programs and packages.

use std::fmt;

use cargo_metadata::{Artifact, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::is_library;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    pub program: ProgramId,
    /// As the harness prints it. None stands for the whole program.
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ProgramId {
    pub package: String,
    pub target: TargetId,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TargetId {
    Lib,
    Doc,
    Bin(String),
    Test(String),
    Example(String),
    Bench(String),
}

impl TestId {
    pub fn with_name(&self, name: &str) -> Self {
        Self { program: self.program.clone(), name: Some(name.to_owned()) }
    }

    /// With its program's name in front, unless that is the library of the package `home`.
    pub fn qualified(&self, home: Option<&str>) -> String {
        let ProgramId { package, target } = &self.program;
        let label = match (target, &self.name) {
            (TargetId::Lib, name) if home == Some(package) => {
                return name.clone().unwrap_or("the unit tests".to_owned());
            }
            (TargetId::Doc, Some(name)) => return name.clone(),
            (TargetId::Doc, None) => "doctests".to_owned(),
            (TargetId::Lib, _) => package.replace('-', "_"),
            (
                TargetId::Bin(name) | TargetId::Test(name) | TargetId::Example(name) | TargetId::Bench(name),
                _,
            ) => name.clone(),
        };
        self.name.as_ref().map_or(label.clone(), |name| format!("{label}::{name}"))
    }

    pub fn can_be_skipped(&self) -> bool {
        self.name.as_deref().is_some_and(can_be_skipped)
    }
}

/// Whether `--skip` can name this test. rustdoc splits its arguments at spaces, which the name of every doctest has.
pub(super) fn can_be_skipped(name: &str) -> bool {
    !name.contains(char::is_whitespace)
}

/// As a failed `cargo test` names it.
impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, &self.program.target) {
            (Some(name), _) => f.write_str(name),
            (None, target @ (TargetId::Lib | TargetId::Doc)) => write!(f, "cargo test {target}"),
            (None, target) => target.fmt(f),
        }
    }
}

impl ProgramId {
    pub fn of(artifact: &Artifact) -> Self {
        // An id ends in `#name@version`, or in `/name#version` where the folder has the package's name.
        // Before cargo 1.77 it starts with the name and a space.
        let id = &artifact.package_id.repr;
        let (path, end) = id.rsplit_once('#').unwrap_or_default();
        let named = id.split_once(' ').or(end.split_once('@'));
        let package = named.map_or(path.rsplit('/').next().unwrap_or(path), |(name, _)| name);
        Self { package: package.to_owned(), target: TargetId::of(&artifact.target) }
    }
}

impl TargetId {
    fn of(target: &Target) -> Self {
        let name = target.name.clone();
        match () {
            _ if is_library(target) => Self::Lib,
            _ if target.is_bin() => Self::Bin(name),
            _ if target.is_example() => Self::Example(name),
            _ if target.is_bench() => Self::Bench(name),
            _ => Self::Test(name),
        }
    }
}

/// As cargo's flags select it.
impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lib => f.write_str("--lib"),
            Self::Doc => f.write_str("--doc"),
            Self::Bin(name) => write!(f, "--bin {name}"),
            Self::Test(name) => write!(f, "--test {name}"),
            Self::Example(name) => write!(f, "--example {name}"),
            Self::Bench(name) => write!(f, "--bench {name}"),
        }
    }
}
