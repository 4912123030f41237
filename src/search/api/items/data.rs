//! What the crate's structs and enums are made of, and which traits they have.

use std::collections::BTreeSet;

use syn::{Attribute, Fields, Item};

use super::index::{DefId, Exposure, Index};
use crate::project::source::{attrs, identifiers, last_name};
use crate::search::api::types::lower::Lowering;
use crate::search::api::types::ty::Ty;
use crate::search::code::path;

/// A struct, or one variant of an enum.
pub struct Shape {
    pub name: String,
    /// As code.
    pub path: String,
    pub fields: Vec<Field>,
    braces: bool,
    /// Another crate cannot write it as a literal.
    is_sealed: bool,
    /// A variant that the docs hide, such as `__Nonexhaustive`, is not meant to be passed in.
    pub is_hidden: bool,
}

pub struct Field {
    /// A number in a tuple.
    pub name: String,
    pub ty: Ty,
    pub exposure: Option<Exposure>,
    /// Its `#[cfg]` attributes, as code.
    conditions: String,
}

impl Shape {
    pub fn all_of(index: &Index, def: DefId, args: &[Ty]) -> Vec<Shape> {
        let (lowering, own) = (Lowering::in_def(index, def, args), path(&index.path_of(def)));
        let shape = |name: &syn::Ident, path: String, fields: &Fields, attrs: &[Attribute], in_enum: bool| {
            let field = |(at, field): (usize, &syn::Field)| Field {
                name: field.ident.as_ref().map_or(at.to_string(), ToString::to_string),
                conditions: attrs::cfgs(&field.attrs).map(|cfg| format!("#[cfg({cfg})] ")).collect(),
                ty: lowering.lower(&field.ty),
                exposure: match in_enum {
                    true => Some(Exposure::Public),
                    // A test builds and observes a value as its callers do.
                    false => (index.exposure_of_member(index.defs[def].module, &field.vis))
                        .filter(|own| *own < Exposure::Private || index.exposure(def) == Some(*own)),
                },
            };
            Shape {
                name: name.to_string(),
                path,
                fields: fields.iter().enumerate().map(field).collect(),
                braces: matches!(fields, Fields::Named(_)),
                is_hidden: in_enum
                    && attrs.iter().any(|attr| {
                        attr.path().is_ident("doc") && identifiers(attr).any(|word| word == "hidden")
                    }),
                is_sealed: attrs.iter().any(|attr| {
                    attr.path().is_ident("non_exhaustive") || attr.path().is_ident("cfg") && in_enum
                }),
            }
        };
        match &index.defs[def].item {
            Item::Struct(item) => vec![shape(&item.ident, own, &item.fields, &item.attrs, false)],
            Item::Enum(item) => (item.variants.iter())
                .map(|variant| {
                    shape(
                        &variant.ident,
                        format!("{own}::{}", variant.ident),
                        &variant.fields,
                        &variant.attrs,
                        true,
                    )
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Who can write it as a literal, given who can name its type.
    pub fn exposure(&self) -> Option<Exposure> {
        let least = if self.is_sealed { Exposure::Crate } else { Exposure::Public };
        self.fields.iter().try_fold(least, |most, field| Some(most.max(field.exposure?)))
    }

    pub fn literal(&self, values: &[String]) -> String {
        let named = self
            .fields
            .iter()
            .zip(values)
            .map(|(field, value)| format!("{}{}: {value}", field.conditions, field.name));
        match (self.braces, values) {
            (true, []) => format!("{} {{}}", self.path),
            (true, _) => format!("{} {{ {} }}", self.path, named.collect::<Vec<_>>().join(", ")),
            (false, []) => self.path.clone(),
            (false, _) => format!("{}({})", self.path, values.join(", ")),
        }
    }

    pub fn has_names(&self) -> bool {
        self.braces
    }

    /// Matches any value of this shape.
    pub fn pattern(&self) -> String {
        match (self.braces, self.fields.len()) {
            (true, _) => format!("{} {{ .. }}", self.path),
            (false, 0) => self.path.clone(),
            (false, _) => format!("{}(..)", self.path),
        }
    }
}

pub fn derives(index: &Index, def: DefId, name: &str) -> bool {
    let attrs = match &index.defs[def].item {
        Item::Struct(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        _ => return false,
    };
    attrs.iter().any(|attr| attr.path().is_ident("derive") && identifiers(attr).any(|word| word == name))
}

pub fn implements(index: &Index, def: DefId, name: &str) -> bool {
    let by_hand = |owner: &super::index::Impl| {
        owner.block.trait_.as_ref().is_some_and(|(_, path, _)| last_name(path) == name)
    };
    derives(index, def, name) || index.impls_of(def).any(by_hand)
}

/// Whether it is a small struct that callers cannot write down, as an id or a ticket is.
pub fn is_opaque(index: &Index, def: DefId) -> bool {
    let Item::Struct(item) = &index.defs[def].item else { return false };
    let is_private = |field: &syn::Field| field.vis == syn::Visibility::Inherited;
    item.fields.len() <= 2
        && (item.fields.iter().any(is_private) || mentions(index, def, |word| word == "Uuid"))
}

/// Whether its definition holds a name for which `fits` holds.
pub fn mentions(index: &Index, def: DefId, fits: impl Fn(&str) -> bool) -> bool {
    identifiers(&index.defs[def].item).any(|word| fits(&word))
}

/// Like [`mentions`], but it also looks into the crate's types that this one is made of, however deep.
fn mentions_in_any_part(index: &Index, def: DefId, fits: &dyn Fn(&str) -> bool) -> bool {
    let mut parts = vec![def];
    for next in 0.. {
        let Some(&part) = parts.get(next) else { break };
        let is_inside = |other: &DefId| {
            matches!(index.defs[*other].item, Item::Struct(_) | Item::Enum(_) | Item::Type(_))
                && !parts.contains(other)
        };
        let words: BTreeSet<_> = identifiers(&index.defs[part].item).collect();
        if words.iter().any(|word| fits(word)) {
            return true;
        }
        let inner =
            (0..index.defs.len()).filter(is_inside).filter(|other| words.contains(&index.defs[*other].name));
        parts.extend(Vec::from_iter(inner));
        // A trait object is whichever mock the tests have for it.
        let is_mock = |owner: &&std::rc::Rc<super::index::Impl>| {
            index.is_of_tests(owner.module)
                && owner.block.trait_.as_ref().is_some_and(|(_, of, _)| words.contains(&last_name(of)))
        };
        for owner in index.impls.iter().filter(is_mock) {
            let mock = Lowering::new(index, owner.module).lower(&owner.block.self_ty);
            parts.extend(if let Ty::Own(def, _) = mock {
                Some(def).filter(|def| !parts.contains(def))
            } else {
                None
            });
        }
    }
    false
}

/// Whether two values of it can be equal though they differ, since the `eq` of a struct in it leaves a field out.
pub fn is_compared_in_part(index: &Index, def: DefId) -> bool {
    let leaves_a_field_out = |owner: &super::index::Impl| {
        let (_, of, _) = owner.block.trait_.as_ref().filter(|(_, of, _)| last_name(of) == "PartialEq")?;
        let Ty::Own(own, _) = Lowering::in_impl(index, owner).lower(&owner.block.self_ty) else {
            return None;
        };
        let Item::Struct(item) = &index.defs[own].item else { return None };
        let is_with_itself = identifiers(&of.segments.last()?.arguments)
            .next()
            .is_none_or(|other| other == "Self" || item.ident == other);
        if !is_with_itself {
            return None;
        }
        let named = BTreeSet::from_iter(identifiers(&owner.block));
        let mut fields = item.fields.iter().filter_map(|field| field.ident.as_ref());
        fields.any(|field| !named.contains(&field.to_string())).then(|| item.ident.to_string())
    };
    let structs = Vec::from_iter(index.impls.iter().filter_map(|owner| leaves_a_field_out(owner)));
    !structs.is_empty() && mentions_in_any_part(index, def, &|word| structs.iter().any(|name| name == word))
}

/// Whether a `&self` method could change what it holds or stands for.
pub fn changes_when_shared(index: &Index, def: DefId) -> bool {
    mentions_in_any_part(index, def, &|word| {
        ["Cell", "Mutex", "Lock", "Sender", "Path", "PathBuf", "File"].iter().any(|end| word.ends_with(end))
            || word.starts_with("Atomic")
    })
}
