//! Process trees, signals and shared memory, one sub-module a platform.

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod unix;
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
mod unsupported;
#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
pub use unsupported::*;

#[cfg(not(target_os = "linux"))]
mod unforked;

/// Whether the usual shell takes `NAME=VALUE` before a command.
pub const SHELL_SETS_VARIABLES: bool = !cfg!(windows);
/// The size of a [`SharedMemory`]. Pages that are never touched cost nothing.
pub const SHARED_BYTES: usize = 4 << 20;

/// How a new process tree stands to our terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// It may read from the terminal, and gets Ctrl+C when we do.
    Foreground,
    /// It is in a group of its own, which no signal to ours reaches.
    Background,
}

/// How a file is locked.
#[derive(Clone, Copy)]
pub enum LockMode {
    /// Not at all.
    Unlocked,
    /// Together with others.
    Shared,
    /// Against all others.
    Exclusive,
}

/// What to do when this process is about to die. Both functions must be async-signal-safe.
pub struct CrashHandler {
    /// Calls its argument, which is all of the handling, any earlier signal handler included.
    pub around: fn(&dyn Fn()),
    /// Is told the cause. If it returns true, an exit becomes a failing one.
    pub report: fn(&str) -> bool,
}
