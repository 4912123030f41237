//! Puts the suite together from the flags, `crucible.toml` and `.cargo/mutants.toml`.
//!
//! Lists add up. Of single values, a flag beats `crucible.toml`, which beats the other.

use anyhow::Result;
use clap::Parser;
use globset::Glob;

use super::args::{CargoArgs, ScopeArgs};
use super::config::{self, Config};
use crate::error::usage;
use crate::progress::Progress;
use crate::project::{PeerConfig, Suite, TestTool, Workspace};
use crate::runner::nextest;

pub fn suite(
    args: &ScopeArgs,
    config: &Config,
    workspace: &Workspace,
    progress: &dyn Progress,
) -> Result<Suite> {
    let (mut suite, peer) = (args.typed_suite(), workspace.peer_config()?);
    for key in peer.unknown_keys() {
        progress.note(&format!("{} has the key `{key}`, which this version does not know", PeerConfig::FILE));
    }
    suite.test_tool = args.test_tool.or(config.test_tool).or(peer.test_tool).unwrap_or_default();
    suite.features.extend(config.features.iter().chain(&peer.features).cloned());
    suite.all_features |= config.all_features || peer.all_features;
    suite.no_default_features |= config.no_default_features || peer.no_default_features;
    suite.cap_lints = peer.cap_lints;
    suite.time_limit.minimum_timeout = peer.minimum_test_timeout;
    suite.time_limit.timeout_multiplier = peer.timeout_multiplier;

    let of_peer = |key: &str| format!("{key} in {}", PeerConfig::FILE);
    let typed = std::mem::take(&mut suite.cargo_args);
    let (mut takes_all, mut excluded) = (args.workspace || peer.test_workspace == Some(true), Vec::new());
    for (source, words, profile) in [
        ("--cargo-arg".to_owned(), &typed, &None),
        (format!("cargo_args in {}", config::FILE), &config.cargo_args, &config.profile),
        (of_peer("additional_cargo_args"), &peer.additional_cargo_args, &peer.profile),
        (of_peer("additional_cargo_test_args"), &peer.additional_cargo_test_args, &None),
    ] {
        let given = match CargoArgs::try_parse_from(words) {
            Ok(given) => given,
            Err(error) => usage!(
                "{source}: {}",
                error.to_string().trim_start_matches("error: ").lines().next().unwrap_or_default()
            ),
        };
        if let Some(objection) = given.objection(suite.test_tool) {
            usage!("{source}: {objection}");
        }
        takes_all |= given.workspace;
        excluded.extend(given.exclude.clone());
        given.add_to(&mut suite);
        suite.profile = suite.profile.or(profile.clone());
    }
    // `--workspace` alone changes nothing: the members that depend on a module are in its suite anyway.
    if !excluded.is_empty() && suite.packages.is_empty() {
        if !takes_all {
            usage!(
                "cargo's --exclude holds only with --workspace. Give that too, or name the members with -p."
            );
        }
        suite.packages = members_without(&excluded, workspace, progress)?;
    }
    if suite.test_tool == TestTool::Nextest {
        // A wrong profile is told before anything is built.
        nextest::Settings::load(workspace, &suite)?;
    }
    match Vec::from_iter(suite.targets.iter().map(String::as_str))[..] {
        [] => {}
        _ if suite.lib => suite.targets.clear(),
        ["--lib"] => (suite.lib, suite.no_doctests, suite.targets) = (true, true, Vec::new()),
        ["--tests"] => (suite.no_doctests, suite.targets) = (true, Vec::new()),
        ["--doc"] => {}
        _ => suite.no_doctests = true,
    }
    suite.no_doctests |= suite.test_tool == TestTool::Nextest;
    Ok(suite)
}

/// The members that `cargo test --workspace` takes with an `--exclude` for each of `patterns`.
fn members_without(
    patterns: &[String],
    workspace: &Workspace,
    progress: &dyn Progress,
) -> Result<Vec<String>> {
    let all = || workspace.packages.iter().map(|package| package.name.to_string());
    let mut members = Vec::from_iter(all());
    for pattern in patterns {
        let glob = match Glob::new(pattern.split_once('@').map_or(pattern, |(name, _version)| name)) {
            Ok(glob) => glob.compile_matcher(),
            Err(error) => usage!("cargo's --exclude: {error}"),
        };
        if !all().any(|name| glob.is_match(name)) {
            progress.note(&format!("cargo's `--exclude {pattern}` fits no member of the workspace"));
        }
        members.retain(|name| !glob.is_match(name));
    }
    if members.is_empty() {
        usage!("cargo's --exclude leaves no member to test; give a narrower pattern");
    }
    Ok(members)
}
