//! What every step of a round knows: the module, the place for its new tests, and a way to build them there.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::State;
use super::admit::TestBuilder;
use super::admit::calls::Functions;
use super::admit::mergeable::Owned;
use super::patch::imports;
use super::patch::piece::Piece;
use super::patch::place::{self, Place};
use crate::mutate::{Module, MutantId, MutantRef, MutantSet};
use crate::progress::Progress;

pub struct Workbench<'a> {
    pub builder: &'a dyn TestBuilder,
    pub set: &'a MutantSet,
    /// The module's number in the set.
    pub number: usize,
    pub place: Place,
    /// The full names of the tests that the place's program had before.
    pub existing: Vec<String>,
    /// The survivors of other modules, which a test here earns credit for too.
    pub other_survivors: Vec<MutantRef>,
    /// The survivors that are no reason to write or keep a test: accepted ones, and those that another module's tests kill.
    pub settled: BTreeSet<MutantId>,
    pub progress: &'a dyn Progress,
    /// Read when it is first needed.
    pub crate_code: OnceCell<CrateCode>,
}

/// What admission knows of the code of the module's crate.
pub struct CrateCode {
    pub functions: Functions,
    pub owned: Owned,
    /// Read when a test first lacks one.
    imports: OnceCell<BTreeMap<String, Piece>>,
}

/// How the run's other modules stand when one has its turn.
#[derive(Default)]
pub struct Elsewhere {
    /// Theirs, where this module's tests can reach them.
    pub survivors: Vec<MutantRef>,
    /// What their new tests kill.
    pub killed: BTreeSet<MutantId>,
}

impl<'a> Workbench<'a> {
    pub fn module(&self) -> &'a Module {
        &self.set.modules[self.number]
    }

    pub fn crate_code(&self) -> &CrateCode {
        self.crate_code.get_or_init(|| {
            let module = self.module();
            let others: Vec<_> =
                module.siblings().filter_map(|file| place::read(module, &file.file)).collect();
            let sources = || others.iter().chain([&module.source]);
            CrateCode {
                functions: Functions::of(sources()),
                owned: Owned::of(sources(), &module.package.version.to_string()),
                imports: OnceCell::new(),
            }
        })
    }

    /// The `use` by which the project's own code gets a name, as it must be written at the place.
    pub fn usual_import(&self, name: &str) -> Option<Piece> {
        self.crate_code()
            .imports
            .get_or_init(|| imports::of_project(self.module(), &self.place))
            .get(name)
            .cloned()
    }

    pub fn own(&self, index: usize) -> MutantRef {
        MutantRef { module: self.number, index }
    }

    /// All that survived the existing suite, so that a new test can replace an earlier one.
    pub fn survivors_to_try(&self, state: &State) -> Vec<MutantRef> {
        let own = state.old_survivors().into_iter().map(|index| self.own(index));
        own.chain(self.other_survivors.iter().copied()).collect()
    }

    /// New tests avoid these, whatever module they are in, so that a last name finds one test.
    pub fn existing_names(&self) -> impl Iterator<Item = String> {
        self.existing.iter().filter_map(|name| name.rsplit("::").next()).map(str::to_owned)
    }
}
