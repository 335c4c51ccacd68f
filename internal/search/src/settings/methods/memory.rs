//! The settings for memory errors, leaks and crashes.

/// A part of [`search_settings`](crate::search_settings), which explains the arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! memory_methods {
    ($package:literal, $test:expr, $sound:expr, $racy:expr) => {
        /// Chooses which errors in the use of memory are looked for. `Memory::Races` reports data
        /// races. `Memory::Weak` also lets an atomic load see an older value, where its ordering
        /// allows that. Both need `cargo threadcheck`.
        ///
        /// With no setting, a load sees the newest value, except in some executions under
        /// `cargo threadcheck`. In those, only a panic, a use after free, a deadlock or a lost
        /// wake-up is a failure. `Memory::Sequential` turns them off.
        ///
        /// ```
        #[doc = concat!("use ", $package, "::Memory;")]
        #[doc = $sound]
        /// // Plain `cargo test` cannot see accesses to memory.
        /// let memory = if cfg!(threadcheck) { Memory::Weak } else { Memory::Sequential };
        /// test.memory(memory).check();
        /// ```
        pub fn memory(mut self, memory: $crate::Memory) -> Self {
            self.settings().memory = Some(memory);
            self
        }

        /// Reports no data race in which one of the accesses is at this place. A place is a line as
        /// a report shows it, a file or a folder. Its path may be any run of whole components.
        ///
        /// Under `Memory::Weak`, the atomic operations at that place also see only the newest
        /// value, and `compare_exchange_weak` there fails only if the values differ.
        ///
        /// ```
        #[doc = concat!("use ", $package, "::Memory;")]
        #[doc = $sound]
        /// // Plain `cargo test` cannot see accesses to memory.
        /// let memory = if cfg!(threadcheck) { Memory::Races } else { Memory::Sequential };
        /// test.memory(memory)
        ///     .ignore_races_at("src/stats.rs:42") // One line of this crate.
        ///     .ignore_races_at("some-crate-1.2.3") // All of a dependency.
        ///     .check();
        /// ```
        #[track_caller]
        pub fn ignore_races_at(mut self, place: &str) -> Self {
            self.settings().ignore_races_at(place);
            self
        }

        /// Accepts `Tracked` values that are still alive when an execution ends, as they are in
        /// code that frees memory later on purpose. A `Tracked` value counts its drops, and by
        /// default one that is never dropped is a failure.
        ///
        /// Dropping one twice is still a failure.
        ///
        /// ```
        /// use std::sync::Mutex;
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        #[doc = concat!("use ", $package, "::Tracked;")]
        ///
        /// // This stands for a collector that drops its garbage at some later time.
        /// static GARBAGE: Mutex<Vec<Tracked<u32>>> = Mutex::new(Vec::new());
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     let ticket = tickets.fetch_add(1, SeqCst);
        ///     GARBAGE.lock().unwrap().push(Tracked::new(ticket));
        ///     ticket
        /// }
        ///
        #[doc = $test]
        /// test.allow_leaks().check();
        /// ```
        pub fn allow_leaks(mut self) -> Self {
            self.settings().allow_leaks = true;
            self
        }

        /// Runs the executions in a child process, so that a crash is shrunk and reported like any
        /// other failure. It is off by default, and works on Linux, Windows and macOS.
        ///
        /// The child runs the same test again up to this search. So the code before the search runs
        /// once more for each child, and must lead to the same search each time.
        ///
        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        #[doc = concat!("use ", $package, "::FailureKind;")]
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     let ticket = tickets.load(SeqCst);
        ///     std::thread::yield_now();
        ///     if tickets.swap(ticket + 1, SeqCst) != ticket {
        ///         std::process::abort();
        ///     }
        ///     ticket
        /// }
        ///
        /// # if cfg!(target_os = "linux") {
        #[doc = $test]
        /// # let test = test.shrink_time(std::time::Duration::ZERO);
        /// let failure = test.isolate(true).expect_failure();
        /// assert_eq!(failure.kind(), FailureKind::Crash);
        /// # }
        /// ```
        pub fn isolate(mut self, isolate: bool) -> Self {
            self.settings().isolate = Some(isolate);
            self
        }

        /// Fails the test if its executions use more than this many bytes of memory. It turns
        /// [`isolate`](Self::isolate) on, and counts the memory of the child process and of its
        /// descendants.
        ///
        /// ```
        /// # if cfg!(target_os = "linux") {
        #[doc = $sound]
        /// test.memory_limit(1 << 30).check(); // 1 GiB.
        /// # }
        /// ```
        pub fn memory_limit(mut self, bytes: u64) -> Self {
            self.settings().memory_limit = Some(bytes);
            self
        }
    };
}
