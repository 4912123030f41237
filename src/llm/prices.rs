//! What tokens cost. A model that is not listed has no price, never a price of 0.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Usage;

pub const BUILT_IN: &str = include_str!("prices.toml");
/// What Anthropic charges for a token that it caches for an hour, as a multiple of the input rate.
const HOUR_LONG_WRITE: f64 = 2.0;

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    long: Option<Surcharge>,
}

/// Factors for the whole of a request whose prompt has more tokens than `above`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Surcharge {
    above: u64,
    input: f64,
    output: f64,
}

#[derive(Debug, Default, Deserialize)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    /// Adds the prices in a TOML file, over those already here.
    pub fn read(&mut self, text: &str) -> anyhow::Result<()> {
        for (model, price) in toml::from_str::<Prices>(text)?.0 {
            let factors = price.long.map_or([1.0; 2], |long| [long.input, long.output]);
            let rates = [price.input, price.output]
                .into_iter()
                .chain(price.cache_read)
                .chain(price.cache_write)
                .chain(factors);
            anyhow::ensure!(
                rates.into_iter().all(|rate| rate.is_finite() && rate >= 0.0),
                "a price of `{model}` is negative or no number"
            );
            self.0.insert(model, price);
        }
        Ok(())
    }

    /// A dated id such as `claude-haiku-4-5-20251001` or `gpt-5.5-2026-04-23` has the price of its model.
    pub fn of(&self, model: &str) -> Option<Price> {
        static DATE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"-\d{4}-?\d\d-?\d\d$").expect("a fixed pattern"));
        self.0.get(model).or_else(|| self.0.get(&*DATE.replace(model, ""))).copied()
    }
}

impl Price {
    pub fn times(self, factor: f64) -> Self {
        Self {
            input: self.input * factor,
            output: self.output * factor,
            cache_read: self.cache_read.map(|rate| rate * factor),
            cache_write: self.cache_write.map(|rate| rate * factor),
            long: self.long,
        }
    }

    pub fn cost(&self, usage: &Usage) -> f64 {
        let rate = |cached: Option<f64>| cached.unwrap_or(self.input);
        let input = usage.input as f64 * self.input
            + usage.cache_read as f64 * rate(self.cache_read)
            + usage.cache_write.saturating_sub(usage.cache_write_1h) as f64 * rate(self.cache_write)
            + usage.cache_write_1h as f64 * self.input * HOUR_LONG_WRITE;
        let (on_input, on_output) = self.factors(usage.whole_input());
        (input * on_input + usage.output as f64 * self.output * on_output) / 1e6
    }

    /// The most that a request can cost, however the server caches it.
    pub fn ceiling(&self, input: u64, output: u64) -> f64 {
        let none = Usage { output, ..Usage::default() };
        let ways = [
            Usage { input, ..none },
            Usage { cache_write: input, ..none },
            Usage { cache_read: input, ..none },
        ];
        ways.iter().map(|usage| self.cost(usage)).fold(0.0, f64::max)
    }

    /// The most output tokens that keep [`Price::ceiling`] within `money`.
    pub fn affordable_output(&self, input: u64, money: f64) -> u64 {
        let left = money - self.ceiling(input, 0);
        let each = self.output * self.factors(input).1 / 1e6;
        match (left < 0.0, each > 0.0) {
            (true, _) => 0,
            (false, true) => (left / each) as u64,
            (false, false) => u64::MAX,
        }
    }

    fn factors(&self, input: u64) -> (f64, f64) {
        self.long.filter(|long| input > long.above).map_or((1.0, 1.0), |long| (long.input, long.output))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn price(model: &str) -> Option<Price> {
        let mut prices = Prices::default();
        prices.read(BUILT_IN).unwrap();
        prices.of(model)
    }

    #[test]
    fn each_kind_of_token_has_its_own_rate() {
        let (input, cache_read, cache_write, output) = (1_000_000, 2_000_000, 4_000_000, 8_000_000);
        let usage = Usage { input, cache_read, cache_write, cache_write_1h: 0, output };
        let haiku = price("claude-haiku-4-5-20251001").unwrap();
        assert_eq!(haiku.cost(&usage), 1.0 + 0.2 + 5.0 + 40.0);
        assert_eq!(haiku.cost(&Usage { cache_write_1h: 2_000_000, ..usage }), 1.0 + 0.2 + 2.5 + 4.0 + 40.0);
        assert_eq!(haiku.times(2.0).cost(&usage), 2.0 * haiku.cost(&usage));
    }

    #[test]
    fn a_long_prompt_raises_the_whole_request() {
        let cost =
            |input| price("gpt-6.2-sol").unwrap().cost(&Usage { input, output: 100_000, ..Usage::default() });
        assert_eq!((cost(250_000), cost(500_000)), (1.5, 3.5));
    }

    #[test]
    fn what_is_affordable_stays_within_the_money() {
        let price = price("claude-sonnet-5").unwrap();
        let output = price.affordable_output(10_000, 0.1);
        assert!(price.ceiling(10_000, output) <= 0.1 && price.ceiling(10_000, output + 2) > 0.1);
        assert_eq!(price.affordable_output(10_000, 0.02), 0);
    }

    #[test]
    fn an_unlisted_model_has_no_price() {
        assert!(price("claude-sonnet-5-9").is_none() && price("gpt-5.5-2026-04-23").is_some());
    }
}
