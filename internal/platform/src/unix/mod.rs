//! The definitions of libc's functions that Linux and macOS share. The linker prefers them to libc's own.
//!
//! They are weak, so that a program may still bring its own. Each takes the arguments of libc's, with
//! the same promises, and then its return address. It forwards to the next definition unless user
//! code called it. Calls from shared libraries are always forwarded: libc may hold its own locks then.
//! Those that may wait are `C-unwind`, since `pthread_cancel` unwinds a thread through them.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the lines above say it for all")]

pub mod backtraces;
pub mod conditions;
pub(crate) mod fixed_heap;
pub mod heap;
pub(crate) mod real;
pub mod threads;
pub mod time;

use crate::Hooks;
use crate::kernel::{hook_words, is_in_program};

/// Defines the symbols.
#[doc(hidden)]
#[macro_export]
macro_rules! shadow_unix {
    ($hooks:ty, $mutex:ty) => {
        use $crate::unix::{self, backtraces, conditions, heap};
        $crate::entry_points! { "threadcheck_unix_shadows", weak:
            ["malloc"] 1 => heap::malloc::<$hooks>;
            ["calloc"] 2 => heap::calloc::<$hooks>;
            ["realloc"] 2 => heap::realloc::<$hooks>;
            ["posix_memalign"] 3 => heap::posix_memalign::<$hooks>;
            ["free"] 1 => heap::free::<$hooks>;
            ["pthread_cond_wait"] 2 => conditions::pthread_cond_wait::<$hooks, $mutex>;
            ["pthread_cond_timedwait"] 3 => conditions::pthread_cond_timedwait::<$hooks, $mutex>;
            ["pthread_cond_signal"] 1 => conditions::notify::<$hooks, false>;
            ["pthread_cond_broadcast"] 1 => conditions::notify::<$hooks, true>;
            ["sched_yield"] 0 => unix::threads::sched_yield::<$hooks>;
            ["pthread_join"] 2 => unix::threads::pthread_join::<$hooks>;
            ["pthread_detach"] 1 => unix::threads::pthread_detach::<$hooks>;
            ["sigaltstack"] _ => unix::threads::sigaltstack::<$hooks>;
            ["_Unwind_Backtrace"] _ => backtraces::walk::<$hooks>;
            ["gettimeofday"] 2 => unix::time::gettimeofday::<$hooks>;
            ["time"] 1 => unix::time::time::<$hooks>;
            ["usleep"] 1 => unix::time::usleep::<$hooks>;
            ["sleep"] 1 => unix::time::sleep_for_seconds::<$hooks>;
            ["clock_gettime"] 2 => unix::time::clock_gettime::<$hooks>;
            ["nanosleep"] 2 => unix::time::nanosleep::<$hooks>;
        }
    };
}

/// Begins a visit for a call from user code in the program itself.
#[inline(always)]
pub(crate) fn enter_from<H: Hooks>(caller: usize) -> Option<H> {
    if is_in_program(caller) { H::enter() } else { None }
}

/// Must be called once, before any thread is managed.
pub(crate) fn prepare_process() {
    /// The child of a `fork` has a copy of the runtime, but none of its other OS threads, so a hook would
    /// wait for them for ever or run their stacks a second time.
    extern "C" fn leave_hooks() {
        // SAFETY: null means that no runtime manages the thread, and is never followed.
        let words = unsafe { hook_words() };
        words.managed.take();
        words.active.take();
    }
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::pthread_atfork(None, None, Some(leave_hooks)) };
    threads::study_std_threads();
}
