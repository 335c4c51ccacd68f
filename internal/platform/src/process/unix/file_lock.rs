//! Locks on files, which the standard library has only from Rust 1.89.

use crate::process::LockMode;
use std::fs::File;
use std::os::fd::AsRawFd;

/// Waits until the file is locked in this way. The lock goes when the file is closed.
pub fn lock_file(file: &File, mode: LockMode) {
    let operation = match mode {
        LockMode::Unlocked => libc::LOCK_UN,
        LockMode::Shared => libc::LOCK_SH,
        LockMode::Exclusive => libc::LOCK_EX,
    };
    // SAFETY: touches no memory.
    unsafe { libc::flock(file.as_raw_fd(), operation) };
}
