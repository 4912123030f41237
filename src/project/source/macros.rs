//! The parts of a macro's tokens, which need not parse as Rust.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::Attribute;

use super::attrs;
use crate::text::is_one_of;

/// Their arguments are expressions. They take a string by its value, so escaping its newlines changes nothing.
const PLAIN: &str = "format format_args write writeln print println eprint eprintln panic unreachable \
    todo assert assert_eq assert_ne debug_assert vec concat anyhow bail ensure trace debug info warn error";

pub fn is_plain(name: &str) -> bool {
    is_one_of(name, PLAIN)
}

/// Whether a macro of this name has [`branches`].
pub fn is_conditional(name: &str) -> bool {
    is_one_of(name, "cfg_if cfg_select")
}

/// The branches of `cfg_if!` or `cfg_select!`, each with all the predicates that must hold for it to be taken.
pub fn branches(tokens: TokenStream) -> Vec<(Vec<String>, TokenStream)> {
    let (mut branches, mut head, mut not_earlier) = (Vec::new(), TokenStream::new(), Vec::new());
    for token in tokens {
        match token {
            TokenTree::Group(code) if code.delimiter() == Delimiter::Brace => {
                let predicate = attrs::predicate_text(&std::mem::take(&mut head));
                let predicate = predicate.trim_start_matches([',', ' ']).trim_end_matches("=>").trim();
                let predicate = predicate
                    .split_once("[cfg(")
                    .map_or(Some(predicate), |(_, rest)| rest.strip_suffix(")]"));
                let own = predicate.filter(|own| !is_one_of(own, "else _")).map(|own| format!("all({own})"));
                branches.push((not_earlier.iter().chain(&own).cloned().collect(), code.stream()));
                not_earlier.extend(own.map(|own| format!("not({own})")));
            }
            other => head.extend([other]),
        }
    }
    branches
}

/// What each rule of a `macro_rules!` writes.
pub fn rule_bodies(rules: &syn::ItemMacro) -> impl Iterator<Item = TokenStream> {
    let groups = rules.mac.tokens.clone().into_iter().filter_map(|token| match token {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    });
    // Each rule is a matcher and then a body.
    groups.skip(1).step_by(2)
}

/// Takes out the items that are or hold a test, if their attributes are `marked`. The rest keeps its spans.
pub fn without_tests(tokens: TokenStream, marked: fn(&[Attribute]) -> bool) -> TokenStream {
    let is = |token: &TokenTree, mark| matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark);
    let ends_item = |token: &TokenTree| {
        is(token, ';') || matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
    };
    let (tokens, mut kept) = (Vec::from_iter(tokens), TokenStream::new());
    let mut rest = tokens.as_slice();
    while let [first, after @ ..] = rest {
        if is(first, '#') {
            let (item, next) = rest.split_at(rest.iter().position(ends_item).map_or(rest.len(), |at| at + 1));
            let item = TokenStream::from_iter(item.iter().cloned());
            if marked(&attrs::of(&item)) && attrs::holds_a_test(&item) {
                rest = next;
                continue;
            }
        }
        kept.extend([match first {
            TokenTree::Group(inner) => {
                let mut group = Group::new(inner.delimiter(), without_tests(inner.stream(), marked));
                group.set_span(inner.span());
                group.into()
            }
            other => other.clone(),
        }]);
        rest = after;
    }
    kept
}
