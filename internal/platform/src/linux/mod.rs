//! The port for Linux with glibc, on x86-64 and aarch64.

mod credentials;
mod neighbours;
mod objects;
#[doc(hidden)]
pub mod shadows;
mod stacks;
mod study;
mod symbols;
mod test_harness;
mod trap;

pub use crate::code::WeakExchange;
pub use crate::futex::{Parker, wakes_at};
pub use crate::kernel::{OsThread, exit_with_message, peek_futex, wait_on_word, wake_word};
pub use crate::unix::backtraces::{describe_return_address, hash_callers};
pub use crate::unix::fixed_heap::fix_heap;
pub use crate::unix::heap::release_block;
pub use credentials::mask_of_lender;
pub use neighbours::neighbours;
pub use objects::{IoWait, IoWatch, KernelObjects, are_descriptors_scarce};
pub use shadows::threads::{TestThread, intercept_next_thread};
pub use stacks::{
    as_outermost_frame, can_switch_stacks, lend_stack, replace_signal_mask, switch_stack,
};
pub use study::{may_hide_fences, study_code};
pub use test_harness::{await_exit, linked_probe, spawn_bare_thread};
pub use trap::{can_step, can_trap};

/// This port.
pub const PORT: crate::Port = crate::Port {
    standing: match cfg!(target_arch = "x86_64") {
        true => "This platform is tested on real machines",
        false => "This platform is tested only under emulation, with qemu-user",
    },
    needs_self_test: false,
    futex_sizes: &[size_of::<u32>()],
    models_memory: true,
    catches_io: true,
    limits: &[
        #[cfg(target_arch = "aarch64")]
        ("atomic instructions in assembly", "of assembly, only `dmb` and `dsb` are watched"),
    ],
};

#[doc(hidden)]
pub fn prepare_process<H: crate::AtomicHooks + crate::StepHooks>() {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    PREPARED.call_once(|| {
        crate::unix::prepare_process();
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
                safe fn threadcheck_unix_shadows();
                safe fn threadcheck_io_shadows();
                #[cfg(threadcheck)]
                safe fn threadcheck_llvm_hooks();
            }
            threadcheck_shadows();
            threadcheck_unix_shadows();
            threadcheck_io_shadows();
            #[cfg(threadcheck)]
            threadcheck_llvm_hooks();
            $crate::linux::prepare_process::<$hooks>();
        }
    };
}

/// Defines C symbols that jump to a Rust function as `jump_with_caller!` does, and an empty function
/// that keeps them all in the program. A macro after the count gives code to run first.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_points {
    (@weak) => { ".weak " };
    (@strong) => { ".globl " };
    ($anchor:literal, $binding:tt: $([$($name:expr),*] $count:tt $($prelude:ident)? => $target:path;)*) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.", $anchor, ",\"ax\",@progbits; .p2align 2"),
            concat!(".globl ", $anchor, "; .hidden ", $anchor, "; .type ", $anchor, ",@function"),
            concat!($anchor, ": ret"),
            $(concat!(
                ".p2align 5; ", $crate::entry_points!(@$binding), $($name,)* "; .type ", $($name,)* ",@function; ",
                $($name,)* ": ", $($crate::$prelude!(),)? $crate::jump_with_caller!($count)
            ),)*
            ".popsection",
            $(sym $target,)*
        );
    };
}
