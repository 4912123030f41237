//! Keeps a patch green for those who build the project with other features, or with `--release`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::changing_features;
use super::gates::{Gate, Gates};
use super::proof::Prover;
use crate::build::{Features, Profile};
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::Candidate;
use crate::judge::new_tests::by_patch::Names;
use crate::mutate::Module;
use crate::project::Suite;
use crate::runner::cargo::SuiteRun;

/// Features are tried one at a time, and each costs a build. Of more than this, the one that a test needs is not sought.
const MOST_FEATURES_TRIED: usize = 8;

/// Another way to build the project.
struct Variant {
    features: Features,
    profile: Profile,
    /// What holds in the run's own build, and not in this one.
    lacks: Gate,
    /// The features among those.
    off: Vec<String>,
    on: BTreeSet<String>,
}

/// Gives a gate to each test that does not pass in some other build. `names` are the tests' full names.
pub fn gate(prover: &Prover, tests: &[Candidate], names: &[&str], gates: &mut Gates) -> Result<()> {
    for variant in variants(prover.bench.module(), tests) {
        prover.bench.progress.stage("Running the new tests with other features and profiles", None);
        let red = |gates: &Gates, features: &Features| {
            red_tests(prover, &gates.put_on(tests), names, features, variant.profile)
        };
        let mut failing = red(gates, &variant.features)?;
        if failing.is_empty() || !builds_unpatched(prover, &variant)? {
            continue;
        }
        let mut gate = variant.lacks.clone();
        if (2..=MOST_FEATURES_TRIED).contains(&variant.off.len()) {
            for name in &variant.off {
                if red(gates, &only(prover.bench.module(), variant.on.iter().chain([name])))?.is_empty() {
                    gate = [format!("feature = {name:?}")].into();
                    break;
                }
            }
        }
        let predicates = Vec::from_iter(gate.iter().map(String::as_str)).join(", ");
        prover
            .bench
            .progress
            .note(&format!("some new tests pass only with cfg({predicates}), and get that attribute"));
        // One error can hide the next. The last resort is a gate on all.
        for is_last in [false, false, true] {
            let due = tests.iter().enumerate().filter(|(index, _)| is_last || failing.contains(index));
            due.for_each(|(_, test)| gates.add(test, &gate));
            failing = if is_last { BTreeSet::new() } else { red(gates, &variant.features)? };
            if failing.is_empty() {
                break;
            }
        }
    }
    Ok(())
}

fn variants(module: &Module, tests: &[Candidate]) -> Vec<Variant> {
    let chosen = module.features(&module.suite);
    let with = |on: BTreeSet<String>| {
        let off: Vec<_> = chosen.difference(&on).cloned().collect();
        let added = on.difference(&chosen).map(|name| format!("not(feature = {name:?})"));
        let lacks = off.iter().map(|name| format!("feature = {name:?}")).chain(added).collect();
        Variant { features: only(module, &on), profile: Profile::Quick, lacks, off, on }
    };
    let default = module.features(&Suite::default());
    let mut variants = Vec::from_iter((!default.is_empty()).then(|| with(BTreeSet::new())));
    variants.insert(0, with(default));
    let declared = module.package.features.keys();
    let changing = changing_features::of(module);
    let unchosen = declared.filter(|name| !chosen.contains(*name) && changing.contains(*name));
    variants.extend(unchosen.take(MOST_FEATURES_TRIED).map(|name| with(&chosen | &[name.clone()].into())));
    // A test that passes with no panic has met no overflow.
    let has_debug_code = module
        .files
        .iter()
        .any(|file| std::fs::read_to_string(&file.file).is_ok_and(|text| text.contains("debug_assert")));
    let other = |profile, lacks: &str| Variant {
        features: Features::Chosen,
        profile,
        lacks: [lacks.to_owned()].into(),
        off: Vec::new(),
        on: BTreeSet::new(),
    };
    if has_debug_code || tests.iter().any(Candidate::expects_panic) {
        variants.push(other(Profile::Unchecked, "debug_assertions"));
    }
    variants.extend(module.suite.profile.is_some().then(|| other(Profile::Checked, "not(debug_assertions)")));
    variants.retain(|variant| !variant.lacks.is_empty());
    variants
}

pub fn only<'n>(module: &Module, names: impl IntoIterator<Item = &'n String>) -> Features {
    let member = module.package.name.to_string();
    Features::Only { names: names.into_iter().map(|name| format!("{member}/{name}")).collect(), member }
}

/// The tests that fail, do not compile or draw a warning. Where it is not clear which, that is all of them.
fn red_tests(
    prover: &Prover,
    tests: &[Candidate],
    names: &[&str],
    features: &Features,
    profile: Profile,
) -> Result<BTreeSet<usize>> {
    let draft = Draft::new(&prover.bench.place, tests);
    let patched = prover.patched(&draft.addition);
    let built = patched.build_as(features.clone(), profile)?;
    let blamed: Vec<_> = built.output.diagnostics.iter().filter_map(|said| draft.blamed_by(said)).collect();
    let is_clean = built.output.succeeded && blamed.is_empty();
    let run = is_clean.then(|| patched.run_with(&built, Names::Full(names), &[])).transpose()?;
    let is_green = run.as_ref().is_some_and(SuiteRun::is_green);
    let is_red = |index: &usize| {
        run.as_ref().is_some_and(|run| run.has_failed(names[*index]))
            || blamed.iter().any(|(_, piece)| tests[*index].used_pieces().contains(&piece))
    };
    let red: BTreeSet<_> = (0..tests.len()).filter(is_red).collect();
    Ok(if red.is_empty() && !is_green { (0..tests.len()).collect() } else { red })
}

/// A project that does not build this way, or whose new tests would be left out then, has nothing to lose.
fn builds_unpatched(prover: &Prover, variant: &Variant) -> Result<bool> {
    let empty = Draft::new(&prover.bench.place, []);
    Ok(prover.patched(&empty.addition).build_as(variant.features.clone(), variant.profile)?.output.succeeded)
}
