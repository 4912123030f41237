//! The mutation-testing report schema, which Stryker's viewer and dashboard read.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Stored, THRESHOLDS, words};
use crate::judge::Status;
use crate::store::{Counts, MutantReport};
use crate::text;

pub fn stryker(run: &Stored) -> Result<String> {
    let file = |(path, source): (String, String)| {
        let own = run.report.mutants.iter().filter(|mutant| mutant.file == path);
        let mutants: Vec<_> = own.map(|judged| mutant(&run.in_tree(judged))).collect();
        (
            path,
            json!({"language": "rust", "source": source.trim_start_matches('\u{feff}'), "mutants": mutants}),
        )
    };
    let mut report = json!({
        "schemaVersion": "2",
        "thresholds": {"high": THRESHOLDS.0 as u8, "low": THRESHOLDS.1 as u8},
        "framework": {"name": "crucible", "version": run.meta.tool_version},
        "files": Map::from_iter(run.sources()?.into_iter().map(file)),
    });
    // The schema has no other place for a second score.
    if let Some(adversary) = &run.report.adversary {
        report["config"] = json!({"adversary": adversary});
    }
    Ok(text::printable_json(&report))
}

fn mutant(mutant: &MutantReport) -> Value {
    let (end_line, end_column) = (mutant.end_line, mutant.end_column);
    let mut entry = json!({
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "description": mutant.change,
        "replacement": mutant.replacement,
        "location": {
            "start": {"line": mutant.line, "column": mutant.column},
            "end": {"line": end_line, "column": end_column},
        },
        // An accepted survivor stays one, or the viewer's score would be higher than ours.
        "status": match mutant.status {
            _ if mutant.is_defect() => "Ignored",
            Status::Killed => "Killed",
            Status::Timeout => "Timeout",
            Status::Survived => "Survived",
            Status::Unreached => "NoCoverage",
            Status::Unviable => "CompileError",
            Status::Skipped => "Ignored",
            Status::Unjudged => "RuntimeError",
        },
    });
    let killer = mutant.killed_by.as_ref().map(|test| format!("by {test}"));
    if let Some(reason) = killer.or(words::remark(mutant)) {
        entry["statusReason"] = reason.into();
    }
    if mutant.is_defect() {
        let status = words::tally(&Counts::of([mutant.status]));
        entry["statusReason"] = format!("The Adversary's, and scored apart: {status}").into();
    }
    entry
}
