//! What attributes say about the code under them.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Attribute, Meta, Token};

use super::{last_name, span};
use crate::text::Span;

/// The outer attributes of any node.
pub fn of(node: &impl ToTokens) -> Vec<Attribute> {
    let leading = |input: ParseStream| {
        let attrs = input.call(Attribute::parse_outer)?;
        while input.parse::<TokenTree>().is_ok() {}
        Ok(attrs)
    };
    leading.parse2(node.to_token_stream()).unwrap_or_default()
}

/// `#[test]`, `#[tokio::test]` and their kin.
pub fn marks_test(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| {
        let name = last_name(attr.path());
        let known = ["test", "bench", "rstest", "test_case", "test_matrix", "quickcheck", "proptest"];
        known.contains(&name.as_str()) || name.ends_with("_test")
    })
}

/// Whether some tokens, which need not parse, hold an attribute that marks a test.
pub fn holds_a_test(tokens: &proc_macro2::TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens.clone());
    let is_mark = |pair: &[TokenTree]| {
        Attribute::parse_outer.parse2(pair.iter().cloned().collect()).is_ok_and(|attrs| marks_test(&attrs))
    };
    tokens
        .windows(2)
        .any(|pair| matches!(&pair[0], TokenTree::Punct(hash) if hash.as_char() == '#') && is_mark(pair))
        || tokens
            .iter()
            .any(|token| matches!(token, TokenTree::Group(group) if holds_a_test(&group.stream())))
}

/// A test, or code that is only compiled for tests.
pub fn is_test_code(attrs: &[Attribute]) -> bool {
    marks_test(attrs) || is_under_cfg_test(attrs)
}

pub fn is_under_cfg_test(attrs: &[Attribute]) -> bool {
    cfgs(attrs).any(|cfg| needs_test(&cfg))
}

/// Whether a `cfg` predicate holds only where tests are compiled.
pub fn needs_test(predicate: &str) -> bool {
    syn::parse_str(predicate).is_ok_and(|predicate| outside_tests(&predicate) == Some(false))
}

/// The value of a predicate in a build that is not for tests. None if that alone does not decide it.
fn outside_tests(predicate: &Meta) -> Option<bool> {
    let Meta::List(list) = predicate else {
        return (predicate.path().is_ident("test") || predicate.path().is_ident("doctest")).then_some(false);
    };
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
    let values = Vec::from_iter(parts.iter().map(outside_tests));
    let first = *values.first()?;
    match last_name(&list.path).as_str() {
        "not" => first.map(|value| !value),
        "all" if values.contains(&Some(false)) => Some(false),
        "any" if values.contains(&Some(true)) => Some(true),
        _ => first.filter(|_| values.iter().all(|value| *value == first)),
    }
}

/// The predicate of each `#[cfg]`.
pub fn cfgs(attrs: &[Attribute]) -> impl Iterator<Item = String> {
    let lists = attrs
        .iter()
        .filter(|attr| attr.path().is_ident("cfg"))
        .filter_map(|attr| attr.meta.require_list().ok());
    lists.map(|list| predicate_text(&list.tokens))
}

pub fn predicate_text(predicate: &impl ToTokens) -> String {
    predicate.to_token_stream().to_string().replace(" (", "(").replace(" ,", ",")
}

/// `#[mutants::skip]`, also inside a `cfg_attr`, as cargo-mutants reads it.
pub fn asks_to_skip(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| {
        !attr.path().is_ident("doc") && attr.meta.to_token_stream().to_string().contains("mutants :: skip")
    })
}

/// The pattern of each `#[mutants::exclude_re("…")]`, also inside a `cfg_attr`.
pub fn excluded_patterns(attrs: &[Attribute]) -> impl Iterator<Item = String> + use<> {
    let words = attrs.iter().flat_map(|attr| super::leaves(attr.meta.to_token_stream()));
    let words = Vec::from_iter(words.map(|word| word.to_string()));
    let marks = words.windows(5).filter(|five| five[..4] == ["mutants", ":", ":", "exclude_re"]);
    Vec::from_iter(marks.filter_map(|five| Some(syn::parse_str::<syn::LitStr>(&five[4]).ok()?.value())))
        .into_iter()
}

pub fn denies_lints(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| {
        (attr.path().is_ident("deny") || attr.path().is_ident("forbid"))
            && super::identifiers(attr)
                .any(|lint| lint == "warnings" || lint == "dead_code" || lint.starts_with("unused"))
    })
}

/// Whether they may make some lint stricter, under any condition.
pub fn raises_lints(attrs: &[Attribute]) -> bool {
    let mut words = attrs.iter().flat_map(super::identifiers);
    words.any(|word| ["warn", "deny", "forbid"].contains(&word.as_str()))
}

/// The outermost items of a file that are test code.
pub fn test_spans(file: &syn::File) -> Vec<Span> {
    struct Finder(Vec<Span>);
    impl Visit<'_> for Finder {
        fn visit_item(&mut self, item: &syn::Item) {
            if is_test_code(&of(item)) { self.0.push(span(item)) } else { syn::visit::visit_item(self, item) }
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_file(file);
    finder.0
}

pub fn docs(attrs: &[Attribute]) -> String {
    doc_lines(attrs).join(" ")
}

pub fn doc_lines(attrs: &[Attribute]) -> Vec<String> {
    let line = |attr: &Attribute| match &attr.meta.require_name_value().ok()?.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => Some(line.value()),
        _ => None,
    };
    attrs.iter().filter(|attr| attr.path().is_ident("doc")).filter_map(line).collect()
}

/// Whether a function's docs say that it can panic. Of an example, only the mark `should_panic` counts.
pub fn announces_panic(docs: &str) -> bool {
    let parts = Vec::from_iter(docs.split("```"));
    let is_marked =
        |example: &&str| example.split(' ').next().is_some_and(|marks| marks.contains("should_panic"));
    if parts.iter().skip(1).step_by(2).any(is_marked) {
        return true;
    }
    let docs = String::from_iter(parts.into_iter().step_by(2)).to_lowercase();
    let words: Vec<_> =
        docs.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty()).collect();
    let denies = |word: &&str| {
        ["never", "not", "no", "cannot", "without", "of", "than"].contains(word) || word.ends_with("n't")
    };
    let is_denied = |at: usize| {
        words[at.saturating_sub(2)..at].iter().any(denies)
            || words.get(at + 1).is_some_and(|next| ["never", "free"].contains(next))
    };
    (0..words.len()).any(|at| words[at].starts_with("panic") && !is_denied(at))
}
