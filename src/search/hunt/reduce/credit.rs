//! Chooses which rows may count a kill, so that each behaviour is tested where a maintainer would look for it.

use std::collections::BTreeSet;

use crate::search::api::calls::Call;
use crate::search::hunt::Target;
use crate::search::hunt::row::Row;
use crate::search::plan::Plan;
use crate::search::plan::value::Case;
use crate::search::plan::views::view::Subject;

/// Whether the input's last call, and no call of its set-up, is of the function that holds the survivor.
pub fn calls_directly(case: &Case, target: &Target, plan: &Plan) -> bool {
    let holds_it = |call: &Call| call.function.is_some_and(|function| target.functions.contains(&function));
    holds_it(&plan.probes[case.probe].call)
        && case.calls(plan).into_iter().filter(|call| holds_it(call)).count() == 1
}

/// Takes each kill from the rows that make it in passing, if another row is about that code.
pub fn to_the_nearest_rows(
    rows: &mut [Row],
    targets: &[&Target],
    plan: &Plan,
    is_fit: &dyn Fn(&Row) -> bool,
) {
    let probe = |row: &Row| &plan.probes[row.sample.case.probe];
    for target in targets.iter().filter(|target| !target.functions.is_empty()) {
        // A test of an error reads badly with calls in its set-up that are there only for their own mutants.
        let callers = BTreeSet::from_iter(plan.api.leading_to(target.functions.iter().copied()));
        let is_incidental = |row: &Row| {
            row.view(plan).is_some_and(|view| view.is_of_an_error())
                && probe(row).call.function.is_some_and(|function| !callers.contains(&function))
        };
        let kills = |row: &&Row| row.kills.contains(&target.mutant);
        if rows.iter().filter(kills).any(|row| !is_incidental(row)) {
            withdraw(rows, target, is_incidental);
        }

        // A table of `Unit::from_char` says more than a text that happens to hold each unit. But a private function
        // is better tested through its public callers, and a variant of the maintainer's own test is as good as any.
        let is_direct = |row: &Row| calls_directly(&row.sample.case, target, plan);
        let direct = rows.iter().filter(kills).filter(|row| is_direct(row) && is_fit(row));
        if let Some(exposure) = direct.filter_map(|row| probe(row).exposure).min() {
            withdraw(rows, target, |row| {
                !is_direct(row)
                    && probe(row).template.is_none()
                    && probe(row).exposure >= Some(exposure)
                    && !asks_directly(row, target, plan)
            });
        }
    }
}

/// Whether the row asks the survivor's own getter about its result, as `parse(text).unwrap().port()` does.
fn asks_directly(row: &Row, target: &Target, plan: &Plan) -> bool {
    let getter = |function: &usize| format!(".{}()", plan.api.index.functions[*function].sig.ident);
    row.view(plan).is_some_and(|view| {
        view.subject == Subject::Result
            && target.functions.iter().any(|function| view.lens.contains(&getter(function)))
    })
}

fn withdraw(rows: &mut [Row], target: &Target, is_unfit: impl Fn(&Row) -> bool) {
    for row in rows.iter_mut().filter(|row| row.kills.contains(&target.mutant) && is_unfit(row)) {
        row.kills.remove(&target.mutant);
    }
}
