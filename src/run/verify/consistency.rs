//! What can be told from a run's files alone: that they agree with each other.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::mutate::MutantId;
use crate::store::{FalseClaim, Outcome, RECEIPT, Report, Round, RunFolder, TestReport};
use crate::text;

pub fn check(folder: &RunFolder, report: &Report) -> Result<Vec<FalseClaim>> {
    let (mut found, mut rounds, mut before) = (Vec::new(), Vec::<Round>::new(), None);
    for (number, line) in (1..).zip(text::read_as_saved(&folder.file(RECEIPT))?.lines()) {
        let link = serde_json::from_str::<serde_json::Value>(line)
            .ok()
            .map(|line| line["prev_sha256"].as_str().map(str::to_owned));
        match serde_json::from_str(line) {
            Ok(round) if link.as_ref() == Some(&before) => rounds.push(round),
            round => {
                rounds.extend(round);
                found.push(FalseClaim::general(format!(
                    "the hash chain of {RECEIPT} breaks at line {number}"
                )));
            }
        }
        before = Some(text::sha256(line));
    }
    if rounds != report.rounds {
        found.push(FalseClaim::general(format!("{RECEIPT} and the result tell of different rounds")));
    }

    let recounted = report.clone().counted();
    let is_near = |a: Option<f64>, b: Option<f64>| a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() < 1e-9);
    if (&recounted.counts, &recounted.baseline_counts) != (&report.counts, &report.baseline_counts)
        || (&recounted.modules, &recounted.adversary) != (&report.modules, &report.adversary)
        || !is_near(recounted.score, report.score)
        || !is_near(recounted.baseline_score, report.baseline_score)
    {
        found.push(FalseClaim::general("its counts or scores are not those of its mutants"));
    }

    // A round's kill is lost again if its test is thrown out later. Where a run does not say which were,
    // any that does not compile may be one.
    let was_withdrawn = |test: &TestReport| {
        test.outcome == Outcome::Flaky
            || test.left_out.is_some()
            || test.withdrawn.unwrap_or(test.outcome == Outcome::Uncompilable)
    };
    let may_be_lost = |id: &MutantId, round: usize| {
        rounds[round + 1..]
            .iter()
            .any(|later| later.survivors_after.contains(id) && !later.survivors_before.contains(id))
            || report.tests.iter().any(was_withdrawn)
    };
    let by_id = BTreeMap::from_iter(report.mutants.iter().rev().map(|mutant| (&mutant.id, mutant)));
    let of_rounds =
        rounds.iter().enumerate().flat_map(|(at, round)| round.kills.iter().map(move |id| (id, Some(at))));
    for (id, round) in of_rounds.chain(report.tests.iter().flat_map(|test| &test.kills).map(|id| (id, None)))
    {
        match by_id.get(id) {
            Some(mutant) if mutant.status.is_detected() && !mutant.baseline_status.is_detected() => {}
            Some(mutant)
                if round.is_some_and(|round| mutant.notes.candidate_fix || may_be_lost(id, round)) => {}
            Some(mutant) => found.push(FalseClaim::about(
                mutant,
                "it is claimed for a round or a test, but is no new kill in the result",
            )),
            None => found.push(FalseClaim {
                mutant: Some(id.clone()),
                message: format!("{id} is claimed as a kill, but is no mutant of the run"),
            }),
        }
    }
    found.dedup();
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Status::*;
    use crate::store::samples::{hardened, ids, round, test};
    use crate::store::{AdversaryReport, RoundStatus};

    /// The complaints about a sound run, once its result and the text of its receipt have been changed.
    fn after(change: impl Fn(&mut Report), edit: impl Fn(String) -> String) -> Vec<String> {
        false_claims(change, edit).into_iter().map(|claim| claim.message).collect()
    }

    fn false_claims(change: impl Fn(&mut Report), edit: impl Fn(String) -> String) -> Vec<FalseClaim> {
        let mut report = hardened(&[(Survived, Killed), (Survived, Survived), (Killed, Killed)]);
        report.rounds = vec![round(0, RoundStatus::Ok, "a"), round(1, RoundStatus::Ok, "")];
        report.tests = vec![test(Outcome::Kept, "a")];
        change(&mut report);
        let workspace = tempfile::tempdir().unwrap();
        let folder =
            RunFolder::create(workspace.path(), None, "a", |folder| folder.write_receipt(&report.rounds))
                .unwrap();
        folder.write_text(RECEIPT, &edit(text::read_as_saved(&folder.file(RECEIPT)).unwrap())).unwrap();
        check(&folder, &report).unwrap()
    }

    #[test]
    fn an_edited_receipt_is_noticed() {
        let (breaks, differs) = (
            "the hash chain of receipt.jsonl breaks at line 2",
            "receipt.jsonl and the result tell of different rounds",
        );
        assert_eq!(after(|_| (), |text| text), [""; 0]);
        assert_eq!(after(|_| (), |text| text.replacen('{', "{ ", 1)), [breaks]);
        assert_eq!(after(|_| (), |text| text.replacen("tester", "critic", 1)), [breaks, differs]);
    }

    #[test]
    fn numbers_must_follow_from_the_mutants() {
        let changes: [fn(&mut Report); 7] = [
            |report| report.adversary = Some(AdversaryReport { score: Some(100.0), ..Default::default() }),
            |report| report.score = Some(66.7),
            |report| report.score = None,
            |report| report.baseline_score = Some(33.4),
            |report| report.counts = report.baseline_counts.clone(),
            |report| report.baseline_counts = report.counts.clone(),
            |report| report.modules = hardened(&[(Killed, Killed)]).each_module(),
        ];
        for change in changes {
            assert_eq!(after(change, |text| text), ["its counts or scores are not those of its mutants"]);
        }
    }

    #[test]
    fn a_claimed_kill_is_a_new_one_unless_it_was_lost_again() {
        let claims = |change: fn(&mut Report)| {
            let both = |report: &mut Report| {
                report.rounds[0].kills = ids("ab");
                change(report)
            };
            after(both, |text| text)
        };
        let no_kill =
            |id| format!("{id}: it is claimed for a round or a test, but is no new kill in the result");
        assert_eq!(claims(|_| ()), [no_kill("b")]);
        assert_eq!(
            claims(|report| report.tests[0].kills = ids("bcz")),
            [no_kill("b"), no_kill("c"), "z is claimed as a kill, but is no mutant of the run".into()]
        );
        assert_eq!(claims(|report| report.rounds[0].survivors_after = ids("b")), [no_kill("b")]);
        assert_eq!(
            claims(|report| (report.rounds[1].survivors_before, report.rounds[1].survivors_after) =
                (ids("b"), ids("b"))),
            [no_kill("b")]
        );
        assert!(claims(|report| report.rounds[1].survivors_after = ids("b")).is_empty());
        assert!(claims(|report| report.mutants[1].notes.candidate_fix = true).is_empty());
        assert!(claims(|report| report.tests.push(test(Outcome::Flaky, ""))).is_empty());
        assert!(claims(|report| report.tests[0].left_out = Some(String::new())).is_empty());
        fn broken(withdrawn: Option<bool>) -> TestReport {
            TestReport { withdrawn, ..test(Outcome::Uncompilable, "") }
        }
        assert!(claims(|report| report.tests.push(broken(Some(true)))).is_empty());
        assert!(claims(|report| report.tests.push(broken(None))).is_empty());
        assert_eq!(claims(|report| report.tests.push(broken(Some(false)))), [no_kill("b")]);
    }

    #[test]
    fn a_false_claim_names_its_mutant_even_if_there_is_none_such() {
        let found = false_claims(|report| report.tests[0].kills = ids("bz"), |text| text);
        assert_eq!(Vec::from_iter(found.into_iter().flat_map(|claim| claim.mutant)), ids("bz"));
    }

    #[test]
    fn a_missing_receipt_is_an_error() {
        let mut report = hardened(&[(Survived, Killed)]);
        report.rounds = vec![round(0, RoundStatus::Ok, "a")];
        let workspace = tempfile::tempdir().unwrap();
        let folder =
            RunFolder::create(workspace.path(), None, "a", |folder| folder.write_receipt(&report.rounds))
                .unwrap();
        std::fs::remove_file(folder.file(RECEIPT)).unwrap();

        let unreadable = text::read_as_saved(&folder.file(RECEIPT)).unwrap_err();
        assert_eq!(check(&folder, &report).unwrap_err().to_string(), unreadable.to_string());
    }

    #[test]
    fn a_score_may_be_off_by_less_than_a_billionth() {
        let wrong = "its counts or scores are not those of its mutants";
        for (claimed, expected) in
            [(0.0, vec![]), (0.9e-9, vec![]), (1e-9, vec![wrong]), (1.5e-9, vec![wrong])]
        {
            // The true baseline score is zero, so the difference is exact.
            let change = |report: &mut Report| {
                report.mutants[2].baseline_status = Survived;
                *report = report.clone().counted();
                report.baseline_score = Some(claimed);
            };
            assert_eq!(after(change, |text| text), expected, "a baseline score of {claimed}");
        }
    }

    #[test]
    fn one_later_round_must_have_lost_a_kill_that_is_gone() {
        let no_kill = "b: it is claimed for a round or a test, but is no new kill in the result";
        for (killed_in, lost_in, expected) in [
            (0, Some(1), vec![]),
            (0, Some(2), vec![]),
            (0, None, vec![no_kill]),
            (2, Some(1), vec![no_kill]),
            (2, None, vec![no_kill]),
        ] {
            let change = |report: &mut Report| {
                report.rounds.push(round(2, RoundStatus::Ok, ""));
                let rounds: &mut [Round] = &mut report.rounds;
                rounds[killed_in as usize].kills.push(MutantId("b".into()));
                if let Some(at) = lost_in {
                    rounds[at as usize].survivors_after = ids("b");
                }
            };
            assert_eq!(after(change, |text| text), expected, "killed in {killed_in}, lost in {lost_in:?}");
        }
    }

    #[test]
    fn a_killed_copy_added_after_a_survivor_does_not_back_a_claim() {
        let change = |report: &mut Report| {
            let mut copy = report.mutants[1].clone();
            copy.status = Killed;
            report.mutants.push(copy);
            *report = report.clone().counted();
            report.tests[0].kills = ids("ab");
        };
        assert_eq!(
            after(change, |text| text),
            ["b: it is claimed for a round or a test, but is no new kill in the result"]
        );
    }
}
