//! Runs tests through `cargo test`, as the user would.

pub mod capture;
pub mod features;
mod suite_run;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
pub use capture::Launch;
use capture::{Captured, Orders, Origin, Task};
pub use suite_run::{SuiteOutcome, SuiteRun};
pub use survey::{Listed, Survey};

use super::nextest::Isolation;
use super::{Cost, Program, ProgramId, ProgramKind, TargetId, TestId, Testbed, libtest};
use crate::build::{Built, CargoOutput, Recipe, Targets};
use crate::mutate::switch::Trace;
use crate::project::has_harness;
use crate::sys::{Confinement, Laps, Limits};

/// How many of a suite's failed tests are run alone, to find one that the sandbox did not disturb.
const RETRIED_ALONE: usize = 3;

/// Which tests a call of `cargo test` runs.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// What the user's arguments select, without the excluded tests, until a program fails.
    Suite,
    /// Like `Suite`, but also without these tests.
    SuiteWithout(&'a [&'a str]),
    /// The suite, whatever fails on the way.
    SuiteToTheEnd,
    /// Like `SuiteToTheEnd`, with a process for each test.
    EachAlone,
    /// What these arguments select in these targets, whatever the user's arguments do.
    Only(&'a Targets, &'a [&'a str]),
    /// Like `Only`, with these environment variables set.
    OnlyWith(&'a Targets, &'a [&'a str], &'a [(&'a str, &'a str)]),
    /// Like `Only`, with cargo's flags for further members.
    OnlyBeside(&'a Targets, &'a [&'a str], &'a [String]),
}

pub fn test(testbed: &Testbed, built: &Built, selection: Selection, limits: Limits) -> Result<SuiteRun> {
    let mut run = test_confined(testbed, built, selection, limits, None)?;
    if !run.met_the_sandbox || !matches!(selection, Selection::Suite | Selection::SuiteWithout(_)) {
        return Ok(run);
    }
    // The sandbox may have stood in the way of another test than one that failed.
    for (place, test) in run.culprits.iter().enumerate().take(RETRIED_ALONE) {
        let Some(name) = test.name.as_deref().filter(|_| test.can_be_skipped()) else { continue };
        let only = Selection::Only(&Targets::Programs, &["--exact", name, "--include-ignored"]);
        let alone = test_confined(testbed, built, only, limits, None)?;
        if !alone.met_the_sandbox && alone.culprits.contains(test) && !testbed.exclusions.contains(test) {
            run.culprits.swap(0, place);
            run.met_the_sandbox = false;
            break;
        }
    }
    Ok(run)
}

/// `confinement` overrides that of the build. The user's own code is kept from writing outside the copy too.
pub fn test_confined(
    testbed: &Testbed,
    built: &Built,
    selection: Selection,
    limits: Limits,
    confinement: Option<Confinement>,
) -> Result<SuiteRun> {
    let build = testbed.builder.enter(built)?;
    let mut args = testbed.builder.cargo.suite.test_args.clone();
    let mut command = build.cargo_test(match selection {
        Selection::Only(targets, _)
        | Selection::OnlyWith(targets, ..)
        | Selection::OnlyBeside(targets, ..) => targets,
        _ => &Targets::Suite,
    });
    if let Selection::OnlyWith(.., variables) = selection {
        command.envs(variables.iter().copied());
    } else if let Selection::OnlyBeside(.., flags) = selection {
        command.args(flags);
    }
    // An excluded test that fails must not keep the programs after it from running.
    if matches!(selection, Selection::SuiteToTheEnd) || testbed.exclusions.cannot_all_be_skipped() {
        command.arg("--no-fail-fast");
    }
    let mut orders = orders(testbed, Task::Run, BTreeMap::new());
    match selection {
        Selection::Suite | Selection::SuiteWithout(_) | Selection::SuiteToTheEnd => {}
        Selection::EachAlone => orders.isolation = Some(Isolation::default()),
        Selection::Only(_, filters)
        | Selection::OnlyWith(_, filters, _)
        | Selection::OnlyBeside(_, filters, _) => {
            args = filters.iter().map(|filter| filter.to_string()).collect();
            orders.passed_over = with_own_harness(built).collect();
        }
    }
    // cargo gives all programs the same arguments, and a test's namesakes in the others must still run.
    orders.skips = skips(testbed, built, &args);
    if let Selection::SuiteWithout(names) = selection {
        let others = BTreeSet::from_iter(with_own_harness(built));
        for program in built.output.test_programs.keys().filter(|program| !others.contains(*program)) {
            let own = orders.skips.entry(program.clone()).or_default();
            // The names may lack their modules.
            own.retain(|arg| arg != "--exact");
            own.extend(names.iter().map(|name| format!("--skip={name}")));
        }
    }
    if orders.are_needed() {
        orders.install(&mut command)?;
    }
    let confinement = confinement.unwrap_or(build.confinement().max(Confinement::Offline));
    let output = build.run_cargo(command.arg("--").args(args), timed(limits), confinement)?;
    build.reset(output.done.success())?;
    Ok(SuiteRun::new(output, testbed))
}

/// One test program's part in a traced run of the suite.
pub struct TracedProgram {
    pub program: Program,
    pub cost: Cost,
    pub trace: Trace,
}

/// Runs the whole suite with the switches tracing. Returns no programs if they could not be heard.
/// `confinement` overrides that of the build.
pub fn trace(
    testbed: &Testbed,
    built: &Built,
    limits: Limits,
    confinement: Option<Confinement>,
) -> Result<(SuiteRun, Option<Vec<TracedProgram>>)> {
    let build = testbed.builder.enter(built)?;
    let args = &testbed.builder.cargo.suite.test_args;
    let orders = orders(testbed, Task::Trace, skips(testbed, built, args));
    let mut command = build.cargo_test(&Targets::Suite);
    orders.install(&mut command)?;
    let output = build.run_cargo(
        command.args(["--no-fail-fast", "--"]).args(args),
        timed(limits),
        confinement.unwrap_or(build.confinement()),
    )?;
    if build.reset(output.done.success())? {
        testbed.pool.go_serial("tests write into the project's folder");
    }
    let captured = orders.collect()?;
    // Without a word from our runner, or from beyond the user's own, "unreached" would be a guess.
    let is_unheard = (captured.is_empty() && !output.test_programs.is_empty())
        || (!orders.runner.is_empty() && !captured.iter().any(|run| run.log.exists()));
    let mut programs = Vec::new();
    for run in &captured {
        let trace = Trace::take(&run.log)?;
        if !trace.sites.is_empty() {
            let cost = Cost { time: run.elapsed, hits: trace.hits, ..Cost::of(&output.done) };
            programs.push(TracedProgram { program: describe(testbed, run, &output), cost, trace });
        }
    }
    programs.sort_by(|a, b| a.program.id.cmp(&b.program.id));
    Ok((SuiteRun::new(output, testbed), (!is_unheard).then_some(programs)))
}

/// Whether these tests reach any site when they have the machine's network. No mutant is on.
pub fn reach_a_site_online(testbed: &Testbed, built: &Built, tests: &[&str]) -> Result<bool> {
    let build = testbed.builder.enter(built)?;
    let orders = Orders {
        passed_over: with_own_harness(built).collect(),
        ..orders(testbed, Task::Trace, BTreeMap::new())
    };
    let mut command = build.cargo_test(&Targets::Programs);
    orders.install(&mut command)?;
    command.args(["--no-fail-fast", "--", "--exact", "--include-ignored"]).args(tests);
    build.run_cargo(&mut command, Limits::WIDE, Confinement::Online)?;
    build.reset(false)?;
    let traces = orders.collect()?.iter().map(|run| Trace::take(&run.log)).collect::<Result<Vec<_>, _>>()?;
    Ok(traces.iter().any(|trace| !trace.sites.is_empty()))
}

/// Makes a build, and learns how cargo would start each of its programs. It runs no test.
pub fn build_programs(testbed: &Testbed, recipe: Recipe) -> Result<(Built, Vec<Program>)> {
    let cargo = &testbed.builder.cargo;
    let orders = orders(testbed, Task::Record, BTreeMap::new());
    let mut command = cargo.test(recipe.profile, &recipe.features, &recipe.targets);
    orders.install(&mut command)?;
    let built = testbed
        .builder
        .build_by(command.args(["--no-fail-fast", "--"]).args(&cargo.suite.test_args), recipe)?;
    let programs = orders.collect()?.iter().map(|run| describe(testbed, run, &built.output)).collect();
    Ok((built, programs))
}

fn orders(testbed: &Testbed, task: Task, skips: BTreeMap<PathBuf, Vec<String>>) -> Orders {
    let (scratch, cargo) = (&testbed.builder.scratch, &testbed.builder.cargo);
    Orders {
        folder: scratch.temp().join(format!("capture-{:x}", fastrand::u64(..))),
        target_dir: scratch.target_dir().to_owned(),
        task,
        skips,
        passed_over: BTreeSet::new(),
        isolation: testbed.nextest.clone(),
        guards_metadata: testbed.builder.sandbox.needs_metadata_guard(),
        runner: cargo.runner.clone(),
        runner_variable: cargo.runner_variable.clone(),
    }
}

/// The programs that would not know libtest's flags.
fn with_own_harness(built: &Built) -> impl Iterator<Item = PathBuf> {
    let programs = built.output.test_programs.iter();
    programs
        .filter(|(_, artifact)| !has_harness(artifact.manifest_path.as_ref(), &artifact.target))
        .map(|(path, _)| path.clone())
}

/// A limit for each test program but the doctests, from the lines with which cargo announces them.
pub fn each_program_within(time: Duration) -> Laps {
    Laps { start: "     Running ", end: "   Doc-tests ", time }
}

/// The programs are timed, with a limit or without.
fn timed(limits: Limits) -> Limits {
    Limits { laps: limits.laps.or(Some(each_program_within(limits.time))), ..limits }
}

fn skips(testbed: &Testbed, built: &Built, given: &[String]) -> BTreeMap<PathBuf, Vec<String>> {
    (built.output.test_programs.iter())
        .map(|(path, artifact)| (path, artifact, testbed.exclusions.skips(&ProgramId::of(artifact), given)))
        .filter(|(_, artifact, skips)| {
            !skips.is_empty() && has_harness(artifact.manifest_path.as_ref(), &artifact.target)
        })
        .map(|(path, _, skips)| (path.clone(), skips))
        .collect()
}

fn describe(testbed: &Testbed, run: &Captured, output: &CargoOutput) -> Program {
    let (launch, artifact) = (&run.launch, output.test_programs.get(&run.launch.program));
    let in_package = |target| ProgramId { package: launch.package(), target };
    let (kind, program, name) = match (run.origin, artifact) {
        (Origin::MergedDoctests, _) => (ProgramKind::Libtest, in_package(TargetId::Doc), None),
        (Origin::Doctest, _) => {
            let name =
                libtest::doctest_name(&std::fs::read(&launch.program).unwrap_or_default(), &output.printed);
            let kind = if run.succeeded { ProgramKind::Opaque } else { ProgramKind::MustFail };
            (kind, in_package(TargetId::Doc), name.or(Some("a doctest".to_owned())))
        }
        (Origin::Cargo, Some(artifact)) => {
            let is_libtest = has_harness(artifact.manifest_path.as_ref(), &artifact.target);
            (
                if is_libtest { ProgramKind::Libtest } else { ProgramKind::Opaque },
                ProgramId::of(artifact),
                None,
            )
        }
        (Origin::Cargo, None) => {
            let name = launch.program.file_name().unwrap_or_default().to_string_lossy().into_owned();
            (ProgramKind::Opaque, in_package(TargetId::Test(name)), None)
        }
    };
    Program {
        id: TestId { program, name },
        launch: launch.clone(),
        kind,
        target: artifact.map(|artifact| artifact.target.clone()),
        has_hidden_state: output.is_optimised || testbed.builder.cargo.optimises || testbed.reads_the_clock,
    }
}
