//! Verdicts that are kept between runs. One is used again only if nothing that it rests on has changed.
//!
//! Every function of a switched file reports when it is entered. So after an edit within the bodies of functions, a
//! verdict stands if the runs that decided it entered none of those. Any other change voids them all.

mod calendar;
mod hasher;
mod inputs;
mod journal;
mod named;
mod outline;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use hasher::FileHasher;
use inputs::{FunctionKey, Inputs};
use journal::{Entry, Header, Journal, Key};
pub use journal::{Evidence, Killer, Recorder};

use super::{Judgement, Options, Status, Verdict, Verdicts};
use crate::build::{Builder, Cache, CargoOutput, Scratch};
use crate::mutate::switch::{Switched, Widths};
use crate::mutate::{MutantId, MutantRef, MutantSet};
use crate::runner::{Cause, TestId};
use crate::sys;

/// How many runs of one workspace are kept.
const JOURNALS: usize = 16;

pub struct Store<'a> {
    set: &'a MutantSet,
    folder: PathBuf,
    hasher: FileHasher,
    inputs: Inputs,
    keys: BTreeMap<MutantRef, Key>,
    /// The latest first.
    earlier: Vec<Earlier>,
    is_read_only: bool,
    opened: SystemTime,
}

struct Earlier {
    journal: Journal,
    /// The functions that have been edited since. None if more has changed, so that it only gives hints.
    edited: Option<BTreeSet<FunctionKey>>,
}

/// A stored verdict whose own runs entered no edited function.
pub struct Recalled {
    pub verdict: Verdict,
    /// With the functions' numbers in this run.
    pub evidence: Evidence,
    /// None if the tree is the same.
    pub edited: Option<Arc<Edited>>,
}

/// The numbers of the edited functions. None stands for one that no longer reports when it is entered.
pub struct Edited(Vec<Option<usize>>);

impl Edited {
    pub fn may_be_in(&self, entered: &BTreeSet<usize>) -> bool {
        self.0.iter().any(|function| function.is_none_or(|function| entered.contains(&function)))
    }
}

/// What the last run that judged a mutant suggests. It decides no verdict.
pub enum Hint {
    Killer(TestId),
    Hangs,
}

impl<'a> Store<'a> {
    pub fn open(set: &'a MutantSet, options: Options) -> Result<Self> {
        let (cache, workspace) = (Cache::open()?, &set.workspace);
        let opened = SystemTime::now();
        let folder = cache.verdicts(&workspace.root);
        let hasher = FileHasher::open(folder.join("hashes.json"));
        let inputs = Inputs::of(set, options, &cache.folder, &hasher)?;
        // A cache inside the checkout may have come with a commit.
        let checkout = workspace.root.ancestors().filter(|folder| folder.join(".git").exists()).last();
        let must_be_native = folder.starts_with(checkout.unwrap_or(&workspace.root));
        let mut store = Self {
            set,
            folder,
            hasher,
            inputs,
            keys: keys(set),
            earlier: Vec::new(),
            is_read_only: false,
            opened,
        };
        // What a server answers is in no file that could be watched.
        let is_fresh = options.is_fresh || set.suite.sandbox.allow_network;
        let mut reads_the_date = HashMap::new();
        for path in store.journals().iter().filter(|_| !is_fresh) {
            let Some(journal) = Journal::read(path, must_be_native) else { continue };
            let mut is_outdated = || {
                let mut libraries = journal.libraries.iter();
                journal.header.day != calendar::today()
                    && libraries.any(|folder| {
                        *reads_the_date
                            .entry(folder.clone())
                            .or_insert_with(|| calendar::may_be_read_in(folder))
                    })
            };
            let edited =
                store.inputs.edited_since(&journal.header.inputs, workspace).filter(|_| !is_outdated());
            let has_all =
                journal.checked.is_some() && store.keys.values().all(|key| journal.entries.contains_key(key));
            let is_enough = has_all && edited.as_ref().is_some_and(BTreeSet::is_empty);
            if edited.is_some() || store.earlier.is_empty() {
                store.earlier.push(Earlier { journal, edited });
            }
            if is_enough {
                break;
            }
        }
        Ok(store)
    }

    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// The latest first.
    fn journals(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|file| file.path());
        let journals: BTreeSet<_> =
            files.filter(|file| file.extension().is_some_and(|end| end == "jsonl")).collect();
        journals.into_iter().rev().collect()
    }

    /// The runs whose verdicts may stand, each with the functions that were edited since.
    fn valid(&self) -> impl Iterator<Item = (&Journal, &BTreeSet<FunctionKey>)> {
        let comparable = self.earlier.iter().filter_map(|run| Some((&run.journal, run.edited.as_ref()?)));
        comparable.filter(|(journal, _)| {
            journal.outside.iter().all(|(path, hash)| self.hasher.outside(path) == *hash)
        })
    }

    /// What one finished run on this very tree found, if it has every verdict.
    pub fn complete(&self) -> Option<Judgement> {
        let same: Vec<_> =
            self.valid().filter(|(_, edited)| edited.is_empty()).map(|(journal, _)| journal).collect();
        let (whole, later) = same.split_last()?;
        let excluded = whole.checked.clone()?;
        let verdict = |(mutant, key): (&MutantRef, &Key)| {
            let verdict = &whole.entries.get(key)?.verdict;
            let mut since = later.iter().filter_map(|journal| journal.entries.get(key));
            since.all(|entry| entry.verdict.status == verdict.status).then(|| (*mutant, verdict.clone()))
        };
        // A member may have been red for a reason that has passed.
        let was_sound = excluded
            .iter()
            .all(|test| matches!(test.cause, Cause::Flaky | Cause::ReadsSource | Cause::NeedsNetwork));
        Some(Judgement {
            verdicts: self.keys.iter().map(verdict).collect::<Option<_>>().filter(|_| was_sound)?,
            excluded,
            compiled: whole.compiled.clone(),
            ..Judgement::default()
        })
    }

    /// Replaces the first widths with those that compiled before, which spares the passes that found them.
    pub fn adjust(&self, widths: &mut Widths) {
        widths.retain(|mutant, width| {
            let known = self
                .earlier
                .iter()
                .find_map(|run| Some((run, *run.journal.header.widths.get(&self.keys[mutant])?)));
            match known {
                Some((_, Some(known))) => *width = known,
                // Any edit may free a function from having to be `const`.
                Some((Earlier { edited: Some(edited), .. }, None))
                    if edited.is_empty() || self.set[*mutant].item.const_keyword.is_none() =>
                {
                    return false;
                }
                _ => {}
            }
            true
        });
    }

    /// The mutants whose own code is known not to compile.
    pub fn unviable(&self) -> Verdicts {
        let mut unviable = Verdicts::new();
        for (journal, _) in self.valid() {
            let own_code =
                self.entries(journal).filter(|(_, entry)| matches!(entry.evidence, Evidence::OwnCode));
            unviable.extend(own_code.map(|(mutant, entry)| (mutant, entry.verdict.clone())));
        }
        unviable
    }

    fn entries<'j>(&self, journal: &'j Journal) -> impl Iterator<Item = (MutantRef, &'j Entry)> {
        self.keys.iter().filter_map(|(mutant, key)| Some((*mutant, journal.entries.get(key)?)))
    }

    pub fn hints(&self) -> HashMap<&MutantId, Hint> {
        let entries = self.earlier.iter().rev().flat_map(|run| run.journal.entries.values());
        let hints = entries.filter_map(|entry| match (&entry.evidence, entry.verdict.status) {
            (_, Status::Timeout) => Some((&entry.id, Hint::Hangs)),
            (Evidence::Killer { killer, .. }, _) => {
                let test = killer
                    .tests
                    .first()
                    .map_or(killer.program.clone(), |test| killer.program.with_name(test));
                Some((&entry.id, Hint::Killer(test)))
            }
            _ => None,
        });
        hints.collect()
    }

    /// For each mutant, the latest stored verdict that no edit has touched.
    pub fn recall(&self, switched: &Switched) -> BTreeMap<MutantRef, Recalled> {
        let numbers: HashMap<_, _> =
            self.functions(switched).into_iter().map(|(number, key)| (key, number)).collect();
        let mut recalled = BTreeMap::new();
        for (journal, edited) in self.valid() {
            let then: HashMap<_, _> =
                journal.header.functions.iter().map(|(number, key)| (key, *number)).collect();
            // A function that did not report may have been entered by any test.
            let Some(edited_then) = edited.iter().map(|key| then.get(key)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let unreported: Vec<_> = numbers
                .iter()
                .filter(|(key, _)| !then.contains_key(key))
                .map(|(_, number)| *number)
                .collect();
            let renumber = |old: &usize| numbers.get(journal.header.functions.get(old)?).copied();
            let edited = (!edited.is_empty())
                .then(|| Arc::new(Edited(edited.iter().map(|key| numbers.get(key).copied()).collect())));
            for (mutant, entry) in self.entries(journal) {
                let mut evidence = entry.evidence.clone();
                match &mut evidence {
                    Evidence::Killer { entered, .. } | Evidence::Passes { entered, .. } => {
                        if edited_then.iter().any(|function| entered.contains(function)) {
                            continue;
                        }
                        *entered =
                            entered.iter().filter_map(renumber).chain(unreported.iter().copied()).collect();
                    }
                    _ if edited.is_some() => continue,
                    _ => {}
                }
                recalled.entry(mutant).or_insert(Recalled {
                    verdict: entry.verdict.clone(),
                    evidence,
                    edited: edited.clone(),
                });
            }
        }
        recalled
    }

    fn functions(&self, switched: &Switched) -> BTreeMap<usize, FunctionKey> {
        let mut functions = BTreeMap::new();
        for (module, file) in &switched.files {
            let source = &self.set.modules[*module].source;
            let places: HashMap<_, _> =
                outline::bodies(source).iter().map(|body| body.first_statement).zip(0..).collect();
            let key = |(number, start): &(usize, usize)| {
                Some((*number, (source.path.clone(), *places.get(&Some(*start))?)))
            };
            functions.extend(file.functions.iter().filter_map(key));
        }
        functions
    }

    /// Starts this run's journal. `own_builds` are the mutants that no switch could hold.
    pub fn begin(
        &self,
        switched: &Switched,
        widths: &Widths,
        own_builds: impl Iterator<Item = MutantRef>,
    ) -> Recorder {
        let mutants = self.keys.iter().map(|(mutant, key)| (*mutant, (*key, self.set[*mutant].id.clone())));
        if self.is_read_only {
            return Recorder::idle(mutants.collect());
        }
        // Without the folder the journal cannot be made, and nothing is stored.
        let _ = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(self.folder.join("CACHEDIR.TAG"), Cache::TAG));
        self.journals().iter().skip(JOURNALS - 1).for_each(|old| _ = fs::remove_file(old));
        let widths = widths
            .iter()
            .map(|(mutant, width)| (*mutant, Some(*width)))
            .chain(own_builds.map(|mutant| (mutant, None)));
        let header = Header {
            identity: String::new(),
            day: calendar::today(),
            inputs: self.inputs.clone(),
            functions: self.functions(switched),
            widths: widths.map(|(mutant, width)| (self.keys[&mutant], width)).collect(),
        };
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string().replace(':', "");
        Recorder::create(self.folder.join(format!("{time}.jsonl")), header, mutants.collect())
    }

    /// Adds to the journal the libraries that the tests link, and where their dependencies' sources lie.
    pub fn note_libraries(&self, recorder: &Recorder, scratch: &Scratch, build: &CargoOutput) {
        let linked = sys::shared_libraries(build.test_programs.keys()).into_iter();
        self.note_outside(recorder, linked.filter(|file| !file.starts_with(scratch.root())));
        let sources = build.libraries.iter().filter_map(|library| library.target.src_path.parent());
        let dependencies = sources.map(PathBuf::from).filter_map(|folder| folder.canonicalize().ok());
        recorder.note_libraries(dependencies.filter(|folder| !folder.starts_with(scratch.root())).collect());
    }

    fn note_outside(&self, recorder: &Recorder, paths: impl IntoIterator<Item = PathBuf>) {
        let hashed = |path: PathBuf| (path.clone(), self.hasher.outside_as_of(&path, Some(self.opened)));
        recorder.note_outside(paths.into_iter().map(hashed).collect());
    }

    /// Adds to the journal what has been read outside the project so far, or discards it if the run's inputs are in doubt.
    pub fn note_inputs(&self, recorder: &Recorder, builder: &Builder, build: &CargoOutput) {
        let (workspace, scratch) = (&self.set.workspace, &builder.scratch);
        let mut paths = scratch.read_outside(workspace);
        paths.extend(builder.sandbox.files_read());
        let packages = build.local_packages.iter().filter_map(|folder| folder.canonicalize().ok());
        for package in packages.filter(|folder| !folder.starts_with(scratch.root())) {
            let around = named::around_package(&package).into_iter();
            paths.extend(around.filter(|path| !path.starts_with(&workspace.root)).chain([package]));
        }
        self.note_outside(recorder, paths);
        if !workspace.root.join("Cargo.lock").exists() {
            let lock = scratch.generated_lock();
            recorder.note_outside([(lock.clone(), self.hasher.outside(&lock))].into());
        }
        self.hasher.save();
        if scratch.has_drifted() {
            recorder.discard();
        }
    }
}

fn keys(set: &MutantSet) -> BTreeMap<MutantRef, Key> {
    let mut items: HashMap<_, u64> = HashMap::new();
    let key = |at: MutantRef| {
        let (mutant, text) = (&set[at], &set.modules[at.module].source.text);
        // A mutant that lies in no item goes with its whole file.
        let item = if mutant.item.span.contains(&mutant.span.start) {
            mutant.item.span.clone()
        } else {
            0..text.len()
        };
        let code =
            items.entry((at.module, item.clone())).or_insert_with(|| sys::fingerprint(&text[item.clone()]));
        let change = (mutant.span.start - item.start, mutant.span.len(), &mutant.replacement, &mutant.skip);
        (at, sys::fingerprint((&mutant.file, &mutant.item.name, &mutant.id, *code, change)))
    };
    set.refs().map(key).collect()
}
