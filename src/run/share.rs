//! One module's share of what a run is given: the budget, and the replies of a replayed run.

use anyhow::Result;

use super::plan::Work;
use crate::error::refuse;
use crate::harden::Settings;
use crate::llm;
use crate::store::{self, Meta, RunFolder};

/// What the parts of `run` other than `own` have left of the budget.
pub fn left_of(mut budget: f64, run: &RunFolder, own: &RunFolder) -> Result<f64> {
    let parts = run.read::<Meta>(store::META)?.judged_parts(run);
    for (_, other) in parts.iter().filter(|(_, other)| other.path() != own.path()) {
        budget = llm::left_after(budget, &llm::Calls::read(other)?.all());
    }
    Ok(budget)
}

/// The settings, with this module's part in the place of the whole replayed run.
pub fn with_own_replies(settings: &Settings, work: Work) -> Result<Settings> {
    let mut share = settings.clone();
    let Some(replay) = &settings.replay else { return Ok(share) };
    let run = RunFolder::open(replay)?;
    let meta: Meta = run.read(store::META)?;
    let part = meta.judged_parts(&run).into_iter().find(|(module, _)| *module == work.part.module);
    if part.is_some() || settings.asks_beyond_replay() {
        share.replay = part.map(|(_, part)| part.path().to_owned());
    // The one module of a run may have another name here.
    } else if meta.layout.is_some() {
        refuse!(
            "{} has no replies for {}. Replay the modules in its meta.json.",
            replay.display(),
            work.part.module
        );
    }
    Ok(share)
}
