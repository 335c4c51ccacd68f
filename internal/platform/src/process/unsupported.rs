//! Platforms where no process tree can be started, and signals keep their default meaning.
#![allow(missing_docs, reason = "the Unix module documents these items")]

use super::{CrashHandler, LockMode, Placement};
use std::io::{self, PipeReader, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub use super::unforked::{CAN_FORK, Fork, fix_addresses, take_variable, this_program};
pub use std::fs::File as WorkerChannel;

pub const TEMPORARY_FOLDER_VARIABLES: &[&str] = &["TMPDIR"];

fn unsupported() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "this works only on Linux, macOS and Windows")
}

pub enum ProcessTree {}

impl ProcessTree {
    pub fn spawn(_: Command, _: Placement) -> io::Result<Self> {
        Err(unsupported())
    }

    pub fn poll(
        &mut self,
        _: Option<&WorkerChannel>,
        _: Option<&PipeReader>,
        _: Duration,
    ) -> [bool; 2] {
        match *self {}
    }

    pub fn status(&self) -> Option<ExitStatus> {
        match *self {}
    }

    pub fn is_handling_interrupt(&self) -> bool {
        match *self {}
    }

    pub fn peak_memory(&self) -> u64 {
        match *self {}
    }

    pub fn interrupt(&mut self) {}

    pub fn kill(&mut self) -> ExitStatus {
        match *self {}
    }

    pub fn detach(self) {}
}

pub enum SharedMemory {}

impl SharedMemory {
    pub fn words(&self) -> &[AtomicU64] {
        match *self {}
    }
}

pub fn prepare_worker(_: &mut Command) -> io::Result<(WorkerChannel, SharedMemory)> {
    Err(io::Error::new(
        io::ErrorKind::Unsupported,
        "isolation works only on Linux, macOS and Windows",
    ))
}

pub fn find_parent() -> Option<(WorkerChannel, SharedMemory)> {
    None
}

pub fn lock_file(_: &std::fs::File, _: LockMode) {}

pub fn link_program(_: &Path, _: &Path) -> io::Result<()> {
    Err(unsupported())
}

pub fn exec(_: &mut Command) -> io::Error {
    unsupported()
}

pub fn fatal_signal(_: ExitStatus) -> Option<(i32, Option<&'static str>)> {
    None
}

pub fn on_crash(_: CrashHandler) {}

pub fn write_raw(bytes: &[u8]) {
    _ = io::stderr().write_all(bytes);
}

pub fn interrupts() -> usize {
    0
}

pub fn catch_every_interrupt() {}

pub fn catch_one_interrupt(_: fn()) {}

pub fn release_interrupt() {}
