//! Mutexes and libdispatch's semaphores, which would otherwise wait inside libSystem, where hooks do not see it.
//!
//! A managed thread only ever tries them. If one is taken, it waits in the runtime, and every release wakes
//! all who do.

use super::real;
use crate::clock::spend_real_time;
use crate::unix::conditions::{self, MutexShadows};
use crate::waiters::{Waiter, note_release};
use crate::{FutexWait, ThreadHooks, TimeLimit, Wakeup};
use libc::{c_int, c_void, pthread_cond_t, timespec};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

const DISPATCH_TIME_NOW: u64 = 0;
const DISPATCH_TIME_FOREVER: u64 = u64::MAX;

thread_local! {
    /// The last deadline that the thread has asked for, and how far off that was. A deadline itself is in
    /// real time and in units of libdispatch's own.
    static LAST_DEADLINE: Cell<(u64, Duration)> = const { Cell::new((0, Duration::ZERO)) };
}

/// Tries a lock until it is not busy, or the time is up. Gives `None`, with nothing done, if
/// the wait is left to the system.
fn acquire<H: ThreadHooks, T>(
    lock: usize,
    time: Option<Duration>,
    attempt: impl Fn() -> T,
    is_busy: impl Fn(&T) -> bool,
) -> Option<T> {
    let hooks = H::enter().filter(|it| time.is_none() || !it.is_parallel())?;
    while hooks.reach_futex(lock, true) {
        let waiter = Waiter::at(lock)?;
        let (value, result) = (waiter.word().load(SeqCst), attempt());
        let wait = FutexWait { address: lock, ..FutexWait::on(waiter.word(), value) };
        if !is_busy(&result)
            || hooks.wait(wait, time.map(TimeLimit::After)) == Some(Wakeup::TimedOut)
        {
            return Some(result);
        }
    }
    None
}

/// `has_woken` says from the result whether the system has woken a waiter of its own.
fn release<H: ThreadHooks, T>(
    lock: usize,
    real: impl FnOnce() -> T,
    has_woken: fn(&T) -> bool,
) -> T {
    let mut result = None;
    let release = |_| {
        let woken = has_woken(result.insert(real()));
        note_release(lock);
        usize::from(woken)
    };
    match H::enter() {
        Some(hooks) => hooks.wake(lock, usize::MAX, release),
        None => release(0),
    };
    result.expect("a wake-up always calls it")
}

pub unsafe extern "C-unwind" fn pthread_mutex_lock<H: ThreadHooks>(mutex: *mut c_void) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let attempt = || real::pthread_mutex_trylock(mutex);
        acquire::<H, _>(mutex.addr(), None, attempt, |&it| it == libc::EBUSY)
            .unwrap_or_else(|| real::pthread_mutex_lock(mutex))
    }
}

pub unsafe extern "C-unwind" fn pthread_mutex_trylock<H: ThreadHooks>(mutex: *mut c_void) -> c_int {
    H::enter().inspect(|hooks| _ = hooks.reach_futex(mutex.addr(), true));
    // SAFETY: the caller's promise is passed on.
    unsafe { real::pthread_mutex_trylock(mutex) }
}

pub unsafe extern "C-unwind" fn pthread_mutex_unlock<H: ThreadHooks>(mutex: *mut c_void) -> c_int {
    // SAFETY: the caller's promise is passed on.
    release::<H, _>(mutex.addr(), || unsafe { real::pthread_mutex_unlock(mutex) }, |_| false)
}

pub struct AppleMutex;

impl MutexShadows for AppleMutex {
    /// There is no telling. One that is shared with another process is taken for private too.
    unsafe fn is_private(_mutex: *mut c_void) -> bool {
        true
    }

    unsafe fn lock<H: ThreadHooks>(mutex: *mut c_void, _caller: usize) -> c_int {
        // SAFETY: the caller's promise.
        unsafe { pthread_mutex_lock::<H>(mutex) }
    }

    unsafe fn unlock<H: ThreadHooks>(mutex: *mut c_void, _caller: usize) -> c_int {
        // SAFETY: the caller's promise.
        unsafe { pthread_mutex_unlock::<H>(mutex) }
    }
}

pub unsafe extern "C-unwind" fn pthread_cond_timedwait_relative_np<H: ThreadHooks>(
    condition: *mut pthread_cond_t,
    mutex: *mut c_void,
    time: &timespec,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let real =
            |time: &timespec| real::pthread_cond_timedwait_relative_np(condition, mutex, time);
        conditions::timed_wait::<H, AppleMutex>(condition, mutex, (time, None), caller, real)
    }
}

pub extern "C" fn dispatch_time(start: u64, nanoseconds: i64) -> u64 {
    // SAFETY: any numbers will do.
    let deadline = unsafe { real::dispatch_time(start, nanoseconds) };
    if start == DISPATCH_TIME_NOW {
        LAST_DEADLINE.set((deadline, Duration::from_nanos(nanoseconds.max(0) as u64)));
    }
    deadline
}

pub unsafe extern "C-unwind" fn dispatch_semaphore_wait<H: ThreadHooks>(
    semaphore: *mut c_void,
    deadline: u64,
) -> isize {
    // SAFETY: the caller's promise is passed on.
    let wait = |deadline| unsafe { real::dispatch_semaphore_wait(semaphore, deadline) };
    let model =
        |time| acquire::<H, _>(semaphore.addr(), time, || wait(DISPATCH_TIME_NOW), |&it| it != 0);
    let modelled = match (deadline, LAST_DEADLINE.get()) {
        (DISPATCH_TIME_FOREVER, _) => model(None),
        (DISPATCH_TIME_NOW, _) => model(Some(Duration::ZERO)),
        (_, (last, time)) => (deadline == last).then(|| model(Some(time))).flatten(),
    };
    modelled.unwrap_or_else(|| spend_real_time::<H, _>(|| wait(deadline)))
}

pub unsafe extern "C-unwind" fn dispatch_semaphore_signal<H: ThreadHooks>(
    semaphore: *mut c_void,
) -> isize {
    // SAFETY: the caller's promise is passed on.
    release::<H, _>(
        semaphore.addr(),
        || unsafe { real::dispatch_semaphore_signal(semaphore) },
        |&it| it != 0,
    )
}
