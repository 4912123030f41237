//! A crate as its signatures and docs alone, for a Tester that must not take its ideas from the code.

use syn::visit::{self, Visit};
use syn::{ImplItem, Item, Visibility};

use crate::harden::admit::compile::Broken;
use crate::harden::patch::piece::listing;
use crate::project::source::{Source, attrs, span};
use crate::text;
use crate::text::Span;

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    All,
    Public,
}

/// With no body, no constant's value, and no comment but docs.
pub fn signatures(source: &Source, shown: Shown) -> String {
    let mut cuts = Cuts { shown, spans: Vec::new() };
    source.syntax.items.iter().for_each(|item| cuts.visit_item(item));
    let code = text::splice(&source.text, cuts.spans);
    // What lies between two tokens is space or a plain comment; a doc comment is a token.
    let mut tokens = Vec::new();
    spans_of(code.parse().unwrap_or_default(), &mut tokens);
    let (mut outline, mut done) = (String::new(), 0);
    for token in tokens.into_iter().filter(|token| !token.is_empty()) {
        if token.start >= done {
            let gap = &code[done..token.start];
            let indent = gap.rsplit('\n').next().filter(|last| last.trim().is_empty()).unwrap_or(" ");
            outline.extend([&"\n".repeat(gap.matches('\n').count().min(2)), indent]);
        }
        outline += &code[done.max(token.start).min(token.end)..token.end];
        done = done.max(token.end);
    }
    outline.trim().to_owned()
}

fn spans_of(tokens: proc_macro2::TokenStream, found: &mut Vec<Span>) {
    for token in tokens {
        match token {
            proc_macro2::TokenTree::Group(group) => {
                found.push(group.span_open().byte_range());
                spans_of(group.stream(), found);
                found.push(group.span_close().byte_range());
            }
            leaf => found.push(leaf.span().byte_range()),
        }
    }
}

struct Cuts {
    shown: Shown,
    spans: Vec<(Span, &'static str)>,
}

impl Cuts {
    fn hides(&self, visibility: Option<&Visibility>) -> bool {
        self.shown == Shown::Public
            && visibility.is_some_and(|visibility| !matches!(visibility, Visibility::Public(_)))
    }

    fn cut(&mut self, node: &impl quote::ToTokens, filler: &'static str) {
        self.spans.push((span(node), filler));
    }
}

impl Visit<'_> for Cuts {
    fn visit_item(&mut self, item: &Item) {
        let visibility = match item {
            Item::Const(syn::ItemConst { vis, .. })
            | Item::Enum(syn::ItemEnum { vis, .. })
            | Item::Fn(syn::ItemFn { vis, .. })
            | Item::Mod(syn::ItemMod { vis, content: None, .. })
            | Item::Static(syn::ItemStatic { vis, .. })
            | Item::Struct(syn::ItemStruct { vis, .. })
            | Item::Trait(syn::ItemTrait { vis, .. })
            | Item::Type(syn::ItemType { vis, .. })
            | Item::Union(syn::ItemUnion { vis, .. })
            | Item::Use(syn::ItemUse { vis, .. }) => Some(vis),
            _ => None,
        };
        match item {
            _ if self.hides(visibility) || attrs::is_test_code(&attrs::of(item)) => self.cut(item, ""),
            Item::Const(syn::ItemConst { expr, .. }) | Item::Static(syn::ItemStatic { expr, .. }) => {
                self.cut(expr, "_")
            }
            Item::Verbatim(_) => self.cut(item, ""),
            Item::Impl(block) => {
                for member in &block.items {
                    let visibility = match member {
                        ImplItem::Fn(syn::ImplItemFn { vis, .. })
                        | ImplItem::Const(syn::ImplItemConst { vis, .. }) => Some(vis),
                        _ => None,
                    };
                    match member {
                        _ if block.trait_.is_none() && self.hides(visibility) => self.cut(member, ""),
                        ImplItem::Const(constant) => self.cut(&constant.expr, "_"),
                        _ => self.visit_impl_item(member),
                    }
                }
            }
            Item::Struct(syn::ItemStruct { fields: syn::Fields::Named(fields), .. }) => {
                let private: Vec<_> =
                    fields.named.pairs().filter(|field| self.hides(Some(&field.value().vis))).collect();
                private.iter().for_each(|field| self.cut(field, ""));
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_block(&mut self, body: &syn::Block) {
        self.cut(body, "{ .. }");
    }

    fn visit_trait_item_const(&mut self, constant: &syn::TraitItemConst) {
        constant.default.iter().for_each(|(_, value)| self.cut(value, "_"));
    }

    fn visit_variant(&mut self, variant: &syn::Variant) {
        variant.discriminant.iter().for_each(|(_, value)| self.cut(value, "_"));
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if !call.tokens.is_empty() {
            self.cut(&call.tokens, "..");
        }
    }
}

/// The compiler quotes the crate's lines beside the test's. Only the test's stay.
pub fn without_the_crates_lines(test: &Broken) -> String {
    let own = listing([&test.candidate]);
    let is_foreign = |line: &&str| {
        let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        rest.len() < line.trim_start().len()
            && !own.contains(rest.trim_start_matches([' ', '|', '/', '+', '-', '~']).trim())
    };
    test.errors.lines().filter(|line| !is_foreign(line)).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_signatures_and_docs_are_left() {
        let code = "//! Docs é.\n// SECRET\nuse a::b;\n/// A rate.\npub const RATE: u8 = SECRET; /* SECRET */\n\
            pub struct S {\n    pub a: u8,\n    private: u8,\n}\nimpl S {\n    /** Gets it. */\n    pub fn get(&self) -> u8 { SECRET }\n    fn private() {}\n}\n\
            macro_rules! m { () => { SECRET } }\n#[cfg(test)]\nmod tests { SECRET!(); }\nfn private() { SECRET }\n";
        let source = Source::parse("", code.to_owned()).unwrap();
        let [all, public] = [Shown::All, Shown::Public].map(|shown| signatures(&source, shown));
        assert!(!all.contains("SECRET") && all.matches("private").count() == 3, "{all}");
        assert_eq!(
            public,
            "//! Docs é.\n\n/// A rate.\npub const RATE: u8 = _;\npub struct S {\n    pub a: u8,\n\n}\nimpl S {\n    /** Gets it. */\n    pub fn get(&self) -> u8 { .. }\n\n}\nmacro_rules! m { .. }"
        );
    }
}
