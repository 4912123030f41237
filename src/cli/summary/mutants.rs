//! The screens of `list` and `show`.

use console::style;

use super::{Screen, shown};
use crate::judge::Status;
use crate::judge::gap::Lack;
use crate::mutate::{MutantId, Operator};
use crate::run::Known;
use crate::store::{MutantReport, Report};
use crate::text::{count, one_line, printable};

pub(super) fn list(screen: &mut Screen, report: &Report) {
    let digits = MutantId::digits_for(report.mutants.iter().map(|mutant| &mutant.id));
    for mutant in &report.mutants {
        let remark = match (mutant.status, &mutant.accepted) {
            (Status::Skipped, _) => {
                format!("  (skipped: {})", one_line(mutant.reason.as_deref().unwrap_or_default(), 80))
            }
            (_, Some(_)) => "  (accepted)".to_owned(),
            _ => String::new(),
        };
        screen.line(format!("{}  {}{remark}", mutant.id.abbreviated(digits), mutant.name));
    }
    if report.mutants.is_empty() {
        screen.line("No mutants.");
    }
}

/// What a run of chosen mutants was asked: which of them die now.
pub(super) fn killed(screen: &mut Screen, report: &Report) {
    let settled = report.ordinary().filter(|it| !it.status.is_survivor() && it.status != Status::Unjudged);
    let (killed, others): (Vec<_>, Vec<_>) =
        settled.filter(|_| report.scope.chosen.is_some()).partition(|mutant| mutant.status.is_detected());
    for (title, mutants) in [("Killed", killed), ("Not in the score", others)] {
        screen.list_heading(title, mutants.len());
        for mutant in mutants {
            screen.line(format!("  {}  [{}]\n      {}", mutant.name, mutant.id, verdict(mutant)));
        }
    }
}

/// `patch` plants it in today's file.
pub fn mutant(known: &Known, patch: Option<&str>) -> String {
    let (mutant, mut screen) = (&known.mutant, Screen::default());
    screen.heading(format!("{}  [{}]", mutant.name, mutant.id));
    screen.line("");
    for line in patch.unwrap_or(&mutant.diff).lines().skip(if patch.is_some() { 2 } else { 0 }).map(printable)
    {
        let colour = match line.chars().next() {
            Some('-') => style(&line).red(),
            Some('+') => style(&line).green(),
            _ => style(&line),
        };
        screen.0 += &format!("{colour}\n");
    }
    screen.line("");
    let mut row = |label: &str, text: &str| {
        screen.line(format!("{label:<13}{}", text.replace('\n', "\n             ")))
    };
    row("Verdict:", &verdict(mutant));
    if mutant.status.is_survivor() {
        if !mutant.reached_by.is_empty() {
            let more = if mutant.reached_by.len() == crate::judge::NAMED_TESTS {
                " (the list stops at three; there may be more)"
            } else {
                ""
            };
            row("Reached by:", &format!("{}{more}", mutant.reached_by.join(", ")));
        }
        lack(mutant)
            .into_iter()
            .filter(|_| mutant.notes.opinion.is_none())
            .for_each(|lack| row("Tests lack:", lack));
        mutant
            .notes
            .witness
            .iter()
            .for_each(|input| row("Witness:", &format!("it differs from the original on\n{input}")));
        mutant.notes.obstacle.iter().for_each(|why| row("No test yet:", why));
        mutant
            .notes
            .opinion
            .iter()
            .for_each(|why| row("Opinion:", &format!("a model calls it equivalent: {why}")));
        mutant
            .notes
            .declined
            .iter()
            .for_each(|why| row("Opinion:", &format!("a model sees no test worth merging: {why}")));
        if mutant.notes.candidate_fix {
            row("Note:", "it stops a panic that a test ran into, so it may be the fix for a bug");
        }
    }
    mutant.accepted.iter().for_each(|why| row("Accepted:", why));
    known.judged_in.iter().for_each(|judged| row("Run:", &shown(judged.run.path())));
    outdated(known).iter().for_each(|words| row("Note:", words));

    let id = &mutant.id;
    if known.is_in_place && !mutant.is_defect() && id.is_ours() {
        screen.line("");
        let has_met_search = mutant.notes.obstacle.is_some()
            || mutant.notes.inputs_tried.is_some()
            || mutant.notes.witness.is_some();
        let writer = match has_met_search {
            true => format!("For a prompt to a model: crucible harden --mutant {id} --tester manual"),
            false => format!("To have one written:     crucible harden --mutant {id}"),
        };
        match mutant.is_open() {
            true => screen.line(format!(
                "After you write a test:  crucible score --mutant {id}\n\
                 {writer}\n\
                 If it needs none:        crucible accept {id} --reason TEXT"
            )),
            false => screen.line(format!("To judge it on today's code: crucible score --mutant {id}")),
        }
    }
    screen.0
}

/// Why its verdict may no longer hold.
pub fn outdated(known: &Known) -> Option<String> {
    match known.is_in_place {
        true => known
            .judged_in
            .as_ref()?
            .changed
            .as_ref()
            .map(|file| format!("{file} has changed since that run")),
        false => {
            Some(format!("{} has changed since that run, and no longer has this mutant", known.mutant.file))
        }
    }
}

fn verdict(mutant: &MutantReport) -> String {
    let (test, why) =
        (mutant.killed_by.as_deref().unwrap_or("a test"), mutant.reason.as_deref().unwrap_or_default());
    match mutant.status {
        _ if mutant.is_new_kill() => {
            format!("killed by the new test {test}; it survives without that run's patch")
        }
        Status::Killed => format!("killed by {test}"),
        Status::Timeout => format!("killed by a timeout of {test}"),
        Status::Survived => match mutant.notes.inputs_tried {
            Some(tried @ 1..) => format!("survived the tests, and {} of the search", count(tried, "input")),
            _ => "survived: the tests pass with this change".to_owned(),
        },
        Status::Unreached => "survived: no test runs this code".to_owned(),
        Status::Unviable => format!("not in the score, since it does not compile: {}", one_line(why, 200)),
        Status::Skipped => format!("skipped: {why}"),
        Status::Unjudged if why.is_empty() || mutant.accepted.is_some() => "not judged yet".to_owned(),
        Status::Unjudged => format!("not judged: {why}"),
    }
}

fn lack(mutant: &MutantReport) -> Option<&'static str> {
    Some(match mutant.lacks? {
        _ if mutant.status == Status::Unreached => "an input that gets here",
        _ if mutant.operator == Operator::SwallowedError => {
            "a case in which this call fails, with a check of the error"
        }
        Lack::Input => {
            "probably an input: they notice other changes to this code, so try a value for which this one matters"
        }
        Lack::Assertion => {
            "probably an assertion, since they notice no change to this code;\nor else an input for which this code makes a difference"
        }
    })
}
