//! Whole runs of rounds against the fakes: how they end, what is admitted, and what is paid.

use super::Pause;
use crate::harden::fakes::FakeRun;
use crate::harden::generate::search::Searched;
use crate::store::{Ending, Oracle, Outcome, RoundStatus};

#[track_caller]
fn ending(run: &mut FakeRun, tester: &[&str], critic: &[&str]) -> Ending {
    match run.play(tester, critic).unwrap() {
        Pause::Ended(ending) => ending,
        Pause::Waiting(_) | Pause::Adversary(_) => Ending::Waiting,
    }
}

fn kills(run: &FakeRun) -> Vec<usize> {
    run.state.rounds.iter().map(|round| round.kills.len()).collect()
}

fn outcomes(run: &FakeRun) -> Vec<(&str, Outcome)> {
    let mut outcomes =
        Vec::from_iter(run.state.tests.iter().map(|test| (test.candidate.name(), test.outcome)));
    outcomes.sort_by_key(|(name, _)| *name);
    outcomes
}

fn spent(run: &FakeRun) -> f64 {
    run.state.rounds.iter().flat_map(|round| round.cost_usd).sum()
}

#[test]
fn a_run_is_clean_as_soon_as_no_survivor_is_left() {
    let mut run = FakeRun::new().unwrap();
    assert_eq!(ending(&mut run, &["kills_0"], &["kills_1_2", "never_asked"]), Ending::Clean);
    assert_eq!(kills(&run), [1, 2]);
}

#[test]
fn a_run_is_dry_after_two_rounds_in_a_row_without_a_kill() {
    let mut run = FakeRun::new().unwrap();
    assert_eq!(
        ending(&mut run, &["kills_0"], &["idle", "kills_1", "again_1", "idle_too", "kills_2"]),
        Ending::Dry
    );
    assert_eq!(kills(&run), [1, 0, 1, 0, 0]);
}

#[test]
fn a_run_ends_at_the_cap_and_a_round_with_no_valid_test_counts() {
    let mut run = FakeRun::new().unwrap();
    run.settings.limits.rounds = 2;
    assert_eq!(ending(&mut run, &["kills_0"], &["kills_1", "wrong_2", "kills_2"]), Ending::Cap);
    assert_eq!((kills(&run), run.state.rounds[2].status), (vec![1, 1, 0], RoundStatus::Rejected));
}

#[test]
fn only_a_valid_test_from_the_critic_shows_that_it_tried() {
    for (critic, tried) in [("\nProse.", 0), ("wrong", 0), ("idle", 2), ("kills_0", 2)] {
        let mut run = FakeRun::new().unwrap();
        assert_eq!(ending(&mut run, &["kills_0"], &[critic, critic]), Ending::Dry);
        assert_eq!(run.state.tried_by_critic.len(), tried, "{critic}");
    }
}

#[test]
fn an_accepted_survivor_is_no_reason_to_keep_a_test_or_to_go_on() {
    let mut run = FakeRun::new().unwrap();
    run.settings.accepted.insert(run.state.ids[2].clone(), "equivalent".to_owned());
    assert_eq!(ending(&mut run, &["kills_0_1 kills_2"], &[]), Ending::Clean);
    assert_eq!(outcomes(&run), [("kills_0_1", Outcome::Kept), ("kills_2", Outcome::Redundant)]);
}

#[test]
fn only_a_steady_test_that_adds_a_kill_is_kept() {
    let expected = [
        ("also_0", Outcome::Redundant),
        ("broken_2", Outcome::Uncompilable),
        ("flaky_2", Outcome::Flaky),
        ("hangs_2", Outcome::FailsOnOriginal),
        ("kills_0_1", Outcome::Kept),
        ("rude_2", Outcome::Flaky),
        ("snoops_2", Outcome::Forbidden),
        ("wrong_2", Outcome::FailsOnOriginal),
    ];
    let mut run = FakeRun::new().unwrap();
    run.settings.limits.rounds = 0;
    assert_eq!(ending(&mut run, &[&expected.map(|(name, _)| name).join(" "), ""], &[]), Ending::Oneshot);
    assert_eq!(outcomes(&run), expected);
    assert_eq!((run.state.survivors(), run.state.bugs.len()), (vec![2], 2));
}

#[test]
fn a_later_test_replaces_those_that_it_outdoes() {
    let mut run = FakeRun::new().unwrap();
    assert_eq!(ending(&mut run, &["kills_0"], &["kills_0_1_2"]), Ending::Clean);
    assert_eq!(outcomes(&run), [("kills_0", Outcome::Redundant), ("kills_0_1_2", Outcome::Kept)]);
}

#[test]
fn no_budget_is_overspent_and_a_larger_one_goes_on_from_there() {
    let mut unlimited = FakeRun::new().unwrap();
    assert_eq!(ending(&mut unlimited, &["kills_0"], &["kills_1", "kills_2"]), Ending::Clean);
    let one_call = unlimited.state.rounds[0].cost_usd.unwrap();
    for (budget, rounds) in [(0.01, 0), (one_call / 2.0, 1), (one_call + 0.01, 1), (one_call * 1.5, 2)] {
        let mut run = FakeRun::new().unwrap();
        run.settings.budget = Some(budget);
        assert_eq!(ending(&mut run, &["kills_0"], &["kills_1", "kills_2"]), Ending::Budget, "{budget}");
        assert_eq!((kills(&run).len(), spent(&run) <= budget), (rounds, true), "{budget}");

        run.settings.budget = Some(one_call * 10.0);
        let critic = &["kills_1", "kills_2"][rounds.saturating_sub(1)..];
        assert_eq!((ending(&mut run, &["kills_0"], critic), kills(&run)), (Ending::Clean, vec![1; 3]));
    }
}

#[test]
fn an_empty_reply_that_the_budget_cut_is_paid_for_and_asked_for_again_with_more_money() {
    let mut run = FakeRun::new().unwrap();
    run.settings.budget = Some(10.0);
    assert_eq!(ending(&mut run, &["CUT"], &[]), Ending::Budget);
    assert_eq!((run.state.rounds[0].status, spent(&run).round()), (RoundStatus::Aborted, 10.0));
    run.settings.budget = Some(100.0);
    assert_eq!(ending(&mut run, &["kills_0_1_2"], &[]), Ending::Clean);
}

#[test]
fn a_server_that_ignores_the_cap_stops_a_run_with_a_budget() {
    let mut run = FakeRun::new().unwrap();
    run.settings.budget = Some(1000.0);
    let outcome = run.play(&["ENDLESS"], &["kills_0_1_2"]);
    assert!(outcome.is_err_and(|error| error.to_string().contains("--budget cannot be kept")));
    let resumed = run.play(&[], &["kills_0_1_2"]);
    assert!(resumed.is_err_and(|error| error.to_string().contains("Start a new one with `--replay RUN`")));
    assert_eq!(ending(&mut FakeRun::new().unwrap(), &["ENDLESS"], &["kills_0_1_2"]), Ending::Clean);
}

#[test]
fn silence_is_a_failure_until_a_reply_has_had_text_and_then_no_dry_round() {
    let mut run = FakeRun::new().unwrap();
    run.settings.limits.dry_rounds = 1;
    assert!(run.play(&["SILENT"], &[]).is_err_and(|error| error.to_string().contains("reply is empty")));
    assert_eq!(ending(&mut run, &["kills_0"], &["SILENT", "kills_1_2"]), Ending::Clean);
    assert_eq!(run.state.rounds[2].status, RoundStatus::Refused);
}

#[test]
fn a_prompt_that_failed_twice_is_bought_again_only_with_a_higher_cap() {
    for (url, failure, expected) in [
        ("https://model.invalid", "CUT", Ending::Cap),
        ("https://model.invalid", "SILENT", Ending::Cap),
        ("http://localhost", "CUT", Ending::Clean),
    ] {
        let mut run = FakeRun::new().unwrap();
        run.settings.critic.role.url = Some(url.to_owned());
        assert_eq!(ending(&mut run, &["kills_0"], &[failure, failure, "kills_1_2"]), expected, "{url}");
    }
}

#[test]
fn an_outage_keeps_what_was_earned_and_nothing_is_asked_twice() {
    let mut run = FakeRun::new().unwrap();
    assert!(run.play(&["kills_0"], &[]).is_err_and(|error| error.to_string().contains("an outage")));
    assert_eq!((run.state.survivors(), run.state.rounds[1].status), (vec![1, 2], RoundStatus::Aborted));
    assert_eq!((ending(&mut run, &[], &["kills_1_2"]), kills(&run)), (Ending::Clean, vec![1, 0, 2]));
}

#[test]
fn the_critics_tidied_tests_are_kept_only_if_they_all_pass_and_kill_the_same() {
    for (tidied, kept) in [
        ("neat_0_1_2", vec!["neat_0_1_2"]),
        ("neat_0_1", vec!["raw_0_1", "raw_2"]),
        ("neat_0_1_2 wrong", vec!["raw_0_1", "raw_2"]),
        ("", vec!["raw_0_1", "raw_2"]),
    ] {
        let mut run = FakeRun::new().unwrap();
        assert_eq!(ending(&mut run, &["raw_0_1 raw_2 spare_2"], &[]), Ending::Clean);
        run.state.tests.iter_mut().for_each(|test| test.oracle = Oracle::Pinned);
        run.settings.tidies = true;
        // It is asked once.
        for _ in 0..2 {
            assert_eq!(ending(&mut run, &[], &[tidied]), Ending::Clean);
            assert_eq!(Vec::from_iter(run.state.kept().map(|test| test.name())), kept, "{tidied}");
            assert_eq!((kills(&run), run.state.bugs.len()), (vec![3, 0], 0));
        }
        assert!(run.state.kept_records().all(|test| test.oracle == Oracle::Pinned));
    }
}

#[test]
fn a_short_patch_of_a_model_is_not_tidied_and_no_patch_beyond_the_budget() {
    let mut run = FakeRun::new().unwrap();
    run.settings.tidies = true;
    assert_eq!((ending(&mut run, &["kills_0_1_2"], &["never_asked"]), kills(&run)), (Ending::Clean, vec![3]));
    run.state.tests[0].oracle = Oracle::Pinned;
    run.settings.budget = Some(spent(&run));
    assert_eq!((ending(&mut run, &[], &["never_asked"]), kills(&run)), (Ending::Clean, vec![3]));
}

#[test]
fn a_critic_that_explains_every_survivor_is_not_asked_again_unless_a_witness_overrules_it() {
    for (has_witness, rounds) in [(false, vec![1, 0]), (true, vec![1, 0, 1])] {
        let mut run = FakeRun::new().unwrap();
        let [_, second, third] = [0, 1, 2].map(|place| run.state.ids[place].clone());
        let witnesses = has_witness.then(|| (second.clone(), "f(1)".to_owned())).into_iter().collect();
        run.state.searched = Some(Searched { witnesses, ..Searched::default() });
        let reply =
            format!("\nEQUIVALENT {second}: it is never 0\nDECLINED {third}: only a log line differs");
        assert_eq!(ending(&mut run, &["kills_0"], &[&reply, "kills_1", "never_asked"]), Ending::Dry);
        assert_eq!((kills(&run), run.state.opinion(&second).is_some()), (rounds, !has_witness));
    }
}
