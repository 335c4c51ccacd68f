//! The builder methods for settings, written once for Lin, STM and `explore`.

/// The settings of every search. The type needs `fn settings(&mut self) -> &mut Settings` and
/// `fn into_setup(self) -> Setup`.
#[doc(hidden)]
#[macro_export]
macro_rules! search_settings {
    () => {
        /// Fixes the scenarios and the scheduled engine's choices. Random by default.
        pub fn seed(mut self, seed: u64) -> Self {
            self.settings().seed = Some(seed);
            self
        }

        /// Ends the search after this many scenarios.
        pub fn scenarios(mut self, scenarios: u64) -> Self {
            self.settings().scenarios = Some(scenarios);
            self
        }

        /// Executes each scenario at most this many times. By default a scenario is left once it
        /// shows nothing new.
        pub fn schedules(mut self, schedules: u64) -> Self {
            self.settings().schedules = Some(schedules);
            self
        }

        /// Ends the search after this time. With a count too, the first to run out ends it.
        pub fn time(mut self, time: ::std::time::Duration) -> Self {
            self.settings().time = Some(time);
            self
        }

        /// The real time after which one execution counts as hung. 10 seconds by default.
        #[track_caller]
        pub fn timeout(mut self, timeout: ::std::time::Duration) -> Self {
            assert!(!timeout.is_zero(), "threadcheck: `timeout` must not be zero");
            self.settings().timeout = Some(timeout);
            self
        }

        /// When a sleep may end, or a wait time out. By default that is at any point, even while
        /// another thread could run. A test whose timeouts are safety nets needs
        /// `Timeouts::WhenIdle`.
        pub fn timeouts(mut self, timeouts: $crate::Timeouts) -> Self {
            self.settings().timeouts = timeouts;
            self
        }

        /// Accepts a panic on a spawned thread, which a pool may catch, or `join` give back. By
        /// default any such panic is a failure. One that reaches the test's own code still is.
        pub fn allow_caught_panics(mut self) -> Self {
            self.settings().allow_caught_panics = true;
            self
        }

        /// Runs the tasks of a single-threaded runtime in any order that it allows, and not only in
        /// the one that it takes today. Off by default. It works for tokio and for executors built on
        /// async-task, and needs `cargo threadcheck`.
        pub fn reorder_tasks(mut self, reorder: bool) -> Self {
            self.settings().reorder_tasks = reorder;
            self
        }

        /// Runs the executions in a child process, so that a crash is a failure like any other:
        /// shrunk, and replayable. Off by default, and only for Linux.
        ///
        /// The child runs the same test again up to this search, so the code before it runs once
        /// more for each child, and must lead to the same search.
        pub fn isolate(mut self, isolate: bool) -> Self {
            self.settings().isolate = Some(isolate);
            self
        }

        /// Starts every execution in a new process, with statics untouched, a `TMPDIR` of its own, and
        /// fixed addresses and clocks, so that a token replays exactly. Off by default, and only for
        /// x86-64 Linux with glibc. It allows some hundreds of executions a second.
        ///
        /// Each process runs the test up to this search, so the code before it must lead to the same
        /// search. A specification runs in the process of the execution that it judges.
        pub fn fresh_process(mut self, fresh: bool) -> Self {
            self.settings().fresh_process = fresh;
            self
        }

        /// Goes on after a failure until the budget runs out, and reports one failure of each sort, so
        /// that a mild anomaly does not hide a worse one. The first has the rest in `Failure::others`.
        ///
        /// Two failures are of one sort if they are of one kind, and panic at the same line or else
        /// shrink to calls of the same operations.
        pub fn keep_going(mut self) -> Self {
            self.settings().keep_going = true;
            self
        }

        /// Fails if the child process and its descendants hold more than this many bytes of
        /// memory. It turns [`isolate`](Self::isolate) on.
        pub fn memory_limit(mut self, bytes: u64) -> Self {
            self.settings().memory_limit = Some(bytes);
            self
        }

        /// The most time to spend on shrinking. Zero turns it off. By default it is 10 seconds, or
        /// 3 for a failure that only the stress engine finds.
        pub fn shrink_time(mut self, time: ::std::time::Duration) -> Self {
            self.settings().shrink_time = Some(time);
            self
        }

        /// How threads are run.
        pub fn engine(mut self, engine: $crate::Engine) -> Self {
            self.settings().engine = Some(engine);
            self
        }

        /// How the scheduled engine picks the next thread.
        #[track_caller]
        pub fn scheduler(mut self, scheduler: $crate::Scheduler) -> Self {
            self.settings().set_scheduler(scheduler);
            self
        }

        /// Limits `Engine::Exhaustive` or `Engine::Loom` to the schedules in which a thread that
        /// could go on is interrupted at most this often. Most bugs need 2. By default the first
        /// has no limit, and loom has 3. Other engines ignore it.
        pub fn preemptions(mut self, most: u32) -> Self {
            self.settings().preemptions = Some(most);
            self
        }

        /// The chance, for each word allocated, that the allocation is a point where threads can
        /// switch: from 0 (never) to 1 (always). By default it varies.
        #[track_caller]
        pub fn allocation_rate(mut self, rate: f64) -> Self {
            assert!(
                (0.0..=1.0).contains(&rate),
                "threadcheck: `allocation_rate` must be from 0 to 1, not {rate}"
            );
            self.settings().allocation_rate = Some(rate);
            self
        }

        /// What is checked below the level of results. `Races` and `Weak` need `cargo threadcheck`.
        ///
        /// With no setting, memory is sequential, but an instrumented build tries weak memory in some
        /// executions, where only a panic, a use after free, a deadlock or a lost wake-up counts.
        /// `Memory::Sequential` turns that off.
        pub fn memory(mut self, memory: $crate::Memory) -> Self {
            self.settings().memory = Some(memory);
            self
        }

        /// Reports no data race of an access at this place: a line as a report shows it
        /// (`"src/stats.rs:42"`), a file or a folder. The path may be any run of whole components.
        /// Under weak memory, atomic operations there also see only the newest store, and never
        /// fail spuriously.
        #[track_caller]
        pub fn ignore_races_at(mut self, place: &str) -> Self {
            self.settings().ignore_races_at(place);
            self
        }

        /// Accepts `Tracked` values that outlive the structure, as they do under deferred
        /// reclamation. Dropping one twice still fails.
        pub fn allow_leaks(mut self) -> Self {
            self.settings().allow_leaks = true;
            self
        }

        /// Runs the failure that a token names, instead of searching.
        pub fn replay(mut self, token: &str) -> Self {
            self.settings().replay = Some(token.to_owned());
            self
        }

        /// Searches, and panics with the report if there is a failure.
        #[track_caller]
        pub fn check(self) {
            $crate::check(self.into_setup());
        }

        /// Searches, and returns what was covered or the shrunk failure.
        ///
        /// # Panics
        /// On a mistake in the test itself, such as a model that panics.
        #[track_caller]
        pub fn run(self) -> Result<$crate::Report, $crate::Failure> {
            $crate::run(self.into_setup())
        }

        /// Searches, and returns the shrunk failure.
        ///
        /// # Panics
        /// If there is none.
        #[track_caller]
        pub fn expect_failure(self) -> $crate::Failure {
            $crate::expect_failure(self.into_setup())
        }

        /// Measures a test: goes on after failures, shrinks nothing, and counts the scenarios that
        /// failed in `Report::failing_scenarios`. Sizes are drawn uniformly from their ranges, and
        /// every scenario may use every operation.
        #[track_caller]
        pub fn count_failures(self) -> $crate::Report {
            $crate::count_failures(self.into_setup())
        }
    };
}
