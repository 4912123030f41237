//! Refuses a list of mutants that was made for another version of the file.

use std::collections::HashSet;

use anyhow::Result;
use proc_macro2::TokenTree;
use quote::ToTokens;

use super::list::{Foreign, Listed};
use crate::error::refuse;
use crate::project::Source;
use crate::sys::secrets;

pub const STALE: &str = "Make the list again, from the sources as they are now.";

pub fn require_fresh(source: &Source, listed: &Listed) -> Result<()> {
    let lines: Vec<_> = source.text.lines().collect();
    let bare = |line: &str| line.trim_start_matches('\u{feff}').trim_end().to_owned();
    let differs = |(number, quoted): &(&usize, &String)| {
        lines
            .get(number.wrapping_sub(1))
            .is_none_or(|line| bare(line) != bare(quoted) && !secrets::was_in(quoted))
    };
    if let Some((line, _)) = listed.quoted.iter().find(differs) {
        refuse!("the list of mutants was made for another {}: line {line} differs. {STALE}", source.path);
    } else if listed.quoted.is_empty()
        && let Some(mutant) = misplaced(source, listed)
    {
        refuse!(
            "the list of mutants was made for another {}: `{}` does not fit the code on line {}. {STALE}",
            source.path,
            mutant.id,
            mutant.place.start.line
        );
    }
    Ok(())
}

/// A mutant that replaces something other than whole tokens, or than what the list says of it.
fn misplaced<'l>(source: &Source, listed: &'l Listed) -> Option<&'l Foreign> {
    let (mut starts, mut ends) = (HashSet::new(), HashSet::new());
    let mut open = Vec::from_iter(source.syntax.to_token_stream());
    while let Some(token) = open.pop() {
        starts.insert(token.span().byte_range().start);
        ends.insert(token.span().byte_range().end);
        if let TokenTree::Group(group) = token {
            open.extend(group.stream());
        }
    }
    listed.mutants.iter().find(|mutant| {
        mutant.place.span_in(source).filter(|span| !span.is_empty()).is_some_and(|span| {
            let is_whole = starts.contains(&span.start) && ends.contains(&span.end);
            !(is_whole && (listed.replaces_nodes || is_as_described(mutant, &source.text[span])))
        })
    })
}

/// cargo-mutants names the operator that it replaces or deletes, and puts an operator only in place of another.
fn is_as_described(mutant: &Foreign, code: &str) -> bool {
    let is_operator = |text: &str| !text.is_empty() && text.chars().all(|c| "+-*/%&|^<>=!".contains(c));
    match mutant.change.as_deref().and_then(|words| words.split(' ').nth(1)) {
        Some(named) if is_operator(named) => code == named,
        _ => is_operator(code) || !mutant.replacement.as_deref().is_some_and(is_operator),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_that_quotes_nothing_must_still_fit() {
        let code = "fn f(a: u8) -> bool {\n    a > (1)\n}\n";
        let fits = |code: &str, columns: [usize; 2], new: &str, change: Option<&str>| {
            let [start, end] = columns.map(|column| json!({"line": 2, "column": column}));
            let mutant = json!({"id": "m", "place": {"start": start, "end": end}, "replacement": new, "change": change});
            let listed =
                Listed { mutants: vec![serde_json::from_value(mutant).unwrap()], ..Listed::default() };
            require_fresh(&Source::parse("a.rs", code.to_owned()).unwrap(), &listed).is_ok()
        };
        let operator =
            |code: &str| [Some("replace > with <"), None].map(|words| fits(code, [7, 8], "<", words));
        assert_eq!(operator(code), [true, true]);
        assert_eq!(operator(&code.replace("    a", "// so > it\n    a")), [false, false]);
        assert_eq!(operator(&code.replace("a > ", "1<a && ")), [false, false]);
        assert_eq!(operator(&code.replace("a > ", "a < ")), [false, true]);
        let body = |code: &str| fits(code, [5, 12], "true", Some("replace f -> bool with true"));
        assert!(body(code) && !body(&code.replace("(1)", "(100)")));
    }
}
