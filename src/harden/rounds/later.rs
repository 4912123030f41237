//! Runs tests that were admitted earlier against mutants that they have not met.

use std::collections::BTreeSet;

use anyhow::Result;

use super::select;
use crate::harden::admit::compile::{self, Warnings};
use crate::harden::admit::detections;
use crate::harden::state::TestRecord;
use crate::harden::{State, Workbench};
use crate::judge::new_tests::Survivors;
use crate::runner::TestOutcome;
use crate::store::{Oracle, Outcome};

/// For tests that are final. The state must not be saved or selected from afterwards.
pub fn try_on_held_out(bench: &Workbench, state: &mut State) -> Result<()> {
    let kept = state.tests.iter_mut().filter(|test| test.outcome == Outcome::Kept).collect();
    try_on(bench, kept, &state.held_out)
}

/// A test that was outdone, or that killed nothing, may be the one that kills a new defect, and is then kept after all.
pub fn try_on_defects(bench: &Workbench, state: &mut State) -> Result<()> {
    if state.untried.is_empty() {
        return Ok(());
    }
    let admitted = state.tests.iter_mut().filter(|test| test.is_valid).collect();
    try_on(bench, admitted, &state.untried)?;
    state.untried.clear();
    select(state, &bench.settled);
    Ok(())
}

/// Adds to each test what it reaches and detects. One that does not compile beside the kept ones gains nothing.
fn try_on(bench: &Workbench, mut tests: Vec<&mut TestRecord>, mutants: &BTreeSet<usize>) -> Result<()> {
    if tests.is_empty() || mutants.is_empty() {
        return Ok(());
    }
    tests.sort_by_key(|test| test.outcome);
    let kept = tests.iter().filter(|test| test.outcome == Outcome::Kept).count();
    let mut built = tests.iter().map(|test| test.candidate.clone()).collect();
    let compiled = compile::with_fixes(bench, &mut built, kept, Warnings::Ignore)?.0;
    tests.retain(|test| built.iter().any(|built| built.name() == test.candidate.name()));
    let names = compiled.names_of(tests.iter().map(|test| &test.candidate))?;
    let names: Vec<_> = names.into_iter().map(|name| (name, true)).collect();
    let mutants: Vec<_> = mutants.iter().map(|index| bench.own(*index)).collect();
    let rows = compiled.program.run_against(&names, Survivors { mutants: &mutants, endless: None })?;
    for (test, mut row) in tests.into_iter().zip(rows.into_iter().map(Option::unwrap_or_default)) {
        // The search picks inputs with no eye to their cost.
        row.retain(|_, outcome| test.oracle == Oracle::Stated || *outcome != TestOutcome::Runaway);
        test.reaches.extend(row.keys().map(|mutant| bench.set[*mutant].id.clone()));
        test.detects.extend(detections(row, bench.set));
    }
    Ok(())
}
