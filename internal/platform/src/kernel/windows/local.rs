//! Thread-local storage that a hook can read without a call.
//!
//! With the GNU toolchain, `thread_local!` allocates at its first use and overwrites the last error.

use crate::HookWords;
use std::cell::Cell;
use std::ffi::c_void;
use std::time::Duration;

/// All zeros is its first value.
#[repr(C)]
pub(crate) struct Locals {
    words: HookWords,
    /// The handle of the timer that the thread has just set, and the time that it set.
    pub(crate) timer: Cell<(usize, Duration)>,
    /// The argument with which the OS thread was started, if that was ours.
    pub(crate) new_thread: Cell<*mut c_void>,
    /// Whether the destructors of its thread-locals have begun to run.
    pub(crate) is_ending: Cell<bool>,
    /// The one return address that std's next walk of the stack finds, or zero.
    pub(crate) pretended: Cell<usize>,
}

std::arch::global_asm!(
    ".section .tls$,\"dw\"",
    ".p2align 3; .globl threadcheck_locals",
    "threadcheck_locals: .zero {size}",
    ".text",
    size = const size_of::<Locals>(),
);

/// Assembly that returns from the function if [`HookWords::active`] is null. It keeps the arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! unless_inactive {
    () => {
        "mov eax, [rip + _tls_index]; mov r10, gs:[0x58]; mov r10, [r10 + 8 * rax]; \
        lea r10, [r10 + threadcheck_locals@SECREL32]; cmp qword ptr [r10 + 8], 0; jne 2f; ret; 2: "
    };
}

#[inline(always)]
pub(crate) fn locals<'a>() -> &'a Locals {
    let locals: *const Locals;
    // SAFETY: the sequence that compilers use for a module's own thread-locals. The storage starts as zeros
    // and lasts as long as the thread, and `&Locals` cannot leave the thread.
    unsafe {
        std::arch::asm!("mov {1:e}, [rip + _tls_index]", "mov {0}, gs:[0x58]", "mov {0}, [{0} + 8 * {1}]",
            "lea {0}, [{0} + threadcheck_locals@SECREL32]",
            out(reg) locals, out(reg) _, options(pure, nomem, nostack));
        &*locals
    }
}

/// Those of the current thread.
///
/// # Safety
/// Only the installed [`Hooks`](crate::Hooks) may use them, since they follow the pointers.
#[inline(always)]
pub unsafe fn hook_words<'a>() -> &'a HookWords {
    &locals().words
}
