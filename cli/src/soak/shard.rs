//! Divides the seeds among machines.

use crate::options::parse_seed;
use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Shard {
    /// From 1 to `count`.
    pub(super) index: u32,
    pub(super) count: u32,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let (index, count) = numbers.context("expected two numbers, such as 2/4")?;
        ensure!((1..=count).contains(&index), "the first number must be from 1 to the second");
        Ok(Self { index, count })
    }
}

/// Every `count`th seed from `first + index - 1` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Seeds {
    pub(super) first: u64,
    pub(super) shard: Shard,
}

impl Seeds {
    /// From the options. Shards must agree on the first seed, so theirs is never random.
    pub(super) fn choose(first: Option<u64>, shard: Option<Shard>) -> Result<Self> {
        // A blank variable counts as unset, as it does for the library.
        let variable = std::env::var_os("THREADCHECK_SEED").unwrap_or_default();
        let first = match (first, variable.to_string_lossy().trim()) {
            (Some(first), _) => first,
            (None, "") if shard.is_some() => 0,
            (None, "") => RandomState::new().hash_one(()) >> 16,
            (None, text) => {
                parse_seed(text).with_context(|| format!("THREADCHECK_SEED is {text:?}"))?
            }
        };
        Ok(Self { first, shard: shard.unwrap_or(Shard { index: 1, count: 1 }) })
    }

    /// The seed of a test's run number `round`, whatever the number of jobs or the speed of the machine.
    pub(super) fn of_round(self, round: u64) -> u64 {
        let Shard { index, count } = self.shard;
        self.first.wrapping_add(round * u64::from(count) + u64::from(index - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_out_every_seed_once() {
        let shards =
            ["1/3", "2/3", "3/3"].map(|text| Seeds { first: 10, shard: text.parse().unwrap() });
        let mut seeds: Vec<_> =
            shards.iter().flat_map(|shard| (0..4).map(|round| shard.of_round(round))).collect();
        seeds.sort();
        assert_eq!(seeds, Vec::from_iter(10..22));
    }

    #[test]
    fn a_shard_outside_its_range_is_refused() {
        for text in ["0/2", "3/2", "1/0", "2", "-1/2", "a/b", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
