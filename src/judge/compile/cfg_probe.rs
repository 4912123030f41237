//! Asks the compiler whether each module is compiled, and which of its `cfg` predicates hold.
//!
//! A module is made to include one empty file unconditionally and one under each predicate.
//! rustc's dependency lists then name those that it read. A function among a macro's arguments includes one too,
//! since the macro may leave it out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use walkdir::WalkDir;

use crate::build::Scratch;
use crate::judge::{Status, Verdict, Verdicts};
use crate::mutate::{Module, MutantRef, MutantSet, WrittenIn};
use crate::project::Addition;

pub struct CfgProbe {
    /// The number of the file for each module and predicate. No predicate stands for the module itself.
    markers: BTreeMap<(usize, Option<String>), usize>,
    /// The number of the file for each function in a macro, by its module and the start of its body.
    functions: BTreeMap<(usize, usize), usize>,
    /// What the files' paths start with. It is random, so that the lists of earlier runs cannot speak for this one.
    stem: PathBuf,
    since: SystemTime,
}

impl CfgProbe {
    pub fn new(set: &MutantSet, scratch: &Scratch) -> Result<Self> {
        let wanted: BTreeSet<_> = set
            .refs()
            .flat_map(|mutant| [(mutant.module, None), (mutant.module, set[mutant].cfg.clone())])
            .collect();
        let functions: BTreeSet<_> = set.refs().filter_map(|mutant| function_in_macro(set, mutant)).collect();
        let probe = Self {
            functions: functions.into_iter().zip(wanted.len()..).collect(),
            markers: wanted.into_iter().zip(0..).collect(),
            stem: scratch.temp().join(format!("marker-{:x}", fastrand::u64(..))),
            since: SystemTime::now() - Duration::from_secs(5),
        };
        probe
            .markers
            .values()
            .chain(probe.functions.values())
            .try_for_each(|number| fs::write(probe.file(*number), ""))?;
        Ok(probe)
    }

    fn file(&self, number: usize) -> PathBuf {
        self.stem.with_extension(number.to_string())
    }

    /// What goes into the functions in macros.
    pub fn additions(&self, set: &MutantSet) -> Vec<Addition> {
        let in_module = |(number, module): (usize, &Module)| {
            let own = self.functions.range((number, 0)..(number + 1, 0));
            let inserts = Vec::from_iter(own.map(|((_, at), file)| {
                (*at, format!(" const _: &str = include_str!({:?}); ", self.file(*file)))
            }));
            (!inserts.is_empty()).then(|| Addition {
                path: module.source.path.clone(),
                original: module.source.text.clone(),
                inserts,
            })
        };
        set.mutated().filter_map(in_module).collect()
    }

    /// For a macro that takes no such item in a function. Returns whether anything changes.
    pub fn leave_macros_alone(&mut self) -> bool {
        !std::mem::take(&mut self.functions).is_empty()
    }

    /// To be appended to the module.
    pub fn code(&self, module: usize) -> String {
        let own = self.markers.range((module, None)..(module + 1, None));
        let item = |((_, predicate), number): (&(_, Option<String>), &usize)| {
            format!(
                "\n#[cfg({})] const _: &str = include_str!({:?});",
                predicate.as_deref().unwrap_or("all()"),
                self.file(*number)
            )
        };
        own.map(item).collect()
    }

    /// After a build: a verdict for each mutant whose code it left out.
    pub fn left_out(&self, set: &MutantSet, scratch: &Scratch) -> Verdicts {
        let stem = format!("{}.", self.stem.file_name().unwrap_or_default().display());
        let lists = (WalkDir::new(scratch.target_dir()).into_iter())
            .filter_entry(|entry| entry.file_name() != "incremental" && entry.file_name() != ".fingerprint")
            .flatten()
            .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "d"))
            .filter(|entry| entry.metadata().ok().and_then(|file| file.modified().ok()) > Some(self.since))
            .filter_map(|entry| fs::read_to_string(entry.path()).ok());
        let mut read = BTreeSet::<usize>::new();
        for list in lists {
            let numbers =
                list.split(&stem).skip(1).flat_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
            read.extend(numbers.flat_map(str::parse::<usize>));
        }
        let holds =
            |module, predicate: &Option<String>| read.contains(&self.markers[&(module, predicate.clone())]);
        let verdicts = set.refs().filter_map(|mutant| {
            let reason = match &set[mutant].cfg {
                cfg @ Some(predicate) if !holds(mutant.module, cfg) => {
                    format!("cfg({predicate}) leaves it out of this build")
                }
                _ if !holds(mutant.module, &None) => "its file is not compiled".to_owned(),
                _ if !read.contains(self.functions.get(&function_in_macro(set, mutant)?)?) => {
                    "the macro around it leaves it out of this build".to_owned()
                }
                _ => return None,
            };
            Some((mutant, Verdict::because(Status::Skipped, reason)))
        });
        verdicts.collect()
    }
}

/// The module and the start of the body, for a mutant in a function among a macro's arguments.
fn function_in_macro(set: &MutantSet, mutant: MutantRef) -> Option<(usize, usize)> {
    let item = &set[mutant].item;
    item.body
        .as_ref()
        .filter(|_| item.written_in == WrittenIn::MacroCall)
        .map(|body| (mutant.module, body.start))
}
