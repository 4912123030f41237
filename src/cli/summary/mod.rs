//! The last screen, from the report alone.

mod audit;
mod lists;
mod mutants;
mod ranking;
mod repro;
mod totals;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use console::style;
use lists::{bugs, defects, excluded, new_tests, survivors, thrown_out, undriven};
pub use mutants::{mutant, outdated};
use totals::{modules, totals};

use crate::mutate::MutantId;
use crate::report::words::{self, searched_last};
use crate::store::{self, Ending, MutantReport, Report};
use crate::text::{count, one_line, percent, printable};

const NOTHING_GAINED: &str =
    "Next: try another model, or let a survivor stay with crucible accept ID --reason TEXT";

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

    /// An empty list gets none.
    fn list_heading(&mut self, title: &str, length: usize) {
        if length > 0 {
            self.heading(format!("{title} ({length})"));
        }
    }

    /// Prints the heading of a list that is cut after `most` entries. Returns the entries to show.
    fn top<'a, T>(&mut self, title: &str, all: &'a [T], most: usize) -> &'a [T] {
        if all.len() <= most {
            self.list_heading(title, all.len());
            return all;
        }
        self.heading(format!("{title} ({most} of {})", all.len()));
        &all[..most]
    }
}

#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// The command with these arguments has just made the report. The next command is made from them.
    Ending(&'a [OsString]),
    /// A stored run is asked for, and shown in full.
    Lookup,
}

pub fn render(report: &Report, occasion: Occasion) -> String {
    let args = if let Occasion::Ending(args) = occasion { args } else { &[] };
    let mut screen = Screen::default();
    let run = report.run_dir.as_deref().map(shown).unwrap_or_default();
    for module in report.each_module().iter().filter(|module| module.verdict == Ending::Proved) {
        screen.line(format!(
            "{} can be hardened: {}.",
            module.module,
            module.reason.as_deref().unwrap_or_default()
        ));
    }
    match report.verdict {
        Ending::Proved => screen.line(harden_instead(args, None)),
        Ending::Applied => applied(&mut screen, report),
        Ending::Listed => mutants::list(&mut screen, report),
        Ending::Reviewed
        | Ending::Accepted
        | Ending::Cleaned
        | Ending::Initialised
        | Ending::Registered
        | Ending::Ran => screen.line(format!("{}.", report.reason.as_deref().unwrap_or_default())),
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
        _ if let Some(found) = &report.audit => audit::audit(&mut screen, found, &run),
        _ if let Some(found) = &report.repro => repro::repro(&mut screen, report, found, &run),
        _ if !report.waiting.is_empty() => waiting(&mut screen, report, &run),
        Ending::Aborted if report.mutants.is_empty() && !run.is_empty() => {
            screen.line(format!("Saved in: {run}"));
            if report.interrupted
                && report.run_dir.as_ref().is_some_and(|run| run.join(store::STATE).exists())
            {
                screen.line(format!("Next: crucible resume {run}"));
            }
        }
        _ if report.mutants.is_empty() => {
            modules(&mut screen, report);
            if let Some(nothing) = report.reason.as_ref().filter(|_| report.is_final()) {
                screen.heading(format!("No score: {nothing}."));
            }
        }
        _ if report.scope.whole_workspace && matches!(occasion, Occasion::Ending(_)) => {
            ranking::ranking(&mut screen, report);
            defects(&mut screen, report);
            new_tests(&mut screen, report, ranking::TESTS);
            bugs(&mut screen, report);
            totals(&mut screen, report);
            next(&mut screen, report, &run, args);
            let lists =
                if report.patch.is_some() { "module, survivor and new test" } else { "module and survivor" };
            screen.line(format!("Every {lists}: crucible report {run}"));
        }
        _ => {
            mutants::killed(&mut screen, report);
            survivors(&mut screen, report);
            defects(&mut screen, report);
            excluded(&mut screen, report);
            thrown_out(&mut screen, report);
            undriven(&mut screen, report);
            new_tests(&mut screen, report, usize::MAX);
            bugs(&mut screen, report);
            modules(&mut screen, report);
            totals(&mut screen, report);
            next(&mut screen, report, &run, args);
        }
    }
    screen.0
}

/// Why there is no verdict.
pub fn failure(report: &Report, is_wrong_usage: bool) -> Option<String> {
    let word = if report.verdict == Ending::Refused && !is_wrong_usage { "refused" } else { "error" };
    report.verdict.is_failure().then(|| format!("{word}: {}", report.reason.as_deref().unwrap_or_default()))
}

fn applied(screen: &mut Screen, report: &Report) {
    let (in_tree, left_out): (Vec<_>, Vec<_>) = report.kept_tests().partition(|test| test.left_out.is_none());
    let there = in_tree.iter().filter(|test| test.was_there).count();
    let others = if there > 0 { format!(", which held {there} already") } else { String::new() };
    screen.line(format!("Added {} to {}{others}.", count(in_tree.len() - there, "test"), places(report)));
    if !left_out.is_empty() {
        screen.heading(format!("Not added this time ({}); any that you added earlier stay", left_out.len()));
    }
    for test in &left_out {
        screen.line(format!(
            "  {}: {}",
            test.name,
            one_line(test.left_out.as_deref().unwrap_or_default(), 300)
        ));
    }
    if !left_out.is_empty() {
        screen.line("\nThe tests that were added pass. The run's score was for all of them; `crucible score` gives today's.");
    } else if report.score.is_none() && report.repro.is_none() {
        screen.line("The project has changed since the run; `crucible score` gives today's score.");
    }
}

fn waiting(screen: &mut Screen, report: &Report, run: &str) {
    if !report.mutants.is_empty() {
        let survivors = count(report.counts.survivors(), "survivor");
        screen.line(format!(
            "{}: score {} so far, {survivors}.",
            words::subject(report),
            percent(report.score)
        ));
    }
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
         Save the whole answer, with its code blocks, as the reply file.",
    );
    screen.line(if run.is_empty() {
        "Next: this command again".to_owned()
    } else {
        format!("Next: crucible resume {run}")
    });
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
        screen.line(format!("Saved in: {run}"));
    }
    if let Some(survivor) =
        ranking::weakest_survivor(report).filter(|_| report.is_final() && !report.is_outline)
    {
        let digits = MutantId::digits_for(report.mutants.iter().map(|mutant| &mutant.id));
        screen.line(format!(
            "To look at a survivor: crucible show {}",
            quoted(survivor.id.abbreviated(digits))
        ));
    }
    let place = places(report);
    match report.verdict {
        _ if report.scope.shard.is_some() && report.is_final() => {
            return screen.line("Next: crucible merge, with the folders of all shards");
        }
        Ending::Scored
            if report.ordinary().any(MutantReport::is_open) && args.iter().any(|arg| arg == "score") =>
        {
            screen.line(harden_instead(
                args,
                report.scope.whole_workspace.then(|| ranking::weakest_file(report)).flatten(),
            ))
        }
        _ if !report.is_hardening() || report.voided || report.is_outline => return,
        Ending::Aborted if report.interrupted => screen.line(format!("Next: crucible resume {run}")),
        verdict if verdict == Ending::Aborted || report.has_lost_its_patch() => {
            screen.line(format!("Next: mend the cause, then crucible resume {run}"))
        }
        _ if report.applied => screen.line(format!("Next: read the new tests in {place}, and commit them")),
        _ if report.patch.is_some() => {
            screen.line(format!("Next: crucible apply {run}"));
            screen.line(format!("To choose test by test: crucible review {run}, or apply with --only NAME"));
        }
        Ending::Budget | Ending::Clean | Ending::Refused => {}
        _ if searched_last(report) => {}
        _ => screen.line(NOTHING_GAINED),
    }
    if searched_last(report) && report.verdict == Ending::Dry {
        let has_resisted =
            report.mutants.iter().any(|mutant| mutant.is_open() && mutant.notes.inputs_tried.is_some());
        let has_more_inputs = report.search.as_ref().is_some_and(|search| !search.is_exhausted);
        let more =
            if has_resisted && has_more_inputs { "try more --inputs or another --seed, or " } else { "" };
        screen.line(format!(
            "For what is left: {more}have a model write tests. `--tester manual` saves prompts that you can paste into any model"
        ));
    } else if report.verdict == Ending::Budget && report.applied {
        screen.line("To go on: harden it again, with a new --budget");
    } else if report.verdict == Ending::Budget {
        let instead = if report.patch.is_some() { " instead" } else { "" };
        screen.line(format!("To go on{instead}: crucible resume {run} --budget USD"));
    }
}

/// The user's own `scope` or `score` line as a `harden` line, narrowed to `module` if there is one.
fn harden_instead(args: &[OsString], module: Option<&str>) -> String {
    let mut words: Vec<_> = args.iter().skip(1).map(|arg| quoted(&arg.to_string_lossy())).collect();
    if let Some(command) = words.iter_mut().find(|word| *word == "scope" || *word == "score") {
        "harden".clone_into(command);
    }
    words.retain(|word| word != "--fresh" && (module.is_none() || word != "--workspace"));
    // What follows `--` goes to the test programs.
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, module.into_iter().flat_map(|module| ["--module".to_owned(), quoted(module)]));
    let pipe = if words.iter().any(|word| word == "-" || word == "--in-diff=-") {
        "the same diff piped into "
    } else {
        ""
    };
    format!("Next: {pipe}crucible {}", words.join(" "))
}

/// The files that the patch changes.
fn places(report: &Report) -> String {
    if let Some(place) = &report.place {
        return place.clone();
    }
    let gains = report.each_module().into_iter().filter(|module| {
        report.kept_tests().any(|test| test.module.as_ref() == Some(&module.module) && !test.kills.is_empty())
    });
    Vec::from_iter(gains.filter_map(|module| module.place).collect::<BTreeSet<_>>()).join(", ")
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
