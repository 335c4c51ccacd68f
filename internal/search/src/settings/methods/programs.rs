//! The settings for code that has timers, threads, tasks or statics of its own.

/// A part of [`search_settings`](crate::search_settings), which explains the arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! program_methods {
    ($package:literal, $test:expr, $sound:expr, $racy:expr) => {
        /// Says when a sleep may end, or a wait may time out, in the code under test.
        ///
        /// By default that may happen at any point, even while another thread could still run. If
        /// your timeouts are only safety nets, choose `Timeouts::WhenIdle`, under which one expires
        /// only when no thread can run.
        ///
        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use std::{sync::mpsc, thread, time::Duration};
        #[doc = concat!("use ", $package, "::Timeouts;")]
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     let (sender, receiver) = mpsc::channel();
        ///     thread::scope(|scope| {
        ///         scope.spawn(move || sender.send(tickets.fetch_add(1, SeqCst)));
        ///         receiver.recv_timeout(Duration::from_secs(5)).expect("the worker answers")
        ///     })
        /// }
        ///
        #[doc = $test]
        /// test.timeouts(Timeouts::WhenIdle).check();
        /// ```
        pub fn timeouts(mut self, timeouts: $crate::Timeouts) -> Self {
            self.settings().timeouts = timeouts;
            self
        }

        /// Accepts a panic on a thread that the code under test has spawned, such as one that a
        /// pool catches or that `join` returns. By default any such panic is a failure.
        ///
        /// A panic that reaches the test's own code is still a failure.
        ///
        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     let plugin = std::thread::spawn(|| panic!("this plugin is broken"));
        ///     assert!(plugin.join().is_err()); // The program carries on without it.
        ///     tickets.fetch_add(1, SeqCst)
        /// }
        ///
        #[doc = $test]
        /// # let test = test.scenarios(2).schedules(2);
        /// test.allow_caught_panics().check();
        /// ```
        pub fn allow_caught_panics(mut self) -> Self {
            self.settings().allow_caught_panics = true;
            self
        }

        /// Runs the tasks of a single-threaded async runtime in any order that the runtime allows,
        /// and not only in the order that it takes today. It is off by default.
        ///
        /// It works for tokio and for executors that are built on async-task, and it takes effect
        /// only under `cargo threadcheck`.
        ///
        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        ///     let (sender, receiver) = tokio::sync::oneshot::channel();
        ///     let ticket = tickets.fetch_add(1, SeqCst);
        ///     runtime.spawn(async move { sender.send(ticket) });
        ///     // This task may run first, so `try_recv` in place of `await` would be a bug.
        ///     let reader = runtime.spawn(async { receiver.await.unwrap() });
        ///     runtime.block_on(reader).unwrap()
        /// }
        ///
        #[doc = $test]
        /// test.reorder_tasks(true).check();
        /// ```
        pub fn reorder_tasks(mut self, reorder: bool) -> Self {
            self.settings().reorder_tasks = reorder;
            self
        }

        /// Starts every execution in a new process. Its statics are untouched, it has a `TMPDIR` of
        /// its own, and its addresses and clocks are fixed, so that a failure replays exactly.
        ///
        /// It is off by default, and works on Linux with glibc, Windows and macOS. On Linux it allows
        /// some hundreds of executions a second.
        ///
        /// Each process runs the test again up to this search, so the code before the search must
        /// lead to the same search each time. If the test has a specification, that runs in the
        /// process of the execution that it judges.
        ///
        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use std::sync::LazyLock;
        ///
        /// // Threads race to initialise this only once in a process.
        /// static STEP: LazyLock<u32> = LazyLock::new(|| "1".parse().unwrap());
        ///
        /// fn take(tickets: &AtomicU32) -> u32 {
        ///     tickets.fetch_add(*STEP, SeqCst)
        /// }
        ///
        /// # if cfg!(all(target_os = "linux", target_env = "gnu")) {
        #[doc = $test]
        /// # let test = test.scenarios(3).schedules(3);
        /// test.fresh_process(true).check();
        /// # }
        /// ```
        pub fn fresh_process(mut self, fresh: bool) -> Self {
            self.settings().fresh_process = fresh;
            self
        }
    };
}
