//! Tests a concurrent structure against a sequential model.
//!
//! List the operations, each with what it does to the structure and to the model. threadcheck
//! generates scenarios, runs each on threads under many schedules, and checks that some order of
//! the calls gives the same results in the model. A failure comes back shrunk, explained and
//! replayable.
//!
//! ```
//! use std::collections::VecDeque;
//! use std::sync::Mutex;
//!
//! threadcheck_stm::Test::new(Mutex::<Vec<u8>>::default, VecDeque::<u8>::new)
//!     .op_with("push", 0..4u8, |list, v| list.lock().unwrap().insert(0, v), |m, v| m.push_back(v))
//!     .op("pop", |list| list.lock().unwrap().pop(), |m| m.pop_front())
//! #   .scenarios(20)
//!     .check();
//! ```
//!
//! Under `cargo test`, threads switch between calls and where they allocate, block or do I/O, and a
//! share of the executions is truly parallel. Under `cargo threadcheck test` they switch at every
//! atomic operation too. Start at [`Test`]; [`models`] has ready models, and [`choose`] makes a
//! model nondeterministic. With `.threads(1)` this is an ordinary state-machine test.
#![forbid(unsafe_code)]

// It comes first so that `new` and `op` are at the top of the builder's page.
mod test;

mod conditions;
mod flow;
pub mod models;
mod modifiers;
mod settings;
mod sharing;

pub use flow::{Giving, Holding};
pub use test::Test;
pub use threadcheck_harness::choose;
pub use threadcheck_harness::exports::*;
