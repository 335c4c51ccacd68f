//! Definitions of libc's functions that the linker prefers to libc's own.
//!
//! They are weak, so that a program may still bring its own. Each takes the arguments of libc's, with
//! the same promises, and then its return address. It forwards to the next definition unless user
//! code called it. Calls from shared libraries are always forwarded: libc may hold its own locks then.
//! Those that may wait are `C-unwind`, since `pthread_cancel` unwinds a thread through them.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the lines above say it for all")]

pub mod backtraces;
pub mod conditions;
pub(super) mod fixed_heap;
pub(super) mod futex;
pub mod heap;
pub mod io;
pub mod locks;
pub mod own_thread;
mod real;
pub mod system_calls;
pub mod thread_locals;
pub mod threads;
pub mod time;

use crate::Hooks;

#[doc(hidden)]
#[macro_export]
macro_rules! shadow_libc {
    ($hooks:ty) => {
        use $crate::linux::shadows::{backtraces, conditions, heap, io, locks, own_thread, system_calls, thread_locals, threads, time};
        $crate::entry_points! { "threadcheck_shadows", ".weak":
            ["malloc"] "rsi" => heap::malloc::<$hooks>;
            ["calloc"] "rdx" => heap::calloc::<$hooks>;
            ["realloc"] "rdx" => heap::realloc::<$hooks>;
            ["posix_memalign"] "rcx" => heap::posix_memalign::<$hooks>;
            ["free"] "rsi" => heap::free::<$hooks>;
            ["malloc_usable_size"] "r11" => heap::malloc_usable_size;
            // Its seven arguments leave no register, and it needs no return address.
            ["syscall"] "r11" => system_calls::syscall::<$hooks>;
            ["getrandom"] "rcx" => system_calls::getrandom::<$hooks>;
            ["pthread_mutex_lock"] "rsi" => locks::lock::<$hooks, { locks::MUTEX }>;
            ["pthread_mutex_trylock"] "rsi" => locks::try_lock::<$hooks, { locks::MUTEX }>;
            ["pthread_mutex_timedlock"] "rdx" => locks::lock_until::<$hooks, { locks::MUTEX }>;
            ["pthread_mutex_clocklock"] "rcx" => locks::lock_on_clock::<$hooks, { locks::MUTEX }>;
            ["pthread_rwlock_rdlock"] "rsi" => locks::lock::<$hooks, { locks::READ }>;
            ["pthread_rwlock_tryrdlock"] "rsi" => locks::try_lock::<$hooks, { locks::READ }>;
            ["pthread_rwlock_timedrdlock"] "rdx" => locks::lock_until::<$hooks, { locks::READ }>;
            ["pthread_rwlock_clockrdlock"] "rcx" => locks::lock_on_clock::<$hooks, { locks::READ }>;
            ["pthread_rwlock_wrlock"] "rsi" => locks::lock::<$hooks, { locks::WRITE }>;
            ["pthread_rwlock_trywrlock"] "rsi" => locks::try_lock::<$hooks, { locks::WRITE }>;
            ["pthread_rwlock_timedwrlock"] "rdx" => locks::lock_until::<$hooks, { locks::WRITE }>;
            ["pthread_rwlock_clockwrlock"] "rcx" => locks::lock_on_clock::<$hooks, { locks::WRITE }>;
            ["sem_wait"] "rsi" => locks::lock::<$hooks, { locks::SEMAPHORE }>;
            ["sem_trywait"] "rsi" => locks::try_lock::<$hooks, { locks::SEMAPHORE }>;
            ["sem_timedwait"] "rdx" => locks::lock_until::<$hooks, { locks::SEMAPHORE }>;
            ["sem_clockwait"] "rcx" => locks::lock_on_clock::<$hooks, { locks::SEMAPHORE }>;
            ["pthread_mutex_unlock"] "rsi" => locks::unlock::<$hooks, { locks::MUTEX }>;
            ["pthread_rwlock_unlock"] "rsi" => locks::unlock::<$hooks, { locks::WRITE }>;
            ["sem_post"] "rsi" => locks::unlock::<$hooks, { locks::SEMAPHORE }>;
            ["pthread_cond_wait"] ("xor edx, edx; ") "rcx" => conditions::pthread_cond_timedwait::<$hooks>;
            ["pthread_cond_timedwait"] "rcx" => conditions::pthread_cond_timedwait::<$hooks>;
            ["pthread_cond_clockwait"] "r8" => conditions::pthread_cond_clockwait::<$hooks>;
            ["pthread_cond_signal"] "rsi" => conditions::notify::<$hooks, false>;
            ["pthread_cond_broadcast"] "rsi" => conditions::notify::<$hooks, true>;
            ["sched_yield"] "rdi" => threads::sched_yield::<$hooks>;
            ["sched_getcpu"] "rdi" => threads::sched_getcpu::<$hooks>;
            ["pthread_create"] "r8" => threads::pthread_create::<$hooks>;
            ["pthread_join"] "rdx" => threads::pthread_join::<$hooks>;
            ["pthread_detach"] "rsi" => threads::pthread_detach::<$hooks>;
            ["pthread_setname_np"] "r11" => threads::pthread_setname_np::<$hooks>;
            ["sigaltstack"] "r11" => threads::sigaltstack::<$hooks>;
            ["pthread_sigmask"] "r11" => own_thread::call::<$hooks, 0>;
            ["sigprocmask"] "r11" => own_thread::call::<$hooks, 1>;
            ["setuid"] "r11" => own_thread::call::<$hooks, 2>;
            ["setgid"] "r11" => own_thread::call::<$hooks, 3>;
            ["seteuid"] "r11" => own_thread::call::<$hooks, 4>;
            ["setegid"] "r11" => own_thread::call::<$hooks, 5>;
            ["setreuid"] "r11" => own_thread::call::<$hooks, 6>;
            ["setregid"] "r11" => own_thread::call::<$hooks, 7>;
            ["setresuid"] "r11" => own_thread::call::<$hooks, 8>;
            ["setresgid"] "r11" => own_thread::call::<$hooks, 9>;
            ["setgroups"] "r11" => own_thread::call::<$hooks, 10>;
            ["initgroups"] "r11" => own_thread::call::<$hooks, 11>;
            ["gettid"] "r11" => own_thread::gettid::<$hooks>;
            ["_Unwind_Backtrace"] "r11" => backtraces::walk::<$hooks>;
            ["__cxa_thread_atexit_impl"] "r11" => thread_locals::register_destructor;
            ["pthread_key_create"] "r11" => thread_locals::pthread_key_create;
            ["pthread_key_delete"] "r11" => thread_locals::pthread_key_delete;
            ["gettimeofday"] "rdx" => time::gettimeofday::<$hooks>;
            ["time"] "rsi" => time::time::<$hooks>;
            ["timespec_get"] "rdx" => time::timespec_get::<$hooks>;
            ["usleep"] "rsi" => time::usleep::<$hooks>;
            ["sleep"] "rsi" => time::sleep_for_seconds::<$hooks>;
            ["clock_gettime"] "rdx" => time::clock_gettime::<$hooks>;
            ["nanosleep"] "rdx" => time::nanosleep::<$hooks>;
            ["clock_nanosleep"] "r8" => time::clock_nanosleep::<$hooks>;
        }
        $crate::with_known_calls!([$crate::shadow_known_calls] [$hooks]);
        #[used]
        #[unsafe(link_section = ".init_array")]
        static LOOK_UP_CALLS: [extern "C" fn(); 2] = [io::look_up_all, own_thread::look_up_all];
    };
}

/// Whether a return address is in the program itself, and not in a shared library.
#[inline(always)]
fn is_in_program(caller: usize) -> bool {
    unsafe extern "C" {
        // The linker defines these at either end of the program's code.
        safe static __ehdr_start: u8;
        safe static etext: u8;
    }
    &raw const __ehdr_start as usize <= caller && caller < &raw const etext as usize
}

/// Begins a visit for a call from user code in the program itself.
#[inline(always)]
fn enter_from<H: Hooks>(caller: usize) -> Option<H> {
    if is_in_program(caller) { H::enter() } else { None }
}

/// Turns a result of the kernel's into one of libc's, with any error in `errno`.
fn with_errno(result: isize) -> isize {
    if (-4095..0).contains(&result) {
        super::kernel::set_errno(-result as libc::c_int);
        return -1;
    }
    result
}
