//! Survivors that a model has failed on, and is not asked about again while their code stays the same.

use std::collections::BTreeSet;

use super::Run;
use crate::mutant::Mutant;
use crate::receipt::{Ending, Report, Resisted, RoleName, RoundStatus};
use crate::text;

impl Run<'_> {
    /// Those that resisted this Critic in the run that this one is compared with.
    pub(super) fn resisted_before(&self) -> BTreeSet<usize> {
        let critic = self.settings.critic.role.identity();
        let has_resisted = |index: &usize| {
            self.record_of(&self.scope.mutants[*index])
                .is_some_and(|record| Some(&record.critic) == critic.as_ref())
        };
        (0..self.scope.mutants.len()).filter(has_resisted).collect()
    }

    /// The earlier run's, if it still holds.
    fn record_of(&self, mutant: &Mutant) -> Option<&Resisted> {
        let record = self.settings.gates.earlier.as_ref()?.resisted.get(&mutant.id)?;
        (record.code_sha256 == self.code_sha256(mutant)).then_some(record)
    }

    fn code_sha256(&self, mutant: &Mutant) -> String {
        text::sha256(text::one_line(&self.scope.source.text[mutant.item.span.clone()], usize::MAX))
    }

    /// A run that the budget or a failure cut short has not shown what the model can do.
    pub(super) fn mark_resisted(&self, report: &mut Report) {
        let needed = match report.verdict {
            Ending::Dry | Ending::Cap => 1,
            _ => self.settings.limits.dry_rounds as usize,
        };
        let attacks: Vec<BTreeSet<_>> = (report.rounds.iter())
            .filter(|round| {
                round.role == RoleName::Critic
                    && matches!(round.status, RoundStatus::Ok | RoundStatus::Rejected)
            })
            .map(|round| round.survivors_after.iter().collect())
            .collect();
        let survivors =
            report.mutants.iter_mut().zip(&self.scope.mutants).filter(|(entry, _)| entry.is_open());
        for (entry, mutant) in survivors {
            let lived_through = attacks.iter().filter(|survivors| survivors.contains(&entry.id)).count();
            let critic = self
                .settings
                .critic
                .role
                .identity()
                .filter(|_| lived_through >= needed && !entry.candidate_fix);
            entry.resisted = critic
                .map(|critic| Resisted { critic, code_sha256: self.code_sha256(mutant) })
                .or(self.record_of(mutant).cloned());
        }
    }
}
