//! Counts how often each probe has hung or crashed on the original, so that it gets safer inputs, and then none.

use std::collections::BTreeMap;

use crate::search::effects::Effect;
use crate::search::hunt::inputs::rng::Rng;
use crate::search::hunt::sample::{Outcome, Sample};
use crate::search::plan::Plan;
use crate::search::plan::value::{Case, Value};

/// The strikes for a hang or a crash; running out of fuel is one.
/// After one crash's worth a probe gets few large numbers, and after eight it is given up.
const CRASH: usize = 50;

/// By probe.
#[derive(Default)]
pub struct Strikes(BTreeMap<usize, usize>);

impl Strikes {
    pub fn note(&mut self, sample: &Sample, plan: &Plan) {
        let is_template = plan.probes[sample.case.probe].template.is_some();
        let strikes = self.0.entry(sample.case.probe).or_default();
        match sample.outcome {
            // A test of a command line may well end its process on a bad argument.
            Outcome::Crashed if sample.has_exited && is_template => *strikes = CRASH.max(*strikes),
            Outcome::Crashed | Outcome::Refused(Effect::Waits) => *strikes += CRASH,
            Outcome::Runaway if *strikes < 4 * CRASH => *strikes += 1,
            _ => {}
        }
    }

    pub fn has_crashed(&self, probe: usize) -> bool {
        self.0.get(&probe) >= Some(&CRASH)
    }

    /// Whether an input is better not run.
    pub fn is_risky(&self, case: &Case, plan: &Plan, rng: &mut Rng) -> bool {
        let strikes = self.0.get(&case.probe).copied().unwrap_or(0);
        let is_large = || case.nodes(plan).iter().any(|(.., value)| holds_a_large_number(value));
        strikes >= 8 * CRASH || (strikes >= CRASH && is_large() && rng.percent(100 - 10 * CRASH / strikes))
    }
}

/// Such as may be taken for a count or a length, in a text too.
fn holds_a_large_number(value: &Value) -> bool {
    matches!(value, Value::Int(number) if number.unsigned_abs() > 2000)
        || value.bytes().is_some_and(|text| text.windows(7).any(|part| part.iter().all(u8::is_ascii_digit)))
}
