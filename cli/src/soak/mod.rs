//! `cargo threadcheck soak`: runs a suite's searches again and again, with new seeds, in several processes.
//!
//! The unit of work is a slice: one test, in a process of its own, with one seed and a time budget. Since every slice
//! starts afresh, what the code under test leaks cannot pile up.

mod campaign;
mod journal;
pub(crate) mod merge;
mod progress;
mod rota;
mod shard;
mod slice;
mod suite;
mod summary;
mod table;

use crate::cargo::arguments::{self, OptionsEnd};
use crate::cargo::build::InstrumentedBuild;
use crate::quantity;
use anyhow::{Error, Result, ensure};
use campaign::Campaign;
use shard::{Seeds, Shard};
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

const LONGEST_TIME: Duration = Duration::from_secs(366 * 24 * 3600);

/// Search for a long time, in several processes
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How long to search, such as 90s, 10m or 2h
    #[arg(long, default_value = "1m", value_parser = parse_time)]
    time: Duration,
    /// How many tests run at once [default: the number of cores]
    #[arg(long, short)]
    jobs: Option<NonZeroUsize>,
    /// Take the Ith of N disjoint sets of seeds, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The first seed [default: THREADCHECK_SEED, or 0 with --shard, or else random]
    #[arg(long, value_parser = shard::parse_seed)]
    seed: Option<u64>,
    /// End early, once each test has had this many seeds
    #[arg(long, value_name = "N")]
    seeds: Option<NonZeroU64>,
    /// How long one search runs with one seed [default: a quarter of a test's share, at most 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    slice: Option<Duration>,
    /// Where to write the summary as JSON [default: in target/threadcheck/soak]
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// The arguments of `cargo test` that choose the tests, such as `--release -p queue push -- --skip slow`
    #[arg(value_name = "CARGO_TEST_ARGUMENTS")]
    cargo: Vec<OsString>,
}

const OWN_OPTIONS: &[&str] =
    &["--time", "--jobs", "-j", "--shard", "--seed", "--seeds", "--slice", "--summary"];

/// Moves our own options to the front, so that they may stand anywhere before `--`, and fences off cargo's.
pub(crate) fn sort_words(words: &[OsString]) -> Vec<OsString> {
    let (mut ours, mut cargos) = (Vec::new(), Vec::new());
    let mut words = words.iter().cloned().peekable();
    while let Some(word) = words.next_if(|word| word != "--") {
        let text = word.to_str().unwrap_or_default();
        let has_joined_value =
            text.split_once('=').is_some_and(|(name, _)| OWN_OPTIONS.contains(&name));
        if OWN_OPTIONS.contains(&text) {
            ours.extend([word].into_iter().chain(words.next()));
        } else if has_joined_value || text.starts_with("-j") || matches!(text, "-h" | "--help") {
            ours.push(word);
        } else {
            cargos.push(word);
        }
    }
    ours.into_iter().chain(["--".into()]).chain(cargos).chain(words).collect()
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let cargo = arguments::Arguments::parse(&arguments.cargo, OptionsEnd::AtDashes)?;
    let first_seed =
        arguments.seed.map_or_else(shard::seed_in_environment, |seed| Ok(Some(seed)))?;
    let build = InstrumentedBuild::prepare(&cargo)?;
    let folder = build.target_dir.join("soak");
    let summary_file = arguments.summary.unwrap_or_else(|| match arguments.shard {
        Some(Shard { index, count }) => folder.join(format!("summary-{index}-of-{count}.json")),
        None => folder.join("summary.json"),
    });
    summary::check_writable(&summary_file)?;
    let tests = suite::build(&build, &cargo)?;

    let jobs =
        arguments.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let default_seed =
        if arguments.shard.is_some() { 0 } else { RandomState::new().hash_one(()) >> 16 };
    let seeds = Seeds {
        first: first_seed.unwrap_or(default_seed),
        shard: arguments.shard.unwrap_or_default(),
    };
    let rounds = arguments.seeds.map_or(u64::MAX, u64::from);
    let campaign = Campaign {
        tests: &tests,
        seeds,
        rounds,
        jobs,
        time: arguments.time,
        slice: arguments.slice,
    };
    let summary = campaign.run(&build.target_dir)?;

    print!("{summary}");
    summary.write(&summary_file)?;
    println!("summary: {}", summary_file.display());
    summary.exit_code()
}

fn parse_time(text: &str) -> Result<Duration> {
    let time = quantity::time(text).map_err(Error::msg)?;
    ensure!(time <= LONGEST_TIME, "the time must be at most a year");
    Ok(time)
}
