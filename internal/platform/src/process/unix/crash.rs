//! Handlers for fatal signals and `exit`, which leave the program's own handlers in charge.

use super::signal;
use super::system::stack_pointer;
use crate::process::CrashHandler;
use libc::{c_int, c_void, sigaction, siginfo_t};
use std::sync::OnceLock;
use std::{mem, process};

const FATAL: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];

/// What a test program exits with when a test fails.
const TESTS_FAILED: c_int = 101;

/// A function touches each page of a large frame in turn, so an overflow is this close to the stack pointer.
const NEAR_STACK: usize = 4096;

type DetailedHandler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

struct InstalledHandler {
    handler: CrashHandler,
    /// A forked child inherits the handlers, but its death is not ours.
    process: u32,
    /// For each of [`FATAL`].
    previous: [sigaction; FATAL.len()],
}

static INSTALLED: OnceLock<InstalledHandler> = OnceLock::new();

/// Calls `handler` when the process crashes or exits. Only the first call has any effect.
pub fn on_crash(handler: CrashHandler) {
    let previous = FATAL.map(signal::action);
    if INSTALLED.set(InstalledHandler { handler, process: process::id(), previous }).is_err() {
        return;
    }
    let flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
    for (number, previous) in FATAL.into_iter().zip(previous) {
        if previous.sa_sigaction != libc::SIG_IGN {
            // SAFETY: the handler has the signature of `SA_SIGINFO`, and is async-signal-safe if the
            // caller's functions are.
            unsafe { signal::set_action(number, on_signal as DetailedHandler as usize, flags) };
        }
    }
    // SAFETY: the function lives as long as the process.
    unsafe { libc::atexit(on_exit) };
}

extern "C" fn on_exit() {
    let Some(installed) = INSTALLED.get() else { return };
    (installed.handler.around)(&|| {
        if installed.report("a call of `exit`") {
            // SAFETY: ends the process, which was ending anyway.
            unsafe { libc::_exit(TESTS_FAILED) };
        }
    });
}

extern "C" fn on_signal(number: c_int, details: *mut siginfo_t, context: *mut c_void) {
    let Some(installed) = INSTALLED.get() else { return };
    // SAFETY: the arguments are the kernel's.
    (installed.handler.around)(&|| unsafe { installed.handle(number, details, context) });
}

impl InstalledHandler {
    fn report(&self, cause: &str) -> bool {
        self.process == process::id() && (self.handler.report)(cause)
    }

    /// The earlier handler goes first, since it may recover. The standard library's does not: it
    /// aborts on a stack overflow, and otherwise restores the default action.
    ///
    /// # Safety
    /// The arguments must be those that the kernel gave to a handler with `SA_SIGINFO`.
    unsafe fn handle(&self, number: c_int, details: *mut siginfo_t, context: *mut c_void) {
        let Some(index) = FATAL.iter().position(|&fatal| fatal == number) else { return };
        let sigaction { sa_sigaction: previous, sa_flags: flags, .. } = self.previous[index];
        // SAFETY: the kernel filled in the details and the context, and a fault has an address. The
        // earlier handler is called with the signature that its flags declare.
        unsafe {
            let is_fault = (*details).si_code > 0;
            let is_near = |stack: usize| (*details).si_addr().addr().abs_diff(stack) <= NEAR_STACK;
            let is_bad_access = is_fault && [libc::SIGSEGV, libc::SIGBUS].contains(&number);
            if is_bad_access && stack_pointer(context).is_some_and(is_near) {
                // The stack for handlers has no room for a second signal.
                self.report("a stack overflow");
                signal::restore_default_action(libc::SIGABRT);
            }
            if flags & libc::SA_RESETHAND != 0 {
                signal::restore_default_action(number);
            }
            if previous == libc::SIG_DFL {
                // It stays blocked until we return.
                signal::die_of(number);
            } else if flags & libc::SA_SIGINFO != 0 {
                mem::transmute::<usize, DetailedHandler>(previous)(number, details, context);
            } else {
                mem::transmute::<usize, extern "C" fn(c_int)>(previous)(number);
            }
            // A fault happens again when we return. `abort` ends the process whatever a handler does.
            let fault_recurs = is_fault && signal::has_default_action(number);
            if previous == libc::SIG_DFL || fault_recurs || number == libc::SIGABRT {
                self.report(signal::name(number).unwrap_or_default());
            }
        }
    }
}

/// Writes to the standard error with no lock, buffer or capture.
pub fn write_raw(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        // SAFETY: reads at most the slice.
        match unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) } {
            written @ 1.. => bytes = &bytes[written as usize..],
            _ => return,
        }
    }
}
