//! What a file declares that the crate's other files use.

use std::collections::BTreeMap;

use syn::{Fields, Item, Type};

use super::{Import, Source, attrs, identifiers, macros, type_arguments, type_name};

#[derive(Debug, Default)]
pub struct Declared {
    /// By their names.
    pub types: BTreeMap<String, Meaning>,
    /// Each path that a `use` at its top brings in.
    pub imports: Vec<Import>,
    /// The `macro_rules!` that write tests, by their names.
    pub test_macros: BTreeMap<String, Writes>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writes {
    OnlyTests,
    OtherFunctionsToo,
}

#[derive(Debug)]
pub enum Meaning {
    /// A struct or an enum. If a value of it can be written down with no data, this follows the name in that value.
    Data(Option<String>),
    /// The text of the type that it stands for. For a `Result`, that of the error.
    Alias(String),
}

impl Declared {
    pub fn of(source: &Source) -> Self {
        let mut declared = Self::default();
        for item in &source.syntax.items {
            match item {
                Item::Struct(data) => declared.add(&data.ident, Meaning::Data(plain(&data.fields))),
                Item::Enum(data) => {
                    let certain =
                        data.variants.iter().filter(|variant| attrs::cfgs(&variant.attrs).next().is_none());
                    let values = certain.filter_map(|variant| {
                        Some(format!("::{}{}", variant.ident, plain(&variant.fields)?))
                    });
                    declared.add(
                        &data.ident,
                        Meaning::Data(values.min_by_key(|value| value.matches("Default").count())),
                    );
                }
                Item::Type(alias) => {
                    let error = type_arguments(&alias.ty)
                        .get(1)
                        .copied()
                        .filter(|_| type_name(&alias.ty).ends_with("Result"));
                    let meant = error.unwrap_or(&alias.ty);
                    // `type Result<T, E = Error>`
                    let parameter =
                        alias.generics.type_params().find(|parameter| parameter.ident == type_name(meant));
                    let meant = parameter.and_then(|parameter| parameter.default.as_ref()).unwrap_or(meant);
                    declared.add(&alias.ident, Meaning::Alias(source.of(meant).to_owned()));
                }
                Item::Use(import) => declared.imports.extend(Import::all_in(import)),
                Item::Macro(rules) if attrs::holds_a_test(&rules.mac.tokens) => {
                    let rest = macros::rule_bodies(rules)
                        .map(|body| macros::without_tests(body, attrs::is_test_code));
                    let has_more =
                        identifiers(&proc_macro2::TokenStream::from_iter(rest)).any(|word| word == "fn");
                    let writes = if has_more { Writes::OtherFunctionsToo } else { Writes::OnlyTests };
                    declared.test_macros.extend(rules.ident.as_ref().map(|name| (name.to_string(), writes)))
                }
                _ => {}
            }
        }
        declared
    }

    fn add(&mut self, name: &syn::Ident, meaning: Meaning) {
        self.types.insert(name.to_string(), meaning);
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
