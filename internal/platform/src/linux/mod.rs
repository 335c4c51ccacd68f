//! The port for x86-64 Linux with glibc.

mod captured_output;
mod code;
mod credentials;
mod frames;
mod kernel;
#[doc(hidden)]
pub mod llvm;
mod local;
mod neighbours;
mod objects;
#[doc(hidden)]
pub mod shadows;
mod stacks;
#[doc(hidden)]
pub mod tasks;
mod test_harness;
mod trap;
mod words;

pub use captured_output::redirect_captured_output;
pub use code::{WeakExchange, may_hide_fences, study_code};
pub use credentials::mask_of_lender;
pub use frames::{
    ReturnAddresses, as_outermost_frame, hash_call_stack, hash_callers, stack_floor, stack_position,
};
pub use kernel::{
    OsThread, Parker, exit_with_message, is_static, keeping_errno, peek, peek_futex, read_clock,
    wait_on_word, wake_word, yield_now,
};
pub use local::hook_words;
pub use neighbours::neighbours;
pub use objects::{IoWait, IoWatch, KernelObjects, are_descriptors_scarce};
pub use shadows::backtraces::describe_return_address;
pub use shadows::fixed_heap::fix_heap;
pub use shadows::futex::wakes_at;
pub use shadows::heap::release_block;
pub use shadows::threads::{TestThread, intercept_next_thread};
pub use shadows::time::set_clock_lead;
pub use stacks::{can_switch_stacks, lend_stack, replace_signal_mask, switch_stack};
pub use test_harness::{await_exit, linked_probe, spawn_bare_thread};
pub use trap::{can_trap, start_stepping};

#[doc(hidden)]
pub fn prepare_process<H: crate::AtomicHooks + crate::StepHooks>() {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    PREPARED.call_once(|| {
        local::leave_hooks_at_fork();
        shadows::threads::study_std_threads();
        can_switch_stacks().then(credentials::wrap_handler);
    });
    trap::route_traps::<H>();
}

/// Makes the program's calls go to a type that implements [`Hooks`](crate::Hooks) and the
/// traits beside it, and defines `fn link_hooks()`, which must be called before they do.
#[macro_export]
macro_rules! install_hooks {
    ($hooks:ty) => {
        $crate::shadow_libc!($hooks);
        #[cfg(threadcheck)]
        $crate::define_llvm_hooks!($hooks);

        /// Makes the linker take the hooks, which nothing else refers to.
        pub(crate) fn link_hooks() {
            unsafe extern "C" {
                safe fn threadcheck_shadows();
                safe fn threadcheck_io_shadows();
                #[cfg(threadcheck)]
                safe fn threadcheck_llvm_hooks();
            }
            threadcheck_shadows();
            threadcheck_io_shadows();
            #[cfg(threadcheck)]
            threadcheck_llvm_hooks();
            $crate::linux::prepare_process::<$hooks>();
        }
    };
}

/// Defines C symbols that put their return address in a register, as one more argument, and jump
/// to a Rust function; and an empty function that keeps them all in the program. Text before the
/// register is code to run first.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_points {
    ($anchor:literal, $binding:literal: $([$($name:expr),*] $(($prelude:expr))? $register:literal => $target:path;)*) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.", $anchor, ",\"ax\",@progbits"),
            concat!(".globl ", $anchor, "; .hidden ", $anchor, "; .type ", $anchor, ",@function"),
            concat!($anchor, ": ret"),
            $(concat!(
                ".p2align 5; ", $binding, " ", $($name,)* "; .type ", $($name,)* ",@function; ",
                $($name,)* ": ", $($prelude,)? "mov ", $register, ", [rsp]; jmp {}"
            ),)*
            ".popsection",
            $(sym $target,)*
        );
    };
}
