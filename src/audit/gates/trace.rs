//! `spec-trace`: each integration test cites a requirement that exists.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::audit::Examination;
use crate::audit::code::{Code, Located};
use crate::project::source::attrs;
use crate::store::Rule;
use crate::text;

pub fn examine(code: &Code, specs: &[String]) -> Result<Examination> {
    if specs.is_empty() {
        return Ok(Examination::not_run("it needs `specs` in crucible.toml"));
    }
    let (mut seen, mut known) = (Examination::default(), BTreeSet::new());
    for glob in specs {
        let files = code.workspace.files_matching(std::slice::from_ref(glob));
        if files.is_empty() {
            return Ok(seen
                .or_unjudged(&format!("no file fits `{glob}` in `specs`; give it from the workspace root")));
        }
        for file in files {
            let bytes = std::fs::read(file)?;
            known.extend(
                words(
                    &text::as_saved(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned()),
                )
                .map(str::to_owned),
            );
        }
    }
    for test in code.tests().filter(|test| test.unit.modules.iter().any(|module| module.target.is_test())) {
        seen.examined += 1;
        let (cited, name) = (citations(&remarks(test)), &test.item.name);
        if cited.is_empty() {
            seen.find(
                Rule::NoRequirement,
                test.place(),
                &test.item.path(),
                format!("`{name}` cites no requirement"),
            );
        }
        for id in cited.difference(&known) {
            let message = format!("`{name}` cites {id}, which no spec file has");
            seen.find(Rule::UnknownRequirement, test.place(), &format!("{} {id}", test.item.path()), message);
        }
    }
    Ok(seen.or_unjudged("`specs` is set, but there is no integration test"))
}

/// The text of a test and above it, and the heads of the modules and the file around it.
fn remarks(Located { unit, item }: Located) -> String {
    let file = &unit.file;
    let spans = item.around.heads.iter().chain([&item.span]);
    let own =
        spans.flat_map(|span| [file.comments_at(span.start), file.source.text[span.clone()].to_owned()]);
    let docs = file.source.syntax.attrs.iter().map(|attr| attrs::docs(std::slice::from_ref(attr)));
    Vec::from_iter(own.chain(docs)).join("\n")
}

/// The words after each `Validates:`, as far as they look like ids.
fn citations(text: &str) -> BTreeSet<String> {
    let is_id = |word: &&str| {
        word.contains(|c: char| c.is_ascii_digit())
            || word.contains('-') && !word.contains(char::is_lowercase)
    };
    let ids = |(_, rest): (&str, &str)| {
        let mut all = words(rest).filter(|word| *word != "and");
        let stands_out = |word: &&str| {
            is_id(word)
                || word.contains(['-', '_'])
                || words(rest).count() == 1
                || rest.trim_start().starts_with('`')
        };
        let first = all.next().filter(stands_out);
        Vec::from_iter(first.into_iter().chain(all.take_while(is_id)).map(str::to_owned))
    };
    text.lines().filter_map(|line| line.split_once("Validates:")).flat_map(ids).collect()
}

/// Whole ones, so that REQ-1 is not found in REQ-10 or REQ-1.2.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    parts.map(|word| word.trim_matches(['-', '_', '.'])).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_citation_ends_where_its_prose_begins() {
        let text = "/// Validates: REQ-1, FR-2.1 and AUTH-LOGIN (the limit of 50).\n// Validates: `refunds`.\n// Validates:\n// Validates: the flow";
        assert_eq!(Vec::from_iter(citations(text)), ["AUTH-LOGIN", "FR-2.1", "REQ-1", "refunds"]);
    }
}
