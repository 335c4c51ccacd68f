//! What a user can set about a search.

mod engine;
pub(crate) mod environment;
pub(crate) mod memory;
mod methods;

pub use engine::{Engine, Method};

use std::path::PathBuf;
use std::time::Duration;
use threadcheck_runtime::{CATCHES_CALLS, Exemption, Memory, Plan, RandomStrategy, Timeouts};

/// The settings of one search. `None` stands for the default, which the environment may replace.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "each is documented at the method that sets it")]
pub struct Settings {
    pub seed: Option<u64>,
    pub scenarios: Option<u64>,
    pub schedules: Option<u64>,
    pub time: Option<Duration>,
    pub timeout: Option<Duration>,
    pub shrink_time: Option<Duration>,
    pub engine: Option<Engine>,
    pub(crate) scheduler: RandomStrategy,
    pub preemptions: Option<u32>,
    pub allocation_rate: Option<f64>,
    pub memory: Option<Memory>,
    /// The assignment to `THREADCHECK_MEMORY`, if that chose the mode. A replay needs it too.
    pub(crate) memory_variable: Option<String>,
    pub(crate) exemptions: Vec<Exemption>,
    pub allow_leaks: bool,
    pub timeouts: Timeouts,
    pub allow_caught_panics: bool,
    pub reorder_tasks: bool,
    pub replay: Option<String>,
    pub isolate: Option<bool>,
    pub memory_limit: Option<u64>,
    pub fresh_process: bool,
    pub keep_going: bool,
    /// Whether the search begins with the plainest schedule, and ends once it has nothing more to show.
    pub(crate) is_adaptive: bool,
    /// Whether the user writes settings in `#[threadcheck::test(…)]`, and has no builder.
    pub(crate) is_from_attribute: bool,
    pub(crate) whole_test: Option<WholeTestSettings>,
}

/// What only `cargo threadcheck explore` sets.
#[derive(Clone, Debug)]
pub(crate) struct WholeTestSettings {
    /// Whether a failure counts that needs tasks to be reordered.
    pub is_strict: bool,
    /// The folder of the lock that the tests of a suite share.
    pub lock: Option<PathBuf>,
    /// What follows the token in the command that replays a failure.
    pub replay_arguments: String,
}

impl Settings {
    /// For a test that was written to pass under `cargo test`.
    pub(crate) fn for_ordinary_test() -> Self {
        Self {
            engine: CATCHES_CALLS.then_some(Engine::Scheduled),
            timeouts: Timeouts::WhenIdle,
            allow_caught_panics: true,
            reorder_tasks: true,
            fresh_process: CATCHES_CALLS,
            is_adaptive: CATCHES_CALLS,
            ..Self::default()
        }
    }

    /// Where the phases begin that are costly and seldom find anything. They would slow the search for
    /// most bugs, so they come late, but within any budget of 100 cases or more.
    pub fn first_late_case(&self) -> u64 {
        self.scenarios.map_or(u64::MAX, |cases| cases.saturating_sub(10)).clamp(90, 1_000)
    }

    /// What holds for every execution, a specification's too.
    pub fn plan(&self) -> Plan<'static> {
        let (timeouts, allows_caught_panics) = (self.timeouts, self.allow_caught_panics);
        Plan {
            timeouts,
            allows_caught_panics,
            reorders_tasks: self.reorder_tasks,
            ..Plan::default()
        }
    }

    /// Panics if a parameter is out of range.
    #[track_caller]
    pub fn set_scheduler(&mut self, scheduler: RandomStrategy) {
        match scheduler {
            RandomStrategy::RandomWalk { switch_rate } => assert!(
                (0.0..=1.0).contains(&switch_rate),
                "threadcheck: `switch_rate` must be from 0 to 1, not {switch_rate}"
            ),
            RandomStrategy::Pct { depth: 0 } => panic!("threadcheck: `depth` must be at least 1"),
            _ => {}
        }
        self.scheduler = scheduler;
    }

    /// The seed, which every search has by the time that it asks for cases.
    pub fn seed(&self) -> u64 {
        self.seed.expect("the driver has picked a seed")
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(10))
    }

    /// The engine's method, if it lists cases and schedules instead of drawing them.
    pub fn systematic(&self) -> Option<Method> {
        match self.engine? {
            Engine::Auto | Engine::Scheduled | Engine::Stress => None,
            Engine::Exhaustive => Some(Method::Exhaustive),
            #[cfg(feature = "loom")]
            Engine::Loom => Some(Method::Loom),
        }
    }

    /// Loom prunes far less than the exhaustive engine, and gets nowhere without a bound.
    pub(crate) fn preemption_bound(&self) -> Option<u32> {
        self.preemptions.or((self.systematic() == Some(Method::Loom)).then_some(3))
    }
}
