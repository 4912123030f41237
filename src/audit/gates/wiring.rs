//! `wiring`: parts that work alone, and that no test shows to be connected.

use std::collections::BTreeSet;

use crate::audit::code::{Code, Compiled};
use crate::audit::policy::Policy;
use crate::audit::scored::{Census, Scored};
use crate::audit::{Examination, Gap};
use crate::judge::Tally;
use crate::project::source::identifiers;
use crate::project::source::items::Item;
use crate::store::Rule;

pub fn examine(scored: &Scored, code: &Code, _: &Policy) -> Examination {
    let mut seen = scored.examination();
    for census in &scored.censuses {
        let Some(unit) = code.file(&census.path) else { continue };
        connections(census, unit, scored, &mut seen);
        match &census.tallies {
            Some(tallies) => functions(census, tallies, unit, scored, code, &mut seen),
            None if census.mutants.iter().all(|mutant| mutant.item.body.is_none()) => {}
            None => seen.cannot_judge(&format!(
                "each mutant of {} needs a build of its own, so what its tests reach is unknown",
                census.path
            )),
        }
    }
    if seen.examined == 0 && seen.gap.is_none() {
        seen.gap = Some(Gap::NotRun(
            "the modules have no connection to cut, and no entry point but their own functions".to_owned(),
        ));
    }
    seen
}

/// The planted defects that cut one.
fn connections(census: &Census, unit: &Compiled, scored: &Scored, seen: &mut Examination) {
    for (mutant, verdict) in census.mutants.iter().zip(&census.verdicts) {
        if verdict.status.is_judged() && mutant.is_wiring(&unit.file.source) {
            seen.examined += 1;
            if let Some(survivor) =
                scored.report.mutants.iter().find(|known| known.id == mutant.id && known.status.is_survivor())
            {
                let message =
                    format!("no test notices this defect: {} in {}", mutant.change, mutant.item.name);
                seen.find(Rule::ConnectionUntested, (&census.path, mutant.line), &mutant.id.0, message)
                    .waiver = survivor.accepted.clone();
            }
        }
    }
}

/// Reports the functions that unit tests call, and that no test of an entry point does.
fn functions(
    census: &Census,
    tallies: &[Tally],
    unit: &Compiled,
    scored: &Scored,
    code: &Code,
    seen: &mut Examination,
) {
    let users = code.workspace.members().with_dependents(vec![unit.package]);
    let is_program = users.iter().flat_map(|package| &package.targets).any(|target| target.is_bin());
    let is_integration = |tally: &Tally| tally.target.as_ref().is_some_and(|target| target.is_test());
    // A doctest enters a library as its users do, but says nothing of a program.
    let is_entry = |tally: &Tally| is_integration(tally) || (tally.target.is_none() && !is_program);
    if !tallies.iter().any(is_integration) {
        if is_program {
            seen.cannot_judge(&format!(
                "no test in tests/ enters the program that {} is part of; add one",
                census.path
            ));
        }
        return;
    }
    let is_entered = |census: &Census| {
        census.tallies.iter().flatten().any(|tally| is_integration(tally) && !tally.reaches.is_empty())
    };
    if !is_program && !scored.censuses.iter().any(is_entered) {
        return;
    }

    let mut unwired: Vec<(&Item, &Tally)> = Vec::new();
    for function in
        unit.file.items.iter().filter(|item| item.is_production() && item.around.implements.is_none())
    {
        let reaches = |tally: &&Tally| {
            tally.reaches.iter().any(|index| function.span.contains(&census.mutants[*index].span.start))
        };
        let (entries, others): (Vec<_>, Vec<_>) =
            tallies.iter().filter(reaches).partition(|tally| is_entry(tally));
        let calls_it = |tally: &&&Tally| {
            code.test_of(tally).is_some_and(|test| code.words_of(test).contains(&function.name))
        };
        let Some(first) = others.iter().find(calls_it) else { continue };
        seen.examined += 1;
        unwired.extend(entries.is_empty().then_some((function, *first)));
    }
    // What an unwired function calls is mended with it.
    let called = |by: &Item| BTreeSet::from_iter(identifiers(&by.body));
    let is_called = |function: &Item| {
        unwired.iter().any(|(other, _)| {
            other.span != function.span
                && called(other).contains(&function.name)
                && !called(function).contains(&other.name)
        })
    };
    for (function, test) in unwired.iter().filter(|(function, _)| !is_called(function)) {
        let message = format!(
            "`{}` is called by the unit test {}, and no test of an entry point reaches it",
            function.path(),
            test.label
        );
        seen.find(Rule::Unwired, (&census.path, function.line), &function.path(), message);
    }
}
