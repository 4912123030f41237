//! An input with what the original did on it, and what a test may conclude from that.

use super::row::Claim;
use crate::search::api::items::index::Exposure;
use crate::search::effects::Effect;
use crate::search::plan::Plan;
use crate::search::plan::fixtures::portable;
use crate::search::plan::value::Case;
use crate::search::plan::views::view::{Check, PANICKED, Subject, View};

/// An input that takes more hits than this is too dear to try on every mutant.
pub(super) const MAX_HITS: usize = 100_000;
/// What these cost, in hits.
const WORK_OF_A_SYSTEM_CALL: usize = 600;
/// It stands for the unoptimised code around it, in a dependency that has no sites.
const WORK_OF_AN_ALLOCATION: usize = 64;
/// So many are the drivers' own, or go with the hits.
const USUAL_ALLOCATIONS: usize = 256;
const WORK_OF_A_RUNTIME: usize = 4000;
pub const WORK_OF_A_HANG: usize = 2_000_000;
const WORK_OF_AN_EXIT: usize = 150_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The text of each view that applied; [`PANICKED`] for one that panicked.
    Seen(Vec<(usize, String)>),
    /// A constructor gave `None` or an error.
    Declined,
    /// A constructor panicked.
    Unmade,
    Panicked,
    /// It ran out of fuel, or makes too many system calls.
    Runaway,
    /// It hung, or took its process down.
    Crashed,
    /// It was not run, since others of its probe had just crashed.
    Skipped,
    /// It was refused something, so what it gave says nothing.
    Refused(Effect),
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

/// A panic, as the drivers report it.
#[derive(Clone, Debug)]
pub struct Panic {
    /// Where it began, as in `panicked at src/lib.rs:3:5`.
    pub site: String,
    pub message: String,
}

impl Panic {
    fn is_overflow(&self) -> bool {
        // Before Rust 1.73 a panic printed its message first, so it ends up in `site`.
        [&self.site, &self.message].iter().any(|text| text.contains("with overflow"))
    }
}

/// An input, and what the original did with it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub case: Case,
    pub outcome: Outcome,
    /// The sites that it reached, in order, each with how often.
    pub sites: Vec<(usize, usize)>,
    pub hits: usize,
    /// Its last panic, if it had one.
    pub panic: Option<Panic>,
    /// It crashed at once, as when it calls `exit`, and cost no wait.
    pub has_exited: bool,
    /// A cast in the module lost part of a number.
    pub has_wrapped: bool,
    pub(super) system_calls: usize,
    pub(super) allocations: usize,
    /// As the drivers read and print them.
    pub(super) needs_runtime: bool,
    pub(super) ignored_views: usize,
    pub(super) tape: Vec<u8>,
    pub(super) printed: String,
}

impl Sample {
    pub fn reaches(&self, site: usize) -> bool {
        self.sites.binary_search_by_key(&site, |(site, _)| *site).is_ok()
    }

    /// What running it costs, in hits.
    pub fn work(&self) -> usize {
        // More than the limit means that it filled a static, which few calls do.
        let hits = if self.hits > MAX_HITS && self.outcome != Outcome::Runaway { 0 } else { self.hits };
        let crash = if self.has_exited {
            WORK_OF_AN_EXIT
        } else {
            WORK_OF_A_HANG * usize::from(self.outcome == Outcome::Crashed)
        };
        let outside =
            WORK_OF_A_SYSTEM_CALL * self.system_calls + WORK_OF_A_RUNTIME * usize::from(self.needs_runtime);
        let in_dependencies = WORK_OF_AN_ALLOCATION * self.allocations.saturating_sub(USUAL_ALLOCATIONS);
        hits.max(in_dependencies) + outside + crash + 100 + 2 * self.tape.len() + 3 * self.printed.len()
    }

    fn is_portable(&self, plan: &Plan) -> bool {
        portable::is_portable(&self.case, plan, self.system_calls > 0)
    }

    /// Whether a test may assert this of the original.
    pub fn allows(&self, claim: Claim, plan: &Plan) -> bool {
        let probe = &plan.probes[self.case.probe];
        match claim {
            _ if self.has_wrapped || !self.is_portable(plan) => false,
            // An overflow panics in a debug build only.
            Claim::Panics => {
                self.outcome == Outcome::Panicked
                    && probe.call.announces_panic
                    && !probe.call.has_failing_writer()
                    && !self.panic.as_ref().is_some_and(Panic::is_overflow)
            }
            Claim::View(view) => self.outcome.text(claim).is_some_and(|text| {
                text != PANICKED
                    && !portable::shows_a_separator(text, &self.case, plan)
                    && probe.views[view].expectation(plan.api, text).is_some()
            }),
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
            // An assertion on a fixture or on a failing writer would be beside the point.
            (Claim::View(view), None)
                if let View { subject: Subject::Fixture { .. }, .. }
                | View { check: Check::WriteErrors, .. } = &plan.probes[self.case.probe].views[view]
                    && !matches!(mutant, Outcome::Seen(_)) =>
            {
                false
            }
            // A view that panics hides those after it.
            (Claim::View(view), None) => {
                let Outcome::Seen(seen) = mutant else { return true };
                !seen.last().is_some_and(|(last, text)| *last < view && text == PANICKED)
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
                Some(seen.iter().find(|(view, text)| text == PANICKED && !views[*view].announces_panic)?.0)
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
            && self.panic.is_some()
            && !probe.call.has_failing_writer()
            && !self.sites.is_empty()
            && self.unannounced_panic(plan).is_some()
    }

    pub fn panicking_view<'p>(&self, plan: &'p Plan) -> Option<&'p View> {
        plan.probes[self.case.probe].views.get(self.unannounced_panic(plan)??)
    }

    /// The message of its last panic. Empty if it had none.
    pub fn panic_message(&self) -> &str {
        self.panic.as_ref().map_or("", |panic| &panic.message)
    }

    /// Where its last panic began. Empty if it had none.
    pub fn panic_site(&self) -> &str {
        self.panic.as_ref().map_or("", |panic| &panic.site)
    }
}
