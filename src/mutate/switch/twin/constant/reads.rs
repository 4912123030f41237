//! Redirects each read of a switched constant to its getter, in whichever file it stands.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Constant;
use crate::mutate::MutantRef;
use crate::mutate::switch::weave::{Wrapper, plain};
use crate::project::Addition;
use crate::project::source::constants::Read;
use crate::text::Span;

pub const GETTER: &str = "__crucible";

/// All the reads of one build, by the path of their file.
#[derive(Default)]
pub struct Redirections(BTreeMap<String, InFile>);

struct InFile {
    text: Arc<str>,
    reads: BTreeSet<(Read, String)>,
    /// For each name that is read, the mutants that change its value.
    mutants: BTreeMap<String, BTreeSet<MutantRef>>,
}

/// A redirected read in a rewritten file.
pub struct Redirection {
    pub path: String,
    pub span: Span,
    pub mutants: BTreeSet<MutantRef>,
}

impl Redirections {
    pub fn add(&mut self, mutant: MutantRef, constant: &Constant) {
        for (path, reader) in &constant.readers {
            let new = || InFile {
                text: Arc::clone(&reader.text),
                reads: BTreeSet::new(),
                mutants: BTreeMap::new(),
            };
            let file = self.0.entry(path.clone()).or_insert_with(new);
            for read @ (_, name) in &reader.reads {
                file.reads.insert(read.clone());
                file.mutants.entry(name.clone()).or_default().insert(mutant);
            }
        }
    }

    /// For a file that has switches too.
    pub(in crate::mutate::switch) fn wrappers(&self, path: &str) -> Vec<Wrapper> {
        let wrapper = |(read, name): &(Read, String)| match read {
            Read::Path { start, end, .. } => Wrapper {
                around: *start..*end,
                open: Vec::new(),
                close: plain(suffix()),
                mutants: Vec::new(),
            },
            Read::Capture { arguments_end } => Wrapper::insertion(*arguments_end, &argument(name)),
        };
        self.0.get(path).into_iter().flat_map(|file| &file.reads).map(wrapper).collect()
    }

    /// For each file as if it had no switch.
    pub fn additions(&self) -> impl Iterator<Item = Addition> {
        let insert = |(read, name): &(Read, String)| match read {
            Read::Path { end, .. } => (*end, suffix()),
            Read::Capture { arguments_end } => (*arguments_end, argument(name)),
        };
        self.0.iter().map(move |(path, file)| Addition {
            path: path.clone(),
            original: file.text.to_string(),
            inserts: file.reads.iter().map(insert).collect(),
        })
    }

    /// Where they have come to stand in the rewritten files.
    pub fn locate(&self, texts: &BTreeMap<String, String>) -> Vec<Redirection> {
        let mut all = Vec::new();
        for (path, file) in &self.0 {
            for (name, mutants) in &file.mutants {
                let (text, argument, read) = (&texts[path], argument(name), format!("{name}{}", suffix()));
                let found = text.match_indices(&argument).chain(text.match_indices(&read));
                all.extend(found.map(|(at, code)| Redirection {
                    path: path.clone(),
                    span: at..at + code.len(),
                    mutants: mutants.clone(),
                }));
            }
        }
        all
    }
}

/// What follows the path of a constant to call its getter.
fn suffix() -> String {
    format!("::{GETTER}(&())[0]")
}

/// A named argument keeps a format string from capturing that name.
fn argument(name: &str) -> String {
    format!(", {name} = {name}{}", suffix())
}
