//! What macOS does in its own way. Each item stands for the one of the same name for Linux, which says what
//! it does.

pub use crate::process::unforked::{CAN_FORK, Fork, fix_addresses, take_variable, this_program};

use libc::{c_int, c_void, pid_t};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::OpenOptionsExt;
use std::{env, io};

pub(super) fn adopt_orphans() -> bool {
    false
}

pub(super) fn die_with_parent() {}

pub(super) fn rename_as_keeper() {}

pub(super) unsafe fn close_from(_first: c_int) -> bool {
    false
}

/// Only a keeper that adopts orphans needs this.
pub(super) fn for_each_process(_visit: impl FnMut(pid_t)) {}

pub(super) fn children(parent: pid_t) -> Vec<pid_t> {
    const MOST: usize = 4096;
    let mut children = vec![0; MOST];
    let bytes = size_of_val(&children[..]) as c_int;
    // SAFETY: it writes at most so many bytes.
    unsafe { libc::proc_listchildpids(parent, children.as_mut_ptr().cast(), bytes) };
    children.retain(|&it| it != 0);
    children
}

pub(super) fn peak_memory(process: pid_t) -> Option<u64> {
    // SAFETY: the usage is all integers, and is what the call fills in for this flavour.
    unsafe {
        let mut usage: libc::rusage_info_v4 = std::mem::zeroed();
        let status = libc::proc_pid_rusage(process, libc::RUSAGE_INFO_V4, (&raw mut usage).cast());
        (status == 0).then_some(usage.ri_lifetime_max_phys_footprint)
    }
}

pub(super) fn has_interrupt_pending(_process: pid_t) -> Option<bool> {
    None
}

pub(super) fn limit_for_no_core() -> libc::rlim_t {
    0
}

/// It is a temporary file that has no name.
pub(super) fn file_in_memory() -> io::Result<File> {
    let path =
        env::temp_dir().join(format!("threadcheck-{:016x}", RandomState::new().hash_one(())));
    let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
    fs::remove_file(path).map(|()| file)
}

pub(super) unsafe fn stack_pointer(context: *mut c_void) -> Option<usize> {
    // SAFETY: the caller's promise.
    let registers = unsafe { &(*(*context.cast::<libc::ucontext_t>()).uc_mcontext).__ss };
    #[cfg(target_arch = "aarch64")]
    let pointer = registers.__sp;
    #[cfg(target_arch = "x86_64")]
    let pointer = registers.__rsp;
    Some(pointer as usize)
}
