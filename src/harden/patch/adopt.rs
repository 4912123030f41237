//! Fits a reply's pieces into the place: paths that resolve there, and names that clash with nothing.

use std::collections::BTreeSet;

use super::piece::{Candidate, Piece, PieceKind, fingerprint, free_name, listing};
use super::place::{Layout, Place};
use super::prelude;
use crate::mutate::Module;
use crate::project::Access;

/// `others` are the tests that the new ones may have to stand beside; `names` are taken by earlier tests.
pub fn adopt(
    mut pieces: Vec<Piece>,
    module: &Module,
    place: &Place,
    others: &[&Candidate],
    names: &BTreeSet<String>,
) -> Vec<Candidate> {
    let there = place.existing.iter().filter(|piece| piece.kind == PieceKind::Helper);
    let declared = pieces.iter().filter(|piece| piece.declares_module());
    let local: BTreeSet<_> = there.chain(declared).map(|piece| piece.name.clone()).collect();
    pieces.iter_mut().for_each(|piece| tidy(piece, module, place, &local));
    pieces.splice(..0, place.usual_imports(module));

    let beside: Vec<_> =
        place.existing.iter().chain(others.iter().flat_map(|other| &other.support)).collect();
    let in_module: Vec<_> = module.source.production_items().flat_map(|item| Piece::of(item, "")).collect();
    settle_imports(&mut pieces, module, place, &beside, &in_module);
    attach_impls(&mut pieces);
    drop_repeated(&mut pieces, &place.existing);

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

/// `local` are the names that a file of tests has in its own crate.
fn tidy(piece: &mut Piece, module: &Module, place: &Place, local: &BTreeSet<String>) {
    let (crate_name, path) = (module.crate_name(), place.module_path(module));
    if place.access == Access::Outside {
        piece.reroot("super", &path);
        if piece.mentions().is_disjoint(local) {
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
            piece.path().map(str::to_owned)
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
        // One under another `#[cfg]` may be missing where this one is needed.
        let covers = |other: &Piece| {
            other.path().is_none() || ["", import.import_attributes()].contains(&other.import_attributes())
        };
        let is_rival = |other: &&Piece| match import.name.as_str() {
            "" => {
                *other == &import
                    || (other.path().is_some() && other.path() == import.path() && covers(other))
            }
            name => other.name == name,
        };
        let rivals: Vec<_> = all.filter(is_rival).cloned().collect();
        match rivals.iter().find(|rival| meaning(rival) == meaning(&import) && covers(rival)) {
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

/// Drops the helpers that the place has already. A type and its impls go together or not at all, and a helper
/// stays if it uses one that the reply defines differently.
fn drop_repeated(pieces: &mut Vec<Piece>, existing: &[Piece]) {
    let there: BTreeSet<_> = existing.iter().map(|piece| fingerprint(&piece.code)).collect();
    let is_declared = |name: &str| existing.iter().any(|old| old.name == name && old.declares_module());
    let is_there = |piece: &Piece| {
        there.contains(&fingerprint(&piece.code)) || (piece.declares_module() && is_declared(&piece.name))
    };
    let helpers = || pieces.iter().filter(|piece| piece.kind == PieceKind::Helper);
    let mut staying: BTreeSet<_> =
        helpers().filter(|piece| !is_there(piece)).map(|piece| piece.name.clone()).collect();
    while let Some(user) = helpers().filter(|piece| !staying.contains(&piece.name)).find(|piece| {
        let mentioned = piece.mentions();
        existing
            .iter()
            .any(|old| !old.name.is_empty() && staying.contains(&old.name) && mentioned.contains(&old.name))
    }) {
        staying.insert(user.name.clone());
    }
    pieces.retain(|piece| piece.kind != PieceKind::Helper || staying.contains(&piece.name));
}

/// A helper keeps its name if that is free, or if the same helper is there already.
fn rename_helpers(pieces: &mut [Piece], reserved: &BTreeSet<String>, beside: &[&Piece]) {
    loop {
        let is_there = |name: &str, pieces: &[Piece]| {
            let there = BTreeSet::from_iter(beside.iter().copied().filter(|piece| piece.name == name));
            there.is_empty() || there == pieces.iter().filter(|piece| piece.name == name).collect()
        };
        let clashes = |piece: &&Piece| {
            piece.kind == PieceKind::Helper
                && !piece.name.is_empty()
                && (reserved.contains(&piece.name) || !is_there(&piece.name, pieces))
        };
        let Some(old) = pieces.iter().find(clashes).map(|piece| piece.name.clone()) else { return };
        let renamed = |new: &str| {
            let mut all = pieces.to_vec();
            all.iter_mut()
                .filter(|piece| piece.kind != PieceKind::Import)
                .for_each(|piece| piece.rename(&old, new));
            all
        };
        // An earlier test may have brought the same helper, and had it renamed.
        let new = free_name(&old, |name| {
            reserved.contains(name)
                || pieces.iter().any(|piece| piece.name == name)
                || !is_there(name, &renamed(name))
        });
        let all = renamed(&new);
        pieces.clone_from_slice(&all);
    }
}

/// The test as it compiles in a module of its own that has `use super::*`, and the file that this module goes into.
pub fn standalone(test: &Candidate, module: &Module, place: &Place) -> (String, Candidate) {
    let mut test = test.clone();
    if place.layout == Layout::InModule {
        let around = place.existing.iter().filter(|piece| piece.kind != PieceKind::Test);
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
    let around =
        if is_new_file { &module.source.text } else { place.original.as_deref().unwrap_or_default() };
    let by_name = prelude::imports_for(&listing([&test]), around, around.len());
    test.support.splice(..0, by_name);
    let named: Vec<_> = test.used_pieces().into_iter().cloned().collect();
    test.support.retain(|piece| *piece != Piece::import("super::*") && piece.code != "extern crate crate;");
    for import in test.support.iter_mut().filter(|piece| piece.name.is_empty() || !named.contains(piece)) {
        import.code.insert_str(0, "#[allow(unused_imports)]\n");
    }
    (if is_new_file { &module.source.path } else { &place.path }.clone(), test)
}

/// Every import, since a trait is used without being named, and the helpers that the test or an import leads to.
pub fn needed(test: &Piece, support: &[Piece]) -> Vec<Piece> {
    let mut mentioned = test.mentions();
    mentioned.remove("");
    let support: Vec<_> = support.iter().map(|piece| (piece, piece.names())).collect();
    loop {
        let used = support.iter().filter(|(piece, names)| {
            piece.kind == PieceKind::Import || names.iter().any(|name| mentioned.contains(name))
        });
        let used: Vec<_> = used.map(|(piece, _)| *piece).collect();
        // A glob or a trait may be in use with no mention.
        let may_be_used =
            |import: &Piece| !import.name.starts_with(char::is_lowercase) || mentioned.contains(&import.name);
        let imports = used.iter().filter(|piece| piece.kind == PieceKind::Import && may_be_used(piece));
        let sources = imports.filter_map(|import| {
            let root = import.path()?.split("::").find(|name| !["self", "crate"].contains(name))?;
            let is_source = |piece: &Piece| {
                piece.name == root
                    && matches!(syn::parse_str(&piece.code), Ok(syn::Item::Mod(_) | syn::Item::Enum(_)))
            };
            support.iter().any(|(piece, _)| is_source(piece)).then(|| root.to_owned())
        });
        let more: Vec<_> = (used.iter().filter(|piece| piece.kind == PieceKind::Helper))
            .flat_map(|piece| piece.mentions())
            .chain(sources)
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
    use crate::harden::generate::reply::Parsed;
    use crate::harden::patch::place::{self, Choice};
    use crate::mutate::samples::module_of;

    /// What a reply adds to a test module that holds `existing`, without blank lines.
    fn adopted(existing: &str, reply: &str) -> String {
        let code =
            format!("pub fn f() -> u8 {{ 1 }}\n#[cfg(test)]\nmod tests {{\nuse super::*;\n{existing}\n}}\n");
        let (module, _project) = module_of(&code).unwrap();
        let place = place::options(&module, &Choice::Inline).unwrap().remove(0);
        let tests = adopt(Parsed::of_code(reply).pieces, &module, &place, &[], &BTreeSet::new());
        listing(&tests).replace("\n\n", "\n").trim().to_owned()
    }

    #[test]
    fn a_mock_is_dropped_or_renamed_as_a_whole() {
        let old = "struct Mock;\nimpl Clock for Mock { fn hour() { 12 } }\nfn mock() -> Mock { Mock }";
        let test = "#[test] fn t() { mock(); }";
        assert_eq!(adopted(old, &format!("{old}\n{test}")), test);
        for (from, to) in [("12", "8"), ("hour", "minute"), ("struct", "#[derive(Default)] struct")] {
            let reply = format!("{}\n{test}", old.replace(from, to));
            assert_eq!(adopted(old, &reply), reply.replace("Mock", "Mock2").replace("mock", "mock_2"));
        }
    }

    #[test]
    fn tests_share_a_helper_that_had_to_be_renamed() {
        let (module, _project) = module_of("pub struct Dir;\npub fn f() -> u8 { 1 }\n").unwrap();
        let place = place::options(&module, &Choice::Inline).unwrap().remove(0);
        let beside = |helper: &str, others: &[&Candidate]| {
            let pieces = Parsed::of_code(&format!("{helper}\n#[test] fn t() {{ Dir(1); }}")).pieces;
            adopt(pieces, &module, &place, others, &BTreeSet::new()).remove(0)
        };
        let first = beside("struct Dir(u8);", &[]);
        assert!(first.test.code.contains("Dir2(1)"));
        assert!(beside("struct Dir(u8);", &[&first]).test.code.contains("Dir2(1)"));
        assert!(beside("struct Dir(u16);", &[&first]).test.code.contains("Dir3(1)"));
    }

    #[test]
    fn an_import_under_another_condition_does_not_stand_in_for_a_new_one() {
        let (old, test) = ("#[cfg(unix)]\nuse std::fs;", "#[test] fn t() { fs::f(); }");
        assert_eq!(adopted("", &format!("{old}\n{test}")), format!("{old}\n{test}"));
        assert_eq!(adopted(old, &format!("{old}\n{test}")), test);
        assert_eq!(adopted("use std::fs;", &format!("{old}\n{test}")), test);
        assert_eq!(
            adopted(old, &format!("use std::fs;\n{test}")),
            "#[test] fn t() {\n    use std::fs; fs::f(); }"
        );
    }

    #[test]
    fn a_module_is_needed_for_what_is_imported_from_it() {
        for (import, is_needed) in [
            ("common::three", true),
            ("crate::common::*", true),
            ("common::four", false),
            ("other::three", false),
        ] {
            let added = adopted("", &format!("mod common;\nuse {import};\n#[test] fn t() {{ three(); }}"));
            assert_eq!(added.contains("mod common;"), is_needed, "{added}");
        }
    }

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
