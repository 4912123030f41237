//! How the lower layers say what they are doing without printing.

use std::time::Duration;

pub trait Progress: Sync {
    /// A new stage begins; `steps` is how many times [`Progress::step`] will follow, if known.
    fn stage(&self, name: &str, steps: Option<usize>);
    fn step(&self);
    /// How long the work after this stage is expected to take, for the estimate of the time left.
    fn expect_afterwards(&self, _time: Duration) {}
    /// Something that stays on the screen.
    fn note(&self, message: &str);
}
