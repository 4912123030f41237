//! SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};

use super::{Stored, words};
use crate::receipt::{BugCause, MutantReport};
use crate::referee::Status;
use crate::text;

/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const SURVIVED: &str = "survived";
const UNREACHED: &str = "unreached";
const BUG: &str = "suspected-bug";
const RULES: [(&str, &str, &str); 3] = [
    (
        SURVIVED,
        "Tests run this code, but do not notice a defect planted in it",
        "Assert what the code gives here; `crucible harden` writes such a test.",
    ),
    (UNREACHED, "No test runs this code", "Add a test that reaches it; `crucible harden` writes one."),
    (BUG, "A new test made this code panic", "Return an error, or document the panic."),
];

pub fn sarif(run: &Stored) -> String {
    let report = run.report;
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
    let accepted = report.mutants.iter().filter(|mutant| mutant.status.is_survivor() && !mutant.is_open());
    let survivors =
        run.report.open_survivors().concat().into_iter().chain(accepted).map(|mutant| survivor(run, mutant));
    let mut results: Vec<_> = bugs.chain(survivors).collect();

    let unjudged = report.mutants.iter().filter(|mutant| mutant.status == Status::Unjudged);
    let mut notes: Vec<_> =
        unjudged.map(|mutant| ("warning", format!("not judged: {}", mutant.name))).collect();
    notes.extend(
        (!report.is_final()).then(|| ("error", report.reason.clone().unwrap_or("no verdict".to_owned()))),
    );
    notes.extend(
        (results.len() > MOST_RESULTS)
            .then(|| ("warning", format!("{} results are left out", results.len() - MOST_RESULTS))),
    );
    results.truncate(MOST_RESULTS);
    let rule = |(id, what, mend)| json!({"id": id, "shortDescription": {"text": what}, "fullDescription": {"text": what}, "help": {"text": mend}});
    text::printable_json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "crucible", "version": run.meta.tool_version, "rules": RULES.map(rule)}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.is_final(),
                "toolExecutionNotifications": Vec::from_iter(
                    notes.iter().map(|(level, text)| json!({"level": level, "message": message(text)}))
                ),
            }],
            "results": results,
        }],
    }))
}

fn survivor(run: &Stored, mutant: &MutantReport) -> Value {
    let (end_line, end_column) = mutant.end();
    let region = json!({"startLine": mutant.line, "startColumn": mutant.column, "endLine": end_line, "endColumn": end_column});
    let suppression =
        mutant.accepted.iter().map(|reason| json!({"kind": "external", "justification": reason}));
    let mut result = json!({
        "ruleId": if mutant.status == Status::Unreached { UNREACHED } else { SURVIVED },
        "level": if mutant.is_open() { "warning" } else { "note" },
        "message": message(&words::finding(mutant)),
        "locations": location(run, &mutant.file, region),
        "partialFingerprints": {"mutantId/v1": mutant.id},
        "suppressions": Vec::from_iter(suppression),
    });
    if run.report.comparison.is_some() {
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
