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
    /// 0 for a run with no Adversary.
    #[serde(default)]
    pub adversary_rounds: u32,
    pub searches: Searches,
}

/// Whose place the search takes. It plays again only for new defects, since it would find the same.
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
    /// Candidate fixes, those that resisted this Critic before, and those that it has explained.
    pub spared: usize,
    /// Some to attack are defects that came after the last round of tests.
    pub has_new_defects: bool,
    /// All to attack are defects, which a model Tester is never shown, and it has not been paid yet.
    pub can_spare_tester: bool,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Play(RoleName, u32),
    End(Ending),
}

/// The Adversary goes first, and then takes turns with whoever writes tests.
pub fn next(limits: Limits, history: &[Round], left: Left) -> Step {
    let (attacks, for_tests): (Vec<_>, Vec<_>) =
        history.iter().partition(|round| round.role == RoleName::Adversary);
    let played = attacks.iter().filter(|round| round.status != RoundStatus::Aborted).count() as u32;
    let has_no_more = attacks.iter().any(|round| round.status == RoundStatus::Refused);
    let last = history.iter().rfind(|round| round.status != RoundStatus::Aborted);
    match next_for_tests(limits, &for_tests, left) {
        step if played >= limits.adversary_rounds || has_no_more => step,
        step @ Step::Play(..) if last.is_some_and(|round| round.role == RoleName::Adversary) => step,
        _ => Step::Play(RoleName::Adversary, played),
    }
}

fn next_for_tests(limits: Limits, history: &[&Round], left: Left) -> Step {
    let played: Vec<_> = history.iter().filter(|round| round.status != RoundStatus::Aborted).collect();
    let critic: Vec<_> = played.iter().filter(|round| round.role == RoleName::Critic).collect();
    // The kills of a round that was played twice may all be on its first line.
    let has_kills = |line: &Round| !line.kills.is_empty() || !line.defect_kills.is_empty();
    let has_killed = |number| history.iter().any(|line| line.round == number && has_kills(line));
    let since_last_kill = critic.iter().rev().take_while(|round| !has_killed(round.round));
    // A reply that was cut or withheld says nothing about what is left to find.
    let dry = since_last_kill
        .filter(|round| matches!(round.status, RoundStatus::Ok | RoundStatus::Rejected))
        .count();
    let has_searched = played.iter().any(|round| round.role == RoleName::Search);
    let search_is_last = matches!(limits.searches, Searches::AsCritic | Searches::Alone);
    let search_is_first = matches!(limits.searches, Searches::AsTester | Searches::Alone);
    let skips_tester = left.can_spare_tester && !search_is_first && limits.rounds != 0;
    if limits.rounds == 0 && !limits.has_tester {
        Step::End(Ending::Scored)
    } else if limits.rounds == 0 && !played.is_empty() {
        Step::End(Ending::Oneshot)
    } else if left.to_attack == 0 {
        Step::End(if left.spared == 0 { Ending::Clean } else { Ending::Dry })
    } else if limits.has_tester && played.is_empty() && !skips_tester {
        Step::Play(if search_is_first { RoleName::Search } else { RoleName::Tester }, 0)
    } else if search_is_last && (!has_searched || left.has_new_defects) {
        Step::Play(RoleName::Search, played.len() as u32)
    } else if search_is_last || (dry >= limits.dry_rounds as usize && !left.has_new_defects) {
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

    const LIMITS: Limits =
        Limits { has_tester: true, rounds: 3, dry_rounds: 2, adversary_rounds: 0, searches: Searches::Never };
    const SOME: Left = Left { to_attack: 1, spared: 0, has_new_defects: false, can_spare_tester: false };
    const NEW: Left = Left { has_new_defects: true, ..SOME };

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
    fn a_model_tester_is_not_paid_for_defects_that_a_critic_will_see() {
        let first = |limits| next(limits, &[], Left { can_spare_tester: true, ..NEW });
        assert_eq!(next(LIMITS, &[], NEW), Step::Play(RoleName::Tester, 0));
        assert_eq!(first(Limits { rounds: 1, ..LIMITS }), Step::Play(RoleName::Critic, 1));
        assert_eq!(first(Limits { rounds: 0, ..LIMITS }), Step::Play(RoleName::Tester, 0));
        for searches in [Searches::AsTester, Searches::AsCritic, Searches::Alone] {
            assert_eq!(first(Limits { searches, ..LIMITS }), Step::Play(RoleName::Search, 0), "{searches:?}");
        }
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
    fn the_adversary_takes_turns_with_the_others_until_it_has_no_more() {
        use RoleName::{Adversary, Critic, Tester};
        let none = Left { to_attack: 0, ..SOME };
        let cases = [
            (vec![], SOME, Step::Play(Adversary, 0)),
            (vec![(Adversary, Aborted)], SOME, Step::Play(Adversary, 0)),
            (vec![(Adversary, Ok)], SOME, Step::Play(Tester, 0)),
            (vec![(Adversary, Ok), (Tester, Aborted)], SOME, Step::Play(Tester, 0)),
            (vec![(Adversary, Ok)], none, Step::Play(Adversary, 1)),
            (vec![(Adversary, Rejected), (Tester, Ok)], SOME, Step::Play(Adversary, 1)),
            (vec![(Adversary, Refused), (Tester, Ok)], SOME, Step::Play(Critic, 1)),
            (vec![(Adversary, Ok), (Tester, Ok), (Adversary, Ok)], SOME, Step::Play(Critic, 1)),
            (vec![(Adversary, Ok), (Adversary, Ok)], none, Step::End(Ending::Clean)),
        ];
        for (played, left, expected) in cases {
            let history = Vec::from_iter(
                played.iter().map(|&(role, status)| Round { role, ..samples::round(0, status, "") }),
            );
            assert_eq!(
                next(Limits { adversary_rounds: 2, ..LIMITS }, &history, left),
                expected,
                "{played:?}"
            );
        }
    }

    #[test]
    fn new_defects_are_attacked_even_after_dry_rounds_and_a_kill_of_one_is_not_dry() {
        let mut history = after(&[(Ok, 0), (Ok, 0)]);
        assert_eq!(next(LIMITS, &history, NEW), Step::Play(RoleName::Critic, 3));
        history[2].defect_kills = samples::ids("a");
        assert_eq!(next(LIMITS, &history, SOME), Step::Play(RoleName::Critic, 3));

        let searched = [Round { role: RoleName::Search, ..samples::round(0, Ok, "") }];
        let alone = Limits { searches: Searches::Alone, ..LIMITS };
        assert_eq!(next(alone, &searched, NEW), Step::Play(RoleName::Search, 1));
    }

    #[test]
    fn with_nobody_to_write_tests_a_run_only_scores() {
        assert_eq!(
            next(Limits { has_tester: false, rounds: 0, ..LIMITS }, &[], SOME),
            Step::End(Ending::Scored)
        );
        assert_eq!(next(Limits { rounds: 0, ..LIMITS }, &[], SOME), Step::Play(RoleName::Tester, 0));
    }

    #[test]
    fn a_suspected_bug_is_not_clean() {
        assert_eq!(
            next(LIMITS, &after(&[]), Left { to_attack: 0, spared: 1, ..SOME }),
            Step::End(Ending::Dry)
        );
    }

    #[test]
    fn stored_limits_stay_whole() {
        let mut stored =
            serde_json::json!({"has_tester": true, "rounds": 3, "dry_rounds": 2, "searches": "as_critic"});
        assert_eq!(serde_json::from_value::<Limits>(stored.clone()).unwrap().adversary_rounds, 0);
        stored["adversary_rounds"] = 2.into();
        samples::assert_stays_whole::<Limits>(stored);
    }
}
