//! How the lower layers say what they are doing without printing.

use std::time::Duration;

pub trait Progress: Sync {
    /// A new stage begins; `steps` is how many times [`Progress::step`] will follow, if known.
    fn stage(&self, name: &str, steps: Option<usize>);
    fn step(&self);
    /// How long the work after this stage is expected to take, for the estimate of the time left.
    fn expect_afterwards(&self, _time: Duration) {}
    /// The stages from now on belong to this part of the run.
    fn part(&self, _part: Part) {}
    /// Something that stays on the screen.
    fn note(&self, message: &str);
}

/// The name and expected time of a part of the run, such as one module's.
#[derive(Default)]
pub struct Part {
    /// None where it is the only one.
    pub name: Option<String>,
    /// How long it is expected to take, and the parts after it.
    pub time: Duration,
    pub later: Duration,
}
