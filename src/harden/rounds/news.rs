//! What the user is told after a round.

use std::collections::BTreeSet;

use crate::harden::State;
use crate::mutate::MutantId;
use crate::store::{RoleName, Round, RoundStatus};
use crate::text;

/// `state` is what the round has left. No test was sought for the `settled` survivors, so they count only if one killed them.
pub fn of(round: &Round, state: &State, settled: &BTreeSet<MutantId>, module: &str) -> String {
    let writer = match round.role {
        RoleName::Search => "the search".to_owned(),
        RoleName::Tester => "the Tester".to_owned(),
        _ => format!("the Critic, in round {},", round.round),
    };
    let sought = round.survivors_before.iter().filter(|id| !settled.contains(id) || round.kills.contains(id));
    let survivors = text::count(sought.count(), "survivor");
    let mut words = format!("{module}: tests by {writer} kill {} of {survivors}", round.kills.len());
    if !state.defects.is_empty() {
        let alive = state.survivors().into_iter().filter(|index| *index >= state.first_defect()).count();
        let killed = round.defect_kills.len();
        words += &format!(", and {killed} of the Adversary's {}", killed + alive);
    }
    words
        + match round.status {
            RoundStatus::Ok => "",
            RoundStatus::Truncated => "; a reply was cut short",
            RoundStatus::Refused => "; the model refused, or said nothing",
            RoundStatus::Rejected => "; no test was valid",
            RoundStatus::Aborted => "; the round did not finish",
        }
}
