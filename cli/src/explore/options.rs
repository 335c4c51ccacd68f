//! The command line of `explore`.

use crate::cargo::CargoArguments;
use crate::{options, quantity};
use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

/// Run the tests that a crate already has under many schedules
#[derive(clap::Args)]
pub(crate) struct ExploreOptions {
    /// How long to search each test, such as 500ms or 1m; time that one does not need goes to others [default: 2s]
    #[arg(long, value_parser = quantity::search_time)]
    pub(super) time: Option<Duration>,
    /// Run each test under this many schedules
    #[arg(long, value_name = "N")]
    pub(super) schedules: Option<NonZeroU64>,
    /// Fix the schedules [default: THREADCHECK_SEED, or else random]
    #[arg(long, value_parser = options::parse_seed)]
    pub(super) seed: Option<u64>,
    /// How many tests run at once [default: the number of cores]
    #[arg(long, short, default_value_t = options::cores(), hide_default_value = true)]
    pub(super) jobs: NonZeroUsize,
    /// Never let atomics see stale values, also look for data races, or have both always [default: THREADCHECK_MEMORY, or else stale values now and then]
    #[arg(long, value_parser = ["sequential", "races", "weak"], ignore_case = true)]
    pub(super) memory: Option<String>,
    /// Whether a timer fires only when nothing can run, or at any point
    #[arg(long, value_parser = ["idle", "anytime"], default_value = "idle")]
    pub(super) timeouts: String,
    /// Count a test as failed that fails only if the tasks of a single-threaded runtime are reordered
    #[arg(long)]
    pub(super) strict: bool,
    /// Run the execution that a report's token names
    #[arg(long, value_name = "TOKEN")]
    pub(super) replay: Option<String>,
    /// The arguments of `cargo test` that choose the tests, such as `--release -p queue push -- --skip slow`
    #[arg(value_name = "CARGO_TEST_ARGUMENTS")]
    pub(super) cargo: Vec<OsString>,
}

impl ExploreOptions {
    /// The options that a replay must share with the search, as words for a shell.
    pub(super) fn shared_with_replay(&self, cargo: &CargoArguments) -> Vec<String> {
        let memory = self.memory.clone().or(std::env::var("THREADCHECK_MEMORY").ok());
        let ours = [
            memory.filter(|it| !it.trim().is_empty()).map(|it| format!("--memory={}", it.trim())),
            (self.timeouts == "anytime").then(|| "--timeouts=anytime".to_owned()),
            self.strict.then(|| "--strict".to_owned()),
        ];
        ours.into_iter().flatten().chain(cargo.options()).collect()
    }
}
