//! For systems on which a process cannot be copied safely, so that each fresh one must be started.
#![allow(missing_docs, reason = "the Linux module documents these items")]

use std::process::Command;
use std::{env, io};

pub const CAN_FORK: bool = false;

pub fn this_program() -> Command {
    Command::new(env::current_exe().unwrap_or_default())
}

/// Never made here.
pub struct Fork(());

impl Fork {
    pub fn serve(_: impl Fn()) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn output_length(&self) -> u64 {
        unreachable!("no process is forked")
    }

    pub fn output_after(&self, _: u64) -> Vec<u8> {
        unreachable!("no process is forked")
    }

    pub fn cut_output(&self, _: u64) {}

    pub fn pass_on_output(&self) {}

    pub fn finish(&self) -> ! {
        unreachable!("no process is forked")
    }
}

pub fn fix_addresses(_: &mut Command) {}

pub fn take_variable(_: &str) -> io::Result<Option<String>> {
    Ok(None)
}
