//! What a new test may use besides the crate itself: its dependencies, and its way to test async code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cargo_metadata::semver::Version;
use cargo_metadata::{Dependency, DependencyKind};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::mutate::Module;

#[derive(Serialize)]
pub struct Tools {
    /// As code names them.
    dependencies: BTreeSet<String>,
    /// Each with its version and the features that the manifest asks for.
    dependency_versions: Vec<String>,
    /// Such as `#[tokio::test]`.
    async_test: Option<String>,
    can_pause_time: bool,
}

#[derive(Default, Deserialize)]
struct Lock {
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: Version,
}

impl Tools {
    pub fn of(module: &Module) -> Self {
        let (package, features) = (&module.package, module.features(&module.suite));
        let asked = features
            .iter()
            .map(String::as_str)
            .chain((!module.suite.no_default_features).then_some("default"));
        let turned_on = Vec::from_iter(asked.filter_map(|feature| package.features.get(feature)).flatten());
        let mut by_name: BTreeMap<String, Vec<&Dependency>> = BTreeMap::new();
        for dependency in package.dependencies.iter().filter(|it| it.kind != DependencyKind::Build) {
            let name = dependency.rename.as_ref().unwrap_or(&dependency.name);
            if !dependency.optional || turned_on.contains(&&format!("dep:{name}")) {
                by_name.entry(name.replace('-', "_")).or_default().push(dependency);
            }
        }
        let lock = std::fs::read_to_string(module.workspace.root.join("Cargo.lock")).unwrap_or_default();
        let lock: Lock = toml::from_str(&lock).unwrap_or_default();
        let tokio_has = |features: &[&str]| {
            let asked = by_name.get("tokio").into_iter().flatten().flat_map(|tokio| &tokio.features);
            asked.into_iter().any(|feature| features.contains(&feature.as_str()))
        };
        Self {
            dependency_versions: by_name
                .iter()
                .map(|(name, entries)| describe(name, entries, &lock))
                .collect(),
            async_test: usual_async_test(module)
                .or(tokio_has(&["macros", "full"]).then(|| "#[tokio::test]".to_owned())),
            can_pause_time: tokio_has(&["test-util"]) || by_name.contains_key("tokio_test"),
            dependencies: by_name.into_keys().collect(),
        }
    }
}

/// `entries` are the manifest's for one crate. There is at least one.
fn describe(name: &str, entries: &[&Dependency], lock: &Lock) -> String {
    let Dependency { name: package, req, .. } = entries[0];
    let locked = lock.package.iter().filter(|it| it.name == *package && req.matches(&it.version));
    let version = locked.map(|it| &it.version).max().map_or(req.to_string(), Version::to_string);
    let features: BTreeSet<_> =
        entries.iter().flat_map(|entry| &entry.features).map(String::as_str).collect();
    let lacks_defaults = entries.iter().all(|entry| !entry.uses_default_features);
    let remarks = [
        lacks_defaults.then(|| "no default features".to_owned()),
        (!features.is_empty()).then(|| format!("features {}", Vec::from_iter(features).join(", "))),
    ];
    match Vec::from_iter(remarks.into_iter().flatten()).join("; ") {
        remarks if remarks.is_empty() => format!("{name} {version}"),
        remarks => format!("{name} {version} ({remarks})"),
    }
}

/// The attribute that most of the package's async tests have.
fn usual_async_test(module: &Module) -> Option<String> {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\s*#\[([\w:]*test)\b[^\]]*\]\s*(?:#\[[^\]]*\]\s*)*async fn")
            .expect("a fixed pattern")
    });
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for file in module.workspace.sources_of(&[module.package.name.to_string()]) {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        TEST.captures_iter(&text)
            .for_each(|test| *counts.entry(format!("#[{}]", &test[1])).or_default() += 1);
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(attribute, _)| attribute)
}
