//! Holds each hypothesis against its own rule, and against the instrument's failures.

use serde::Serialize;

use super::data::{Data, Ids, Observed};
use super::markdown::{among_in_words, estimate_in_words, measure_in_words};
use super::statistics::FEWEST_SUBJECTS;
use crate::experiment::protocol::{Among, Hypothesis, Measure, Missing, Protocol, Rule};
use crate::report::words::p_value;
use crate::store::RoundStatus::{Refused, Rejected, Truncated};
use crate::store::{Ending, RoleName, Round, RoundStatus};
use crate::text::count;

const TROUBLES: [RoundStatus; 3] = [Truncated, Refused, Rejected];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Supported,
    NotSupported,
    Withheld,
}

#[derive(Serialize)]
pub struct Decision {
    pub id: String,
    pub claim: String,
    pub verdict: Verdict,
    pub rule: String,
    pub evidence: Option<String>,
    /// Why it is withheld.
    pub reason: Option<String>,
}

pub fn decide(hypothesis: &Hypothesis, rule: Rule, protocol: &Protocol, data: &Data) -> Decision {
    let Hypothesis { arm, versus, on, .. } = hypothesis;
    let trial = |data: &Data| test(hypothesis, rule, protocol.seed, data);
    let (holds, evidence) = trial(data).unzip();
    let cells = || data.of_arm(arm).chain(versus.iter().flat_map(|versus| data.of_arm(versus)));
    let (open, missing) = (
        cells().filter(|cell| cell.verdict.is_none()).count(),
        cells().filter(|cell| cell.kills.is_none()).count(),
    );
    let flips = |data: Data| trial(&data).map(|(holds, _)| holds) != holds;
    // A gap between shown and held-out survivors moves only if one side gains alone.
    let is_explained_by = |(own, other): &(&String, Option<&String>)| {
        let sides = [Among::All, Among::Shown, Among::HeldOut];
        sides.into_iter().any(|among| flips(with_benefit(data, own, other.map(String::as_str), among)))
    };
    let sides = [(arm, versus.as_ref())].into_iter().chain(versus.iter().map(|versus| (versus, Some(arm))));

    let reason = if open > 0 {
        Some(format!(
            "{} not been run to the end",
            if open == 1 { "1 cell has".to_owned() } else { format!("{open} cells have") }
        ))
    } else if missing > 0 && protocol.missing_cell == Missing::Withhold {
        Some(format!("the protocol allows no missing cell, and there are {missing}"))
    } else if holds.is_none() {
        Some(match rule {
            Rule::Mcnemar { .. } => "no subject gives pairs".to_owned(),
            Rule::Bootstrap { .. } => format!("fewer than {FEWEST_SUBJECTS} subjects give a value"),
        })
    } else if let Some((troubled, _)) = sides.into_iter().find(is_explained_by) {
        let rounds = data.of_arm(troubled).map(|cell| cut(cell) + with_status(cell, Rejected)).sum();
        Some(format!(
            "{} of `{troubled}` came back truncated, refused or rejected, or found no budget, which is enough to explain the result",
            count(rounds, "round")
        ))
    } else if matches!(rule, Rule::Bootstrap { measure: Measure::CriticShare, .. })
        && flips(without_easy_kills(data))
    {
        Some("round 0 came back truncated, refused or rejected, which is enough to explain what the Critic found".to_owned())
    } else {
        None
    };
    let less = versus.iter().map(|versus| format!(" less that of `{versus}`")).collect::<String>();
    Decision {
        id: hypothesis.id.clone(),
        claim: hypothesis.claim.clone(),
        verdict: match holds {
            _ if reason.is_some() => Verdict::Withheld,
            Some(true) => Verdict::Supported,
            _ => Verdict::NotSupported,
        },
        rule: match rule {
            Rule::Mcnemar { alpha } => format!(
                "`{arm}` kills more of {} than `{}`, with a pooled exact McNemar p below {alpha}",
                among_in_words(*on),
                versus.as_deref().unwrap_or_default()
            ),
            Rule::Bootstrap { measure, above } => {
                format!(
                    "for `{arm}`{less}, the 95% interval of {} lies above {above}",
                    measure_in_words(measure, *on)
                )
            }
        },
        evidence,
        reason,
    }
}

/// Whether the rule holds, and the figures. None where there are too few.
fn test(
    Hypothesis { arm, versus, on, .. }: &Hypothesis,
    rule: Rule,
    seed: u64,
    data: &Data,
) -> Option<(bool, String)> {
    match rule {
        Rule::Mcnemar { alpha } => {
            let comparison =
                Some(data.compare(arm, versus.as_ref()?, *on)).filter(|found| !found.subjects.is_empty())?;
            let (pooled, subjects) = (comparison.pooled, count(comparison.subjects.len(), "subject"));
            let evidence = format!(
                "{} against {} in {subjects}, p = {}",
                pooled.a_only,
                pooled.b_only,
                p_value(pooled.p)
            );
            Some((pooled.a_only > pooled.b_only && pooled.p < alpha, evidence))
        }
        Rule::Bootstrap { measure, above } => {
            let estimate = data.estimate(arm, versus.as_deref(), measure, *on, seed)?;
            Some((
                estimate.interval?[0] > above,
                format!("{} over {}", estimate_in_words(estimate), count(estimate.subjects, "subject")),
            ))
        }
    }
}

/// An Adversary's round kills nothing, so none that it loses can explain a result.
fn rounds_for_tests(cell: &Observed) -> impl Iterator<Item = &Round> {
    cell.rounds.iter().filter(|round| round.role != RoleName::Adversary)
}

fn with_status(cell: &Observed, status: RoundStatus) -> usize {
    rounds_for_tests(cell).filter(|round| round.status == status).count()
}

/// The rounds that were cut short or withheld, by a server or by the budget.
fn cut(cell: &Observed) -> usize {
    with_status(cell, Truncated)
        + with_status(cell, Refused)
        + usize::from(cell.verdict == Some(Ending::Budget))
}

/// As if the cells of `arm` had done their best, `among` some survivors, with the rounds that they lost. One that was cut
/// might have killed anything. Whole but invalid replies are the model's own doing, and count only where a cell has a larger
/// share of them than its partner: it is granted what any cell killed on that subject.
fn with_benefit(data: &Data, arm: &str, other: Option<&str>, among: Among) -> Data {
    let rejected =
        |cell: &Observed| with_status(cell, Rejected) as f64 / rounds_for_tests(cell).count().max(1) as f64;
    changed(data, |cell| {
        let (kills, partner) = (
            cell.kills.as_ref().filter(|_| cell.arm == arm)?,
            other.and_then(|other| data.partner(cell, other)),
        );
        let killable = data.cells.iter().filter(|any| any.subject == cell.subject).flat_map(|any| &any.kills);
        let granted = match cut(cell) {
            0 if rejected(cell) <= partner.map_or(0.0, rejected) => return None,
            0 => killable.flat_map(|any| any.killed.clone()).collect(),
            _ => kills.survivors.clone(),
        };
        Some(&kills.killed | &(&granted & &kills.among(among)))
    })
}

/// As if the Critic had only killed what a whole round 0 would have.
fn without_easy_kills(data: &Data) -> Data {
    changed(data, |cell| {
        let was_troubled =
            rounds_for_tests(cell).any(|round| round.round == 0 && TROUBLES.contains(&round.status));
        cell.kills.as_ref().filter(|_| was_troubled).map(|kills| &kills.killed - &kills.after_first_round)
    })
}

fn changed(data: &Data, killed: impl Fn(&Observed) -> Option<Ids>) -> Data {
    let mut cells = data.cells.clone();
    for cell in &mut cells {
        if let Some((killed, kills)) = killed(cell).zip(cell.kills.as_mut()) {
            kills.killed = killed;
        }
    }
    Data { subjects: data.subjects.clone(), arms: data.arms.clone(), cells }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::samples::round;

    const MCNEMAR: &str = "test = 'mcnemar'\nalpha = 0.0625\nversus = 'y'";
    const CRITIC: &str = "test = 'bootstrap'\nmeasure = 'critic_share'\nabove = 0.25";

    /// On arm `x`. `change` meets each cell.
    fn decided(rule: &str, missing: &str, cells: &[&str], change: impl Fn(&mut Observed)) -> Decision {
        let protocol = format!(
            "title = ''\nreplicates = 1\nseed = 1\nmissing_cell = '{missing}'\nreruns = 0\nsubject = []\narm = []\n\
             [[hypothesis]]\nid = 'H'\nclaim = ''\narm = 'x'\n{rule}"
        );
        let (protocol, mut data): (Protocol, _) = (toml::from_str(&protocol).unwrap(), Data::sample(cells));
        data.cells.iter_mut().for_each(change);
        decide(&protocol.hypotheses[0], protocol.hypotheses[0].rule().unwrap(), &protocol, &data)
    }

    /// Why it is withheld, or else whether it is supported.
    fn outcome(decision: Decision) -> Result<bool, String> {
        assert_eq!(decision.verdict == Verdict::Withheld, decision.reason.is_some());
        decision.reason.map_or(Ok(decision.verdict == Verdict::Supported), Err)
    }

    #[test]
    fn a_rule_holds_only_beyond_its_bound_and_in_its_direction() {
        let holds = |rule, cells| outcome(decided(rule, "withhold", cells, |_| ()));
        assert_eq!(holds(MCNEMAR, &["s x abcdef", "s y "]), Ok(true));
        assert_eq!(holds(MCNEMAR, &["s x abcde", "s y "]), Ok(false));
        assert_eq!(holds(MCNEMAR, &["s x ", "s y abcdef"]), Ok(false));
        assert_eq!(holds(CRITIC, &["s x cd", "t x cd", "u x cdef"]), Ok(true));
        assert_eq!(holds(CRITIC, &["s x c", "t x cd", "u x cd"]), Ok(false));

        let words = |rule| {
            let decision =
                decided(rule, "withhold", &["s x cd", "s y ", "t x cd", "t y ", "u x cd", "u y c"], |_| ());
            format!("{}: {}", decision.rule, decision.evidence.unwrap())
        };
        assert_eq!(
            words(MCNEMAR),
            "`x` kills more of all survivors than `y`, with a pooled exact McNemar p below 0.0625: 5 against 0 in 3 subjects, p = 0.0625"
        );
        assert!(words(CRITIC).ends_with("lies above 0.25: 0.500 [0.500, 0.500] over 3 subjects"));
    }

    #[test]
    fn too_little_data_decides_nothing() {
        let why = |rule, missing, cells| outcome(decided(rule, missing, cells, |_| ()));
        let with_a_gap = ["s x abcdef", "s y ", "t x a", "t y -"];
        assert_eq!(why(MCNEMAR, "drop_pair", &with_a_gap), Ok(true));
        assert_eq!(
            why(MCNEMAR, "withhold", &with_a_gap).unwrap_err(),
            "the protocol allows no missing cell, and there are 1"
        );
        assert_eq!(why(MCNEMAR, "drop_pair", &with_a_gap[2..]).unwrap_err(), "no subject gives pairs");
        assert_eq!(why(CRITIC, "drop_pair", &with_a_gap).unwrap_err(), "fewer than 3 subjects give a value");
        for (cells, words) in [(&with_a_gap[..1], "1 cell has"), (&with_a_gap[..2], "2 cells have")] {
            let open = decided(MCNEMAR, "drop_pair", cells, |cell| cell.verdict = None);
            assert_eq!(outcome(open), Err(format!("{words} not been run to the end")));
        }
    }

    #[test]
    fn an_adversary_with_no_more_defects_withholds_no_result() {
        let decision = decided(MCNEMAR, "withhold", &["s x a", "s y a"], |cell| {
            cell.rounds = vec![Round { role: RoleName::Adversary, ..round(1, Refused, "") }];
        });
        assert_eq!(outcome(decision), Ok(false));
    }

    #[test]
    fn rounds_that_one_arm_lost_can_explain_a_result() {
        let with = |cells, of_x: &[RoundStatus], of_y: &[RoundStatus]| {
            let decision = decided(MCNEMAR, "withhold", cells, |cell| {
                cell.rounds = (if cell.arm == "x" { of_x } else { of_y })
                    .iter()
                    .map(|status| round(1, *status, ""))
                    .collect();
            });
            outcome(decision).map_err(|why| why.split(" came back").next().unwrap().to_owned())
        };
        let (wins, ties, whole) = (["s x abcdef", "s y "], ["s x a", "s y a"], RoundStatus::Ok);
        assert_eq!(with(&wins, &[], &[Truncated, Refused, Refused, Rejected]), Err("4 rounds of `y`".into()));
        assert_eq!(with(&wins, &[Truncated], &[]), Ok(true));
        assert_eq!(with(&ties, &[Truncated], &[]), Err("1 round of `x`".into()));
        assert_eq!(with(&ties, &[Rejected], &[]), Ok(false));
        assert_eq!(with(&wins, &[Rejected, whole], &[Rejected]), Err("1 round of `y`".into()));
        assert_eq!(with(&wins, &[Rejected], &[Rejected, Rejected]), Ok(true));
        assert_eq!(with(&wins, &[Rejected, Rejected, whole], &[Rejected, whole]), Ok(true));

        let spent = decided(MCNEMAR, "withhold", &wins, |cell| cell.verdict = Some(Ending::Budget));
        assert!(outcome(spent).unwrap_err().starts_with("1 round of `y`"));
    }

    #[test]
    fn a_lost_first_round_can_explain_what_the_critic_found() {
        let with = |rule: &str, number, status| {
            let cells = ["s x cdef", "t x cdef", "u x cdef"];
            outcome(decided(rule, "withhold", &cells, |cell| cell.rounds = vec![round(number, status, "")]))
        };
        assert!(with(CRITIC, 0, Truncated).unwrap_err().starts_with("round 0 came back truncated"));
        assert_eq!((with(CRITIC, 1, Truncated), with(CRITIC, 0, RoundStatus::Ok)), (Ok(true), Ok(true)));
        assert_eq!(with(&CRITIC.replace("critic", "kill"), 0, Truncated), Ok(true));
    }

    #[test]
    fn a_decision_is_serialized_with_its_rule_evidence_and_reason() {
        let cells = ["s x cd", "s y ", "t x cd", "t y ", "u x cd", "u y c"];
        for (cells, verdict, evidence, reason) in [
            (&cells[..], "not_supported", Some("5 against 0 in 3 subjects, p = 0.0625"), None),
            (&["s x a", "s y -"][..], "withheld", None, Some("no subject gives pairs")),
        ] {
            assert_eq!(
                serde_json::to_value(decided(MCNEMAR, "drop_pair", cells, |_| ())).unwrap(),
                serde_json::json!({
                    "id": "H",
                    "claim": "",
                    "verdict": verdict,
                    "rule": "`x` kills more of all survivors than `y`, with a pooled exact McNemar p below 0.0625",
                    "evidence": evidence,
                    "reason": reason,
                }),
                "{cells:?}"
            );
        }
    }

    /// Gives each cell of `arms` a single round, which ended with `status`.
    fn one_round_in(arms: &[&str], status: RoundStatus) -> impl Fn(&mut Observed) {
        move |cell: &mut Observed| {
            if arms.contains(&cell.arm.as_str()) {
                cell.rounds = vec![round(1, status, "")];
            }
        }
    }

    fn explained_by(rounds: &str) -> Result<bool, String> {
        Err(format!(
            "{rounds} came back truncated, refused or rejected, or found no budget, which is enough to explain the result"
        ))
    }

    #[test]
    fn where_either_arm_can_explain_a_result_the_hypothesis_own_arm_is_named() {
        // The difference grows if `x` gains held-out survivors, and also if `y` gains shown ones.
        let rule = "test = 'bootstrap'\nmeasure = 'held_out_gap'\nabove = 0.25\nversus = 'y'";
        let cells = ["s x ", "s y ", "t x ", "t y ", "u x ", "u y "];
        for (troubled, expected) in [
            (&["x"][..], explained_by("3 rounds of `x`")),
            (&["y"][..], explained_by("3 rounds of `y`")),
            (&["x", "y"][..], explained_by("3 rounds of `x`")),
        ] {
            let decision = decided(rule, "withhold", &cells, one_round_in(troubled, Truncated));
            assert_eq!(outcome(decision), expected, "{troubled:?}");
        }
    }

    #[test]
    fn a_rejected_round_is_granted_only_what_was_killed_on_its_own_subject() {
        for (cells, expected) in [
            (&["s x ", "s y ", "t x abcdef", "t y abcdef"][..], Ok(false)),
            (&["s x ", "s y ", "s z abcdef"][..], explained_by("1 round of `x`")),
        ] {
            let decision = decided(MCNEMAR, "withhold", cells, one_round_in(&["x"], Rejected));
            assert_eq!(outcome(decision), expected, "{cells:?}");
        }
    }

    #[test]
    fn without_a_partner_any_rejected_round_counts() {
        let rule = CRITIC.replace("critic", "kill");
        let cells = ["s x ", "s y abcdef", "t x ", "t y abcdef", "u x ", "u y abcdef"];
        for (status, expected) in [(RoundStatus::Ok, Ok(false)), (Rejected, explained_by("3 rounds of `x`"))]
        {
            let decision = decided(&rule, "withhold", &cells, one_round_in(&["x"], status));
            assert_eq!(outcome(decision), expected, "{status:?}");
        }
    }
}
