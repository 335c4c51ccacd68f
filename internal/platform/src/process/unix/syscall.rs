//! Safe forms of system calls. A keeper uses them too, so they are async-signal-safe.

use libc::{c_int, pid_t};
use std::io;

/// Turns the -1 with which a system call fails into its error.
pub(super) fn checked(result: c_int) -> io::Result<c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Says which descriptors can be read without blocking. A negative descriptor is passed over, and
/// a negative time is for ever.
pub(super) fn poll<const N: usize>(descriptors: [c_int; N], milliseconds: c_int) -> [bool; N] {
    let mut entries = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the array has `N` entries.
    unsafe { libc::poll(entries.as_mut_ptr(), N as libc::nfds_t, milliseconds) };
    entries.map(|entry| entry.revents != 0)
}

/// Says whether the signal was sent. A negative target is a group.
pub(super) fn kill(target: pid_t, signal: c_int) -> bool {
    // SAFETY: touches no memory.
    unsafe { libc::kill(target, signal) == 0 }
}

/// The group of a process, where 0 is this one; or -1 if there is no such process.
pub(super) fn group_of(process: pid_t) -> pid_t {
    // SAFETY: touches no memory.
    unsafe { libc::getpgid(process) }
}
