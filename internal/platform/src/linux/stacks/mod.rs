//! Saving and resuming a stack together with its thread pointer, one sub-module a processor.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub use aarch64::*;

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

use crate::kernel::raw_syscall;

type Body<'a> = &'a mut dyn FnMut();

/// Whether one OS thread can run the stack and thread-locals of another.
pub fn can_switch_stacks() -> bool {
    /// Before this version, `raise` and `abort` find their OS thread by the thread pointer.
    const OLDEST_GLIBC: [u32; 2] = [2, 25];
    // SAFETY: it gives a static text, which is terminated.
    let version =
        unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    can_set_thread_pointer() && version.split('.').flat_map(str::parse::<u32>).ge(OLDEST_GLIBC)
}

/// Runs `body` as the outermost frame that a backtrace shows. The debug information of those
/// beyond, in std and libc, can take longer to read than all the rest. A panic aborts.
pub fn as_outermost_frame(mut body: Body<'_>) {
    extern "C" fn run(body: *mut Body<'_>) {
        // SAFETY: it is the pointer from below.
        unsafe { (*body)() };
    }
    // SAFETY: the argument is what the function expects.
    unsafe { call_as_root((&raw mut body).cast(), run as *const ()) };
}

/// Sets the OS thread's mask of blocked signals, and gives the old one.
pub fn replace_signal_mask(mask: u64) -> u64 {
    let mut old = 0u64;
    let how = libc::SIG_SETMASK as usize;
    let arguments = [how, &raw const mask as usize, &raw mut old as usize, size_of::<u64>(), 0, 0];
    // SAFETY: the kernel reads one set and writes another, both of the size given.
    unsafe { raw_syscall(libc::SYS_rt_sigprocmask, arguments) };
    old
}

/// The OS thread's mask of blocked signals.
pub(super) fn signal_mask() -> u64 {
    let mut mask = 0u64;
    // SAFETY: with no new set, the kernel only writes one of the size given.
    unsafe {
        raw_syscall(
            libc::SYS_rt_sigprocmask,
            [0, 0, &raw mut mask as usize, size_of::<u64>(), 0, 0],
        )
    };
    mask
}
