//! A finding may stay, for a reason: in a `// crucible: allow GATE REASON` comment, or under `[[waived]]`.

use anyhow::Result;
use clap::ValueEnum;

use super::code::Code;
use super::policy::Waiver;
use crate::error::usage;
use crate::mutate::directives;
use crate::store::{Finding, Gate};

pub struct Comments(Vec<Comment>);

struct Comment {
    file: String,
    lines: std::ops::RangeInclusive<usize>,
    gate: Gate,
    reason: String,
}

impl Comments {
    pub fn read(code: &Code) -> Result<Self> {
        let mut all = Vec::new();
        for file in code.files().map(|unit| &unit.file) {
            for found in directives(&file.source, "allow") {
                let (name, reason) = found.reason.split_once(' ').unwrap_or((&found.reason, ""));
                let reason = reason.trim_start_matches([' ', ':', '-', '—']).to_owned();
                let Some(gate) =
                    Gate::from_str(name.trim_end_matches(':'), true).ok().filter(|_| !reason.is_empty())
                else {
                    usage!(
                        "{}:{}: write `// crucible: allow GATE REASON`, with a gate such as hollow-assertions, and why",
                        file.path(),
                        found.own_line
                    );
                };
                // Above an item or among its attributes, it covers the whole item.
                let heads = |item: &&crate::project::source::items::Item| {
                    found.next.is_some_and(|next| item.span.start <= next && found.line <= item.line)
                };
                let span = file.items.iter().find(heads).map(|item| &item.span);
                let lines = span.map_or(found.line..=found.line, |span| {
                    file.source.line(span.start)..=file.source.line(span.end)
                });
                all.push(Comment { file: file.path().to_owned(), lines, gate, reason });
            }
        }
        Ok(Self(all))
    }

    pub fn waiver(&self, finding: &Finding, listed: &[Waiver]) -> Option<String> {
        let covers = |comment: &&Comment| {
            comment.gate == finding.gate
                && comment.file == finding.file
                && comment.lines.contains(&finding.line)
        };
        let by_id = listed.iter().find(|waiver| waiver.id.trim() == finding.id).map(|waiver| &waiver.reason);
        by_id.or(self.0.iter().find(covers).map(|comment| &comment.reason)).cloned()
    }
}
