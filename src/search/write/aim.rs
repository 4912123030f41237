//! What the mutants that some rows kill say about those rows, for a test's name.

use super::branch::Branch;
use super::{Writer, duty};
use crate::mutate::Mutant;
use crate::search::hunt::row::Row;

#[derive(Default)]
pub struct Aim {
    /// The case that they cover: `when_raw`, `after_clear`.
    pub case: Option<String>,
    /// What the code does there: `resets_size`.
    pub duty: Option<String>,
}

impl Aim {
    pub fn of(rows: &[&Row], writer: &Writer) -> Self {
        // Only rows with different results can show that a condition is checked.
        let has_one_result = rows.iter().all(|row| row.text() == rows[0].text());
        let branches = Vec::from_iter(rows.iter().map(|row| main_kill(row, writer)?.1));
        let case = Branch::words(&branches).filter(|words| !(has_one_result && words.starts_with("checks_")));

        let kills = rows.iter().flat_map(|row| &row.kills).map(|index| &writer.module.mutants[*index]);
        let duties = Vec::from_iter(kills.map(|mutant| duty::around(&writer.module.source, &mutant.span)));
        let count = |duty: &Option<String>| duties.iter().filter(|other| *other == duty).count();
        let commonest = duties.iter().filter(|duty| duty.is_some()).max_by_key(|duty| count(duty));
        let is_enough = |duty: &&Option<String>| rows.len() == 1 || count(duty) * 2 > duties.len();
        let is_of_a_step = case.as_ref().is_some_and(|case| case.starts_with(Branch::AFTER));
        Self { case, duty: commonest.filter(is_enough).cloned().flatten().filter(|_| !is_of_a_step) }
    }
}

/// The mutant that says the most about a row: of those that it kills, the one with a branch that most of them share.
pub fn main_kill<'w>(row: &Row, writer: &Writer<'w>) -> Option<(&'w Mutant, Option<Branch>)> {
    let branch = |mutant: &Mutant| match step_to(mutant, row, writer) {
        Some(step) => Some(Branch::Condition(format!("{}{step}", Branch::AFTER))),
        None => Branch::around(&writer.module.source, &mutant.span, &mutant.replacement),
    };
    let mutants = row.kills.iter().map(|index| &writer.module.mutants[*index]);
    let all = Vec::from_iter(mutants.map(|mutant| (mutant, branch(mutant))));
    let shared = |own: &Option<Branch>| all.iter().filter(|(_, other)| own.is_some() && other == own).count();
    all.iter().max_by_key(|(_, branch)| shared(branch)).cloned()
}

/// The call of a row's set-up that leads to a mutant, if the last call only shows what that did.
fn step_to<'w>(mutant: &Mutant, row: &Row, writer: &Writer<'w>) -> Option<&'w str> {
    let (plan, case) = (writer.plan, &row.sample.case);
    let holders = Vec::from_iter(plan.api.functions_at(mutant.span.start));
    let callers = Vec::from_iter(plan.api.leading_to(holders.iter().copied()));
    let distance = |function: Option<usize>| callers.iter().position(|caller| Some(*caller) == function);
    let steps = case.steps(plan).filter_map(|step| Some((distance(step.function)?, step.name.as_str())));
    let (nearest, step) = steps.min()?;
    distance(plan.probes[case.probe].call.function).is_none_or(|own| own > nearest).then_some(step)
}
