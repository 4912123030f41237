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

/// Whether a test program has `harness = false`, where only its file's name and its crate's root tell its target.
pub fn has_own_harness(manifest: &Path, program: &Path, root: Option<&Path>) -> bool {
    let manifest = read_manifest(manifest);
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    let is_it = |folder: &str, target: &toml::Value| {
        let name = target.get("name").or(manifest.get("package")?.get("name"))?.as_str()?;
        let places = match (target.get("path").and_then(toml::Value::as_str), folder) {
            (Some(path), _) => vec![path.trim_start_matches("./").to_owned()],
            (None, "src") => vec!["src/lib.rs".to_owned()],
            (None, _) => {
                let own = [format!("{folder}/{name}.rs"), format!("{folder}/{name}/main.rs")];
                own.into_iter().chain((folder == "src/bin").then(|| "src/main.rs".to_owned())).collect()
            }
        };
        Some(
            !target.get("harness")?.as_bool()?
                && file.starts_with(&format!("{}-", name.replace('-', "_")))
                && root.is_none_or(|root| places.iter().any(|place| root.ends_with(place))),
        )
    };
    let kinds = [
        ("lib", "src"),
        ("bin", "src/bin"),
        ("test", "tests"),
        ("bench", "benches"),
        ("example", "examples"),
    ];
    kinds.into_iter().any(|(kind, folder)| {
        let Some(value) = manifest.get(kind) else { return false };
        let targets = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        targets.iter().any(|target| is_it(folder, target) == Some(true))
    })
}
