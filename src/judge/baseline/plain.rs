//! Sees the suite green under plain `cargo test`, without the tests that could only give false kills.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::network;
use crate::build::{BuildFailure, Built, CargoOutput, Content, Profile, Recipe};
use crate::error::{Refusal, refuse};
use crate::judge::decide::keep_working;
use crate::mutate::{MutantSet, with_harmless_edits};
use crate::runner::cargo::{self, Selection, SuiteOutcome, SuiteRun};
use crate::runner::{Cause, Cost, Excluded, TestId, Testbed, libtest};
use crate::sys::{Connections, Exit, Limits};
use crate::text;

/// A red suite is run again to tell flaky from broken: this often if it is quick, or else once.
pub const SECOND_LOOKS: usize = 4;
const QUICK: Duration = Duration::from_secs(5);

/// The suite, seen green on the original.
pub struct Green {
    pub build_time: Duration,
    pub cost: Cost,
    pub tests: usize,
    /// Why the modules of a member cannot be judged, by its name. The suite is green without what fails there.
    pub broken: BTreeMap<String, String>,
}

impl Green {
    pub fn new(built: &Built, run: &SuiteRun) -> Self {
        Self {
            build_time: built.output.done.elapsed,
            cost: Cost::of(&run.output.done),
            tests: run.passed(),
            broken: BTreeMap::new(),
        }
    }

    /// For the whole suite with the switch in it, which slows hot loops down a lot.
    pub fn limits_when_traced(&self) -> Limits {
        Limits { time: Duration::from_secs(60) + self.cost.time * 50, ..Limits::WIDE }
    }
}

/// Refuses where no module would be left to judge.
pub fn see_green(testbed: &mut Testbed, set: &MutantSet) -> Result<Green> {
    testbed.progress.stage("Building and running the tests", None);
    let mut broken = BTreeMap::new();
    loop {
        let built = build_original(testbed, set, &mut broken)?;
        let run = without_flaky(testbed, &built, |testbed| {
            cargo::test(testbed, &built, Selection::SuiteToTheEnd, Limits::WIDE)
        })?;
        if run.is_green() {
            testbed.learn_from(&run);
            return Ok(Green { broken, ..Green::new(&built, &run) });
        } else if run.met_the_sandbox && network::exclude_tests_that_need_it(testbed, &built, &run)? {
            continue;
        }
        let failures = run.describe_with_cause();
        let denied = &run.output.done.denied;
        let why = if denied.file.is_none() && denied.connections != Connections::NONE && run.met_the_sandbox {
            format!(
                "the suite is red before any mutant is planted, also with this machine's network:\n{failures}\nA test seeks a server. If that is down, start one that may be damaged and give --allow-network. Or leave tests out with --lib or `-- --skip NAME`."
            )
        } else if run.met_the_sandbox {
            format!(
                "the suite is red in the sandbox{}:\n{failures}\nName the folder that the tests need with --allow-write DIR, or give --no-sandbox.",
                match &run.output.done.denied.file {
                    Some(file) => format!(", which kept a test from changing {}", file.display()),
                    None if testbed.builder.sandbox.needs_metadata_guard() => {
                        ", where on this system no test can change a file's mode, owner or times".to_owned()
                    }
                    None => String::new(),
                }
            )
        } else {
            format!(
                "the suite is red before any mutant is planted:\n{failures}\nMake `cargo test` pass, or leave tests out with -p, --no-doctests or `-- --skip NAME`. If it passes for you, {}.",
                more_members(set).unwrap_or("try --allow-write DIR or --no-sandbox".to_owned())
            )
        };
        let red: BTreeSet<_> = run.failed_programs.iter().map(|program| program.package.clone()).collect();
        give_up_members(set, &red, why, &mut broken)?;
        // A member's other tests still count, where the red ones can be skipped.
        if !testbed.exclude_tests(run.culprits.into_iter().filter(TestId::can_be_skipped), Cause::Red) {
            testbed.exclude(red.iter().map(|name| Excluded::member(name)));
        }
    }
}

/// Leaves out the members that do not build. It may fetch, which no build with a mutant in it can.
pub fn build_original(
    testbed: &mut Testbed,
    set: &MutantSet,
    broken: &mut BTreeMap<String, String>,
) -> Result<Built> {
    let build = |testbed: &Testbed| testbed.builder.build(Recipe::new(Content::Original, [], Profile::Plain));
    let built = build(testbed)?;
    if built.output.succeeded {
        return Ok(built);
    } else if !set.suite.implied_packages {
        return Err(broken_build(&built.output, set).into());
    }
    // What fails may be a dependency's dependency, so only trying tells whose fault it is.
    let mut all = testbed.builder.cargo.members.clone();
    all.sort_by_key(|(name, _)| !set.mutated().any(|(_, module)| module.package.name == *name));
    let sound = keep_working(&all, &mut |some| {
        testbed.builder.cargo.members = some.to_vec();
        Ok(build(testbed)?.output.succeeded)
    })?;
    let unsound: BTreeSet<_> =
        all.iter().filter(|member| !sound.contains(member)).map(|(name, _)| name.clone()).collect();
    testbed.builder.cargo.members = all;
    give_up_members(set, &unsound, broken_build(&built.output, set).0, broken)?;
    testbed.exclude(unsound.iter().map(|name| Excluded::member(name)));
    build_original(testbed, set, broken)
}

fn give_up_members(
    set: &MutantSet,
    members: &BTreeSet<String>,
    why: String,
    broken: &mut BTreeMap<String, String>,
) -> Result<()> {
    for member in members {
        broken.entry(member.clone()).or_insert(why.clone());
    }
    let is_any_left = set.mutated().any(|(_, module)| !broken.contains_key(module.package.name.as_str()));
    if members.is_empty() || !set.suite.implied_packages || !is_any_left {
        refuse!("{why}");
    }
    Ok(())
}

pub fn broken_build(output: &CargoOutput, set: &MutantSet) -> Refusal {
    let failure = output.describe_failure();
    Refusal(match output.failure() {
        BuildFailure::UnknownFeature if !set.suite.features.is_empty() => format!(
            "cargo refuses the features:\n{failure}\nName only those of a member's [features], in --features, crucible.toml and .cargo/mutants.toml."
        ),
        BuildFailure::Sandbox => format!(
            "a build script fails in the sandbox, where it writes only to the copy of the project:\n{failure}\nName the folder that it needs with --allow-write DIR, if what it makes from mutated sources may go there."
        ),
        _ => format!(
            "the tests do not build:\n{failure}\nMake `cargo test` pass first, or narrow the suite with -p or --lib.{}",
            more_members(set).map(|advice| format!(" If it passes for you, {advice}.")).unwrap_or_default()
        ),
    })
}

/// Advice for a suite that lacks members which plain `cargo test` builds, and so may lack features.
fn more_members(set: &MutantSet) -> Option<String> {
    let (workspace, tested) = (&set.workspace, &set.suite.packages);
    let usual = workspace.packages.iter().filter(|package| workspace.default_members.contains(&package.id));
    let missing =
        Vec::from_iter(usual.map(|package| package.name.to_string()).filter(|name| !tested.contains(name)));
    let flags = Vec::from_iter(tested.iter().chain(&missing).map(|name| format!("-p {name}"))).join(" ");
    (!missing.is_empty() && !tested.is_empty()).then(|| {
        format!("another member may turn on a feature that it needs: give {}", text::clip(&flags, 300))
    })
}

/// Runs the original's suite until it is green, or red for the same reason each time.
pub fn without_flaky(
    testbed: &mut Testbed,
    built: &Built,
    mut run: impl FnMut(&Testbed) -> Result<SuiteRun>,
) -> Result<SuiteRun> {
    loop {
        let mut last = run(testbed)?;
        // A test that reads very many files may have missed a deadline only because those were recorded.
        if testbed.builder.sandbox.stop_costly_recording() && !last.is_green() {
            last = run(testbed)?;
        }
        let (mut failed, mut flaky) = (BTreeSet::new(), BTreeSet::new());
        for _ in 0..if last.output.done.elapsed < QUICK { SECOND_LOOKS } else { 1 } {
            if last.is_green() || matches!(last.output.done.exit, Exit::Exceeded(_)) {
                break;
            }
            failed.extend(last.culprits);
            last = run(testbed)?;
            let has_passed = |test: &TestId| {
                let is_named =
                    test.name.as_ref().is_some_and(|name| libtest::has_passed(&last.output.printed, name));
                (last.is_green() || is_named) && !last.culprits.contains(test)
            };
            flaky.extend(failed.extract_if(.., has_passed));
        }
        require_no_need_of_isolation(testbed, built, &last)?;
        if !testbed.exclude_tests(flaky, Cause::Flaky) {
            return Ok(last);
        }
    }
}

/// Tests that cannot share a process fail in turn, and would be left out as flaky one after another.
fn require_no_need_of_isolation(testbed: &Testbed, built: &Built, last: &SuiteRun) -> Result<()> {
    let is_green_alone = || {
        anyhow::Ok(
            cargo::test(
                testbed,
                built,
                Selection::EachAlone,
                Limits { time: Duration::from_secs(60) + last.output.done.elapsed * 20, ..Limits::WIDE },
            )?
            .is_green(),
        )
    };
    let may_be_that = testbed.nextest.is_none()
        && !last.met_the_sandbox
        && last.culprits.iter().any(TestId::can_be_skipped);
    if may_be_that && is_green_alone()? && is_green_alone()? {
        refuse!(
            "the suite is green only when each test has a process of its own:\n{}\nGive --test-tool nextest, which runs them that way.",
            last.describe_failures()
        );
    }
    Ok(())
}

/// The original with each module's text changed, and no behaviour.
pub fn with_comments(set: &MutantSet, profile: Profile) -> Recipe {
    let moves_lines = set.may_pin_line_numbers();
    let edited = set
        .mutated()
        .map(|(_, module)| (module.source.path.clone(), with_harmless_edits(module, moves_lines)));
    Recipe::new(Content::Mutated, edited, profile)
}

/// A test of the text, of a checksum or of a clean checkout would seem to kill mutants.
/// Returns whether there was one.
pub fn exclude_readers_of_the_source(testbed: &mut Testbed, set: &MutantSet, green: &Green) -> Result<bool> {
    testbed.progress.stage("Checking that the tests do not read the source", None);
    let built = testbed.builder.build(with_comments(set, Profile::Plain))?;
    // Where no edit builds, no mutant is judged.
    if !built.output.succeeded {
        return Ok(false);
    }
    let mut found = false;
    loop {
        let run = without_flaky(testbed, &built, |testbed| {
            cargo::test(testbed, &built, Selection::SuiteToTheEnd, green.limits_when_traced())
        })?;
        if run.outcome(&testbed.exclusions) == SuiteOutcome::Passed {
            break;
        } else if !testbed.exclude_tests(
            run.culprits.iter().filter(|test| test.can_be_skipped()).cloned(),
            Cause::ReadsSource,
        ) {
            refuse!(
                "the suite goes red when only a comment is added to {}, so every mutant would seem killed:\n{}\nLeave those tests out with -p, --no-doctests or `-- --skip NAME`.",
                if let [only] = &set.modules[..] { &only.source.path } else { "each module" },
                run.describe_failures()
            );
        }
        found = true;
    }
    Ok(found)
}
