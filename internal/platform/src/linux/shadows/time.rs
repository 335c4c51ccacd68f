//! Clocks and sleeps.
//!
//! A scheduled thread goes by virtual time. A thread that runs freely goes by real time, plus the lead
//! that its test's clock had gained when it began to.

use super::{enter_from, is_in_program, real};
use crate::linux::kernel::{from_timespec, to_timespec};
use crate::{Hooks, SystemClock, TimeLimit, WaitHooks, keeping_errno, read_clock};
use libc::{c_int, c_uint, c_void, clockid_t, time_t, timespec, timeval};
use std::cell::Cell;
use std::time::Duration;

thread_local!(pub(super) static LEAD: Cell<Duration> = const { Cell::new(Duration::ZERO) });

/// Puts the clocks of the current thread, and of those that it spawns, so far ahead of real time
/// wherever they are not virtual.
pub fn set_clock_lead(lead: Duration) {
    LEAD.set(lead);
}

fn system_clock(clock: clockid_t) -> Option<SystemClock> {
    match clock {
        libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_COARSE | libc::CLOCK_MONOTONIC_RAW => {
            Some(SystemClock::Monotonic)
        }
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => Some(SystemClock::Wall),
        libc::CLOCK_BOOTTIME => Some(SystemClock::SinceBoot),
        _ => None,
    }
}

/// For a condition or a timer, whose clock cannot be asked for. The two that it may be are decades apart.
pub(super) fn likely_clock(time: &timespec) -> clockid_t {
    const YEAR: u64 = 365 * 24 * 3600;
    let is_wall = time.tv_sec as u64 > read_clock(SystemClock::Wall).as_secs().saturating_sub(YEAR);
    if is_wall { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC }
}

/// `time` is a reading of `clock`, or else a length. `None` leaves the call to the kernel, where time
/// is real, and which knows the error to give.
pub(super) fn limit(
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
fn reading<H: WaitHooks>(clock: SystemClock, caller: usize) -> Option<Duration> {
    let virtual_time = H::enter().and_then(|hooks| hooks.now(clock, is_in_program(caller)));
    virtual_time.or_else(|| (!LEAD.get().is_zero()).then(|| read_clock(clock) + LEAD.get()))
}

/// A deadline of the current thread's as the kernel would put it, if that differs.
pub(super) fn real_deadline<H: WaitHooks>(time: &timespec, clock: clockid_t) -> Option<timespec> {
    let clock = system_clock(clock)?;
    let left = from_timespec(time)?.saturating_sub(reading::<H>(clock, 0)?);
    Some(to_timespec(read_clock(clock).saturating_add(left)))
}

/// Leaves a wait to libc or the kernel, and moves virtual time on by as long as it takes. `time` is
/// a reading of `clock`, or else a length.
pub(super) fn wait_for_real<H: WaitHooks, T>(
    time: &timespec,
    clock: Option<clockid_t>,
    wait: impl FnOnce(&timespec) -> T,
) -> T {
    let began = H::enter().and_then(|hooks| hooks.now(SystemClock::Monotonic, false));
    let began = began.map(|time| (time, read_clock(SystemClock::Monotonic)));
    let result = wait(&clock.and_then(|clock| real_deadline::<H>(time, clock)).unwrap_or(*time));
    if let Some(((virtual_time, real_time), hooks)) = began.zip(H::enter()) {
        let length = read_clock(SystemClock::Monotonic) - real_time;
        keeping_errno(|| hooks.advance_clock_to(virtual_time + length));
    }
    result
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
            time.write(timeval { tv_sec: now.as_secs() as _, tv_usec: now.subsec_micros().into() });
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

/// Sleeps, and gives zero, or else what `real` gives. `time` is a reading of `clock`, or else a length.
pub(super) fn sleep<H: WaitHooks, T: Default>(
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
