//! Shows how a test gets at functions: an existing test that the trace saw enter them, and the calls on its way.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::functions::{Function, Reach};
use crate::harden::State;
use crate::harden::patch::piece::{Piece, PieceKind};
use crate::harden::patch::place::Place;
use crate::mutate::{Item, Module};
use crate::project::Access;
use crate::text;

const MAX_TESTS: usize = 3;
/// In characters, for one test with its helpers, and for the functions on its way.
const MAX_CODE: usize = 3500;

#[derive(Serialize)]
pub struct WayIn {
    test: String,
    /// With its helpers. None for one that is at the place, and so in the prompt already.
    code: Option<String>,
    /// The functions that it enters.
    enters: BTreeSet<String>,
    /// To those that no test can call, each from a function that one can.
    calls: Vec<Vec<String>>,
    /// The code of those on the way that lie in other files.
    between: String,
}

pub struct WaysIn<'a> {
    module: &'a Module,
    place: &'a Place,
    state: &'a State,
    /// The functions of the package, read when they are first needed.
    functions: OnceCell<Vec<Function>>,
}

impl<'a> WaysIn<'a> {
    pub fn new(module: &'a Module, place: &'a Place, state: &'a State) -> Self {
        Self { module, place, state, functions: OnceCell::new() }
    }

    /// A few tests that between them enter the most of these functions.
    pub fn to(&self, items: &[&Item]) -> Vec<WayIn> {
        let mut entered: BTreeMap<&str, BTreeMap<usize, &Item>> = BTreeMap::new();
        let mutants = self.module.mutants.iter().zip(&self.state.baseline).take(self.state.first_defect());
        for (mutant, verdict) in mutants.filter(|(mutant, _)| items.contains(&&*mutant.item)) {
            for test in &verdict.reached_by {
                entered.entry(test).or_default().insert(mutant.item.span.start, &mutant.item);
            }
        }
        let mut ways = Vec::new();
        while ways.len() < MAX_TESTS
            && let Some((&test, own)) = entered.iter().rev().max_by_key(|(_, own)| own.len())
            && !own.is_empty()
        {
            let own = own.clone();
            entered.remove(test);
            let Some(start) = self.test_named(test) else { continue };
            entered.values_mut().for_each(|items| items.retain(|start, _| !own.contains_key(start)));
            ways.extend(self.way(&start, Vec::from_iter(own.into_values())));
        }
        ways
    }

    fn functions(&self) -> &[Function] {
        self.functions.get_or_init(|| Function::all_of(self.module))
    }

    /// `name` is as the harness has it, after its program's.
    fn test_named(&self, name: &str) -> Option<Function> {
        if let Some(((file, _), (_, line))) = name.split_once(" - ").zip(name.rsplit_once("(line ")) {
            return Function::of_doc_example(self.module, file, line.trim_end_matches(')').parse().ok()?);
        }
        let (path, last) = name.rsplit_once("::").unwrap_or(("", name));
        let namesakes = self.functions().iter().filter(|it| it.is_for_tests && it.name == last);
        let fit = |test: &&Function| path.split("::").filter(|part| test.file.contains(part)).count();
        namesakes.max_by_key(fit).cloned()
    }

    /// Returns None where the prompt shows all of that anyway.
    fn way(&self, test: &Function, items: Vec<&Item>) -> Option<WayIn> {
        let (all, own_file) = (self.functions(), &self.module.source.path);
        // For each function that the test may lead to, the one that calls it.
        let (mut callers, mut due) = (BTreeMap::new(), VecDeque::from([None]));
        while let Some(caller) = due.pop_front() {
            let from: &Function = caller.map_or(test, |caller: usize| &all[caller]);
            for callee in (0..all.len()).filter(|callee| from.may_call(&all[*callee])) {
                callers.entry(callee).or_insert_with(|| {
                    due.push_back(Some(callee));
                    caller
                });
            }
        }
        let is_callable = |function: &Function| match self.place.access {
            Access::Outside => function.reach == Reach::Public && self.module.in_crate.public,
            _ => function.reach != Reach::Private,
        };
        let chain = |item: &&Item| {
            let end = all.iter().position(|it| it.file == *own_file && item.span.contains(&it.at))?;
            let up = std::iter::successors(Some(end), |callee| *callers.get(callee)?).map(|at| &all[at]);
            let mut chain = Vec::from_iter(up.take_while(|function| !function.is_for_tests));
            chain.truncate(
                chain.iter().position(|function| is_callable(function)).map_or(usize::MAX, |at| at + 1),
            );
            chain.reverse();
            (chain.len() > 1).then_some(chain)
        };
        let chains = Vec::from_iter(items.iter().filter_map(chain));
        let mut seen = BTreeSet::new();
        let between =
            chains.iter().flatten().filter(|it| it.file != *own_file && seen.insert((&it.file, it.at)));
        let between = listing(between.copied());

        let is_same = |old: &Piece| old.kind == PieceKind::Test && old.name == test.name;
        let is_at_place = test.file == self.place.path && self.place.existing.iter().any(is_same);
        let helpers = callers.keys().map(|at| &all[*at]).filter(|it| it.is_for_tests && it.file == test.file);
        let names =
            |chain: &Vec<&Function>| Vec::from_iter(chain.iter().map(|function| function.full_name()));
        let calls: BTreeSet<_> = chains.iter().map(names).collect();
        let is_longest =
            |chain: &&Vec<String>| calls.iter().all(|other| other == *chain || !other.starts_with(chain));
        (!is_at_place || !chains.is_empty()).then(|| WayIn {
            test: test.name.clone(),
            code: (!is_at_place).then(|| listing([test].into_iter().chain(helpers))),
            enters: items.iter().map(|item| item.name.clone()).collect(),
            calls: calls.iter().filter(is_longest).cloned().collect(),
            between,
        })
    }
}

fn listing<'f>(functions: impl Iterator<Item = &'f Function>) -> String {
    let parts = functions.map(|function| format!("// In {}\n{}", function.file, function.code));
    text::clip(&Vec::from_iter(parts).join("\n\n"), MAX_CODE)
}
