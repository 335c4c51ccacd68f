//! Calls to libSystem that are not shadowed. Each public item stands for the one of the same name for Linux,
//! which says what it does.
#![allow(missing_docs, reason = "the line above says it for all")]

use crate::{HookWords, SystemClock, ThreadActivity};
use libc::{c_char, c_int, c_ulong, clockid_t, mach_port_t};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

unsafe extern "C" {
    /// The header of this program, with which its image begins.
    safe static __dso_handle: u8;
    safe static mach_task_self_: mach_port_t;
    safe fn clock_gettime_nsec_np(clock: clockid_t) -> u64;
    safe fn pthread_yield_np();
    fn getsegmentdata(header: *const u8, name: *const c_char, size: *mut c_ulong) -> *const u8;
    fn mach_vm_read_overwrite(
        task: mach_port_t,
        from: u64,
        size: u64,
        to: u64,
        read: *mut u64,
    ) -> c_int;
}

/// # Safety
/// Only the installed [`Hooks`](crate::Hooks) may use the pointers.
#[inline(always)]
pub unsafe fn hook_words<'a>() -> &'a HookWords {
    thread_local!(static WORDS: HookWords = const { HookWords::NONE });
    // SAFETY: the value has no destructor, so it lasts as long as the thread, and `&HookWords` cannot
    // leave the thread. The loader allocates it with libSystem's own `malloc`.
    unsafe { &*WORDS.with(std::ptr::from_ref) }
}

pub fn is_static(address: usize) -> bool {
    static END: AtomicUsize = AtomicUsize::new(0);
    let start = &raw const __dso_handle;
    if END.load(Relaxed) == 0 {
        // SAFETY: it is given a header, a terminated name and a place for the size. That segment is the last.
        END.store(unsafe { getsegmentdata(start, c"__LINKEDIT".as_ptr(), &mut 0) }.addr(), Relaxed);
    }
    (start.addr()..END.load(Relaxed)).contains(&address)
}

/// A library is bound to the library that it took each symbol from, so none calls a shadow.
pub(crate) fn is_in_program(_caller: usize) -> bool {
    true
}

pub fn stack_floor() -> Option<usize> {
    // SAFETY: the thread is alive.
    unsafe {
        let me = libc::pthread_self();
        libc::pthread_get_stackaddr_np(me).addr().checked_sub(libc::pthread_get_stacksize_np(me))
    }
}

/// Whoever waits on a word polls it.
pub fn wake_word(_word: *const AtomicU32) {}

pub(crate) fn has_signal_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: with no new stack, the call only fills in `stack`. Its shadow forwards it, except as a
    // managed thread starts.
    unsafe { libc::sigaltstack(std::ptr::null(), &raw mut stack) };
    stack.ss_flags & libc::SS_DISABLE == 0
}

pub fn yield_now() {
    pthread_yield_np();
}

pub fn read_clock(clock: SystemClock) -> Duration {
    let ids = [libc::CLOCK_UPTIME_RAW, libc::CLOCK_REALTIME, libc::CLOCK_MONOTONIC];
    Duration::from_nanos(clock_gettime_nsec_np(ids[clock as usize]))
}

/// `Instant` reads the uptime. The clocks that are called monotonic go on while the machine sleeps.
pub(crate) fn system_clock(clock: clockid_t) -> Option<SystemClock> {
    match clock {
        libc::CLOCK_UPTIME_RAW | libc::CLOCK_UPTIME_RAW_APPROX => Some(SystemClock::Monotonic),
        libc::CLOCK_REALTIME => Some(SystemClock::Wall),
        libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_RAW | libc::CLOCK_MONOTONIC_RAW_APPROX => {
            Some(SystemClock::SinceBoot)
        }
        _ => None,
    }
}

pub fn peek(address: usize, size: usize) -> Option<u64> {
    let mut value = 0u64;
    let (from, to) = (address as u64, &raw mut value as u64);
    // SAFETY: the kernel checks the source, and fills at most `value`.
    let read = || unsafe { mach_vm_read_overwrite(mach_task_self_, from, size as u64, to, &mut 0) };
    (size <= size_of::<u64>() && read() == libc::KERN_SUCCESS).then_some(value)
}

pub fn peek_futex(address: usize, size: usize, _likely: u64) -> Option<u64> {
    peek(address, size)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OsThread(mach_port_t);

impl OsThread {
    pub fn current() -> Self {
        // SAFETY: the thread is alive.
        Self(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
    }

    pub fn activity(self) -> Option<ThreadActivity> {
        let (flavor, mut count) = (libc::THREAD_BASIC_INFO as _, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: the information is all integers, and `count` is their number. The kernel checks the port.
        let information = unsafe {
            let mut it: libc::thread_basic_info = std::mem::zeroed();
            let status = libc::thread_info(self.0, flavor, (&raw mut it).cast(), &mut count);
            (status == libc::KERN_SUCCESS).then_some(it)?
        };
        let length = |it: libc::time_value_t| {
            Duration::from_secs(it.seconds as u64) + Duration::from_micros(it.microseconds as u64)
        };
        Some(ThreadActivity {
            cpu_time: length(information.user_time) + length(information.system_time),
            asleep: information.run_state == libc::TH_STATE_WAITING,
        })
    }

    pub fn lower_priority(self) {}
}
