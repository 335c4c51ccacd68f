//! Clocks and sleeps.

use crate::clock::{reading, spend_real_time};
use crate::kernel::{
    BEFORE_1970, NANOSECONDS_PER_INTERVAL, from_intervals, locals, real, ticks_per_second,
};
use crate::{SystemClock, TimeLimit, WaitHooks};
use std::ffi::c_void;
use std::time::Duration;
use windows_sys::Win32::Foundation::{FILETIME, HANDLE, TRUE};
use windows_sys::Win32::System::Threading::{CancelWaitableTimer, INFINITE, PTIMERAPCROUTINE};
use windows_sys::core::BOOL;

pub(super) unsafe extern "system" fn query_counter<H: WaitHooks>(ticks: *mut i64) -> BOOL {
    // SAFETY: the caller gave a place for the reading.
    unsafe {
        let Some(now) = reading::<H>(SystemClock::Monotonic, true) else {
            return real::QueryPerformanceCounter(ticks);
        };
        ticks.write_unaligned((now.as_nanos() * ticks_per_second() / 1_000_000_000) as i64);
    }
    TRUE
}

pub(super) unsafe extern "system" fn get_system_time<H: WaitHooks, const PRECISE: bool>(
    time: *mut FILETIME,
) {
    // SAFETY: the caller gave a place for the time, whose low half comes first.
    unsafe {
        match reading::<H>(SystemClock::Wall, true) {
            Some(now) => {
                let count = (now + BEFORE_1970).as_nanos() / u128::from(NANOSECONDS_PER_INTERVAL);
                time.cast::<u64>().write_unaligned(count as u64);
            }
            None if PRECISE => real::GetSystemTimePreciseAsFileTime(time),
            None => real::GetSystemTimeAsFileTime(time),
        }
    }
}

/// With no time, it is how parking_lot yields.
pub(super) extern "system" fn sleep<H: WaitHooks>(milliseconds: u32) {
    let is_done = H::enter().is_some_and(|hooks| match milliseconds {
        0 => {
            hooks.yield_now();
            true
        }
        _ if hooks.is_parallel() => false,
        INFINITE => hooks.sleep(TimeLimit::After(Duration::MAX)),
        _ => hooks.sleep(TimeLimit::After(Duration::from_millis(milliseconds.into()))),
    });
    if !is_done {
        // SAFETY: any length will do.
        spend_real_time::<H, _>(|| unsafe { real::Sleep(milliseconds) });
    }
}

/// std sleeps by setting a timer, and then waiting for it.
pub(super) unsafe extern "system" fn set_timer(
    timer: HANDLE,
    due: &i64,
    period: i32,
    routine: PTIMERAPCROUTINE,
    argument: *const c_void,
    resumes: BOOL,
) -> BOOL {
    // A negative time is a length.
    let is_plain = *due <= 0 && period == 0 && routine.is_none();
    locals()
        .timer
        .set((if is_plain { timer.addr() } else { 0 }, from_intervals(due.unsigned_abs())));
    // SAFETY: the caller's promise is passed on.
    unsafe { real::SetWaitableTimer(timer, due, period, routine, argument, resumes) }
}

/// The time of the timer that this thread has just set, if the handle is that one's. It is then forgotten.
pub(super) fn take_timer(handle: HANDLE) -> Option<Duration> {
    let timer = &locals().timer;
    (!handle.is_null() && timer.get().0 == handle.addr()).then(|| timer.take().1)
}

/// Sleeps in place of a wait for a timer, unless it gives false.
pub(super) fn sleep_for_timer(hooks: &impl WaitHooks, timer: HANDLE, time: Duration) -> bool {
    let has_slept = !hooks.is_parallel() && hooks.sleep(TimeLimit::After(time));
    // SAFETY: the system checks the handle.
    has_slept.then(|| unsafe { CancelWaitableTimer(timer) }).is_some()
}
