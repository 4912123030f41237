//! Proves that a test written at the place would count: it is collected, it passes, and it goes red
//! when the module is wrong.

use anyhow::Result;

use crate::error::refuse;
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind};
use crate::harden::patch::place::{Choice, Place, too_far_out};
use crate::harden::patch::prelude;
use crate::judge::new_tests::TestTrials;
use crate::mutate::switch::Widths;
use crate::mutate::{Module, MutantSet};
use crate::project::{Access, Addition};
use crate::runner::{TestOutcome, Testbed};

/// Each calls a function that is added to the module. The second one's is wrong.
const TESTS: [(&str, TestOutcome, &str); 2] = [
    ("crucible_canary", TestOutcome::Passed, "does not pass on the original"),
    ("crucible_canary_of_a_defect", TestOutcome::Failed, "does not notice a planted defect"),
];

pub struct Proof {
    /// The first of the places that could be proven.
    pub place: usize,
    /// The other tests in its program.
    pub existing_tests: Vec<String>,
}

pub fn first_proven(
    testbed: &Testbed,
    set: &MutantSet,
    module: usize,
    choice: &Choice,
    places: &[Place],
) -> Result<Proof> {
    let mut last = String::new();
    for (index, place) in places.iter().enumerate().skip(too_far_out(&set.modules[module], choice, places)) {
        let trials =
            TestTrials { testbed, set, module, widths: &Widths::new(), targets: place.targets.clone() };
        testbed.progress.stage("Checking that a new test can be added", None);
        match prove(&trials, place)? {
            Ok(existing_tests) => return Ok(Proof { place: index, existing_tests }),
            Err(why) => last = format!("a new test in {} {why}", place.path),
        }
        tracing::debug!("{last}");
    }
    refuse!(
        "{last}\nChoose another place with --place inline or --place FILE, and check `test`, `harness` and `autotests` in Cargo.toml. If the build needs a secret or a folder, see --allow-env and --allow-write."
    )
}

/// The other tests in the place's program, or what is wrong with a new one there.
fn prove(trials: &TestTrials, place: &Place) -> Result<Result<Vec<String>, String>> {
    let trial = match trials.build(&additions(trials.module(), place)?)?.trial {
        Ok(trial) => trial,
        Err(failure) => return Ok(Err(format!("is not built:\n{failure}"))),
    };
    let Some(names) = TESTS.iter().map(|(name, ..)| trial.full_name(name)).collect::<Option<Vec<_>>>() else {
        return Ok(Err("is not collected.".to_owned()));
    };
    let groups = Vec::from_iter(names.iter().map(|name| vec![*name]));
    let runs = trials.run_groups("Checking that a new test can run and fail", &trial, &groups, true)?;
    Ok(match runs.iter().zip(TESTS).find(|(run, (_, expected, _))| run.outcome != *expected) {
        Some((_, (.., complaint))) => Err(format!("{complaint}.")),
        None => Ok(trial.all.iter().filter(|other| !names.contains(&other.as_str())).cloned().collect()),
    })
}

/// A function in the module, and the tests that call it. A public method of a type at the crate's
/// root can be called from anywhere, however private the module that holds it.
fn additions(module: &Module, place: &Place) -> Result<Vec<Addition>> {
    let (call, in_module, in_root) = match place.access {
        Access::Child => (
            "_crucible_canary".to_owned(),
            "#[cfg(test)] fn _crucible_canary(is_right: bool) -> bool { is_right }",
            None,
        ),
        _ => (
            format!("{}::_CrucibleCanary::_answer", place.crate_root(module)),
            "const _: () = { use crate::_CrucibleCanary as Canary; impl Canary { #[doc(hidden)] pub fn _answer(is_right: bool) -> bool { is_right } } };",
            Some("#[doc(hidden)] #[derive(Clone, Copy, Debug)] pub struct _CrucibleCanary;"),
        ),
    };
    let mut support = place.usual_imports(module);
    support.retain(|import| place.access == Access::Child || import.path().is_none());
    if place.access == Access::Child && !support.is_empty() {
        let (code, file) = ("#[test] fn canary() { assert!(true); }", &module.source.text);
        let by_name = prelude::imports_for(code, file, file.len()).into_iter();
        support.extend(by_name.filter(|import| place.existing.iter().all(|there| there.name != import.name)));
    }
    let tests = TESTS.map(|(name, outcome, _)| {
        let code = format!("#[test]\nfn {name}() {{ assert!({call}({})); }}", outcome == TestOutcome::Passed);
        Candidate {
            test: Piece { kind: PieceKind::Test, name: name.to_owned(), code },
            support: support.clone(),
        }
    });
    let mut additions = vec![Draft::new(place, &tests).addition];

    let root = module.crate_root();
    Addition::append(&mut additions, &module.workspace, &module.in_crate.file, in_module)?;
    if let Some(code) = in_root {
        Addition::append(&mut additions, &module.workspace, &root, code)?;
    }
    Ok(additions)
}
