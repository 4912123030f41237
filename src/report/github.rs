//! Annotations, as a GitHub Actions runner reads them from a step's output.

use super::{Stored, words};
use crate::store::{BugCause, GateStatus, ModuleReport};
use crate::text::{self, count, percent};

/// The most annotations of each level that GitHub shows for a step. It drops the others.
const SHOWN: usize = 10;

pub fn annotations(run: &Stored) -> String {
    let (report, mut errors, mut warnings) = (run.report, Vec::new(), Vec::new());
    let at = |file: &str, line: usize| format!("file={},line={line}", property(&run.in_repository(file)));
    for module in report.each_module() {
        let ModuleReport { module: file, reason, score, .. } = &module;
        if module.verdict.is_failure() {
            errors.push(command("error", &at(file, 1), "No verdict", reason.as_deref().unwrap_or_default()));
        }
        if module.misses_floor() {
            let message = format!("{file}: score {}, {}", percent(*score), words::standing(&module));
            errors.push(command("error", &at(file, 1), "Mutation score", &message));
        }
    }
    for bug in report.suspected_bugs.iter().filter(|bug| bug.cause != BugCause::Assertion) {
        let message = format!("{}\n{}", bug.message, bug.input.as_ref().unwrap_or(&bug.test));
        warnings.extend(
            bug.place().map(|(file, line)| command("warning", &at(file, line), "Suspected bug", &message)),
        );
    }
    for finding in report.audit.iter().flat_map(|audit| &audit.findings) {
        let (list, level) = if finding.rule.status() == GateStatus::Fail {
            (&mut errors, "error")
        } else {
            (&mut warnings, "warning")
        };
        let message = format!("{}\n{} [{}]", finding.message, finding.mend, finding.id);
        list.push(command(level, &at(&finding.file, finding.line), &finding.rule.to_string(), &message));
    }
    let has_ratchet = report.comparison.as_ref().is_some_and(|comparison| comparison.ratchet);
    for mutant in report.open_survivors().concat().into_iter().chain(report.open_defects()) {
        let (end_line, end_column) = (mutant.end_line, mutant.end_column);
        let mut place = format!("{},endLine={end_line}", at(&mutant.file, mutant.line));
        place.extend(
            (end_line == mutant.line).then(|| format!(",col={},endColumn={end_column}", mutant.column)),
        );
        let title = match () {
            _ if mutant.is_defect() => "The Adversary's defect",
            _ if report.is_new_survivor(mutant) => "New survivor",
            _ => "Survivor",
        };
        let (list, level) = if has_ratchet && run.report.is_new_survivor(mutant) {
            (&mut errors, "error")
        } else {
            (&mut warnings, "warning")
        };
        list.push(command(level, &place, title, &format!("{} [{}]", words::finding(mutant), mutant.id)));
    }
    let more = errors.len().saturating_sub(SHOWN) + warnings.len().saturating_sub(SHOWN);
    let notice = format!("::notice title=crucible::The report has {}.\n", count(more, "more finding"));
    let shown = errors.into_iter().take(SHOWN).chain(warnings.into_iter().take(SHOWN));
    let adversary =
        words::adversary(report).map(|words| format!("::notice title=crucible::{}\n", data(&words)));
    shown.chain((more > 0).then_some(notice)).chain(adversary).collect()
}

fn command(level: &str, place: &str, title: &str, message: &str) -> String {
    format!("::{level} {place},title={title}::{}\n", data(&text::clip(message, 2000)))
}

fn data(text: &str) -> String {
    text::without_controls(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
