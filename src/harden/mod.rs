//! The orchestrator: canary, baseline, a Tester round, Critic rounds, and the patch.

mod admit;
mod adopt;
mod blind;
mod calls;
mod canary;
mod combine;
mod confirm;
mod context;
mod desk;
mod draft;
mod failures;
mod fields;
mod held_out;
mod inbox;
mod mend;
mod neighbours;
mod offer;
mod patch;
mod piece;
mod place;
mod play;
mod prompts;
mod related;
mod reply;
mod repro;
mod resisted;
mod rounds;
mod rows;
mod run;
mod rustfmt;
mod screen;
mod searching;
mod select;
mod settings;
mod state;
mod steady;
mod unite;

use anyhow::Result;

use crate::progress::Progress;
use crate::referee::{Addition, NewTests, Referee};
pub use calls::charged;
pub use combine::{Share, combine};
pub use desk::Providers;
pub use held_out::HoldOut;
pub use patch::{ADDITION, StoredPatch, apply};
pub use place::Choice;
pub use prompts::{hashes as prompt_hashes, overrides as prompt_overrides};
pub use run::{Run, broke_off};
pub use settings::Settings;
pub use state::{FILE as STATE_FILE, Saved};

/// What every step of a round works with.
struct Lab<'a> {
    referee: &'a Referee<'a>,
    settings: &'a Settings,
    place: place::Place,
    /// The full names of the tests that the place's program had before.
    existing: Vec<String>,
    prompts: prompts::Prompts<'a>,
    desk: desk::Desk<'a>,
    progress: &'a dyn Progress,
}

impl Lab<'_> {
    fn new_tests<'t>(&'t self, addition: &'t Addition) -> NewTests<'t> {
        NewTests { additions: std::slice::from_ref(addition), targets: &self.place.targets }
    }

    fn is_existing(&self, full_name: &str) -> bool {
        self.existing.iter().any(|name| name == full_name)
    }

    /// New tests avoid these, whatever module they are in, so that a last name finds one test.
    fn existing_names(&self) -> impl Iterator<Item = String> {
        self.existing.iter().filter_map(|name| name.rsplit("::").next()).map(str::to_owned)
    }
}

/// The canary by itself: gives the file in which new tests are proven to count.
pub fn prove_place(referee: &Referee, choice: &Choice, progress: &dyn Progress) -> Result<String> {
    let mut places = place::options(referee.scope, choice)?;
    let proof = canary::first_proven(referee, &places, progress)?;
    Ok(places.swap_remove(proof.place).path)
}
