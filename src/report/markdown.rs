//! GitHub's Markdown, for a pull request or a step summary. Foreign text stands only in code spans and fences.

use super::words;
use crate::judge::Status;
use crate::store::{Audit, BugCause, Ending, Finding, GateStatus, MutantReport, Oracle, Outcome, Report};
use crate::text::{self, count, percent};

/// A comment or a pull request's body may have 65,536 characters.
const ROOM: usize = 60_000;

pub fn markdown(report: &Report) -> String {
    if let Some(audit) = &report.audit {
        return of_audit(audit);
    }
    let mut page = Page(match &report.reason {
        Some(nothing) if report.mutants.is_empty() && report.is_final() => {
            format!("## crucible: {nothing}\n")
        }
        _ if report.score.is_none() => {
            format!("## crucible: no score for {}\n", code(&words::subject(report)))
        }
        _ => format!("## crucible: {} in {}\n", words::score(report), code(&words::subject(report))),
    });
    if let Some(reason) = report.reason.as_ref().filter(|_| !report.is_final()) {
        page.0 += &format!("\n**No verdict:**\n\n{}", fenced(reason, "text"));
    }
    page.0
        .extend(words::comparison(report).map(|words| format!("\nAgainst the earlier run: **{words}**.\n")));
    page.0.extend(report.paired.map(|paired| format!("\nPaired: {}.\n", words::paired(paired))));
    page.modules(report);
    page.0.extend(words::adversary(report).map(|words| format!("\n{words}.\n")));
    let left_out = report.left_out.iter().map(|place| format!("- {}", code(&place.to_string())));
    page.section("Not in the score", left_out, Folded::IfMany);

    let bugs = report.suspected_bugs.iter().filter(|bug| bug.cause != BugCause::Assertion).map(|bug| {
        let place = bug.location.as_ref().unwrap_or(&bug.test);
        format!(
            "{}: {}\n\n{}",
            code(place),
            code(&bug.message),
            fenced(bug.input.as_ref().unwrap_or(&bug.code), "rust")
        )
    });
    page.section("Suspected bugs", bugs, Folded::No);
    let [new, old] = report.open_survivors();
    page.section("New survivors", new.into_iter().map(with_diff), Folded::No);
    let kept = report.tests_in_patch().map(|test| {
        let pinned = if test.oracle == Oracle::Pinned {
            "; it pins what the code does today, right or wrong"
        } else {
            ""
        };
        format!("- {} kills {}{pinned}", code(&test.name), test.kills.len())
    });
    page.section("New tests", kept, Folded::No);
    page.section("Survivors", old.into_iter().map(with_diff), Folded::IfMany);
    page.section(
        "The Adversary's defects that survive",
        report.open_defects().map(with_diff),
        Folded::IfMany,
    );
    let dropped = report.adversary.iter().flat_map(|adversary| &adversary.dropped);
    let dropped =
        dropped.map(|defect| format!("- {}: {}", code(words::dropped(defect)), code(&defect.reason)));
    page.section("The Adversary's defects that were dropped", dropped, Folded::Yes);

    let those = |fits: &dyn Fn(&MutantReport) -> bool| {
        Vec::from_iter(report.mutants.iter().filter(|mutant| fits(mutant)).map(item))
    };
    page.section("Not judged", those(&|mutant| mutant.status == Status::Unjudged), Folded::IfMany);
    page.section(
        "Accepted survivors",
        those(&|mutant| mutant.status.is_survivor() && !mutant.is_open()),
        Folded::Yes,
    );
    let newly_killed = report.comparison.as_ref().map(|with| with.newly_killed.clone()).unwrap_or_default();
    page.section("Newly killed", those(&|mutant| newly_killed.contains(&mutant.id)), Folded::Yes);
    let thrown_out = report.tests.iter().filter(|test| test.outcome != Outcome::Kept).map(|test| {
        let reason = test.reason.iter().map(|reason| format!(": {}", code(reason))).collect::<String>();
        format!("- {}, {}{reason}", code(&test.name), words::outcome(test.outcome))
    });
    page.section("Tests that were thrown out", thrown_out, Folded::Yes);
    let excluded = report.excluded_tests.iter().map(|test| format!("- {}", code(&test.to_string())));
    page.section("Existing tests that earn no kill", excluded, Folded::IfMany);
    let skipped = report.modules.iter().filter(|module| module.verdict == Ending::Skipped);
    page.section(
        "Files with nothing to judge",
        skipped.flat_map(|module| &module.reason).map(|why| format!("- {}", code(why))),
        Folded::Yes,
    );
    if report.is_hardening() {
        page.0 += &format!("\n{}\n", words::last_words(report));
    }
    text::printable(&page.0)
}

fn of_audit(audit: &Audit) -> String {
    let mut page =
        Page(format!("## crucible: {}\n\n| Gate | Status | |\n|---|---|---|\n", words::audit(audit)));
    for gate in &audit.gates {
        let bold = if gate.status > GateStatus::Pass { "**" } else { "" };
        let remark = code(&words::gate(gate, audit)).replace('|', "\\|");
        page.0 += &format!("| {} | {bold}{}{bold} | {remark} |\n", gate.gate, gate.status);
    }
    let entry = |finding: &Finding| {
        let waiver = finding.waiver.iter().map(|reason| format!(": {}", code(reason))).collect::<String>();
        let place = code(&format!("{}:{}", finding.file, finding.line));
        format!("- {place} {} (id {}){waiver}", code(&finding.message), code(&finding.id))
    };
    for (rule, findings) in audit.by_rule() {
        page.section(&format!("{}: {rule}", rule.gate()), findings.into_iter().map(entry), Folded::IfMany);
        page.0 += &format!("\n{}\n", rule.mend());
    }
    page.section("Waived", audit.waived.iter().map(entry), Folded::Yes);
    text::printable(&page.0)
}

struct Page(String);

enum Folded {
    No,
    IfMany,
    Yes,
}

impl Page {
    fn modules(&mut self, report: &Report) {
        let mut modules = report.each_module();
        modules.retain(|module| module.verdict != Ending::Skipped);
        // Those in trouble come first, where there are too many to show.
        if modules.len() > 100 {
            modules.sort_by_key(|module| !module.is_in_trouble());
        }
        let (before, rule) = if report.is_hardening() { (" Before |", "--:|") } else { ("", "") };
        if !modules.is_empty() {
            self.0 += &format!(
                "\n| Module |{before} Score | Detected | Survivors | |\n|---|{rule}--:|--:|--:|---|\n"
            );
        }
        for module in modules.iter().take(100) {
            let before = if before.is_empty() {
                String::new()
            } else {
                format!(" {} |", percent(module.baseline_score))
            };
            let bold = if module.is_in_trouble() { "**" } else { "" };
            self.0 += &format!(
                "| {} |{before} {} | {} | {} | {bold}{}{bold} |\n",
                code(&module.module).replace('|', "\\|"),
                percent(module.score),
                module.counts.detected(),
                module.counts.survivors(),
                words::standing(module)
            );
        }
        self.0.extend(
            (modules.len() > 100)
                .then(|| format!("\n… and {}.\n", count(modules.len() - 100, "more module"))),
        );
    }

    /// As many entries as there is room for, and the number of the others.
    fn section(&mut self, title: &str, entries: impl IntoIterator<Item = String>, folded: Folded) {
        let entries = Vec::from_iter(entries);
        let is_folded =
            matches!(folded, Folded::Yes) || (matches!(folded, Folded::IfMany) && entries.len() > 8);
        self.0 += &match entries.len() {
            0 => return,
            all if is_folded => format!("\n<details><summary>{title} ({all})</summary>\n\n"),
            all => format!("\n### {title} ({all})\n\n"),
        };
        for (shown, entry) in entries.iter().enumerate() {
            if self.0.len() + entry.len() > ROOM {
                self.0 +=
                    &format!("\n… and {} more, in `crucible report --format html`.\n", entries.len() - shown);
                break;
            }
            self.0.extend([entry, "\n"]);
        }
        self.0.extend(is_folded.then_some("\n</details>\n"));
    }
}

fn headline(mutant: &MutantReport) -> String {
    let unreached = if mutant.status == Status::Unreached { ", never reached" } else { "" };
    let remark = words::remark(mutant).map(|remark| format!(": {}", code(&remark))).unwrap_or_default();
    format!("{}{unreached}{remark}", code(&mutant.name))
}

fn item(mutant: &MutantReport) -> String {
    format!("- {}", headline(mutant))
}

fn with_diff(mutant: &MutantReport) -> String {
    let Some((_heading, lines)) = mutant.diff.split_once('\n') else { return item(mutant) };
    format!("{} (id {})\n\n{}", headline(mutant), code(&mutant.id.0), fenced(lines, "diff"))
}

fn code(text: &str) -> String {
    let text = text::one_line(text, 300);
    let (ticks, pad) =
        (text::backticks(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn fenced(text: &str, label: &str) -> String {
    let text = text::clip(text.trim_end(), 3000);
    let fence = text::backticks(&text, 3);
    format!("{fence}{label}\n{text}\n{fence}\n")
}
