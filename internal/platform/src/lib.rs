//! What differs by system and processor: catching calls, waiting, switching stacks, walking frames.
//!
//! This crate is internal to threadcheck and has no stable API: depend on `threadcheck-lin` or
//! `threadcheck-stm`.
//!
//! Each port is one module, and all offer the same names, so no other crate needs a `cfg`. A port
//! catches what calls of the code under test it can, and hands them to the [`Hooks`] that were given
//! to [`install_hooks!`]. It decides nothing, and knows nothing of schedules.
//!
//! The ports are `linux`, `macos`, `windows` and `portable`, from which the others borrow whatever they
//! cannot do better. They are built from the other modules: `kernel` makes the calls that are not
//! caught, `processor` and `code` know instructions, and `llvm` and `unix` hold the hooks that are shared.

mod hooks;
pub mod process;
mod system;

#[cfg(shadowing)]
mod captured_output;
#[cfg(shadowing)]
mod clock;
#[cfg(shadowing)]
mod frames;
#[cfg(shadowing)]
mod kernel;
#[cfg(shadowing)]
#[doc(hidden)]
pub mod llvm;
#[cfg(shadowing)]
mod new_thread;
#[cfg(shadowing)]
mod processor;
#[cfg(shadowing)]
mod random;
#[cfg(shadowing)]
pub use {
    captured_output::redirect_captured_output,
    clock::set_clock_lead,
    frames::{ReturnAddresses, hash_call_stack},
    kernel::{hook_words, is_static, keeping_errno, peek, read_clock, stack_floor, yield_now},
    processor::{stack_position, start_stepping},
};

#[cfg(any(port = "linux", port = "windows"))]
mod code;
#[cfg(any(port = "macos", port = "windows"))]
mod event_queues;
#[cfg(any(port = "linux", port = "windows"))]
mod futex;
#[cfg(any(port = "linux", port = "macos"))]
#[doc(hidden)]
pub mod unix;
#[cfg(any(port = "macos", port = "windows"))]
mod waiters;

#[cfg(port = "linux")]
#[doc(hidden)]
pub mod linux;
#[cfg(port = "linux")]
pub use linux::*;

#[cfg(port = "macos")]
#[doc(hidden)]
pub mod macos;
#[cfg(port = "macos")]
pub use macos::*;

#[cfg(port = "windows")]
#[doc(hidden)]
pub mod windows;
#[cfg(port = "windows")]
pub use windows::*;

#[cfg(not(port = "linux"))]
#[cfg_attr(shadowing, allow(dead_code, unreachable_pub, reason = "a port borrows only a part"))]
mod portable;
#[cfg(not(shadowing))]
pub use portable::*;

pub use hooks::*;
pub use system::*;

/// Whether `cargo threadcheck` made this build, so that memory accesses are caught too.
pub const IS_INSTRUMENTED: bool = cfg!(threadcheck);
/// The platform that this is built for, unless it was built there too.
pub const CROSS_TARGET: Option<&str> = option_env!("THREADCHECK_CROSS_TARGET");
/// Whether this port catches calls to the system at all.
pub const CATCHES_CALLS: bool = cfg!(shadowing);
