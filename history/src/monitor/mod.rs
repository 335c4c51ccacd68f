//! Procedures that decide linearizability for one kind of model without a search.
//!
//! A monitor also takes a history that is cut off, where a call may have a known output and yet
//! no end. Such a call is optional.

mod queue;
mod range_cover;
mod sequence;
mod set;
mod stack;

pub(crate) use queue::{drained_queue, queue};
pub(crate) use sequence::sequence;
pub(crate) use set::growing_set;
pub(crate) use stack::stack;
