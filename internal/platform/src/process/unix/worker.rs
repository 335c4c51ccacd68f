//! Hands a channel and shared memory to a new process, the worker, as inherited descriptors.

use super::shared::SharedMemory;
use super::syscall::{checked, group_of};
use super::system;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, io};

/// Holds the worker's two descriptors, and what the first of them must be open on.
const VARIABLE: &str = "THREADCHECK_WORKER";
/// A worker that is asked for something reads the whole request at once, unless it is broken.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);

/// Gives our ends of what the program gets from [`find_parent`], if it is started in the
/// background. It will dump no core.
pub fn prepare_worker(command: &mut Command) -> io::Result<(UnixStream, SharedMemory)> {
    let (channel, workers_end) = UnixStream::pair()?;
    channel.set_write_timeout(Some(SEND_TIMEOUT))?;
    let file = SharedMemory::new_file()?;
    let memory = SharedMemory::of(&file)?;
    let descriptor = workers_end.as_raw_fd();
    command.env(VARIABLE, format!("{descriptor} {} {}", file.as_raw_fd(), identify(descriptor)?));
    let no_core = system::limit_for_no_core();
    // SAFETY: the closure makes only system calls, and `setrlimit` only reads its argument.
    unsafe {
        command.pre_exec(move || {
            // Shrinking a crash would dump hundreds of cores.
            libc::setrlimit(
                libc::RLIMIT_CORE,
                &libc::rlimit { rlim_cur: no_core, rlim_max: no_core },
            );
            set_flags(workers_end.as_raw_fd(), 0)?;
            set_flags(file.as_raw_fd(), 0)
        })
    };
    Ok((channel, memory))
}

/// In a worker, the first call gives its end of the channel and the shared memory.
pub fn find_parent() -> Option<(UnixStream, SharedMemory)> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    let value = env::var(VARIABLE).ok()?;
    let [channel, file, identity] = value.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (channel, file) = (channel.parse().ok()?, file.parse().ok()?);
    // The programs that a worker runs inherit the variable, but do not lead its group.
    let is_worker = group_of(0) as u32 == process::id() && identify(channel).ok()? == identity;
    if !is_worker || IS_TAKEN.swap(true, Ordering::Relaxed) {
        return None;
    }
    set_flags(channel, libc::FD_CLOEXEC).ok()?;
    // SAFETY: the parent left these two open for us alone, and this happens once.
    let (channel, file) = unsafe { (UnixStream::from_raw_fd(channel), File::from_raw_fd(file)) };
    Some((channel, SharedMemory::of(&file).ok()?))
}

/// The number of the socket, or whatever else is open there.
fn identify(descriptor: RawFd) -> io::Result<String> {
    let mut status = std::mem::MaybeUninit::uninit();
    // SAFETY: if the call succeeds, it has filled in the status.
    unsafe {
        checked(libc::fstat(descriptor, status.as_mut_ptr()))?;
        Ok(status.assume_init().st_ino.to_string())
    }
}

fn set_flags(descriptor: RawFd, flags: libc::c_int) -> io::Result<()> {
    // SAFETY: touches no memory.
    checked(unsafe { libc::fcntl(descriptor, libc::F_SETFD, flags) }).map(drop)
}
