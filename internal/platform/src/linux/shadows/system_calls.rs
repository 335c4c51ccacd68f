//! `syscall`, through which std and parking_lot wait on futexes, and random bytes.

use super::futex::futex;
use super::{io, own_thread, with_errno};
use crate::kernel::{call_with_time, raw_syscall};
use crate::unix::{enter_from, time};
use crate::{AtomicHooks, IoHooks, ThreadHooks};
use libc::{c_int, c_long, clockid_t, timespec};

pub unsafe extern "C-unwind" fn syscall<H: ThreadHooks + IoHooks + AtomicHooks>(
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
            #[cfg(target_arch = "x86_64")]
            libc::SYS_time => return time::time::<H>(a as _, 0) as isize,
            libc::SYS_membarrier if a as c_int != libc::MEMBARRIER_CMD_QUERY => {
                H::enter().inspect(H::fence_everywhere);
                raw_syscall(number, arguments)
            }
            libc::SYS_gettid => own_thread::gettid::<H>() as isize,
            libc::SYS_rt_sigprocmask | libc::SYS_tgkill | libc::SYS_tkill => {
                own_thread::go_there::<H>(number == libc::SYS_rt_sigprocmask);
                raw_syscall(number, arguments)
            }
            _ => io::system_call::<H>(number, arguments),
        }
    })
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
        let is_filled = crate::random::fill_randomly(hooks, buffer as *mut u8, length);
        if is_filled { length as isize } else { raw_syscall(libc::SYS_getrandom, arguments) }
    }
}
