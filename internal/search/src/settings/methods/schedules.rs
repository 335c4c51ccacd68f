//! The settings that say which schedules a search tries.

/// A part of [`search_settings`](crate::search_settings), which explains the arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! schedule_methods {
    ($package:literal, $test:expr, $sound:expr, $racy:expr) => {
        /// Fixes the random choices of the search, so that it tries the same scenarios and
        /// schedules each time. It cannot fix what `Engine::Stress` does.
        ///
        /// By default the seed is random, and the report of a failure prints it.
        ///
        /// ```
        #[doc = $sound]
        /// test.seed(42).check();
        /// ```
        pub fn seed(mut self, seed: u64) -> Self {
            self.settings().seed = Some(seed);
            self
        }

        /// Chooses the engine, which is the way that threads are run: one at a time under a
        /// schedule, or truly side by side. The default, `Engine::Auto`, does some of both.
        ///
        /// ```
        #[doc = concat!("use ", $package, "::Engine;")]
        #[doc = $sound]
        /// test.engine(Engine::Scheduled).check(); // One thread runs at a time.
        /// ```
        pub fn engine(mut self, engine: $crate::Engine) -> Self {
            self.settings().engine = Some(engine);
            self
        }

        /// Chooses how the next thread is picked when threads run one at a time. The default is a
        /// mix of several ways.
        ///
        /// ```
        #[doc = concat!("use ", $package, "::Scheduler;")]
        #[doc = $racy]
        /// // At each point, switch to another thread half of the time.
        /// test.scheduler(Scheduler::RandomWalk { switch_rate: 0.5 }).expect_failure();
        /// ```
        #[track_caller]
        pub fn scheduler(mut self, scheduler: $crate::Scheduler) -> Self {
            self.settings().set_scheduler(scheduler);
            self
        }

        /// Limits `Engine::Exhaustive` or `Engine::Loom` to the schedules that have at most this
        /// many preemptions. A preemption is a switch away from a thread that could have gone on.
        /// Most bugs need no more than 2.
        ///
        /// By default the exhaustive engine has no limit, and loom has a limit of 3. Other engines
        /// ignore this setting.
        ///
        /// ```
        #[doc = concat!("use ", $package, "::Engine;")]
        #[doc = $racy]
        /// test.engine(Engine::Exhaustive).preemptions(1).expect_failure();
        /// ```
        pub fn preemptions(mut self, most: u32) -> Self {
            self.settings().preemptions = Some(most);
            self
        }

        /// Sets the chance, for each word of memory that is allocated, that threads can switch at
        /// that allocation. It goes from 0 (never) to 1 (always). By default it varies.
        ///
        /// It matters most under plain `cargo test`, where threads cannot switch at atomic
        /// operations.
        ///
        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     let ticket = Box::new(tickets.load(SeqCst)); // Threads can switch here.
        /// # let ticket = std::hint::black_box(ticket);
        ///     tickets.store(*ticket + 1, SeqCst);
        ///     *ticket
        /// }
        ///
        #[doc = $test]
        /// test.allocation_rate(1.0).expect_failure();
        /// ```
        #[track_caller]
        pub fn allocation_rate(mut self, rate: f64) -> Self {
            assert!(
                (0.0..=1.0).contains(&rate),
                "threadcheck: `allocation_rate` must be from 0 to 1, not {rate}"
            );
            self.settings().allocation_rate = Some(rate);
            self
        }

        /// Runs one failure again, instead of searching. The failure is named by its token, a line
        /// of text that its report prints and that `Failure::token` returns.
        ///
        /// ```
        #[doc = $racy]
        /// let failure = test.expect_failure();
        ///
        #[doc = $test]
        /// let again = test.replay(failure.token()).expect_failure();
        /// assert_eq!((again.kind(), again.executions()), (failure.kind(), 1));
        /// ```
        pub fn replay(mut self, token: &str) -> Self {
            self.settings().replay = Some(token.to_owned());
            self
        }
    };
}
