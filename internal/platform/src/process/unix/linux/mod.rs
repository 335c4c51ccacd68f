//! What Linux does in its own way, for any processor and C library.

mod emulator;
mod fork;
mod procfs;

pub use emulator::Emulator;
pub use fork::{CAN_FORK, Fork, fix_addresses, take_variable};
pub(super) use procfs::{children, for_each_process, has_interrupt_pending, peak_memory};

use super::syscall::checked;
use libc::{c_int, c_ulong, c_void};
use std::fs::File;
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, io};

/// Makes this process inherit the orphans among its descendants, and says whether it will. qemu refuses.
pub(super) fn adopt_orphans() -> bool {
    // SAFETY: touches no memory.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as c_ulong) == 0 }
}

/// Has this process killed when the thread that forked it ends.
pub(super) fn die_with_parent() {
    // SAFETY: touches no memory.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as c_ulong) };
}

/// Under its parent's name, a keeper would be killed along with it.
pub(super) fn rename_as_keeper() {
    // SAFETY: the name is terminated.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"keeper".as_ptr()) };
}

/// Closes all descriptors from this one on, unless it gives false, as it does before Linux 5.9.
///
/// # Safety
/// Nothing may use them again.
pub(super) unsafe fn close_from(first: c_int) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        libc::syscall(libc::SYS_close_range, first as c_ulong, c_ulong::MAX, 0 as c_ulong) == 0
    }
}

/// Only a limit of 1 also stops the cores that the kernel pipes to a program, and only 0 stops qemu's.
pub(super) fn limit_for_no_core() -> libc::rlim_t {
    Emulator::find().is_none().into()
}

pub(super) fn file_in_memory() -> io::Result<File> {
    // SAFETY: the name is terminated, and the new descriptor has no other owner.
    unsafe {
        // glibc has had a function for this only since 2.27.
        let result =
            libc::syscall(libc::SYS_memfd_create, c"threadcheck".as_ptr(), libc::MFD_CLOEXEC);
        Ok(File::from_raw_fd(checked(result as c_int)?))
    }
}

/// That of the code which a signal has interrupted, if we know where to find it.
///
/// # Safety
/// The context must be the one that the kernel gave to a signal handler.
pub(super) unsafe fn stack_pointer(context: *mut c_void) -> Option<usize> {
    // SAFETY: the kernel's context is shorter than libc's type, but holds all of this field.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    let pointer = Some(registers.gregs[libc::REG_RSP as usize] as usize);
    #[cfg(target_arch = "aarch64")]
    let pointer = Some(registers.sp as usize);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let (pointer, _) = (None, registers);
    pointer
}

/// A command that starts this program again, even after a build has replaced its file.
pub fn this_program() -> Command {
    Emulator::find().and_then(Emulator::command).unwrap_or_else(|| {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(env::args_os().next().unwrap_or_default());
        command
    })
}
