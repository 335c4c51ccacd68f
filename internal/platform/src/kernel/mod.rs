//! What the ports ask of the system for themselves, one sub-module a system. No hook hears of it.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(port = "linux")]
mod linux;
#[cfg(port = "linux")]
pub use linux::*;

#[cfg(port = "macos")]
mod macos;
#[cfg(port = "macos")]
pub use macos::*;

#[cfg(port = "windows")]
mod windows;
#[cfg(port = "windows")]
pub use windows::*;

/// Does work that may call the system, in a hook between a call of the user's and its look at the error.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let (saved, result) = (errno(), work());
    set_errno(saved);
    result
}
