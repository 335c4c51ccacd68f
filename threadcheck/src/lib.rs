//! Concurrency testing: runs your code under many schedules of its threads and tasks, and shrinks a
//! failure to a report that replays.
//!
//! | to test | use |
//! | --- | --- |
//! | code that spawns threads or tasks, and asserts for itself | [`#[threadcheck::test]`](macro@test), or [`explore`] |
//! | a structure, against its own sequential behaviour | [`lin`] |
//! | a structure, against a model | [`stm`] |
//!
//! ```
//! use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
//!
//! threadcheck::lin::Test::new(AtomicU32::default)
//!     .op_with("add", 1..4u32, |counter, amount| counter.fetch_add(amount, SeqCst))
//!     .op("get", |counter| counter.load(SeqCst))
//!     .scenarios(20)
//!     .check();
//! ```
//!
//! Under `cargo test`, threads switch where they allocate, block or do I/O. Under
//! `cargo threadcheck test` they switch at every atomic operation too, and tasks are reordered.
#![forbid(unsafe_code)]
#![allow(clippy::test_attr_in_doctest, reason = "the example is of the attribute")]

#[doc(hidden)]
pub mod expansion;

pub use threadcheck_harness::exports::*;
#[doc(inline)]
pub use {threadcheck_lin as lin, threadcheck_stm as stm};

/// Runs a test under many schedules, each in a fresh process.
///
/// It stands in place of `#[test]`, or above another test attribute. `#[ignore]` and a result such as
/// `Result` mean what they always do. With `#[should_panic]`, every schedule must panic.
///
/// ```
/// #[threadcheck::test]
/// fn a_worker_answers() {
///     assert_eq!(std::thread::spawn(|| 42).join().unwrap(), 42);
/// }
///
/// #[threadcheck::test(time = "10s")]
/// #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
/// async fn a_task_answers() {
///     assert_eq!(tokio::spawn(async { 42 }).await.unwrap(), 42);
/// }
/// ```
///
/// Each setting is that of the [`Exploration`] method of the same name.
///
/// | setting | value | default |
/// | --- | --- | --- |
/// | `time`, `timeout`, `shrink_time` | a time, such as `"500ms"`, `"10s"` or `"2m"` | 2 s, 10 s, 10 s |
/// | `schedules` | a number | as many as the time allows |
/// | `seed` | a number | random |
/// | `timeouts` | `"idle"` or `"anytime"` | `"idle"` |
/// | `memory` | `"sequential"`, `"races"` or `"weak"` | sequential, with a share of weak executions |
/// | `keep_going` | `true` or `false` | `false` |
/// | `reorder_tasks`, `allow_caught_panics` | `true` or `false` | `true` |
/// | `fresh_process` | `true` or `false` | `true`, on a platform that has fresh processes |
/// | `ignore_races_at` | a line, file or folder; it may be given several times | |
/// | `replay` | a token | |
///
/// Whatever the test does outside its process, it does once for each schedule.
pub use threadcheck_macros::test;
