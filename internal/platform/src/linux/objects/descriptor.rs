//! What the kernel says of a file descriptor.

use crate::kernel::raw_syscall;
use libc::{c_int, c_short};
use std::mem::MaybeUninit;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::linux) enum DescriptorKind {
    Socket,
    Pipe,
    /// An eventfd, a timerfd, an epoll instance or the like.
    Anonymous,
    /// A file, a folder or a device.
    File,
}

/// An open descriptor.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::linux) struct Descriptor {
    pub(in crate::linux) number: c_int,
    pub(in crate::linux) kind: DescriptorKind,
    /// For a socket or a pipe, it tells that from all others, whichever descriptor leads to it.
    pub(super) inode: u64,
}

impl Descriptor {
    pub(in crate::linux) fn of(number: c_int) -> Option<Self> {
        let mut status = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: the kernel fills in the status if it succeeds.
        let status = unsafe {
            let arguments = [number as usize, status.as_mut_ptr() as usize, 0, 0, 0, 0];
            (raw_syscall(libc::SYS_fstat, arguments) == 0).then(|| status.assume_init())?
        };
        let kind = match status.st_mode & libc::S_IFMT {
            libc::S_IFSOCK => DescriptorKind::Socket,
            libc::S_IFIFO => DescriptorKind::Pipe,
            0 => DescriptorKind::Anonymous,
            _ => DescriptorKind::File,
        };
        Some(Self { number, kind, inode: status.st_ino })
    }

    /// Its path, or else a name such as `anon_inode:[eventfd]`.
    pub(in crate::linux) fn link(self) -> PathBuf {
        std::fs::read_link(self.path_in_proc()).unwrap_or_default()
    }

    pub(in crate::linux) fn path_in_proc(self) -> String {
        format!("/proc/self/fd/{}", self.number)
    }

    pub(in crate::linux) fn flags(self) -> c_int {
        // SAFETY: touches no memory.
        unsafe { libc::fcntl(self.number, libc::F_GETFL) }
    }

    /// Whether a call would wait for these events, and not fail for want of them.
    pub(in crate::linux) fn blocks_for(self, events: c_short) -> bool {
        let refused = if events == libc::POLLIN { libc::O_WRONLY } else { libc::O_RDONLY };
        let flags = self.flags();
        flags & libc::O_NONBLOCK == 0 && flags & libc::O_ACCMODE != refused
    }

    pub(in crate::linux) fn request(self, events: c_short) -> libc::pollfd {
        libc::pollfd { fd: self.number, events, revents: 0 }
    }

    pub(in crate::linux) fn is_ready_for(self, events: c_short) -> bool {
        // SAFETY: the array has one entry.
        unsafe { libc::poll(&mut self.request(events), 1, 0) != 0 }
    }

    /// An option of a socket.
    ///
    /// # Safety
    /// Any bytes must be a valid `T`.
    pub(in crate::linux) unsafe fn option<T>(self, level: c_int, name: c_int) -> Option<T> {
        let (mut value, mut size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as libc::socklen_t);
        // SAFETY: the kernel writes at most `size` bytes, and the rest is the caller's promise.
        unsafe {
            let result =
                libc::getsockopt(self.number, level, name, value.as_mut_ptr().cast(), &mut size);
            (result == 0).then(|| value.assume_init())
        }
    }

    /// Sets an option of a socket to 1.
    pub(super) fn switch_on(self, level: c_int, name: c_int) {
        let on: c_int = 1;
        // SAFETY: the kernel reads one `int`.
        unsafe {
            libc::setsockopt(
                self.number,
                level,
                name,
                (&raw const on).cast(),
                size_of::<c_int>() as _,
            )
        };
    }

    /// The address that a socket is bound to.
    pub(super) fn address(self) -> Option<Vec<u8>> {
        let mut address = [0u8; size_of::<libc::sockaddr_storage>()];
        let mut size = address.len() as libc::socklen_t;
        // SAFETY: the kernel writes at most `size` bytes, with no regard to alignment.
        let result =
            unsafe { libc::getsockname(self.number, address.as_mut_ptr().cast(), &mut size) };
        address.get(..size as usize).filter(|_| result == 0).map(Vec::from)
    }

    /// The state of a TCP socket.
    pub(super) fn tcp_info(self) -> Option<libc::tcp_info> {
        // SAFETY: it is made of integers.
        unsafe { self.option(libc::IPPROTO_TCP, libc::TCP_INFO) }
    }
}

/// Whether the process is about to run out of descriptors, although it has raised its limit as far as it may.
pub fn are_descriptors_scarce() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls read or write one `rlimit`, and the new descriptor is ours to close.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        // The kernel gives the lowest number that is free.
        let lowest = libc::eventfd(0, libc::EFD_CLOEXEC);
        libc::close(lowest);
        let is_scarce = |most: u64| !(0..most / 2).contains(&(lowest as u64));
        if !is_scarce(limit.rlim_cur) {
            return false;
        }
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit) != 0 || is_scarce(limit.rlim_max)
    }
}
