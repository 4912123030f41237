//! Reads the lists in which rustc names the files that it made something from.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{CargoOutput, Scratch};
use crate::project::{Workspace, is_library, is_rust};

/// The files that a program or a library was compiled from, the crate's root first. A relative path starts at the
/// workspace's root.
pub fn sources_of(product: &Path) -> Option<Vec<PathBuf>> {
    let stem = product.file_stem()?.to_str()?;
    let mut names = [stem].into_iter().chain(stem.strip_prefix("lib"));
    let list =
        names.find_map(|name| std::fs::read_to_string(product.with_file_name(format!("{name}.d"))).ok())?;
    // After the rules for the products comes an empty rule for each file.
    let files = list.lines().filter_map(|line| line.strip_suffix(':'));
    Some(files.map(|file| file.replace("\\ ", " ").into()).collect())
}

/// The Rust files in the workspace that its libraries and binaries were compiled from, by their paths from its root.
pub fn compiled_files(build: &CargoOutput, scratch: &Scratch, workspace: &Workspace) -> BTreeSet<String> {
    let manifests = workspace.packages.iter().map(|member| scratch.copy_of(member.manifest_path.as_ref()));
    let manifests = BTreeSet::from_iter(manifests);
    let mut artifacts = Vec::from_iter(build.artifacts.iter().filter(|artifact| {
        (is_library(&artifact.target) || artifact.target.is_bin())
            && manifests.contains(artifact.manifest_path.as_std_path())
    }));
    // A crate's unit tests read files of their own, so their list counts only where there is no other.
    artifacts.sort_by_key(|artifact| artifact.profile.test);
    let mut by_crate = HashMap::new();
    for artifact in artifacts {
        if let Some(sources) = artifact.filenames.iter().find_map(|product| sources_of(product.as_ref())) {
            by_crate.entry(&artifact.target.src_path).or_insert(sources);
        }
    }
    let own = |file: PathBuf| {
        let real = workspace.root.join(file.strip_prefix(scratch.root()).unwrap_or(&file));
        let real = workspace
            .locate(&real)
            .filter(|real| is_rust(real) && !real.starts_with(&workspace.target_dir))?;
        real.starts_with(&workspace.root).then(|| workspace.relative(&real))
    };
    by_crate.into_values().flatten().filter_map(own).collect()
}
