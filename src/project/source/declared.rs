//! What a file declares that the crate's other files use.

use syn::{Fields, Item, Type};

use super::{Source, attrs, type_arguments, type_name};

#[derive(Debug, Default)]
pub struct Declared {
    /// The name of each type of which a value can be written down with no data, and what follows the name in that value.
    pub plain_values: Vec<(String, String)>,
    /// For each `type Result<T> = Result<T, E>`: its name, and the text of `E`.
    pub result_aliases: Vec<(String, String)>,
    /// The `macro_rules!` that write tests.
    pub test_macros: Vec<String>,
}

impl Declared {
    pub fn of(source: &Source) -> Self {
        let mut declared = Self::default();
        for item in &source.syntax.items {
            match item {
                Item::Struct(data) => declared
                    .plain_values
                    .extend(plain(&data.fields).map(|rest| (data.ident.to_string(), rest))),
                Item::Enum(data) => {
                    let certain =
                        data.variants.iter().filter(|variant| attrs::cfgs(&variant.attrs).next().is_none());
                    let values = certain.filter_map(|variant| {
                        Some(format!("::{}{}", variant.ident, plain(&variant.fields)?))
                    });
                    let simplest = values.min_by_key(|value| value.matches("Default").count());
                    declared.plain_values.extend(simplest.map(|rest| (data.ident.to_string(), rest)));
                }
                Item::Type(alias) if type_name(&alias.ty).ends_with("Result") => {
                    let Some(error) = type_arguments(&alias.ty).get(1).copied() else { continue };
                    // `type Result<T, E = Error>`
                    let parameter =
                        alias.generics.type_params().find(|parameter| parameter.ident == type_name(error));
                    let error = parameter.map_or(Some(error), |parameter| parameter.default.as_ref());
                    declared
                        .result_aliases
                        .extend(error.map(|error| (alias.ident.to_string(), source.of(error).to_owned())));
                }
                Item::Macro(rules) if attrs::holds_a_test(&rules.mac.tokens) => {
                    declared.test_macros.extend(rules.ident.as_ref().map(ToString::to_string))
                }
                _ => {}
            }
        }
        declared
    }
}

fn plain(fields: &Fields) -> Option<String> {
    let value = |field: &syn::Field| {
        let name = field.ident.iter().map(|name| format!("{name}: ")).collect::<String>();
        has_default(&field.ty).then(|| name + "Default::default()")
    };
    let values = fields.iter().map(value).collect::<Option<Vec<_>>>()?.join(", ");
    Some(match fields {
        Fields::Unit => String::new(),
        Fields::Unnamed(_) => format!("({values})"),
        Fields::Named(_) => format!(" {{ {values} }}"),
    })
}

pub fn has_default(ty: &Type) -> bool {
    let known =
        "String str PathBuf Vec Option () bool char f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";
    crate::text::is_one_of(&type_name(ty), known)
}
