//! The arguments that a struct with clap's `Parser` derive is read from.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Expr, Item, Lit, Meta};

use super::data;
use super::index::{DefId, Index};
use super::lower::Lowering;
use super::schema::{Entry, Schema};
use super::ty::{Std, Ty};

/// An option's key is its flag, and a positional argument's is its place, from 1. None for any other type.
pub fn entries(index: &Index, def: DefId) -> Option<Vec<Entry>> {
    let Item::Struct(item) = &index.defs[def].item else { return None };
    if !data::derives(index, def, "Parser") || !index.dependencies.contains("clap") {
        return None;
    }
    let (lowering, mut entries, mut places) = (Lowering::in_def(index, def, &[]), Vec::new(), 1..);
    for field in &item.fields {
        let own = field
            .attrs
            .iter()
            .filter(|attr| ["arg", "clap", "command"].iter().any(|it| attr.path().is_ident(it)));
        let settings =
            own.flat_map(|attr| attr.parse_args_with(Punctuated::<Meta, syn::Token![,]>::parse_terminated));
        let settings = Vec::from_iter(settings.flatten());
        let has = |start: &str| {
            settings.iter().any(|it| it.path().to_token_stream().to_string().starts_with(start))
        };
        let named = |kind: &str, usual: &str| match settings.iter().find(|it| it.path().is_ident(kind))? {
            Meta::NameValue(syn::MetaNameValue { value: Expr::Lit(name), .. }) => match &name.lit {
                Lit::Str(text) => Some(text.value()),
                Lit::Char(letter) => Some(letter.value().to_string()),
                _ => None,
            },
            _ => Some(usual.to_owned()),
        };
        if has("skip") || has("subcommand") || has("flatten") {
            continue;
        }
        let name = syn::ext::IdentExt::unraw(field.ident.as_ref()?).to_string().replace('_', "-");
        let flag = (named("long", &name).map(|long| format!("--{long}")))
            .or_else(|| Some(format!("-{}", named("short", name.get(..1)?)?)));
        let ty = lowering.lower(&field.ty);
        let is_optional = has("default_value") || matches!(ty, Ty::Bool | Ty::Std(Std::Option | Std::Vec, _));
        let key = flag.or_else(|| Some(places.next()?.to_string()))?;
        entries.push(Entry { key, value: value(index, &ty), is_optional });
    }
    Some(entries)
}

fn value(index: &Index, ty: &Ty) -> Schema {
    match ty {
        Ty::Std(Std::Option | Std::Vec, parts) => value(index, &parts[0]),
        Ty::Own(def, _) if data::derives(index, *def, "ValueEnum") => {
            let variants = data::Shape::all_of(index, *def, &[]).into_iter();
            Schema::OneOf(
                variants.map(|variant| crate::text::snake_case(&variant.name).replace('_', "-")).collect(),
            )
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
                file: String,
            }
            #[derive(ValueEnum)] enum Style { OneLine }"#,
        );
        assert!(entries(&index, 0).is_none());
        index.dependencies.insert("clap".to_owned());
        let all = entries(&index, 0).unwrap();
        assert_eq!(
            Vec::from_iter(all.iter().map(|entry| (entry.key.as_str(), entry.is_optional))),
            [("--max-depth", true), ("-q", true), ("--as", false), ("1", false)]
        );
        assert_eq!(all[2].value, Schema::OneOf(vec!["one-line".to_owned()]));
    }
}
