//! Finds the names in a test that are fields, which must stay when a helper of that name gets another.

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, Group, TokenTree};
use syn::visit::{self, Visit};

use crate::project::source::{parse_file, span};

pub enum Field {
    Named,
    /// It is a variable too. `start` is that of any `ref` or `mut` before it.
    Shorthand {
        start: usize,
    },
}

/// By the offset of the name.
pub fn in_code(code: &str) -> BTreeMap<usize, Field> {
    let mut found = Fields::default();
    parse_file(code).iter().for_each(|file| found.visit_file(file));
    found.0
}

#[derive(Default)]
struct Fields(BTreeMap<usize, Field>);

impl Fields {
    fn add(&mut self, name: &syn::Member, has_colon: bool, start: usize) {
        self.0.insert(span(name).start, if has_colon { Field::Named } else { Field::Shorthand { start } });
    }
}

impl Visit<'_> for Fields {
    fn visit_field(&mut self, field: &syn::Field) {
        self.0.extend(field.ident.iter().map(|name| (span(name).start, Field::Named)));
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        self.add(&field.member, field.colon_token.is_some(), span(&field.expr).start);
        visit::visit_field_value(self, field);
    }

    fn visit_field_pat(&mut self, field: &syn::FieldPat) {
        self.add(&field.member, field.colon_token.is_some(), span(&field.pat).start);
        visit::visit_field_pat(self, field);
    }

    /// Most macros take what an array does.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let array = TokenTree::from(Group::new(Delimiter::Bracket, call.tokens.clone()));
        syn::parse2(array.into()).iter().for_each(|array| self.visit_expr(array));
    }
}
