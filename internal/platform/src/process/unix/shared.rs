//! Memory that two processes both see.

use super::system::file_in_memory;
use crate::process::SHARED_BYTES as BYTES;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;
use std::{io, ptr, slice};

/// Memory that a worker and its parent both see. It starts as zeros.
pub struct SharedMemory(*mut libc::c_void);

impl SharedMemory {
    pub(super) fn new_file() -> io::Result<File> {
        let file = file_in_memory()?;
        file.set_len(BYTES as u64)?;
        Ok(file)
    }

    /// The file comes from [`Self::new_file`], and may be closed afterwards.
    pub(super) fn of(file: &File) -> io::Result<Self> {
        let (access, file) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the kernel picks an unused address.
        match unsafe { libc::mmap(ptr::null_mut(), BYTES, access, libc::MAP_SHARED, file, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            address => Ok(Self(address)),
        }
    }

    /// All of the memory.
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned, this long and alive, and any bits are a valid atomic,
        // whoever writes them.
        unsafe { slice::from_raw_parts(self.0.cast(), BYTES / size_of::<AtomicU64>()) }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: no borrow of the words is left.
        unsafe { libc::munmap(self.0, BYTES) };
    }
}
