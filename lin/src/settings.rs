//! Settings and endings. The internal crates have their code and text; here are the examples.

use crate::Test;
use threadcheck_harness::Count;
use threadcheck_harness::internal::{MAX_CALLS, MAX_THREADS, search_settings};

/// # Endings, and settings of the search
impl<S, C> Test<S, C> {
    search_settings! {
        "threadcheck_lin",
        r#"let test = threadcheck_lin::Test::new(AtomicU32::default).op("take", take);"#,
    }
}

/// # Settings of scenarios, and of how they are judged
impl<S, C> Test<S, C> {
    threadcheck_harness::scenario_settings! {
        "threadcheck_lin",
        r#"use std::sync::Mutex;

let test = threadcheck_lin::Test::new(Mutex::<Vec<u8>>::default)
    .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
    .op("pop", |stack| stack.lock().unwrap().pop());
# let test = test.seed(1).scenarios(10).schedules(20);
# let test = test.engine(threadcheck_lin::Engine::Scheduled);"#,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::{Consistency, Test};
        ///
        /// // Every ticket is handed out once, but under load they may come out of order.
        /// fn take([toggle, lanes @ ..]: &[AtomicU32; 3]) -> u32 {
        ///     let lane = toggle.fetch_add(1, SeqCst) % 2;
        ///     std::thread::yield_now();
        ///     2 * lanes[lane as usize].fetch_add(1, SeqCst) + lane
        /// }
        ///
        /// Test::new(<[AtomicU32; 3]>::default)
        ///     .op("take", take)
        ///     .consistency(Consistency::Quiescent)
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        consistency,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// // This statistic may lose updates, on purpose.
        /// Test::new(AtomicU32::default)
        ///     .op("hit", |hits| hits.store(hits.load(SeqCst) + 1, SeqCst))
        ///     .op("get", |hits| hits.load(SeqCst))
        ///     .crash_only()
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        crash_only,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// fn spend(coins: &AtomicU32) {
        ///     coins.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)).expect("no coins");
        /// }
        ///
        /// Test::new(AtomicU32::default)
        ///     .op("earn", |coins| _ = coins.fetch_add(1, SeqCst))
        ///     .op("spend", spend)
        ///     .panics_as_results()
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        panics_as_results,
    }
}
