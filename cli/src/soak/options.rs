//! The command line of a soak.

use super::shard::Shard;
use crate::{options, quantity};
use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

/// Search for a long time, in several processes
#[derive(clap::Args)]
pub(crate) struct SoakOptions {
    /// How long to search, such as 90s, 10m or 2h
    #[arg(long, default_value = "1m", value_parser = quantity::search_time)]
    pub(super) time: Duration,
    /// How many tests run at once [default: the number of cores]
    #[arg(long, short, default_value_t = options::cores(), hide_default_value = true)]
    pub(super) jobs: NonZeroUsize,
    /// Take the Ith of N disjoint sets of seeds, counting from 1
    #[arg(long, value_name = "I/N")]
    pub(super) shard: Option<Shard>,
    /// The first seed [default: THREADCHECK_SEED, or 0 with --shard, or else random]
    #[arg(long, value_parser = options::parse_seed)]
    pub(super) seed: Option<u64>,
    /// End early, once each test has had this many seeds
    #[arg(long, value_name = "N")]
    pub(super) seeds: Option<NonZeroU64>,
    /// How long one search runs with one seed [default: a quarter of a test's share, at most 30s]
    #[arg(long, value_name = "TIME", value_parser = quantity::search_time)]
    pub(super) slice: Option<Duration>,
    /// Also explore the tests that make no search of their own [default: only if no test program uses threadcheck]
    #[arg(long)]
    pub(super) explore: bool,
    /// Where to write the summary as JSON [default: in target/threadcheck/soak]
    #[arg(long, value_name = "FILE")]
    pub(super) summary: Option<PathBuf>,
    /// The arguments of `cargo test` that choose the tests, such as `--release -p queue push -- --skip slow`
    #[arg(value_name = "CARGO_TEST_ARGUMENTS")]
    pub(super) cargo: Vec<OsString>,
}
