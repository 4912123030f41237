//! The score, how the run ended, and what it cost.

use super::{Screen, kept, percent, searched_last};
use crate::receipt::{Counts, Ending, Lineage, Oracle, Outcome, Report, RoleName, RoundStatus};
use crate::referee::Status;
use crate::text::count;

pub(super) fn totals(screen: &mut Screen, report: &Report) {
    let module = report.module.as_deref().unwrap_or_default();
    if report.verdict == Ending::Scored {
        screen.heading(format!("{module}: score {}", percent(report.score)));
        screen.line(format!("  {}", tally(&report.counts)));
    } else {
        screen.heading(format!(
            "{module}: score {} before, {} after, with {}",
            percent(report.baseline_score),
            percent(report.score),
            count(kept(report), "new test")
        ));
        screen.line(format!(
            "  before: {}\n  after:  {}",
            tally(&report.baseline_counts),
            tally(&report.counts)
        ));
        screen.line(format!("  ended:  {}", ending(report)));
        for (status, what) in [
            (
                RoundStatus::Truncated,
                "a reply was truncated, and its whole tests were judged; --tester-max-tokens and --critic-max-tokens raise the cap",
            ),
            (RoundStatus::Refused, "the model refused, or its reply was empty"),
        ] {
            let rounds: Vec<_> = report
                .rounds
                .iter()
                .filter(|round| round.status == status)
                .map(|round| round.round.to_string())
                .collect();
            if !rounds.is_empty() {
                screen.line(format!("  round {}: {what}", rounds.join(", ")));
            }
        }
        report
            .lineage
            .iter()
            .for_each(|lineage| screen.line(format!("  roles:  {}", lineage_in_words(*lineage))));
        if !report.confirmed.is_empty() {
            screen.line(format!(
                "  proof:  {} seen again by real patch; `crucible verify` does all",
                count(report.confirmed.len(), "new kill")
            ));
        }
        let pinned = report
            .tests
            .iter()
            .filter(|test| test.outcome == Outcome::Kept && test.oracle == Oracle::Pinned)
            .count();
        if pinned > 0 {
            screen.line(format!(
                "  pinned: {} what the code does today, right or wrong; read them",
                if pinned == 1 { "1 test expects".to_owned() } else { format!("{pinned} tests expect") }
            ));
        }
        if report.rounds.iter().any(|round| round.role != RoleName::Search) {
            screen.line(format!("  cost:   {}", cost(report)));
        }
    }
    if let Some(floor) = report.fail_under.filter(|_| report.misses_floor()) {
        screen.line(format!("  below the floor of {floor}%"));
    }
}

pub fn lineage_in_words(lineage: Lineage) -> &'static str {
    match lineage {
        Lineage::Same => "the Tester and the Critic are of the same lineage, and may share blind spots",
        Lineage::Cross => "the Tester and the Critic are of different lineages",
        Lineage::Unknown => {
            "the lineage of the Tester and the Critic is unknown; --tester-model and --critic-model record it"
        }
    }
}

fn ending(report: &Report) -> String {
    let why = match report.verdict {
        Ending::Clean => "clean, no survivor is left to attack",
        Ending::Dry
            if report.mutants.iter().all(|mutant| {
                !mutant.status.is_survivor() || mutant.candidate_fix || mutant.accepted.is_some()
            }) =>
        {
            "dry, only candidate fixes are left"
        }
        Ending::Dry if searched_last(report) => "dry, the search found nothing more",
        Ending::Dry => "dry, the Critic killed nothing more",
        Ending::Cap => "cap, --rounds is used up",
        Ending::Oneshot => "oneshot, with no Critic",
        Ending::Budget => "budget, the next call could have exceeded it",
        _ => "aborted",
    };
    format!(
        "{why} ({})",
        count(report.rounds.iter().filter(|round| round.status != RoundStatus::Aborted).count(), "round")
    )
}

fn cost(report: &Report) -> String {
    let sum = |tokens: fn(&crate::receipt::Round) -> Option<u64>| {
        report.rounds.iter().map(tokens).sum::<Option<u64>>().filter(|sum| *sum > 0)
    };
    let tokens = sum(|round| round.usage_in)
        .zip(sum(|round| round.usage_out))
        .map(|(input, output)| format!(" ({input} tokens in, {output} out)"));
    let money = match report.total_cost_usd {
        Some(total) => format!("${total:.4}"),
        None if report.known_cost_usd > 0.0 => format!("unknown, at least ${:.4}", report.known_cost_usd),
        None => "unknown".to_owned(),
    };
    money + &tokens.unwrap_or_default()
}

fn tally(counts: &Counts) -> String {
    let names = [
        (Status::Killed, "killed"),
        (Status::Timeout, "timed out"),
        (Status::Survived, "survived"),
        (Status::Unreached, "unreached"),
        (Status::Unviable, "unviable"),
        (Status::Skipped, "skipped"),
        (Status::Unjudged, "unjudged"),
    ];
    let present = names.iter().filter(|(status, _)| counts.get(*status) > 0);
    present.map(|(status, name)| format!("{} {name}", counts.get(*status))).collect::<Vec<_>>().join(", ")
}
