//! The names of signals, and the actions that they have.

use libc::{c_int, sigaction};
use std::{mem, ptr};

pub(crate) fn name(signal: c_int) -> Option<&'static str> {
    Some(match signal {
        libc::SIGSEGV => "SIGSEGV (segmentation fault)",
        libc::SIGBUS => "SIGBUS (bus error)",
        libc::SIGILL => "SIGILL (illegal instruction)",
        libc::SIGFPE => "SIGFPE (arithmetic error)",
        libc::SIGABRT => "SIGABRT (abort)",
        libc::SIGTRAP => "SIGTRAP (breakpoint)",
        libc::SIGTERM => "SIGTERM (terminated)",
        libc::SIGKILL => "SIGKILL (killed, perhaps for lack of memory)",
        _ => return None,
    })
}

pub(crate) fn action(signal: c_int) -> sigaction {
    // SAFETY: zero is a valid `sigaction`, which the call fills in without changing anything.
    unsafe {
        let mut action = mem::zeroed();
        sigaction(signal, ptr::null(), &mut action);
        action
    }
}

pub(crate) fn has_default_action(signal: c_int) -> bool {
    action(signal).sa_sigaction == libc::SIG_DFL
}

pub(crate) fn restore_default_action(signal: c_int) {
    // SAFETY: the default action runs no code of ours.
    unsafe { set_action(signal, libc::SIG_DFL, 0) };
}

/// Raises a signal with its default action. It returns if the signal is blocked.
pub(crate) fn die_of(signal: c_int) {
    restore_default_action(signal);
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::raise(signal) };
}

/// # Safety
/// The handler must be `SIG_DFL`, or async-signal-safe and of the signature that the flags imply.
pub(crate) unsafe fn set_action(signal: c_int, handler: usize, flags: c_int) {
    // SAFETY: zero is a valid `sigaction` with an empty mask, and the rest is the caller's promise.
    unsafe {
        let mut action: sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, flags);
        sigaction(signal, &action, ptr::null_mut());
    }
}
