//! One of several runs that divide the mutants among them.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// From 0.
    pub index: u32,
    pub count: u32,
}

impl Shard {
    /// Its share of so many mutants. Neighbours stay together, so that a shard builds few modules and a
    /// model is asked about a function once.
    pub fn share(self, mutants: usize) -> Range<usize> {
        let start = |index: u32| (mutants * index as usize).div_ceil(self.count as usize);
        start(self.index)..start(self.index + 1)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        (text.split_once('/').and_then(parse).filter(|shard| shard.index < shard.count))
            .ok_or("give K/N, where K counts from 0: three shards are 0/3, 1/3 and 2/3")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_even_and_hold_each_mutant_once() {
        for (mutants, count) in (0..40).flat_map(|mutants| (1..12).map(move |count| (mutants, count))) {
            let shares: Vec<_> = (0..count).map(|index| Shard { index, count }.share(mutants)).collect();
            assert!(shares.iter().all(|share| share.len().abs_diff(shares[0].len()) <= 1), "{shares:?}");
            assert!(shares.into_iter().flatten().eq(0..mutants));
        }
    }
}
