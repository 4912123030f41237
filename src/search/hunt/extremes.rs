//! Puts huge numbers into texts that sit at a limit of the code. An overflow often needs both at once, which
//! random changes seldom bring together, so these are tried one by one.

use std::collections::BTreeSet;
use std::ops::Range;

use super::scalars::tokens;

/// The most that the usual types hold.
pub const LARGEST: [u64; 3] = [u64::MAX, i64::MAX as u64, u32::MAX as u64];
const LONGEST_UNIT: usize = 8;
const MAX_UNITS: usize = 60;

/// What follows the number in those texts that are a quantity: `kg` for `12kg`. The shortest come first.
pub fn units(texts: &[Vec<u8>]) -> Vec<&[u8]> {
    let units = texts.iter().filter_map(|text| match &numbers(text)[..] {
        [number] if number.start == 0 => Some(&text[number.end..]),
        _ => None,
    });
    let short = units.filter(|unit| (1..=LONGEST_UNIT).contains(&unit.len()));
    let by_length: BTreeSet<_> = short.map(|unit| (unit.len(), unit)).collect();
    by_length.into_iter().map(|(_, unit)| unit).take(MAX_UNITS).collect()
}

/// The text with `largest` for each of its numbers, and after `largest` of each unit. None if it has no number.
pub fn of(text: &[u8], largest: u64, units: &[&[u8]]) -> Vec<Vec<u8>> {
    let (numbers, largest) = (numbers(text), largest.to_string().into_bytes());
    if numbers.is_empty() {
        return Vec::new();
    }
    let replaced =
        numbers.iter().map(|number| [&text[..number.start], &largest, &text[number.end..]].concat());
    replaced.chain(units.iter().map(|unit| [&largest, *unit, b" ", text].concat())).collect()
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
            let texts = of(text.as_bytes(), 255, &units(&texts));
            Vec::from_iter(texts.into_iter().map(|text| String::from_utf8(text).unwrap()))
        };
        assert_eq!(tried("1kg 1000g"), ["255kg 1000g", "1kg 255g", "255kg 1kg 1000g", "255 tons 1kg 1000g"]);
        assert!(tried("none").is_empty());
    }
}
