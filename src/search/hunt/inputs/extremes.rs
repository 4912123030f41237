//! Puts huge numbers into texts that sit at a limit of the code. An overflow often needs both at once, which
//! random changes seldom bring together, so these are tried one by one.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::corpus;
use super::scalars::{LARGEST, tokens};
use crate::search::plan::Plan;
use crate::search::plan::makers::written;
use crate::search::plan::value::Case;

const LONGEST_UNIT: usize = 8;
const MAX_UNITS: usize = 60;

/// Every variant of every text in these inputs, with the largest number first. `known` are the package's texts.
pub fn cases(at_limits: &[&Case], known: &[Vec<u8>], plan: &Plan) -> Vec<Case> {
    let units = units(known);
    let mut cases = Vec::new();
    for largest in LARGEST {
        for case in at_limits {
            for (route, _, value) in case.nodes(plan) {
                let all = |text| [variants(text, largest, &units), decimals(text, largest)].concat();
                let texts = value.bytes().into_iter().flat_map(all);
                cases.extend(texts.filter_map(|text| Some(case.with(&route, value.with_bytes(text)?))));
            }
        }
    }
    let mut distinct = HashSet::new();
    cases.retain(|case| written::is_read(case, plan) && distinct.insert(corpus::digest(case)));
    cases
}

/// What follows the number in those texts that are a quantity: `kg` for `12kg`. The shortest come first.
fn units(texts: &[Vec<u8>]) -> Vec<&[u8]> {
    let units = texts.iter().filter_map(|text| match &numbers(text)[..] {
        [number] if number.start == 0 => Some(&text[number.end..]),
        _ => None,
    });
    let short = units.filter(|unit| (1..=LONGEST_UNIT).contains(&unit.len()));
    let by_length: BTreeSet<_> = short.map(|unit| (unit.len(), unit)).collect();
    by_length.into_iter().map(|(_, unit)| unit).take(MAX_UNITS).collect()
}

/// The text with `largest` for each of its numbers, and after `largest` of each unit. None if it has no number.
fn variants(text: &[u8], largest: u64, units: &[&[u8]]) -> Vec<Vec<u8>> {
    let (numbers, largest) = (numbers(text), largest.to_string().into_bytes());
    if numbers.is_empty() {
        return Vec::new();
    }
    let replaced =
        numbers.iter().map(|number| [&text[..number.start], &largest, &text[number.end..]].concat());
    replaced.chain(units.iter().map(|unit| [&largest, *unit, b" ", text].concat())).collect()
}

/// For code that reads a decimal as a count of cents or the like: the first count that does not fit, in the place of
/// the text's first number. None if it has no number.
fn decimals(text: &[u8], largest: u64) -> Vec<Vec<u8>> {
    let is_part = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let Some(digit) = text.iter().position(u8::is_ascii_digit) else { return Vec::new() };
    let start = text[..digit].iter().rposition(|byte| !is_part(byte)).map_or(0, |at| at + 1);
    let end = digit + text[digit..].iter().take_while(|byte| is_part(byte)).count();
    let count = (u128::from(largest) + 1).to_string().into_bytes();
    let with_point = |places: usize| {
        let (whole, fraction) = count.split_at(count.len().checked_sub(places)?);
        Some([&text[..start], whole, b".", fraction, &text[end..]].concat())
    };
    [2, 3].into_iter().filter_map(with_point).collect()
}

fn numbers(text: &[u8]) -> Vec<Range<usize>> {
    tokens(text).into_iter().filter(|token| text[token.start].is_ascii_digit()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_number_takes_each_numbers_place_and_comes_first_with_each_unit() {
        let texts = ["12 tons", "5kg", "7kg", "3", "v2", "1kg 2g", "2 apples and pears"].map(Vec::from);
        let tried = |text: &str| {
            let texts = variants(text.as_bytes(), 255, &units(&texts));
            Vec::from_iter(texts.into_iter().map(|text| String::from_utf8(text).unwrap()))
        };
        assert_eq!(tried("1kg 1000g"), ["255kg 1000g", "1kg 255g", "255kg 1kg 1000g", "255 tons 1kg 1000g"]);
        assert!(tried("none").is_empty());
    }

    #[test]
    fn a_decimal_is_one_more_than_fits() {
        assert_eq!(decimals(b"$.5 each", 65_535), [b"$655.36 each", b"$65.536 each"]);
        assert!(decimals(b"free.", 65_535).is_empty());
    }
}
