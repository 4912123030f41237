//! Reads a test for what a maintainer would refuse: a claim about something that the project does not own.

use std::sync::LazyLock;

use proc_macro2::TokenTree;
use regex::Regex;
use syn::visit::Visit;

use crate::harden::patch::piece::Candidate;
use crate::project::source::{Source, last_name, leaves};

/// Parts of messages that std, anyhow and the system word as they like.
const BORROWED_WORDS: [&str; 19] = [
    "invalid digit found in string",
    "cannot parse integer from empty string",
    "to fit in target type",
    "invalid float literal",
    "cannot parse float from empty string",
    "provided string was not `true` or `false`",
    "out of range integral type conversion",
    "invalid utf-8 sequence of",
    "incomplete utf-8 byte sequence",
    "stream did not contain valid UTF-8",
    "failed to fill whole buffer",
    "failed to write whole buffer",
    "No such file or directory",
    "(os error ",
    "assertion failed",
    "Condition failed: `",
    "right` failed",
    "called `Option::unwrap()`",
    "called `Result::unwrap()`",
];

/// What the crate's own code has.
#[derive(Default)]
pub struct Owned {
    text: String,
    /// If the code tells it.
    version: Option<String>,
    /// The structs with a private field whose `Debug` is derived.
    opaque: Vec<String>,
}

impl Owned {
    pub fn of<'s>(sources: impl IntoIterator<Item = &'s Source>, version: &str) -> Self {
        let mut owned = Self::default();
        for source in sources {
            source.production_items().for_each(|item| owned.visit_item(item));
            owned.text += &source.text;
        }
        // clap reads it by itself.
        let is_told = ["CARGO_PKG_VERSION", "clap"].iter().any(|mark| owned.text.contains(mark));
        owned.version = is_told.then(|| version.to_owned());
        owned
    }

    fn is_opaque(&self, name: &str) -> bool {
        self.opaque.iter().any(|opaque| opaque == name) || !self.text.contains(name)
    }

    pub fn objection(&self, test: &Candidate) -> Option<&'static str> {
        let pieces = test.used_pieces();
        let literal =
            |token: TokenTree| syn::parse2::<syn::LitStr>(token.into()).ok().map(|text| text.value());
        let texts: Vec<_> =
            pieces.iter().flat_map(|piece| leaves(piece.tokens())).filter_map(literal).collect();
        let is_borrowed =
            |words: &str| texts.iter().any(|text| text.contains(words)) && !self.text.contains(words);
        // Without that, such a text may be the input of a parser. The message of an assertion does not count.
        let shows_debug = pieces
            .iter()
            .any(|piece| piece.tokens().to_string().contains("format ! (\"{") && piece.code.contains("?}"));
        let mut blocks = pieces.iter().filter_map(|piece| syn::parse_str::<syn::ItemImpl>(&piece.code).ok());
        if BORROWED_WORDS.into_iter().any(is_borrowed) {
            Some("it expects the wording of std or the system; match the error's variant or kind")
        } else if self
            .version
            .as_ref()
            .is_some_and(|version| texts.iter().any(|text| has_version(text, version)))
        {
            Some("it expects the package's version, and would fail at the next release")
        } else if shows_debug
            && texts.iter().flat_map(|text| structs_in(text)).any(|name| self.is_opaque(name))
        {
            Some("it expects the `Debug` text of private fields, or of another crate's type")
        } else {
            blocks
                .any(|block| is_failing_formatter(&block))
                .then_some("it makes formatting fail, which no caller meets")
        }
    }
}

/// As a whole, and not as part of a longer dotted number such as an address.
fn has_version(text: &str, version: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    text.match_indices(version).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + version.len()..]);
        !before.strip_suffix('.').unwrap_or(before).ends_with(is_digit)
            && !after.strip_prefix('.').unwrap_or(after).starts_with(is_digit)
    })
}

/// The names that stand as `Debug` shows a struct's: `Name { field: `.
fn structs_in(text: &str) -> impl Iterator<Item = &str> {
    static STRUCT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\b([A-Z]\w+) \{ [a-z_]\w*: ").ok());
    STRUCT
        .iter()
        .flat_map(|pattern| pattern.captures_iter(text))
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

fn is_failing_formatter(block: &syn::ItemImpl) -> bool {
    let is_write = block.trait_.as_ref().is_some_and(|(_, path, _)| last_name(path) == "Write");
    let words: Vec<_> = crate::project::source::identifiers(block).collect();
    is_write && ["write_str", "Err"].iter().all(|wanted| words.iter().any(|word| word == wanted))
}

impl Visit<'_> for Owned {
    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        let derives =
            item.attrs.iter().flat_map(crate::project::source::identifiers).any(|word| word == "Debug");
        if derives && item.fields.iter().any(|field| field.vis == syn::Visibility::Inherited) {
            self.opaque.push(item.ident.to_string());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::calls::tests::piece;
    use super::*;

    #[test]
    fn a_test_may_expect_only_what_the_crate_itself_words() {
        let code = r#"#[derive(Debug)] pub struct Locker { slots: u8 } #[derive(Debug)] pub struct Point { pub x: u8 }
            const V: &str = env!("CARGO_PKG_VERSION"); const M: &str = "invalid float literal";"#;
        let owned = Owned::of([&Source::parse("", code.to_owned()).unwrap()], "1.2.3");
        let failing = "impl fmt::Write for Full { fn write_str(&mut self, _: &str) -> fmt::Result { Err(fmt::Error) } }";
        for (expected, helper, objection) in [
            ("bad number: invalid digit found in string", "fn h() {}", "wording"),
            ("locker 1.2.3", "fn h() {}", "version"),
            ("11.2.3 is not v1.2.3.", "fn h() {}", "version"),
            ("10.1.2.3 1.2.3.4 11.2.3 1.2.30", "fn h() {}", "none"),
            ("Some(Locker { slots: 1 })", "fn h() {}", "Debug"),
            ("Wire(Shared { count: 1 })", "fn h() {}", "Debug"),
            ("", failing, "formatting"),
            ("invalid float literal", "fn h() {}", "none"),
            ("Point { x: 1 } 1.2.4", "fn h() {}", "none"),
        ] {
            let test =
                piece(&format!("#[test] fn t() {{ assert_eq!(format!(\"{{:?}}\", f()), {expected:?}); }}"));
            let said = owned.objection(&Candidate { test, support: vec![piece(helper)] }).unwrap_or("none");
            assert!(said.contains(objection), "{expected}: {said}");
        }
    }
}
