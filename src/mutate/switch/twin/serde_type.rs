//! A type that derives serde's traits gets a twin for each mutant, and impls that choose among them.
//!
//! A twin is marked `#[serde(remote)]`, so serde derives functions from it that read and write the real type.
//! schemars reads serde's attributes, so `JsonSchema` moves to the twins as well.

use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Data, DeriveInput, Token};

use super::{are_inert, conditions};
use crate::mutate::Mutant;
use crate::mutate::switch::file::FileLayout;
use crate::mutate::switch::site::Site;
use crate::mutate::switch::weave::{Wrapper, plain};
use crate::project::Source;
use crate::project::source::{flatten, identifiers, last_name, span};
use crate::text::{self, Span};

/// These do not read serde's attributes. Another may, as `ToSchema` does, and would not see the mutant.
const UNRELATED_DERIVES: &str =
    "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd Error Args Parser Subcommand ValueEnum";
const OWN_ATTRIBUTES: &str =
    "cfg_attr derive serde schemars must_use non_exhaustive error command clap group";

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SerdeType {
    whole: Span,
    conditions: String,
    /// The paths of serde's derives, as they are written.
    derives: Vec<String>,
    /// The predicates of its `cfg_attr`s that no twin can stand for. The compiler says whether one holds.
    unless: Vec<String>,
    /// Where serde's derives and attributes are, which only the twins keep.
    pub(in crate::mutate::switch) blanked: Vec<Span>,
}

impl SerdeType {
    /// The one that is defined at `item`, if it can be switched.
    pub fn at(source: &Source, item: &Span) -> Option<Self> {
        let mut finder = Finder { item, found: None };
        finder.visit_file(&source.syntax);
        let mut input = finder.found?;
        let (mut derives, mut blanked) = (Vec::new(), Vec::new());
        for attr in input.attrs.iter().filter(|attr| attr.path().is_ident("derive")) {
            let paths = attr.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated).ok()?;
            for pair in paths.pairs() {
                match last_name(pair.value()).as_str() {
                    "Serialize" | "Deserialize" | "JsonSchema" => {
                        derives.push(source.of(pair.value()).to_owned());
                        blanked.push(span(&pair));
                    }
                    other if text::is_one_of(other, UNRELATED_DERIVES) => {}
                    _ => return None,
                }
            }
        }
        let unless = foreign_conditions(&mut input)?;
        let this =
            Self { whole: item.clone(), conditions: conditions(&input.attrs), derives, unless, blanked };
        // serde works out the bounds of a generic impl, and in a twin `Self` would be the twin.
        let is_plain = are_inert(&input.attrs, OWN_ATTRIBUTES)
            && input.generics.params.len() == input.generics.lifetimes().count()
            && (input.generics.params.is_empty() || !this.derives("Deserialize"))
            && ["Self", "remote", "rename(", "rename ("]
                .iter()
                .all(|word| !source.text[item.clone()].contains(word));
        // With these, schemars takes the twin for the real type, or hands the schema on to another's.
        let is_indirect = (input.attrs.iter().filter(|attr| is_serde(attr)).flat_map(identifiers))
            .any(|word| text::is_one_of(&word, "default transparent from try_from into with crate"));
        // The twins keep the docs, which the schema quotes. An example in them would be a further doctest.
        let has_example = source.text[item.clone()].contains("```");
        let is_plain = is_plain && !(this.derives("JsonSchema") && (is_indirect || has_example));
        let mut blanked = this.blanked;
        each_attribute_list(&mut input, |attrs| {
            blanked.extend(attrs.iter().filter(|attr| is_serde(attr)).map(span))
        });
        is_plain.then_some(Self { blanked, ..this })
    }

    fn derives(&self, name: &str) -> bool {
        self.derives.iter().any(|path| path.ends_with(name))
    }

    /// `source` is the text before anything was blanked.
    pub(in crate::mutate::switch) fn wrap(
        &self,
        site: &Site,
        source: &str,
        file: &FileLayout,
    ) -> Option<Wrapper> {
        let original = self.parse(source, None)?;
        let mut open =
            plain(format!(" {}const _: () = {{ {}", self.conditions, self.twin(original.clone(), 0)));
        open.extend(plain(format!(
            "#[cfg(any({}))] ::core::compile_error!(\"an attribute here may read serde's\"); ",
            self.unless.join(", ")
        )));
        for (number, (key, mutant)) in (1..).zip(&site.variants) {
            open.push((self.twin(self.parse(source, Some(mutant))?, number), Some(*key)));
        }
        let choice = |call: &str| {
            let variants: String = (1..=site.variants.len())
                .map(|number| format!("; {} => {}::{call}", site.choice(number), twin_name(number)))
                .collect();
            let (low, high) = (site.choice(0), site.choice(site.variants.len()));
            let (switch, way) = (&file.macro_name, file.way_to_runtime(site.item.depth));
            format!("{switch}!({way} {} {low} {high}; {}::{call}{variants})", site.number, twin_name(0))
        };
        let (parameters, arguments, bounds) = original.generics.split_for_impl();
        let [parameters, arguments, bounds] =
            [parameters.to_token_stream(), arguments.to_token_stream(), bounds.to_token_stream()];
        let name = &original.ident;
        if self.derives("Serialize") {
            open.extend(plain(format!(
                "impl{parameters} ::serde::Serialize for {name}{arguments} {bounds} {{ \
                 fn serialize<__S: ::serde::Serializer>(&self, to: __S) -> ::core::result::Result<__S::Ok, __S::Error> {{ {} }} }} ",
                choice("serialize(self, to)")
            )));
        }
        if self.derives("Deserialize") {
            open.extend(plain(format!(
                "impl<'de> ::serde::Deserialize<'de> for {name} {{ \
                 fn deserialize<__D: ::serde::Deserializer<'de>>(from: __D) -> ::core::result::Result<Self, __D::Error> {{ {} }} }} ",
                choice("deserialize(from)")
            )));
        }
        if self.derives("JsonSchema") {
            let functions = [
                ("inline_schema()", "inline_schema()", "bool"),
                ("schema_name()", "schema_name()", "::std::borrow::Cow<'static, str>"),
                ("schema_id()", "schema_id()", "::std::borrow::Cow<'static, str>"),
                (
                    "json_schema(to: &mut ::schemars::SchemaGenerator)",
                    "json_schema(to)",
                    "::schemars::Schema",
                ),
            ];
            let functions = functions
                .map(|(head, call, result)| format!("fn {head} -> {result} {{ {} }} ", choice(call)));
            open.extend(plain(format!(
                "impl{parameters} ::schemars::JsonSchema for {name}{arguments} {bounds} {{ {}}} ",
                functions.concat()
            )));
        }
        let (end, mutants) = (self.whole.end, site.variants.iter().map(|(key, _)| *key).collect());
        Some(Wrapper { around: end..end, open, close: plain("};"), mutants })
    }

    fn parse(&self, source: &str, mutant: Option<&Mutant>) -> Option<DeriveInput> {
        let start = self.whole.start;
        let edit =
            mutant.map(|mutant| (mutant.span.start - start..mutant.span.end - start, &mutant.replacement));
        syn::parse_str(&text::splice(&source[self.whole.clone()], edit)).ok()
    }

    /// On one line.
    fn twin(&self, mut input: DeriveInput, number: usize) -> String {
        let real = std::mem::replace(&mut input.ident, twin_name(number));
        let is_renamed = input
            .attrs
            .iter()
            .filter(|attr| attr.path().is_ident("serde"))
            .flat_map(identifiers)
            .any(|word| word == "rename");
        let rename = if is_renamed { String::new() } else { format!(", rename = \"{}\"", real.unraw()) };
        let kept = if self.derives("JsonSchema") { "cfg doc deprecated" } else { "cfg" };
        input.vis = syn::Visibility::Inherited;
        each_attribute_list(&mut input, |attrs| {
            attrs.retain(|attr| is_serde(attr) || text::is_one_of(&last_name(attr.path()), kept))
        });
        flatten(&format!(
            "#[derive({})] #[allow(dead_code, non_camel_case_types, non_snake_case)] #[serde(remote = \"{real}\"{rename})] {} ",
            self.derives.join(", "),
            input.to_token_stream()
        ))
    }
}

/// The predicates under which the type gets attributes that may read serde's. None if some are serde's own.
fn foreign_conditions(input: &mut DeriveInput) -> Option<Vec<String>> {
    let mut conditional = Vec::new();
    each_attribute_list(input, |attrs| {
        conditional.extend(attrs.iter().filter(|attr| attr.path().is_ident("cfg_attr")).cloned())
    });
    let mut predicates = Vec::new();
    for attr in conditional {
        let parts = attr.parse_args_with(Punctuated::<syn::Meta, Token![,]>::parse_terminated).ok()?;
        let words = Vec::from_iter(parts.iter().skip(1).flat_map(identifiers));
        if words.iter().any(|word| text::is_one_of(word, "serde Serialize Deserialize")) {
            return None;
        } else if !words.iter().all(|word| word == "derive" || text::is_one_of(word, UNRELATED_DERIVES)) {
            predicates.push(parts.first()?.to_token_stream().to_string());
        }
    }
    Some(predicates)
}

fn twin_name(number: usize) -> syn::Ident {
    format_ident!("__Crucible{number}")
}

fn is_serde(attr: &Attribute) -> bool {
    attr.path().is_ident("serde") || attr.path().is_ident("schemars")
}

/// Calls `visit` with the attributes of the type, of each variant and of each field.
fn each_attribute_list(input: &mut DeriveInput, mut visit: impl FnMut(&mut Vec<Attribute>)) {
    visit(&mut input.attrs);
    match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().for_each(|field| visit(&mut field.attrs)),
        Data::Enum(data) => {
            for variant in &mut data.variants {
                visit(&mut variant.attrs);
                variant.fields.iter_mut().for_each(|field| visit(&mut field.attrs));
            }
        }
        Data::Union(_) => {}
    }
}

struct Finder<'a> {
    item: &'a Span,
    found: Option<DeriveInput>,
}

impl Visit<'_> for Finder<'_> {
    /// A copy of a function's body would have the type without its derives, and no twin.
    fn visit_block(&mut self, _: &syn::Block) {}

    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Struct(data) if span(item) == *self.item => self.found = Some(data.clone().into()),
            syn::Item::Enum(data) if span(item) == *self.item => self.found = Some(data.clone().into()),
            _ => visit::visit_item(self, item),
        }
    }
}
