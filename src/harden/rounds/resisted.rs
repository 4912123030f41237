//! Survivors that a model has failed on, and is not asked about again while their code stays the same.

use std::collections::BTreeSet;

use crate::harden::{Settings, State};
use crate::mutate::{Module, Mutant};
use crate::store::{Ending, Outcome, Resisted, RoleName, RoundStatus};
use crate::text;

/// The indices of the mutants that resisted this Critic in the run that this one is compared with.
pub fn in_earlier_run(settings: &Settings, module: &Module) -> BTreeSet<usize> {
    let critic = settings.critic.role.identity();
    let has_resisted = |index: &usize| {
        earlier_record(settings, module, &module.mutants[*index])
            .is_some_and(|record| Some(&record.critic) == critic.as_ref())
    };
    (0..module.mutants.len()).filter(has_resisted).collect()
}

/// After a Critic's round on these `targets`. `repeated` are the fingerprints of earlier tests that it wrote again.
pub fn note_tried(state: &mut State, round: u32, targets: &[usize], repeated: &BTreeSet<String>) {
    let reached: BTreeSet<_> = (state.tests.iter())
        .filter(|test| matches!(test.outcome, Outcome::Kept | Outcome::Redundant))
        .filter(|test| test.round == round || repeated.contains(&test.candidate.test.fingerprint()))
        .flat_map(|test| &test.reaches)
        .collect();
    let shown = targets.iter().map(|index| &state.ids[*index]);
    state.tried_by_critic.extend(shown.filter(|id| reached.contains(id)).cloned());
}

/// A record or none for each mutant. A run that the budget or a failure cut short has not shown what the model can do.
pub fn after_rounds(
    settings: &Settings,
    module: &Module,
    state: &State,
    ending: Ending,
) -> Vec<Option<Resisted>> {
    let needed =
        if matches!(ending, Ending::Dry | Ending::Cap) { 1 } else { settings.limits.dry_rounds as usize };
    let attacks: Vec<BTreeSet<_>> = (state.rounds.iter())
        .filter(|round| {
            round.role == RoleName::Critic && matches!(round.status, RoundStatus::Ok | RoundStatus::Rejected)
        })
        .filter(|round| !round.is_tidying())
        .map(|round| round.survivors_after.iter().collect())
        .collect();
    let fixes = state.candidate_fixes();
    let record = |(mutant, verdict): (&Mutant, &crate::judge::Verdict)| {
        let lived_through = attacks.iter().filter(|survivors| survivors.contains(&mutant.id)).count();
        // A reply that does not compile, or is about other code, says nothing of this mutant.
        let was_tried = state.is_explained(&mutant.id) || state.tried_by_critic.contains(&mutant.id);
        let critic = settings
            .critic
            .role
            .identity()
            // A reply from an earlier run may have been written for other code.
            .filter(|_| !settings.asks_beyond_replay())
            .filter(|_| was_tried && lived_through >= needed && !fixes.contains(&mutant.id));
        (critic.map(|critic| Resisted { critic, code_sha256: code_sha256(module, mutant) }))
            .or(earlier_record(settings, module, mutant).cloned())
            .filter(|_| verdict.status.is_survivor() && !settings.accepted.contains_key(&mutant.id))
    };
    module.mutants.iter().zip(&state.baseline).map(record).collect()
}

/// Returns None if the mutant's function has changed since.
fn earlier_record<'s>(settings: &'s Settings, module: &Module, mutant: &Mutant) -> Option<&'s Resisted> {
    let record = settings.gates.earlier.as_ref()?.resisted.get(&mutant.id)?;
    (record.code_sha256 == code_sha256(module, mutant)).then_some(record)
}

fn code_sha256(module: &Module, mutant: &Mutant) -> String {
    text::sha256(text::one_line(&module.source.text[mutant.item.span.clone()], usize::MAX))
}
