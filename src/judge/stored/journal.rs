//! One run's verdicts in a file, a line for each as soon as it is known.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::inputs::{FunctionKey, Inputs};
use crate::judge::{Status, Verdict};
use crate::mutate::switch::Width;
use crate::mutate::{MutantId, MutantRef};
use crate::runner::{Excluded, TestId};
use crate::sys;

/// Stands for one change to one text of a function or other item, wherever in its file that lies.
pub type Key = u64;

/// What a verdict follows from, and so which edits leave it standing.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Evidence {
    /// No edit does.
    WholeTree,
    /// A run of the whole suite, less the tests with the fingerprint `excluded`. No edit leaves it standing.
    WholeSuite { excluded: u64 },
    /// The compiler refuses the mutant's own code, whatever other functions do.
    OwnCode,
    /// This test detects it, and enters only these functions on the way.
    Killer { killer: Killer, entered: BTreeSet<usize> },
    /// The tests of this fingerprint reach it and pass, and enter only these functions.
    Passes { tests: u64, entered: BTreeSet<usize> },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Killer {
    pub program: TestId,
    /// With none, the whole program.
    pub tests: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    /// The identity of the file that this header was written to. A copy of the journal has another.
    pub identity: String,
    pub day: String,
    pub inputs: Inputs,
    /// The functions that report when they are entered, by their numbers in this run.
    pub functions: BTreeMap<usize, FunctionKey>,
    /// None for a mutant that had a build of its own.
    pub widths: HashMap<Key, Option<Width>>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    key: Key,
    pub id: MutantId,
    pub verdict: Verdict,
    pub evidence: Evidence,
}

#[derive(Serialize, Deserialize)]
enum Line {
    /// The hash of each path outside the project that was read.
    Outside(BTreeMap<PathBuf, String>),
    /// The folders that hold the sources of the dependencies.
    Libraries(BTreeSet<PathBuf>),
    /// The workspace's files that its libraries and binaries were compiled from.
    Compiled(BTreeSet<String>),
    Entry(Box<Entry>),
    /// The entries so far are void.
    Retracted,
    /// The entries have passed every control.
    Checked(Vec<Excluded>),
}

pub struct Journal {
    pub header: Header,
    pub outside: BTreeMap<PathBuf, String>,
    pub libraries: BTreeSet<PathBuf>,
    pub compiled: BTreeSet<String>,
    pub entries: HashMap<Key, Entry>,
    /// The tests that it left out, if the run came to its end.
    pub checked: Option<Vec<Excluded>>,
}

impl Journal {
    /// Returns None for a file of another layout, and with `must_be_native` for one that was copied here.
    pub fn read(path: &Path, must_be_native: bool) -> Option<Self> {
        let file = File::open(path).ok()?;
        let identity = sys::identity(&file.metadata().ok()?);
        let mut lines = BufReader::new(file).lines().map_while(Result::ok);
        let header: Header = serde_json::from_str(&lines.next()?).ok()?;
        if must_be_native && header.identity != identity {
            return None;
        }
        let mut journal = Self {
            header,
            outside: BTreeMap::new(),
            libraries: BTreeSet::new(),
            compiled: BTreeSet::new(),
            entries: HashMap::new(),
            checked: None,
        };
        for line in lines {
            match serde_json::from_str(&line) {
                Ok(Line::Outside(paths)) => journal.outside.extend(paths),
                Ok(Line::Libraries(folders)) => journal.libraries.extend(folders),
                Ok(Line::Compiled(files)) => journal.compiled = files,
                Ok(Line::Entry(entry)) => _ = journal.entries.insert(entry.key, *entry),
                Ok(Line::Retracted) => journal.entries.clear(),
                Ok(Line::Checked(excluded)) => journal.checked = Some(excluded),
                // The last line of a run that was killed may be cut short.
                Err(_) => break,
            }
        }
        Some(journal)
    }
}

/// Writes a journal. One that cannot be written whole is removed, which only costs a later run time.
pub struct Recorder {
    path: PathBuf,
    file: Mutex<Option<File>>,
    mutants: BTreeMap<MutantRef, (Key, MutantId)>,
}

impl Recorder {
    pub(super) fn create(
        path: PathBuf,
        mut header: Header,
        mutants: BTreeMap<MutantRef, (Key, MutantId)>,
    ) -> Self {
        let file = File::create_new(&path).ok();
        header.identity = file.iter().flat_map(File::metadata).map(|file| sys::identity(&file)).collect();
        let recorder = Self { path, file: Mutex::new(file), mutants };
        recorder.append(&header);
        recorder
    }

    /// One that writes nothing.
    pub(super) fn idle(mutants: BTreeMap<MutantRef, (Key, MutantId)>) -> Self {
        Self { path: PathBuf::new(), file: Mutex::new(None), mutants }
    }

    /// A mutant that could not be judged is tried again next time.
    pub fn record(&self, mutant: MutantRef, verdict: &Verdict, evidence: Evidence) {
        if verdict.status != Status::Unjudged {
            let (key, id) = self.mutants[&mutant].clone();
            self.append(&Line::Entry(Box::new(Entry { key, id, verdict: verdict.clone(), evidence })));
        }
    }

    pub fn retract(&self) {
        self.append(&Line::Retracted);
    }

    pub(super) fn note_outside(&self, hashes: BTreeMap<PathBuf, String>) {
        self.append(&Line::Outside(hashes));
    }

    pub(super) fn note_libraries(&self, folders: BTreeSet<PathBuf>) {
        self.append(&Line::Libraries(folders));
    }

    pub fn note_compiled(&self, files: &BTreeSet<String>) {
        self.append(&Line::Compiled(files.clone()));
    }

    pub fn mark_checked(&self, excluded: &[Excluded]) {
        self.append(&Line::Checked(excluded.to_vec()));
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_file(&self.path);
    }

    fn append(&self, value: &impl Serialize) {
        let line = serde_json::to_string(value).ok().map(|line| line + "\n");
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if file.take_if(|file| line.is_none_or(|line| file.write_all(line.as_bytes()).is_err())).is_some() {
            self.discard();
        }
    }
}
