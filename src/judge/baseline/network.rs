//! Tests that need the machine's network. A mutant under one could empty a real database, so the user is asked first.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::build::Built;
use crate::error::refuse;
use crate::runner::cargo::{self, Selection, SuiteRun, TracedProgram};
use crate::runner::{Cause, TestId, Testbed};
use crate::sys::{Confinement, Connections, Limits};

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

/// A test may pass without its server, by skipping its checks or by taking a fallback, and would then give other
/// verdicts than under `cargo test`. So where the suite has sought a connection, it runs with the network too.
pub fn require_the_same_reach_online(
    testbed: &Testbed,
    built: &Built,
    offline: &[TracedProgram],
) -> Result<()> {
    if testbed.denied == Connections::NONE || !testbed.builder.sandbox.is_offline() {
        return Ok(());
    }
    let trace = |confinement| -> Result<Option<Footprints>> {
        let (_, programs) = cargo::trace(testbed, built, Limits::WIDE, confinement)?;
        Ok(programs.map(|programs| footprints(&programs)))
    };
    let offline = footprints(offline);
    let Some(online) = trace(Some(Confinement::Online))?.filter(|online| *online != offline) else {
        return Ok(());
    };
    // What differs from run to run anyway, as with a race or a random input, shows nothing.
    let (Some(offline_again), Some(online_again)) = (trace(None)?, trace(Some(Confinement::Online))?) else {
        return Ok(());
    };
    let needy = always_differing([&offline, &offline_again], [&online, &online_again]);
    if needy.is_empty() {
        return Ok(());
    }
    ask_first(
        testbed,
        needy
            .into_iter()
            .map(|program| format!("some in `{program}`, which pass without it but then run other code")),
    )
}

/// What one test program ran of the mutated code.
#[derive(Clone, Default, PartialEq)]
struct Footprint {
    sites: BTreeSet<usize>,
    hits: u64,
}

/// The footprint of each test in one run of the suite.
type Footprints = BTreeMap<TestId, Footprint>;

fn footprints(programs: &[TracedProgram]) -> Footprints {
    let own = |it: &TracedProgram| Footprint { sites: it.trace.sites.clone(), hits: it.trace.hits };
    programs.iter().map(|it| (it.program.id.clone(), own(it))).collect()
}

/// The programs that do the same within each pair of runs, and something else in the other pair.
fn always_differing(these: [&Footprints; 2], those: [&Footprints; 2]) -> BTreeSet<TestId> {
    let has_own_site = |[first, second]: &[Footprint; 2], others: &[Footprint; 2]| {
        first.sites.intersection(&second.sites).any(|site| others.iter().all(|it| !it.sites.contains(site)))
    };
    let differs = |program: &&TestId| {
        let [these, those] =
            [these, those].map(|pair| pair.map(|run| run.get(*program).cloned().unwrap_or_default()));
        has_own_site(&these, &those)
            || has_own_site(&those, &these)
            || (these[0] == these[1] && those[0] == those[1] && these[0] != those[0])
    };
    these[0].keys().chain(those[0].keys()).filter(differs).cloned().collect()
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
