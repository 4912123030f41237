//! Runs a suite by nextest's model: each test in a process of its own, and only those that its filters select.
//!
//! nextest itself is asked only to evaluate filters. Starting it for each mutant would cost more than the tests do.

pub mod each_alone;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use toml::Value;

use super::Testbed;
use crate::build::{Content, Profile, Recipe, dep_info};
use crate::error::{refuse, toml_error, usage};
use crate::project::{Suite, Workspace};
use crate::text;

const CONFIG: &str = ".config/nextest.toml";

/// By [`key`], the names of the tests that no filter selects.
type Unselected = BTreeMap<String, BTreeSet<String>>;

/// Each test gets a process of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Isolation {
    /// A file of [`Unselected`], where there are filters.
    unselected: Option<PathBuf>,
    /// What nextest tells a test of itself.
    pub variables: Vec<(String, String)>,
}

/// The profile that the suite names.
pub struct Settings {
    name: String,
    /// Its table in the configuration, and those that it inherits from.
    tables: Vec<Value>,
}

impl Settings {
    pub fn load(workspace: &Workspace, suite: &Suite) -> Result<Self> {
        let file = workspace.root.join(CONFIG);
        let text = if file.exists() { text::read_as_saved(&file)? } else { String::new() };
        let config: Value = toml::from_str(&text).map_err(|error| toml_error(CONFIG, &text, &error))?;
        let named =
            suite.nextest_args.iter().find_map(|arg| arg.strip_prefix("--profile=")).map(str::to_owned);
        let name = named.or(std::env::var("NEXTEST_PROFILE").ok()).unwrap_or("default".to_owned());

        let mut names = vec![name.as_str(), "default"];
        let profile = |name: &str| config.get("profile")?.get(name);
        while let Some(parent) = names
            .iter()
            .filter_map(|name| profile(name)?.get("inherits")?.as_str())
            .find(|parent| !names.contains(parent))
        {
            names.push(parent);
        }
        let is_known = |name: &str| text::is_one_of(name, "default default-miri") || profile(name).is_some();
        if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
            usage!(
                "nextest has no profile `{unknown}`. Name one of {CONFIG}; cargo's own goes with --profile."
            );
        }
        Ok(Self { tables: names.iter().filter_map(|name| profile(name)).cloned().collect(), name })
    }
}

/// Obeys nextest's configuration, or refuses the part of it that cannot be obeyed.
pub fn prepare(testbed: &Testbed, workspace: &Workspace) -> Result<Isolation> {
    let suite = &testbed.builder.cargo.suite;
    let (Settings { name, tables }, args) = (Settings::load(workspace, suite)?, &suite.nextest_args);
    let profiles = Vec::from_iter(&tables);
    let entries =
        |key: &'static str| profiles.iter().filter_map(move |profile| profile.get(key)?.as_array()).flatten();
    if let Some(script) =
        entries("scripts").find_map(|entry| ["setup", "run-wrapper"].iter().find_map(|key| entry.get(key)))
    {
        refuse!(
            "{CONFIG} has tests run with the script {script}, which crucible does not run.\n\
             Do what it does first, and name a profile without it: --cargo-arg=--profile=NAME"
        );
    }
    let settings = |key: &'static str| {
        profiles.iter().copied().chain(entries("overrides")).filter_map(move |table| table.get(key))
    };
    let is_one = |threads: &Value| threads.as_integer() == Some(1);
    if let Some(group) = settings("test-group").find(|group| group.as_str() != Some("@global")) {
        testbed.pool.go_serial(&format!("nextest has tests in the group {group}"));
    } else if settings("test-threads").any(is_one)
        || settings("threads-required").any(|threads| !is_one(threads))
    {
        testbed.pool.go_serial("nextest limits how many tests run at once");
    }

    let has_filters =
        settings("default-filter").next().is_some() || args.iter().any(|arg| arg.starts_with("--filterset"));
    let variables = [
        ("NEXTEST", "1"),
        ("NEXTEST_EXECUTION_MODE", "process-per-test"),
        ("NEXTEST_PROFILE", &name),
        ("NEXTEST_RUN_ID", "00000000-0000-4000-8000-000000000000"),
        ("NEXTEST_WORKSPACE_ROOT", &testbed.builder.scratch.root().to_string_lossy()),
    ];
    Ok(Isolation {
        unselected: has_filters.then(|| list_unselected(testbed)).transpose()?,
        variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listing {
    rust_suites: BTreeMap<String, ListedProgram>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ListedProgram {
    package_name: String,
    binary_path: PathBuf,
    status: String,
    testcases: BTreeMap<String, serde_json::Value>,
}

/// Stands for all the tests of a program, which nextest does not list if a filter rules it out.
const ALL: &str = "*";

/// Returns the file that it has written them to.
fn list_unselected(testbed: &Testbed) -> Result<PathBuf> {
    testbed.progress.stage("Asking nextest which tests its filters select", None);
    let (builder, original) = (&testbed.builder, Recipe::new(Content::Original, [], Profile::Plain));
    let output = builder.build_by(builder.cargo.nextest_list().arg("--run-ignored=all"), original)?.output;
    if !output.done.success() {
        refuse!(
            "`cargo nextest list` fails, and only it can evaluate nextest's filters:\n{}\nMend that, or install cargo-nextest.",
            output.last_words()
        );
    }
    let listing: Listing =
        serde_json::from_str(&output.done.stdout).context("cannot read what `cargo nextest list` prints")?;
    let mut unselected = Unselected::new();
    for program in listing.rust_suites.into_values() {
        let mismatches =
            program.testcases.into_iter().filter(|(_, test)| test["filter-match"]["status"] != "matches");
        let names =
            mismatches.map(|(name, _)| name).chain((program.status != "listed").then(|| ALL.to_owned()));
        unselected.entry(key(&program.package_name, &program.binary_path)).or_default().extend(names);
    }
    let file = builder.scratch.temp().join("unselected.json");
    std::fs::write(&file, serde_json::to_vec(&unselected)?)?;
    Ok(file)
}

/// Names a test program alike in every build. Its root file tells a library from a binary or a test of the same name.
fn key(package: &str, program: &Path) -> String {
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    let name = file.rsplit_once('-').map_or(&*file, |(name, _hash)| name);
    format!("{package} {name} {}", crate_root(program).unwrap_or_default().display())
}

fn crate_root(program: &Path) -> Option<PathBuf> {
    dep_info::sources_of(program)?.into_iter().next()
}
