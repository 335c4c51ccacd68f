//! What the standard library offers for running programs on Unix alone.

use super::signal;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};

/// Makes a second name under which a program can be run, or a file or a folder read.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Runs a program in place of this process. It returns only if that fails.
pub fn exec(command: &mut Command) -> io::Error {
    command.exec()
}

/// The number of the signal that ended a process, and its name if it is a common one.
pub fn fatal_signal(status: ExitStatus) -> Option<(i32, Option<&'static str>)> {
    status.signal().map(|number| (number, signal::name(number)))
}
