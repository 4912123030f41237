//! Writes numbers as the module does: `0o120000` where it has no `40_960`.

use std::collections::BTreeMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Lit, LitInt};

use crate::project::Source;
use crate::project::source::leaves;
use crate::text;

/// A smaller number is as likely to be a count or an index that happens to be the same.
const SMALLEST: u128 = 16;

pub fn as_in(module: &Source, code: &str) -> String {
    let mut written = BTreeMap::new();
    for (value, number) in module.production_items().flat_map(|item| numbers(item.to_token_stream())) {
        let digits = number.to_string().trim_end_matches(number.suffix()).trim_end_matches('_').to_owned();
        let known = written.entry(value).or_insert(Some(digits.clone()));
        // One use in decimal leaves it in doubt.
        known.take_if(|_| !digits.starts_with('0'));
    }
    let edits = numbers(code.parse().unwrap_or_default()).filter_map(|(value, number)| {
        let suffix = if number.suffix().is_empty() { String::new() } else { format!("_{}", number.suffix()) };
        // A test of a limit also has the numbers on either side of it.
        let (known, model) = [value, value - 1, value.saturating_add(1)]
            .into_iter()
            .find_map(|near| Some((near, written.get(&near)?.as_ref())))?;
        let digits = match model?.get(..2)? {
            _ if known == value => model?.clone(),
            "0x" => format!("{value:#x}"),
            "0o" => format!("{value:#o}"),
            _ => return None,
        };
        Some((number.span().byte_range(), digits + &suffix))
    });
    text::splice(code, edits)
}

fn numbers(code: TokenStream) -> impl Iterator<Item = (u128, LitInt)> {
    leaves(code).into_iter().filter_map(|token| match token {
        TokenTree::Literal(literal) if let Lit::Int(number) = Lit::new(literal.clone()) => {
            Some((number.base10_parse().ok().filter(|value| *value >= SMALLEST)?, number))
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_takes_the_one_notation_that_the_module_has_for_it() {
        let module = "const LINK: u32 = 0o120000; fn f() -> [u32; 5] { [0xff_u32, 0x40, 64, 0x02, 1000] }";
        assert_eq!(
            as_in(
                &Source::parse("", module.to_owned()).unwrap(),
                "g(40_960, 40_961, 255_u8, 64, 2, 1000, 17, \"255\")"
            ),
            "g(0o120000, 0o120001, 0xff_u8, 64, 2, 1000, 17, \"255\")"
        );
    }
}
