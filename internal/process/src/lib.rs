//! Starts, watches and ends process trees, whatever they run.
//!
//! A program is started in the [`foreground`], as a [`BackgroundProcess`], or as a
//! [`WorkerProcess`] that answers messages. In each case a keeper or a job object stands behind it,
//! which kills the program and all its descendants if this process dies.
//!
//! This crate is internal to threadcheck and has no stable API: depend on `threadcheck-lin` or
//! `threadcheck-stm`.
#![forbid(unsafe_code)]

mod background;
mod exclusion;
pub mod exit;
pub mod foreground;
pub mod interrupt;
mod pipe;
mod tail;
mod worker;

pub use background::BackgroundProcess;
pub use exclusion::Exclusion;
pub use tail::mark_output;
pub use threadcheck_platform::process::{
    CAN_FORK, CrashHandler, Fork, SHELL_SETS_VARIABLES, TEMPORARY_FOLDER_VARIABLES, fix_addresses,
    link_program, on_crash, take_variable, this_program, write_raw,
};
pub use worker::{ParentProcess, WorkerProcess};
