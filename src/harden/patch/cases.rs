//! Tests whose attributes list their cases, as with rstest and test-case.

use proc_macro2::TokenTree;
use syn::{Attribute, FnArg};

use super::piece::Piece;
use crate::project::source::{last_name, span};
use crate::text::{self, Span};

/// Whether the harness may know it as a module, with a test for each case.
pub fn is_parameterised(test: &Piece) -> bool {
    let attrs = syn::parse_str::<syn::ItemFn>(&test.code).map(|test| test.attrs).unwrap_or_default();
    attrs.iter().any(|attr| text::is_one_of(&last_name(attr.path()), "rstest test_case test_matrix"))
}

fn is_case(attr: &&Attribute) -> bool {
    let is_named_case = attr.path().segments.first().is_some_and(|first| first.ident == "case");
    is_named_case || last_name(attr.path()) == "test_case"
}

/// Each case with its line, and with the attributes between it and the case before, which rstest takes for its own.
pub fn spans(test: &Piece) -> Vec<Span> {
    let Ok(function) = syn::parse_str::<syn::ItemFn>(&test.code) else { return Vec::new() };
    let mut start = None;
    let line = |attr: &Attribute| {
        let Span { start: own, end } = span(attr);
        let end = test.code.len() - test.code[end..].trim_start().len();
        start.replace(end).unwrap_or(own)..end
    };
    function.attrs.iter().filter(is_case).map(line).collect()
}

/// Rewrites a parameterised test as a loop over a table of its cases, to be read and not compiled.
pub fn as_loop(test: &Piece) -> Option<Piece> {
    let function = syn::parse_str::<syn::ItemFn>(&test.code).ok()?;
    let row = |attr: &Attribute| {
        let tokens = attr.meta.require_list().ok()?.tokens.clone().into_iter();
        let inputs: proc_macro2::TokenStream = tokens
            .take_while(|token| !matches!(token, TokenTree::Punct(mark) if mark.as_char() == ';'))
            .collect();
        Some(format!("({},)", inputs.to_string().split(" => ").next()?.trim_end_matches(',')))
    };
    let rows = Vec::from_iter(function.attrs.iter().filter(is_case).filter_map(row));
    let arguments = function.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    // Beside those that are marked, the others are fixtures.
    let has_marks = arguments.clone().any(|argument| !argument.attrs.is_empty());
    let from_case =
        arguments.filter(|argument| !has_marks || argument.attrs.iter().any(|attr| is_case(&attr)));
    let names: String = from_case.flat_map(|argument| [&test.code[span(&argument.pat)], ","]).collect();
    let body = &test.code[span(&function.block).start..];
    let code = format!("fn t() {{ for ({names}) in [{}] {body}}}", rows.join(", "));
    (!rows.is_empty()).then(|| Piece { code, ..test.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(code: &str) -> Piece {
        Piece::of(&syn::parse_str(code).unwrap(), code).remove(0)
    }

    #[test]
    fn cases_are_rows_and_fixtures_are_not() {
        let test = piece(
            "#[rstest]\n#[case(1, 2)]\n#[should_panic]\n#[case::big(3, 4,)]\nfn t(db: Db, #[case] a: u8, #[case] b: u8) { f(a, b); }",
        );
        let cases = Vec::from_iter(spans(&test).into_iter().map(|case| &test.code[case]));
        assert_eq!(cases, ["#[case(1, 2)]\n", "#[should_panic]\n#[case::big(3, 4,)]\n"]);
        let rows = |test: &Piece| as_loop(test).unwrap().code.replace(' ', "");
        assert_eq!(rows(&test), "fnt(){for(a,b,)in[(1,2,),(3,4,)]{f(a,b);}}");
        assert_eq!(
            rows(&piece("#[test_case(1 => 2 ; \"one\")] fn t(a: u8) -> u8 { f(a) }")),
            "fnt(){for(a,)in[(1,)]{f(a)}}"
        );
        assert!(is_parameterised(&test) && !is_parameterised(&piece("#[test] fn t() {}")));
    }
}
