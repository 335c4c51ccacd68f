//! The definitions of libc's functions that only this port has. [`unix`](crate::unix) says what holds for all.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the line above says it for all")]

mod futex;
pub mod io;
pub mod locks;
pub mod own_thread;
mod real;
pub mod system_calls;
pub mod thread_locals;
pub mod threads;
pub mod time;

#[doc(hidden)]
#[macro_export]
macro_rules! shadow_libc {
    ($hooks:ty) => {
        use $crate::linux::shadows::{
            io, locks, own_thread, system_calls, thread_locals, threads, time,
        };
        $crate::shadow_unix!($hooks, locks::GlibcMutex);
        $crate::entry_points! { "threadcheck_shadows", weak:
            ["malloc_usable_size"] _ => heap::malloc_usable_size;
            ["syscall"] _ => system_calls::syscall::<$hooks>;
            ["getrandom"] 3 => system_calls::getrandom::<$hooks>;
            ["pthread_mutex_lock"] 1 => locks::lock::<$hooks, { locks::MUTEX }>;
            ["pthread_mutex_trylock"] 1 => locks::try_lock::<$hooks, { locks::MUTEX }>;
            ["pthread_mutex_timedlock"] 2 => locks::lock_until::<$hooks, { locks::MUTEX }>;
            ["pthread_mutex_clocklock"] 3 => locks::lock_on_clock::<$hooks, { locks::MUTEX }>;
            ["pthread_rwlock_rdlock"] 1 => locks::lock::<$hooks, { locks::READ }>;
            ["pthread_rwlock_tryrdlock"] 1 => locks::try_lock::<$hooks, { locks::READ }>;
            ["pthread_rwlock_timedrdlock"] 2 => locks::lock_until::<$hooks, { locks::READ }>;
            ["pthread_rwlock_clockrdlock"] 3 => locks::lock_on_clock::<$hooks, { locks::READ }>;
            ["pthread_rwlock_wrlock"] 1 => locks::lock::<$hooks, { locks::WRITE }>;
            ["pthread_rwlock_trywrlock"] 1 => locks::try_lock::<$hooks, { locks::WRITE }>;
            ["pthread_rwlock_timedwrlock"] 2 => locks::lock_until::<$hooks, { locks::WRITE }>;
            ["pthread_rwlock_clockwrlock"] 3 => locks::lock_on_clock::<$hooks, { locks::WRITE }>;
            ["sem_wait"] 1 => locks::lock::<$hooks, { locks::SEMAPHORE }>;
            ["sem_trywait"] 1 => locks::try_lock::<$hooks, { locks::SEMAPHORE }>;
            ["sem_timedwait"] 2 => locks::lock_until::<$hooks, { locks::SEMAPHORE }>;
            ["sem_clockwait"] 3 => locks::lock_on_clock::<$hooks, { locks::SEMAPHORE }>;
            ["pthread_mutex_unlock"] 1 => locks::unlock::<$hooks, { locks::MUTEX }>;
            ["pthread_rwlock_unlock"] 1 => locks::unlock::<$hooks, { locks::WRITE }>;
            ["sem_post"] 1 => locks::unlock::<$hooks, { locks::SEMAPHORE }>;
            ["pthread_cond_clockwait"] 4 => locks::pthread_cond_clockwait::<$hooks>;
            ["sched_getcpu"] 0 => threads::sched_getcpu::<$hooks>;
            ["pthread_create"] 4 => threads::pthread_create::<$hooks>;
            ["pthread_setname_np"] _ => threads::pthread_setname_np::<$hooks>;
            ["pthread_sigmask"] _ => own_thread::call::<$hooks, 0>;
            ["sigprocmask"] _ => own_thread::call::<$hooks, 1>;
            ["setuid"] _ => own_thread::call::<$hooks, 2>;
            ["setgid"] _ => own_thread::call::<$hooks, 3>;
            ["seteuid"] _ => own_thread::call::<$hooks, 4>;
            ["setegid"] _ => own_thread::call::<$hooks, 5>;
            ["setreuid"] _ => own_thread::call::<$hooks, 6>;
            ["setregid"] _ => own_thread::call::<$hooks, 7>;
            ["setresuid"] _ => own_thread::call::<$hooks, 8>;
            ["setresgid"] _ => own_thread::call::<$hooks, 9>;
            ["setgroups"] _ => own_thread::call::<$hooks, 10>;
            ["initgroups"] _ => own_thread::call::<$hooks, 11>;
            ["gettid"] _ => own_thread::gettid::<$hooks>;
            ["__cxa_thread_atexit_impl"] _ => thread_locals::register_destructor;
            ["pthread_key_create"] _ => thread_locals::pthread_key_create;
            ["pthread_key_delete"] _ => thread_locals::pthread_key_delete;
            ["timespec_get"] 2 => time::timespec_get::<$hooks>;
            ["clock_nanosleep"] 4 => time::clock_nanosleep::<$hooks>;
        }
        $crate::with_known_calls!([$crate::shadow_known_calls][$hooks]);
        #[used]
        #[unsafe(link_section = ".init_array")]
        static LOOK_UP_CALLS: [extern "C" fn(); 3] =
            [io::look_up_all, own_thread::look_up_all, thread_locals::prepare_for_old_glibc];
    };
}

/// Turns a result of the kernel's into one of libc's, with any error in `errno`.
fn with_errno(result: isize) -> isize {
    if (-4095..0).contains(&result) {
        crate::kernel::set_errno(-result as libc::c_int);
        return -1;
    }
    result
}
