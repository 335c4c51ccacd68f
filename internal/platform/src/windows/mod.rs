//! The port for Windows on x86-64.
//!
//! A program calls the system through its import table. Before `main`, the entries of the functions that we
//! catch are pointed at our shadows. Each takes the arguments of the system's function, with the same promises,
//! and forwards to it unless user code called. Libraries have tables of their own, which are left alone.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the lines above say it for all")]

mod backtraces;
mod completion_ports;
mod heap;
mod imports;
mod study;
mod threads;
mod time;
mod trap;
mod waits;

pub use crate::code::WeakExchange;
pub use crate::event_queues::KernelObjects;
pub use crate::futex::{Parker, wakes_at};
pub use crate::kernel::{peek_futex, wait_on_word, wake_word};
pub use crate::portable::{
    IoWait, IoWatch, OsThread, TestThread, are_descriptors_scarce, as_outermost_frame, await_exit,
    can_step, can_switch_stacks, exit_with_message, fix_heap, hash_callers, intercept_next_thread,
    lend_stack, linked_probe, mask_of_lender, may_hide_fences, neighbours, replace_signal_mask,
    spawn_bare_thread, switch_stack,
};
pub use backtraces::describe_return_address;
pub use heap::release_block;
#[doc(hidden)]
pub use study::note_hooks;
pub use study::study_code;
#[doc(hidden)]
pub use threads::on_thread_event;
pub use trap::can_trap;

use crate::{AtomicHooks, HeapHooks, IoHooks, StepHooks, ThreadHooks};

/// This port.
pub const PORT: crate::Port = crate::Port {
    standing: "This platform is tested only under Wine, and not on Windows itself",
    needs_self_test: true,
    futex_sizes: &[size_of::<u8>(), size_of::<u32>()],
    models_memory: true,
    catches_io: false,
    limits: &[
        (
            "whether the program has fences in C",
            "the image has no names, so weak memory is tried only on request",
        ),
        (
            "what other threads of the process wait for",
            "the system does not tell, so a deadlock takes a second to confirm",
        ),
    ],
};

/// parking_lot looks its functions up once, and keeps what it finds, so this comes before `main`.
#[doc(hidden)]
pub extern "C" fn prepare_process<
    H: HeapHooks + ThreadHooks + IoHooks + AtomicHooks + StepHooks,
>() {
    trap::handle_exceptions::<H>();
    imports::patch::<H>();
}

/// Makes the program's calls go to a type that implements [`Hooks`](crate::Hooks) and the
/// traits beside it, and defines `fn link_hooks()`, which must be called before they do.
#[macro_export]
macro_rules! install_hooks {
    ($hooks:ty) => {
        #[cfg(threadcheck)]
        $crate::define_llvm_hooks!($hooks);

        #[used]
        #[unsafe(link_section = ".CRT$XCT")]
        static BEFORE_MAIN: extern "C" fn() = $crate::windows::prepare_process::<$hooks>;

        /// The linker sorts these by their sections, and std's is in `XLB`.
        #[used]
        #[unsafe(link_section = ".CRT$XLY")]
        static AFTER_DESTRUCTORS: unsafe extern "system" fn(usize, u32, usize) =
            $crate::windows::on_thread_event::<$hooks>;

        /// Makes the linker take the hooks, which nothing else refers to.
        pub(crate) fn link_hooks() {
            std::hint::black_box((&BEFORE_MAIN, &AFTER_DESTRUCTORS));
            #[cfg(threadcheck)]
            {
                unsafe extern "C" {
                    safe static threadcheck_llvm_hooks: u8;
                    safe static threadcheck_llvm_hooks_end: u8;
                }
                let ends =
                    [&raw const threadcheck_llvm_hooks, &raw const threadcheck_llvm_hooks_end];
                $crate::windows::note_hooks(ends[0].addr()..ends[1].addr());
            }
        }
    };
}

/// As for Linux, with a symbol at either end of them all.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_points {
    ($anchor:literal, strong: $([$($name:expr),*] $count:tt $($prelude:ident)? => $target:path;)*) => {
        std::arch::global_asm!(
            concat!(".text; .globl ", $anchor, "; ", $anchor, ": ret"),
            $(concat!(
                ".p2align 4; .globl ", $($name,)* "; ", $($name,)* ": ", $($crate::$prelude!(),)?
                $crate::jump_with_caller!($count, concat!($($name),*))
            ),)*
            concat!(".globl ", $anchor, "_end; ", $anchor, "_end: ret"),
            $(sym $target,)*
        );
    };
}

/// Four arguments go in registers, and the rest on the stack, above a place for each of those four. So to add
/// a sixth takes a frame, which must be described for the unwinder. `wide` is for [`wide_exchange`].
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! jump_with_caller {
    (1, $name:expr) => { "mov rdx, [rsp]; jmp {}" };
    (2, $name:expr) => { "mov r8, [rsp]; jmp {}" };
    (3, $name:expr) => { "mov r9, [rsp]; jmp {}" };
    (_, $name:expr) => { "jmp {}" };
    (5, $name:expr) => {
        $crate::jump_with_caller!(@in_frame $name,
            "mov rax, [rsp + 96]; mov [rsp + 32], rax; mov rax, [rsp + 56]; mov [rsp + 40], rax; call {}")
    };
    (wide, $name:expr) => {
        $crate::jump_with_caller!(@in_frame $name,
            "mov [rsp + 64], rcx; mov [rsp + 72], rdx; mov [rsp + 80], r8; mov [rsp + 88], r9; \
            lea rcx, [rsp + 56]; call {}; mov rax, [rsp + 72]; mov rdx, [rsp + 80]")
    };
    (@in_frame $name:expr, $body:expr) => {
        concat!(".seh_proc ", $name, "; sub rsp, 56; .seh_stackalloc 56; .seh_endprologue; ",
            $body, "; nop; add rsp, 56; ret; .seh_endproc")
    };
}

/// Stable Rust has no other operation on 128 bits.
#[doc(hidden)]
#[macro_export]
macro_rules! define_wide_hooks {
    ($hooks:ty) => {
        $crate::entry_points! { "threadcheck_wide_hooks", strong:
            ["__tsan_atomic128_compare_exchange_val"] wide => $crate::windows::wide_exchange::<$hooks>;
        }
    };
}

/// LLVM passes each 128-bit value as two words, unlike C. This is given the return address and all the
/// arguments, and puts its result in the place of the value that was expected.
#[doc(hidden)]
pub unsafe extern "C" fn wide_exchange<H: AtomicHooks>(frame: &mut [u64; 8]) {
    let [caller, word, .., order, on_failure] = *frame;
    let values = [2, 4].map(|at| u128::from(frame[at + 1]) << 64 | u128::from(frame[at]));
    let orders = [order as u32, on_failure as u32];
    // SAFETY: LLVM's promise.
    let found: u128 =
        unsafe { crate::llvm::exchange_any::<H, _>(word as _, values, orders, caller as _) };
    (frame[2], frame[3]) = (found as u64, (found >> 64) as u64);
}
