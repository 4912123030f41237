//! A command's work from its plan to its saved result. Modules, diffs and shards only narrow the one set of mutants.

mod apply;
mod diff;
mod forecast;
mod harden;
mod lookup;
mod merge;
pub mod meta;
mod only;
mod plan;
mod result;
mod resume;
mod score;
mod selection;
mod shards;
mod share;
mod unfound;
mod verify;

use std::path::Path;

pub use apply::{Pick, apply};
pub use diff::{Changes, Vigilance, follow_weakened_tests};
use harden::reopen;
pub use harden::{begin, harden};
pub use lookup::{Known, Lookup, list};
pub use merge::merge;
pub use only::Only;
pub use plan::Plan;
pub use result::{save, write_badge};
pub use resume::{powers, resume};
pub use score::{prove, score};
pub use selection::{Request, Wanted};
pub use verify::verify;

use crate::judge::{Engine, Options};
use crate::progress::Progress;

/// What every command works with.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub jobs: usize,
    pub runs_dir: Option<&'a Path>,
    pub progress: &'a dyn Progress,
}

impl Job<'_> {
    pub fn options(&self, engine: Engine, is_fresh: bool) -> Options {
        Options { engine, jobs: self.jobs, is_fresh, wants_tallies: false }
    }
}
