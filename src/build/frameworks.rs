//! Settings for test libraries that change no test's result, and make a run under a mutant cheaper.
//!
//! When a test fails, insta and proptest write a file into the project. Tests that write there must run one at a time.

use std::ffi::OsString;
use std::path::Path;

use crate::project::{CargoConfig, Workspace};

/// `copy` is the workspace's root in the scratch copy. A library that the user has configured is left alone.
pub fn variables(workspace: &Workspace, copy: &Path) -> Vec<(&'static str, OsString)> {
    let configuration: String =
        CargoConfig::files(&workspace.dir).iter().flat_map(std::fs::read_to_string).collect();
    let is_set = |name: &str| std::env::var_os(name).is_some() || configuration.contains(name);
    let has_file = |end: &str| workspace.paths().any(|path| path.to_string_lossy().ends_with(end));
    let all = [
        // Without it, each test process asks cargo.
        ("INSTA_WORKSPACE_ROOT", copy.into(), true),
        ("INSTA_UPDATE", "no".into(), !has_file("insta.yaml")),
        // It also stops proptest from reading the failures that it has stored.
        ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1".into(), !has_file("regressions")),
    ];
    let wanted = all.into_iter().filter(|(name, _, is_harmless)| *is_harmless && !is_set(name));
    wanted.map(|(name, value, _)| (name, value)).collect()
}
