//! The `// crucible: skip REASON` comment.

use anyhow::Result;
use proc_macro2::TokenTree;
use quote::ToTokens;

use super::source::{Source, leaves};
use crate::error::usage;
use crate::text::{self, Span};

pub struct SkipComment {
    pub target: Target,
    pub reason: String,
}

pub enum Target {
    /// A comment after code covers the mutants that start on its line.
    Line(usize),
    /// A comment on a line of its own covers the item, statement or arm around this offset: the next code.
    Next(usize),
}

pub fn comments(source: &Source) -> Result<Vec<SkipComment>> {
    let text = &source.text;
    if !text.contains("crucible:") {
        return Ok(Vec::new());
    }
    let tokens = leaves(source.syntax.to_token_stream());
    let literals: Vec<Span> = tokens
        .iter()
        .filter(|token| matches!(token, TokenTree::Literal(_)))
        .map(|token| token.span().byte_range())
        .collect();
    let mut found = Vec::new();
    for (at, _) in text.match_indices("//") {
        let end = text::line_end(text, at);
        let directive = text[at + 2..end].trim().strip_prefix("crucible:").map(str::trim);
        let Some(reason) = directive.and_then(|directive| directive.strip_prefix("skip")) else { continue };
        if literals.iter().any(|literal| literal.contains(&at)) {
            continue;
        }
        let reason = reason.trim_start_matches([' ', '\t', ':', '-', '—']).to_owned();
        let line = source.line(at);
        if reason.is_empty() {
            usage!("{}:{line}: this skip comment has no reason; write `// crucible: skip WHY`", source.path);
        }
        let target = if text[text::line_start(text, at)..at].trim_start_matches('\u{feff}').trim().is_empty()
        {
            let starts = tokens.iter().map(|token| token.span().byte_range().start);
            Target::Next(starts.filter(|&start| start >= end).min().unwrap_or(end))
        } else {
            Target::Line(line)
        };
        found.push(SkipComment { target, reason });
    }
    Ok(found)
}
