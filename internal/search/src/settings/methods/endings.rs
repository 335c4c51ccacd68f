//! The methods that run a test.

/// A part of [`search_settings`](crate::search_settings), which explains the arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! ending_methods {
    ($package:literal, $test:expr, $sound:expr, $racy:expr) => {
        /// Runs the search, and panics with a report if it finds a failure. This is the usual way
        /// to end a test.
        ///
        /// ```
        #[doc = $sound]
        /// test.check();
        /// ```
        #[track_caller]
        pub fn check(self) {
            $crate::check(self.into_setup());
        }

        /// Runs the search. It returns a `Report` of what the search covered, or the `Failure` that
        /// it found.
        ///
        /// # Panics
        ///
        /// It panics on a mistake in the test itself, such as a model that panics.
        ///
        /// # Examples
        ///
        /// ```
        #[doc = $sound]
        /// let report = test.run().unwrap();
        /// assert!(report.distinct_schedules() > 1);
        /// ```
        #[track_caller]
        pub fn run(self) -> Result<$crate::Report, $crate::Failure> {
            $crate::run(self.into_setup())
        }

        /// Runs the search, and returns the `Failure` that it found. Use it to show that a test can
        /// see a bug that you know of.
        ///
        /// # Panics
        ///
        /// It panics if the search finds no failure.
        ///
        /// # Examples
        ///
        /// ```
        #[doc = $racy]
        /// let failure = test.expect_failure();
        /// println!("{failure}"); // This is the report that `check` would panic with.
        /// ```
        #[track_caller]
        pub fn expect_failure(self) -> $crate::Failure {
            $crate::expect_failure(self.into_setup())
        }

        /// Measures how often a test finds a bug. The search goes on after a failure, shrinks
        /// nothing, and counts the scenarios that failed in `Report::failing_scenarios`.
        ///
        /// Where scenarios are generated, their sizes are drawn uniformly from their ranges, and
        /// every scenario may use every operation.
        ///
        /// ```
        #[doc = $racy]
        /// let report = test.scenarios(20).count_failures();
        /// assert!((1..=20).contains(&report.failing_scenarios()));
        /// ```
        #[track_caller]
        pub fn count_failures(self) -> $crate::Report {
            $crate::count_failures(self.into_setup())
        }
    };
}
