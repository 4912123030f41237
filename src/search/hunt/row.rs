//! One assertion: an input, a way to look at its result, and the survivors that it tells from the original.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::sample::{Outcome, Sample};
use crate::search::plan::Plan;
use crate::search::plan::makers::written;
use crate::search::plan::views::lines;
use crate::search::plan::views::view::{Check, Gate, Subject, View};

/// An input that is made of more values and calls than these is more than a reader will follow.
const MAX_VALUES: usize = 24;
/// The limit on an input's values and calls where the test only shows that a write fails.
const MAX_AROUND_A_FAILING_WRITER: usize = 14;

/// What is asserted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    View(usize),
    /// The call panics, as its docs say.
    Panics,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub sample: Rc<Sample>,
    pub claim: Claim,
    /// Indices of mutants.
    pub kills: BTreeSet<usize>,
    /// Its iterator does not end, on the original or under one of the mutants.
    pub needs_bound: bool,
}

impl Row {
    pub fn view<'p>(&self, plan: &'p Plan) -> Option<&'p View> {
        match self.claim {
            Claim::View(view) => plan.probes[self.sample.case.probe].views.get(view),
            Claim::Panics => None,
        }
    }

    /// What the original printed.
    pub fn text(&self) -> &str {
        self.sample.outcome.text(self.claim).unwrap_or_default()
    }

    /// Whether the call gave `Ok` or `Err`, if the row is about something else.
    pub fn succeeds(&self, plan: &Plan) -> Option<bool> {
        let is_later = self.view(plan)?.subject != Subject::Result;
        let (Outcome::Seen(seen), true) = (&self.sample.outcome, is_later) else { return None };
        let views = &plan.probes[self.sample.case.probe].views;
        seen.iter().filter(|(view, _)| views[*view].subject == Subject::Result).find_map(|(view, text)| {
            match views[*view].gates.first() {
                Some(Gate::Ok) => Some(true),
                Some(Gate::Err(_)) => Some(false),
                None if views[*view].lens == "‹0›" => {
                    ["Err(", "Ok("].iter().position(|start| text.starts_with(start)).map(|at| at == 1)
                }
                _ => None,
            }
        })
    }

    /// Whether it checks one field or getter of a result that is no error.
    pub fn looks_at_a_part(&self, plan: &Plan) -> bool {
        self.view(plan).is_some_and(|view| {
            view.subject == Subject::Result && view.lens != "‹0›" && !view.consumes && !view.is_of_an_error()
        })
    }

    /// Whether a person might have written its input.
    pub fn is_readable(&self, plan: &Plan) -> bool {
        let case = &self.sample.case;
        match (&plan.probes[case.probe].template, self.claim) {
            (Some(template), Claim::View(view)) => template.with(&case.args).is_readable(view),
            _ => {
                let nodes = case.nodes(plan);
                let mut texts = nodes.iter().filter_map(|(.., value)| value.bytes());
                if case.calls(plan).iter().any(|call| call.has_failing_writer()) {
                    nodes.len() <= MAX_AROUND_A_FAILING_WRITER
                        && texts.all(|text| text.iter().all(u8::is_ascii_alphanumeric))
                } else {
                    nodes.len() <= MAX_VALUES
                        && written::is_read(case, plan)
                        && texts.all(|text| plan.familiar.likeness(text).is_readable())
                }
            }
        }
    }

    /// How much it asks of a reader.
    pub fn cost(&self, plan: &Plan) -> usize {
        let call = &plan.probes[self.sample.case.probe].call;
        // The call that lends a value shows all its getters, so they can share one test.
        let is_indirect = plan.is_remote(call) || call.is_getter_of_a_loan();
        let extra = match self.view(plan) {
            // Of an error, its variant or kind says the most, and then its message.
            Some(view) if view.is_of_an_error() => match &view.check {
                Check::Pattern(_) => 0,
                Check::Equal(_) if view.lens == "‹0›" || view.lens.contains(".kind") => 0,
                Check::Equal(_) if view.lens == "‹0›.to_string()" => 30,
                Check::Gate => 300,
                _ => 150,
            },
            // That there is a result says less than a short one does, and less than any where it can be looked into.
            Some(View { check: Check::Gate, gates, subject, .. }) if gates.last() != Some(&Gate::None) => {
                let looks_inside = |other: &View| {
                    other.subject == *subject
                        && (other.gates.is_empty() || other.gates.starts_with(gates))
                        && !other.consumes
                        && !matches!(other.check, Check::Gate)
                };
                if plan.probes[self.sample.case.probe].views.iter().any(looks_inside) { 500 } else { 100 }
            }
            // The whole text says more, as long as it can be read.
            Some(view) if lines::is_of_one(view) => 350,
            Some(view) => view.lens.len() + if view.subject == Subject::Result { 0 } else { 60 },
            None => 200,
        };
        let is_pattern = self.view(plan).is_some_and(|view| matches!(view.check, Check::Pattern(_)));
        let expected = if is_pattern { self.text().len().min(20) } else { self.text().len() };
        // Two plain inputs are easier to follow than one that is twice their size.
        let size = self.sample.case.size(plan);
        200 + size + size * size / 200 + expected + extra + 150 * usize::from(is_indirect)
    }
}

/// Few cheap rows that between them kill all that any does. Each keeps the kills that it is needed for.
pub fn cover(mut rows: Vec<Row>, plan: &Plan, is_fit: &dyn Fn(&Row) -> bool) -> Vec<Row> {
    let mut costs: Vec<_> = rows.iter().map(|row| row.cost(plan)).collect();
    // An unfit row counts only for what no other kills.
    let are_fit: Vec<_> = rows.iter().map(is_fit).collect();
    let otherwise: BTreeSet<_> =
        rows.iter().zip(&are_fit).filter(|(_, is)| **is).flat_map(|(row, _)| row.kills.clone()).collect();
    for (row, _) in rows.iter_mut().zip(are_fit).filter(|(_, is_fit)| !is_fit) {
        row.kills.retain(|kill| !otherwise.contains(kill));
    }

    let (mut chosen, mut covered) = (Vec::<Row>::new(), BTreeSet::new());
    loop {
        let worth = |at: &usize| rows[*at].kills.difference(&covered).count() * 1_000_000 / costs[*at];
        let Some(best) = (0..rows.len()).rev().max_by_key(worth).filter(|best| worth(best) > 0) else {
            break;
        };
        covered.extend(rows[best].kills.clone());
        // Another row of a table that exists costs less than a new test, and so does another look at the same result.
        for (row, cost) in rows.iter().zip(&mut costs) {
            let has_the_call = |other: &Row| other.sample.case.probe == row.sample.case.probe;
            let is_beside = |other: &Row| has_the_call(other) && other.claim == row.claim;
            let is_the_first = |is_so: &dyn Fn(&Row) -> bool| is_so(&rows[best]) && !chosen.iter().any(is_so);
            let shares_the_result =
                |other: &Row| has_the_call(other) && [other, row].iter().all(|it| it.looks_at_a_part(plan));
            *cost -= 150 * usize::from(is_the_first(&is_beside))
                + 40 * usize::from(is_the_first(&shares_the_result));
        }
        chosen.push(rows[best].clone());
    }
    for at in (0..chosen.len()).rev() {
        if chosen[at]
            .kills
            .iter()
            .all(|kill| chosen.iter().filter(|row| row.kills.contains(kill)).count() > 1)
        {
            chosen.remove(at);
        }
    }
    covered.clear();
    chosen.iter_mut().for_each(|row| row.kills.retain(|kill| covered.insert(*kill)));
    chosen
}
