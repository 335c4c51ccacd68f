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

/// The builder methods for those. For their examples it takes the package's name, the lines of code
/// that make a `test` of a stack with `push` and `pop`, and a whole example for each of the rest.
#[doc(hidden)]
#[macro_export]
macro_rules! scenario_settings {
    (
        $package:literal,
        $stack:expr,
        $(#[$consistency:meta])+ consistency,
        $(#[$crash_only:meta])+ crash_only,
        $(#[$panics_as_results:meta])+ panics_as_results,
    ) => {
        /// Sets how many threads run side by side, as a number or a range from 1 to 8. With one
        /// thread, the test is sequential.
        ///
        /// By default the search starts with 2 threads, and grows to 5.
        ///
        /// ```
        #[doc = $stack]
        /// test.threads(2..=3).check();
        /// ```
        #[track_caller]
        pub fn threads(mut self, threads: impl Into<Count>) -> Self {
            let count = threads.into().within("threads", 1..=MAX_THREADS);
            self.definition.settings.threads = Some(count);
            self
        }

        /// Sets how many calls each thread makes, as a number or a range, up to 1,000. By default
        /// the search starts with few calls, and makes more as it goes on.
        ///
        /// ```
        #[doc = $stack]
        /// test.threads(2).ops_per_thread(1..=4).check();
        /// ```
        #[track_caller]
        pub fn ops_per_thread(mut self, calls: impl Into<Count>) -> Self {
            let count = calls.into().within("ops_per_thread", 0..=MAX_CALLS);
            self.definition.settings.ops_per_thread = Some(count);
            self.definition.settings.parallel_calls = None;
            self
        }

        /// Sets how many calls all the threads make together, as a number or a range, up to 1,000.
        /// They are split evenly among the threads. This replaces
        /// [`ops_per_thread`](Self::ops_per_thread).
        ///
        /// ```
        #[doc = $stack]
        /// test.threads(2..=3).parallel_calls(6).check(); // Each thread makes 3 calls, or 2.
        /// ```
        #[track_caller]
        pub fn parallel_calls(mut self, calls: impl Into<Count>) -> Self {
            let count = calls.into().within("parallel_calls", 0..=MAX_CALLS);
            self.definition.settings.parallel_calls = Some(count);
            self
        }

        /// Sets how many calls run alone before the threads start, as a number or a range, up to
        /// 1,000. These calls bring the structure into the state in which the threads find it.
        ///
        /// ```
        #[doc = $stack]
        /// test.prefix(10..=20).check();
        /// ```
        #[track_caller]
        pub fn prefix(mut self, calls: impl Into<Count>) -> Self {
            self.definition.settings.prefix = Some(calls.into().within("prefix", 0..=MAX_CALLS));
            self
        }

        /// Sets how many calls run alone after the threads have ended, as a number or a range, up
        /// to 1,000. These calls show what state the threads have left.
        ///
        /// ```
        #[doc = $stack]
        /// test.postfix(3).check();
        /// ```
        #[track_caller]
        pub fn postfix(mut self, calls: impl Into<Count>) -> Self {
            self.definition.settings.postfix = Some(calls.into().within("postfix", 0..=MAX_CALLS));
            self
        }

        /// Tests this one scenario under many schedules, instead of generating scenarios.
        ///
        /// ```
        #[doc = concat!("use ", $package, "::Scenario;")]
        #[doc = $stack]
        /// let scenario = Scenario::new().prefix(["push(1)"]).thread(["pop()"]).thread(["pop()"]);
        /// test.scenario(scenario).check();
        /// ```
        pub fn scenario(mut self, scenario: $crate::Scenario) -> Self {
            self.definition.settings.scenario = Some(scenario);
            self
        }

        /// Chooses which orders of the calls may explain their results. An execution passes if the
        /// specification gives the same results in one such order.
        ///
        /// The default is linearizability, under which a call that returned before another began
        /// must come first. The other choices allow more orders.
        ///
        $(#[$consistency])+
        pub fn consistency(mut self, consistency: $crate::Consistency) -> Self {
            self.definition.settings.consistency = consistency;
            self
        }

        /// Ignores all results, so that only a panic, a hang, a crash or a broken
        /// [invariant](Self::invariant) can fail the test.
        ///
        $(#[$crash_only])+
        pub fn crash_only(mut self) -> Self {
            self.definition.settings.crash_only = true;
            self
        }

        /// Treats a panic in any call as a result, and not as a failure. The specification must
        /// panic in that call too. To do this for one operation, use
        /// [`may_panic`](Self::may_panic).
        ///
        $(#[$panics_as_results])+
        pub fn panics_as_results(mut self) -> Self {
            self.definition.settings.panics_as_results = true;
            self
        }
    };
}
