//! Finds the features that may change what existing code does. Most only add items, and cannot turn a test red.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit::{self, Visit};

use crate::mutate::Module;
use crate::project::Source;
use crate::project::source::{attrs, identifiers, leaves, span};

/// In the module's package.
pub fn of(module: &Module) -> BTreeSet<String> {
    let texts =
        module.files.iter().filter(|file| !file.test_only).flat_map(|file| module.workspace.read(&file.file));
    let sources = texts.filter(|text| text.contains("feature")).flat_map(|text| Source::parse("", text));
    sources.flat_map(|source| in_file(&source.syntax)).collect()
}

fn in_file(file: &syn::File) -> BTreeSet<String> {
    let mut finder = Finder::default();
    finder.visit_file(file);
    finder.found
}

#[derive(Default)]
struct Finder {
    found: BTreeSet<String>,
    /// Where the attributes of items start.
    of_items: BTreeSet<usize>,
}

impl Finder {
    fn note(&mut self, predicate: TokenStream) {
        let words = Vec::from_iter(leaves(predicate).into_iter().map(|token| token.to_string()));
        let named = words.windows(3).filter(|three| three[0] == "feature" && three[1] == "=");
        self.found.extend(named.map(|three| three[2].trim_matches('"').to_owned()));
    }

    fn note_item(&mut self, item: &impl ToTokens) {
        self.of_items.extend(attrs::of(item).iter().map(|attribute| span(attribute).start));
    }
}

impl Visit<'_> for Finder {
    fn visit_item(&mut self, item: &syn::Item) {
        self.note_item(item);
        visit::visit_item(self, item);
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        self.note_item(item);
        visit::visit_impl_item(self, item);
    }

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        let only_adds = self.of_items.contains(&span(attribute).start)
            && identifiers(attribute).all(|word| word != "not");
        if attribute.path().is_ident("cfg") && !only_adds {
            self.note(attribute.to_token_stream());
        }
    }

    /// `cfg!` and `cfg_if!`, also among the arguments of other macros.
    fn visit_macro(&mut self, call: &syn::Macro) {
        self.note(call.tokens.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_that_only_adds_an_item_changes_nothing() {
        let code = r#"
            #[cfg(feature = "item")] impl A { #[cfg(feature = "method")] fn f() {} }
            #[cfg_attr(feature = "derive", derive(X))] struct A { #[cfg(feature = "field")] a: u8 }
            #[cfg(not(feature = "other"))] fn g() { #[cfg(feature = "statement")] h(); format!("{}", cfg!(feature = "macro")); }"#;
        assert_eq!(
            Vec::from_iter(in_file(&syn::parse_file(code).unwrap())),
            ["field", "macro", "other", "statement"]
        );
    }
}
