//! How the lower layers say what they are doing without printing.

pub trait Progress: Sync {
    /// A new stage begins; `steps` is how many times [`Progress::step`] will follow, if known.
    fn stage(&self, name: &str, steps: Option<usize>);
    fn step(&self);
    /// Something that stays on the screen.
    fn note(&self, message: &str);
}
