//! Whether a test target runs under libtest, which only its manifest tells.

use std::path::Path;

use cargo_metadata::Target;

use super::is_library;

/// One that cannot be read is empty.
fn read_manifest(path: &Path) -> toml::Table {
    std::fs::read_to_string(path).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Whether a target's tests run under libtest, which cargo's metadata does not say.
pub fn has_harness(manifest: &Path, target: &Target) -> bool {
    let manifest = read_manifest(manifest);
    let entry = if is_library(target) {
        manifest.get("lib")
    } else {
        let entries = target.kind.first().and_then(|kind| manifest.get(&kind.to_string())?.as_array());
        entries
            .into_iter()
            .flatten()
            .find(|entry| entry.get("name").and_then(|name| name.as_str()) == Some(&target.name))
    };
    entry.and_then(|entry| entry.get("harness")?.as_bool()).unwrap_or(true)
}

/// Whether a test program has `harness = false`, where only its file's name tells its target.
pub fn has_own_harness(manifest: &Path, program: &Path) -> bool {
    let manifest = read_manifest(manifest);
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    let lists = manifest
        .values()
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    lists.filter(|target| target.get("harness").and_then(toml::Value::as_bool) == Some(false)).any(|target| {
        let name = target.get("name").or(manifest.get("package").and_then(|package| package.get("name")));
        name.and_then(toml::Value::as_str)
            .is_some_and(|name| file.starts_with(&format!("{}-", name.replace('-', "_"))))
    })
}
