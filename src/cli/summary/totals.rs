//! The score, how the run ended, and what it cost.

use super::{Screen, shown};
use crate::report::words::{self, cost, ending, lineage_in_words, tally};
use crate::store::{Ending, Oracle, Outcome, Report, RoleName, Round, RoundStatus};
use crate::text::{count, one_line, percent};

const PLACES_LEFT_OUT: usize = 3;

/// Where a run has several, or passed any over.
pub(super) fn modules(screen: &mut Screen, report: &Report) {
    let (skipped, judged): (Vec<_>, Vec<_>) =
        report.modules.iter().partition(|module| module.verdict == Ending::Skipped);
    screen.list_heading("Files with nothing to judge", skipped.len());
    for reason in skipped.iter().flat_map(|module| &module.reason) {
        screen.line(format!("  {}", one_line(reason, 200)));
    }
    if judged.len() < 2 {
        return;
    }
    screen.heading("Modules");
    let width = judged.iter().map(|module| module.module.chars().count()).max().unwrap_or(0);
    for module in judged {
        let before = if report.is_hardening() {
            format!("{:>6} to ", percent(module.baseline_score))
        } else {
            String::new()
        };
        let survivors = module.score.map(|_| count(module.counts.survivors(), "survivor"));
        let remarks =
            survivors.into_iter().chain(Some(words::standing(module)).filter(|words| !words.is_empty()));
        screen.line(format!(
            "  {:width$}  {before}{:>6}  {}",
            module.module,
            percent(module.score),
            Vec::from_iter(remarks).join(", ")
        ));
    }
}

pub(super) fn totals(screen: &mut Screen, report: &Report) {
    // The score of a few chosen mutants could be taken for their module's.
    let has_score = report.scope.chosen.is_none() || report.is_hardening();
    let outcome = if has_score { words::score(report) } else { tally(&report.counts) };
    screen.heading(format!("{}: {outcome}", words::subject(report)));
    if has_score && !report.is_hardening() {
        screen.line(format!("  {}", tally(&report.counts)));
    } else if report.is_hardening() {
        screen.line(format!(
            "  before: {}\n  after:  {}",
            tally(&report.baseline_counts),
            tally(&report.counts)
        ));
        screen.line(format!("  ended:  {}", ending(report)));
        let cut = format!(
            "a reply was truncated, and what was whole in it was judged; --tester-max-tokens and its like raise the cap{}",
            if report.charged_usd.is_some() { ", as far as --budget allows" } else { "" }
        );
        for (status, what) in [
            (RoundStatus::Truncated, cut.as_str()),
            (RoundStatus::Refused, "the model refused, or its reply was empty"),
        ] {
            let has_status = || report.rounds.iter().filter(|round| round.status == status);
            let is_adversary = |round: &&Round| round.role == RoleName::Adversary;
            let rounds =
                Vec::from_iter(has_status().filter(|it| !is_adversary(it)).map(|it| it.round.to_string()));
            if !rounds.is_empty() {
                screen.line(format!("  round {}: {what}", rounds.join(", ")));
            }
            let what = if status == RoundStatus::Refused { "it wrote no defect" } else { what };
            for round in has_status().filter(is_adversary) {
                screen.line(format!("  the Adversary's round {}: {what}", round.round));
            }
        }
        report
            .lineage
            .iter()
            .for_each(|lineage| screen.line(format!("  roles:  {}", lineage_in_words(*lineage))));
        if !report.confirmed.is_empty() {
            screen.line(format!(
                "  proof:  a test failed for each kill; plain `cargo test` confirmed a sample of {}",
                count(report.confirmed.len(), "kill")
            ));
        }
        let pinned = report
            .tests
            .iter()
            .filter(|test| test.outcome == Outcome::Kept && test.oracle == Oracle::Pinned)
            .count();
        if pinned > 0 {
            let (tests, them) = if pinned == 1 {
                ("1 test expects".to_owned(), "it")
            } else {
                (format!("{pinned} tests expect"), "them")
            };
            screen.line(format!("  check:  {tests} what the code does today, right or wrong; read {them}"));
        }
    }
    let accepted = report.ordinary().filter(|it| it.status.is_survivor() && !it.is_open()).count();
    if accepted > 0 {
        screen.line(format!(
            "  of the survivors, crucible.toml accepts {accepted}; `harden` seeks no test for those"
        ));
    }
    if words::asked_a_model(report) {
        screen.line(format!("  cost:   {}", cost(report)));
    }
    words::adversary(report).iter().for_each(|words| screen.line(format!("  {words}")));
    for place in report.left_out.iter().take(PLACES_LEFT_OUT) {
        screen.line(format!("  not in the score: {}", one_line(&place.to_string(), 200)));
    }
    if let Some(more @ 1..) = report.left_out.len().checked_sub(PLACES_LEFT_OUT) {
        screen.line(format!(
            "  not in the score: {more} more, which `crucible report --format markdown` lists"
        ));
    }
    for module in report.each_module().iter().filter(|module| module.misses_floor()) {
        screen.line(format!(
            "  {} is below the floor of {}%{}",
            module.module,
            module.fail_under.unwrap_or_default(),
            if module.floor_counts.is_some() { " on its changed lines" } else { "" }
        ));
    }
    if let Some((with, words)) = report.comparison.as_ref().zip(words::comparison(report)) {
        screen.line(format!("  against {}: {words}", shown(&with.earlier)));
        with.not_covered
            .iter()
            .take(10)
            .for_each(|module| screen.line(format!("    it lacks {module}, which may be new or renamed")));
    }
    report.paired.iter().for_each(|paired| screen.line(format!("  paired: {}", words::paired(*paired))));
    report
        .reason
        .iter()
        .filter(|_| report.is_final())
        .for_each(|nothing| screen.line(format!("  {nothing}")));
}
