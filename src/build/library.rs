//! A library that cargo has built, and so where the source of a dependency lies.

use cargo_metadata::semver::Version;
use cargo_metadata::{Artifact, Dependency, Target};

use crate::project::is_library;

#[derive(Clone)]
pub struct Library {
    pub target: Target,
    version: Option<Version>,
}

impl Library {
    pub(super) fn of(artifact: &Artifact) -> Option<Self> {
        // Cargo has written a package's id as `name 1.0.0 (source)` and as `source#name@1.0.0`.
        let version = artifact.package_id.repr.rsplit(['@', '#', ' ']).find_map(|part| part.parse().ok());
        let target = Some(&artifact.target).filter(|target| is_library(target) && !target.is_proc_macro())?;
        Some(Self { target: target.clone(), version })
    }

    /// As code names it, unless a manifest renames it.
    pub fn name(&self) -> String {
        self.target.name.replace('-', "_")
    }

    /// A build may hold several versions of one package.
    pub fn fulfils(&self, dependency: &Dependency) -> bool {
        self.name() == dependency.name.replace('-', "_")
            && self.version.as_ref().is_none_or(|version| dependency.req.matches(version))
    }
}
