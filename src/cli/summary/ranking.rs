//! Where the suite of a whole workspace is weakest, on one screen. `crucible report` lists the rest.

use super::Screen;
use crate::judge::Status;
use crate::mutate::MutantId;
use crate::report::ranking::{rank, source_line};
use crate::store::{MutantReport, Report};
use crate::text::{count, one_line};

const FILES: usize = 6;
const FUNCTIONS: usize = 4;
pub(super) const TESTS: usize = 6;
const LINES_OF_A_FUNCTION: usize = 3;
/// How many entries are shown of each list of what went wrong.
const EXAMPLES: usize = 3;

pub(super) fn weakest_file(report: &Report) -> Option<&str> {
    rank(report.ordinary(), |mutant| &mutant.file).first().map(|file| file.open[0].file.as_str())
}

/// The first in the function that has the most.
pub(super) fn weakest_survivor(report: &Report) -> Option<&MutantReport> {
    rank(report.ordinary(), |mutant| (&mutant.file, &mutant.function))
        .first()
        .map(|function| function.open[0])
}

pub(super) fn ranking(screen: &mut Screen, report: &Report) {
    let files = rank(report.ordinary(), |mutant| &mutant.file);
    let files = screen.top("Files with the most survivors, and their scores", &files, FILES);
    let width = files.iter().map(|file| file.open[0].file.chars().count()).max().unwrap_or(0);
    for file in files {
        screen.line(format!("  {:width$}  {:>6}  {}", file.open[0].file, file.score(), file.survivors()));
    }

    let digits = MutantId::digits_for(report.mutants.iter().map(|mutant| &mutant.id));
    let functions = rank(report.ordinary(), |mutant| (&mutant.file, &mutant.function));
    for function in screen.top("Functions with the most survivors", &functions, FUNCTIONS) {
        let MutantReport { file, function: name, .. } = function.open[0];
        screen.line(format!("  {} in {file}: {}", one_line(name, 60), function.survivors()));
        let mut lines = rank(function.open.iter().copied(), |mutant| mutant.line);
        let cut = lines.split_off(lines.len().min(LINES_OF_A_FUNCTION));
        lines.sort_by_key(|line| line.open[0].line);
        for line in lines {
            let (first, survivors) = (line.open[0], count(line.open.len(), "survivor"));
            screen.line(format!(
                "    line {:<5}{survivors:>12}  {}  {}[{}]",
                first.line,
                one_line(source_line(first), 70),
                if line.open.len() > 1 { "such as " } else { "" },
                first.id.abbreviated(digits)
            ));
        }
        if !cut.is_empty() {
            let more = cut.iter().map(|line| line.open.len()).sum::<usize>();
            screen.line(format!("    and {more} more on {}", count(cut.len(), "other line")));
        }
    }
    troubles(screen, report);
}

/// What the score leaves out, and what fails a ratchet.
fn troubles(screen: &mut Screen, report: &Report) {
    let failed = report.modules.iter().filter(|module| module.verdict.is_failure());
    let failed =
        failed.map(|module| format!("{}: {}", module.module, module.reason.as_deref().unwrap_or_default()));
    let unjudged = report.mutants.iter().filter(|mutant| mutant.status == Status::Unjudged);
    let unjudged =
        unjudged.map(|mutant| format!("{}: {}", mutant.name, mutant.reason.as_deref().unwrap_or_default()));
    let [new, _] = report.open_survivors();
    let lists: [(&str, Vec<String>); 4] = [
        ("Modules with no score", failed.collect()),
        ("Not judged", unjudged.collect()),
        ("Existing tests that earn no kill", report.excluded_tests.iter().map(ToString::to_string).collect()),
        ("New survivors", new.iter().map(|mutant| format!("{}  [{}]", mutant.name, mutant.id)).collect()),
    ];
    for (title, entries) in &lists {
        for entry in screen.top(title, entries, EXAMPLES) {
            screen.line(format!("  {}", one_line(entry, 200)));
        }
    }
}
