//! Writes what a value of an enum matches, for where it cannot be compared.

use crate::search::api::items::data::{self, Shape};
use crate::search::api::items::index::Index;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::code::{integer, unmarked};
use crate::search::shown::Shown;

const MAX_TEXT: usize = 80;

/// A pattern for `matches!`, with a guard for the strings and lengths in it.
pub fn of(index: &Index, ty: &Ty, text: &str) -> Option<String> {
    if let Some(shapes) = without_debug(index, ty) {
        return shapes.iter().find(|shape| shape.name == text).map(Shape::pattern);
    }
    let mut guards = Vec::new();
    let pattern = variant(index, ty, &Shown::parse(text)?, &mut guards)?;
    Some(if guards.is_empty() { pattern } else { format!("{pattern} if {}", guards.join(" && ")) })
}

/// For an enum that does not derive `Debug`: the drivers' code for the name of the variant that `value` is.
pub fn name_of_variant(index: &Index, ty: &Ty, value: &str) -> Option<String> {
    let arm = |shape: &Shape| format!("{} => {:?}, ", shape.pattern(), shape.name);
    Some(format!(
        "match {value} {{ {}_ => \"~\" }}",
        String::from_iter(without_debug(index, ty)?.iter().map(arm))
    ))
}

fn without_debug(index: &Index, ty: &Ty) -> Option<Vec<Shape>> {
    let Ty::Own(def, args) = ty else { return None };
    (!data::derives(index, *def, "Debug")).then(|| Shape::all_of(index, *def, args))
}

fn variant(index: &Index, ty: &Ty, shown: &Shown, guards: &mut Vec<String>) -> Option<String> {
    let Ty::Own(def, args) = ty else { return None };
    let is_open_enum = matches!(index.defs[*def].item, syn::Item::Enum(_))
        && index.exposure(*def).is_some()
        && data::derives(index, *def, "Debug");
    let shapes = Shape::all_of(index, *def, args);
    let shape = shapes.iter().find(|shape| is_open_enum && shape.name == shown.name())?;
    let parts: Vec<_> = shape
        .fields
        .iter()
        .zip(shown.values())
        .map(|(field, value)| part(index, &field.ty, value, guards))
        .collect();
    Some(if parts.iter().all(|part| part == "_") { shape.pattern() } else { shape.literal(&parts) })
}

fn part(index: &Index, ty: &Ty, shown: &Shown, guards: &mut Vec<String>) -> String {
    let mut bind = |name: &str, test: String| {
        let name = if guards.is_empty() { name.to_owned() } else { format!("{name}_{}", guards.len() + 1) };
        guards.push(format!("{name}{test}"));
        Some(name)
    };
    let known = match (ty, shown) {
        (Ty::Bool, Shown::Word(word)) | (Ty::Char, Shown::Quoted(word)) => Some(unmarked(word)),
        (Ty::Int(int), Shown::Word(word)) => {
            let is_portable = |value: &i128| !int.name.ends_with("size") || i32::try_from(*value).is_ok();
            word.parse().ok().filter(is_portable).map(|value| integer(value, int.name))
        }
        (_, Shown::Quoted(text)) if text.len() > MAX_TEXT => None,
        (Ty::Ref(to), Shown::Quoted(text)) if **to == Ty::Str => Some(unmarked(text)),
        (Ty::Std(Std::String | Std::Cow, _), Shown::Quoted(text)) => {
            bind("text", format!(" == {}", unmarked(text)))
        }
        (Ty::Foreign(..), Shown::Quoted(bytes)) if bytes.starts_with('b') => {
            bind("bytes", format!("[..] == *{bytes}"))
        }
        (Ty::Std(Std::Vec, _), Shown::List(_, items)) if items.is_empty() => {
            bind("items", ".is_empty()".to_owned())
        }
        (Ty::Std(Std::Vec, _), Shown::List(_, items)) => bind("items", format!(".len() == {}", items.len())),
        _ => variant(index, ty, shown, guards),
    };
    known.unwrap_or_else(|| "_".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::samples;

    #[test]
    fn a_pattern_holds_what_the_project_owns() {
        let code = "#[derive(Debug)] pub enum E { A, B(u8, String), C { cause: std::num::ParseIntError }, D(Vec<E>) }";
        let index = samples::index(code);
        for (text, pattern) in [
            ("A", "E::A"),
            (r#"B(3, "x")"#, r#"E::B(3, text) if text == "x""#),
            ("C { cause: ParseIntError { kind: Empty } }", "E::C { .. }"),
            ("D([A, A])", "E::D(items) if items.len() == 2"),
        ] {
            assert_eq!(
                crate::search::code::short(&of(&index, &samples::ty(&index, "E"), text).unwrap()),
                pattern
            );
        }
    }
}
