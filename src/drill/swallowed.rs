//! Lines of CI files that let a failure pass.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::text;

const PLACES: [&str; 12] = [
    ".github/workflows",
    ".github/actions",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    ".circleci",
    ".buildkite",
    ".woodpecker.yml",
    "azure-pipelines.yml",
    ".ci",
    "ci",
    "Makefile",
    "justfile",
];

static SWALLOWS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r#"\|\|\s*(true\b|:(\s|;|$)|exit\s+0\b|echo\b[^;&|]*$)|;\s*(true|exit\s+0)\s*$|\bset\s+\+e\b"#,
        r#"|\b(continue-on-error|continueOnError|allow_failure|soft_fail):\s*["']?(true|\$\{\{)"#,
    ))
    .expect("a fixed pattern")
});

#[derive(Serialize)]
pub struct Swallowed {
    /// From the workspace root.
    pub file: String,
    pub line: usize,
    pub text: String,
}

/// In the workspace, and at the root of the repository around it.
pub fn find(root: &Path) -> Vec<Swallowed> {
    let repository = super::repository_above(root);
    let places =
        [root].into_iter().chain(repository).flat_map(|folder| PLACES.map(|place| folder.join(place)));
    let mut found = Vec::new();
    for entry in
        places.flat_map(|place| walkdir::WalkDir::new(place).max_depth(3).sort_by_file_name()).flatten()
    {
        let is_prose = entry
            .path()
            .extension()
            .is_some_and(|end| ["md", "txt", "json", "jsonl", "patch"].iter().any(|prose| end == *prose));
        let Some(text) = text::read_as_saved(entry.path()).ok().filter(|_| !is_prose) else { continue };
        let file =
            pathdiff::diff_paths(entry.path(), root).unwrap_or_default().to_string_lossy().into_owned();
        let lines = (1..).zip(text.lines()).filter(|(_, line)| swallows(line));
        found.extend(lines.map(|(line, text)| Swallowed {
            file: file.clone(),
            line,
            text: text::one_line(text, 160),
        }));
    }
    found
}

fn swallows(line: &str) -> bool {
    let line = format!(" {line}");
    let (code, comment) = line.split_once(" #").or(line.split_once("\t#")).unwrap_or((&line, ""));
    let is_waived =
        comment.split_once("crucible: allow").is_some_and(|(_, reason)| !reason.trim().is_empty());
    !is_waived && SWALLOWS.is_match(code.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_that_is_dropped_is_named() {
        for line in [
            "cargo test || true",
            "a ||:",
            "a || exit 0",
            "a || echo failed",
            "  continue-on-error: true",
            "set +e",
            "a || true # crucible: allow",
        ] {
            assert!(swallows(line), "{line}");
        }
        for line in [
            "# a || true",
            "a || exit 1",
            "a || { echo no; exit 1; }",
            "a || echo no >&2 && exit 1",
            "continue-on-error: false",
            "a || true # crucible: allow only a cache",
        ] {
            assert!(!swallows(line), "{line}");
        }
    }
}
