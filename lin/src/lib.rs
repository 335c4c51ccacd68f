//! Tests a concurrent structure against its own sequential behaviour.
//!
//! List the operations. threadcheck generates scenarios, runs each on threads under many
//! schedules, and checks that some order of the calls, made one at a time, gives the same results.
//! A failure comes back shrunk, explained and replayable.
//!
//! ```
//! use std::sync::Mutex;
//! use threadcheck_lin::{FailureKind, Test};
//!
//! let failure = Test::new(|| Mutex::new(Vec::<u8>::new()))
//!     .op_with("add_if_absent", 0..3u8, |list, value| {
//!         let mut copy = list.lock().unwrap().clone(); // The lock is released too early.
//!         let is_absent = !copy.contains(&value);
//!         copy.push(value);
//!         *list.lock().unwrap() = copy;
//!         is_absent
//!     })
//!     .seed(1)
//!     .expect_failure(); // A real test ends with `.check()`.
//!
//! assert_eq!(failure.kind(), FailureKind::NotLinearizable);
//! ```
//!
//! Under `cargo test`, threads switch between calls and where they allocate, block or do I/O, and a
//! share of the executions is truly parallel. Under `cargo threadcheck test` they switch at every
//! atomic operation too. Start at [`Test`]; for a test that spawns its own threads or tasks, as one
//! of a tokio service does, see [`explore`].
//!
//! Lin cannot see a bug that the structure has on one thread as well. `threadcheck-stm`, which
//! compares with a model, can.
#![forbid(unsafe_code)]

// It comes first so that `new` and `op` are at the top of the builder's page.
mod test;

mod flow;
mod modifiers;
mod settings;
mod sharing;

pub use flow::{Giving, Holding};
pub use test::Test;
pub use threadcheck_harness::exports::*;
