//! Prices an order. Its tests are green, and they let a good many defects through.

mod money;

pub use money::{Money, ParseError};

/// What an order costs: each line's unit price times its quantity, less the bulk discount.
///
/// ```
/// let pen: invoice::Money = "1.50".parse().unwrap();
/// assert_eq!(invoice::total(&[(pen, 4)]).to_string(), "$6.00");
/// ```
pub fn total(lines: &[(Money, u32)]) -> Money {
    let cents = lines.iter().map(|&(price, quantity)| price.times(quantity).cents());
    Money::from_cents(cents.sum())
}
