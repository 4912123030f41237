//! Tells the files that crucible wrote from the project's, wherever the user keeps them.

use std::path::Path;

use serde_json::Value;

use crate::text;

/// What a run's folder holds beside its `meta.json`. Any other file there is the user's.
const IN_A_RUN: &str = "result.json calls.json repro.json mutants.json sources.json state.json addition.json \
    review.json cell.json discarded.txt";

/// Whether it belongs to a run or an experiment, or is a saved result or report.
pub(super) fn is_ours(file: &Path, content: &str) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_in_a_run =
        || text::read_as_saved(&file.with_file_name("meta.json")).is_ok_and(|it| is_our_json(&it));
    is_our_json(content) || (text::is_one_of(&name, IN_A_RUN) && is_in_a_run())
}

fn is_our_json(content: &str) -> bool {
    let Ok(json) = serde_json::from_str::<Value>(content) else { return false };
    let has = |keys: &[&str]| json["format"].is_u64() && keys.iter().all(|key| json.pointer(key).is_some());
    let names_us = |key| json.pointer(key).is_some_and(|tool| tool == "crucible");
    let (is_result, is_meta, is_registration) = (
        has(&["/run_dir", "/verdict", "/baseline_counts"]),
        has(&["/tool_version", "/source_hashes"]),
        has(&["/entries/0/protocol_sha256"]),
    );
    let (is_sarif, is_stryker) = (names_us("/runs/0/tool/driver/name"), names_us("/framework/name"));
    is_result || is_meta || is_registration || is_sarif || is_stryker
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_ours_by_its_keys_or_by_its_name_in_a_run() {
        let (run, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let meta = r#"{"format": 1, "tool_version": "0.1.0", "source_hashes": {}}"#;
        std::fs::write(run.path().join("meta.json"), meta).unwrap();
        std::fs::write(other.path().join("meta.json"), r#"{"format": 1}"#).unwrap();
        for (folder, name, content, expected) in [
            (&run, "meta.json", meta, true),
            (&run, "state.json", "{}", true),
            (&run, "token.json", "{}", false),
            (&other, "state.json", "{}", false),
            (
                &other,
                "a.json",
                r#"{"format": 1, "run_dir": null, "verdict": "", "baseline_counts": {}}"#,
                true,
            ),
            (&other, "a.json", r#"{"format": 1, "verdict": "", "token": ""}"#, false),
            (&other, "a.json", r#"{"format": 1, "entries": [{"protocol_sha256": ""}]}"#, true),
            (&other, "a.json", r#"{"runs": [{"tool": {"driver": {"name": "crucible"}}}]}"#, true),
            (&other, "a.json", r#"{"framework": {"name": "crucible"}}"#, true),
            (&other, "a.json", r#"{"framework": {"name": "another"}}"#, false),
        ] {
            assert_eq!(is_ours(&folder.path().join(name), content), expected, "{name}: {content}");
        }
    }
}
