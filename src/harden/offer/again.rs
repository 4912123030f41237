//! Fits some of a stored patch's tests into their file as it is today, and proves them there.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use quote::quote;
use syn::visit::Visit;

use super::gates::Gates;
use super::proof::{Failure, Proof, Prover};
use crate::harden::admit::compile::{self, Warnings};
use crate::harden::generate::reply::Parsed;
use crate::harden::patch::adopt::adopt;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind, fingerprint};
use crate::harden::patch::place::{self, Choice};
use crate::harden::{Workbench, canary};
use crate::judge::new_tests::TestTrials;
use crate::mutate::MutantSet;
use crate::mutate::switch::Widths;
use crate::project::Addition;
use crate::project::source::parse_file;
use crate::runner::{TestOutcome, Testbed};
use crate::store::{Outcome, TestReport};
use crate::text;

/// What has become of a test.
#[derive(Clone, PartialEq)]
pub enum Fate {
    Added,
    /// The file holds it already.
    There,
    Fails(Outcome, String),
}

pub struct Refitted {
    /// None if no test is added.
    pub addition: Option<Addition>,
    /// In the order of the tests that were wanted.
    pub fates: Vec<Fate>,
}

/// `set` has the one module that `stored` was written for.
pub fn refit(
    testbed: &Testbed,
    set: &MutantSet,
    stored: &Addition,
    wanted: &[&TestReport],
) -> Result<Refitted> {
    let module = &set.modules[0];
    let choice = Choice::File(set.workspace.root.join(&stored.path));
    let mut places = place::options(module, &choice)?;
    // The run may have passed over a test module that is not compiled.
    let has_own_module = stored.inserts.iter().any(|(_, text)| text.contains("#[cfg(test)]"));
    let first = match places.len() > 1 && has_own_module {
        true => canary::first_proven(testbed, set, 0, &choice, &places)?.place,
        false => 0,
    };
    let place = places.remove(first);
    let (mut pieces, offered) = pieces_of(stored, wanted)?;
    let bodies = bodies_in(place.original.as_deref().unwrap_or_default());
    let is_there = |test: &Piece| match bodies_in(&test.code) {
        // A macro makes it.
        own if own.is_empty() => {
            place.existing.iter().any(|old| fingerprint(&old.code) == fingerprint(&test.code))
        }
        own => own.is_subset(&bodies),
    };
    let mut fates: Vec<_> =
        offered.iter().map(|test| if is_there(test) { Fate::There } else { Fate::Added }).collect();
    let due: Vec<_> = (0..wanted.len()).filter(|index| fates[*index] == Fate::Added).collect();
    if due.is_empty() {
        return Ok(Refitted { addition: None, fates });
    }

    pieces.extend(due.iter().map(|index| offered[*index].clone()));
    let mut tests = adopt(pieces, module, &place, &[], &BTreeSet::new());
    let names: Vec<_> = tests.iter().map(|test| test.name().to_owned()).collect();
    let gates = Gates::taken_from(&mut tests);
    let trials =
        TestTrials { testbed, set, module: 0, widths: &Widths::new(), targets: place.targets.clone() };
    let bench = Workbench {
        builder: &trials,
        set,
        number: 0,
        place,
        existing: Vec::new(),
        other_survivors: Vec::new(),
        settled: BTreeSet::new(),
        progress: testbed.progress,
        crate_code: Default::default(),
    };
    let prover = Prover { bench: &bench, trials: &trials, gates };
    let mut failures = failing_alone(&bench, &mut tests)?;
    let addition = loop {
        for Failure { tests: failed, outcome, reason } in failures.drain(..) {
            tests.retain(|test| !failed.iter().any(|name| name == test.name()));
            let failed = due.iter().zip(&names).filter(|(_, name)| failed.contains(name));
            failed.for_each(|(index, _)| fates[*index] = Fate::Fails(outcome, reason.clone()));
        }
        if tests.is_empty() {
            break None;
        }
        match prover.prove(&tests)? {
            Proof::Holds(addition, _) => break Some(addition),
            Proof::Fails(failure) => failures.push(failure),
        }
    };
    Ok(Refitted { addition, fates })
}

/// The imports and helpers of the addition, and the wanted tests in their order.
fn pieces_of(stored: &Addition, wanted: &[&TestReport]) -> Result<(Vec<Piece>, Vec<Piece>)> {
    let code: String = stored.inserts.iter().map(|(_, text)| text.replace("\r\n", "\n") + "\n").collect();
    let (tests, support): (Vec<_>, Vec<_>) =
        Parsed::of_code(&code).pieces.into_iter().partition(|piece| piece.kind == PieceKind::Test);
    let mut pieces = Vec::new();
    for report in wanted {
        let found = tests.iter().find(|test| test.name == report.name);
        let mut test =
            found.with_context(|| format!("the run's patch is damaged: it lacks {}", report.name))?.clone();
        // A comment that many tests began with stands only on the first, which may not be wanted.
        let comment = report.code.as_ref().and_then(|code| code.split_inclusive('\n').next());
        if let Some(comment) = comment.filter(|line| line.starts_with("// ") && test.head() == 0) {
            test.code.insert_str(0, comment);
        }
        pieces.push(test);
    }
    Ok((support, pieces))
}

/// Fingerprints the bodies of the functions in `code`, whatever their module and layout. A parameterised
/// test's cases count as part of its body.
fn bodies_in(code: &str) -> BTreeSet<String> {
    struct Bodies(BTreeSet<String>);
    impl Visit<'_> for Bodies {
        fn visit_item_fn(&mut self, function: &syn::ItemFn) {
            let syn::ItemFn { attrs, sig: syn::Signature { inputs, .. }, block, .. } = function;
            let cases = attrs.iter().filter(|attribute| {
                !inputs.is_empty()
                    && !["doc", "cfg", "allow"].iter().any(|name| attribute.path().is_ident(name))
            });
            let code = quote!(#(#cases)* #inputs #block).to_string();
            self.0.insert(fingerprint(&code).replace("super::super", "super"));
        }
    }
    let mut bodies = Bodies(BTreeSet::new());
    parse_file(code).iter().for_each(|file| bodies.visit_file(file));
    bodies.0
}

/// Finds the tests that no longer compile or pass, each with its error or output.
fn failing_alone(bench: &Workbench, tests: &mut Vec<Candidate>) -> Result<Vec<Failure>> {
    let failure = |test: &Candidate, outcome, reason: &str| Failure {
        tests: vec![test.name().to_owned()],
        outcome,
        reason: text::clip(reason.trim(), 1500),
    };
    let (compiled, broken) = compile::with_fixes(bench, tests, 0, Warnings::Ignore)?;
    let mut failures: Vec<_> =
        broken.iter().map(|test| failure(&test.candidate, Outcome::Uncompilable, &test.errors)).collect();
    let names = compiled.names_of(&*tests)?;
    let alone: Vec<_> = names.iter().map(|name| vec![*name]).collect();
    let runs = compiled.program.run_groups("Running each new test on today's code", &alone, true)?;
    for ((test, name), run) in tests.iter().zip(names).zip(runs) {
        if run.outcome != TestOutcome::Passed {
            let said = compiled.program.panics(&[name])?.remove(0);
            let message =
                said.all.last().map(|panic| panic.message.clone()).or(said.complaint).or(said.error);
            failures.push(failure(test, Outcome::FailsOnOriginal, &message.unwrap_or(said.last_lines)));
        }
    }
    Ok(failures)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_cases_make_another_test() {
        let test = |head: &str| bodies_in(&format!("#[rstest] {head}(#[case] n: u8) {{ assert!(f(n)); }}"));
        assert_eq!(test("#[case(1)] fn a"), test("#[cfg(unix)] #[case( 1 )] fn b"));
        assert_ne!(test("#[case(1)] fn a"), test("#[case(2)] fn a"));
    }
}
