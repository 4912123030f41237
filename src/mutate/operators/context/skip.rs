//! Comments that speak to us, such as `// crucible: skip REASON`.

use anyhow::Result;
use proc_macro2::TokenTree;
use quote::ToTokens;

use crate::error::usage;
use crate::project::source::{Source, leaves};
use crate::text;
use crate::text::Span;

pub struct Directive {
    pub own_line: usize,
    /// It covers what starts on this line: its own, or the next with code.
    pub line: usize,
    /// On a line of its own, it also covers the whole node that starts at this offset.
    pub next: Option<usize>,
    pub reason: String,
}

pub fn comments(source: &Source) -> Result<Vec<Directive>> {
    let all = directives(source, "skip");
    if let Some(Directive { own_line: line, .. }) = all.iter().find(|comment| comment.reason.is_empty()) {
        usage!("{}:{line}: this skip comment has no reason; write `// crucible: skip WHY`", source.path);
    }
    Ok(all)
}

pub fn directives(source: &Source, verb: &str) -> Vec<Directive> {
    let text = &source.text;
    if !text.contains("crucible:") {
        return Vec::new();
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
        let Some(reason) = directive.and_then(|directive| directive.strip_prefix(verb)) else { continue };
        if literals.iter().any(|literal| literal.contains(&at)) {
            continue;
        }
        let reason = reason.trim_start_matches([' ', '\t', ':', '-', '—']).to_owned();
        let line = source.line(at);
        let stands_alone =
            text[text::line_start(text, at)..at].trim_start_matches('\u{feff}').trim().is_empty();
        let next = stands_alone.then(|| next_code(text, at));
        found.push(Directive {
            own_line: line,
            line: next.map_or(line, |next| source.line(next)),
            next,
            reason,
        });
    }
    found
}

/// The first offset from `at` on that is no space and no line comment.
pub fn next_code(text: &str, at: usize) -> usize {
    let at = text.len() - text[at..].trim_start().len();
    if text[at..].starts_with("//") { next_code(text, text::line_end(text, at)) } else { at }
}
