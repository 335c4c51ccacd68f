//! Process trees, signals and shared memory, one sub-module a platform.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(not(target_os = "linux"))]
mod unsupported;
#[cfg(not(target_os = "linux"))]
pub use unsupported::*;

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
