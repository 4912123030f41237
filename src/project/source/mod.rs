//! A parsed Rust file whose syntax nodes can be mapped back to bytes.

pub mod attrs;
pub mod constants;
pub mod declared;
pub mod doctests;
pub mod formats;
mod import;
pub mod items;
pub mod macros;
pub mod nesting;
pub mod walk;

pub use import::Import;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;

use crate::text;
use crate::text::Span;

const MAX_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct Source {
    /// From the workspace root, with forward slashes.
    pub path: String,
    pub text: String,
    pub syntax: syn::File,
    line_starts: Vec<usize>,
}

#[derive(Debug, thiserror::Error)]
#[error("{path}:{line}: {message}")]
pub struct SyntaxError {
    path: String,
    line: usize,
    message: String,
}

impl Source {
    pub fn parse(path: &str, text: String) -> Result<Self, SyntaxError> {
        let syntax = parse_file(&blank_preamble(&text)).map_err(|error| SyntaxError {
            path: path.to_owned(),
            line: error.span().start().line,
            message: error.to_string(),
        })?;
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Self { path: path.to_owned(), text, syntax, line_starts })
    }

    pub fn of(&self, node: &impl ToTokens) -> &str {
        &self.text[span(node)]
    }

    /// The top-level items that are not test code.
    pub fn production_items(&self) -> impl Iterator<Item = &syn::Item> {
        self.syntax.items.iter().filter(|item| !attrs::is_test_code(&attrs::of(item)))
    }

    /// Counts from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The other way round; the end of a line is a column too.
    pub fn offset(&self, line: usize, column: usize) -> Option<usize> {
        let start = *self.line_starts.get(line.checked_sub(1)?)?;
        let end = text::line_end(&self.text, start);
        let rest = self.text[start..end].trim_start_matches('\u{feff}');
        let within = rest.char_indices().map(|(at, _)| at).chain([rest.len()]).nth(column.checked_sub(1)?)?;
        Some(end - rest.len() + within)
    }

    /// Counts characters from 1, as an editor does.
    pub fn column(&self, offset: usize) -> usize {
        let before = &self.text[self.line_starts[self.line(offset) - 1]..offset];
        before.trim_start_matches('\u{feff}').chars().count() + 1
    }
}

/// Refuses what is too large or too deep to walk.
pub fn parse_file(code: &str) -> syn::Result<syn::File> {
    if code.len() > MAX_BYTES {
        let message = format!(
            "it has {}, and the limit is {}",
            text::bytes(code.len() as u64),
            text::bytes(MAX_BYTES as u64)
        );
        return Err(syn::Error::new(proc_macro2::Span::call_site(), message));
    }
    let tokens = code.parse()?;
    match nesting::too_deep(&tokens) {
        Some(at) => Err(syn::Error::new(
            at,
            format!("brackets and chains nest deeper than the limit of {}", nesting::MAX_DEPTH),
        )),
        None => syn::parse2(tokens),
    }
}

/// Turns a BOM and a shebang into spaces, because stripping them would shift every offset.
fn blank_preamble(text: &str) -> String {
    let rest = text.trim_start_matches('\u{feff}');
    let shebang = rest.strip_prefix("#!").is_some_and(|after| !after.trim_start().starts_with('['));
    let rest = if shebang { &rest[rest.find('\n').unwrap_or(rest.len())..] } else { rest };
    " ".repeat(text.len() - rest.len()) + rest
}

/// The bytes of a node, with its attributes and docs.
pub fn span(node: &impl ToTokens) -> Span {
    span_of(&node.to_token_stream().into_iter().collect::<Vec<_>>())
}

/// The bytes of a node after its attributes and docs.
pub fn bare_span(node: &impl ToTokens) -> Span {
    let tokens: Vec<_> = node.to_token_stream().into_iter().collect();
    let mut rest = tokens.as_slice();
    while let [TokenTree::Punct(hash), TokenTree::Group(group), after @ ..] = rest
        && hash.as_char() == '#'
        && group.delimiter() == Delimiter::Bracket
    {
        rest = after;
    }
    span_of(rest)
}

fn span_of(tokens: &[TokenTree]) -> Span {
    // syn prints a few tokens that the source does not have; their spans are empty.
    let mut real = tokens.iter().map(|token| token.span().byte_range()).filter(|span| !span.is_empty());
    let first = real.next().unwrap_or_default();
    first.start..real.next_back().map_or(first.end, |last| last.end)
}

/// Every token outside and inside groups, in order, without the delimiters.
pub fn leaves(tokens: TokenStream) -> Vec<TokenTree> {
    let nested = |token| match token {
        TokenTree::Group(group) => leaves(group.stream()),
        leaf => vec![leaf],
    };
    tokens.into_iter().flat_map(nested).collect()
}

/// The identifiers in a node, macro arguments included.
pub fn identifiers(node: &impl ToTokens) -> impl Iterator<Item = String> {
    leaves(node.to_token_stream()).into_iter().filter_map(|token| match token {
        TokenTree::Ident(name) => Some(name.to_string()),
        _ => None,
    })
}

/// The last segment of a path: `Result` for `std::fmt::Result`.
pub fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// The name of a type without its path, references or arguments.
pub fn type_name(ty: &syn::Type) -> String {
    match ty {
        syn::Type::Path(ty) => last_name(&ty.path),
        syn::Type::Reference(ty) => type_name(&ty.elem),
        other => other.to_token_stream().to_string(),
    }
}

/// `T` and `E` of `Result<T, E>`.
pub fn type_arguments(ty: &syn::Type) -> Vec<&syn::Type> {
    let syn::Type::Path(path) = ty else { return Vec::new() };
    let Some(syn::PathArguments::AngleBracketed(list)) =
        path.path.segments.last().map(|last| &last.arguments)
    else {
        return Vec::new();
    };
    list.args
        .iter()
        .filter_map(|argument| if let syn::GenericArgument::Type(ty) = argument { Some(ty) } else { None })
        .collect()
}

/// Puts the tokens of `code` on one line, so that inserting them moves no line number.
pub fn flatten(code: &str) -> String {
    if !code.contains('\n') {
        return code.to_owned();
    }
    let Ok(tokens) = code.replace("\r\n", "\n").parse::<TokenStream>() else {
        return code.to_owned();
    };
    // Printing drops comments; what newlines remain are inside string literals.
    let printed = tokens.to_string();
    let escaped = leaves(printed.parse().unwrap_or_default()).into_iter().filter_map(|token| {
        let TokenTree::Literal(literal) = token else { return None };
        let at = literal.span().byte_range();
        match syn::Lit::new(literal) {
            syn::Lit::Str(text) => Some((at, format!("{:?}", text.value()))),
            syn::Lit::ByteStr(bytes) => Some((at, format!("b\"{}\"", bytes.value().escape_ascii()))),
            _ => None,
        }
    });
    text::splice(&printed, escaped)
}

/// The arguments of a macro call. Returns None unless they are expressions with commas between them.
pub fn macro_arguments(call: &syn::Macro) -> Option<Punctuated<syn::Expr, syn::Token![,]>> {
    call.parse_body_with(Punctuated::parse_terminated).ok()
}

/// Macros such as `cfg_if!` wrap ordinary items in braces.
pub fn items_in_macro(tokens: TokenStream) -> Vec<syn::Item> {
    if let Ok(file) = syn::parse2::<syn::File>(tokens.clone()) {
        return file.items;
    }
    let inner = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => items_in_macro(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(inner).collect()
}
