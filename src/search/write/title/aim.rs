//! What the mutants that some rows kill say about those rows, for a test's name.

use super::branch::Branch;
use super::duty;
use super::situation::Situation;
use crate::mutate::{Mutant, Operator};
use crate::search::hunt::row::Row;
use crate::search::plan::fixtures::runtime;
use crate::search::write::Writer;

#[derive(Default)]
pub struct Aim {
    /// The case that they cover: `when_raw`, `after_clear`.
    pub case: Option<Situation>,
    /// What the code does there: `resets_size`.
    pub duty: Option<String>,
}

/// A mutant that a row kills.
#[derive(Clone)]
pub struct Kill<'w> {
    pub mutant: &'w Mutant,
    pub branch: Option<Branch>,
}

impl Aim {
    pub fn of(rows: &[&Row], writer: &Writer) -> Self {
        // Only rows with different results can show that a condition is checked.
        let has_one_result = rows.iter().all(|row| row.text() == rows[0].text());
        let branches = Vec::from_iter(rows.iter().map(|row| Kill::main(row, writer)?.branch));
        let case = Branch::situation(&branches).filter(|case| !(has_one_result && case.is_a_check()));

        let called = writer.plan.probes[rows[0].sample.case.probe].call.function;
        let duty = |kill: Kill| {
            // A whole body goes by its function's docs, which say nothing of any other function.
            let is_of_another = kill.mutant.operator == Operator::Result
                && called.is_some_and(|id| {
                    writer.plan.api.functions_at(kill.mutant.span.start).all(|it| it != id)
                });
            duty::around(&writer.module.source, &kill.mutant.span)
                .filter(|_| !kill.is_in_set_up() && !is_of_another)
        };
        let duties = Vec::from_iter(rows.iter().flat_map(|row| Kill::all(row, writer)).map(duty));
        let count = |duty: &String| duties.iter().flatten().filter(|other| *other == duty).count();
        let commonest = duties.iter().flatten().max_by_key(|duty| count(duty));
        // `remove_removes_from_lines` says no more than `remove`.
        let function = &writer.plan.probes[rows[0].sample.case.probe].call.name;
        let is_new = |duty: &str| !function.split('_').next().is_some_and(|verb| duty.starts_with(verb));
        let is_apt = |duty: &&String| (rows.len() == 1 || count(duty) * 2 > duties.len()) && is_new(duty);
        Self { case, duty: commonest.filter(is_apt).cloned() }
    }
}

impl<'w> Kill<'w> {
    /// The one that says the most about a row: it has the branch that most of them share.
    pub fn main(row: &Row, writer: &Writer<'w>) -> Option<Self> {
        let all = Self::all(row, writer);
        let shared = |own: &Self| {
            all.iter().filter(|other| own.branch.is_some() && other.branch == own.branch).count()
        };
        all.iter().max_by_key(|kill| shared(kill)).cloned()
    }

    /// The row's kills in its last call. If there are none, the kills in the calls of its set-up.
    fn all(row: &Row, writer: &Writer<'w>) -> Vec<Self> {
        let kill = |index: &usize| {
            let mutant = &writer.module.mutants[*index];
            // After `set` and a sleep, `is_none_after_set` would leave out the cause.
            let sleep = row.sample.case.steps(writer.plan).next().filter(|last| runtime::is_sleep(last));
            let step = earlier_call_to(mutant, row, writer).map(|name| sleep.map_or(name, |it| &it.name));
            // Nor would `get_is_none_after_put` be true of the same key.
            let other = row.sample.case.parameter_unlike_its_steps(writer.plan).filter(|name| name.len() > 1);
            let other = other.map_or(String::new(), |name| format!("_of_another_{name}"));
            let branch = match step {
                Some(name) => Some(Branch::Condition(Situation::After(format!("{name}{other}")))),
                None => Branch::around(&writer.module.source, &mutant.span, &mutant.replacement),
            };
            Self { mutant, branch }
        };
        let (earlier, own): (Vec<_>, Vec<_>) = row.kills.iter().map(kill).partition(Self::is_in_set_up);
        if own.is_empty() { earlier } else { own }
    }

    fn is_in_set_up(&self) -> bool {
        self.branch.as_ref().is_some_and(Branch::is_of_a_step)
    }
}

/// The name of the call in a row's set-up that leads to a mutant more directly than the last call does.
fn earlier_call_to<'w>(mutant: &Mutant, row: &Row, writer: &Writer<'w>) -> Option<&'w str> {
    let (plan, calls) = (writer.plan, row.sample.case.calls(writer.plan));
    let callers = Vec::from_iter(plan.api.leading_to(plan.api.functions_at(mutant.span.start)));
    let distance = |at: &usize| callers.iter().position(|caller| Some(*caller) == calls[*at].function);
    let nearest = (0..calls.len()).filter_map(|at| Some((distance(&at)?, at))).min()?.1;
    (nearest > 0).then(|| calls[nearest].name.as_str())
}
