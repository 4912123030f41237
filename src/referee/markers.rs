//! Asks the compiler whether the module is compiled, and which of its `cfg` predicates hold.
//!
//! The module is made to include one empty file unconditionally and one under each predicate.
//! rustc's dependency lists then name those that it read.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use walkdir::WalkDir;

use super::cargo::Cargo;
use super::scope::Scope;

pub struct Markers {
    predicates: Vec<String>,
    folder: PathBuf,
    /// Keeps the lists of earlier runs from speaking for this one.
    nonce: String,
    since: SystemTime,
}

impl Markers {
    pub fn new(scope: &Scope, cargo: &Cargo) -> Result<Self> {
        let cfgs: BTreeSet<_> = scope.mutants.iter().filter_map(|mutant| mutant.cfg.clone()).collect();
        let markers = Self {
            predicates: ["all()".to_owned()].into_iter().chain(cfgs).collect(),
            folder: cargo.scratch.temp().to_owned(),
            nonce: format!("marker-{:x}", fastrand::u64(..)),
            since: SystemTime::now() - Duration::from_secs(5),
        };
        for index in 0..markers.predicates.len() {
            fs::write(markers.folder.join(markers.name(index)), "")?;
        }
        Ok(markers)
    }

    fn name(&self, index: usize) -> String {
        format!("{}-{index}.txt", self.nonce)
    }

    /// To be appended to the module.
    pub fn code(&self) -> String {
        let item = |(index, predicate)| {
            format!(
                "\n#[cfg({predicate})] const _: &str = include_str!({:?});",
                self.folder.join(self.name(index))
            )
        };
        self.predicates.iter().enumerate().map(item).collect()
    }

    /// After a build: None if nothing compiled the module.
    pub fn predicates_that_fail(&self, cargo: &Cargo) -> Option<Vec<String>> {
        let entries = WalkDir::new(cargo.scratch.target_dir()).into_iter();
        let lists: String = entries
            .filter_entry(|entry| entry.file_name() != "incremental" && entry.file_name() != ".fingerprint")
            .flatten()
            .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "d"))
            .filter(|entry| entry.metadata().ok().and_then(|file| file.modified().ok()) > Some(self.since))
            .filter_map(|entry| fs::read_to_string(entry.path()).ok())
            .filter(|list| list.contains(&self.nonce))
            .collect();
        let failing =
            self.predicates.iter().enumerate().filter(|(index, _)| !lists.contains(&self.name(*index)));
        lists.contains(&self.name(0)).then(|| failing.map(|(_, predicate)| predicate.clone()).collect())
    }
}
