//! What must be known before any mutant is judged: the suite is green, and these tests reach this code.

mod network;
mod plain;
mod stateful;
mod traced;

use anyhow::Result;
use plain::without_flaky;
pub use plain::{
    Green, broken_build, build_original, exclude_readers_of_the_source, see_green, with_comments,
};
use stateful::{StateProbe, Stateful};
pub use traced::{Coverage, Unit};

use super::Verdicts;
use super::compile::{CfgProbe, Compiled, Compiler, Group, SwitchedBuild, Withdrawal, given_up};
use super::decide::keep_working;
use crate::build::{Content, Profile, Recipe};
use crate::mutate::MutantSet;
use crate::runner::Testbed;
use crate::runner::cargo::{self, SuiteRun, TracedProgram};
use crate::sys::Limits;

pub struct Baseline {
    pub green: Green,
    /// The mutants whose code the build leaves out.
    pub left_out: Verdicts,
    pub build: SwitchedBuild,
    /// None where no mutant is switched.
    pub coverage: Option<Coverage>,
}

/// Builds the mutants and traces the suite, or refuses. `plain` is the suite as it was seen with no switch in it.
/// That is looked at only if the switched one fails, to tell why.
pub fn establish(
    testbed: &mut Testbed,
    set: &MutantSet,
    mut withdrawal: Withdrawal,
    profile: Profile,
    mut plain: Option<Green>,
) -> Result<Baseline> {
    if set.may_pin_line_numbers() {
        let green = plain.map_or_else(|| see_green(testbed, set), Ok)?;
        exclude_readers_of_the_source(testbed, set, &green)?;
        plain = Some(green);
    }
    let mut probe = CfgProbe::new(set, &testbed.builder.scratch)?;
    let mut state = if withdrawal.widths.is_empty() { StateProbe::default() } else { StateProbe::new(set) };
    let recipe = |texts| Recipe::new(Content::Switched, texts, profile);
    loop {
        let additions = [probe.additions(set), state.additions.clone()].concat();
        let compiler = Compiler { set, additions: &additions, probe: Some(&probe), recipe: &recipe };
        // A confined build cannot use the compiler cache. Nor can it fetch, but then it fails early, and the plain one follows.
        let builder = &testbed.builder;
        let needs_the_cache =
            builder.runs_own_code && builder.cargo.has_compiler_cache && builder.scratch.was_cold;
        if plain.is_none() && (withdrawal.widths.is_empty() || needs_the_cache) {
            plain = Some(see_green(testbed, set)?);
        }
        if let Some(green) = &plain {
            withdrawal.widths.retain(|mutant, _| {
                !green.broken.contains_key(set.modules[mutant.module].package.name.as_str())
            });
        }
        testbed.progress.stage("Building the mutants", None);
        let mut build = match (compiler.build(testbed, withdrawal.clone())?, &plain) {
            (Compiled::Built(build), _) => *build,
            (Compiled::Broken(output), Some(_)) => {
                if probe.leave_macros_alone() || state.withdraw() {
                    continue;
                }
                return Err(broken_build(&output, set).into());
            }
            (Compiled::Broken(_), None) => {
                plain = Some(see_green(testbed, set)?);
                continue;
            }
        };
        let left_out = probe.left_out(set, &testbed.builder.scratch);
        if build.switched.slots.keys().all(|mutant| left_out.contains_key(mutant)) {
            let green = plain.map_or_else(|| see_green(testbed, set), Ok)?;
            if set.refs().any(|mutant| !left_out.contains_key(&mutant)) {
                network::require_none_to_reach_a_mutant(testbed, None)?;
                exclude_readers_of_the_source(testbed, set, &green)?;
            }
            return Ok(Baseline { green, left_out, build, coverage: None });
        }

        let limits = plain.as_ref().map_or(Limits::WIDE, Green::limits_when_traced);
        let (run, mut programs) = trace(testbed, &mut build, limits)?;
        if let Some(programs) = programs.take_if(|_| run.is_green()) {
            network::require_none_to_reach_a_mutant(testbed, Some(&build.built))?;
            testbed.learn_from(&run);
            network::require_the_same_reach_online(testbed, &build.built, &programs)?;
            if let Some(file) = &run.output.done.denied.file {
                testbed.progress.note(&format!(
                    "a test tries to change {}, and passes without; it earns kills only if --allow-write names that folder",
                    file.display()
                ));
            }
            let stateful = Stateful::of(set, &build.switched, &state);
            let coverage = traced::take_apart(testbed, &build.built, programs, &stateful)?;
            let green = plain.unwrap_or_else(|| Green::new(&build.built, &run));
            return Ok(Baseline { green, left_out, build, coverage: Some(coverage) });
        }
        tracing::debug!("no baseline:\n{}\n{}", run.output.printed, run.output.done.stderr);
        withdrawal = build.withdrawal;
        if withdrawal.keep_const(set, run.non_const_calls()) {
            continue;
        }
        let known = testbed.exclusions.0.len();
        let green = plain.take().map_or_else(|| see_green(testbed, set), Ok)?;
        let green = plain.insert(green);
        if testbed.exclusions.0.len() == known && !exclude_readers_of_the_source(testbed, set, green)? {
            let all = withdrawal.groups(set);
            let mut is_green =
                |groups: &[Group]| match compiler.build(testbed, withdrawal.narrowed_to(set, groups))? {
                    Compiled::Built(mut build) => {
                        Ok(trace(testbed, &mut build, green.limits_when_traced())?.0.is_green())
                    }
                    Compiled::Broken(_) => Ok(false),
                };
            if !state.additions.is_empty() && !is_green(&[])? {
                testbed.progress.note(
                    "the tests fail when files with no mutant are traced, so the statics there go unseen",
                );
                state.withdraw();
                continue;
            }
            let kept = if programs.is_some() { keep_working(&all, &mut is_green)? } else { Vec::new() };
            for module in given_up(set, &all, &kept) {
                testbed.progress.note(&format!("the tests fail when all mutants of {module} are in one build, so each gets its own; this is slow"));
            }
            withdrawal = withdrawal.narrowed_to(set, &kept);
        }
    }
}

fn trace(
    testbed: &mut Testbed,
    build: &mut SwitchedBuild,
    limits: Limits,
) -> Result<(SuiteRun, Option<Vec<TracedProgram>>)> {
    testbed.progress.stage("Running the tests", None);
    let mut programs = None;
    let run = without_flaky(testbed, &build.built, |testbed| {
        let run;
        (run, programs) = cargo::trace(testbed, &build.built, limits, None)?;
        Ok(run)
    })?;
    // Macros run again when doctests are compiled.
    build.switched.withdraw_reached(&run.output.trace);
    Ok((run, programs))
}
