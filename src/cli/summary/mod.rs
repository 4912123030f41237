//! The last screen, from the report alone.

mod lists;
mod totals;

use std::ffi::OsString;
use std::path::Path;

use console::style;

use crate::receipt::{Ending, Outcome, Report, RoleName};
use crate::text::count;
use lists::{bugs, excluded, survivors, thrown_out, undriven};
pub use totals::lineage_in_words;
use totals::totals;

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
        Ending::Cleaned => screen.line(format!("{}.", report.reason.as_deref().unwrap_or_default())),
        Ending::Verified => {
            screen.line(format!("{run} holds: {}.", report.reason.as_deref().unwrap_or_default()))
        }
        Ending::Refuted => {
            screen.heading(format!("False claims in {run} ({})", report.false_claims.len()));
            for claim in &report.false_claims {
                screen.line(format!(
                    "  {}{}",
                    claim.message,
                    claim.mutant.as_ref().map(|id| format!("  [{id}]")).unwrap_or_default()
                ));
            }
        }
        Ending::Waiting => waiting(&mut screen, report, &run),
        Ending::Aborted if report.mutants.is_empty() && !run.is_empty() => {
            screen.line(format!("Receipts: {run}"))
        }
        _ if report.mutants.is_empty() => {}
        _ => {
            survivors(&mut screen, report);
            excluded(&mut screen, report);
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
        Ending::Aborted if report.voided => {}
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
