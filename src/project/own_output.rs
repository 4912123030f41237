//! Tells the files that crucible wrote from the project's, wherever the user keeps them.

use std::path::Path;

use serde_json::Value;

use super::run_files;
use crate::text;

/// A larger file is not read to see whether it is a result.
const MAX_RESULT_BYTES: u64 = 64 << 20;

/// Whether it belongs to a run or an experiment, or is a saved result or report.
pub(super) fn is_ours(file: &Path, content: &str) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_in_a_run =
        || text::read_as_saved(&file.with_file_name(run_files::META)).is_ok_and(|it| is_our_json(&it));
    is_our_json(content) || (run_files::ALL.contains(&&*name) && is_in_a_run())
}

/// Whether it is a result or report in JSON, or is still empty, as `> out.json` leaves it while a run is under way.
pub fn is_saved_result(file: &Path, size: u64) -> bool {
    file.extension().is_some_and(|end| end == "json" || end == "sarif")
        && size <= MAX_RESULT_BYTES
        && (size == 0 || text::read_as_saved(file).is_ok_and(|content| is_our_json(&content)))
}

fn is_our_json(content: &str) -> bool {
    if !content.contains(r#""format""#) && !content.contains(r#""crucible""#) {
        return false;
    }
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
            (&run, "unfound.json", "[]", true),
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
