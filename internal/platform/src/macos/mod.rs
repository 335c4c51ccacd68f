//! The port for macOS on aarch64. It has never been run.
//!
//! It is written from the sources of std, parking_lot and libc. There, a `Mutex` and a `Condvar` are those
//! of pthreads, and so is what a thread of parking_lot's sleeps on. `park` waits for a semaphore of
//! libdispatch's, and `RwLock`, `Once` and channels are built on `park`.
#![allow(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "`unix` says what holds for all shadows"
)]

#[doc(hidden)]
pub mod entropy;
#[doc(hidden)]
pub mod kqueues;
#[doc(hidden)]
pub mod locks;
mod real;
#[doc(hidden)]
pub mod threads;

pub use crate::event_queues::KernelObjects;
pub use crate::kernel::{OsThread, peek_futex, wake_word};
pub use crate::portable::{
    IoWait, IoWatch, Parker, TestThread, WeakExchange, are_descriptors_scarce, as_outermost_frame,
    await_exit, can_step, can_switch_stacks, can_trap, exit_with_message, fix_heap,
    intercept_next_thread, lend_stack, linked_probe, mask_of_lender, may_hide_fences, neighbours,
    replace_signal_mask, spawn_bare_thread, study_code, switch_stack, wait_on_word, wakes_at,
};
pub use crate::unix::backtraces::{describe_return_address, hash_callers};
pub use crate::unix::heap::release_block;

/// This port.
pub const PORT: crate::Port = crate::Port {
    standing: "This platform is untested: threadcheck has been built for it, but not run on it",
    needs_self_test: true,
    futex_sizes: &[size_of::<u8>(), size_of::<usize>()],
    models_memory: false,
    catches_io: false,
    limits: &[
        (
            "data races and weak memory",
            "std's `RwLock` and `unpark` can order threads with no trace",
        ),
        (
            "what other threads of the process wait for",
            "the system does not tell, so a deadlock takes a second to confirm",
        ),
    ],
};

#[doc(hidden)]
pub fn prepare_process() {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    PREPARED.call_once(crate::unix::prepare_process);
}

/// Makes the program's calls go to a type that implements [`Hooks`](crate::Hooks) and the
/// traits beside it, and defines `fn link_hooks()`, which must be called before they do.
#[macro_export]
macro_rules! install_hooks {
    ($hooks:ty) => {
        use $crate::macos::{entropy, kqueues, locks, threads};
        $crate::shadow_unix!($hooks, locks::AppleMutex);
        $crate::entry_points! { "threadcheck_shadows", weak:
            ["pthread_mutex_lock"] _ => locks::pthread_mutex_lock::<$hooks>;
            ["pthread_mutex_trylock"] _ => locks::pthread_mutex_trylock::<$hooks>;
            ["pthread_mutex_unlock"] _ => locks::pthread_mutex_unlock::<$hooks>;
            ["pthread_cond_timedwait_relative_np"] 3 => locks::pthread_cond_timedwait_relative_np::<$hooks>;
            ["dispatch_time"] _ => locks::dispatch_time;
            ["dispatch_semaphore_wait"] _ => locks::dispatch_semaphore_wait::<$hooks>;
            ["dispatch_semaphore_signal"] _ => locks::dispatch_semaphore_signal::<$hooks>;
            ["kqueue"] _ => kqueues::kqueue::<$hooks>;
            ["kevent"] _ => kqueues::kevent::<$hooks>;
            ["pthread_create"] _ => threads::pthread_create::<$hooks>;
            ["pthread_setname_np"] _ => threads::pthread_setname_np::<$hooks>;
            ["CCRandomGenerateBytes"] _ => entropy::generate_bytes::<$hooks>;
            ["getentropy"] _ => entropy::getentropy::<$hooks>;
        }
        #[cfg(threadcheck)]
        $crate::define_llvm_hooks!($hooks);

        /// Makes the linker take the hooks before it looks in libSystem.
        pub(crate) fn link_hooks() {
            unsafe extern "C" {
                safe fn threadcheck_shadows();
            }
            threadcheck_shadows();
            $crate::macos::prepare_process();
        }
    };
}

/// As for Linux. The symbols are private to the program, which keeps the loader from merging them with any other.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_points {
    (@weak $($name:expr),*) => { concat!(".weak_definition _", $($name,)* "\n.private_extern _", $($name),*) };
    (@strong $($name:expr),*) => { "" };
    ($anchor:literal, $binding:tt: $([$($name:expr),*] $count:tt $($prelude:ident)? => $target:path;)*) => {
        std::arch::global_asm!(
            ".text\n.p2align 2",
            concat!(".globl _", $anchor, "\n_", $anchor, ": ret"),
            $(concat!(
                ".globl _", $($name,)* "\n", $crate::entry_points!(@$binding $($name),*), "\n_", $($name,)* ": ",
                $crate::jump_with_caller!($count)
            ),)*
            $(sym $target,)*
        );
    };
}
