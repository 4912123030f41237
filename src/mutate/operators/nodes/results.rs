//! Values that a function could return without doing its work. Types are guessed from their names;
//! the compiler throws out the wrong guesses.

use syn::{GenericArgument, PathArguments, ReturnType, Type};

use crate::project::source::{Source, last_name};

const DEFAULT: &str = "Default::default()";

pub fn values(source: &Source, output: &ReturnType) -> Vec<String> {
    match output {
        ReturnType::Default => vec!["()".to_owned()],
        ReturnType::Type(_, ty) => of_type(source, ty),
    }
}

fn of_type(source: &Source, ty: &Type) -> Vec<String> {
    match ty {
        Type::Path(path) => of_path(source, &path.path),
        Type::Paren(inner) => of_type(source, &inner.elem),
        Type::Tuple(tuple) if tuple.elems.is_empty() => owned(&["()"]),
        Type::Tuple(tuple) if tuple.elems.len() > 1 => {
            let firsts: Option<Vec<_>> =
                tuple.elems.iter().map(|ty| of_type(source, ty).into_iter().next()).collect();
            firsts.map(|firsts| format!("({})", firsts.join(", "))).into_iter().collect()
        }
        Type::Reference(reference) if reference.mutability.is_none() => match &*reference.elem {
            Type::Slice(_) => owned(&["&[]"]),
            Type::Path(path) if path.path.is_ident("str") => owned(&["\"\"", "\"xyzzy\""]),
            _ => Vec::new(),
        },
        Type::Array(_) => owned(&[DEFAULT]),
        // `None.into_iter()` needs no path, so it works in every edition and without std.
        Type::ImplTrait(bounds) => match bounds.bounds.first() {
            Some(syn::TypeParamBound::Trait(bound)) if last_name(&bound.path).ends_with("Iterator") => {
                owned(&["None.into_iter()"])
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn of_path(source: &Source, path: &syn::Path) -> Vec<String> {
    let argument = match path.segments.last().map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(list)) => list.args.iter().find_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty),
            _ => None,
        }),
        _ => None,
    };
    let wrapped = |constructor: &str| -> Vec<String> {
        let inner = argument.map_or_else(|| owned(&[DEFAULT]), |ty| of_type(source, ty));
        inner.iter().map(|value| format!("{constructor}({value})")).collect()
    };
    match last_name(path).as_str() {
        "bool" => owned(&["true", "false"]),
        "u8" | "u16" | "u32" | "u64" | "u128" | "usize" => owned(&["0", "1"]),
        "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => owned(&["0", "1", "-1"]),
        "f32" | "f64" => owned(&["0.0", "1.0"]),
        "String" => owned(&["String::new()", "\"xyzzy\".into()"]),
        "Vec" => owned(&["Vec::new()"]),
        "Option" => [owned(&["None"]), wrapped("Some")].concat(),
        "Ordering" => {
            ["Less", "Equal", "Greater"].map(|variant| format!("{}::{variant}", source.of(path))).to_vec()
        }
        name if name.ends_with("Result") => wrapped("Ok"),
        _ => owned(&[DEFAULT]),
    }
}

fn owned(values: &[&str]) -> Vec<String> {
    values.iter().map(|&value| value.to_owned()).collect()
}
