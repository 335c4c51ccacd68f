//! Platforms where no process tree can be started, and signals keep their default meaning.
#![allow(missing_docs, reason = "the Linux module documents these items")]

use super::{CrashHandler, LockMode, Placement};
use std::io::{self, PipeReader, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub use std::fs::File as WorkerChannel;

fn unsupported() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "this works only on Linux")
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
    Err(io::Error::new(io::ErrorKind::Unsupported, "isolation works only on Linux"))
}

pub fn find_parent() -> Option<(WorkerChannel, SharedMemory)> {
    None
}

pub enum Fork {}

impl Fork {
    pub fn serve(_: impl Fn()) -> io::Result<Self> {
        Err(unsupported())
    }

    pub fn output_length(&self) -> u64 {
        match *self {}
    }

    pub fn output_after(&self, _: u64) -> Vec<u8> {
        match *self {}
    }

    pub fn cut_output(&self, _: u64) {}

    pub fn pass_on_output(&self) {}

    pub fn finish(&self) -> ! {
        match *self {}
    }
}

pub fn fix_addresses(_: &mut Command) {}

pub fn take_variable(_: &str) -> io::Result<Option<String>> {
    Ok(None)
}

pub fn lock_file(_: &std::fs::File, _: LockMode) {}

pub fn this_program() -> Command {
    Command::new(std::env::current_exe().unwrap_or_default())
}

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
