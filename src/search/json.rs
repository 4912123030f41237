//! JSON values, which tests write with `json!`.

use super::api::types::ty::{Int, Ty};
use super::shown::Shown;

const OPENING: &str = "«serde_json::json»!(";

pub fn is_value(ty: &Ty) -> bool {
    matches!(ty, Ty::Foreign(foreign, _) if foreign.path.starts_with("serde_json::") && foreign.name() == "Value")
}

/// Each way to make a value, with the types of its holes.
pub fn makers(value: &Ty) -> Vec<(String, Vec<Ty>)> {
    let text = Ty::Str.borrowed();
    let numbers = ["i64", "u64"].into_iter().filter_map(Int::named).map(Ty::Int).chain([Ty::Float("f64")]);
    let scalars = numbers.chain([Ty::Bool, text.clone()]).map(|ty| ("‹0›", vec![ty]));
    let others = [
        ("null", Vec::new()),
        ("[]", Vec::new()),
        ("{}", Vec::new()),
        ("[‹0›]", vec![value.clone()]),
        ("[‹0›, ‹1›]", vec![value.clone(); 2]),
        ("{ ‹0›: ‹1› }", vec![text.clone(), value.clone()]),
        ("{ ‹0›: ‹1›, ‹2›: ‹3› }", vec![text.clone(), value.clone(), text, value.clone()]),
    ];
    scalars.chain(others).map(|(code, holes)| (format!("{OPENING}{code})"), holes)).collect()
}

pub fn is_made_by(code: &str) -> bool {
    code.starts_with(OPENING)
}

/// An argument as it stands inside `json!`.
pub fn nested(code: &str) -> &str {
    let is_small = |digits: &&str| digits.replace('_', "").parse::<i32>().is_ok();
    let number = code.strip_suffix("_i64").or(code.strip_suffix("_u64")).filter(is_small);
    number.or_else(|| code.strip_prefix(OPENING)?.strip_suffix(')')).unwrap_or(code)
}

/// The code for a value, from its `Debug` text.
pub fn written(shown: &Shown) -> Option<String> {
    Some(format!("{OPENING}{})", text(shown)?))
}

/// What stands inside `json!`.
pub fn text(shown: &Shown) -> Option<String> {
    let joined = |parts: Option<Vec<String>>| Some(parts?.join(", "));
    Some(match (shown, shown.values().as_slice()) {
        (Shown::Word("Null"), _) => "null".to_owned(),
        (Shown::Quoted(text), _) | (Shown::Tuple("String", _), [Shown::Quoted(text)]) => {
            super::code::unmarked(text)
        }
        (Shown::Tuple("Bool" | "Number", _), [Shown::Word(word)]) => match word.parse::<i128>() {
            Ok(wide) if i32::try_from(wide).is_err() => {
                format!("{word}_{}64", if wide < 0 { 'i' } else { 'u' })
            }
            _ => (*word).to_owned(),
        },
        (Shown::List("Array", items), _) => format!("[{}]", joined(items.iter().map(text).collect())?),
        (Shown::Fields("Object", fields), _) if fields.is_empty() => "{}".to_owned(),
        (Shown::Fields("Object", fields), _) => {
            let field = |(key, value): &(Shown, Shown)| Some(format!("{}: {}", text(key)?, text(value)?));
            format!("{{ {} }}", joined(fields.iter().map(field).collect())?)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_written_as_json() {
        let shown = r#"Object {"a": Array [Null, Number(4294967296), Number(1.5)], "b": Object {}, "c": String("x")}"#;
        assert_eq!(
            text(&Shown::parse(shown).unwrap()).unwrap(),
            r#"{ "a": [null, 4294967296_u64, 1.5], "b": {}, "c": "x" }"#
        );
    }

    #[test]
    fn a_value_inside_another_needs_no_macro_and_a_small_number_no_type() {
        let inner = format!("{OPENING}[1])");
        assert_eq!([&inner, "7_u64", "5_000_000_000_i64"].map(nested), ["[1]", "7", "5_000_000_000_i64"]);
    }
}
