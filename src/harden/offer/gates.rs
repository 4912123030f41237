//! The `#[cfg]` of each new test: it is compiled only where the code that it calls is.

use std::collections::{BTreeMap, BTreeSet};

use crate::harden::State;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind};
use crate::harden::patch::place::Place;
use crate::judge::Status;
use crate::mutate::Module;
use crate::project::Access;
use crate::project::source::attrs;

/// Predicates that must all hold.
pub type Gate = BTreeSet<String>;

/// By the name of the test.
#[derive(Clone, Default)]
pub struct Gates(BTreeMap<String, Gate>);

impl Gates {
    /// What the source says: the conditions of the module, and of the functions of it that each kept test calls.
    pub fn of(module: &Module, place: &Place, state: &State) -> Self {
        let mut functions: BTreeMap<&str, Vec<Gate>> = BTreeMap::new();
        // These were compiled, so their conditions hold here.
        let compiled =
            module.mutants.iter().zip(&state.baseline).filter(|(_, it)| it.status != Status::Skipped);
        for (mutant, _) in compiled {
            let name = mutant.item.name.rsplit("::").next().unwrap_or_default();
            functions.entry(name).or_default().push(mutant.cfg.iter().cloned().collect());
        }
        // A test under `cfg(not(test))` would never run.
        let only_rules_out_tests = |cfg: &String| attrs::needs_test(&format!("not({cfg})"));
        let around = module
            .in_crate
            .cfgs
            .iter()
            .filter(|cfg| place.access != Access::Child && !only_rules_out_tests(cfg));
        let text = place.original.as_deref().unwrap_or_default();
        let is_new = |cfg: &String| !text.contains(&format!("#![cfg({cfg})]"));
        let gate = |test: &Candidate| {
            let code: String =
                test.used_pieces().iter().map(|piece| format!(" {} ", piece.tokens())).collect();
            let code = code.replace(['(', '['], " ( ");
            let calls =
                |name: &str| code.contains(&format!(" {name}  (")) || code.contains(&format!(" {name} :: <"));
            let named = functions.iter().filter(|(name, _)| calls(name));
            let needed = named.flat_map(|(_, gates)| common(gates));
            (test.name().to_owned(), needed.chain(around.clone().cloned()).filter(is_new).collect())
        };
        Self(state.kept().map(gate).collect())
    }

    /// Takes the gates off tests that were offered before. Imports keep theirs, which the tests may not tell again.
    pub fn taken_from(tests: &mut [Candidate]) -> Self {
        let take = |test: &mut Candidate| {
            let own =
                syn::parse_str::<syn::ItemFn>(&test.test.code).map(|test| test.attrs).unwrap_or_default();
            for piece in test.pieces_mut().filter(|piece| piece.kind != PieceKind::Import) {
                let head = piece.head();
                if piece.code[head..].starts_with("#[cfg(") {
                    let end = piece.code[head..].find(")]\n").map_or(head, |end| head + end + 3);
                    piece.code.replace_range(head..end, "");
                }
            }
            (test.name().to_owned(), attrs::cfgs(&own).take(1).collect())
        };
        Self(tests.iter_mut().map(take).collect())
    }

    pub fn add(&mut self, test: &Candidate, gate: &Gate) {
        self.0.entry(test.name().to_owned()).or_default().extend(gate.iter().cloned());
    }

    /// The tests with their attributes. A helper or an import is there wherever a test that uses it is.
    pub fn put_on(&self, tests: &[Candidate]) -> Vec<Candidate> {
        let gate = |test: &Candidate| self.0.get(test.name()).cloned().unwrap_or_default();
        let used: Vec<_> = tests.iter().map(|test| (test, test.used_pieces())).collect();
        let users = |piece: &Piece| {
            let naming: Vec<_> =
                used.iter().filter(|(_, own)| own.contains(&piece)).map(|(test, _)| *test).collect();
            // Nothing tells which tests use a trait or a glob.
            let is_unnamed = piece.kind == PieceKind::Import && (naming.is_empty() || piece.name.is_empty());
            BTreeSet::from_iter(if is_unnamed { Vec::from_iter(tests) } else { naming }.into_iter().map(gate))
        };
        let mut gated = tests.to_vec();
        for piece in gated.iter_mut().flat_map(Candidate::pieces_mut) {
            if let Some(predicate) = either(&users(piece)) {
                piece.require(&predicate);
            }
        }
        gated
    }
}

fn common(gates: &[Gate]) -> Gate {
    gates.iter().cloned().reduce(|a, b| &a & &b).unwrap_or_default()
}

/// A predicate that holds where one of the gates does. None if that is everywhere.
fn either(gates: &BTreeSet<Gate>) -> Option<String> {
    let joined = |word: &str, parts: Vec<String>| match &parts[..] {
        [] => None,
        [only] => Some(only.clone()),
        _ => Some(format!("{word}({})", parts.join(", "))),
    };
    let widest =
        gates.iter().filter(|gate| !gates.iter().any(|other| other != *gate && other.is_subset(gate)));
    joined("any", widest.map(|gate| joined("all", gate.iter().cloned().collect())).collect::<Option<_>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harden::patch::piece::listing;

    #[test]
    fn what_tests_share_is_compiled_wherever_one_of_them_is() {
        let piece = |code: &str| Piece::of(&syn::parse_str(code).unwrap(), code).remove(0);
        let test = |code, helpers: &[&str]| Candidate {
            test: piece(code),
            support: ["use super::*;", "use a::B;"].iter().chain(helpers).map(|code| piece(code)).collect(),
        };
        let mut tests = [
            test("// Why.\n#[test]\nfn one() { h(B); }", &["fn h() {}"]),
            test("#[test]\nfn two() { h(); }", &["fn h() {}"]),
            test("#[test]\nfn three() {}", &[]),
        ];
        let mut gates = Gates::default();
        gates.add(&tests[0], &["unix".to_owned(), "x".to_owned()].into());
        gates.add(&tests[1], &["y".to_owned()].into());
        let plain = listing(&tests).replace("use a::B;", "#[cfg(all(unix, x))]\nuse a::B;");
        tests = gates.put_on(&tests).try_into().unwrap();
        let gated = "use super::*;\n#[cfg(all(unix, x))]\nuse a::B;\n\n#[cfg(any(all(unix, x), y))]\nfn h() {}\n\n\
            // Why.\n#[cfg(all(unix, x))]\n#[test]\nfn one() { h(B); }\n\n#[cfg(y)]\n#[test]\nfn two() { h(); }\n\n\
            #[test]\nfn three() {}\n";
        assert_eq!(listing(&tests), gated);
        let taken = Gates::taken_from(&mut tests);
        assert_eq!((listing(&tests), listing(&taken.put_on(&tests))), (plain, gated.to_owned()));
    }
}
