//! Finds a new test that makes an old `#[expect]` warn, as by calling a function that is expected to be dead code.

use std::collections::HashSet;

use anyhow::Result;

use crate::build::Diagnostic;
use crate::harden::Workbench;
use crate::harden::admit::flakiness::first_bad;
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::Candidate;

/// The first such test. `warnings` are those of a build with all the tests.
pub fn spoiled_by<'t>(
    bench: &Workbench,
    tests: &'t [Candidate],
    warnings: &[Diagnostic],
) -> Result<Option<&'t Candidate>> {
    let with = |some: &[Candidate]| {
        anyhow::Ok(unfulfilled(&bench.builder.build(&Draft::new(&bench.place, some).addition)?.diagnostics))
    };
    let now = unfulfilled(warnings);
    let before = if now == 0 { 0 } else { with(&[])? };
    if now <= before {
        return Ok(None);
    }
    Ok(first_bad(tests, |some| Ok(with(some)? <= before))?.and_then(|culprit| tests.get(culprit)))
}

/// They are counted, since new lines move them.
fn unfulfilled(diagnostics: &[Diagnostic]) -> usize {
    let lints = diagnostics.iter().filter(|said| said.lint() == Some("unfulfilled_lint_expectations"));
    lints.filter_map(|said| said.places.first()).collect::<HashSet<_>>().len()
}
