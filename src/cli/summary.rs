//! The last screen, from the report alone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use console::style;

use crate::receipt::{
    BugCause, Counts, Ending, Lineage, MutantReport, Oracle, Outcome, Report, RoleName, RoundStatus,
    SuspectedBug, TestReport,
};
use crate::referee::Status;
use crate::text::{count, one_line};

/// Text from a crate, a model or a server must not steer the terminal or a CI runner.
pub fn printable(text: &str) -> String {
    let plain = text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}");
    let line = |line: &str| {
        if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.to_owned() }
    };
    plain.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

#[derive(Default)]
struct Screen(String);

impl Screen {
    fn line(&mut self, text: impl AsRef<str>) {
        self.0.extend([&printable(text.as_ref()), "\n"]);
    }

    fn heading(&mut self, text: impl AsRef<str>) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}{}\n", style(printable(text.as_ref())).bold());
    }
}

/// `args` are those of this process, from which the next command is made.
pub fn render(report: &Report, args: &[OsString]) -> String {
    let mut screen = Screen::default();
    let (module, run) = (
        report.module.as_deref().unwrap_or_default(),
        report.run_dir.as_deref().map(shown).unwrap_or_default(),
    );
    match report.verdict {
        Ending::Proved => {
            screen
                .line(format!("{module} can be hardened: {}.", report.reason.as_deref().unwrap_or_default()));
            screen.line(harden_instead(args));
        }
        Ending::Applied => screen.line(format!(
            "Added {} to {}.",
            count(kept(report), "test"),
            report.place.as_deref().unwrap_or_default()
        )),
        Ending::Waiting => waiting(&mut screen, report, &run),
        Ending::Aborted if report.mutants.is_empty() && !run.is_empty() => {
            screen.line(format!("Receipts: {run}"))
        }
        _ if report.mutants.is_empty() => {}
        _ => {
            survivors(&mut screen, report);
            thrown_out(&mut screen, report);
            undriven(&mut screen, report);
            bugs(&mut screen, report);
            totals(&mut screen, report);
            next(&mut screen, report, &run, args);
        }
    }
    screen.0
}

fn waiting(screen: &mut Screen, report: &Report, run: &str) {
    screen.line(format!(
        "{}: score {} so far, {}.",
        report.module.as_deref().unwrap_or_default(),
        percent(report.score),
        count(report.counts.survivors(), "survivor")
    ));
    screen.heading(format!(
        "Waiting for {}",
        if report.waiting.len() == 1 {
            "a reply".to_owned()
        } else {
            format!("{} replies", report.waiting.len())
        }
    ));
    for files in &report.waiting {
        screen.line(format!(
            "  prompt: {}\n  reply:  {}",
            shown(&files.prompt_file),
            shown(&files.reply_file)
        ));
    }
    screen.line(
        "\nGive each prompt file to a model in a fresh context: it holds the task and all that is needed.\n\
         Save the whole answer, with its ```rust block, as the reply file. Leave the project's files as they are.",
    );
    screen.line(format!("Next: crucible resume {run}"));
}

fn survivors(screen: &mut Screen, report: &Report) {
    let alive = || report.mutants.iter().filter(|mutant| mutant.status.is_survivor());
    let lists: [(&str, Vec<_>); 4] = [
        ("Survivors", alive().filter(|mutant| mutant.accepted.is_none()).collect()),
        ("Accepted survivors", alive().filter(|mutant| mutant.accepted.is_some()).collect()),
        (
            "Accepted, but no survivors; their entries can go",
            report
                .mutants
                .iter()
                .filter(|mutant| mutant.accepted.is_some() && !mutant.status.is_survivor())
                .collect(),
        ),
        ("Not judged", report.mutants.iter().filter(|mutant| mutant.status == Status::Unjudged).collect()),
    ];
    for (title, mutants) in lists.iter().filter(|(_, mutants)| !mutants.is_empty()) {
        screen.heading(format!("{title} ({})", mutants.len()));
        for mutant in mutants {
            let unreached = match mutant.inputs_tried {
                Some(tried @ 1..) => format!(", resisted {}", count(tried, "input")),
                _ if mutant.status == Status::Unreached && report.tests.is_empty() => {
                    ", never reached".to_owned()
                }
                _ => String::new(),
            };
            screen.line(format!("  {}{unreached}  [{}]", mutant.name, mutant.id));
            remark(mutant).iter().for_each(|remark| screen.line(format!("      {}", one_line(remark, 200))));
        }
    }
}

fn remark(mutant: &MutantReport) -> Option<String> {
    let fix = mutant.candidate_fix.then(|| "candidate fix for a suspected bug; left alone".to_owned());
    mutant
        .reason
        .clone()
        .or(fix)
        .or(mutant.witness.as_ref().map(|input| format!("differs from the original on {input}")))
        .or(mutant.opinion.as_ref().map(|opinion| format!("a model calls it equivalent: {opinion}")))
}

fn thrown_out(screen: &mut Screen, report: &Report) {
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
            Outcome::Redundant => format!("redundant: {reason}"),
            Outcome::Uncompilable => format!("does not compile: {reason}"),
            Outcome::FailsOnOriginal => "fails on the original".to_owned(),
            Outcome::Flaky => format!("flaky: {reason}"),
            Outcome::Forbidden => format!("forbidden: {reason}"),
        };
        by_reason.entry(why).or_default().push(test.name.as_str());
    }
    if !by_reason.is_empty() {
        screen.heading(format!(
            "Thrown out ({}; their code is in discarded.txt)",
            by_reason.values().flatten().count()
        ));
    }
    for (why, names) in by_reason {
        screen.line(format!("  {why}\n      {}", one_line(&names.join(", "), 200)));
    }
}

fn undriven(screen: &mut Screen, report: &Report) {
    let by_search = report.rounds.iter().all(|round| round.role == RoleName::Search);
    let Some(search) = report.search.as_ref().filter(|search| by_search && !search.undriven.is_empty())
    else {
        return;
    };
    screen.heading(format!(
        "Functions that the search could not drive; a model can take them ({})",
        search.undriven.len()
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

fn bugs(screen: &mut Screen, report: &Report) {
    let (likely, doubtful): (Vec<_>, Vec<_>) =
        report.suspected_bugs.iter().partition(|bug| bug.cause != BugCause::Assertion);
    for (title, bugs) in [
        ("Suspected bugs", likely),
        (
            "Suspected bugs where only the test's own assertion failed, so the model is probably wrong",
            doubtful,
        ),
    ] {
        if !bugs.is_empty() {
            screen.heading(format!("{title} ({})", bugs.len()));
        }
        bugs.into_iter().for_each(|one| bug(screen, report, one));
    }
    // In a round of its own, the search's panics are among the bugs above.
    let has_played = report.rounds.iter().any(|round| round.role == RoleName::Search);
    if let Some(search) = report.search.as_ref().filter(|search| !has_played && !search.panics.is_empty()) {
        screen.heading(format!("Panics that the search for witnesses met ({})", search.panics.len()));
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
    for mutant in report.mutants.iter().filter(|mutant| bug.fixed_by.contains(&mutant.id)).take(5) {
        screen.line(format!("      passes with {}", mutant.name));
    }
}

fn totals(screen: &mut Screen, report: &Report) {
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

fn next(screen: &mut Screen, report: &Report, run: &str, args: &[OsString]) {
    screen.line("");
    if let Some(patch) = &report.patch {
        screen.line(format!(
            "Patch: {} ({})",
            shown(patch),
            if report.applied { "applied" } else { "not applied" }
        ));
    } else if !run.is_empty() {
        screen.line(format!("Receipts: {run}"));
    }
    let place = report.place.as_deref().unwrap_or_default();
    match report.verdict {
        Ending::Scored if report.counts.survivors() > 0 => screen.line(harden_instead(args)),
        Ending::Scored => {}
        Ending::Aborted => screen.line(format!("Next: mend the cause, then crucible resume {run}")),
        _ if report.applied => screen.line(format!("Next: read the new tests in {place}, and commit them")),
        _ if report.patch.is_some() => screen.line(format!("Next: crucible apply {run}")),
        Ending::Budget | Ending::Clean => {}
 _ if searched_last(report) => {}
        _ => screen.line("Next: try another model, or list the survivors that may stay under [[accepted]] in crucible.toml"),
    }
    if searched_last(report) && report.verdict == Ending::Dry {
        screen.line("For what is left: raise --inputs, or name a model with --tester (manual needs no key)");
    } else if report.verdict == Ending::Budget {
        screen.line(format!("To go on: crucible resume {run} --budget USD"));
    }
}

/// The user's own `scope` or `score` line as a `harden` line.
fn harden_instead(args: &[OsString]) -> String {
    let mut words: Vec<_> = args.iter().skip(1).map(|arg| quoted(&arg.to_string_lossy())).collect();
    if let Some(command) = words.iter_mut().find(|word| *word == "scope" || *word == "score") {
        "harden".clone_into(command);
    }
    format!("Next: crucible {}", words.join(" "))
}

fn searched_last(report: &Report) -> bool {
    report.rounds.last().is_some_and(|round| round.role == RoleName::Search)
}

fn kept(report: &Report) -> usize {
    report.tests.iter().filter(|test| test.outcome == Outcome::Kept).count()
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

/// Rounded down, so that 100% means all.
fn percent(score: Option<f64>) -> String {
    score.map_or("none".to_owned(), |score| format!("{:.1}%", (score * 10.0 + 1e-9).floor() / 10.0))
}

/// Short where it lies below the current folder.
fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(here).ok().filter(|rest| *rest != Path::new(""));
    quoted(&short.unwrap_or(path).to_string_lossy())
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-+:=,".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_is_never_rounded_up() {
        assert_eq!([99.99, 100.0, 57.3].map(|score| percent(Some(score))), ["99.9%", "100.0%", "57.3%"]);
    }

    #[test]
    fn foreign_text_stays_text() {
        assert_eq!(printable("\x1b[2Ja::b\n  ::error::x"), "\u{fffd}[2Ja::b\n  : :error::x");
    }
}
