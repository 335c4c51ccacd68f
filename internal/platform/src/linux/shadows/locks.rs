//! pthread mutexes, reader-writer locks and semaphores, which would otherwise wait inside libc, where
//! hooks do not see it.
//!
//! A managed thread only ever tries them. If one is taken, it waits on the first word of that, and
//! every release wakes all who do.

use super::real;
use crate::kernel::{errno, set_errno};
use crate::unix::conditions::{self, MutexShadows};
use crate::unix::{enter_from, time};
use crate::{FutexWait, ThreadHooks, Wakeup};
use libc::{c_int, c_void, clockid_t, pthread_cond_t, timespec};
use std::sync::atomic::{AtomicU32, Ordering};

type Take = unsafe fn(*mut c_void) -> c_int;

/// One way to take a lock. Its functions give an error number, as those of pthreads do.
pub struct Acquisition {
    wait: Take,
    attempt: Take,
    wait_until: unsafe fn(*mut c_void, *const timespec) -> c_int,
    wait_on_clock: unsafe fn(*mut c_void, clockid_t, *const timespec) -> c_int,
    layout: Layout,
}

/// What glibc keeps in a lock, as far as that matters here. It is part of its ABI.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Mutex,
    ReaderWriter,
    Semaphore,
}

pub const MUTEX: usize = 0;
pub const READ: usize = 1;
pub const WRITE: usize = 2;
pub const SEMAPHORE: usize = 3;

macro_rules! acquisition {
    ($layout:ident: $wait:ident, $attempt:ident, $wait_until:ident, $wait_on_clock:ident) => {
        Acquisition {
            wait: real::$wait,
            attempt: real::$attempt,
            wait_until: real::$wait_until,
            wait_on_clock: real::$wait_on_clock,
            layout: Layout::$layout,
        }
    };
}

const ACQUISITIONS: [Acquisition; 4] = [
    acquisition!(Mutex: pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_timedlock, pthread_mutex_clocklock),
    acquisition!(ReaderWriter: pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock),
    acquisition!(ReaderWriter: pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock),
    acquisition!(Semaphore: sem_wait, sem_trywait, sem_timedwait, sem_clockwait),
];

/// # Safety
/// The lock must be initialised for as long as the result is used, and have so many words.
unsafe fn word_of<'a>(lock: *mut c_void, index: usize) -> &'a AtomicU32 {
    // SAFETY: the caller's promise. Every lock is aligned to a word at least.
    unsafe { AtomicU32::from_ptr(lock.cast::<u32>().add(index)) }
}

impl Layout {
    /// # Safety
    /// The lock must be initialised, and of this layout.
    unsafe fn is_shared_with_processes(self, lock: *mut c_void) -> bool {
        const PTHREAD_MUTEX_PSHARED_BIT: u32 = 128;
        let (index, mask) = match self {
            Self::Mutex => (4, PTHREAD_MUTEX_PSHARED_BIT),
            Self::ReaderWriter => (7, u32::MAX),
            Self::Semaphore => (2, u32::MAX),
        };
        // SAFETY: the caller's promise.
        unsafe { word_of(lock, index) }.load(Ordering::Relaxed) & mask != 0
    }

    /// The thread for which taking the lock again is an error, and not a deadlock.
    ///
    /// # Safety
    /// The lock must be initialised, and of this layout.
    unsafe fn checked_owner(self, lock: *mut c_void) -> Option<i32> {
        // SAFETY: the caller's promise.
        let read = |index| unsafe { word_of(lock, index) }.load(Ordering::Relaxed) as c_int;
        match self {
            Self::Mutex if read(4) & 3 == libc::PTHREAD_MUTEX_ERRORCHECK => Some(read(2)),
            Self::ReaderWriter => Some(read(6)),
            _ => None,
        }
    }

    fn is_free(self, first_word: u32) -> bool {
        match self {
            Self::Mutex => first_word == 0,
            // The lowest bit only says who had it last.
            Self::ReaderWriter => first_word <= 1,
            Self::Semaphore => first_word > 0,
        }
    }
}

/// Gives the result as libc's function would, or `None`, with nothing done, if the wait is left to that.
///
/// # Safety
/// As for libc's function.
unsafe fn acquire<H: ThreadHooks>(
    Acquisition { attempt, layout, .. }: &Acquisition,
    lock: *mut c_void,
    deadline: Option<(&timespec, clockid_t)>,
    caller: usize,
) -> Option<c_int> {
    // SAFETY: the caller's promise, here and below.
    let hooks =
        enter_from::<H>(caller).filter(|_| unsafe { !layout.is_shared_with_processes(lock) })?;
    let limit = match deadline {
        Some((time, clock)) => Some(time::limit(&hooks, time, Some(clock))?),
        None => None,
    };
    while hooks.reach_futex(lock as usize, true) {
        // SAFETY: see above.
        let (result, owner, word) =
            unsafe { (attempt(lock), layout.checked_owner(lock), word_of(lock, 0)) };
        if result != libc::EBUSY && (result, errno()) != (-1, libc::EAGAIN) {
            return Some(result);
        }
        if owner == Some(hooks.owner().0) {
            break;
        }
        let value = word.load(Ordering::SeqCst);
        if !layout.is_free(value)
            && hooks.wait(FutexWait::on(word, value), limit) == Some(Wakeup::TimedOut)
        {
            set_errno(libc::ETIMEDOUT);
            return Some(if *layout == Layout::Semaphore { -1 } else { libc::ETIMEDOUT });
        }
    }
    None
}

pub unsafe extern "C-unwind" fn lock<H: ThreadHooks, const WAY: usize>(
    lock: *mut c_void,
    caller: usize,
) -> c_int {
    let way = &ACQUISITIONS[WAY];
    // SAFETY: the caller's promise is passed on.
    unsafe { acquire::<H>(way, lock, None, caller).unwrap_or_else(|| (way.wait)(lock)) }
}

pub unsafe extern "C-unwind" fn try_lock<H: ThreadHooks, const WAY: usize>(
    lock: *mut c_void,
    caller: usize,
) -> c_int {
    enter_from::<H>(caller).inspect(|hooks| _ = hooks.reach_futex(lock as usize, true));
    // SAFETY: the caller's promise is passed on.
    unsafe { (ACQUISITIONS[WAY].attempt)(lock) }
}

pub unsafe extern "C-unwind" fn lock_until<H: ThreadHooks, const WAY: usize>(
    lock: *mut c_void,
    time: &timespec,
    caller: usize,
) -> c_int {
    let (way, clock) = (&ACQUISITIONS[WAY], libc::CLOCK_REALTIME);
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let wait =
            || time::wait_for_real::<H, _>(time, Some(clock), |it| (way.wait_until)(lock, it));
        acquire::<H>(way, lock, Some((time, clock)), caller).unwrap_or_else(wait)
    }
}

pub unsafe extern "C-unwind" fn lock_on_clock<H: ThreadHooks, const WAY: usize>(
    lock: *mut c_void,
    clock: clockid_t,
    time: &timespec,
    caller: usize,
) -> c_int {
    let way = &ACQUISITIONS[WAY];
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let wait = || {
            time::wait_for_real::<H, _>(time, Some(clock), |it| {
                (way.wait_on_clock)(lock, clock, it)
            })
        };
        acquire::<H>(way, lock, Some((time, clock)), caller).unwrap_or_else(wait)
    }
}

pub unsafe extern "C-unwind" fn unlock<H: ThreadHooks, const WAY: usize>(
    lock: *mut c_void,
    caller: usize,
) -> c_int {
    let release: Take = match ACQUISITIONS[WAY].layout {
        Layout::Mutex => real::pthread_mutex_unlock,
        Layout::ReaderWriter => real::pthread_rwlock_unlock,
        Layout::Semaphore => real::sem_post,
    };
    let mut result = 0;
    let mut unlock = |_| {
        // SAFETY: the caller's promise is passed on.
        result = unsafe { release(lock) };
        0
    };
    match enter_from::<H>(caller) {
        Some(hooks) => hooks.wake(lock as usize, usize::MAX, unlock),
        None => unlock(0),
    };
    result
}

pub struct GlibcMutex;

impl MutexShadows for GlibcMutex {
    unsafe fn is_private(mutex: *mut c_void) -> bool {
        // SAFETY: the caller's promise, here and below.
        unsafe { !Layout::Mutex.is_shared_with_processes(mutex) }
    }

    unsafe fn lock<H: ThreadHooks>(mutex: *mut c_void, caller: usize) -> c_int {
        // SAFETY: see above.
        unsafe { lock::<H, MUTEX>(mutex, caller) }
    }

    unsafe fn unlock<H: ThreadHooks>(mutex: *mut c_void, caller: usize) -> c_int {
        // SAFETY: see above.
        unsafe { unlock::<H, MUTEX>(mutex, caller) }
    }
}

pub unsafe extern "C-unwind" fn pthread_cond_clockwait<H: ThreadHooks>(
    condition: *mut pthread_cond_t,
    mutex: *mut c_void,
    clock: clockid_t,
    time: &timespec,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let real = |time: &timespec| real::pthread_cond_clockwait(condition, mutex, clock, time);
        conditions::timed_wait::<H, GlibcMutex>(condition, mutex, (time, Some(clock)), caller, real)
    }
}
