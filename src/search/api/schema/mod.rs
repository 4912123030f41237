//! The documents that the crate's types are read from, as serde's derive and its attributes define them.

pub mod command_line;

use syn::meta::ParseNestedMeta;
use syn::{Attribute, Fields, Item};

use super::items::data;
use super::items::index::{DefId, Index};
use super::types::lower::Lowering;
use super::types::ty::{Int, Std, Ty};
use crate::text::snake_case;

const MAX_DEPTH: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Schema {
    Bool,
    Int(Int),
    Float,
    Text,
    /// The names of an enum's variants that hold no data.
    OneOf(Vec<String>),
    List(Box<Schema>),
    /// With any keys.
    Map(Box<Schema>),
    Record(Vec<Entry>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    pub value: Schema,
    pub is_optional: bool,
}

impl Schema {
    /// None unless it is a struct with named fields that derives `Deserialize`.
    pub fn of_struct(index: &Index, def: DefId) -> Option<Self> {
        Some(Self::of(index, &Ty::Own(def, Vec::new()), 0))
            .filter(|schema| matches!(schema, Schema::Record(_)))
    }

    /// What is not understood may well be parsed from a text.
    fn of(index: &Index, ty: &Ty, depth: usize) -> Self {
        let inner = |ty: &Ty| Self::of(index, ty, depth + 1);
        match ty.bare() {
            Ty::Bool => Schema::Bool,
            Ty::Int(int) => Schema::Int(*int),
            Ty::Float(_) => Schema::Float,
            Ty::Std(Std::Option | Std::Box | Std::NonZero, parts) => Self::of(index, &parts[0], depth),
            Ty::Std(Std::Vec | Std::VecDeque | Std::HashSet | Std::BTreeSet, parts) => {
                Schema::List(Box::new(inner(&parts[0])))
            }
            Ty::Std(Std::HashMap | Std::BTreeMap, parts) => Schema::Map(Box::new(inner(&parts[1]))),
            Ty::Own(def, args) if depth <= MAX_DEPTH && data::derives(index, *def, "Deserialize") => {
                let lowering = Lowering::in_def(index, *def, args);
                Self::of_item(&index.defs[*def].item, &|ty| {
                    let ty = lowering.lower(ty);
                    (inner(&ty), matches!(ty, Ty::Std(Std::Option, _)))
                })
            }
            _ => Schema::Text,
        }
    }

    /// `of_field` gives the schema of a field's type, and whether that is an `Option`.
    fn of_item(item: &Item, of_field: &dyn Fn(&syn::Type) -> (Schema, bool)) -> Self {
        match item {
            Item::Enum(item) => {
                let outer = Settings::of(&item.attrs);
                let units = item.variants.iter().filter(|variant| variant.fields.is_empty());
                Schema::OneOf(units.map(|unit| Settings::of(&unit.attrs).name(&unit.ident, &outer)).collect())
            }
            Item::Struct(item) if matches!(item.fields, Fields::Named(_)) => {
                let (outer, mut entries) = (Settings::of(&item.attrs), Vec::new());
                for (field, name) in
                    item.fields.iter().filter_map(|field| Some((field, field.ident.as_ref()?)))
                {
                    let own = Settings::of(&field.attrs);
                    match of_field(&field.ty) {
                        _ if own.is_skipped => {}
                        (Schema::Record(inner), _) if own.is_flattened => entries.extend(inner),
                        (value, is_option) => entries.push(Entry {
                            key: own.name(name, &outer),
                            value,
                            is_optional: is_option || own.has_default || outer.has_default,
                        }),
                    }
                }
                Schema::Record(entries)
            }
            Item::Struct(item) => item.fields.iter().next().map_or(Schema::Text, |only| of_field(&only.ty).0),
            _ => Schema::Text,
        }
    }
}

/// What the `#[serde(..)]` attributes of a type, a field or a variant say.
#[derive(Default)]
struct Settings {
    rename: Option<String>,
    rename_all: Option<String>,
    has_default: bool,
    is_skipped: bool,
    is_flattened: bool,
}

impl Settings {
    fn of(attrs: &[Attribute]) -> Self {
        let mut settings = Self::default();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("serde")) {
            // What cannot be read leaves the defaults, and the crate then refuses such documents.
            let _ = attr.parse_nested_meta(|meta| settings.read(&meta));
        }
        settings
    }

    fn read(&mut self, meta: &ParseNestedMeta) -> syn::Result<()> {
        let has_value = meta.input.peek(syn::Token![=]);
        let value = has_value
            .then(|| Ok::<_, syn::Error>(meta.value()?.parse::<syn::LitStr>()?.value()))
            .transpose()?;
        match meta.path.get_ident().map(ToString::to_string).unwrap_or_default().as_str() {
            "rename" => self.rename = value,
            "rename_all" => self.rename_all = value,
            "default" => self.has_default = true,
            "skip" | "skip_deserializing" => self.is_skipped = true,
            "flatten" => self.is_flattened = true,
            _ => {}
        }
        Ok(())
    }

    /// The serialised name of a field or a variant, in a type with the `outer` settings.
    fn name(&self, ident: &syn::Ident, outer: &Self) -> String {
        let name = syn::ext::IdentExt::unraw(ident).to_string();
        let snake = snake_case(&name);
        let pascal = || {
            let capitalised = |word: &str| {
                word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default()
            };
            String::from_iter(snake.split('_').map(capitalised))
        };
        self.rename.clone().unwrap_or_else(|| match outer.rename_all.as_deref() {
            Some("lowercase") => name.to_lowercase(),
            Some("UPPERCASE") => name.to_uppercase(),
            Some("PascalCase") => pascal(),
            Some("camelCase") => snake.chars().take(1).chain(pascal().chars().skip(1)).collect(),
            Some("snake_case") => snake.clone(),
            Some("SCREAMING_SNAKE_CASE") => snake.to_uppercase(),
            Some("kebab-case") => snake.replace('_', "-"),
            Some("SCREAMING-KEBAB-CASE") => snake.to_uppercase().replace('_', "-"),
            _ => name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::samples;

    #[test]
    fn a_schema_follows_serdes_attributes() {
        let index = samples::index(
            r#"#[derive(Deserialize)] #[serde(deny_unknown_fields, rename_all = "camelCase")]
            struct Job {
                max_tries: u8,
                #[serde(default = "yes", rename = "on")] enabled: bool,
                #[serde(skip)] cache: String,
                #[serde(flatten)] more: More,
            }
            #[derive(Deserialize)] struct More { r#type: Option<Vec<Level>> }
            #[derive(Deserialize)] #[serde(rename_all = "kebab-case")] enum Level { VeryLow, Other(u8) }
            struct Plain { a: u8 }"#,
        );
        let entry = |key: &str, value, is_optional| Entry { key: key.to_owned(), value, is_optional };
        let levels = Schema::List(Box::new(Schema::OneOf(vec!["very-low".to_owned()])));
        let expected = vec![
            entry("maxTries", Schema::Int(Int::U8), false),
            entry("on", Schema::Bool, true),
            entry("type", levels, true),
        ];
        assert_eq!([0, 3].map(|def| Schema::of_struct(&index, def)), [Some(Schema::Record(expected)), None]);
    }
}
