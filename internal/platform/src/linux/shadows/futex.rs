//! The operations of futex(2).
//!
//! Managed threads wait in the runtime, and all others in the kernel, so a wake-up goes to both.

use crate::futex::{count_wake, wakes_at};
use crate::kernel::{call_with_time, peek, raw_syscall};
use crate::unix::time;
use crate::{FutexWait, ThreadHooks, Wakeup};
use libc::{c_int, clockid_t, timespec};
use std::sync::atomic::AtomicU32;

fn command(arguments: [usize; 6]) -> c_int {
    arguments[1] as c_int & libc::FUTEX_CMD_MASK
}

/// # Safety
/// As for the system call.
pub(super) unsafe fn futex<H: ThreadHooks>(arguments: [usize; 6]) -> isize {
    let on_wall_clock = arguments[1] as c_int & libc::FUTEX_CLOCK_REALTIME != 0;
    let chosen_clock = if on_wall_clock { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC };
    // SAFETY: the caller's promise, by which a wait has a `timespec` or null.
    unsafe {
        let timeout = || (arguments[3] as *const timespec).as_ref();
        let (time, clock) = match command(arguments) {
            libc::FUTEX_WAIT => (timeout(), None),
            libc::FUTEX_LOCK_PI => (timeout(), Some(libc::CLOCK_REALTIME)),
            libc::FUTEX_WAIT_BITSET | libc::FUTEX_WAIT_REQUEUE_PI | libc::FUTEX_LOCK_PI2 => {
                (timeout(), Some(chosen_clock))
            }
            _ => (None, None),
        };
        let modelled = H::enter().and_then(|hooks| model(&hooks, arguments, time, clock));
        modelled.unwrap_or_else(|| match time {
            Some(time) => time::wait_for_real::<H, _>(time, clock, |it| {
                call_with_time(libc::SYS_futex, arguments, 3, it)
            }),
            None => call_kernel(arguments),
        })
    }
}

/// # Safety
/// As for the system call.
unsafe fn call_kernel(arguments: [usize; 6]) -> isize {
    let words = match command(arguments) {
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => 1,
        libc::FUTEX_REQUEUE | libc::FUTEX_CMP_REQUEUE | libc::FUTEX_WAKE_OP => 2,
        _ => 0,
    };
    [arguments[0], arguments[4]][..words].iter().copied().for_each(count_wake);
    // SAFETY: the caller's promise.
    unsafe { raw_syscall(libc::SYS_futex, arguments) }
}

/// Gives `None` for an operation that is left to the kernel, as are all that it would refuse.
///
/// # Safety
/// As for the system call.
unsafe fn model<H: ThreadHooks>(
    hooks: &H,
    arguments: [usize; 6],
    time: Option<&timespec>,
    clock: Option<clockid_t>,
) -> Option<isize> {
    let [address, operation, value, _, _, mask] = arguments;
    let (command, mask) = match command(arguments) {
        command @ (libc::FUTEX_WAIT_BITSET | libc::FUTEX_WAKE_BITSET) => (command, mask as u32),
        command => (command, u32::MAX),
    };
    match command {
        _ if address == 0 || address % 4 != 0 || mask == 0 => return None,
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET => {}
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => return Some(wake(hooks, arguments, mask)),
        libc::FUTEX_REQUEUE | libc::FUTEX_CMP_REQUEUE | libc::FUTEX_WAKE_OP => {
            // SAFETY: the caller's promise.
            return unsafe { on_two_words(hooks, arguments) };
        }
        _ => {
            // The rest are for locks with priority inheritance, whose owner the kernel must know.
            H::stay_on_own_thread();
            hooks.reach_futex(address, true);
            return None;
        }
    }
    let limit = match time {
        Some(time) => Some(time::limit(hooks, time, clock)?),
        None => None,
    };
    if !hooks.reach_futex(address, false) {
        return None;
    }
    // SAFETY: the caller keeps the word alive during the call, and it is aligned.
    let word = unsafe { AtomicU32::from_ptr(address as *mut u32) };
    // Other processes, and the kernel itself, wake only words that are not private.
    let wakes = (operation as c_int & libc::FUTEX_PRIVATE_FLAG != 0).then(|| wakes_at(address));
    Some(match hooks.wait(FutexWait { mask, wakes, ..FutexWait::on(word, value as u32) }, limit) {
        None => -libc::EAGAIN as isize,
        Some(Wakeup::Woken) => 0,
        Some(Wakeup::TimedOut) => -libc::ETIMEDOUT as isize,
    })
}

/// The kernel wakes one waiter even when asked for none.
fn at_least_one(count: usize) -> usize {
    (count as c_int).max(1) as usize
}

fn wake(hooks: &impl ThreadHooks, mut arguments: [usize; 6], mask: u32) -> isize {
    let most = at_least_one(arguments[2]);
    hooks.wake_matching(arguments[0], mask, most, |woken| {
        arguments[2] = most - woken;
        // SAFETY: a wake-up touches no memory.
        if woken == most { 0 } else { unsafe { call_kernel(arguments) }.max(0) as usize }
    }) as isize
}

/// The kernel goes first: it checks the arguments, compares or changes a word, and serves its own waiters.
///
/// # Safety
/// As for the system call.
unsafe fn on_two_words(hooks: &impl ThreadHooks, arguments: [usize; 6]) -> Option<isize> {
    let [first, _, most_first, most_second, second, encoded] = arguments;
    (hooks.reach_futex(second, true) && hooks.reach_futex(first, true)).then_some(())?;
    let old = peek(second, size_of::<u32>()).unwrap_or_default() as i32;
    // SAFETY: the caller's promise.
    let outside = unsafe { raw_syscall(libc::SYS_futex, arguments) };
    let wake = |address, most| hooks.requeue(address, at_least_one(most), address, 0);
    let ours = match command(arguments) {
        _ if outside < 0 => 0,
        libc::FUTEX_WAKE_OP if meets(old, encoded as u32) => {
            wake(first, most_first) + wake(second, most_second)
        }
        libc::FUTEX_WAKE_OP => wake(first, most_first),
        _ => hooks.requeue(first, most_first as u32 as usize, second, most_second as u32 as usize),
    };
    Some(outside + ours as isize)
}

/// Whether a word's old value meets the comparison of a `FUTEX_WAKE_OP`, whose operand has 12 bits and a sign.
fn meets(old: i32, encoded: u32) -> bool {
    let order = old.cmp(&((encoded << 20) as i32 >> 20));
    match (encoded >> 24 & 0xf) as c_int {
        libc::FUTEX_OP_CMP_EQ => order.is_eq(),
        libc::FUTEX_OP_CMP_NE => order.is_ne(),
        libc::FUTEX_OP_CMP_LT => order.is_lt(),
        libc::FUTEX_OP_CMP_LE => order.is_le(),
        libc::FUTEX_OP_CMP_GT => order.is_gt(),
        _ => order.is_ge(),
    }
}
