//! A run's folder. Every file in it is replaced in one step, so it is readable at any moment, and none holds a secret.

mod cell;
mod gates;
mod meta;
mod result;
mod review;
mod round;
#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod schema;
mod shard;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::{Context, Result};
pub use cell::{Outline, read_any};
pub use gates::Gates;
pub use meta::{Arm, Billing, Layout, Lineage, Meta, Part, Roles, Standing, hash_file};
use regex::Regex;
pub use result::*;
pub use review::{Decision, Review};
pub use round::{RoleName, Round, RoundStatus};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use shard::Shard;

use crate::error::{refuse, usage};
use crate::mutate::{List, Origin};
pub use crate::project::run_files::*;
use crate::sys::{self, secrets};
use crate::text;

pub const FORMAT: u32 = 1;
pub const PARTS: &str = "parts";
const HOME: &str = ".crucible";
const DRAFT: &str = ".new-";

/// The text of each module with its secrets masked, by its path.
pub type Sources = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn default_parent(workspace: &Path) -> PathBuf {
        workspace.join(HOME).join("runs")
    }

    /// For all that we keep in a workspace.
    pub fn hide_from_git(workspace: &Path) -> Result<()> {
        let file = workspace.join(HOME).join(".gitignore");
        if file.exists() { Ok(()) } else { text::write_atomically(&file, "*\n") }
    }

    /// A new folder, named so that later runs sort after earlier ones. It gets that name only once
    /// `fill` has written its first files.
    pub fn create(
        workspace: &Path,
        runs_dir: Option<&Path>,
        title: &str,
        fill: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Self> {
        let parent = runs_dir.map_or_else(|| Self::default_parent(workspace), Path::to_owned);
        let advice =
            || format!("cannot write to {}; choose another folder with --runs-dir", parent.display());
        fs::create_dir_all(&parent).with_context(advice)?;
        if runs_dir.is_none() {
            Self::hide_from_git(workspace)?;
        }
        let draft =
            tempfile::Builder::new().prefix(DRAFT).tempdir_in(parent.canonicalize()?).with_context(advice)?;
        fill(&Self(draft.path().to_owned()))?;
        loop {
            let time =
                humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(['-', ':'], "");
            let path = draft.path().with_file_name(format!("{time}-{title}"));
            match fs::rename(draft.path(), &path) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty) => {}
                other => return other.map(|()| Self(path)).with_context(advice),
            }
        }
    }

    /// It stays through a move, but no copy, archive or commit can carry it.
    pub fn identity(&self) -> Result<String> {
        Ok(sys::identity(&fs::metadata(&self.0)?))
    }

    pub fn open(path: &Path) -> Result<Self> {
        if !path.join(META).is_file() {
            usage!(
                "{} is not a run's folder: it has no {META}. Runs are kept in {HOME}/runs; for the latest in another folder, give that as --runs-dir.",
                path.display()
            );
        }
        let folder = Self(path.canonicalize()?);
        match folder.read::<serde_json::Value>(META)?["format"].as_u64() {
            Some(format) if format <= FORMAT.into() => Ok(folder),
            Some(format) => refuse!(
                "{} has format {format}, which a later crucible wrote. Upgrade to open it.",
                path.display()
            ),
            None => refuse!("{} was not written by this tool: its {META} has no `format`.", path.display()),
        }
    }

    /// What may be runs below `parent`, the oldest first.
    fn all(parent: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let named = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with(DRAFT));
        Vec::from_iter(named.map(|entry| entry.path()).collect::<BTreeSet<_>>())
    }

    /// The runs below `parent` that have a result which can be read, the latest first.
    pub fn finished(parent: &Path) -> impl Iterator<Item = (Self, Report)> + use<> {
        let runs = Self::all(parent).into_iter().rev().flat_map(|run| Self::open(&run));
        runs.filter_map(|run| run.result().ok().map(|report| (run, report)))
    }

    /// The latest run below `parent` that has one of these files. With a `workspace`, runs of others are passed over.
    pub fn latest(parent: &Path, having: &[&str], workspace: Option<&Path>) -> Result<Self> {
        let is_of_another = |run: &Self| {
            let root = || run.read::<Meta>(META).and_then(|meta| meta.workspace_root(run));
            workspace.is_some_and(|own| root().is_ok_and(|root| root != own))
        };
        let fits = |run: &PathBuf| {
            having.iter().any(|file| run.join(file).is_file()) && !is_of_another(&Self(run.clone()))
        };
        match Self::all(parent).into_iter().rfind(fits) {
            Some(run) => Self::open(&run),
            None => usage!(
                "{} holds no {}{}. Start one, or give the run's folder.",
                parent.display(),
                if having.contains(&RESULT) { "run" } else { "run of `crucible harden`" },
                if workspace.is_some() { " for this project" } else { "" }
            ),
        }
    }

    /// The latest run below `parent`. If that has no result, an earlier one's must not pass for it.
    pub fn latest_with_result(parent: &Path) -> Result<Self> {
        let run = Self::latest(parent, &[RESULT, META], None)?;
        if !run.file(RESULT).exists()
            && let Some((earlier, _)) = Self::finished(parent).next()
        {
            refuse!(
                "the latest run, {}, was cut off or is still under way. {}\nFor the last one that ended, name {}.",
                run.0.display(),
                run.how_to_finish(),
                earlier.0.display()
            );
        }
        Ok(run)
    }

    /// The advice for a run that has not ended. It names the folder, since a bare `resume` may take another run.
    pub fn how_to_finish(&self) -> String {
        match self.file(STATE).exists() {
            true => format!("Finish it with `crucible resume {}`.", self.0.display()),
            false => "Run it again.".to_owned(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder of a part, which need not exist yet. A stored name cannot lead out of the run's.
    pub fn part(&self, name: &Path) -> Self {
        let inward = name.components().filter(|step| matches!(step, Component::Normal(_)));
        Self(self.0.components().chain(inward).collect())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<()> {
        text::write_atomically(&self.file(name), secrets::conceal(text).as_bytes())
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write_text(name, &json(value)?)
    }

    /// Does not wait for the disk, which for hundreds of parts would take longer than judging them.
    /// It is for a file that a draft of the run's folder holds, or that a later run can make again.
    pub fn write_quickly(&self, name: &str, text: &str) -> Result<()> {
        let draft = self.file(&format!("{DRAFT}{name}"));
        let write = || {
            fs::create_dir_all(&self.0)
                .and_then(|()| fs::write(&draft, secrets::conceal(text).as_bytes()))
                .and_then(|()| fs::rename(&draft, self.file(name)))
        };
        write().with_context(|| format!("cannot write {}", self.file(name).display()))
    }

    /// So that an outdated file cannot be taken for the new one.
    pub fn discard(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.file(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.with_context(|| format!("cannot remove {}", self.file(name).display())),
        }
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        read_json(&self.file(name))
    }

    /// A part leaves the hashes of all files but its module's to the run that it belongs to.
    pub fn meta(&self) -> Result<Meta> {
        let mut meta: Meta = self.read(META)?;
        let whole =
            self.0.parent().filter(|parts| parts.ends_with(PARTS)).map(|parts| parts.with_file_name(META));
        if let Some(whole) = whole.filter(|whole| whole.is_file()) {
            meta.source_hashes.extend(read_json::<Meta>(&whole)?.source_hashes);
        }
        Ok(meta)
    }

    /// With its paths as they are now.
    pub fn result(&self) -> Result<Report> {
        if !self.file(RESULT).exists() {
            refuse!(
                "{} has no {RESULT}, so it was cut off or is still under way. {}",
                self.0.display(),
                self.how_to_finish()
            );
        }
        let mut report: Report = self.read(RESULT)?;
        // The first release stored no origin.
        let has_list =
            |module: &ModuleReport| self.part(&module.part.clone().unwrap_or_default()).file(LIST).exists();
        let listed: BTreeSet<_> =
            report.each_module().into_iter().filter(has_list).map(|it| it.module).collect();
        for mutant in report.mutants.iter_mut().filter(|it| !it.is_defect() && listed.contains(&it.file)) {
            mutant.origin = Origin::Imported;
        }
        Ok(Report {
            run_dir: Some(self.0.clone()),
            patch: report.patch.as_ref().map(|_| self.file(PATCH)),
            ..report
        })
    }

    /// Also for an experiment's cell.
    pub fn ran_out_of_budget(&self) -> bool {
        read_any(&self.0).is_ok_and(|report| report.verdict == Ending::Budget)
    }

    /// The mutants that the run took from another tool.
    pub fn list(&self) -> Result<Option<List>> {
        self.file(LIST).exists().then(|| self.read(LIST)).transpose()
    }

    pub fn write_receipt(&self, rounds: &[Round]) -> Result<()> {
        self.write_text(RECEIPT, &round::chain(rounds)?)
    }

    /// Keeps other processes from working on this run until the lock is dropped.
    pub fn lock(&self) -> Result<fs::File> {
        let folder = fs::File::open(&self.0)?;
        if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
            refuse!("another crucible is working on {}. Wait for it to end.", self.0.display());
        }
        Ok(folder)
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&text::read_as_saved(path)?)
        .with_context(|| format!("{} is damaged; restore it, or start a new run", path.display()))
}

/// The ids and hashes in a stored file are as much our own as those that this process computes.
fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    static HASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:"id|"head_sha|_sha256)": ?"([0-9a-f]+)""#).expect("the pattern is valid")
    });
    HASH.captures_iter(json).for_each(|found| text::digest::adopt(&found[1]));
    serde_json::from_str(json)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::mutate::MutantId;

    fn any_text(dice: &mut Rng) -> String {
        let parts = ["a", "\"", "\\", "\n", "\r\n", "\r", "\0", "\u{feff}", "\u{2028}", "é", "🦀", "}"];
        (0..dice.usize(..6)).filter_map(|_| dice.choice(parts)).collect()
    }

    fn any_round(dice: &mut Rng) -> Round {
        let ids = |dice: &mut Rng| (0..dice.usize(..3)).map(|_| MutantId(any_text(dice))).collect();
        let count = |dice: &mut Rng| dice.bool().then(|| dice.u64(..));
        use RoundStatus::*;
        Round {
            round: dice.u32(..),
            role: dice.choice([RoleName::Tester, RoleName::Critic, RoleName::Search]).unwrap(),
            model: dice.bool().then(|| any_text(dice)),
            prompt_sha256: any_text(dice),
            usage_in: count(dice),
            usage_cached: count(dice),
            usage_out: count(dice),
            cost_usd: dice.bool().then(|| dice.f64() * 10f64.powi(dice.i32(-9..4))),
            survivors_before: ids(dice),
            survivors_after: ids(dice),
            kills: ids(dice),
            defects: ids(dice),
            defect_kills: ids(dice),
            status: dice.choice([Ok, Truncated, Refused, Rejected, Aborted]).unwrap(),
            calls: vec![any_text(dice)],
            module: dice.bool().then(|| any_text(dice)),
        }
    }

    #[test]
    fn only_the_ids_and_hashes_of_a_stored_file_become_our_own() {
        let values = ["1a", "2b", "3c", "4d", "5e"].map(|digits| digits.repeat(8));
        let [id, commit, hash, printed, quoted] = &values;
        let stored = serde_json::json!({
            "id": id, "head_sha": commit, "prompt_sha256": hash,
            "message": printed, "reason": format!(r#"{{"id": "{quoted}"}}"#),
        });
        parse::<serde_json::Value>(&json(&stored).unwrap()).unwrap();
        assert_eq!(values.map(|value| text::digest::is_known(&value)), [true, true, true, false, false]);
    }

    #[test]
    fn resume_is_advised_only_for_a_run_that_has_a_state_and_names_it() {
        let workspace = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(workspace.path(), None, "a.rs", |_| Ok(())).unwrap();
        let advice = || folder.result().unwrap_err().to_string();
        assert!(!advice().contains("resume"));
        folder.write_text(STATE, "{}").unwrap();
        assert!(advice().contains(&format!("`crucible resume {}`", folder.path().display())));
    }

    /// `resume` writes the chain again from what it has read, so not one digit may change.
    #[test]
    fn any_receipt_reads_back_as_it_was_written() {
        let workspace = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(workspace.path(), None, "a.rs", |_| Ok(())).unwrap();
        for seed in 0..100 {
            let mut dice = Rng::with_seed(seed);
            let rounds: Vec<_> = (0..dice.usize(..8)).map(|_| any_round(&mut dice)).collect();
            let written = Report {
                rounds,
                reason: Some(any_text(&mut dice)),
                score: Some(dice.f64() * 100.0),
                ..Report::new(Ending::Dry, None)
            };
            folder.write(RESULT, &written).unwrap();
            folder.write_receipt(&written.rounds).unwrap();

            let (read, chain): (Report, _) =
                (folder.read(RESULT).unwrap(), text::read_as_saved(&folder.file(RECEIPT)).unwrap());
            let lines: Vec<Round> = chain.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            assert_eq!(
                format!("{:?}", (&read, &lines)),
                format!("{:?}", (&written, &written.rounds)),
                "seed {seed}"
            );
            assert_eq!(round::chain(&read.rounds).unwrap(), chain, "seed {seed}");
        }
    }
}
