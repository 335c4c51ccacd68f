//! Catching Ctrl+C.

use super::signal;
use libc::{SIGINT, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

static CAUGHT: AtomicUsize = AtomicUsize::new(0);
static NOTIFY: OnceLock<fn()> = OnceLock::new();
/// A function may have several addresses, and this one is compared.
static ON_ONE: extern "C" fn(c_int) = on_one;

/// How often Ctrl+C has been caught.
pub fn interrupts() -> usize {
    CAUGHT.load(Ordering::Relaxed)
}

/// Catches every Ctrl+C from here on, whatever it meant before.
pub fn catch_every_interrupt() {
    // SAFETY: the handler has the plain signature, and is async-signal-safe.
    unsafe { signal::set_action(SIGINT, count as extern "C" fn(_) as usize, libc::SA_RESTART) };
}

/// Catches the next Ctrl+C, unless the program has given it another meaning. The one after that
/// kills the process. The handler calls the first `notify` ever given, which must be
/// async-signal-safe.
pub fn catch_one_interrupt(notify: fn()) {
    NOTIFY.get_or_init(|| notify);
    if signal::has_default_action(SIGINT) {
        let flags = libc::SA_RESETHAND | libc::SA_RESTART;
        // SAFETY: the handler has the plain signature, and is async-signal-safe.
        unsafe { signal::set_action(SIGINT, ON_ONE as usize, flags) };
    }
}

/// Undoes [`catch_one_interrupt`]. If one was caught, the process dies of it after all, so that a
/// shell stops its loop and cargo its other tests.
pub fn release_interrupt() {
    if signal::action(SIGINT).sa_sigaction == ON_ONE as usize {
        signal::restore_default_action(SIGINT);
    }
    if interrupts() > 0 {
        signal::die_of(SIGINT);
        // SAFETY: it runs no code of ours.
        unsafe { libc::_exit(128 + SIGINT) }
    }
}

extern "C" fn count(_signal: c_int) {
    CAUGHT.fetch_add(1, Ordering::Relaxed);
}

extern "C" fn on_one(number: c_int) {
    // If the kernel has not restored the default, then a newer handler is calling this one.
    if let Some(notify) = NOTIFY.get().filter(|_| signal::has_default_action(SIGINT)) {
        count(number);
        notify();
    }
}
