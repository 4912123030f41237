//! One assertion: an input, a way to look at its result, and the survivors that it tells from the original.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::execute::executor::{Outcome, Sample};
use crate::search::api::items::index::Exposure;
use crate::search::plan::Plan;
use crate::search::plan::fixtures::folder;
use crate::search::plan::makers::written;
use crate::search::plan::views::lines;
use crate::search::plan::views::view::{Check, Gate, Subject, View};

/// An input that is made of more values and calls than these is more than a reader will follow.
const MAX_VALUES: usize = 24;
/// The same where the point is only that a write fails.
const MAX_AROUND_A_FAILING_WRITER: usize = 10;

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
        let remote = plan.is_remote(&plan.probes[self.sample.case.probe].call);
        let extra = match self.view(plan) {
            // Of an error, its variant or kind says the most, and then its message.
            Some(view) if view.is_of_an_error() => match &view.check {
                Check::Pattern(_) => 0,
                Check::Equal(_) if view.lens == "‹0›" || view.lens.contains(".kind") => 0,
                Check::Equal(_) if view.lens == "‹0›.to_string()" => 30,
                Check::Gate => 300,
                _ => 150,
            },
            // That there is a result says less than a short one does.
            Some(View { check: Check::Gate, gates, .. }) if gates.last() != Some(&Gate::None) => 100,
            // The whole text says more, as long as it can be read.
            Some(view) if lines::is_of_one(view) => 350,
            Some(view) => view.lens.len() + if view.subject == Subject::Result { 0 } else { 60 },
            None => 200,
        };
        let is_pattern = self.view(plan).is_some_and(|view| matches!(view.check, Check::Pattern(_)));
        let expected = if is_pattern { self.text().len().min(20) } else { self.text().len() };
        // Two plain inputs are easier to follow than one that is twice their size.
        let size = self.sample.case.size(plan);
        200 + size + size * size / 200 + expected + extra + 150 * usize::from(remote)
    }
}

impl Outcome {
    /// The call came to an end by itself.
    pub fn ends(&self) -> bool {
        !matches!(self, Outcome::Runaway | Outcome::Crashed | Outcome::Refused(_))
    }

    pub fn text(&self, claim: Claim) -> Option<&str> {
        match self {
            Outcome::Seen(views) => {
                views.iter().find(|(view, _)| Claim::View(*view) == claim).map(|(_, text)| text.as_str())
            }
            _ => None,
        }
    }
}

impl Sample {
    fn is_portable(&self, plan: &Plan) -> bool {
        folder::is_portable(&self.case, plan, self.system_calls > 0)
    }

    /// Whether a test may assert this of the original.
    pub fn allows(&self, claim: Claim, plan: &Plan) -> bool {
        let probe = &plan.probes[self.case.probe];
        match claim {
            _ if !self.is_portable(plan) => false,
            // An overflow panics in a debug build only.
            Claim::Panics => {
                self.outcome == Outcome::Panicked
                    && probe.call.announces_panic
                    && !self.panic.contains("with overflow")
            }
            Claim::View(view) => self
                .outcome
                .text(claim)
                .is_some_and(|text| text != "!" && probe.views[view].expectation(plan.api, text).is_some()),
        }
    }

    /// Whether a test that asserts this fails on a mutant with this outcome.
    pub fn tells_apart(&self, claim: Claim, mutant: &Outcome, plan: &Plan) -> bool {
        match (claim, self.outcome.text(claim).zip(mutant.text(claim))) {
            _ if matches!(mutant, Outcome::Refused(_)) => false,
            // With a constructor that fails, the test would panic all the same.
            (Claim::Panics, _) => matches!(mutant, Outcome::Seen(_)),
            (Claim::View(view), Some((original, mutant))) => {
                plan.probes[self.case.probe].views[view].tells_apart(plan.api, original, mutant)
            }
            // An assertion on a fixture would be beside the point.
            (Claim::View(view), None)
                if matches!(plan.probes[self.case.probe].views[view].subject, Subject::Fixture { .. })
                    && !matches!(mutant, Outcome::Seen(_)) =>
            {
                false
            }
            // A view that panics hides those after it.
            (Claim::View(view), None) => {
                !matches!(mutant, Outcome::Seen(seen) if seen.last().is_some_and(|(last, text)| *last < view && text == "!"))
            }
        }
    }

    pub fn needs_bound(&self, claim: Claim, mutant: &Outcome, plan: &Plan) -> bool {
        let Claim::View(view) = claim else { return false };
        [&self.outcome, mutant]
            .iter()
            .filter_map(|outcome| outcome.text(claim))
            .any(|text| plan.probes[self.case.probe].views[view].was_cut(text))
    }

    /// The claims that hold on the original and fail on a mutant with this outcome.
    pub fn claims_against(&self, mutant: &Outcome, plan: &Plan) -> Vec<Claim> {
        let claims = match &self.outcome {
            Outcome::Seen(views) => views.iter().map(|(view, _)| Claim::View(*view)).collect(),
            _ => vec![Claim::Panics],
        };
        claims
            .into_iter()
            .filter(|claim| self.tells_apart(*claim, mutant, plan) && self.allows(*claim, plan))
            .collect()
    }

    /// If the original panics though no docs on the way say that it can: the view in which it does, if in one.
    pub fn unannounced_panic(&self, plan: &Plan) -> Option<Option<usize>> {
        let views = &plan.probes[self.case.probe].views;
        let view = match &self.outcome {
            // It may be how another crate's constructor refuses its arguments. The crate's own are probes too.
            Outcome::Unmade if self.case.calls(plan).iter().any(|call| call.is_foreign) => return None,
            Outcome::Panicked | Outcome::Unmade => None,
            Outcome::Seen(seen) => {
                Some(seen.iter().find(|(view, text)| text == "!" && !views[*view].announces_panic)?.0)
            }
            _ => return None,
        };
        let is_announced = self.case.calls(plan).iter().any(|call| call.announces_panic);
        (!is_announced && self.is_portable(plan)).then_some(view)
    }

    /// An unannounced panic after the module was entered. A private function may rely on its callers.
    pub fn is_reportable_panic(&self, plan: &Plan) -> bool {
        let probe = &plan.probes[self.case.probe];
        probe.exposure < Some(Exposure::Private)
            && !self.panic.is_empty()
            && !probe.call.has_failing_writer()
            && !self.sites.is_empty()
            && self.unannounced_panic(plan).is_some()
    }

    pub fn panicking_view<'p>(&self, plan: &'p Plan) -> Option<&'p View> {
        plan.probes[self.case.probe].views.get(self.unannounced_panic(plan)??)
    }

    pub fn panic_message(&self) -> &str {
        self.panic.split_once(": ").map_or("", |(_, message)| message)
    }

    /// Where its last panic began.
    pub fn panic_site(&self) -> &str {
        self.panic.split(": ").next().unwrap_or_default()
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
        // Another row of a table that exists costs less than a new test.
        for (row, cost) in rows.iter().zip(&mut costs) {
            let is_beside =
                |other: &Row| (other.sample.case.probe, other.claim) == (row.sample.case.probe, row.claim);
            if is_beside(&rows[best]) && !chosen.iter().any(is_beside) {
                *cost -= 150;
            }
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
