//! Decides from the rounds so far what comes next. It does nothing itself.

use serde::{Deserialize, Serialize};

use crate::store::{Ending, RoleName, Round, RoundStatus};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub has_tester: bool,
    /// The most Critic rounds; 0 for a run with no Critic.
    pub rounds: u32,
    /// This many Critic rounds in a row without a kill end the run.
    pub dry_rounds: u32,
    pub searches: Searches,
}

/// Whose place the search takes. It plays once, since a second time would find the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Searches {
    #[default]
    Never,
    AsTester,
    AsCritic,
    Alone,
}

/// The survivors that no person has accepted.
#[derive(Clone, Copy)]
pub struct Left {
    pub to_attack: usize,
    /// Candidate fixes, and those that resisted this Critic before.
    pub spared: usize,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Play(RoleName, u32),
    End(Ending),
}

pub fn next(limits: Limits, history: &[Round], left: Left) -> Step {
    let played: Vec<_> = history.iter().filter(|round| round.status != RoundStatus::Aborted).collect();
    let critic: Vec<_> = played.iter().filter(|round| round.role == RoleName::Critic).collect();
    // The kills of a round that was played twice may all be on its first line.
    let has_killed = |number| history.iter().any(|line| line.round == number && !line.kills.is_empty());
    let since_last_kill = critic.iter().rev().take_while(|round| !has_killed(round.round));
    // A reply that was cut or withheld says nothing about what is left to find.
    let dry = since_last_kill
        .filter(|round| matches!(round.status, RoundStatus::Ok | RoundStatus::Rejected))
        .count();
    let has_searched = played.iter().any(|round| round.role == RoleName::Search);
    let search_is_last = matches!(limits.searches, Searches::AsCritic | Searches::Alone);
    if limits.rounds == 0 && !played.is_empty() {
        Step::End(Ending::Oneshot)
    } else if left.to_attack == 0 {
        Step::End(if left.spared == 0 { Ending::Clean } else { Ending::Dry })
    } else if limits.has_tester && played.is_empty() {
        Step::Play(
            if matches!(limits.searches, Searches::AsTester | Searches::Alone) {
                RoleName::Search
            } else {
                RoleName::Tester
            },
            0,
        )
    } else if search_is_last && !has_searched {
        Step::Play(RoleName::Search, u32::from(limits.has_tester))
    } else if search_is_last || dry >= limits.dry_rounds as usize {
        Step::End(Ending::Dry)
    } else if critic.len() >= limits.rounds as usize {
        Step::End(Ending::Cap)
    } else {
        Step::Play(RoleName::Critic, critic.len() as u32 + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::RoundStatus::*;
    use crate::store::samples;

    const LIMITS: Limits = Limits { has_tester: true, rounds: 3, dry_rounds: 2, searches: Searches::Never };
    const SOME: Left = Left { to_attack: 1, spared: 0 };

    /// A Tester round that kills nothing, then Critic rounds with this status and number of kills.
    fn after(critic: &[(RoundStatus, usize)]) -> Vec<Round> {
        let round = |(index, &(status, kills))| samples::round(index as u32, status, &"a".repeat(kills));
        [(Ok, 0)].iter().chain(critic).enumerate().map(round).collect()
    }

    #[test]
    fn rounds_follow_from_the_history() {
        let cases = [
            (vec![], Step::Play(RoleName::Critic, 1)),
            (vec![(Ok, 0)], Step::Play(RoleName::Critic, 2)),
            (vec![(Ok, 0), (Rejected, 0)], Step::End(Ending::Dry)),
            (vec![(Ok, 1), (Ok, 0), (Ok, 0)], Step::End(Ending::Dry)),
            (vec![(Ok, 0), (Ok, 1), (Ok, 0)], Step::End(Ending::Cap)),
            (vec![(Truncated, 0), (Refused, 0), (Ok, 0)], Step::End(Ending::Cap)),
            (vec![(Ok, 0), (Truncated, 0), (Ok, 0)], Step::End(Ending::Dry)),
            (vec![(Ok, 0), (Aborted, 0), (Aborted, 0)], Step::Play(RoleName::Critic, 2)),
        ];
        for (critic, expected) in cases {
            assert_eq!(next(LIMITS, &after(&critic), SOME), expected, "{critic:?}");
        }
    }

    #[test]
    fn a_round_that_killed_before_it_was_cut_short_is_not_dry() {
        let history = [(0, Ok, ""), (1, Aborted, "a"), (1, Ok, ""), (2, Ok, "")]
            .map(|(round, status, kills)| samples::round(round, status, kills));
        assert_eq!(next(LIMITS, &history, SOME), Step::Play(RoleName::Critic, 3));
    }

    #[test]
    fn the_tester_goes_first_if_there_is_one_and_anything_to_do() {
        assert_eq!(next(LIMITS, &[], SOME), Step::Play(RoleName::Tester, 0));
        assert_eq!(next(Limits { has_tester: false, ..LIMITS }, &[], SOME), Step::Play(RoleName::Critic, 1));
        assert_eq!(next(LIMITS, &[], Left { to_attack: 0, ..SOME }), Step::End(Ending::Clean));
        assert_eq!(next(Limits { rounds: 0, ..LIMITS }, &after(&[]), SOME), Step::End(Ending::Oneshot));
    }

    #[test]
    fn the_search_plays_once_in_the_place_that_it_was_given() {
        let searched = |round| Round { round, role: RoleName::Search, ..after(&[]).remove(0) };
        let cases = [
            (Searches::Alone, vec![], Step::Play(RoleName::Search, 0)),
            (Searches::Alone, vec![searched(0)], Step::End(Ending::Dry)),
            (Searches::AsTester, vec![], Step::Play(RoleName::Search, 0)),
            (Searches::AsTester, vec![searched(0)], Step::Play(RoleName::Critic, 1)),
            (Searches::AsCritic, after(&[]), Step::Play(RoleName::Search, 1)),
            (Searches::AsCritic, [after(&[]), vec![searched(1)]].concat(), Step::End(Ending::Dry)),
        ];
        for (searches, history, expected) in cases {
            assert_eq!(next(Limits { searches, ..LIMITS }, &history, SOME), expected, "{searches:?}");
        }
    }

    #[test]
    fn a_suspected_bug_is_not_clean() {
        assert_eq!(next(LIMITS, &after(&[]), Left { to_attack: 0, spared: 1 }), Step::End(Ending::Dry));
    }

    #[test]
    fn stored_limits_stay_whole() {
        samples::assert_stays_whole::<Limits>(
            serde_json::json!({"has_tester": true, "rounds": 3, "dry_rounds": 2, "searches": "as_critic"}),
        );
    }
}
