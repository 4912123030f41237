//! `receipt.jsonl`: a line for each round.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mutate::MutantId;
use crate::sys::secrets;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoleName {
    Tester,
    Critic,
    /// The built-in search, in the place of either.
    Search,
    Adversary,
}

impl fmt::Display for RoleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            RoleName::Tester => "tester",
            RoleName::Critic => "critic",
            RoleName::Search => "search",
            RoleName::Adversary => "adversary",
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
    /// No test of the round was valid, or no defect of the Adversary's.
    Rejected,
    /// The round did not finish, or an edit has outdated it; `resume` plays it again under the same number.
    Aborted,
}

/// A line of `receipt.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "round")]
pub struct Round {
    pub round: u32,
    pub role: RoleName,
    pub model: Option<String>,
    /// The hash of the round's prompt; with several batches, the hash of their hashes joined.
    pub prompt_sha256: String,
    /// With the cached tokens.
    pub usage_in: Option<u64>,
    pub usage_cached: Option<u64>,
    pub usage_out: Option<u64>,
    pub cost_usd: Option<f64>,
    pub survivors_before: Vec<MutantId>,
    pub survivors_after: Vec<MutantId>,
    pub kills: Vec<MutantId>,
    /// The Adversary's defects that this round added. The three lists above have none of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defects: Vec<MutantId>,
    /// The Adversary's defects that this round killed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defect_kills: Vec<MutantId>,
    pub status: RoundStatus,
    /// The name of each attempt in `calls.json` that this line accounts for.
    /// The Python tool's receipts have none.
    #[serde(default)]
    pub calls: Vec<String>,
    /// In a run of several parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
}

impl Round {
    /// What the name of the Critic's call to tidy the tests ends with.
    pub const TIDY: &str = "-tidy";

    pub fn is_tidying(&self) -> bool {
        self.calls.iter().any(|call| call.ends_with(Self::TIDY))
    }

    /// What stays of it once an edit has outdated its verdicts: its calls, if it made any.
    pub fn void(mut self) -> Option<Self> {
        self.status = RoundStatus::Aborted;
        self.survivors_after.clone_from(&self.survivors_before);
        [&mut self.kills, &mut self.defects, &mut self.defect_kills].into_iter().for_each(Vec::clear);
        (!self.calls.is_empty()).then_some(self)
    }

    /// The Tester's, or that of the search in its place.
    pub fn first_for_tests(rounds: &[Self]) -> Option<&Self> {
        let is_played =
            |round: &&Self| round.role != RoleName::Adversary && round.status != RoundStatus::Aborted;
        rounds.iter().find(is_played).filter(|round| round.round == 0)
    }

    /// The Critic's last two rounds, the later first, if one prompt was cut or refused in both and killed nothing.
    pub fn repeated_failure(rounds: &[Self]) -> Option<[&Self; 2]> {
        let mut critic = rounds
            .iter()
            .rev()
            .filter(|round| round.role == RoleName::Critic && round.status != RoundStatus::Aborted)
            .filter(|round| !round.is_tidying());
        let (last, before) = critic.next().zip(critic.next())?;
        (matches!(last.status, RoundStatus::Truncated | RoundStatus::Refused)
            && (last.status, &last.prompt_sha256) == (before.status, &before.prompt_sha256)
            && last.kills.is_empty()
            && last.defect_kills.is_empty())
        .then_some([last, before])
    }
}

/// The lines as they are stored, with no secret, each with the hash of the one before.
pub fn chain(rounds: &[Round]) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        round: &'a Round,
        prev_sha256: Option<String>,
    }
    let (mut lines, mut prev_sha256) = (String::new(), None);
    for round in rounds {
        let line = secrets::conceal(&serde_json::to_string(&Line { round, prev_sha256 })?).into_owned();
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
    fn a_void_round_keeps_its_calls_and_claims_nothing() {
        let played = round(1, RoundStatus::Ok, "a");
        let (ids, calls) = (played.kills.clone(), vec!["01-critic".to_owned()]);
        let played = Round {
            calls,
            defects: ids.clone(),
            defect_kills: ids.clone(),
            survivors_before: ids,
            survivors_after: Vec::new(),
            ..played
        };
        let void = played.clone().void().unwrap();
        assert_eq!((void.status, &void.calls), (RoundStatus::Aborted, &played.calls));
        assert_eq!(void.survivors_after, played.survivors_before);
        assert_eq!([void.kills, void.defects, void.defect_kills].concat(), []);
        assert_eq!(Round { calls: Vec::new(), ..played }.void(), None);
    }

    #[test]
    fn each_line_has_the_hash_of_the_one_before() {
        let model = Some(["ghp", "_Zz81KkLp02Zz81KkLp02"].concat());
        let text = chain(&[Round { model, ..round(0, RoundStatus::Ok, "a") }, round(1, RoundStatus::Ok, "")])
            .unwrap();
        let lines = Vec::from_iter(text.split_terminator('\n'));
        let links = Vec::from_iter(
            lines
                .iter()
                .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["prev_sha256"].clone()),
        );
        assert_eq!(links, [serde_json::Value::Null, text::sha256(lines[0]).into()]);
        assert!(lines[0].contains("[a credential]"));
    }

    #[test]
    fn the_first_round_for_tests_is_a_finished_round_0_and_not_the_adversarys() {
        let ok = |number, kills| round(number, RoundStatus::Ok, kills);
        let attack = Round { role: RoleName::Adversary, ..ok(0, "") };
        let rounds = [attack, round(0, RoundStatus::Aborted, ""), ok(0, "a"), ok(0, "b"), ok(1, "")];
        assert_eq!(Round::first_for_tests(&rounds), Some(&rounds[2]));
        assert_eq!(Round::first_for_tests(&rounds[4..]), None);
    }

    #[test]
    fn a_failure_is_repeated_if_the_critic_spoils_the_same_prompt_twice_in_the_same_way() {
        use RoundStatus::{Aborted, Ok, Refused, Truncated};
        let cut = |number| round(number, Truncated, "");
        let attack = Round { role: RoleName::Adversary, ..cut(1) };
        let tidy = Round { calls: vec!["05-critic-tidy".to_owned()], ..round(5, Ok, "") };
        let rounds = [round(1, Ok, ""), cut(2), attack, cut(3), round(4, Aborted, ""), tidy];
        assert_eq!(Round::repeated_failure(&rounds), Some([&rounds[3], &rounds[1]]));
        assert!(Round::repeated_failure(&[round(1, Refused, ""), round(2, Refused, "")]).is_some());
        for rounds in [
            [cut(0), cut(1)],
            [round(1, Ok, ""), round(2, Ok, "")],
            [cut(1), round(2, Refused, "")],
            [cut(1), round(2, Truncated, "a")],
            [cut(1), Round { defect_kills: crate::store::samples::ids("a"), ..cut(2) }],
            [cut(1), Round { prompt_sha256: "other".to_owned(), ..cut(2) }],
        ] {
            assert_eq!(Round::repeated_failure(&rounds), None, "{rounds:?}");
        }
    }

    #[test]
    fn a_role_is_shown_as_it_is_stored() {
        for role in [RoleName::Tester, RoleName::Critic, RoleName::Search, RoleName::Adversary] {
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

    #[test]
    fn defects_are_stored_only_where_there_are_some() {
        let mut stored = serde_json::to_value(round(1, RoundStatus::Ok, "a")).unwrap();
        assert!(stored.get("defects").is_none() && stored.get("defect_kills").is_none());
        (stored["defects"], stored["defect_kills"]) = (["b"].into(), ["c"].into());
        assert_stays_whole::<Round>(stored);
    }
}
