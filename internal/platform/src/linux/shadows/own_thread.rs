//! Calls that concern the OS thread itself, and so must not be made on a carrier that others share.
//!
//! They are rare, so a thread that makes one simply stays on its own OS thread from then on.

use super::real;
use crate::{OsThread, ThreadHooks};
use libc::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The first two concern the mask of signals. For the others, glibc has every OS thread make the call.
const NAMES: [&str; 12] = [
    "pthread_sigmask\0",
    "sigprocmask\0",
    "setuid\0",
    "setgid\0",
    "seteuid\0",
    "setegid\0",
    "setreuid\0",
    "setregid\0",
    "setresuid\0",
    "setresgid\0",
    "setgroups\0",
    "initgroups\0",
];
static ADDRESSES: [AtomicUsize; NAMES.len()] = [const { AtomicUsize::new(0) }; NAMES.len()];
/// Whether user code has cared for a mask, so that the threads which it spawns must inherit theirs.
pub(super) static ARE_MASKS_USED: AtomicBool = AtomicBool::new(false);

/// A signal handler or the child of a fork may make these calls, and must not look them up.
pub extern "C" fn look_up_all() {
    NAMES.iter().zip(&ADDRESSES).for_each(|(name, it)| it.store(real::find(name, None), Relaxed));
}

/// Moves a thread that is in user code to its own OS thread.
pub(super) fn go_there<H: ThreadHooks>(uses_mask: bool) {
    if let Some(_visit) = H::enter() {
        ARE_MASKS_USED.fetch_or(uses_mask, Relaxed);
        H::stay_on_own_thread();
    }
}

/// The function with this index in `NAMES`.
pub unsafe extern "C" fn call<H: ThreadHooks, const CALL: usize>(
    a: usize,
    b: usize,
    c: usize,
) -> c_int {
    type Function = unsafe extern "C" fn(usize, usize, usize) -> c_int;
    go_there::<H>(CALL < 2);
    if ADDRESSES[CALL].load(Relaxed) == 0 {
        look_up_all();
    }
    // SAFETY: glibc has each of them, with at most three integers or pointers as its arguments. The
    // caller's promise is passed on.
    unsafe { std::mem::transmute::<usize, Function>(ADDRESSES[CALL].load(Relaxed))(a, b, c) }
}

/// Threads that share a carrier would otherwise all have its id.
pub extern "C" fn gettid<H: ThreadHooks>() -> c_int {
    H::enter().map_or_else(OsThread::current, |hooks| hooks.owner()).0
}
