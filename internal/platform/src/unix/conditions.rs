//! pthread condition variables, which would otherwise wait inside libc, where hooks do not see it.
//!
//! A managed thread waits on a futex word of ours instead. Every signal, whoever gives it, changes
//! that word and then goes on to libc, for the waiters that are not ours.

use super::{enter_from, real, time};
use crate::kernel::wake_word;
use crate::{FutexWait, ThreadHooks, Wakeup};
use libc::{c_int, c_void, clockid_t, pthread_cond_t, timespec};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

/// Past so many conditions in use at once, waits are left to libc and the watchdog.
const CAPACITY: usize = 256;

static WORDS: [AtomicU32; CAPACITY] = [const { AtomicU32::new(0) }; CAPACITY];
/// Whether a thread that no runtime manages has changed the word, unknown to the scheduler.
static IS_CHANGED_OUTSIDE: [AtomicBool; CAPACITY] = [const { AtomicBool::new(false) }; CAPACITY];
/// For each word, the address of its condition and the number of its users.
static OWNERS: Mutex<[(usize, usize); CAPACITY]> = Mutex::new([(0, 0); CAPACITY]);
static USERS: AtomicUsize = AtomicUsize::new(0);

/// A port's shadows of the functions on a `pthread_mutex_t`, which must be initialised.
pub trait MutexShadows {
    /// Whether the program alone can release it, so that a wait need not be left to libc.
    unsafe fn is_private(mutex: *mut c_void) -> bool;
    unsafe fn lock<H: ThreadHooks>(mutex: *mut c_void, caller: usize) -> c_int;
    unsafe fn unlock<H: ThreadHooks>(mutex: *mut c_void, caller: usize) -> c_int;
}

/// Keeps a word for one condition. It takes a lock of std's, so it is made and dropped during a visit.
struct ConditionWord(usize);

impl ConditionWord {
    fn of(condition: *mut pthread_cond_t) -> Option<Self> {
        let address = condition as usize;
        let mut owners = OWNERS.lock().unwrap_or_else(PoisonError::into_inner);
        let first = address / size_of::<pthread_cond_t>();
        let places = || (0..CAPACITY).map(|offset| (first + offset) % CAPACITY);
        let index = places()
            .find(|&index| owners[index].0 == address)
            .or_else(|| places().find(|&index| owners[index].1 == 0))?;
        IS_CHANGED_OUTSIDE[index].fetch_and(owners[index].1 > 0, SeqCst);
        owners[index] = (address, owners[index].1 + 1);
        USERS.fetch_add(1, SeqCst);
        Some(Self(index))
    }
}

impl Drop for ConditionWord {
    fn drop(&mut self) {
        OWNERS.lock().unwrap_or_else(PoisonError::into_inner)[self.0].1 -= 1;
        USERS.fetch_sub(1, SeqCst);
    }
}

/// `pthread_cond_broadcast` if it is for `ALL`, and otherwise `pthread_cond_signal`.
pub unsafe extern "C-unwind" fn notify<H: ThreadHooks, const ALL: bool>(
    condition: *mut pthread_cond_t,
    caller: usize,
) -> c_int {
    let real = if ALL { real::pthread_cond_broadcast } else { real::pthread_cond_signal };
    // Ours may end their wait and destroy the condition, so libc's turn comes first.
    // SAFETY: the caller's promise is passed on.
    let result = unsafe { real(condition) };
    let hooks = enter_from::<H>(caller);
    if hooks.is_none() && USERS.load(SeqCst) == 0 {
        return result;
    }
    // A shared library may have called on behalf of user code.
    let _visit = H::enter();
    let Some(kept) = ConditionWord::of(condition) else { return result };
    let (word, most) = (&WORDS[kept.0], if ALL { usize::MAX } else { 1 });
    let change = |_| {
        let was_changed_outside = IS_CHANGED_OUTSIDE[kept.0].swap(hooks.is_none(), SeqCst);
        word.fetch_add(1, SeqCst);
        // The controller of another runtime may be waiting on the word, for one of its threads.
        wake_word(word);
        // This counts as help from outside, so that the other waiters still see their word change.
        usize::from(was_changed_outside)
    };
    match &hooks {
        Some(hooks) => hooks.wake(word.as_ptr() as usize, most, change),
        None => change(0),
    };
    result
}

pub unsafe extern "C-unwind" fn pthread_cond_wait<H: ThreadHooks, M: MutexShadows>(
    condition: *mut pthread_cond_t,
    mutex: *mut c_void,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        wait::<H, M>(condition, mutex, None, caller)
            .unwrap_or_else(|| real::pthread_cond_wait(condition, mutex))
    }
}

pub unsafe extern "C-unwind" fn pthread_cond_timedwait<H: ThreadHooks, M: MutexShadows>(
    condition: *mut pthread_cond_t,
    mutex: *mut c_void,
    time: &timespec,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let real = |time: &timespec| real::pthread_cond_timedwait(condition, mutex, time);
        timed_wait::<H, M>(condition, mutex, (time, Some(time::likely_clock(time))), caller, real)
    }
}

/// Waits until a clock has a reading, or with no clock for a length of time. `real` is libc's way to do that.
///
/// # Safety
/// As for `pthread_cond_wait`.
pub(crate) unsafe fn timed_wait<H: ThreadHooks, M: MutexShadows>(
    condition: *mut pthread_cond_t,
    mutex: *mut c_void,
    (time, clock): (&timespec, Option<clockid_t>),
    caller: usize,
    real: impl FnOnce(&timespec) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { wait::<H, M>(condition, mutex, Some((time, clock)), caller) }
        .unwrap_or_else(|| time::wait_for_real::<H, _>(time, clock, real))
}

/// Gives `None`, with nothing done, for a wait that is left to libc.
///
/// # Safety
/// As for `pthread_cond_wait`.
unsafe fn wait<H: ThreadHooks, M: MutexShadows>(
    condition: *mut pthread_cond_t,
    mutex: *mut c_void,
    deadline: Option<(&timespec, Option<clockid_t>)>,
    caller: usize,
) -> Option<c_int> {
    // SAFETY: the caller holds the mutex, so it is initialised.
    let is_private = unsafe { M::is_private(mutex) };
    let hooks = enter_from::<H>(caller).filter(|_| is_private)?;
    let limit = match deadline {
        Some((time, clock)) => Some(time::limit(&hooks, time, clock)?),
        None => None,
    };
    let kept = ConditionWord::of(condition)?;
    let (word, address) = (&WORDS[kept.0], WORDS[kept.0].as_ptr() as usize);
    let value = hooks.reach_futex(address, false).then(|| word.load(SeqCst))?;
    drop(hooks);

    // SAFETY: the caller's promise.
    let error = unsafe { M::unlock::<H>(mutex, caller) };
    let hooks = H::enter();
    let waiter = hooks.as_ref().filter(|hooks| error == 0 && hooks.reach_futex(address, false));
    let wakeup = waiter.and_then(|hooks| hooks.wait(FutexWait::on(word, value), limit));
    drop((kept, hooks));
    if error != 0 {
        return Some(error);
    }
    // SAFETY: as above.
    Some(match unsafe { M::lock::<H>(mutex, caller) } {
        0 if wakeup == Some(Wakeup::TimedOut) => libc::ETIMEDOUT,
        result => result,
    })
}
