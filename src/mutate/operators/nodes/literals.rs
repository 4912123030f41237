//! The near misses of a literal.

use syn::Lit;

pub fn replacements(literal: &Lit) -> Vec<String> {
    match literal {
        Lit::Bool(value) => vec![(!value.value).to_string()],
        Lit::Int(_) => [1, -1].into_iter().filter_map(|step| neighbour(literal, step)).collect(),
        Lit::Char(_) | Lit::Byte(_) => neighbour(literal, 1).into_iter().collect(),
        Lit::Float(float) => {
            let other = float.base10_parse().map(|value: f64| if value == 0.0 { 1.0 } else { value * 2.0 });
            other
                .into_iter()
                .filter(|other| other.is_finite())
                .map(|other| format!("{other:?}{}", float.suffix()))
                .collect()
        }
        Lit::Str(text) => vec![if text.value().is_empty() { "\"xyzzy\"" } else { "\"\"" }.to_owned()],
        // The length is part of the type, so it stays.
        Lit::ByteStr(bytes) => match bytes.value().as_slice() {
            [first, rest @ ..] => {
                vec![format!("b\"{}{}\"", if *first == b'X' { 'Y' } else { 'X' }, rest.escape_ascii())]
            }
            [] => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// The integer, character or byte `step` away, spelled like the original.
pub fn neighbour(literal: &Lit, step: i8) -> Option<String> {
    match literal {
        Lit::Int(int) if int.suffix().starts_with('f') => None,
        Lit::Int(int) => {
            let value = int.base10_parse::<u128>().ok()?.checked_add_signed(step.into())?;
            let spelled = int.to_string();
            let digits = match spelled.get(..2) {
                Some("0x") => format!("{value:#x}"),
                Some("0o") => format!("{value:#o}"),
                Some("0b") => format!("{value:#b}"),
                _ if spelled.trim_end_matches(int.suffix()).trim_end_matches('_').contains('_') => {
                    grouped(value)
                }
                _ => value.to_string(),
            };
            Some(digits + int.suffix())
        }
        Lit::Char(letter) => char::from_u32(u32::from(letter.value()).checked_add_signed(step.into())?)
            .map(|other| format!("{other:?}")),
        Lit::Byte(byte) => Some(format!("b'{}'", byte.value().checked_add_signed(step)?.escape_ascii())),
        _ => None,
    }
}

fn grouped(value: u128) -> String {
    match value / 1000 {
        0 => value.to_string(),
        thousands => format!("{}_{:03}", grouped(thousands), value % 1000),
    }
}
