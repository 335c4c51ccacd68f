//! What is the same on Linux and macOS.

use libc::{c_int, c_void, timespec};
use std::time::Duration;

#[cfg(port = "linux")]
use libc::__errno_location as errno_location;
#[cfg(port = "macos")]
use libc::__error as errno_location;

pub(crate) fn errno() -> c_int {
    // SAFETY: it is the current thread's, and a stack always runs with its own thread-locals.
    unsafe { *errno_location() }
}

pub(crate) fn set_errno(number: c_int) {
    // SAFETY: as for `errno`.
    unsafe { *errno_location() = number };
}

pub(crate) fn to_timespec(duration: Duration) -> timespec {
    let tv_sec = duration.as_secs().try_into().unwrap_or(i64::MAX);
    timespec { tv_sec, tv_nsec: duration.subsec_nanos().into() }
}

/// `None` for a time that the kernel would refuse.
pub(crate) fn from_timespec(time: &timespec) -> Option<Duration> {
    let nanoseconds = u32::try_from(time.tv_nsec).ok().filter(|&it| it < 1_000_000_000)?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, nanoseconds))
}

/// Shows each frame of the current stack, innermost first: its stack pointer, and where it goes on.
pub(crate) fn walk_stack(mut visit: &mut dyn FnMut(usize, usize)) {
    type Visit<'a> = &'a mut dyn FnMut(usize, usize);
    type Step = extern "C" fn(*mut c_void, &mut Visit<'_>) -> c_int;
    #[allow(improper_ctypes, reason = "C only passes the reference on")]
    unsafe extern "C" {
        safe fn _Unwind_Backtrace(step: Step, visit: &mut Visit<'_>) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
        fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    }
    extern "C" fn step(frame: *mut c_void, visit: &mut Visit<'_>) -> c_int {
        // SAFETY: the unwinder passed this frame.
        unsafe { visit(_Unwind_GetCFA(frame), _Unwind_GetIP(frame)) };
        0
    }
    _Unwind_Backtrace(step, &mut visit);
}
