use std::fmt;
use std::str::FromStr;

/// An amount of US dollars, exact to the cent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(u64);

#[derive(Debug, PartialEq, Eq)]
pub enum ParseError {
    Empty,
    /// The character that is not a digit.
    NotADigit(char),
    /// More than two digits after the point.
    TooPrecise,
    /// More cents than a `u64` holds.
    TooLarge,
}

impl Money {
    pub fn from_cents(cents: u64) -> Self {
        Money(cents)
    }

    pub fn cents(self) -> u64 {
        self.0
    }

    /// The price of `quantity` items: 5% off from 10 items, 12% off from 100.
    /// The discount is rounded down to a cent.
    pub fn times(self, quantity: u32) -> Money {
        let percent_off = if quantity >= 100 {
            12
        } else if quantity >= 10 {
            5
        } else {
            0
        };
        let full = self.0 * u64::from(quantity);
        Money(full - full * percent_off / 100)
    }

    /// Splits the amount into equal shares that add up to it. The first shares get the odd cents.
    pub fn split(self, shares: u64) -> Vec<Money> {
        if shares == 0 {
            return Vec::new();
        }
        let (each, odd) = (self.0 / shares, self.0 % shares);
        (0..shares).map(|share| Money(each + u64::from(share < odd))).collect()
    }
}

/// Reads `12`, `12.5`, `$12.50` or `1,200.00`. Bad input gives an error.
impl FromStr for Money {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        let text = text.strip_prefix('$').unwrap_or(text);
        let (dollars, cents) = text.split_once('.').unwrap_or((text, ""));
        if dollars.is_empty() && cents.is_empty() {
            return Err(ParseError::Empty);
        }
        let cents = match cents.len() {
            0 | 2 => number(cents)?,
            1 => number(cents)? * 10,
            _ => return Err(ParseError::TooPrecise),
        };
        let whole = number(dollars)?.checked_mul(100).ok_or(ParseError::TooLarge)?;
        Ok(Money(whole + cents))
    }
}

fn number(digits: &str) -> Result<u64, ParseError> {
    let mut value: u64 = 0;
    for c in digits.chars().filter(|&c| c != ',') {
        let digit = c.to_digit(10).ok_or(ParseError::NotADigit(c))?;
        value = value
            .checked_mul(10)
            .and_then(|value| value.checked_add(u64::from(digit)))
            .ok_or(ParseError::TooLarge)?;
    }
    Ok(value)
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}.{:02}", self.0 / 100, self.0 % 100)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_dollars_and_cents() {
        assert_eq!("12.50".parse(), Ok(Money(1250)));
        assert!("twelve".parse::<Money>().is_err());
    }

    #[test]
    fn bulk_orders_are_cheaper() {
        assert!(Money(200).times(50) < Money(200 * 50));
    }

    #[test]
    fn splits_evenly() {
        assert_eq!(Money(900).split(3), [Money(300); 3]);
    }
}
