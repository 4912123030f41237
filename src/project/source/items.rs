//! The functions, macros and constants of one file.
//!
//! It goes by tokens, since macros such as `proptest!` hold functions that are not plain Rust.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Attribute;
use syn::parse::Parser;

use super::{Source, attrs};
use crate::text::{self, Span};

pub struct File {
    pub source: Source,
    pub items: Vec<Item>,
    /// Every token that is neither test code nor documentation.
    pub production: Vec<String>,
    /// Test code that may hold tests which cannot be seen here: calls of macros, and `mod NAME;`. The `body` is all of it.
    pub opaque_tests: Vec<Item>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Function,
    Macro,
    Constant,
}

#[derive(Clone, Default)]
pub struct Item {
    pub kind: Kind,
    pub name: String,
    pub around: Around,
    pub attrs: Vec<Attribute>,
    /// Plain `pub`.
    pub is_public: bool,
    /// Between a function's name and its body.
    pub signature: TokenStream,
    pub body: TokenStream,
    /// With its attributes.
    pub span: Span,
    /// The line of the item's name.
    pub line: usize,
}

/// What an item lies in.
#[derive(Clone, Default)]
pub struct Around {
    pub modules: Vec<String>,
    /// The head of each inline module around the item, from its attributes to the first of its items.
    pub heads: Vec<Span>,
    /// The type of an `impl`, or a trait.
    pub owner: Option<String>,
    pub implements: Option<String>,
    /// The name of a macro that is called with it.
    pub within: Option<String>,
    pub is_test_code: bool,
    /// The attributes of the modules.
    pub attrs: Vec<Attribute>,
}

impl File {
    pub fn parse(path: &str, text: String, is_test_code: bool) -> anyhow::Result<Self> {
        let mut file = Self {
            source: Source::parse(path, text)?,
            items: Vec::new(),
            production: Vec::new(),
            opaque_tests: Vec::new(),
        };
        let attrs = file.source.syntax.attrs.clone();
        let is_test_code = is_test_code || attrs::is_test_code(&attrs);
        file.scan(file.source.syntax.to_token_stream(), &Around { is_test_code, attrs, ..Around::default() });
        Ok(file)
    }

    pub fn path(&self) -> &str {
        &self.source.path
    }

    pub fn tests(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.is_test())
    }

    fn scan(&mut self, tokens: TokenStream, around: &Around) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let (attrs, bare) = attributes(rest);
            let (entry, after) = bare.split_at(length_of_item(bare));
            if let Some(last) = entry.last() {
                let is_test_code = around.is_test_code || attrs::is_test_code(&attrs);
                let span = rest[0].span().byte_range().start..last.span().byte_range().end;
                self.enter(
                    entry,
                    Item {
                        attrs,
                        span,
                        around: Around { is_test_code, ..around.clone() },
                        ..Item::default()
                    },
                );
            }
            rest = after;
        }
    }

    /// `item` has all that is known before its own tokens are read.
    fn enter(&mut self, tokens: &[TokenTree], mut item: Item) {
        let is_word = |token: &TokenTree, word| matches!(token, TokenTree::Ident(name) if name == word);
        let after = |word| {
            let at = tokens.iter().position(|token| is_word(token, word))? + 1;
            matches!(tokens.get(at), Some(TokenTree::Ident(_))).then_some(at)
        };
        let (head, block) = match tokens {
            [head @ .., TokenTree::Group(block)] => (head, Some(block)),
            [head @ .., TokenTree::Group(block), _] if head.last().is_some_and(|last| is_mark(last, '!')) => {
                (head, Some(block))
            }
            _ => (tokens, None),
        };
        item.is_public = is_word(&tokens[0], "pub") && !matches!(tokens.get(1), Some(TokenTree::Group(_)));
        item.body = block.map(|block| block.stream()).unwrap_or_default();
        let mut own = tokens;
        let name = if let Some(name) = after("fn").filter(|_| block.is_some()) {
            item.signature = head[name + 1..].iter().cloned().collect();
            Some(name)
        } else if is_word(&tokens[0], "macro_rules") {
            item.kind = Kind::Macro;
            Some(2)
        } else if let Some(name) =
            after("const").or(after("static")).filter(|_| block.is_none() && after("fn").is_none())
        {
            (item.kind, item.body) =
                (Kind::Constant, tokens.iter().skip_while(|token| !is_mark(token, '=')).cloned().collect());
            Some(name)
        } else {
            None
        };
        let known = self.items.len();
        if name.is_none()
            && let Some(block) = block
        {
            let mut around = item.around.clone();
            if let Some(name) = after("mod") {
                let inner = Vec::from_iter(block.stream());
                let first = inner
                    .get(inner.len() - inner_attributes(&inner).len())
                    .map_or(item.span.end, |token| token.span().byte_range().start);
                let last_doc =
                    inner.iter().map(|token| token.span().byte_range().end).rfind(|end| *end <= first);
                around.modules.push(tokens[name].to_string());
                around.heads.push(item.span.start..last_doc.unwrap_or(block.span_open().byte_range().end));
                around.attrs.extend(item.attrs.clone());
            } else if let Some(name) = after("trait") {
                around.owner = Some(tokens[name].to_string());
            } else if head.iter().any(|token| is_word(token, "impl")) {
                (around.owner, around.implements) = implementation(head);
            } else if let [.., name, bang] = head
                && is_mark(bang, '!')
            {
                around.within = Some(name.to_string());
            }
            self.scan(block.stream(), &around);
            own = head;
        }
        let opaque = match (block, head) {
            (Some(_), [.., name, bang]) if is_mark(bang, '!') && self.items.len() == known => {
                Some(format!("{name}!"))
            }
            (Some(_), _) => None,
            (None, _) => after("mod").map(|name| format!("mod {}", tokens[name])),
        };
        if let Some(name) = opaque.filter(|_| item.around.is_test_code) {
            self.opaque_tests.push(Item { name, body: tokens.iter().cloned().collect(), ..item.clone() });
        }
        if !item.around.is_test_code {
            let attrs =
                item.attrs.iter().filter(|attr| !attr.path().is_ident("doc")).map(ToTokens::to_token_stream);
            spell(attrs.flatten().chain(own.iter().cloned()).collect(), &mut self.production);
        }
        if let Some(name) = name.and_then(|name| tokens.get(name)) {
            self.items.push(Item { name: name.to_string(), line: name.span().start().line, ..item });
        }
    }

    /// The comments on the lines right above an offset, and after the code on its own line.
    pub fn comments_at(&self, offset: usize) -> String {
        let all = &self.source.text;
        let start = text::line_start(all, offset);
        let above = all[..start].lines().rev().map(str::trim).take_while(|line| {
            line.starts_with("//") || (line.ends_with("*/") && line.starts_with(['/', '*']))
        });
        let line = &all[offset..text::line_end(all, offset)];
        let beside = line.match_indices('/').map(|(at, _)| line.split_at(at)).find(|(code, rest)| {
            (rest.starts_with("//") || rest.starts_with("/*")) && code.matches('"').count() % 2 == 0
        });
        Vec::from_iter(above.chain(beside.map(|(_, comment)| comment.trim_end()))).join("\n")
    }
}

impl Item {
    pub fn is_test(&self) -> bool {
        let is_bench = self.attrs.iter().any(|attr| attr.path().is_ident("bench"));
        let is_marked = attrs::marks_test(&self.attrs) || self.around.within.as_deref() == Some("quickcheck");
        self.kind == Kind::Function && is_marked && !is_bench
    }

    pub fn is_production(&self) -> bool {
        self.kind == Kind::Function && !self.around.is_test_code
    }

    /// Within its file.
    pub fn path(&self) -> String {
        Vec::from_iter(
            self.around.modules.iter().chain(&self.around.owner).chain([&self.name]).map(String::as_str),
        )
        .join("::")
    }
}

/// With brackets, but without the commas that a formatter adds and drops.
pub fn spell(tokens: TokenStream, words: &mut Vec<String>) {
    for token in tokens.into_iter().filter(|token| !is_mark(token, ',')) {
        match token {
            TokenTree::Group(group) => {
                words.push("(".to_owned());
                spell(group.stream(), words);
                words.push(")".to_owned());
            }
            leaf => words.push(leaf.to_string()),
        }
    }
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// What follows the inner attributes.
fn inner_attributes(mut tokens: &[TokenTree]) -> &[TokenTree] {
    while let [hash, bang, TokenTree::Group(_), rest @ ..] = tokens
        && is_mark(hash, '#')
        && is_mark(bang, '!')
    {
        tokens = rest;
    }
    tokens
}

/// The outer ones, and what follows them.
fn attributes(tokens: &[TokenTree]) -> (Vec<Attribute>, &[TokenTree]) {
    let (mut attrs, mut rest) = (Vec::new(), inner_attributes(tokens));
    while let [hash, TokenTree::Group(_), after @ ..] = rest
        && is_mark(hash, '#')
    {
        attrs.extend(Attribute::parse_outer.parse2(rest[..2].iter().cloned().collect()).unwrap_or_default());
        rest = after;
    }
    (attrs, rest)
}

/// An item ends with its first block, or with a semicolon if it has a value.
fn length_of_item(tokens: &[TokenTree]) -> usize {
    let (mut has_value, mut is_constant) = (false, false);
    let ends = |token: &TokenTree| {
        match token {
            TokenTree::Ident(word) if word == "const" || word == "static" || word == "use" => {
                (is_constant, has_value) = (true, has_value || word == "use")
            }
            TokenTree::Ident(word) if word == "fn" || word == "impl" => is_constant = false,
            _ => has_value |= is_constant && is_mark(token, '='),
        }
        is_mark(token, ';')
            || (!has_value
                && matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace))
    };
    tokens.iter().position(ends).map_or(tokens.len(), |last| last + 1)
}

/// The type and the trait in the head of an `impl`.
fn implementation(head: &[TokenTree]) -> (Option<String>, Option<String>) {
    use super::{last_name, type_name};
    let head = TokenStream::from_iter(head.iter().cloned());
    let Ok(block) = syn::parse2::<syn::ItemImpl>(quote::quote!(#head {})) else { return (None, None) };
    (Some(type_name(&block.self_ty)), block.trait_.map(|(_, path, _)| last_name(&path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> File {
        File::parse("a.rs", text.to_owned(), false).unwrap()
    }

    #[test]
    fn items_are_found_in_modules_impls_and_macros() {
        let file = file(
            "#![no_std] use a::{b, c}; const A: P = P { x: 1 }; pub const fn one() -> impl Iterator<Item = u8> + 'static { 1 }
             impl<T> Drop for a::B<T> { fn drop(&mut self) {} } trait T { fn none(); fn some() {} }
             macro_rules! m { () => { fn hidden() {} } }
             #[cfg(test)] mod tests { fn helper() {} proptest! { #[test] fn any(x in 0..9) {} } }",
        );
        let found =
            Vec::from_iter(file.items.iter().map(|item| (item.path(), item.is_production(), item.is_test())));
        let expected = [
            ("A", false, false),
            ("one", true, false),
            ("B::drop", true, false),
            ("T::some", true, false),
            ("m", false, false),
            ("tests::helper", false, false),
            ("tests::any", false, true),
        ];
        assert_eq!(
            found,
            expected.map(|(path, is_production, is_test)| (path.to_owned(), is_production, is_test))
        );
    }

    #[test]
    fn docs_layout_and_tests_are_not_production() {
        let before = file("struct S { a: u8 } fn f() { g(1) }").production;
        let same =
            "//! A.\nstruct S {\n/// B.\na: u8, }\n/// C.\nfn f() {\n g(1,) // D\n}\n#[test] fn t() {}";
        assert_eq!(file(same).production, before);
        assert_ne!(file("struct S { a: u8 } fn f() { g(2) }").production, before);
        assert_ne!(file("struct S { a: u8 } fn f() { g((1)) }").production, before);
        assert_ne!(file("struct S { a: i8 } fn f() { g(1) }").production, before);
    }
}
