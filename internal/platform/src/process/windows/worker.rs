//! Hands a channel and shared memory to a new process, the worker, by their names.
//!
//! A handle that could be inherited would also go to every program that another test starts meanwhile.

use super::owned;
use crate::process::SHARED_BYTES;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::Command;
use std::ptr::null;
use std::sync::atomic::AtomicU64;
use std::{env, slice};
use windows_sys::Win32::Foundation::{FALSE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_ACCESS_DUPLEX};
use windows_sys::Win32::System::Diagnostics::Debug::{
    GetErrorMode, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_WRITE, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile, PAGE_READWRITE,
    UnmapViewOfFile,
};
use windows_sys::Win32::System::Pipes::{CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS};
use windows_sys::Win32::System::Threading::{CreateEventW, SetEvent};

/// Holds what the names have in common.
const VARIABLE: &str = "THREADCHECK_WORKER";
/// A request that fits is sent even to a worker that has hung.
const PIPE_BYTES: u32 = 1 << 20;

pub struct WorkerChannel {
    pub(super) pipe: File,
    /// An event that wakes the parent when the worker has written.
    pub(super) sent: OwnedHandle,
    is_workers: bool,
}

impl Read for WorkerChannel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(buffer)
    }
}

impl Write for WorkerChannel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.pipe.write(&bytes[..bytes.len().min(PIPE_BYTES as usize)]);
        // SAFETY: the handle is open.
        self.is_workers.then(|| unsafe { SetEvent(self.sent.as_raw_handle()) });
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct SharedMemory {
    view: MEMORY_MAPPED_VIEW_ADDRESS,
    /// The name lasts only while a handle does.
    _mapping: OwnedHandle,
}

impl SharedMemory {
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the view is aligned, this long and alive, and any bits are a valid atomic, whoever
        // writes them.
        unsafe {
            slice::from_raw_parts(self.view.Value.cast(), SHARED_BYTES / size_of::<AtomicU64>())
        }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: no borrow of the words is left.
        unsafe { UnmapViewOfFile(self.view) };
    }
}

fn wide(text: &str) -> Vec<u16> {
    Vec::from_iter(text.encode_utf16().chain([0]))
}

fn pipe_path(name: &str) -> String {
    format!(r"\\.\pipe\{name}")
}

/// Makes the event and the memory, or opens them if they are there.
fn connect(name: &str, pipe: File, is_workers: bool) -> io::Result<(WorkerChannel, SharedMemory)> {
    let [event, memory] = ["sent", "memory"].map(|part| wide(&format!("{name}-{part}")));
    let (backing, size) = (INVALID_HANDLE_VALUE, SHARED_BYTES as u32);
    // SAFETY: the names are terminated, and the handles are new.
    unsafe {
        let sent = owned(CreateEventW(null(), FALSE, FALSE, event.as_ptr()))?;
        let mapping =
            owned(CreateFileMappingW(backing, null(), PAGE_READWRITE, 0, size, memory.as_ptr()))?;
        let view = MapViewOfFile(mapping.as_raw_handle(), FILE_MAP_WRITE, 0, 0, SHARED_BYTES);
        if view.Value.is_null() {
            return Err(io::Error::last_os_error());
        }
        Ok((WorkerChannel { pipe, sent, is_workers }, SharedMemory { view, _mapping: mapping }))
    }
}

pub fn prepare_worker(command: &mut Command) -> io::Result<(WorkerChannel, SharedMemory)> {
    let name = format!("threadcheck-{:016x}", RandomState::new().hash_one(()));
    let (path, access) =
        (wide(&pipe_path(&name)), PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE);
    // SAFETY: the path is terminated, and the handle is new.
    let pipe = unsafe {
        owned(CreateNamedPipeW(
            path.as_ptr(),
            access,
            PIPE_REJECT_REMOTE_CLIENTS,
            1,
            PIPE_BYTES,
            PIPE_BYTES,
            0,
            null(),
        ))
    }?;
    command.env(VARIABLE, &name);
    connect(&name, pipe.into(), false)
}

/// The programs that a worker runs inherit the variable, but the pipe can be opened only once.
pub fn find_parent() -> Option<(WorkerChannel, SharedMemory)> {
    let name = env::var(VARIABLE).ok()?;
    let pipe = File::options().read(true).write(true).open(pipe_path(&name)).ok()?;
    // SAFETY: touches no memory. A crash must open no dialog.
    unsafe { SetErrorMode(GetErrorMode() | SEM_NOGPFAULTERRORBOX) };
    connect(&name, pipe, true).ok()
}
