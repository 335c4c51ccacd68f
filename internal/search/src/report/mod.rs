//! What a run gives back: a report of what passed, or a failure.

mod command;
mod failure;
mod passed;
mod sort;
mod totals;

pub use failure::Failure;
pub use passed::{OperationCoverage, Report};
pub(crate) use sort::{Sort, operations};
pub(crate) use totals::{Claim, Totals, counted};
