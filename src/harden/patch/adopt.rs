//! Fits a reply's pieces into the place: paths that resolve there, and names that clash with nothing.

use std::collections::BTreeSet;

use super::piece::{Candidate, Piece, PieceKind, free_name};
use super::place::{Layout, Place};
use crate::mutate::Module;
use crate::project::Access;
use crate::project::source::walk::each_item;
use crate::project::source::{attrs, parse_file};

/// `others` are the tests that the new ones may have to stand beside; `names` are taken by earlier tests.
pub fn adopt(
    mut pieces: Vec<Piece>,
    module: &Module,
    place: &Place,
    others: &[&Candidate],
    names: &BTreeSet<String>,
) -> Vec<Candidate> {
    pieces.iter_mut().for_each(|piece| tidy(piece, module, place));
    pieces.splice(..0, place.usual_imports(module));

    let beside: Vec<_> =
        place.existing.iter().chain(others.iter().flat_map(|other| &other.support)).collect();
    let in_module: Vec<_> = module.source.production_items().flat_map(|item| Piece::of(item, "")).collect();
    settle_imports(&mut pieces, module, place, &beside, &in_module);
    let is_there = |piece: &Piece| {
        place
            .existing
            .iter()
            .any(|there| there.name == piece.name && there.fingerprint() == piece.fingerprint())
    };
    pieces.retain(|piece| piece.kind != PieceKind::Helper || !is_there(piece));
    attach_impls(&mut pieces);

    // A helper with a name of the module's would hide the real thing, from the existing tests too.
    let mut reserved: BTreeSet<_> = in_module.into_iter().map(|piece| piece.name).collect();
    reserved.extend(place.existing.iter().map(|piece| piece.name.clone()).chain(names.iter().cloned()));
    reserved.extend(place.existing.iter().flat_map(Piece::outer_names));
    rename_helpers(&mut pieces, &reserved, &beside);

    let (tests, support): (Vec<_>, Vec<_>) =
        pieces.into_iter().partition(|piece| piece.kind == PieceKind::Test);
    reserved.extend(beside.iter().copied().chain(&support).map(|piece| piece.name.clone()));
    let adopt = |mut test: Piece| {
        let name = free_name(&test.name, |name| reserved.contains(name));
        test.set_name(&name);
        reserved.insert(name);
        Candidate { support: needed(&test, &support), test }
    };
    tests.into_iter().map(adopt).collect()
}

fn tidy(piece: &mut Piece, module: &Module, place: &Place) {
    let (crate_name, path) = (module.crate_name(), place.module_path(module));
    if place.access == Access::Outside {
        piece.reroot("super", &path);
        let is_local = |word: &String| {
            place.existing.iter().any(|there| there.kind == PieceKind::Helper && there.name == *word)
        };
        if !piece.mentions().iter().any(is_local) {
            piece.reroot("crate", &crate_name);
        }
    } else if crate::project::is_library(&module.in_crate.target) {
        piece.reroot(&crate_name, "crate");
        if *piece == Piece::extern_crate(&crate_name) {
            *piece = Piece::import(&format!("{path}::*"));
        }
    }
    // Mutants are our business; they mean nothing to a reader of the crate.
    let is_ours = |line: &str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric());
        line.trim_start().starts_with("//")
            && words
                .any(|word| word.len() == 12 && module.mutants.iter().any(|mutant| mutant.id.short() == word))
    };
    piece.code = piece
        .code
        .lines()
        .filter(|line| !is_ours(line) && *line != "#[cfg(test)]")
        .collect::<Vec<_>>()
        .join("\n");
}

/// A name is imported once. Where it already means something else, the import moves into the
/// functions that use it, so that it cannot change what another test sees.
fn settle_imports(
    pieces: &mut Vec<Piece>,
    module: &Module,
    place: &Place,
    beside: &[&Piece],
    in_module: &[Piece],
) {
    let crate_name = module.crate_name();
    // Paths into the crate are taken for the same item, as are those into std, core and alloc.
    let meaning = |piece: &Piece| match piece.path().and_then(|path| path.split_once("::")) {
        Some(("std" | "core" | "alloc", rest)) => Some(rest.to_owned()),
        Some((root, _)) if !["crate", "super", "self", &crate_name].contains(&root) => {
            Some(piece.code.clone())
        }
        _ => None,
    };
    let relied_on: BTreeSet<_> = place.existing.iter().flat_map(Piece::outer_names).collect();
    let mut settled: Vec<Piece> = Vec::new();
    for import in pieces.extract_if(.., |piece| piece.kind == PieceKind::Import).collect::<Vec<_>>() {
        // Naming what a glob already brings could leave that glob unused. But any other item of that name hides it.
        let glob = import
            .path()
            .filter(|path| !path.contains(' '))
            .and_then(|path| Some(Piece::import(&format!("{}::*", path.rsplit_once("::")?.0))));
        let is_hidden =
            place.existing.iter().any(|there| !there.name.is_empty() && there.name == import.name);
        if glob.is_some_and(|glob| place.existing.contains(&glob)) && !is_hidden {
            continue;
        }
        let by_glob = in_module.iter().filter(|_| place.access == Access::Child && import.path().is_some());
        let all = settled.iter().chain(beside.iter().copied()).chain(by_glob);
        let rivals: Vec<_> = all
            .filter(|other| **other == import || (!import.name.is_empty() && other.name == import.name))
            .cloned()
            .collect();
        match rivals.iter().find(|rival| meaning(rival) == meaning(&import)) {
            // The old tests may have the name from a glob or the prelude.
            None if rivals.is_empty()
                && (meaning(&import).is_none() || !relied_on.contains(&import.name)) =>
            {
                settled.push(import)
            }
            None => pieces
                .iter_mut()
                .filter(|piece| piece.mentions().contains(&import.name))
                .for_each(|piece| piece.import_inside(&import)),
            // Another new test brings it, but may not be kept.
            Some(same)
                if beside.contains(&same) && !place.existing.contains(same) && !settled.contains(same) =>
            {
                settled.push(same.clone())
            }
            Some(_) => {}
        }
    }
    pieces.splice(..0, settled);
}

/// An `impl` goes with the helper type or trait that it is about. Any other would change the crate's own types.
fn attach_impls(pieces: &mut Vec<Piece>) {
    let block = |piece: &Piece| syn::parse_str::<syn::ItemImpl>(&piece.code).ok();
    let defined: BTreeSet<_> = pieces
        .iter()
        .filter(|piece| piece.kind == PieceKind::Helper && block(piece).is_none())
        .map(|piece| piece.name.clone())
        .collect();
    pieces.retain_mut(|piece| {
        let Some(block) = block(piece).filter(|_| !defined.contains(&piece.name)) else { return true };
        let about = block.trait_.and_then(|(_, path, _)| {
            crate::project::source::identifiers(&path).find(|name| defined.contains(name))
        });
        about.map(|name| piece.name = name).is_some()
    });
}

/// A helper keeps its name if that is free, or if the same helper is there already.
fn rename_helpers(pieces: &mut [Piece], reserved: &BTreeSet<String>, beside: &[&Piece]) {
    loop {
        let named = |name: &str, among: &mut dyn Iterator<Item = &Piece>| -> BTreeSet<Piece> {
            among.filter(|piece| piece.name == name).cloned().collect()
        };
        let clashes = |piece: &&Piece| {
            let there = named(&piece.name, &mut beside.iter().copied());
            let same = there.is_empty() || there == named(&piece.name, &mut pieces.iter());
            piece.kind == PieceKind::Helper
                && !piece.name.is_empty()
                && (reserved.contains(&piece.name) || !same)
        };
        let Some(old) = pieces.iter().find(clashes).map(|piece| piece.name.clone()) else { return };
        let new = free_name(&old, |name| {
            reserved.contains(name) || beside.iter().copied().chain(&*pieces).any(|piece| piece.name == name)
        });
        pieces
            .iter_mut()
            .filter(|piece| piece.kind != PieceKind::Import)
            .for_each(|piece| piece.rename(&old, &new));
    }
}

/// The test as it compiles in a module of its own that has `use super::*`, and the file that this module goes into.
pub fn standalone(test: &Candidate, module: &Module, place: &Place) -> (String, Candidate) {
    let mut test = test.clone();
    if place.layout == Layout::InModule {
        let conditional = conditional_imports(place.original.as_deref().unwrap_or_default());
        let is_wanted = |piece: &&Piece| {
            piece.kind != PieceKind::Test
                && (!conditional.contains(piece) || test.test.mentions().contains(&piece.name))
        };
        let around = place.existing.iter().filter(is_wanted);
        test.support = needed(&test.test, &Vec::from_iter(around.chain(&test.support).cloned()));
    }
    let is_new_file = place.original.is_none();
    for piece in test.pieces_mut() {
        match place.layout {
            Layout::TopLevel if is_new_file => piece.reroot(&module.crate_name(), "crate"),
            Layout::TopLevel => piece.reroot("super", "super::super"),
            _ => {}
        }
    }
    let named: Vec<_> = test.used_pieces().into_iter().cloned().collect();
    test.support.retain(|piece| *piece != Piece::import("super::*") && piece.code != "extern crate crate;");
    for import in test.support.iter_mut().filter(|piece| piece.name.is_empty() || !named.contains(piece)) {
        import.code.insert_str(0, "#[allow(unused_imports)]\n");
    }
    (if is_new_file { &module.source.path } else { &place.path }.clone(), test)
}

/// The imports of a file that have a `#[cfg]`, which a piece does not keep.
fn conditional_imports(text: &str) -> Vec<Piece> {
    let Ok(file) = parse_file(text) else { return Vec::new() };
    let mut imports = Vec::new();
    each_item(&file, |item| {
        if matches!(item, syn::Item::Use(import) if attrs::cfgs(&import.attrs).next().is_some()) {
            imports.extend(Piece::of(item, ""));
        }
    });
    imports
}

/// Every import, since a trait is used without being named, and the helpers that the test leads to.
pub fn needed(test: &Piece, support: &[Piece]) -> Vec<Piece> {
    let mut mentioned = test.mentions();
    mentioned.remove("");
    let support: Vec<_> = support.iter().map(|piece| (piece, piece.names())).collect();
    loop {
        let used = support.iter().filter(|(piece, names)| {
            piece.kind == PieceKind::Import || names.iter().any(|name| mentioned.contains(name))
        });
        let used: Vec<_> = used.map(|(piece, _)| *piece).collect();
        let more: Vec<_> = (used.iter().filter(|piece| piece.kind == PieceKind::Helper))
            .flat_map(|piece| piece.mentions())
            .filter(|word| !word.is_empty() && !mentioned.contains(word))
            .collect();
        if more.is_empty() {
            return used.into_iter().cloned().collect();
        }
        mentioned.extend(more);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_is_needed_for_any_static_that_it_declares() {
        let piece = |code: &str| Piece::of(&syn::parse_str(code).unwrap(), code).remove(0);
        let support = [
            "lazy_static! { static ref A: &'static str = a(); static ref B: u8 = 2; }",
            "fn a() -> &'static str { \"\" }",
            "thread_local! { static C: u8 = 3; }",
        ]
        .map(piece);
        assert_eq!(support.each_ref().map(|piece| piece.name.as_str()), ["A", "a", "C"]);
        assert_eq!(needed(&piece("#[test] fn t() { f(*B); }"), &support), support[..2]);
    }
}
