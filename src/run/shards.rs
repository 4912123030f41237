//! Checks that some runs are all the shards of one, each once.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::plan::sha256_of;
use crate::error::refuse;
use crate::store;
use crate::store::{Ending, Layout, Meta, Report, RunFolder, Shard};

/// What may differ from one machine to the next.
const LOCAL: [&str; 12] = [
    "other_files_sha256",
    "started_at",
    "workspace",
    "repo_prefix",
    "uncommitted",
    "layout",
    "budget_usd",
    "sandbox",
    "no_sandbox",
    "allow_write",
    "allow_env",
    "offline",
];

pub struct Stored {
    pub folder: RunFolder,
    pub meta: Meta,
    pub layout: Layout,
    pub shard: Shard,
    pub report: Report,
}

/// In their order. A path may also be a folder with shards somewhere below it.
pub fn all(paths: &[PathBuf]) -> Result<Vec<Stored>> {
    let mut shards =
        paths.iter().flat_map(runs_at).map(|run| Stored::open(&run)).collect::<Result<Vec<_>>>()?;
    shards.sort_by_key(|stored| stored.shard.index);
    let Some(first) = shards.first() else { refuse!("no shard is given") };
    for other in &shards[1..] {
        if let Some(difference) = first.difference(other)? {
            refuse!(
                "{} and {} are not shards of the same run: they differ in {difference}.\nRun every shard on the same commit, with the same flags and version.",
                first.folder.path().display(),
                other.folder.path().display()
            );
        }
    }
    if let Some([one, other]) = shards.windows(2).find(|pair| pair[0].shard == pair[1].shard) {
        refuse!(
            "shard {} is repeated, in {} and {}. Give each shard once.",
            one.shard,
            one.folder.path().display(),
            other.folder.path().display()
        );
    }
    let count = first.shard.count;
    let missing = (0..count)
        .map(|index| Shard { index, count })
        .filter(|shard| shards.iter().all(|given| given.shard != *shard));
    let missing: Vec<_> = missing.take(20).map(|shard| shard.to_string()).collect();
    if !missing.is_empty() {
        refuse!(
            "a shard is missing: {}. Run it, and give all {count} to `crucible merge`.",
            missing.join(", ")
        );
    }

    let mut ids = Vec::new();
    for (_, part) in shards.iter().flat_map(|stored| stored.meta.judged_parts(&stored.folder)) {
        let (planned, judged) = (part.read::<Meta>(store::META)?.only.unwrap_or_default(), part.result()?);
        let is_whole = judged.mutants.is_empty() || judged.ordinary().map(|mutant| &mutant.id).eq(&planned);
        ids.extend(planned.into_iter().filter(|_| is_whole));
    }
    if sha256_of(&ids) != first.layout.mutants_sha256 {
        refuse!(
            "the shards do not hold every mutant of their run. Copy each shard's folder whole, with its parts/."
        );
    }
    Ok(shards)
}

fn runs_at(path: &PathBuf) -> Vec<PathBuf> {
    let (mut runs, mut entries) = (Vec::new(), walkdir::WalkDir::new(path).max_depth(4).into_iter());
    while let Some(Ok(entry)) = entries.next() {
        if entry.path().join(store::META).is_file() {
            runs.push(entry.into_path());
            entries.skip_current_dir();
        }
    }
    if runs.is_empty() { vec![path.clone()] } else { runs }
}

impl Stored {
    fn open(path: &std::path::Path) -> Result<Self> {
        if !path.join(store::META).is_file() {
            refuse!("a shard is missing: {} holds no run. Give the folder of each shard.", path.display());
        }
        let folder = RunFolder::open(path)?;
        let (meta, report): (Meta, _) = (folder.read(store::META)?, folder.result()?);
        let Some((shard, layout)) = meta.layout.clone().and_then(|layout| Some((layout.shard?, layout)))
        else {
            refuse!(
                "{} is no shard. `crucible merge` takes runs that were made with --shard K/N.",
                path.display()
            );
        };
        if report.modules.iter().any(|module| module.verdict == Ending::Waiting) {
            refuse!(
                "shard {shard} is waiting for a reply. Finish it with `crucible resume {}`.",
                path.display()
            );
        }
        Ok(Self { folder, meta, layout, shard, report })
    }

    /// Describes the first difference, if there is one.
    fn difference(&self, other: &Self) -> Result<Option<String>> {
        let (ours, theirs) = (&self.meta.source_hashes, &other.meta.source_hashes);
        let modules = |stored: &Self| {
            Vec::from_iter(stored.layout.parts.iter().map(|part| (part.module.clone(), part.fail_under)))
        };
        let (Value::Object(own), fields) =
            (serde_json::to_value(&self.meta)?, serde_json::to_value(&other.meta)?)
        else {
            return Ok(None);
        };
        let mut differing =
            own.iter().filter(|(key, value)| !LOCAL.contains(&key.as_str()) && fields[key] != **value);
        Ok(if self.shard.count != other.shard.count {
            Some(format!("the number of shards ({} and {})", self.shard.count, other.shard.count))
        } else if (modules(self), self.report.fail_under) != (modules(other), other.report.fail_under) {
            Some("their modules or floors".to_owned())
        } else if let Some(file) =
            ours.keys().chain(theirs.keys()).find(|file| ours.get(*file) != theirs.get(*file))
        {
            Some(format!("the text of {file}"))
        } else if let Some((key, value)) = differing.next() {
            Some(format!("`{key}` ({value} and {})", fields[key]))
        } else {
            (self.layout.mutants_sha256 != other.layout.mutants_sha256).then(|| "their mutants".to_owned())
        })
    }
}
