//! What can be told from a run's files alone: that they agree with each other.

use anyhow::Result;

use crate::mutant::MutantId;
use crate::receipt::{FalseClaim, Outcome, RECEIPT, Report, Round, RunFolder};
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
    if serde_json::to_value(&rounds)? != serde_json::to_value(&report.rounds)? {
        found.push(FalseClaim::general(format!("{RECEIPT} and the result tell of different rounds")));
    }

    let mut recounted = report.clone();
    recounted.recount();
    let is_near = |a: Option<f64>, b: Option<f64>| a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() < 1e-9);
    if (&recounted.counts, &recounted.baseline_counts) != (&report.counts, &report.baseline_counts)
        || recounted.modules != report.modules
        || !is_near(recounted.score, report.score)
        || !is_near(recounted.baseline_score, report.baseline_score)
    {
        found.push(FalseClaim::general("its counts or scores are not those of its mutants"));
    }

    // A round's kill is lost again if its test is thrown out later.
    let may_be_lost = |id: &MutantId, round: usize| {
        rounds[round + 1..]
            .iter()
            .any(|later| later.survivors_after.contains(id) && !later.survivors_before.contains(id))
            || report.tests.iter().any(|test| test.outcome == Outcome::Flaky)
    };
    let of_rounds =
        rounds.iter().enumerate().flat_map(|(at, round)| round.kills.iter().map(move |id| (id, Some(at))));
    for (id, round) in of_rounds.chain(report.tests.iter().flat_map(|test| &test.kills).map(|id| (id, None)))
    {
        match report.mutants.iter().find(|mutant| mutant.id == *id) {
            Some(mutant) if mutant.status.is_detected() && !mutant.baseline_status.is_detected() => {}
            Some(mutant) if round.is_some_and(|round| mutant.candidate_fix || may_be_lost(id, round)) => {}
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
