//! Tests that need the machine's network. A mutant under one could empty a real database, so the user is asked first.

use anyhow::Result;

use crate::build::Built;
use crate::error::refuse;
use crate::runner::cargo::{self, Selection, SuiteRun};
use crate::runner::{Cause, Testbed};
use crate::sys::{Confinement, Limits};

/// Runs the original with the network, as `cargo test` would, and leaves out those of the `red` tests that then pass.
/// Returns whether there were any.
pub fn exclude_tests_that_need_it(testbed: &mut Testbed, original: &Built, red: &SuiteRun) -> Result<bool> {
    if !testbed.builder.sandbox.is_offline() {
        return Ok(false);
    }
    let online = cargo::test_confined(
        testbed,
        original,
        Selection::SuiteToTheEnd,
        Limits::WIDE,
        Some(Confinement::Online),
    )?;
    let has_ended = online.is_green() || !online.culprits.is_empty();
    let needy: Vec<_> =
        red.culprits.iter().filter(|test| has_ended && !online.culprits.contains(test)).collect();
    if needy.iter().any(|test| !test.can_be_skipped()) {
        return ask_first(testbed, needy.iter().map(ToString::to_string));
    }
    Ok(testbed.exclude_tests(needy.into_iter().cloned(), Cause::NeedsNetwork))
}

/// Refuses unless a `switched` build shows that no such test reaches a mutant.
pub fn require_none_to_reach_a_mutant(testbed: &Testbed, switched: Option<&Built>) -> Result<()> {
    let needy = testbed.exclusions.0.iter().filter(|test| test.cause == Cause::NeedsNetwork);
    let names: Vec<_> = needy.map(|test| test.name.as_str()).collect();
    let may_reach = |built| cargo::reach_a_site_online(testbed, built, &names);
    if names.is_empty() || !switched.map_or(Ok(true), may_reach)? {
        return Ok(());
    }
    ask_first(testbed, names.into_iter().map(str::to_owned))
}

fn ask_first<T>(testbed: &Testbed, tests: impl Iterator<Item = String>) -> Result<T> {
    let aside = if testbed.builder.sandbox.lacks_namespaces() {
        " This system denies namespaces, so tests have no loopback of their own either."
    } else {
        ""
    };
    refuse!(
        "these tests need the network or a socket of this machine, where a mutant could do real harm:\n{}\
         If all that they reach may be damaged, give --allow-network. Or leave them out with `-- --skip NAME` or --no-doctests.{aside}",
        String::from_iter(tests.take(20).map(|test| format!("  {test}\n")))
    );
}
