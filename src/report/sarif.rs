//! SARIF 2.1.0, for code scanning.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{Stored, words};
use crate::judge::Status;
use crate::store::{Audit, BugCause, Finding, GateStatus, MutantReport, Rule};
use crate::text;

/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const SURVIVED: &str = "survived";
const UNREACHED: &str = "unreached";
const BUG: &str = "suspected-bug";
const DEFECT: &str = "adversary-defect";
const NO_VERDICT: &str = "no-verdict";
const RULES: [(&str, &str, &str); 4] = [
    (
        SURVIVED,
        "Tests run this code, but do not notice a defect planted in it",
        "Assert what the code gives here; `crucible harden` writes such a test.",
    ),
    (UNREACHED, "No test runs this code", "Add a test that reaches it; `crucible harden` writes one."),
    (BUG, "A new test made this code panic", "Return an error, or document the panic."),
    (
        DEFECT,
        "No test notices a defect that a model wrote here",
        "Add a test that tells it from the original. It is not part of the mutation score.",
    ),
];

pub fn sarif(run: &Stored) -> String {
    let report = run.report;
    if let Some(audit) = &report.audit {
        return of_audit(run, audit);
    }
    let bugs =
        report.suspected_bugs.iter().filter(|bug| bug.cause != BugCause::Assertion).filter_map(|bug| {
            let (file, line) = bug.place()?;
            Some(json!({
                "ruleId": BUG,
                "level": "error",
                "message": message(&format!("{}\n{}", bug.message, bug.input.as_ref().unwrap_or(&bug.test))),
                "locations": location(run, file, json!({"startLine": line.max(1)})),
            }))
        });
    let failed = report.modules.iter().filter(|module| module.verdict.is_failure());
    let failed = failed
        .map(|module| no_verdict(run, &module.module, module.reason.as_deref().unwrap_or("no verdict")));
    // GitHub reads no `suppressions`, so an accepted survivor would be an open alert.
    let survivors = report.open_survivors().concat().into_iter().chain(report.open_defects());
    let killed_by_patch = report.mutants.iter().filter(|it| it.is_new_kill() && run.in_tree(it).is_open());
    let survivors = survivors.chain(killed_by_patch);
    let results = failed.chain(bugs).chain(survivors.map(|mutant| survivor(run, mutant))).collect();

    let unjudged = report.mutants.iter().filter(|mutant| mutant.status == Status::Unjudged);
    let mut notes: Vec<_> =
        unjudged.map(|mutant| ("warning", format!("not judged: {}", mutant.name))).collect();
    notes.extend(
        (!report.is_final()).then(|| ("error", report.reason.clone().unwrap_or("no verdict".to_owned()))),
    );
    notes.extend(words::adversary(report).map(|words| ("note", words)));
    let has_verdicts = report.is_final() || report.modules.iter().any(|module| module.verdict.is_final());
    let rules = RULES.into_iter().map(|(id, what, mend)| rule(id, what, mend));
    log(run, rules.collect(), results, notes, has_verdicts)
}

fn of_audit(run: &Stored, audit: &Audit) -> String {
    let result = |finding: &Finding| {
        json!({
            "ruleId": finding.rule,
            "level": match finding.rule.status() {
                GateStatus::Fail => "error",
                _ => "warning",
            },
            "message": message(&finding.message),
            "locations": location(run, &finding.file, json!({"startLine": finding.line})),
            "partialFingerprints": fingerprints("findingId/v1", &finding.id),
        })
    };
    let rules = Rule::value_variants()
        .iter()
        .map(|id| rule(&id.to_string(), &format!("{}: {id}", id.gate()), id.mend()));
    let gaps = audit.gates.iter().filter_map(|gate| {
        let level = if gate.status == GateStatus::NotRun { "note" } else { "error" };
        Some((level, format!("{}: {}", gate.gate, gate.reason.as_ref()?)))
    });
    let has_verdicts =
        audit.gates.iter().any(|gate| !matches!(gate.status, GateStatus::NotRun | GateStatus::Unjudged));
    let unjudged = audit.gates.iter().filter(|gate| gate.status == GateStatus::Unjudged);
    let unjudged = unjudged.map(|gate| {
        no_verdict(
            run,
            "Cargo.toml",
            &format!("{}: {}", gate.gate, gate.reason.as_deref().unwrap_or("no verdict")),
        )
    });
    let results = audit.findings.iter().map(result).chain(unjudged).collect();
    log(run, rules.collect(), results, gaps.collect(), has_verdicts)
}

/// It stands in for the alerts that such a run closes.
fn no_verdict(run: &Stored, file: &str, why: &str) -> Value {
    json!({"ruleId": NO_VERDICT, "level": "error", "message": message(why), "locations": location(run, file, json!({"startLine": 1}))})
}

fn rule(id: &str, what: &str, mend: &str) -> Value {
    json!({"id": id, "shortDescription": {"text": what}, "fullDescription": {"text": what}, "help": {"text": mend}})
}

/// GitHub tells alerts apart by the second alone. Left to itself, it gives all on one line the same.
fn fingerprints(key: &str, id: &str) -> Value {
    json!({key: id, "primaryLocationLineHash": format!("{}:1", &text::sha256(id)[..16])})
}

/// Each note has its level. GitHub drops the whole log of an execution that failed, so one fails only with no verdict at all.
fn log(
    run: &Stored,
    mut rules: Vec<Value>,
    mut results: Vec<Value>,
    mut notes: Vec<(&str, String)>,
    has_verdicts: bool,
) -> String {
    let mend = "Mend the cause, and run crucible again. Earlier alerts may have been closed, though nothing mended them.";
    rules.push(rule(NO_VERDICT, "A file or a check could not be judged", mend));
    notes.extend(
        (results.len() > MOST_RESULTS)
            .then(|| ("warning", format!("{} results are left out", results.len() - MOST_RESULTS))),
    );
    results.truncate(MOST_RESULTS);
    text::printable_json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "crucible", "version": run.meta.tool_version, "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": has_verdicts,
                "toolExecutionNotifications": Vec::from_iter(
                    notes.iter().map(|(level, text)| json!({"level": level, "message": message(text)}))
                ),
            }],
            "results": results,
        }],
    }))
}

fn survivor(run: &Stored, judged: &MutantReport) -> Value {
    let mutant = &run.in_tree(judged);
    let (end_line, end_column) = (mutant.end_line, mutant.end_column);
    let region = json!({"startLine": mutant.line, "startColumn": mutant.column, "endLine": end_line, "endColumn": end_column});
    let mut result = json!({
        "ruleId": match mutant.status {
            _ if mutant.is_defect() => DEFECT,
            Status::Unreached => UNREACHED,
            _ => SURVIVED,
        },
        "level": "warning",
        "message": message(&words::finding(mutant)),
        "locations": location(run, &mutant.file, region),
        "partialFingerprints": fingerprints("mutantId/v1", &mutant.id.0),
    });
    // The comparison does not say whether one that the patch kills is new.
    if run.report.comparison.is_some() && !mutant.is_defect() && judged.is_open() {
        result["baselineState"] = if run.report.is_new_survivor(mutant) { "new" } else { "unchanged" }.into();
    }
    result
}

fn location(run: &Stored, file: &str, region: Value) -> Value {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encode = |byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    let uri: String = run.in_repository(file).bytes().map(encode).collect();
    json!([{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}])
}

/// In a message, `{0}` is a placeholder and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({"text": text::without_controls(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}
