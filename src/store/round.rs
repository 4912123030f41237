//! `receipt.jsonl`: a line for each round.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mutate::MutantId;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoleName {
    Tester,
    Critic,
    /// The built-in search, in the place of either.
    Search,
}

impl fmt::Display for RoleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            RoleName::Tester => "tester",
            RoleName::Critic => "critic",
            RoleName::Search => "search",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoundStatus {
    Ok,
    /// A reply was cut short. Its whole tests still count.
    Truncated,
    /// The model declined to answer.
    Refused,
    /// No test of the round was valid.
    Rejected,
    /// The round did not finish; `resume` plays it again under the same number.
    Aborted,
}

/// A line of `receipt.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "round")]
pub struct Round {
    pub round: u32,
    pub role: RoleName,
    pub model: Option<String>,
    /// Of the round's prompt; with several batches, of their hashes joined.
    pub prompt_sha256: String,
    /// With the cached tokens.
    pub usage_in: Option<u64>,
    pub usage_cached: Option<u64>,
    pub usage_out: Option<u64>,
    pub cost_usd: Option<f64>,
    pub survivors_before: Vec<MutantId>,
    pub survivors_after: Vec<MutantId>,
    pub kills: Vec<MutantId>,
    pub status: RoundStatus,
    /// The name of each attempt in `calls.json` that this line accounts for.
    /// The Python tool's receipts have none.
    #[serde(default)]
    pub calls: Vec<String>,
    /// In a run of several parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
}

/// The lines, each with the hash of the one before.
pub fn chain(rounds: &[Round]) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        round: &'a Round,
        prev_sha256: Option<String>,
    }
    let (mut lines, mut prev_sha256) = (String::new(), None);
    for round in rounds {
        let line = serde_json::to_string(&Line { round, prev_sha256 })?;
        prev_sha256 = Some(text::sha256(&line));
        lines += &(line + "\n");
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::samples::{assert_stays_whole, round};

    #[test]
    fn each_line_has_the_hash_of_the_one_before() {
        let text = chain(&[round(0, RoundStatus::Ok, "a"), round(1, RoundStatus::Ok, "")]).unwrap();
        let lines = Vec::from_iter(text.split_terminator('\n'));
        let links = Vec::from_iter(
            lines
                .iter()
                .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["prev_sha256"].clone()),
        );
        assert_eq!(links, [serde_json::Value::Null, text::sha256(lines[0]).into()]);
    }

    #[test]
    fn a_role_is_shown_as_it_is_stored() {
        for role in [RoleName::Tester, RoleName::Critic, RoleName::Search] {
            assert_eq!(serde_json::to_value(role).unwrap(), role.to_string());
        }
    }

    #[test]
    fn a_stored_round_stays_whole() {
        assert_stays_whole::<Round>(serde_json::json!({
            "round": 1, "role": "critic", "model": "m", "prompt_sha256": "ab", "status": "truncated",
            "usage_in": 3, "usage_cached": 2, "usage_out": 1, "cost_usd": 0.5, "calls": ["01"], "module": "a.rs",
            "survivors_before": ["a", "b"], "survivors_after": ["b"], "kills": ["a"],
        }));
    }
}
