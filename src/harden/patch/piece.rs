//! The parts that a new test is made of, kept as the text that the model wrote.

use std::collections::BTreeSet;

use proc_macro2::{Spacing, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use syn::Item;

use super::fields;
use super::fields::Field;
use crate::project::source::formats;
use crate::project::source::{Import, attrs, last_name, leaves, type_name};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PieceKind {
    Import,
    Helper,
    Test,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Piece {
    pub kind: PieceKind,
    /// What it brings into scope; for an `impl`, its type; empty for a glob or `as _`.
    pub name: String,
    pub code: String,
}

/// A test with everything that it needs, so that it can be judged, kept or dropped by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub test: Piece,
    pub support: Vec<Piece>,
}

impl Candidate {
    pub fn name(&self) -> &str {
        &self.test.name
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.support.iter().chain([&self.test])
    }

    /// Without the imports that only other tests of its reply name.
    pub fn used_pieces(&self) -> Vec<&Piece> {
        let is_own = |piece: &&Piece| piece.kind != PieceKind::Import;
        let mentioned: BTreeSet<_> = self.pieces().filter(is_own).flat_map(Piece::mentions).collect();
        self.pieces().filter(|piece| is_own(piece) || mentioned.contains(&piece.name)).collect()
    }

    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Piece> {
        self.support.iter_mut().chain([&mut self.test])
    }

    pub fn expects_panic(&self) -> bool {
        let mut words = self.used_pieces().into_iter().flat_map(Piece::mentions);
        words.any(|word| word == "should_panic" || word == "catch_unwind")
    }
}

/// The candidates as one text, with each shared piece once.
pub fn listing<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> String {
    let (imports, items) = distinct(candidates);
    let imports: String = imports.iter().flat_map(|piece| [&piece.code, "\n"]).collect();
    let items: String = items.iter().flat_map(|piece| ["\n", &piece.code, "\n"]).collect();
    (imports + &items).trim_start().to_owned()
}

/// The imports, and then the other pieces with helpers ahead of their first use.
pub fn distinct<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> (Vec<&'a Piece>, Vec<&'a Piece>) {
    let mut seen = BTreeSet::new();
    let pieces = candidates.into_iter().flat_map(Candidate::pieces).filter(|piece| seen.insert(*piece));
    pieces.partition(|piece| piece.kind == PieceKind::Import)
}

impl Piece {
    pub fn import(path: &str) -> Self {
        let name = path.rsplit([':', ' ']).next().filter(|name| !["*", "_"].contains(name)).unwrap_or("");
        Self { kind: PieceKind::Import, name: name.to_owned(), code: format!("use {path};") }
    }

    pub fn extern_crate(name: &str) -> Self {
        Self { kind: PieceKind::Import, name: name.to_owned(), code: format!("extern crate {name};") }
    }

    /// The pieces of an item whose text is `code`. A `use` gives one for each name, with its `#[cfg]`s.
    pub fn of(item: &Item, code: &str) -> Vec<Self> {
        let name = match item {
            Item::Use(import) => {
                let mut pieces =
                    Vec::from_iter(Import::all_in(import).iter().map(|leaf| Self::import(&leaf.to_string())));
                for predicate in attrs::cfgs(&import.attrs).filter(|predicate| predicate != "test") {
                    pieces.iter_mut().for_each(|piece| piece.require(&predicate));
                }
                return pieces;
            }
            Item::ExternCrate(import) => {
                let name = import.rename.as_ref().map_or(&import.ident, |(_, name)| name);
                return vec![Self { kind: PieceKind::Import, name: name.to_string(), code: code.to_owned() }];
            }
            Item::Impl(block) => type_name(&block.self_ty),
            Item::Macro(call) if call.ident.is_none() => {
                declared_by(&call.mac).into_iter().next().unwrap_or_else(|| last_name(&call.mac.path))
            }
            other => defined_name(other).unwrap_or_default(),
        };
        let is_test = matches!(item, Item::Fn(function) if attrs::marks_test(&function.attrs));
        vec![Self {
            kind: if is_test { PieceKind::Test } else { PieceKind::Helper },
            name,
            code: code.to_owned(),
        }]
    }

    /// The path of a `use`.
    pub fn path(&self) -> Option<&str> {
        self.code[self.import_attributes().len()..].strip_prefix("use ")?.strip_suffix(';')
    }

    /// The lines above a `use`.
    pub fn import_attributes(&self) -> &str {
        &self.code[..text::line_start(&self.code, self.code.len())]
    }

    /// Gives it a `#[cfg]`, unless it has that one.
    pub fn require(&mut self, predicate: &str) {
        let attribute = format!("#[cfg({predicate})]\n");
        let mut own =
            self.code[self.head()..].split_inclusive('\n').take_while(|line| line.starts_with("#["));
        if !own.any(|line| line == attribute) {
            self.code.insert_str(self.head(), &attribute);
        }
    }

    /// Where its attributes start, below any comment.
    pub fn head(&self) -> usize {
        self.code.split_inclusive('\n').take_while(|line| line.starts_with("//")).map(str::len).sum()
    }

    pub fn tokens(&self) -> TokenStream {
        self.code.parse().unwrap_or_default()
    }

    /// Also the words in its strings, where a format may capture a name, and in code that does not parse.
    pub fn mentions(&self) -> BTreeSet<String> {
        let text =
            self.code.parse().map_or_else(|_| self.code.clone(), |tokens: TokenStream| tokens.to_string());
        text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect()
    }

    /// Its name, and any more that a macro such as `thread_local!` declares.
    pub fn names(&self) -> Vec<String> {
        let call = syn::parse_str::<syn::ItemMacro>(&self.code).ok().filter(|call| call.ident.is_none());
        call.iter().flat_map(|call| declared_by(&call.mac)).chain([self.name.clone()]).collect()
    }

    /// Whether it is a `mod NAME;`.
    pub fn declares_module(&self) -> bool {
        self.code.ends_with(&format!("mod {};", self.name))
    }

    /// The functions, types and constants that it names without a path.
    pub fn outer_names(&self) -> BTreeSet<String> {
        let text = self.tokens().to_string();
        let words: Vec<_> = text.split(' ').collect();
        let name = |three: &[&str]| {
            let word = three[1].trim_start_matches(['(', '[']).trim_end_matches([')', ']']);
            let is_outer = word.starts_with(char::is_uppercase) || three[2].starts_with('(');
            (is_outer && ![".", "::", "fn"].contains(&three[0])).then(|| word.to_owned())
        };
        words.windows(3).filter_map(name).collect()
    }

    /// A text that is equal for two pieces that differ only in their name, comments and layout.
    pub fn fingerprint(&self) -> String {
        let mut unnamed = self.clone();
        unnamed.set_name("_");
        fingerprint(&unnamed.code)
    }

    /// Puts an import at the top of a function's body.
    pub fn import_inside(&mut self, import: &Piece) {
        if let Ok(function) = syn::parse_str::<syn::ItemFn>(&self.code) {
            let at = function.block.brace_token.span.open().byte_range().end;
            self.code.insert_str(at, &format!("\n    {}", import.code));
        }
    }

    /// Renames only the definition: a test that is named like the function it calls must go on calling it.
    pub fn set_name(&mut self, name: &str) {
        let tokens = leaves(self.tokens());
        let after = |mark: &str| tokens.windows(2).find(|pair| pair[0].to_string() == mark);
        let by_macro =
            after("!").filter(|pair| self.kind == PieceKind::Test && pair[1].to_string() == self.name);
        let definition = after("fn").or(by_macro).map(|pair| (pair[1].span().byte_range(), name));
        self.code = text::splice(&self.code, definition);
        name.clone_into(&mut self.name);
    }

    /// Renames where `from` stands alone, starts a path or is captured by a format, not where it is a member or a field.
    pub fn rename(&mut self, from: &str, to: &str) {
        self.code = text::splice(
            &self.code,
            formats::captures_of(from, self.tokens()).into_iter().map(|name| (name, to)),
        );
        self.replace_name(from, to, false);
        if self.name == from {
            to.clone_into(&mut self.name);
        }
    }

    /// Renames only where `from` starts a path.
    pub fn reroot(&mut self, from: &str, to: &str) {
        self.replace_name(from, to, true);
    }

    fn replace_name(&mut self, from: &str, to: &str, paths_only: bool) {
        let tokens = leaves(self.tokens());
        let punct = |at: Option<usize>| match at.and_then(|at| tokens.get(at)) {
            Some(TokenTree::Punct(punct)) => Some((punct.as_char(), punct.spacing())),
            _ => None,
        };
        let fields = fields::in_code(&self.code);
        let edits = tokens.iter().enumerate().filter_map(|(at, token)| {
            let is_member = match (punct(at.checked_sub(2)), punct(at.checked_sub(1))) {
                (before, Some(('.', _))) => before != Some(('.', Spacing::Joint)),
                (before, Some((':', _))) => before == Some((':', Spacing::Joint)),
                _ => false,
            };
            let starts_path = punct(Some(at + 1)) == Some((':', Spacing::Joint));
            (matches!(token, TokenTree::Ident(name) if name == from)
                && !is_member
                && (starts_path || !paths_only))
                .then(|| token.span().byte_range())
        });
        let edits = edits.filter_map(|name| match fields.get(&name.start) {
            None => Some((name, to.to_owned())),
            Some(Field::Named) => None,
            Some(&Field::Shorthand { start }) => {
                Some((start..name.end, format!("{from}: {}{to}", &self.code[start..name.start])))
            }
        });
        self.code = text::splice(&self.code, edits);
    }
}

/// A text that is equal for two pieces of code that differ only in their comments and layout.
pub fn fingerprint(code: &str) -> String {
    let tokens: TokenStream = code.parse().unwrap_or_default();
    let code = if tokens.is_empty() { code.to_owned() } else { tokens.to_string() };
    // In literals, spaces and commas matter.
    let literals = leaves(tokens).into_iter().filter(|token| matches!(token, TokenTree::Literal(_)));
    // rustfmt adds and removes trailing commas.
    code.replace(' ', "").replace(",)", ")").replace(",]", "]").replace(",}", "}")
        + &String::from_iter(literals.map(|literal| literal.to_string()))
}

/// The statics of a macro such as `thread_local!`, or the strategy of a `prop_compose!`.
pub fn declared_by(call: &syn::Macro) -> Vec<String> {
    let words = call.tokens.clone().into_iter().map(|token| token.to_string());
    let words: Vec<_> = words.filter(|word| word != "ref" && word != "mut").collect();
    let is_strategy = last_name(&call.path) == "prop_compose";
    let declared = words
        .windows(3)
        .filter(|three| (three[0] == "static" && three[2] == ":") || (three[0] == "fn" && is_strategy));
    declared.map(|three| three[1].clone()).collect()
}

/// `name`, or `name_2` and so on; `Name2` for a type.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let camel = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    let numbered = (2..).map(|number| format!("{name}{}{number}", if camel { "" } else { "_" }));
    [name.to_owned()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

pub fn defined_name(item: &Item) -> Option<String> {
    let name = match item {
        Item::Fn(item) => &item.sig.ident,
        Item::Const(item) => &item.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Union(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Mod(item) => &item.ident,
        Item::Macro(item) => item.ident.as_ref()?,
        _ => return None,
    };
    Some(name.to_string())
}

/// Moves code left and then right by these prefixes, but not the lines inside a string literal.
pub fn reindent(code: &str, old: &str, new: &str) -> String {
    let tokens = leaves(code.parse().unwrap_or_default());
    let literals: Vec<_> = tokens
        .iter()
        .filter(|token| matches!(token, TokenTree::Literal(_)))
        .map(|token| token.span().byte_range())
        .collect();
    let starts = [0].into_iter().chain(code.match_indices('\n').map(|(at, _)| at + 1));
    let edits = starts
        .filter(|&at| !literals.iter().any(|literal| literal.start < at && at < literal.end))
        .filter_map(|at| {
            let line = code[at..].lines().next().filter(|line| !line.is_empty())?;
            Some((at..at + if line.starts_with(old) { old.len() } else { 0 }, new))
        });
    text::splice(code, edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_use_falls_into_one_import_for_each_name() {
        let pieces = Piece::of(&syn::parse_str("use std::{fmt::{self, Write as _}, io::*};").unwrap(), "");
        let found: Vec<_> = pieces.iter().map(|piece| (piece.name.as_str(), piece.code.as_str())).collect();
        assert_eq!(
            found,
            [("fmt", "use std::fmt;"), ("", "use std::fmt::Write as _;"), ("", "use std::io::*;")]
        );
    }

    #[test]
    fn renaming_spares_members_and_strings() {
        let mut piece = Piece {
            kind: PieceKind::Helper,
            name: "add".into(),
            code: r#"fn add() { x.add(0..add()); super::add("add"); }"#.into(),
        };
        piece.rename("add", "add_2");
        assert_eq!(piece.code, r#"fn add_2() { x.add(0..add_2()); super::add("add"); }"#);
    }

    #[test]
    fn renaming_spares_fields() {
        let cases = [
            (
                "fn t() { let n = n(); f(C { n: n }, C { n }); }",
                "fn t() { let k = k(); f(C { n: k }, C { n: k }); }",
            ),
            ("fn t() { assert!(f(vec![C { n }; 2])); }", "fn t() { assert!(f(vec![C { n: k }; 2])); }"),
            ("fn t() { let C { ref n, .. } = c; }", "fn t() { let C { n: ref k, .. } = c; }"),
            ("struct C<'a> { pub n: &'a u8 }", "struct C<'a> { pub n: &'a u8 }"),
            ("fn t() { if a == A::Big { n } else { 0 } }", "fn t() { if a == A::Big { k } else { 0 } }"),
        ];
        for (code, expected) in cases {
            let mut piece = Piece { kind: PieceKind::Test, name: "t".into(), code: code.into() };
            piece.rename("n", "k");
            assert_eq!(piece.code, expected);
        }
    }

    #[test]
    fn an_import_that_only_another_test_uses_expects_no_panic() {
        let expects = |body| {
            let test =
                Piece { kind: PieceKind::Test, name: "t".into(), code: format!("fn t() {{ {body} }}") };
            Candidate { test, support: vec![Piece::import("std::panic::catch_unwind as catch")] }
                .expects_panic()
        };
        assert_eq!(["f()", "catch(f)"].map(expects), [false, true]);
    }

    #[test]
    fn a_fingerprint_ignores_only_name_and_layout() {
        let of = |code: &str| {
            Piece { kind: PieceKind::Test, name: String::new(), code: code.into() }.fingerprint()
        };
        assert_eq!(of("fn a() { f(1, \"x y\"); }"), of("// Why.\nfn b() {\n    f(\n1,\n\"x y\",\n);\n}"));
        assert_ne!(of("fn a() { f(1, 2); }"), of("fn a() { f((1, 2)); }"));
        assert_ne!(of("fn a() { f(\"x y\"); }"), of("fn a() { f(\"xy\"); }"));
    }

    #[test]
    fn indenting_does_not_change_a_string() {
        assert_eq!(
            reindent("fn f() {\n\n  g(\"a\n  b\");\n}", "", "\t"),
            "\tfn f() {\n\n\t  g(\"a\n  b\");\n\t}"
        );
    }

    #[test]
    fn an_import_keeps_its_conditions() {
        let item = syn::parse_str("#[cfg(test)] #[allow(unused)] #[cfg(unix)] use a::{B, C};").unwrap();
        let pieces = Piece::of(&item, "");
        assert_eq!(
            Vec::from_iter(pieces.iter().map(|piece| (piece.code.as_str(), piece.path()))),
            [("#[cfg(unix)]\nuse a::B;", Some("a::B")), ("#[cfg(unix)]\nuse a::C;", Some("a::C"))]
        );
    }

    #[test]
    fn renaming_follows_a_name_into_formats_and_no_other_string() {
        for (body, expected) in [
            (
                r#"assert_eq!(n, "{n}", "{n:?} {{n}} {nn} {0:n$} n")"#,
                r#"assert_eq!(k, "{n}", "{k:?} {{n}} {nn} {0:k$} n")"#,
            ),
            (
                r#"assert!(f("{n}", format!("é{{{n}}}")), "{n}")"#,
                r#"assert!(f("{n}", format!("é{{{k}}}")), "{k}")"#,
            ),
            (r#"vec!["{n}"]"#, r#"vec!["{n}"]"#),
        ] {
            let mut piece =
                Piece { kind: PieceKind::Test, name: "t".into(), code: format!("fn t() {{ {body} }}") };
            piece.rename("n", "k");
            assert_eq!(piece.code, format!("fn t() {{ {expected} }}"));
        }
    }
}
