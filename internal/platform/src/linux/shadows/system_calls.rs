//! `syscall`, through which std and parking_lot wait on futexes, and random bytes.

use super::{enter_from, io, time, with_errno};
use crate::linux::kernel::raw_syscall;
use crate::{IoHooks, ThreadHooks, Wakeup};
use libc::{c_int, c_long, clockid_t, timespec};
use std::sync::atomic::AtomicU32;

pub unsafe extern "C-unwind" fn syscall<H: ThreadHooks + IoHooks>(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    let arguments = [a, b, c, d, e, f];
    // SAFETY: the caller's promises about the arguments are passed on.
    with_errno(unsafe {
        let sleep = |at: usize, clock| match (arguments[at] as *const timespec).as_ref().copied() {
            Some(time) => time::sleep(H::enter(), &time, clock, |it| {
                call_with_time(number, arguments, at, it)
            }),
            None => raw_syscall(number, arguments),
        };
        match number {
            libc::SYS_futex => futex::<H>(arguments),
            libc::SYS_getrandom => fill_randomly(H::enter(), arguments),
            libc::SYS_nanosleep => sleep(0, None),
            libc::SYS_clock_nanosleep => {
                sleep(2, (b as c_int & libc::TIMER_ABSTIME != 0).then_some(a as clockid_t))
            }
            libc::SYS_clock_gettime if b != 0 => {
                return time::clock_gettime::<H>(a as clockid_t, b as _, 0) as isize;
            }
            libc::SYS_gettimeofday => return time::gettimeofday::<H>(a as _, b as _, 0) as isize,
            libc::SYS_time => return time::time::<H>(a as _, 0) as isize,
            _ => io::system_call::<H>(number, arguments),
        }
    })
}

/// Makes a system call with another time in argument `at`.
///
/// # Safety
/// As for the system call.
unsafe fn call_with_time(
    number: c_long,
    mut arguments: [usize; 6],
    at: usize,
    time: &timespec,
) -> isize {
    arguments[at] = std::ptr::from_ref(time) as usize;
    // SAFETY: the caller's promise.
    unsafe { raw_syscall(number, arguments) }
}

pub unsafe extern "C-unwind" fn getrandom<H: ThreadHooks>(
    buffer: usize,
    length: usize,
    flags: u32,
    caller: usize,
) -> isize {
    // SAFETY: the caller's promise is passed on.
    with_errno(unsafe {
        fill_randomly(enter_from::<H>(caller), [buffer, length, flags as usize, 0, 0, 0])
    })
}

/// # Safety
/// As for `getrandom`.
unsafe fn fill_randomly(hooks: Option<impl ThreadHooks>, arguments: [usize; 6]) -> isize {
    let [buffer, length, ..] = arguments;
    // SAFETY: the caller's promise, by which the buffer is writable.
    unsafe {
        let hooks = hooks.filter(|_| buffer != 0 && length <= isize::MAX as usize);
        let is_filled = hooks.is_some_and(|it| {
            it.fill_randomly(std::slice::from_raw_parts_mut(buffer as *mut _, length))
        });
        if is_filled { length as isize } else { raw_syscall(libc::SYS_getrandom, arguments) }
    }
}

/// # Safety
/// As for the system call.
unsafe fn futex<H: ThreadHooks>(arguments: [usize; 6]) -> isize {
    let (operation, timeout) = (arguments[1] as c_int, arguments[3] as *const timespec);
    let on_wall_clock = operation & libc::FUTEX_CLOCK_REALTIME != 0;
    // SAFETY: the caller's promise, by which a wait has a `timespec` or null.
    unsafe {
        let (time, clock) = match operation & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT => (timeout.as_ref(), None),
            libc::FUTEX_WAIT_BITSET if on_wall_clock => {
                (timeout.as_ref(), Some(libc::CLOCK_REALTIME))
            }
            libc::FUTEX_WAIT_BITSET => (timeout.as_ref(), Some(libc::CLOCK_MONOTONIC)),
            _ => (None, None),
        };
        let modelled = H::enter().and_then(|hooks| model_futex(&hooks, arguments, time, clock));
        modelled.unwrap_or_else(|| match time {
            Some(time) => time::wait_for_real::<H, _>(time, clock, |it| {
                call_with_time(libc::SYS_futex, arguments, 3, it)
            }),
            None => raw_syscall(libc::SYS_futex, arguments),
        })
    }
}

/// Gives `None` for an operation that is left to the kernel.
///
/// # Safety
/// As for the system call.
unsafe fn model_futex(
    hooks: &impl ThreadHooks,
    arguments: [usize; 6],
    time: Option<&timespec>,
    clock: Option<clockid_t>,
) -> Option<isize> {
    let [address, operation, value, _, _, mask] = arguments;
    let (value, matches_any) = (value as u32, mask as u32 == u32::MAX);
    match operation as c_int & libc::FUTEX_CMD_MASK {
        libc::FUTEX_WAIT => {}
        libc::FUTEX_WAIT_BITSET if matches_any => {}
        libc::FUTEX_WAKE => return Some(wake(hooks, arguments)),
        libc::FUTEX_WAKE_BITSET if matches_any => return Some(wake(hooks, arguments)),
        _ => return None,
    }
    let limit = match time {
        Some(time) => Some(time::limit(hooks, time, clock)?),
        None => None,
    };
    if address == 0 || address % 4 != 0 || !hooks.reach_futex(address, false) {
        return None;
    }
    // SAFETY: the caller keeps the word alive during the call, and it is aligned.
    let word = unsafe { AtomicU32::from_ptr(address as *mut u32) };
    Some(match hooks.wait(word, value, limit) {
        None => -libc::EAGAIN as isize,
        Some(Wakeup::Woken) => 0,
        Some(Wakeup::TimedOut) => -libc::ETIMEDOUT as isize,
    })
}

fn wake(hooks: &impl ThreadHooks, mut arguments: [usize; 6]) -> isize {
    // The kernel wakes one waiter even when asked for none.
    let most = (arguments[2] as c_int).max(1) as usize;
    hooks.wake(arguments[0], most, |woken| {
        arguments[2] = most - woken;
        if woken == most {
            return 0;
        }
        // SAFETY: a wake-up touches no memory.
        unsafe { raw_syscall(libc::SYS_futex, arguments) }.max(0) as usize
    }) as isize
}
