//! The hidden definitions of the functions that only this port has shadows of.

pub(super) use crate::unix::real::*;

use libc::{c_char, c_int, c_void, pthread_cond_t, timespec};

next_definitions! {
    pthread_cond_timedwait_relative_np(condition: *mut pthread_cond_t, mutex: *mut c_void, time: *const timespec) -> c_int;
    pthread_setname_np(name: *const c_char) -> c_int;
    dispatch_time(start: u64, nanoseconds: i64) -> u64;
    dispatch_semaphore_wait(semaphore: *mut c_void, deadline: u64) -> isize;
    dispatch_semaphore_signal(semaphore: *mut c_void) -> isize;
    kqueue() -> c_int;
    kevent(queue: c_int, changes: *const libc::kevent, count: c_int, events: *mut libc::kevent, most: c_int, time: *const timespec) -> c_int;
    CCRandomGenerateBytes(buffer: *mut u8, length: usize) -> c_int;
    getentropy(buffer: *mut u8, length: usize) -> c_int;
}
