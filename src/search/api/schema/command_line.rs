//! The arguments that a type with clap's `Parser` derive is read from.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Expr, Item, Lit, Meta};

use super::{Entry, Schema};
use crate::search::api::items::data;
use crate::search::api::items::index::{DefId, Index};
use crate::search::api::types::lower::Lowering;
use crate::search::api::types::ty::{Std, Ty};

/// Subcommands may nest without end.
const MAX_PLACES: usize = 5;

/// The arguments of a command, up to its subcommand.
#[derive(Default)]
struct Fields {
    entries: Vec<Entry>,
    /// How many positional arguments there are so far.
    places: usize,
    /// Their enum, and whether they can be left out.
    subcommands: Option<(DefId, bool)>,
}

pub fn is_parser(index: &Index, def: DefId) -> bool {
    data::derives(index, def, "Parser") && index.dependencies.contains("clap")
}

/// The entries of each form that a command line can take: one for each subcommand. None for any other type.
/// The keys are those of a [`Document`](crate::search::document::Document).
pub fn forms(index: &Index, def: DefId) -> Option<Vec<Vec<Entry>>> {
    let mut start = Fields::default();
    match &index.defs[def].item {
        _ if !is_parser(index, def) => return None,
        Item::Struct(item) => start.add(index, def, &item.fields),
        _ => start.subcommands = Some((def, false)),
    }
    Some(start.forms(index))
}

impl Fields {
    fn forms(self, index: &Index) -> Vec<Vec<Entry>> {
        let Some((def, is_optional)) = self.subcommands.filter(|_| self.places < MAX_PLACES) else {
            return vec![self.entries];
        };
        let variants = match &index.defs[def].item {
            Item::Enum(item) => Vec::from_iter(&item.variants),
            _ => Vec::new(),
        };
        let with_variant = |variant: &syn::Variant| {
            let settings = Settings::of(&variant.attrs);
            let name = settings.named("name", "").unwrap_or(kebab_case(&variant.ident.to_string()));
            let mut own = Self { entries: self.entries.clone(), places: self.places + 1, subcommands: None };
            own.entries.push(Entry {
                key: own.places.to_string(),
                value: Schema::OneOf(vec![name]),
                is_optional: false,
            });
            own.add(index, def, &variant.fields);
            own.forms(index)
        };
        variants.into_iter().flat_map(with_variant).chain(is_optional.then(|| self.entries.clone())).collect()
    }

    fn add(&mut self, index: &Index, def: DefId, fields: &syn::Fields) {
        // A flag of a subcommand must follow its name.
        let after = if self.entries.iter().any(|entry| entry.key == self.places.to_string()) {
            self.places.to_string()
        } else {
            String::new()
        };
        for field in fields {
            let (settings, ty) =
                (Settings::of(&field.attrs), Lowering::in_def(index, def, &[]).lower(&field.ty));
            let inner = ty.unwrapped().find_map(|(depth, inner)| match inner {
                Ty::Own(def, _) => Some((*def, depth > 0)),
                _ => None,
            });
            match (&field.ident, inner) {
                _ if settings.has("skip") => {}
                (Some(name), _) if !settings.has("subcommand") && !settings.has("flatten") => {
                    let name = kebab_case(&syn::ext::IdentExt::unraw(name).to_string());
                    let flag = (settings.named("long", &name).map(|long| format!("{after}--{long}")))
                        .or_else(|| Some(format!("{after}-{}", settings.named("short", name.get(..1)?)?)));
                    self.places += usize::from(flag.is_none());
                    let is_optional = settings.has("default_value")
                        || matches!(ty, Ty::Bool | Ty::Std(Std::Option | Std::Vec, _));
                    let key = flag.unwrap_or(self.places.to_string());
                    self.entries.push(Entry { key, value: value(index, &ty), is_optional });
                }
                (_, Some((inner, is_optional))) => match &index.defs[inner].item {
                    Item::Struct(group) if inner != def => self.add(index, inner, &group.fields),
                    _ => self.subcommands = Some((inner, is_optional)),
                },
                _ => {}
            }
        }
    }
}

/// What clap's attributes say of a field or a variant.
struct Settings(Vec<Meta>);

impl Settings {
    fn of(attributes: &[syn::Attribute]) -> Self {
        let own = attributes
            .iter()
            .filter(|attr| ["arg", "clap", "command"].iter().any(|it| attr.path().is_ident(it)));
        let lists =
            own.flat_map(|attr| attr.parse_args_with(Punctuated::<Meta, syn::Token![,]>::parse_terminated));
        Self(lists.flatten().collect())
    }

    fn has(&self, start: &str) -> bool {
        self.0.iter().any(|it| it.path().to_token_stream().to_string().starts_with(start))
    }

    /// `usual` is for a setting with no value.
    fn named(&self, kind: &str, usual: &str) -> Option<String> {
        match self.0.iter().find(|it| it.path().is_ident(kind))? {
            Meta::NameValue(syn::MetaNameValue { value: Expr::Lit(name), .. }) => match &name.lit {
                Lit::Str(text) => Some(text.value()),
                Lit::Char(letter) => Some(letter.value().to_string()),
                _ => None,
            },
            _ => Some(usual.to_owned()),
        }
    }
}

fn kebab_case(name: &str) -> String {
    crate::text::snake_case(name).replace('_', "-")
}

fn value(index: &Index, ty: &Ty) -> Schema {
    match ty {
        Ty::Std(Std::Option | Std::Vec, parts) => value(index, &parts[0]),
        Ty::Own(def, _) if data::derives(index, *def, "ValueEnum") => {
            let variants = data::Shape::all_of(index, *def, &[]).into_iter();
            Schema::OneOf(variants.map(|variant| kebab_case(&variant.name)).collect())
        }
        Ty::Bool => Schema::Bool,
        Ty::Int(int) => Schema::Int(*int),
        Ty::Float(_) => Schema::Float,
        _ => Schema::Text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::samples;

    #[test]
    fn each_field_is_an_option_or_has_a_place() {
        let mut index = samples::index(
            r#"#[derive(Parser)] struct Args {
                #[arg(short, long, default_value_t = 1 + 2)] max_depth: u8,
                #[arg(short = 'q')] silent: bool,
                #[arg(long = "as")] style: Style,
                #[command(subcommand)] command: Option<Command>,
            }
            #[derive(ValueEnum)] enum Style { OneLine }
            enum Command { AddUser { name: String, #[arg(long)] admin: bool }, #[command(name = "ls")] List(Filter) }
            struct Filter { #[arg(long)] min: Option<u8> }"#,
        );
        assert!(forms(&index, 0).is_none());
        index.dependencies.insert("clap".to_owned());
        let all = forms(&index, 0).unwrap();
        let key = |entry: &Entry| match &entry.value {
            Schema::OneOf(names) => format!("{}={}", entry.key, names.concat()),
            _ => format!("{}{}", entry.key, if entry.is_optional { "?" } else { "" }),
        };
        assert_eq!(
            Vec::from_iter(all.iter().map(|form| Vec::from_iter(form.iter().map(key)).join(" "))),
            ["1=add-user 2 1--admin?", "1=ls 1--min?", ""].map(|rest| format!(
                "--max-depth? -q? --as=one-line {rest}"
            )
            .trim_end()
            .to_owned())
        );
    }
}
