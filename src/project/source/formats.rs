//! Finds where a format string captures a name, as in `"{cart:?}"`.

use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Lit, LitStr, Token};

use crate::text::{self, Span};

/// The macros that take a format, by the number of arguments before it.
const FORMATTING: [&str; 3] = [
    "format format_args print println eprint eprintln panic unreachable todo unimplemented anyhow bail \
     trace debug info warn error",
    "write writeln assert debug_assert prop_assert ensure",
    "assert_eq assert_ne debug_assert_eq debug_assert_ne prop_assert_eq prop_assert_ne",
];

/// The spans of `name` in the formats among these tokens.
pub fn captures_of(name: &str, tokens: TokenStream) -> Vec<Span> {
    let tokens = Vec::from_iter(tokens);
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        if let [.., TokenTree::Ident(called), TokenTree::Punct(bang)] = &tokens[..at]
            && bang.as_char() == '!'
            && let Ok(arguments) = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(group.stream())
            && let Some(format) = format_of(&called.to_string(), &arguments)
        {
            let start = format.span().byte_range().start;
            let own = captures_in(format).into_iter().filter(|(_, captured)| captured == name);
            found.extend(own.map(|(at, _)| start + at..start + at + name.len()));
        }
        found.extend(captures_of(name, group.stream()));
    }
    found
}

/// The format string among a macro's arguments, if the macro is known to take one.
pub fn format_of<'a>(called: &str, arguments: &'a Punctuated<Expr, Token![,]>) -> Option<&'a LitStr> {
    let position = FORMATTING.iter().position(|names| text::is_one_of(called, names))?;
    match arguments.get(position)? {
        Expr::Lit(ExprLit { lit: Lit::Str(format), .. }) => Some(format),
        _ => None,
    }
}

/// What stands for a value, a width or a precision in a format, each with its offset in the literal as it is written.
pub fn captures_in(format: &LitStr) -> Vec<(usize, String)> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{|\{[^{}]*\}").expect("a valid pattern"));
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{(\w+)|([\pL_]\w*)\$").expect("a valid pattern"));
    let (written, mut found) = (format.token().to_string(), Vec::new());
    for field in FIELD.find_iter(&written) {
        let names = NAME.captures_iter(field.as_str()).filter_map(|name| name.get(1).or(name.get(2)));
        found.extend(names.map(|name| (field.start() + name.start(), name.as_str().to_owned())));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_captured_as_a_value_a_width_or_a_precision() {
        let format = syn::parse_quote!("{a} {{b}} {{{c:?}}} {:>d$.2} {e :#0f$.g$x} {:h$.*} i$");
        assert_eq!(String::from_iter(captures_in(&format).into_iter().map(|(_, name)| name)), "acdefgh");
    }
}
