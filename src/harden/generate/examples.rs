//! Gathers the tests that the search grows new ones from, each as it would stand where the new tests go.

use std::collections::BTreeSet;

use syn::Item;

use super::reply::Parsed;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind};
use crate::harden::patch::{adopt, place};
use crate::harden::{State, Workbench};
use crate::project::source::{Source, attrs, doctests};
use crate::project::{Access, is_library};
use crate::search::Example;

const MAX_EXAMPLES: usize = 400;
/// A test from elsewhere brings a copy of its helpers, and nobody merges a long one.
const MAX_HELPER_LINES: usize = 30;

/// The nearest first: those at the place, a model's, the module's own, and then those of other files.
pub fn gather(bench: &Workbench, state: &State) -> Vec<Example> {
    let (module, place) = (bench.module(), &bench.place);
    let is_test = |piece: &&Piece| piece.kind == PieceKind::Test;
    let own = place
        .existing
        .iter()
        .filter(is_test)
        .map(|test| Candidate { test: test.clone(), support: Vec::new() });
    let mut all: Vec<_> = own.chain(state.kept().cloned()).collect();

    let integration = module.workspace.test_files_of(&module.package);
    let in_crate = module.files.iter().filter(|file| file.target == module.in_crate.target);
    let mut files: Vec<_> =
        in_crate.chain(integration.iter().filter(|_| is_library(&module.in_crate.target))).collect();
    files.sort_by_key(|file| {
        (file.file != module.in_crate.file, !file.path.starts_with(&module.in_crate.path), !file.test_only)
    });
    for file in files {
        let Some(source) = place::read(module, &file.file).filter(|_| all.len() < MAX_EXAMPLES) else {
            continue;
        };
        let is_in_crate = file.target == module.in_crate.target;
        let path = is_in_crate.then(|| file.path.clone());
        let is_for_tests = file.test_only || !is_in_crate;
        let mut groups =
            Home { source: &source, items: &source.syntax.items, path, is_for_tests, inherited: Vec::new() }
                .groups();
        groups.retain(|group| {
            source.path != place.path
                || !group.iter().filter(is_test).all(|test| place.existing.contains(test))
        });
        if is_in_crate && is_library(&file.target) {
            groups.extend(doctests::of(&source).iter().map(|code| Parsed::of_code(code).pieces));
        }
        for mut pieces in groups {
            let names: Vec<_> = pieces.iter().filter(is_test).map(|test| test.name.clone()).collect();
            pieces.iter_mut().filter(|_| place.access == Access::Outside && is_in_crate).for_each(|piece| {
                piece.reroot("crate", &module.crate_name());
            });
            let adopted = adopt::adopt(pieces, module, place, &[], &BTreeSet::new());
            // It is not going to stand there itself, so it needs no other name.
            let named = adopted.into_iter().zip(names).map(|(mut it, name)| {
                it.test.set_name(&name);
                it
            });
            all.extend(named.filter(|it| helper_lines(it) <= MAX_HELPER_LINES));
        }
    }
    let helpers: Vec<_> =
        place.existing.iter().filter(|piece| piece.kind == PieceKind::Helper).cloned().collect();
    let example = |Candidate { test, support }: Candidate| Example {
        at_hand: adopt::needed(&test, &helpers).into_iter().map(|piece| piece.code).collect(),
        support: support.into_iter().map(|piece| piece.code).collect(),
        test: test.code,
    };
    all.into_iter().take(MAX_EXAMPLES).map(example).collect()
}

fn helper_lines(test: &Candidate) -> usize {
    test.support
        .iter()
        .filter(|piece| piece.kind == PieceKind::Helper)
        .map(|piece| piece.code.lines().count())
        .sum()
}

/// A module of a file, as a home of tests.
struct Home<'a> {
    source: &'a Source,
    items: &'a [Item],
    /// From its crate's root, if that is the crate under test.
    path: Option<Vec<String>>,
    /// Beside production code, tests have no helpers of their own.
    is_for_tests: bool,
    /// The imports and helpers of the test module around it.
    inherited: Vec<Piece>,
}

impl Home<'_> {
    /// The pieces of this module and of each inside it, where they have tests.
    fn groups(&self) -> Vec<Vec<Piece>> {
        let is_own = |item: &&Item| {
            !matches!(item, Item::Mod(_)) && (self.is_for_tests || attrs::marks_test(&attrs::of(item)))
        };
        let mut pieces: Vec<_> =
            self.items.iter().filter(is_own).flat_map(|item| place::pieces_of(self.source, item)).collect();
        if !self.inherited.is_empty()
            && pieces.extract_if(.., |piece| *piece == Piece::import("super::*")).count() > 0
        {
            pieces.splice(..0, self.inherited.clone());
        }
        if let Some(path) = &self.path {
            let from_root = |path: &[String]| [&["crate".to_owned()], path].concat().join("::");
            let parent = from_root(path.split_last().map_or(&[], |(_, parent)| parent));
            pieces.iter_mut().for_each(|piece| piece.reroot("super", &parent));
            pieces.extend((!self.is_for_tests).then(|| Piece::import(&format!("{}::*", from_root(path)))));
        }
        let inner = self.items.iter().filter_map(|item| {
            let Item::Mod(syn::ItemMod { ident, attrs, content: Some((_, items)), .. }) = item else {
                return None;
            };
            let shared = pieces.iter().filter(|piece| self.is_for_tests && piece.kind != PieceKind::Test);
            (self.is_for_tests || attrs::is_test_code(attrs)).then(|| Home {
                source: self.source,
                items,
                path: self.path.clone().map(|path| [path, vec![ident.to_string()]].concat()),
                is_for_tests: true,
                inherited: shared.cloned().collect(),
            })
        });
        let inner: Vec<_> = inner.flat_map(|home| home.groups()).collect();
        let has_tests = pieces.iter().any(|piece| piece.kind == PieceKind::Test);
        has_tests.then_some(pieces).into_iter().chain(inner).collect()
    }
}
