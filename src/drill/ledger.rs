//! The dated record of every drill. Evidence expires with age, and when what it rests on changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::plan::{Drill, Inspection};
use super::{Evidence, Mode, Status};
use crate::error::refuse;
use crate::project::Workspace;
use crate::store;
use crate::store::RunFolder;
use crate::text::{self, count};

const USUAL_AGE_DAYS: u64 = 90;
const DAY: u64 = 24 * 60 * 60;

pub struct Ledger<'a> {
    workspace: &'a Workspace,
    /// None for the usual place.
    named: Option<PathBuf>,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    date: String,
    name: String,
    expect: Option<String>,
    /// None in the line that is written before the gate is run.
    status: Option<Status>,
    reason: Option<String>,
    drill_sha256: String,
    /// The date that an inspection gives.
    inspected: Option<String>,
    watched: BTreeMap<String, String>,
}

impl<'a> Ledger<'a> {
    pub fn open(workspace: &'a Workspace, named: Option<&Path>) -> Result<Self> {
        let mut ledger =
            Self { workspace, named: named.map(|file| workspace.root.join(file)), entries: Vec::new() };
        let file = ledger.file();
        for (number, line) in (1..).zip(ledger.text()?.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let entry: Entry = serde_json::from_str(line).with_context(|| {
                format!("line {number} of {} is damaged; mend or delete it", file.display())
            })?;
            if entry.format > store::FORMAT {
                refuse!("{} was written by a later crucible. Upgrade to open it.", file.display());
            }
            ledger.entries.push(entry);
        }
        Ok(ledger)
    }

    fn file(&self) -> PathBuf {
        self.named
            .clone()
            .unwrap_or_else(|| RunFolder::default_parent(&self.workspace.root).with_file_name("drills.jsonl"))
    }

    fn text(&self) -> Result<String> {
        if self.file().exists() { text::read_as_saved(&self.file()) } else { Ok(String::new()) }
    }

    pub fn append(&mut self, drill: &Drill, evidence: Option<&Evidence>) -> Result<()> {
        let mut entry = self.entry(drill, evidence);
        // The gate met the files as they were when it began.
        let is_its_start = |last: &&Entry| last.status.is_none() && last.drill_sha256 == entry.drill_sha256;
        if let Some(start) = evidence.and(self.entries.last()).filter(is_its_start) {
            entry.watched.clone_from(&start.watched);
        }
        if self.named.is_none() {
            RunFolder::hide_from_git(&self.workspace.root)?;
        }
        let lines: String = self
            .text()?
            .lines()
            .chain([crate::sys::secrets::conceal(&serde_json::to_string(&entry)?).as_ref()])
            .flat_map(|line| [line, "\n"])
            .collect();
        self.entries.push(entry);
        text::write_atomically(&self.file(), lines)
    }

    fn entry(&self, drill: &Drill, evidence: Option<&Evidence>) -> Entry {
        Entry {
            format: store::FORMAT,
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            name: drill.name.clone(),
            expect: drill.expect.clone(),
            status: evidence.map(|evidence| evidence.status),
            reason: evidence.map(|evidence| evidence.reason.clone()),
            drill_sha256: text::sha256(serde_json::to_string(drill).unwrap_or_default()),
            inspected: drill.inspected.as_ref().map(|inspection| inspection.date.to_string()),
            watched: self.hashes(&drill.watched()),
        }
    }

    fn hashes(&self, globs: &[String]) -> BTreeMap<String, String> {
        let hash = |file: PathBuf| {
            let bytes = std::fs::read(&file).ok().filter(|_| file != self.file())?;
            Some((
                self.workspace.relative(&file),
                text::sha256(text::as_saved(&bytes).map_or(bytes, String::into_bytes)),
            ))
        };
        self.workspace.files_matching(globs).into_iter().filter_map(hash).collect()
    }

    pub fn unmatched<'d>(&self, drill: &'d Drill) -> Option<&'d String> {
        drill.watches.iter().find(|glob| self.hashes(std::slice::from_ref(glob)).is_empty())
    }

    /// What the last exercise found, if that still holds.
    pub fn evidence(&self, drill: &Drill) -> (Status, String) {
        let Some((last, status)) = self
            .entries
            .iter()
            .rev()
            .find_map(|entry| Some((entry, entry.status.filter(|_| entry.name == drill.name)?)))
        else {
            return (Status::DeclaredGap, "it has never been drilled".to_owned());
        };
        match self.expiry(drill, &last.date, Some(last)) {
            Some(why) => {
                (Status::DeclaredGap, format!("its evidence has expired, since {why}; drill it again"))
            }
            None => (
                status,
                format!(
                    "on {}, {}",
                    text::clip(&last.date, 10).replace('…', ""),
                    last.reason.as_deref().unwrap_or_default()
                ),
            ),
        }
    }

    /// The watched files count from when the inspection first went on record.
    pub fn inspection(
        &self,
        drill: &Drill,
        Inspection { by, date, note }: &Inspection,
        mode: Mode,
    ) -> (Status, String) {
        let now = self.entry(drill, None);
        let first =
            self.entries.iter().find(|entry| entry.name == now.name && entry.inspected == now.inspected);
        if mode == Mode::Check && first.is_none() && !drill.watches.is_empty() {
            return (
                Status::DeclaredGap,
                "the ledger does not say how its watched files were; run `crucible drill`".to_owned(),
            );
        }
        match self.expiry(drill, &format!("{date}T00:00:00Z"), first) {
            Some(why) => (
                Status::DeclaredGap,
                format!("its inspection has expired, since {why}; inspect it again, and give the new date"),
            ),
            None => (Status::Structural, format!("{by} inspected it on {date}: {note}")),
        }
    }

    fn expiry(&self, drill: &Drill, date: &str, recorded: Option<&Entry>) -> Option<String> {
        let (now, most) = (self.entry(drill, None), drill.max_age_days.unwrap_or(USUAL_AGE_DAYS));
        // A day of grace is for time zones.
        let tomorrow = SystemTime::now() + std::time::Duration::from_secs(DAY);
        let Some(age) =
            humantime::parse_rfc3339(date).ok().and_then(|date| tomorrow.duration_since(date).ok())
        else {
            return Some("its date is not in the past".to_owned());
        };
        let days = age.as_secs().saturating_sub(DAY) / DAY;
        let recorded = recorded.unwrap_or(&now);
        let mut files = recorded.watched.keys().chain(now.watched.keys());
        ((now.inspected.is_none() && recorded.drill_sha256 != now.drill_sha256)
            .then(|| "the drill has changed".to_owned()))
        .or(files
            .find(|file| recorded.watched.get(*file) != now.watched.get(*file))
            .map(|file| format!("{file} has changed")))
        .or((days > most)
            .then(|| format!("it is {} old, and `max_age_days` is {most}", count(days as usize, "day"))))
    }
}
