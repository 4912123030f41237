//! Holds a sample of the new kills against a real patch and plain `cargo test`.

use anyhow::{Result, bail};

use super::Lab;
use super::state::{State, TestRecord};
use crate::error::Void;
use crate::mutant::MutantId;
use crate::receipt::Oracle;
use crate::referee::{Addition, Status};
use crate::text;

/// Each costs a build. A model's tests get more, since each may cheat in a way of its own.
const MOST: [(Oracle, usize); 2] = [(Oracle::Stated, 8), (Oracle::Pinned, 2)];

impl Lab<'_> {
    /// Gives the mutants that were confirmed. `names` are the full names of the kept tests, in order.
    pub fn confirm(&self, state: &State, patch: &Addition, names: &[String]) -> Result<Vec<MutantId>> {
        let sample = self.sample(state, names);
        self.progress.stage("Confirming kills by real patch", Some(sample.len()));
        let mut confirmed = Vec::new();
        for (index, test) in sample {
            let (scope, verdict) =
                (self.referee.scope, self.referee.confirm(&self.new_tests(patch), test, index)?);
            if verdict.status.is_detected() {
                confirmed.push(state.ids[index].clone());
            } else if verdict.status != Status::Unjudged {
                bail!(Void(format!(
                    "{test} seemed to kill {}, but with a real patch {}. The test may cheat, or the mutant's behaviour be undefined.\n\
                     Start a new run with `--engine rebuild`; `--replay {}` reuses any replies.",
                    scope.mutants[index].name(&scope.source.path),
                    if verdict.status == Status::Unviable { "that does not compile" } else { "it passes" },
                    self.desk.folder().path().display()
                )));
            }
            self.progress.step();
        }
        Ok(confirmed)
    }

    /// One kill for each of some tests, drawn by the seed. A timeout is dear, and drawn only for want of others.
    fn sample<'n>(&self, state: &State, names: &'n [String]) -> Vec<(usize, &'n str)> {
        let draw = |test: &TestRecord| {
            let kills =
                (0..state.ids.len()).filter_map(|index| Some((*test.detects.get(&state.ids[index])?, index)));
            kills
                .map(|(status, index)| {
                    (
                        status,
                        text::sha256(format!("{} {}", self.settings.effort.seed, state.ids[index])),
                        index,
                    )
                })
                .min()
        };
        let mut drawn: Vec<_> = state
            .kept_records()
            .zip(names)
            .filter_map(|(test, name)| Some((draw(test)?, name.as_str(), test.oracle)))
            .collect();
        drawn.sort_by(|a, b| a.0.cmp(&b.0));
        let mut place = 0..;
        drawn.retain(|((status, ..), ..)| place.next() == Some(0) || *status == Status::Killed);
        let of_kind = |(kind, most)| drawn.iter().filter(move |(.., oracle)| *oracle == kind).take(most);
        MOST.into_iter().flat_map(of_kind).map(|((.., index), name, _)| (*index, *name)).collect()
    }
}
