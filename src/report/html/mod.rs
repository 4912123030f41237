//! One page that needs no network. Its template escapes every value; none is marked as safe.

mod listing;
mod plot;
mod ranking;

use std::collections::HashMap;

use anyhow::Result;
use listing::coloured;
use serde_json::{Value, json};

use super::{Stored, render, words};
use crate::mutate::MutantId;
use crate::store::{
    Audit, BugCause, Counts, Ending, GateReport, GateStatus, Meta, Oracle, Outcome, Rule, TestReport,
};
use crate::text::{self, percent};

pub fn html(run: &Stored) -> Result<String> {
    if let Some(audit) = &run.report.audit {
        return render(
            &[("page", include_str!("audit.html")), ("style", include_str!("style.css"))],
            &of_audit(run, audit),
        );
    }
    let templates = [
        ("page", include_str!("page.html")),
        ("style", include_str!("style.css")),
        ("script", include_str!("script.js")),
    ];
    render(&templates, &values(run)?)
}

fn values(run: &Stored) -> Result<Value> {
    let (report, meta) = (run.report, &run.meta);
    let numbers: HashMap<_, _> =
        report.mutants.iter().zip(0..).map(|(mutant, number)| (&mutant.id, number)).collect();
    let links = |ids: &[MutantId]| {
        let mut found: Vec<usize> = ids.iter().filter_map(|id| numbers.get(id).copied()).collect();
        found.sort();
        Vec::from_iter(
            found.into_iter().map(|number| json!({"number": number, "name": report.mutants[number].name})),
        )
    };
    let bugs = |is_doubtful: bool| {
        let bugs =
            report.suspected_bugs.iter().filter(|bug| (bug.cause == BugCause::Assertion) == is_doubtful);
        Vec::from_iter(bugs.map(|bug| {
            json!({
                "title": bug.location.as_ref().unwrap_or(&bug.test),
                "message": bug.message,
                "code": coloured(bug.input.as_ref().unwrap_or(&bug.code)),
                "is_input": bug.input.is_some(),
                "fixed_by": links(&bug.fixed_by),
            })
        }))
    };
    let test = |test: &TestReport| {
        json!({
            "name": test.name,
            "is_pinned": test.oracle == Oracle::Pinned,
            "outcome": words::outcome(test.outcome),
            "reason": test.reason,
            "code": test.code.as_deref().map(coloured),
            "kills": links(&test.kills),
        })
    };
    let skipped = report.modules.iter().filter(|module| module.verdict == Ending::Skipped);
    // Another tool's ids need only differ within a file.
    let places: HashMap<_, _> =
        report.mutants.iter().map(|mutant| (&mutant.file, &mutant.id)).zip(0..).collect();
    let is_hardening = report.is_hardening();
    Ok(json!({
        "subject": match report.module {
            Some(_) => words::subject(report),
            None => format!("{}: {}", text::clip(&meta.package, 60), words::subject(report)),
        },
        "headline": words::score(report),
        "facts": facts(meta),
        "reason": report.reason,
        "is_final": report.is_final(),
        "problems": report.problems,
        "bugs": bugs(false),
        "doubtful_bugs": bugs(true),
        "before": is_hardening.then(|| score(&report.baseline_counts)),
        "after": score(&report.counts),
        "ending": is_hardening.then(|| words::last_words(report)),
        "adversary": report.adversary.as_ref().map(|adversary| json!({
            "score": score(&adversary.counts),
            "words": words::adversary(report),
            "concern": adversary.concern,
        })),
        "dropped": Vec::from_iter(
            (report.adversary.iter().flat_map(|adversary| &adversary.dropped))
                .map(|defect| format!("{}: {} ({})", defect.file, words::dropped(defect), defect.reason))
        ),
        "comparison": words::comparison(report),
        "paired": report.paired.map(words::paired),
        "modules": ranking::of(report, |mutant| places[&(&mutant.file, &mutant.id)]),
        "skipped": Vec::from_iter(skipped.flat_map(|module| &module.reason)),
        "plot": plot::of(report),
        "kept": Vec::from_iter(report.tests_in_patch().map(test)),
        "thrown_out": Vec::from_iter(report.tests.iter().filter(|test| test.outcome != Outcome::Kept).map(test)),
        "left_out": Vec::from_iter(report.left_out.iter().map(ToString::to_string)),
        "excluded": Vec::from_iter(report.excluded_tests.iter().map(ToString::to_string)),
        "source": listing::of(run)?,
    }))
}

fn of_audit(run: &Stored, audit: &Audit) -> Value {
    let gate = |gate: &GateReport| json!({"name": gate.gate, "status": gate.status, "is_bad": gate.status > GateStatus::Pass, "remark": words::gate(gate, audit)});
    let rule = |(rule, findings): (Rule, _)| json!({"name": rule, "gate": rule.gate(), "mend": rule.mend(), "findings": findings});
    json!({
        "headline": words::audit(audit),
        "facts": facts(&run.meta),
        "problems": run.report.problems,
        "gates": Vec::from_iter(audit.gates.iter().map(gate)),
        "rules": Vec::from_iter(audit.by_rule().into_iter().map(rule)),
        "waived": audit.waived,
    })
}

fn facts(meta: &Meta) -> Vec<String> {
    let role = |name, provider: &Option<String>, model: &Option<String>| {
        let provider = provider.as_ref().filter(|provider| !text::is_one_of(provider, "none search"))?;
        Some(format!(
            "{name}: {provider}{}",
            model.iter().map(|model| format!(" {model}")).collect::<String>()
        ))
    };
    let commit = meta.head_sha.as_ref().map(|sha| {
        format!(
            "commit {}{}",
            text::clip(sha, 10),
            if meta.uncommitted == Some(true) { " with changes" } else { "" }
        )
    });
    let facts = [
        Some(meta.started_at.replace('T', " ").replace('Z', " UTC")),
        commit.map(|words| words.replace('…', "")),
        role("Tester", &meta.roles.tester_provider, &meta.roles.tester_model),
        role("Critic", &meta.roles.critic_provider, &meta.roles.critic_model),
        role("Adversary", &meta.roles.adversary_provider, &meta.roles.adversary_model),
        Some(format!("crucible {}", meta.tool_version)),
    ];
    facts.into_iter().flatten().collect()
}

fn score(counts: &Counts) -> Value {
    json!({"text": percent(counts.score()), "width": counts.score().unwrap_or(0.0), "tally": words::tally(counts)})
}
