//! The implementation for Linux and macOS. What differs between them is in `system`.

mod crash;
mod file_lock;
mod interrupt;
mod keeper;
mod program;
mod shared;
pub(crate) mod signal;
mod syscall;
mod tree;
mod worker;

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod system;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod system;

pub use crash::{on_crash, write_raw};
pub use file_lock::lock_file;
pub use interrupt::{catch_every_interrupt, catch_one_interrupt, interrupts, release_interrupt};
pub use program::{exec, fatal_signal, link_program};
pub use shared::SharedMemory;
pub use std::os::unix::net::UnixStream as WorkerChannel;
pub use system::*;
pub use tree::ProcessTree;
pub use worker::{find_parent, prepare_worker};

/// The variables that say where temporary files go.
pub const TEMPORARY_FOLDER_VARIABLES: &[&str] = &["TMPDIR"];
