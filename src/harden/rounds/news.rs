//! What the user is told after a round.

use crate::harden::State;
use crate::store::{RoleName, Round, RoundStatus};
use crate::text;

/// `state` is what the round has left.
pub fn of(round: &Round, state: &State, module: &str) -> String {
    let writer = match round.role {
        RoleName::Search => "the search".to_owned(),
        RoleName::Tester => "the Tester".to_owned(),
        _ => format!("the Critic, in round {},", round.round),
    };
    let survivors = text::count(round.survivors_before.len(), "survivor");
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
