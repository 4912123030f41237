//! Proves the kept tests as they will be handed over: together, formatted, under plain `cargo test`.

use anyhow::Result;

use super::draft::polished;
use super::mend::Warnings;
use super::piece::Candidate;
use super::rustfmt::Formatter;
use super::state::State;
use super::steady::first_bad;
use super::{Lab, select};
use crate::error::refuse;
use crate::mutant::MutantId;
use crate::receipt::{Outcome, TestReport};
use crate::referee::{Addition, Suite};

pub enum Offer {
    Patch {
        addition: Addition,
        confirmed: Vec<MutantId>,
    },
    NoTests,
    /// A test was thrown out, so the state has other kills and survivors now.
    Withdrawn,
}

/// Why some tests cannot be handed over.
struct Flaw {
    outcome: Outcome,
    reason: String,
}

impl Lab<'_> {
    pub fn offer(&self, state: &mut State) -> Result<Offer> {
        let tests: Vec<_> = state.kept().cloned().collect();
        if tests.is_empty() {
            return Ok(Offer::NoTests);
        }
        let Flaw { outcome, reason } = match self.prove(&tests)? {
            Ok((addition, names)) => {
                let confirmed = self.confirm(state, &addition, &names)?;
                return Ok(Offer::Patch { addition, confirmed });
            }
            Err(flaw) => flaw,
        };
        let Some(culprit) = first_bad(&tests, |some| Ok(self.prove(some)?.is_ok()))? else {
            refuse!("plain `cargo test` now fails with no new test, so no patch is offered:\n{reason}");
        };
        for test in state.tests.iter_mut().filter(|test| test.candidate == tests[culprit]) {
            let reason = reason.trim().to_owned();
            self.progress.note(&format!("{} is thrown out: {reason}", test.candidate.name()));
            test.throw_out(outcome, reason);
        }
        select::select(state, &self.settings.accepted);
        Ok(Offer::Withdrawn)
    }

    /// The addition and the full names of its tests, or what went wrong with it.
    fn prove(&self, tests: &[Candidate]) -> Result<Result<(Addition, Vec<String>), Flaw>> {
        let mut tests = tests.to_vec();
        let (compiled, broken) = self.mend(&mut tests, 0, Warnings::Mend)?;
        if let Some(broken) = broken.into_iter().next() {
            let reason = format!("{}: {}", TestReport::CLASHES, broken.errors);
            return Ok(Err(Flaw { outcome: Outcome::Uncompilable, reason }));
        }
        let (names, formatter) = (compiled.names_of(&tests)?, Formatter::new(self.referee, &self.place));
        let flaky = |reason| Flaw { outcome: Outcome::Flaky, reason };
        if let Some(failure) = self.failures_beside_old(&names, &compiled)? {
            return Ok(Err(flaky(failure)));
        }
        let mut addition = polished(&self.place, &tests, &formatter);
        if let Some(gate) = self.feature_gate()
            && !self.referee.passes_with_default_features(&self.new_tests(&addition), &names)?
        {
            let pieces = tests.iter_mut().flat_map(|test| test.support.iter_mut().chain([&mut test.test]));
            pieces.for_each(|piece| piece.code.insert_str(0, &gate));
            addition = polished(&self.place, &tests, &formatter);
        }
        let failure = self
            .referee
            .check_patched(&self.new_tests(&addition), &names)?
            .map(|failure| flaky(format!("plain `cargo test` fails with it: {}", failure.trim())));
        Ok(failure.map_or(Ok((addition, names.into_iter().map(str::to_owned).collect())), Err))
    }

    /// An attribute that holds with this run's features and not with the default ones, if they differ.
    fn feature_gate(&self) -> Option<String> {
        let scope = self.referee.scope;
        let (chosen, default) = (scope.features(&scope.suite), scope.features(&Suite::default()));
        let on = chosen.difference(&default).map(|name| format!("feature = {name:?}"));
        let off = default.difference(&chosen).map(|name| format!("not(feature = {name:?})"));
        match on.chain(off).collect::<Vec<_>>().as_slice() {
            [] => None,
            [only] => Some(format!("#[cfg({only})]\n")),
            several => Some(format!("#[cfg(all({}))]\n", several.join(", "))),
        }
    }
}
