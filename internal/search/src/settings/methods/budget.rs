//! The settings that say how long a search goes on.

/// A part of [`search_settings`](crate::search_settings), which explains the arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! budget_methods {
    ($package:literal, $test:expr, $sound:expr, $racy:expr) => {
        /// Ends the search after this many scenarios. By default it ends after 5,000 scenarios or 2
        /// seconds.
        ///
        /// A test with only one scenario, such as the closure of `explore`, runs it in rounds of
        /// many executions. There this is the number of rounds, which is 100 by default.
        ///
        /// ```
        #[doc = $sound]
        /// test.seed(1).scenarios(20).check(); // A fast machine and a slow one do the same work.
        /// ```
        pub fn scenarios(mut self, scenarios: u64) -> Self {
            self.settings().scenarios = Some(scenarios);
            self
        }

        /// Executes each scenario at most this many times. By default the search leaves a scenario
        /// once its executions show nothing new.
        ///
        /// ```
        #[doc = $sound]
        /// let report = test.scenarios(4).schedules(10).run().unwrap();
        /// assert!(report.executions() <= 40);
        /// ```
        pub fn schedules(mut self, schedules: u64) -> Self {
            self.settings().schedules = Some(schedules);
            self
        }

        /// Ends the search after this much real time. If the test also sets
        /// [`scenarios`](Self::scenarios), the first of the two to run out ends the search.
        ///
        /// ```
        /// use std::time::Duration;
        #[doc = $sound]
        /// test.time(Duration::from_secs(30)).check();
        /// ```
        pub fn time(mut self, time: ::std::time::Duration) -> Self {
            self.settings().time = Some(time);
            self
        }

        /// Sets the real time after which one execution counts as hung, which is a failure. The
        /// default is 10 seconds. For the timers of the code under test, see
        /// [`timeouts`](Self::timeouts).
        ///
        /// ```
        /// use std::time::Duration;
        #[doc = $sound]
        /// test.timeout(Duration::from_secs(60)).check(); // This leaves room for a slow machine.
        /// ```
        #[track_caller]
        pub fn timeout(mut self, timeout: ::std::time::Duration) -> Self {
            assert!(!timeout.is_zero(), "threadcheck: `timeout` must not be zero");
            self.settings().timeout = Some(timeout);
            self
        }

        /// Limits the time that is spent on shrinking, which is the search for a smaller form of a
        /// failure. Zero turns shrinking off.
        ///
        /// The default is 10 seconds, or 3 seconds for a failure that only `Engine::Stress` finds.
        ///
        /// ```
        /// use std::time::Duration;
        #[doc = $racy]
        /// let failure = test.shrink_time(Duration::ZERO).expect_failure();
        /// println!("{failure}"); // This shows the failure just as it was found.
        /// ```
        pub fn shrink_time(mut self, time: ::std::time::Duration) -> Self {
            self.settings().shrink_time = Some(time);
            self
        }

        /// Makes the search go on after a failure, so that a mild bug does not hide a worse one. It
        /// reports one failure of each sort: the first that it found has the rest in
        /// `Failure::others`.
        ///
        /// Two failures are of one sort if they have the same `FailureKind`, and either panic at
        /// the same line or shrink to calls of the same operations.
        ///
        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     let ticket = tickets.load(SeqCst);
        ///     std::thread::yield_now(); // One bug: another thread may take the same ticket here.
        ///     tickets.store(ticket + 1, SeqCst);
        ///     std::thread::yield_now(); // Another: it may take the next one here.
        ///     assert_eq!(tickets.load(SeqCst), ticket + 1);
        ///     ticket
        /// }
        ///
        #[doc = $test]
        /// let failure = test.keep_going().expect_failure();
        /// assert_eq!(failure.others().len(), 1);
        /// ```
        pub fn keep_going(mut self) -> Self {
            self.settings().keep_going = true;
            self
        }
    };
}
