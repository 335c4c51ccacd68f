//! The workload of `threadcheck-lin` and `threadcheck-stm`: operations, scenarios and the judge. Depend
//! on one of those: what they do not re-export is internal, and may change in any release.
//!
//! A front's `builder` erases the user's types (`erased`) into a `definition`. That is a `workload` for
//! the search, which asks it to `generate` each `scenario`, to make one `execution` after another, and
//! to `judge` the history that each `call` leaves. For a failure it offers smaller scenarios
//! (`shrink`), and fills in the `record`.
#![forbid(unsafe_code)]

mod builder;
mod call;
mod coverage;
mod definition;
mod erased;
mod execution;
mod generate;
mod judge;
mod record;
mod reminder;
mod scenario;
mod shrink;
mod stored;
#[cfg(feature = "tokio")]
mod tokio_runtime;
mod tracked;
mod workload;

pub use exports::*;
pub use scenario::choose;

/// What both fronts re-export at their roots.
pub mod exports {
    pub use crate::definition::{Count, Guards, Ids, Scenario};
    pub use crate::erased::{Generated, Held, Returned, access, hold, hold_mut, hold_ref};
    pub use crate::tracked::{Tracked, tracked};
    pub use proptest;
    pub use threadcheck_history::Consistency;
    pub use threadcheck_runtime::{Allocator, yield_point};
    pub use threadcheck_search::{
        Engine, Exploration, Failure, FailureKind, Memory, OperationCoverage, Report, Scheduler,
        Timeouts, explore,
    };
}

/// What the fronts are built from.
#[doc(hidden)]
pub mod internal {
    pub use crate::call::{Body, body, holding_body, releasing_body};
    pub use crate::definition::{
        Definition, HandleSource, HandleUse, MAX_CALLS, MAX_THREADS, ModelOperation, Operation,
        Pattern, Reference, model_step,
    };
    pub use crate::erased::{Arguments, cast, cast_mut};
    pub use crate::reminder::Reminder;
    pub use crate::workload::into_setup;
    pub use threadcheck_runtime::Wait;
    pub use threadcheck_search::{Settings, Setup, search_settings};
}
