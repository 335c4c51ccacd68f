//! For any workload: generate a case, execute it, judge it, shrink a failure and report it.
//!
//! This crate is internal to threadcheck and has no stable API: depend on `threadcheck-lin` or
//! `threadcheck-stm`.
//!
//! A [`Workload`] offers cases, and knows how to run and judge one. The `driver` starts a `search`,
//! which gives each case to a runner for a *trial*: some executions under different schedules. The
//! runner is in this process, in a worker under `isolation`, or in a `fresh` process each time. A failure goes to `shrink`, then to
//! `report`, and is kept in `storage` under its `token`. The simplest workload is the `closure`.
#![forbid(unsafe_code)]

mod build_folder;
mod case;
mod closure;
mod context;
mod driver;
mod evidence;
mod execution;
mod findings;
mod fresh;
pub mod hash;
mod isolation;
mod mistake;
mod report;
mod runner;
mod search;
mod search_id;
mod settings;
mod shrink;
mod start;
mod status;
mod storage;
mod test_harness;
mod token;
mod trial;
mod whole_test;
mod workload;

pub use case::{Case, Description, Origin, Outline};
pub use closure::{Exploration, explore};
pub use driver::{Setup, check, count_failures, expect_failure, run};
#[cfg(feature = "loom")]
pub use execution::loom;
pub use execution::{Activity, Defect, DropCounter, Execution, FailureKind, Observer};
pub use mistake::Mistake;
pub use report::{Failure, OperationCoverage, Report};
pub use settings::{Engine, Method, Settings};
pub use shrink::{Shrinker, drop_pair, drop_runs};
pub use threadcheck_runtime::{Memory, RandomStrategy as Scheduler, Timeouts};
pub use token::{Numbers, StoredCase};
pub use trial::{Coverage, Tally, Trial};
pub use workload::{CaseSource, Goal, Judgement, Listed, Runnable, Workload};
