//! What a user can set about scenarios and how they are judged.

use super::{Count, Scenario};
use threadcheck_history::Consistency;

/// The most threads in a scenario.
pub const MAX_THREADS: usize = 8;

/// The most calls in the prefix, in one thread or in the postfix.
pub const MAX_CALLS: usize = 1_000;

/// `None` stands for the default.
#[derive(Default)]
#[allow(missing_docs, reason = "each is documented at the method that sets it")]
pub struct ScenarioSettings {
    pub threads: Option<Count>,
    pub ops_per_thread: Option<Count>,
    pub parallel_calls: Option<Count>,
    pub prefix: Option<Count>,
    pub postfix: Option<Count>,
    pub scenario: Option<Scenario>,
    pub consistency: Consistency,
    pub crash_only: bool,
    pub panics_as_results: bool,
}

impl ScenarioSettings {
    /// Whether the test leaves it to us how many calls each thread makes.
    pub(crate) fn leaves_thread_lengths(&self) -> bool {
        self.ops_per_thread.or(self.parallel_calls).is_none()
    }
}

/// The builder methods for those.
#[doc(hidden)]
#[macro_export]
macro_rules! scenario_settings {
    () => {
        /// How many threads run side by side: a number or a range, from 1 to 8.
        #[track_caller]
        pub fn threads(mut self, threads: impl Into<Count>) -> Self {
            let count = threads.into().within("threads", 1..=MAX_THREADS);
            self.definition.settings.threads = Some(count);
            self
        }

        /// How many calls each thread makes: a number or a range, up to 1,000.
        #[track_caller]
        pub fn ops_per_thread(mut self, calls: impl Into<Count>) -> Self {
            let count = calls.into().within("ops_per_thread", 0..=MAX_CALLS);
            self.definition.settings.ops_per_thread = Some(count);
            self.definition.settings.parallel_calls = None;
            self
        }

        /// How many calls the threads make in all, split evenly. It replaces `ops_per_thread`.
        #[track_caller]
        pub fn parallel_calls(mut self, calls: impl Into<Count>) -> Self {
            let count = calls.into().within("parallel_calls", 0..=MAX_CALLS);
            self.definition.settings.parallel_calls = Some(count);
            self
        }

        /// How many calls run alone before the threads start: a number or a range, up to 1,000.
        #[track_caller]
        pub fn prefix(mut self, calls: impl Into<Count>) -> Self {
            self.definition.settings.prefix = Some(calls.into().within("prefix", 0..=MAX_CALLS));
            self
        }

        /// How many calls run alone after the threads end: a number or a range, up to 1,000.
        #[track_caller]
        pub fn postfix(mut self, calls: impl Into<Count>) -> Self {
            self.definition.settings.postfix = Some(calls.into().within("postfix", 0..=MAX_CALLS));
            self
        }

        /// Explores the schedules of this one scenario, instead of generating scenarios.
        pub fn scenario(mut self, scenario: $crate::Scenario) -> Self {
            self.definition.settings.scenario = Some(scenario);
            self
        }

        /// Which orders of the calls may explain their results. Linearizability by default.
        pub fn consistency(mut self, consistency: $crate::Consistency) -> Self {
            self.definition.settings.consistency = consistency;
            self
        }

        /// Ignores all results: only panics, hangs, crashes and invariants can fail the test.
        pub fn crash_only(mut self) -> Self {
            self.definition.settings.crash_only = true;
            self
        }

        /// Treats a panic in any call as a result, which the specification must give too.
        pub fn panics_as_results(mut self) -> Self {
            self.definition.settings.panics_as_results = true;
            self
        }
    };
}
