//! The names that a workspace defines anywhere, found without parsing all of it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;
use syn::parse::Parser;
use syn::punctuated::Punctuated;

use super::source::{attrs, leaves};
use super::statics::{Declarations, Statics};
use crate::text::is_one_of;

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bfn\s+(\w+)").expect("a valid pattern"));

#[derive(Default)]
pub struct Definitions {
    pub functions: HashSet<String>,
    /// For each `macro_rules!`, the tokens of its rules, without the delimiters.
    pub macros: HashMap<String, Vec<String>>,
    pub statics: Statics,
    /// For each enum, its variants that hold no data and are under no `cfg`. Several enums may have one name.
    plain_variants: HashMap<String, Vec<Vec<String>>>,
}

impl Definitions {
    pub fn in_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut all, mut declarations) = (Self::default(), Declarations::default());
        for text in texts {
            let text = text.as_ref();
            all.functions.extend(FUNCTION.captures_iter(text).map(|found| found[1].to_owned()));
            declarations.read(text);
            if text.contains("macro_rules") || text.contains("enum ") {
                all.add_macros_and_enums(text.parse().unwrap_or_default());
            }
        }
        Self { statics: declarations.statics(), ..all }
    }

    /// The plain variant after this one, or else the first. Every enum of that name which has the one has the other.
    pub fn next_variant(&self, owner: &str, variant: &str) -> Option<&str> {
        let has = |variants: &[String], name: &str| variants.iter().any(|other| other == name);
        let mut enums = self.plain_variants.get(owner)?.iter().filter(|variants| has(variants, variant));
        let first = enums.next()?;
        let mut others =
            (first.iter().cycle().skip_while(|name| *name != variant).skip(1)).take(first.len() - 1);
        others.find(|name| enums.clone().all(|variants| has(variants, name))).map(String::as_str)
    }

    /// Whether the workspace defines this macro, and neither it nor a macro that it names has a word for a test in its rules.
    pub fn is_macro_without_tests(&self, name: &str) -> bool {
        let is_for_tests = |token: &str| {
            token.split('_').any(|word| is_one_of(word, "test tests bench rstest proptest quickcheck"))
        };
        let (mut pending, mut seen) = (vec![name], HashSet::from([name]));
        while let Some(next) = pending.pop() {
            for token in self.macros.get(next).into_iter().flatten() {
                if token != name && is_for_tests(token) {
                    return false;
                }
                pending.extend(seen.insert(token.as_str()).then_some(token.as_str()));
            }
        }
        self.macros.contains_key(name)
    }

    fn add_macros_and_enums(&mut self, code: TokenStream) {
        let tokens = Vec::from_iter(code);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            match &tokens[..at] {
                [.., TokenTree::Ident(keyword), _, name] if keyword == "macro_rules" => {
                    let rules = leaves(group.stream()).into_iter().map(|token| token.to_string());
                    self.macros.entry(name.to_string()).or_default().extend(rules);
                }
                before if let Some(name) = enum_name(before) => {
                    self.plain_variants.entry(name).or_default().push(plain_variants(group.stream()));
                }
                _ => self.add_macros_and_enums(group.stream()),
            }
        }
    }
}

/// The name of the enum whose head these tokens end with.
fn enum_name(tokens: &[TokenTree]) -> Option<String> {
    let head = tokens.rsplit(|token| matches!(token, TokenTree::Group(_))).next()?;
    let keyword = head.iter().rposition(|token| matches!(token, TokenTree::Ident(word) if word == "enum"))?;
    head.get(keyword + 1).map(ToString::to_string)
}

fn plain_variants(body: TokenStream) -> Vec<String> {
    let variants =
        Punctuated::<syn::Variant, syn::Token![,]>::parse_terminated.parse2(body).unwrap_or_default();
    let is_plain = |variant: &&syn::Variant| {
        matches!(variant.fields, syn::Fields::Unit) && attrs::cfgs(&variant.attrs).next().is_none()
    };
    variants.iter().filter(is_plain).map(|variant| variant.ident.to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_variant_holds_no_data_and_is_one_of_every_namesake() {
        let all = Definitions::in_texts([
            "enum State<T: Clone> { New, Held(T), #[cfg(unix)] Odd, Paid = 2, Sent } enum Lone { Only, Data(u8) }",
            "mod other { #[derive(Debug)] pub enum State { Sent, New, Lost } }",
        ]);
        let next = ["New", "Paid", "Sent", "Lost", "Held"].map(|variant| all.next_variant("State", variant));
        assert_eq!(next, [Some("Sent"), Some("Sent"), Some("New"), Some("Sent"), None]);
        assert_eq!([all.next_variant("Lone", "Only"), all.next_variant("Foreign", "New")], [None; 2]);
    }
}
