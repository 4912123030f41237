//! Keeps count of the laws that the original holds and breaks.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use crate::search::api::items::index::Exposure;
use crate::search::hunt::row::{Claim, Row};
use crate::search::hunt::sample::Sample;
use crate::search::plan::Plan;
use crate::search::plan::value::Value;
use crate::search::plan::views::view::Check;

/// By the probe and the view.
#[derive(Default)]
pub struct BrokenLaws(BTreeMap<(usize, usize), Tally>);

#[derive(Default)]
struct Tally {
    held: usize,
    /// It is the contract of a trait, however seldom it holds.
    is_required: bool,
    /// The arguments on which it is broken.
    broken: HashSet<Value>,
    /// The smallest input of those.
    smallest: Option<Rc<Sample>>,
}

impl BrokenLaws {
    pub fn note(&mut self, sample: &Rc<Sample>, plan: &Plan) {
        // A struct literal can hold a state that the crate never creates.
        if !sample.case.calls(plan).iter().any(|call| call.function.is_some() && call.receiver.is_none())
            || plan.probes[sample.case.probe].exposure == Some(Exposure::Private)
        {
            return;
        }
        let views = plan.probes[sample.case.probe].views.iter().enumerate();
        for (view, law) in views.filter(|(_, view)| view.is_a_binding_law()) {
            let tally = self.0.entry((sample.case.probe, view)).or_default();
            tally.is_required = matches!(law.check, Check::SizeHint);
            match sample.outcome.text(Claim::View(view)) {
                Some("true") => tally.held += 1,
                Some("false") => {
                    tally.broken.extend(sample.case.args.iter().cloned());
                    if tally
                        .smallest
                        .as_ref()
                        .is_none_or(|known| sample.case.size(plan) < known.case.size(plan))
                    {
                        tally.smallest = Some(Rc::clone(sample));
                    }
                }
                _ => {}
            }
        }
    }

    /// A round trip that is broken more often than not was never meant to hold.
    fn meant(&self) -> impl Iterator<Item = (&(usize, usize), &Tally)> {
        self.0.iter().filter(|(_, tally)| {
            !tally.broken.is_empty() && (tally.is_required || tally.held > tally.broken.len())
        })
    }

    /// Whether an input holds a value on which one is broken, so that a test of it might lock the bug in.
    pub fn dispute(&self, sample: &Sample, plan: &Plan) -> bool {
        self.meant()
            .any(|(_, tally)| sample.case.nodes(plan).iter().any(|(.., value)| tally.broken.contains(value)))
    }

    /// A row for each.
    pub fn rows(&self) -> Vec<Row> {
        let row = |((_, view), tally): (&(usize, usize), &Tally)| {
            Some(Row {
                sample: tally.smallest.clone()?,
                claim: Claim::View(*view),
                kills: Default::default(),
                needs_bound: false,
            })
        };
        self.meant().filter_map(row).collect()
    }
}
