//! Waiting for any of several descriptors, and the timers that may be among them.

use super::call::{Arguments, Call};
use super::table::{CallKind, TimeForm};
use super::time;
use crate::kernel::from_timespec;
use crate::linux::objects::{Descriptor, IoWait};
use crate::{IoHooks, TimeLimit, WaitHooks};
use libc::{c_int, itimerspec, pollfd, timespec, timeval};
use std::time::Duration;

/// Makes a call whose timeout is in argument `at` without waiting, until it finds something or the
/// time is up. `prepare` comes before each try.
fn wait_for_any<H: IoHooks>(
    call: &Call<'_, H>,
    requests: &[pollfd],
    (at, form): (usize, TimeForm),
    prepare: impl Fn(),
) -> Option<isize> {
    let given = call.arguments()[at];
    // SAFETY: see `Call::new`.
    let time = unsafe {
        match form {
            TimeForm::Milliseconds => u64::try_from(given as c_int).ok().map(Duration::from_millis),
            _ if given == 0 => None,
            TimeForm::Timespec => Some(from_timespec(&*(given as *const timespec))?),
            TimeForm::Timeval => {
                let timeval { tv_sec, tv_usec } = *(given as *const timeval);
                Some(
                    Duration::from_secs(tv_sec.try_into().ok()?)
                        + Duration::from_micros(tv_usec.try_into().ok()?),
                )
            }
        }
    };
    let attempt = || {
        let mut no_time = [0u64; 2];
        let no_time =
            if form == TimeForm::Milliseconds { 0 } else { no_time.as_mut_ptr() as usize };
        prepare();
        Some(call.make_with(at, no_time)).filter(|&result| result != 0)
    };
    let now = || call.with_objects(|_, now| now);
    let end = time.filter(|_| form == TimeForm::Timeval).and_then(|it| now()?.checked_add(it));
    let result =
        call.keep_trying(&IoWait { requests, probe: None }, time, attempt).or_on_timeout(0);
    if result.is_none() {
        prepare();
    }
    // `select` gives back the time that is left, and a loop around it may count on that.
    if let Some(left) = end.and_then(|end| Some(end.saturating_sub(now()?))) {
        let left = timeval { tv_sec: left.as_secs() as _, tv_usec: left.subsec_micros().into() };
        // SAFETY: see `Call::new`.
        unsafe { (given as *mut timeval).write(left) };
    }
    result
}

fn note_use<H: IoHooks>(call: &Call<'_, H>, requests: &[pollfd]) {
    let descriptors = requests.iter().filter_map(|request| Descriptor::of(request.fd));
    call.with_objects(|objects, _| descriptors.for_each(|it| objects.peers.note_use(it)));
}

pub(super) fn poll<H: IoHooks>(call: &Call<'_, H>, form: TimeForm) -> Option<isize> {
    let [requests, count, ..] = call.arguments();
    // SAFETY: see `Call::new`. They are copied, since the kernel writes to them.
    let requests =
        Vec::from_iter((0..count).map(|it| unsafe { *(requests as *const pollfd).add(it) }));
    note_use(call, &requests);
    wait_for_any(call, &requests, (2, form), || {})
}

pub(super) fn epoll<H: IoHooks>(call: &Call<'_, H>, form: TimeForm) -> Option<isize> {
    let request = pollfd { fd: call.arguments()[0] as c_int, events: libc::POLLIN, revents: 0 };
    wait_for_any(call, &[request], (3, form), || {})
}

pub(super) fn select<H: IoHooks>(call: &Call<'_, H>, form: TimeForm) -> Option<isize> {
    let [count, sets @ .., _, _] = call.arguments();
    let count = usize::try_from(count as c_int).ok()?;
    let sets =
        sets.into_iter().zip([libc::POLLIN, libc::POLLOUT, libc::POLLPRI]).filter(|it| it.0 != 0);
    let copy = |set: usize| {
        // SAFETY: see `Call::new`. Each set has a bit for each of `count` descriptors.
        unsafe { std::slice::from_raw_parts(set as *const u8, count.div_ceil(8)) }.to_vec()
    };
    let sets = Vec::from_iter(sets.map(|(set, events)| (set, copy(set), events)));
    let requests = Vec::from_iter(sets.iter().flat_map(|&(_, ref bits, events)| {
        let members = (0..count).filter(|number| bits[number / 8] >> (number % 8) & 1 == 1);
        members.map(move |number| pollfd { fd: number as c_int, events, revents: 0 })
    }));
    note_use(call, &requests);
    // Each try leaves only those that are ready.
    let restore = || {
        for (set, bits, _) in &sets {
            // SAFETY: as above.
            unsafe { (*set as *mut u8).copy_from(bits.as_ptr(), bits.len()) };
        }
    };
    wait_for_any(call, &requests, (4, form), restore)
}

pub(super) fn set_timer<H: IoHooks>(call: &Call<'_, H>) -> Option<isize> {
    let [number, flags, new, old, ..] = call.arguments();
    // SAFETY: see `Call::new`.
    let itimerspec { it_value, it_interval } = *unsafe { (new as *const itimerspec).as_ref() }?;
    let clock =
        (flags as c_int & libc::TFD_TIMER_ABSTIME != 0).then(|| time::likely_clock(&it_value));
    let deadline = match time::limit(call.hooks, &it_value, clock)? {
        TimeLimit::After(Duration::ZERO) | TimeLimit::At(_, Duration::ZERO) => None,
        limit => call.hooks.deadline(limit),
    };
    let interval = from_timespec(&it_interval)?;
    call.with_objects(|objects, now| {
        if old != 0 {
            // SAFETY: see `Call::new`. Zero is a valid setting, that of a timer which is not armed.
            unsafe {
                (old as *mut itimerspec).write(
                    objects.timers.setting(number as c_int, now).unwrap_or(std::mem::zeroed()),
                )
            };
        }
        objects.timers.set(number as c_int, deadline, interval)
    })
}

pub(super) fn get_timer<H: IoHooks>(call: &Call<'_, H>) -> Option<isize> {
    let [number, place, ..] = call.arguments();
    let setting =
        call.with_objects(|objects, now| objects.timers.setting(number as c_int, now))??;
    // SAFETY: see `Call::new`.
    unsafe { (place as *mut itimerspec).write(setting) };
    Some(0)
}

/// Makes the call of a thread that is not scheduled, whose clock may yet be ahead of the kernel's.
///
/// # Safety
/// The arguments must be fit for the call that `real` makes.
pub(super) unsafe fn leave_to_kernel<H: WaitHooks>(
    kind: CallKind,
    mut arguments: Arguments,
    real: &dyn Fn(Arguments) -> isize,
) -> isize {
    let translated;
    if kind == CallKind::SetTimer
        && arguments[1] as c_int & libc::TFD_TIMER_ABSTIME != 0
        // SAFETY: the caller's promise.
        && let Some(setting) = unsafe { (arguments[2] as *const itimerspec).as_ref() }
        && from_timespec(&setting.it_value) != Some(Duration::ZERO)
        && let Some(it_value) = time::real_deadline::<H>(&setting.it_value, time::likely_clock(&setting.it_value))
    {
        translated = itimerspec { it_value, ..*setting };
        arguments[2] = &raw const translated as usize;
    }
    real(arguments)
}
