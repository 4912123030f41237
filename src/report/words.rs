//! The phrases that the terminal and the pages share.

use crate::judge::Status;
use crate::store::{
    Audit, Counts, DroppedDefect, Ending, Gate, GateReport, GateStatus, Lineage, ModuleReport, MutantReport,
    Outcome, Paired, Report, RoleName, RoundStatus,
};
use crate::text::{count, percent};

/// What the run is about: "src/a.rs", "3 modules, changed lines".
pub fn subject(report: &Report) -> String {
    let modules = report.modules.iter().filter(|module| module.verdict != Ending::Skipped);
    let mut words = report.module.clone().unwrap_or_else(|| count(modules.count(), "module"));
    words.extend(report.scope.chosen.map(|_| format!(", {} only", count(report.mutants.len(), "mutant"))));
    words.extend(report.scope.in_diff.then_some(", changed lines"));
    words.extend((!report.scope.weakened_tests.is_empty()).then_some(" and what the changed tests ran"));
    words.extend(report.scope.shard.map(|shard| format!(", shard {shard}")));
    words
}

/// With a word on the modules that it leaves out.
pub fn score(report: &Report) -> String {
    let mut words = if report.is_outline {
        format!("score {} before, {} after", percent(report.baseline_score), percent(report.score))
    } else if report.is_hardening() {
        let tests = count(report.tests_in_patch().count(), "new test");
        format!(
            "score {} before, {} after, with {tests}",
            percent(report.baseline_score),
            percent(report.score)
        )
    } else {
        format!("score {}", percent(report.score))
    };
    let missing =
        report.modules.iter().filter(|module| module.verdict.is_failure() && module.score.is_none());
    let missing = missing.count();
    words
        .extend((missing > 0).then(|| format!(", without {} that had no verdict", count(missing, "module"))));
    words
}

/// The score of the Adversary's defects, where there was one.
pub fn adversary(report: &Report) -> Option<String> {
    let adversary = report.adversary.as_ref()?;
    let caught = |counts: &Counts| {
        format!(
            "{} of {} ({})",
            counts.detected(),
            counts.detected() + counts.survivors(),
            percent(counts.score())
        )
    };
    let mut words = match adversary.score {
        None => "none was judged".to_owned(),
        Some(_) if report.is_hardening() => {
            format!(
                "{} caught before, {} after",
                caught(&adversary.baseline_counts),
                caught(&adversary.counts)
            )
        }
        Some(_) => format!("{} caught", caught(&adversary.counts)),
    };
    for (number, what) in
        [(adversary.counts.get(Status::Unjudged), "not judged"), (adversary.dropped.len(), "dropped")]
    {
        words.extend((number > 0).then(|| format!("; {number} {what}")));
    }
    Some(format!("The Adversary's defects, scored apart: {words}"))
}

pub fn dropped(defect: &DroppedDefect) -> &str {
    if defect.description.is_empty() { "a defect with no description" } else { &defect.description }
}

/// Against its floor, or why it has no score.
pub fn standing(module: &ModuleReport) -> String {
    let score = module.held_to_floor().score();
    let subject = match module.floor_counts {
        Some(_) => format!("{} on its changed lines, ", percent(score)),
        None => String::new(),
    };
    let floor = match module.fail_under {
        Some(floor) if module.misses_floor() => Some(format!("{subject}below the floor of {floor}%")),
        Some(floor) if module.verdict.is_final() && score.is_some() => {
            Some(format!("{subject}reaches the floor of {floor}%"))
        }
        Some(_) if module.verdict.is_final() => Some("no mutant to hold its floor against".to_owned()),
        _ => None,
    };
    let ending = match module.verdict {
        Ending::Refused => Some("refused"),
        Ending::Aborted => Some("aborted"),
        Ending::Waiting => Some("waiting for a reply"),
        Ending::Budget => Some("the budget ran out"),
        _ => None,
    };
    Vec::from_iter(ending.map(str::to_owned).into_iter().chain(floor)).join("; ")
}

pub fn comparison(report: &Report) -> Option<String> {
    let comparison = report.comparison.as_ref()?;
    let mut words = format!(
        "{}, {} newly killed",
        count(comparison.new_survivors.len(), "new survivor"),
        comparison.newly_killed.len()
    );
    let unjudged = comparison.new_unjudged.len();
    words.extend((unjudged > 0).then(|| format!(", {unjudged} newly without a verdict")));
    let uncovered = comparison.not_covered.len();
    words.extend(
        (uncovered > 0).then(|| format!(" (it lacks {}, whole or in part)", count(uncovered, "module"))),
    );
    words.extend(comparison.fails().then_some("; the ratchet fails"));
    Some(words)
}

pub fn paired(Paired { both, a_only, b_only, neither, p }: Paired) -> String {
    let p = p_value(p);
    format!(
        "both kill {both}, only the first {a_only}, only the second {b_only}, neither {neither}; exact McNemar p = {p}"
    )
}

pub fn p_value(p: f64) -> String {
    match p {
        // The least that an `f64` holds.
        ..1e-307 => "below 1e-307".to_owned(),
        ..1e-3 => format!("{p:.3e}"),
        _ => format!("{p:.4}"),
    }
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Kept => "kept",
        Outcome::Redundant => "redundant",
        Outcome::Uncompilable => "does not compile",
        Outcome::FailsOnOriginal => "fails on the original",
        Outcome::Flaky => "flaky",
        Outcome::Forbidden => "not allowed",
    }
}

/// For a tool that shows a survivor at its line.
pub fn finding(mutant: &MutantReport) -> String {
    let why = match mutant.status {
        Status::Unreached if mutant.notes.witness.is_none() => "No test runs this code",
        _ => "No test notices this defect",
    };
    let remark = remark(mutant).map(|remark| format!(" ({remark})")).unwrap_or_default();
    format!("{why}: {} in {}{remark}", mutant.change, mutant.function)
}

pub fn remark(mutant: &MutantReport) -> Option<String> {
    let fix = mutant.notes.candidate_fix.then(|| "candidate fix for a suspected bug; left alone".to_owned());
    mutant
        .reason
        .clone()
        .or(fix)
        .or(mutant.notes.witness.as_ref().map(|input| format!("differs from the original on {input}")))
        .or(mutant.notes.opinion.as_ref().map(|opinion| format!("a model calls it equivalent: {opinion}")))
        .or(mutant.notes.declined.as_ref().map(|why| format!("a model sees no test worth merging: {why}")))
}

pub fn searched_last(report: &Report) -> bool {
    let last = report.rounds.iter().rfind(|round| round.role != RoleName::Adversary);
    last.is_some_and(|round| round.role == RoleName::Search)
}

pub fn lineage_in_words(lineage: Lineage) -> &'static str {
    match lineage {
        Lineage::Same => "the Tester and the Critic are models of the same family, and may share blind spots",
        Lineage::Cross => "the Tester and the Critic are models of different families",
        Lineage::Unknown => {
            "which models the Tester and the Critic are is unknown; --tester-model and --critic-model record it"
        }
    }
}

pub fn ending(report: &Report) -> String {
    let why = match report.verdict {
        Ending::Clean => "no survivor is left to write a test for",
        Ending::Dry
            if report.mutants.iter().all(|mutant| {
                !mutant.status.is_survivor() || mutant.notes.candidate_fix || mutant.accepted.is_some()
            }) =>
        {
            "what is left may be the fix for a suspected bug, or is accepted"
        }
        Ending::Dry
            if (report.mutants.iter().filter(|mutant| mutant.is_open() && !mutant.notes.candidate_fix))
                .all(|mutant| mutant.notes.opinion.is_some() || mutant.notes.declined.is_some()) =>
        {
            "the Critic has said of each survivor why it writes no test"
        }
        Ending::Dry if report.rounds.iter().all(|round| round.role == RoleName::Adversary) => {
            "this Critic could not kill what is left in an earlier run"
        }
        Ending::Dry
            if report.search.as_ref().is_some_and(|search| search.inputs == 0) && searched_last(report) =>
        {
            "the search could call nothing"
        }
        Ending::Dry if searched_last(report) && report.tests.is_empty() => "the search could write no test",
        Ending::Dry if searched_last(report) => "the search finds no more tests that are worth keeping",
        Ending::Dry => "the Critic killed nothing more",
        Ending::Cap if crate::store::Round::repeated_failure(&report.rounds).is_some() => {
            "the Critic failed twice in the same way on the same prompt"
        }
        Ending::Cap => "the limit of --rounds is reached",
        Ending::Oneshot => "`oneshot` has no Critic round",
        Ending::Budget => "the next call could have exceeded the budget",
        Ending::Waiting => "waiting for a reply",
        Ending::Refused => "a module could not be judged",
        _ => "aborted",
    };
    let rounds = report.rounds.iter().filter(|round| round.status != RoundStatus::Aborted).count();
    if asked_a_model(report) { format!("{why} ({})", count(rounds, "round")) } else { why.to_owned() }
}

pub fn asked_a_model(report: &Report) -> bool {
    report.rounds.iter().any(|round| round.role != RoleName::Search)
}

/// With the cost, where there can be one.
pub fn last_words(report: &Report) -> String {
    let cost = asked_a_model(report).then(|| format!(" Cost: {}.", cost(report)));
    format!("Ended: {}.{}", ending(report), cost.unwrap_or_default())
}

pub fn cost(report: &Report) -> String {
    let sum = |tokens: fn(&crate::store::Round) -> Option<u64>| {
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
    let charged = report.charged_usd.filter(|_| report.total_cost_usd.is_none());
    let charged = charged.map(|charged| format!("; ${charged:.4} counts against the budget"));
    money + &tokens.unwrap_or_default() + &charged.unwrap_or_default()
}

/// The survivors are one number, as everywhere else.
pub fn tally(counts: &Counts) -> String {
    let some =
        |status, words: &str| Some(counts.get(status)).filter(|n| *n > 0).map(|n| format!("{n} {words}"));
    let with = |number: usize, words: &str, part: Option<String>| {
        let part = part.map(|part| format!(" ({part})")).unwrap_or_default();
        (number > 0).then(|| format!("{number} {words}{part}"))
    };
    let scored = [
        with(counts.detected(), "killed", some(Status::Timeout, "by a timeout")),
        with(counts.survivors(), "survived", some(Status::Unreached, "never reached")),
        some(Status::Unjudged, "not judged"),
    ];
    let apart = [some(Status::Unviable, "that cannot compile"), some(Status::Skipped, "skipped")];
    let list = |parts: &[Option<String>]| Vec::from_iter(parts.iter().flatten().cloned()).join(", ");
    match (list(&scored), list(&apart)) {
        (scored, apart) if scored.is_empty() || apart.is_empty() => scored + &apart,
        (scored, apart) => format!("{scored}; not counted: {apart}"),
    }
}

pub fn audit(audit: &Audit) -> String {
    let verdict = match audit.status() {
        GateStatus::Fail => "fails",
        GateStatus::Review => "needs a person's sign-off",
        GateStatus::Pass => "passes",
        GateStatus::Unjudged | GateStatus::NotRun => "has no verdict",
    };
    let ran = audit.gates.iter().filter(|gate| gate.status != GateStatus::NotRun).count();
    format!("The audit {verdict}: {} from {}", count(audit.findings.len(), "finding"), count(ran, "gate"))
}

/// What it examined and found, and why that is not all.
pub fn gate(gate: &GateReport, audit: &Audit) -> String {
    let thing = match gate.gate {
        Gate::IgnoredTests | Gate::HollowAssertions | Gate::TestCount => "test",
        Gate::MockDrift => "change",
        Gate::SilentErrors => "function",
        Gate::MutationScore => "mutant",
        Gate::SpecTrace => "integration test",
        Gate::Oracles => "module",
        Gate::Wiring => "connection",
    };
    let found = audit.findings.iter().filter(|finding| finding.gate == gate.gate).count();
    let parts = [
        (gate.examined > 0).then(|| format!("{} examined", count(gate.examined, thing))),
        (found > 0).then(|| count(found, "finding")),
        gate.reason.clone(),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}
