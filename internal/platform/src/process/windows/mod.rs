//! The implementation for Windows. Each item stands for the one of the same name for Unix, which says what it does.
#![allow(missing_docs, reason = "the line above says it for all")]

mod crash;
mod interrupt;
mod tree;
mod worker;

pub use super::unforked::{CAN_FORK, Fork, fix_addresses, take_variable, this_program};
pub use crash::{fatal_signal, on_crash, write_raw};
pub use interrupt::{catch_every_interrupt, catch_one_interrupt, interrupts, release_interrupt};
pub use tree::ProcessTree;
pub use worker::{SharedMemory, WorkerChannel, find_parent, prepare_worker};

use super::LockMode;
use std::fs::{self, File};
use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::Path;
use std::process::Command;
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

pub const TEMPORARY_FOLDER_VARIABLES: &[&str] = &["TMP", "TEMP"];

/// Turns the result of a call that opens something into that, or into its error.
///
/// # Safety
/// The handle must have no other owner.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    match handle.is_null() || handle == INVALID_HANDLE_VALUE {
        true => Err(io::Error::last_os_error()),
        // SAFETY: the caller's promise.
        false => Ok(unsafe { OwnedHandle::from_raw_handle(handle) }),
    }
}

/// Only `cargo threadcheck explore` takes locks, and it does not run here.
pub fn lock_file(_: &File, _: LockMode) {}

/// It is a copy. A symbolic link takes a privilege, and a hard one would keep the program from being replaced.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    if !program.is_dir() {
        return fs::copy(program, link).map(drop);
    }
    fs::create_dir(link)?;
    fs::read_dir(program)?.try_for_each(|entry| {
        let name = entry?.file_name();
        link_program(&program.join(&name), &link.join(name))
    })
}

/// This process stays, only to pass on the status. Ctrl+C reaches the program too.
pub fn exec(command: &mut Command) -> io::Error {
    catch_every_interrupt();
    command
        .status()
        .map_or_else(|error| error, |status| std::process::exit(status.code().unwrap_or(1)))
}
