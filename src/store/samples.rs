//! Small results for tests.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Ending, MutantReport, Oracle, Outcome, Report, RoleName, Round, RoundStatus, TestReport};
use crate::judge::Status;
use crate::mutate::MutantId;

/// One for each letter.
pub fn ids(letters: &str) -> Vec<MutantId> {
    letters.chars().map(|letter| MutantId(letter.to_string())).collect()
}

/// The result of scoring `a.rs`, whose mutants are called a, b, c and so on.
pub fn scored(statuses: &[Status]) -> Report {
    Report { place: None, ..hardened(&Vec::from_iter(statuses.iter().map(|status| (*status, *status)))) }
}

/// With each mutant's status before and after. The test that kills is called `new` or `old`.
pub fn hardened(statuses: &[(Status, Status)]) -> Report {
    let mutant = |(id, &(baseline_status, status)): (MutantId, &(Status, Status))| MutantReport {
        status,
        baseline_status,
        killed_by: status
            .is_detected()
            .then(|| if status == baseline_status { "old" } else { "new" }.to_owned()),
        ..MutantReport::bare(&id, "a.rs")
    };
    let report = Report {
        module: Some("a.rs".to_owned()),
        place: Some("a.rs".to_owned()),
        mutants: ids("abcdefghijkl").into_iter().zip(statuses).map(mutant).collect(),
        ..Report::new(Ending::Scored, None)
    };
    report.counted()
}

pub fn round(round: u32, status: RoundStatus, kills: &str) -> Round {
    Round {
        round,
        role: if round == 0 { RoleName::Tester } else { RoleName::Critic },
        model: None,
        prompt_sha256: String::new(),
        usage_in: None,
        usage_cached: None,
        usage_out: None,
        cost_usd: None,
        survivors_before: Vec::new(),
        survivors_after: Vec::new(),
        kills: ids(kills),
        defects: Vec::new(),
        defect_kills: Vec::new(),
        status,
        calls: Vec::new(),
        module: None,
    }
}

pub fn test(outcome: Outcome, kills: &str) -> TestReport {
    let name = "new".to_owned();
    TestReport {
        left_out: None,
        was_there: false,
        withdrawn: None,
        name,
        round: 0,
        kills: ids(kills),
        kills_elsewhere: Vec::new(),
        oracle: Oracle::Stated,
        outcome,
        reason: None,
        module: None,
        code: None,
    }
}

/// Reads a value as some release stored it, and sees that it is written back with nothing lost.
#[track_caller]
pub fn assert_stays_whole<T: Serialize + DeserializeOwned>(stored: serde_json::Value) {
    let read: T = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(serde_json::to_value(read).unwrap(), stored);
}
