//! Clocks and sleeps.

use super::{enter_from, real};
use crate::clock::{self, spend_real_time};
use crate::kernel::{from_timespec, is_in_program, read_clock, system_clock, to_timespec};
use crate::{Hooks, SystemClock, TimeLimit, WaitHooks};
use libc::{c_int, c_uint, c_void, clockid_t, time_t, timespec, timeval};
use std::time::Duration;

/// For a condition or a timer, whose clock cannot be asked for. The two that it may be are decades apart.
pub(crate) fn likely_clock(time: &timespec) -> clockid_t {
    const YEAR: u64 = 365 * 24 * 3600;
    let is_wall = time.tv_sec as u64 > read_clock(SystemClock::Wall).as_secs().saturating_sub(YEAR);
    if is_wall { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC }
}

/// `time` is a reading of `clock`, or else a length. `None` leaves the call to the kernel, where time
/// is real, and which knows the error to give.
pub(crate) fn limit(
    hooks: &impl Hooks,
    time: &timespec,
    clock: Option<clockid_t>,
) -> Option<TimeLimit> {
    let time = from_timespec(time)?;
    match clock {
        _ if hooks.is_parallel() => None,
        Some(clock) => Some(TimeLimit::At(system_clock(clock)?, time)),
        None => Some(TimeLimit::After(time)),
    }
}

/// What a clock reads for the current thread, unless that is the real time. Shared libraries are
/// told the same, since they may hand a reading to the program.
pub(crate) fn reading<H: WaitHooks>(clock: SystemClock, caller: usize) -> Option<Duration> {
    clock::reading::<H>(clock, is_in_program(caller))
}

/// A deadline of the current thread's as the kernel would put it, if that differs.
pub(crate) fn real_deadline<H: WaitHooks>(time: &timespec, clock: clockid_t) -> Option<timespec> {
    let clock = system_clock(clock)?;
    let left = from_timespec(time)?.saturating_sub(clock::reading::<H>(clock, false)?);
    Some(to_timespec(read_clock(clock).saturating_add(left)))
}

/// Leaves a wait to libc or the kernel, and moves virtual time on by as long as it takes. `time` is
/// a reading of `clock`, or else a length.
pub(crate) fn wait_for_real<H: WaitHooks, T>(
    time: &timespec,
    clock: Option<clockid_t>,
    wait: impl FnOnce(&timespec) -> T,
) -> T {
    spend_real_time::<H, T>(|| {
        wait(&clock.and_then(|clock| real_deadline::<H>(time, clock)).unwrap_or(*time))
    })
}

pub unsafe extern "C-unwind" fn clock_gettime<H: WaitHooks>(
    clock: clockid_t,
    time: *mut timespec,
    caller: usize,
) -> c_int {
    let now = system_clock(clock).and_then(|clock| reading::<H>(clock, caller));
    // SAFETY: the caller gave a place for the time.
    unsafe {
        let Some(now) = now else { return real::clock_gettime(clock, time) };
        time.write(to_timespec(now));
    }
    0
}

pub unsafe extern "C-unwind" fn gettimeofday<H: WaitHooks>(
    time: *mut timeval,
    zone: *mut c_void,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on, by which `time` is null or a place for the time.
    unsafe {
        let result = real::gettimeofday(time, zone);
        if let Some(now) = reading::<H>(SystemClock::Wall, caller).filter(|_| !time.is_null()) {
            time.write(timeval { tv_sec: now.as_secs() as _, tv_usec: now.subsec_micros() as _ });
        }
        result
    }
}

pub unsafe extern "C-unwind" fn time<H: WaitHooks>(place: *mut time_t, caller: usize) -> time_t {
    // SAFETY: the caller's promise is passed on, by which `place` is null or a place for the time.
    unsafe {
        let Some(now) = reading::<H>(SystemClock::Wall, caller) else { return real::time(place) };
        if !place.is_null() {
            place.write(now.as_secs() as time_t);
        }
        now.as_secs() as time_t
    }
}

/// Sleeps, and gives zero, or else what `real` gives. `time` is a reading of `clock`, or else a length.
pub(crate) fn sleep<H: WaitHooks, T: Default>(
    hooks: Option<H>,
    time: &timespec,
    clock: Option<clockid_t>,
    real: impl FnOnce(&timespec) -> T,
) -> T {
    let has_slept =
        hooks.is_some_and(|hooks| limit(&hooks, time, clock).is_some_and(|it| hooks.sleep(it)));
    if has_slept { T::default() } else { wait_for_real::<H, T>(time, clock, real) }
}

pub unsafe extern "C-unwind" fn nanosleep<H: WaitHooks>(
    time: *const timespec,
    left: *mut timespec,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let Some(time) = time.as_ref().copied() else { return real::nanosleep(time, left) };
        sleep(enter_from::<H>(caller), &time, None, |time| real::nanosleep(time, left))
    }
}

pub extern "C-unwind" fn usleep<H: WaitHooks>(microseconds: c_uint, caller: usize) -> c_int {
    let time = to_timespec(Duration::from_micros(microseconds.into()));
    // SAFETY: any length will do.
    sleep(enter_from::<H>(caller), &time, None, |_| unsafe { real::usleep(microseconds) })
}

pub extern "C-unwind" fn sleep_for_seconds<H: WaitHooks>(seconds: c_uint, caller: usize) -> c_uint {
    let time = to_timespec(Duration::from_secs(seconds.into()));
    // SAFETY: any length will do.
    sleep(enter_from::<H>(caller), &time, None, |_| unsafe { real::sleep(seconds) })
}
