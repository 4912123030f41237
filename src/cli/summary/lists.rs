//! The lists on the last screen: survivors, new tests, those that were thrown out, and bugs.

use std::collections::{BTreeMap, BTreeSet};

use super::Screen;
use crate::judge::Status;
use crate::report::words::{self, remark};
use crate::store::{BugCause, MutantReport, Outcome, Report, RoleName, SuspectedBug, TestReport};
use crate::text::{count, one_line};

pub(super) fn survivors(screen: &mut Screen, report: &Report) {
    let alive = || report.ordinary().filter(|mutant| mutant.status.is_survivor());
    let new: BTreeSet<_> = report.comparison.iter().flat_map(|with| &with.new_survivors).collect();
    let gone: BTreeSet<_> = report.comparison.iter().flat_map(|with| &with.newly_killed).collect();
    // The most pressing stand last, where the eye is.
    let lists: [(&str, Vec<_>); 6] = [
        (
            "Newly killed",
            report
                .mutants
                .iter()
                .filter(|mutant| gone.contains(&mutant.id) && !mutant.is_new_kill())
                .collect(),
        ),
        ("Survivors", alive().filter(|mutant| mutant.is_open() && !new.contains(&mutant.id)).collect()),
        ("Accepted survivors", alive().filter(|mutant| mutant.accepted.is_some()).collect()),
        (
            "Accepted, but no longer survivors; you can remove them from crucible.toml",
            report
                .mutants
                .iter()
                .filter(|mutant| mutant.accepted.is_some() && mutant.baseline_status.is_detected())
                .collect(),
        ),
        ("Not judged", report.mutants.iter().filter(|mutant| mutant.status == Status::Unjudged).collect()),
        ("New survivors", alive().filter(|mutant| new.contains(&mutant.id)).collect()),
    ];
    for (title, mutants) in lists.iter().filter(|(_, mutants)| !mutants.is_empty()) {
        screen.heading(format!("{title} ({})", mutants.len()));
        for mutant in mutants {
            let unreached = if mutant.status == Status::Unreached { ", never reached" } else { "" };
            let tried = mutant.notes.inputs_tried.filter(|tried| *tried > 0);
            let tried = tried.map(|tried| format!(", no difference in {}", count(tried, "generated input")));
            let tried = tried.unwrap_or_default();
            let resisted =
                if mutant.notes.resisted.is_some() { ", the Critic could not kill it" } else { "" };
            screen.line(format!("  {}{unreached}{tried}{resisted}  [{}]", mutant.name, mutant.id));
            remark_on(screen, mutant);
        }
    }
}

/// A witness is code, which stands on lines of its own.
fn remark_on(screen: &mut Screen, mutant: &MutantReport) {
    let Some(remark) = remark(mutant) else { return };
    let witness = mutant.notes.witness.as_deref().filter(|input| remark.ends_with(input)).unwrap_or_default();
    screen.line(format!("      {}", one_line(&remark[..remark.len() - witness.len()], 200)));
    witness.lines().for_each(|line| screen.line(format!("        {line}")));
}

pub(super) fn defects(screen: &mut Screen, report: &Report) {
    let dropped = report.adversary.as_ref().map_or(&[][..], |adversary| &adversary.dropped);
    screen.list_heading("The Adversary's defects that were dropped", dropped.len());
    for defect in dropped {
        screen.line(format!(
            "  {}: {}\n      {}",
            defect.file,
            words::dropped(defect),
            one_line(&defect.reason, 200)
        ));
    }
    let alive = Vec::from_iter(report.defects().filter(|defect| defect.status.is_survivor()));
    screen.list_heading("The Adversary's defects that survive", alive.len());
    for defect in alive {
        screen.line(format!("  {}  [{}]", defect.name, defect.id));
        remark_on(screen, defect);
    }
}

pub(super) fn excluded(screen: &mut Screen, report: &Report) {
    screen.list_heading("Existing tests that earn no kill", report.excluded_tests.len());
    report.excluded_tests.iter().for_each(|test| screen.line(format!("  {test}")));
}

pub(super) fn new_tests(screen: &mut Screen, report: &Report, most: usize) {
    let tests = Vec::from_iter(report.tests_in_patch().filter(|_| report.patch.is_some()));
    for test in screen.top("New tests", &tests, most) {
        screen.line(format!(
            "  {}: {}",
            test.name,
            count(test.kills.len() + test.kills_elsewhere.len(), "kill")
        ));
    }
    let kills = Vec::from_iter(tests.iter().flat_map(|test| &test.kills));
    if BTreeSet::from_iter(&kills).len() < kills.len() {
        screen.line("  (some kill the same mutants)");
    }
}

pub(super) fn thrown_out(screen: &mut Screen, report: &Report) {
    let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let is_shown_elsewhere = |test: &TestReport| {
        report.suspected_bugs.iter().any(|bug| bug.test == test.name && bug.input.is_some())
    };
    for test in &report.tests {
        let reason = one_line(
            test.reason.as_deref().and_then(|reason| reason.lines().next()).unwrap_or_default(),
            110,
        );
        let why = match test.outcome {
            // The search's call that panics is listed as a bug.
            _ if is_shown_elsewhere(test) => continue,
            Outcome::Kept => continue,
            Outcome::FailsOnOriginal => words::outcome(test.outcome).to_owned(),
            outcome => format!("{}: {reason}", words::outcome(outcome)),
        };
        by_reason.entry(why).or_default().push(test.name.as_str());
    }
    if !by_reason.is_empty() {
        screen.heading(format!(
            "New tests that were thrown out ({}; their code is in the run's discarded.txt)",
            by_reason.values().flatten().count()
        ));
    }
    for (why, names) in by_reason {
        screen.line(format!("  {why}\n      {}", one_line(&names.join(", "), 200)));
    }
}

pub(super) fn undriven(screen: &mut Screen, report: &Report) {
    let by_search = !words::asked_a_model(report);
    let Some(search) = report.search.as_ref().filter(|search| by_search && !search.undriven.is_empty())
    else {
        return;
    };
    screen.heading(format!(
        "Why the search wrote no test for {}",
        count(search.undriven.iter().map(|function| function.survivors).sum(), "survivor")
    ));
    for function in &search.undriven {
        screen.line(format!(
            "  {} ({}): {}",
            function.function,
            count(function.survivors, "survivor"),
            one_line(&function.reason, 200)
        ));
    }
}

pub(super) fn bugs(screen: &mut Screen, report: &Report) {
    let (likely, doubtful): (Vec<_>, Vec<_>) =
        report.suspected_bugs.iter().partition(|bug| bug.cause != BugCause::Assertion);
    for (title, bugs) in [
        ("Suspected bugs", likely),
        ("Results that a model disputes: is the code wrong, or its test?", doubtful),
    ] {
        screen.list_heading(title, bugs.len());
        bugs.into_iter().for_each(|one| bug(screen, report, one));
    }
    // In a round of its own, the search's panics are among the bugs above.
    let has_played = report.rounds.iter().any(|round| round.role == RoleName::Search);
    if let Some(search) = report.search.as_ref().filter(|search| !has_played && !search.panics.is_empty()) {
        screen.heading(format!("Panics that generated inputs ran into ({})", search.panics.len()));
        for panic in &search.panics {
            screen.line(format!("  {}: {}", one_line(&panic.input, 200), one_line(&panic.message, 200)));
        }
    }
}

fn bug(screen: &mut Screen, report: &Report, bug: &SuspectedBug) {
    let at = bug.location.as_ref().map(|location| format!("{location} panics: ")).unwrap_or_default();
    match &bug.input {
        Some(input) => screen.line(format!(
            "  {at}{}\n      {}",
            one_line(&bug.message, 200),
            input.replace('\n', "\n      ")
        )),
        None => screen.line(format!("  {}: {at}{}", bug.test, one_line(&bug.message, 200))),
    }
    for mutant in report
        .mutants
        .iter()
        .filter(|mutant| mutant.notes.candidate_fix && bug.fixed_by.contains(&mutant.id))
        .take(5)
    {
        screen.line(format!("      a possible fix, since it passes with {}", mutant.name));
    }
}
