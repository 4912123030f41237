//! Turns one module's survivors into a patch of proven tests.
//!
//! The `rounds` ask for candidates (`generate`), try them out (`admit`) and choose among them. `patch` lays
//! tests out in a file, and `offer` proves the result under plain `cargo test`. Between rounds, an `adversary` may add mutants.

pub mod admit;
mod adversary;
#[cfg(test)]
mod fakes;
pub mod generate;
mod merge_shards;
mod offer;
pub mod patch;
mod result;
pub mod rounds;
mod settings;
mod state;
mod workbench;

use std::borrow::Cow;

pub use admit::canary;
use adversary::Adversary;
use anyhow::Result;
use generate::model::ModelSource;
use generate::prompt::Prompts;
pub use generate::prompt::templates::{hashes as prompt_hashes, overrides as prompt_overrides};
use generate::search::SearchSource;
use generate::tidy::TidySource;
pub use merge_shards::merge_shards;
use offer::Offer;
pub use offer::again::{Fate, refit};
pub use offer::combine::combine;
pub use offer::stored::{StoredPatch, diff, diff_of_texts, require_patch};
pub use patch::place::Choice;
use patch::place::Place;
use result::Conclusion;
pub use result::{broke_off, test_report};
pub use rounds::held_out::HoldOut;
use rounds::order::Limits;
use rounds::{Pause, Rounds};
pub use settings::Settings;
pub use state::{Saved, State};
pub use workbench::{Elsewhere, Workbench};

use crate::error::refuse;
use crate::judge::Engine;
use crate::judge::new_tests::TestTrials;
use crate::llm::Client;
use crate::mutate::MutantSet;
use crate::mutate::switch::{Widths, first_widths};
use crate::runner::Testbed;
use crate::store::{self, Ending, Report, RunFolder};

/// One module's part in a run.
#[derive(Clone, Copy)]
pub struct Hardening<'a> {
    pub set: &'a MutantSet,
    pub widths: &'a Widths,
    /// The module's number in the set.
    pub module: usize,
    pub elsewhere: &'a Elsewhere,
    pub settings: &'a Settings,
    pub folder: &'a RunFolder,
}

impl<'a> Hardening<'a> {
    /// Plays the rounds that `state` has yet to play, and makes the patch. An error means that no reply was asked for.
    pub fn run(self, testbed: &mut Testbed, mut state: State) -> Result<Report> {
        let Self { settings, folder, .. } = self;
        let (mut set, mut widths) = self.with_defects(&state)?;
        let place = Hardening { set: &set, ..self }.place(&state)?;
        let client = Client::open(settings.connect()?, folder, testbed.progress)?;
        // An earlier process may have left one, of tests that are no longer all kept.
        let _ = std::fs::remove_file(folder.file(store::PATCH));
        let mut conclusion = Conclusion::new(Ending::Scored);
        let mut play = || -> Result<()> {
            loop {
                let run = Hardening { set: &set, widths: &widths, ..self };
                let Some(round) = run.write_tests(testbed, &client, &place, &mut state, &mut conclusion)?
                else {
                    return Ok(());
                };
                let prompts = Prompts::new(&set.modules[self.module], &place, settings)?;
                let pause = Adversary { run, client: &client, prompts }.play(testbed, &mut state, round);
                (set, widths) = self.with_defects(&state)?;
                match pause.transpose() {
                    Some(Ok(Pause::Ended(Ending::Budget))) => conclusion.is_adversary_over_budget = true,
                    Some(pause) => conclusion.take(pause)?,
                    None => {}
                }
            }
        };
        if let Err(error) = play() {
            conclusion.abort(error);
            conclusion.is_proven = false;
        }
        Ok(result::of_rounds(Hardening { set: &set, ..self }, &place, &state, conclusion, &client.calls()))
    }

    /// The run's mutants with the defects that the Adversary has written for this module.
    fn with_defects(self, state: &State) -> Result<(Cow<'a, MutantSet>, Cow<'a, Widths>)> {
        let (mut set, mut widths) = (Cow::Borrowed(self.set), Cow::Borrowed(self.widths));
        if !state.defects.is_empty() {
            set.to_mut().modules[self.module].add_defects(&state.defects)?;
            let defects = set.refs_in(self.module).skip(state.first_defect());
            widths.to_mut().extend(first_widths(&set, defects.filter(|_| state.engine == Engine::Auto)));
        }
        Ok((set, widths))
    }

    /// Plays rounds up to the patch, or up to a round of the Adversary's, whose number it then returns.
    fn write_tests(
        self,
        testbed: &'a Testbed,
        client: &Client,
        place: &Place,
        state: &mut State,
        conclusion: &mut Conclusion,
    ) -> Result<Option<u32>> {
        let Self { settings, folder, .. } = self;
        let trials = self.trials(testbed, place);
        let bench = self.workbench(&trials, place.clone(), state);
        let prompts = Prompts::new(bench.module(), place, settings)?;
        let model = ModelSource { bench: &bench, client, prompts, witnesses: settings.witnesses };
        let search = SearchSource { bench: &bench, trials: &trials, effort: settings.effort };
        let witnesses = |state: &mut State, survivors: &[usize]| search.find_witnesses(state, survivors);
        let rounds = Rounds {
            bench: &bench,
            settings,
            limits: match conclusion.is_adversary_over_budget {
                true => Limits { adversary_rounds: 0, ..settings.limits },
                false => settings.limits,
            },
            folder,
            client,
            model: &model,
            search: &search,
            tidy: &TidySource(&model),
            witnesses: &witnesses,
        };
        loop {
            if !matches!(conclusion.ending, Ending::Aborted | Ending::Budget | Ending::Waiting) {
                match rounds.play(state) {
                    Ok(Pause::Adversary(round)) => return Ok(Some(round)),
                    pause => conclusion.take(pause)?,
                }
            }
            if conclusion.ending == Ending::Waiting {
                return Ok(None);
            } else if self.hand_over(&bench, &trials, state, conclusion)? {
                return rounds::try_on_held_out(&bench, state).map(|()| None);
            }
            state.save(settings, folder)?;
        }
    }

    fn place(self, state: &State) -> Result<Place> {
        let module = &self.set.modules[self.module];
        match patch::place::options(module, &self.settings.place)?.into_iter().nth(state.place) {
            Some(place) if state.ids == module.ids() => Ok(place),
            _ => refuse!(
                "this version of crucible plants other mutants than the one that began the run. Start a new run; `--tester replay --replay RUN` reuses the replies."
            ),
        }
    }

    fn trials(self, testbed: &'a Testbed, place: &Place) -> TestTrials<'a> {
        TestTrials {
            testbed,
            set: self.set,
            module: self.module,
            widths: self.widths,
            targets: place.targets.clone(),
        }
    }

    fn workbench(self, trials: &'a TestTrials, place: Place, state: &State) -> Workbench<'a> {
        Workbench {
            builder: trials,
            set: self.set,
            number: self.module,
            place,
            existing: state.existing_tests.clone(),
            other_survivors: self.elsewhere.survivors.clone(),
            settled: self.settings.accepted.keys().chain(&self.elsewhere.killed).cloned().collect(),
            progress: trials.testbed.progress,
            crate_code: Default::default(),
        }
    }

    /// Proves the kept tests and writes their patch. Returns false if one was thrown out instead.
    fn hand_over(
        self,
        bench: &Workbench,
        trials: &TestTrials,
        state: &mut State,
        conclusion: &mut Conclusion,
    ) -> Result<bool> {
        match offer::offer(bench, trials, state, self.settings.effort.seed, self.folder)? {
            Offer::Withdrawn => return Ok(false),
            Offer::NoTests => {}
            Offer::Patch { addition, confirmed } => {
                let diff = diff(&addition, bench.place.original.is_none());
                conclusion.confirmed = confirmed;
                conclusion.patch = Some(
                    self.folder
                        .write(store::ADDITION, &addition)
                        .and_then(|()| self.folder.write_text(store::PATCH, &diff)),
                );
            }
        }
        Ok(true)
    }
}
