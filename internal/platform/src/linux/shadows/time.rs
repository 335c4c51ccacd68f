//! The clocks and sleeps that only this port has shadows of.

use super::real;
use crate::kernel::to_timespec;
use crate::unix::enter_from;
use crate::unix::time::{reading, sleep};
use crate::{SystemClock, WaitHooks};
use libc::{c_int, clockid_t, timespec};

pub unsafe extern "C-unwind" fn timespec_get<H: WaitHooks>(
    time: *mut timespec,
    base: c_int,
    caller: usize,
) -> c_int {
    const TIME_UTC: c_int = 1;
    // SAFETY: the caller gave a place for the time.
    unsafe {
        match reading::<H>(SystemClock::Wall, caller).filter(|_| base == TIME_UTC) {
            Some(now) => time.write(to_timespec(now)),
            None => return real::timespec_get(time, base),
        }
    }
    base
}

pub unsafe extern "C-unwind" fn clock_nanosleep<H: WaitHooks>(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
    caller: usize,
) -> c_int {
    let is_absolute = flags & libc::TIMER_ABSTIME != 0;
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let real = |time: *const timespec| real::clock_nanosleep(clock, flags, time, left);
        let Some(time) = time.as_ref().copied() else { return real(time) };
        sleep(enter_from::<H>(caller), &time, is_absolute.then_some(clock), |time| real(time))
    }
}
