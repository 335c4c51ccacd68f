//! The hidden definitions of the functions that only this port has shadows of.

pub(super) use crate::unix::real::*;

use libc::{c_char, c_int, c_void, clockid_t, pthread_cond_t, pthread_key_t, pthread_t, timespec};

pub(super) type Destructor = unsafe extern "C" fn(*mut c_void);

next_definitions! {
    pthread_mutex_timedlock(lock: *mut c_void, time: *const timespec) -> c_int;
    pthread_mutex_clocklock(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_rwlock_rdlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_tryrdlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_timedrdlock(lock: *mut c_void, time: *const timespec) -> c_int;
    pthread_rwlock_clockrdlock(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_rwlock_wrlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_trywrlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_timedwrlock(lock: *mut c_void, time: *const timespec) -> c_int;
    pthread_rwlock_clockwrlock(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    sem_wait(lock: *mut c_void) -> c_int;
    sem_trywait(lock: *mut c_void) -> c_int;
    sem_timedwait(lock: *mut c_void, time: *const timespec) -> c_int;
    sem_clockwait(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_rwlock_unlock(lock: *mut c_void) -> c_int;
    sem_post(lock: *mut c_void) -> c_int;
    pthread_cond_clockwait(condition: *mut pthread_cond_t, mutex: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_setname_np(handle: pthread_t, name: *const c_char) -> c_int;
    pthread_key_create(key: *mut pthread_key_t, destructor: usize) -> c_int;
    pthread_key_delete(key: pthread_key_t) -> c_int;
    __cxa_thread_atexit_impl(destructor: Destructor, value: *mut c_void, module: *mut c_void) -> c_int;
    timespec_get(time: *mut timespec, base: c_int) -> c_int;
    sched_getcpu() -> c_int;
    clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int;
}
