//! Thread-local storage that a hook can read without a call.

use crate::HookWords;

// `thread_local!` would do, but a library's is compiled as a function call, around which every hook
// would have to save its registers.
std::arch::global_asm!(
    ".pushsection .tbss.threadcheck_hook_words,\"awT\",@nobits",
    ".p2align 3; .globl threadcheck_hook_words; .hidden threadcheck_hook_words",
    ".type threadcheck_hook_words,@tls_object; .size threadcheck_hook_words, {size}",
    "threadcheck_hook_words: .zero {size}",
    ".popsection",
    size = const size_of::<HookWords>(),
);

/// Assembly that returns from the function if [`HookWords::active`] is null. It keeps the arguments.
#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
#[macro_export]
macro_rules! unless_inactive {
    () => {
        "mov rax, [rip + threadcheck_hook_words@GOTTPOFF]; cmp qword ptr fs:[rax + 8], 0; jne 2f; ret; 2: "
    };
}

/// The same for this processor.
#[cfg(target_arch = "aarch64")]
#[doc(hidden)]
#[macro_export]
macro_rules! unless_inactive {
    () => {
        "adrp x9, :gottprel:threadcheck_hook_words; ldr x9, [x9, :gottprel_lo12:threadcheck_hook_words]; \
        mrs x10, tpidr_el0; add x9, x9, x10; ldr x9, [x9, 8]; cbnz x9, 2f; ret; 2: "
    };
}

/// Those of the current thread.
///
/// # Safety
/// Only the installed [`Hooks`](crate::Hooks) may use them, since they follow the pointers.
#[inline(always)]
pub unsafe fn hook_words<'a>() -> &'a HookWords {
    let words: *const HookWords;
    // SAFETY: the initial-exec sequence of the processor's ABI. The storage starts as zeros
    // and lasts as long as the thread, and `&HookWords` cannot leave the thread. A stack always runs
    // with its own thread pointer, so the result may be kept.
    unsafe {
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("adrp {0}, :gottprel:threadcheck_hook_words",
            "ldr {0}, [{0}, :gottprel_lo12:threadcheck_hook_words]", "mrs {1}, tpidr_el0", "add {0}, {0}, {1}",
            out(reg) words, out(reg) _, options(pure, nomem, nostack));
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {0}, fs:[0]", "add {0}, [rip + threadcheck_hook_words@GOTTPOFF]",
            out(reg) words, options(pure, nomem, nostack));
        &*words
    }
}
