//! Finds where a format string captures a name, as in `"{cart:?}"`.

use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Lit, Token};

use crate::text::{self, Span};

/// The macros that take a format, by the number of arguments before it.
const FORMATTING: [&str; 3] = [
    "format format_args print println eprint eprintln panic unreachable todo unimplemented anyhow bail",
    "write writeln assert debug_assert prop_assert ensure",
    "assert_eq assert_ne debug_assert_eq debug_assert_ne prop_assert_eq prop_assert_ne",
];

/// The spans of `name` in the formats among these tokens.
pub fn of(name: &str, tokens: TokenStream) -> Vec<Span> {
    let tokens = Vec::from_iter(tokens);
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        if let [.., TokenTree::Ident(called), TokenTree::Punct(bang)] = &tokens[..at]
            && bang.as_char() == '!'
            && let Some(format) = format_of(&called.to_string(), group.stream())
        {
            let start = format.span().byte_range().start;
            let offsets = offsets_in(&format.token().to_string(), name);
            found.extend(offsets.into_iter().map(|at| start + at..start + at + name.len()));
        }
        found.extend(of(name, group.stream()));
    }
    found
}

fn format_of(called: &str, arguments: TokenStream) -> Option<syn::LitStr> {
    let position = FORMATTING.iter().position(|names| text::is_one_of(called, names))?;
    let arguments = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(arguments).ok()?;
    match arguments.into_iter().nth(position)? {
        Expr::Lit(ExprLit { lit: Lit::Str(format), .. }) => Some(format),
        _ => None,
    }
}

/// As the value, the width or the precision.
fn offsets_in(format: &str, name: &str) -> Vec<usize> {
    static FIELD: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\{\{|\{(\w*)(?::[^{}]*?(?:([\pL_]\w*)\$)?(?:\.(\w+)\$)?[\w?]*)?\}").ok()
    });
    let fields = FIELD.iter().flat_map(|pattern| pattern.captures_iter(format));
    let words = fields.flat_map(|field| [1, 2, 3].map(|group| field.get(group))).flatten();
    words.filter(|word| word.as_str() == name).map(|word| word.start()).collect()
}
