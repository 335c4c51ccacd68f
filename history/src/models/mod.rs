//! Ready models. Each has an enum of operations, and all answer with a [`Reply`].
//!
//! A key-value store is a [`Register`] or a [`Text`] for each key: see
//! [`Checker::check_by_key`](crate::Checker::check_by_key).

mod counter;
mod drained_queue;
mod keyed;
mod mutex;
mod register;
mod sequence;
mod set;
mod text;

pub use crate::operations::{Reply, SequenceOp, SetOp};
pub use counter::{Counter, CounterOp};
pub use drained_queue::{DrainedQueue, QueueOp, QueueState};
pub use keyed::Keyed;
pub use mutex::{Mutex, MutexOp};
pub use register::{Register, RegisterOp};
pub use sequence::{Queue, Stack};
pub use set::Set;
pub use text::{Text, TextOp};
