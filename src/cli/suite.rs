//! Puts the suite together from the flags, `crucible.toml` and `.cargo/mutants.toml`.
//!
//! Lists add up. Of single values, a flag beats `crucible.toml`, which beats the other.

use anyhow::Result;
use clap::Parser;

use super::args::{CargoArgs, ScopeArgs};
use super::config::{self, Config};
use crate::error::usage;
use crate::progress::Progress;
use crate::project::{PeerConfig, Suite, TestTool, Workspace};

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
        given.add_to(&mut suite, workspace);
        suite.profile = suite.profile.or(profile.clone());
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
