//! The Linux implementation, for any processor and C library.

mod crash;
mod file_lock;
mod fork;
mod interrupt;
mod keeper;
mod procfs;
mod program;
mod shared;
pub(crate) mod signal;
mod syscall;
mod tree;
mod worker;

pub use crash::{on_crash, write_raw};
pub use file_lock::lock_file;
pub use fork::{Fork, fix_addresses, take_variable};
pub use interrupt::{catch_every_interrupt, catch_one_interrupt, interrupts, release_interrupt};
pub use program::{exec, fatal_signal, link_program, this_program};
pub use shared::SharedMemory;
pub use std::os::unix::net::UnixStream as WorkerChannel;
pub use tree::ProcessTree;
pub use worker::{find_parent, prepare_worker};
