//! The fork server: a worker that never does any work, but has one copy of itself after another do it.
//!
//! Each copy starts with the memory that the server has, so its statics are untouched. It leads a
//! process group, which ends with it. What it prints goes to a file in memory, since a pipe could make
//! it wait, and that would change its schedule.

use super::{Emulator, die_with_parent, file_in_memory, procfs};
use crate::process::unix::signal;
use crate::process::unix::syscall::{checked, kill};
use libc::{STDERR_FILENO, STDOUT_FILENO, c_int};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

/// Whether there can be a fork server.
pub const CAN_FORK: bool = true;

/// What a copy exits with when it has done its work.
const DONE: c_int = 99;

/// Has a program loaded at the same addresses each time, where the system allows that.
pub fn fix_addresses(command: &mut Command) {
    // SAFETY: the closure makes only a system call, which touches no memory.
    unsafe {
        command.pre_exec(|| {
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            Ok(())
        })
    };
}

/// Shows that the process has one thread. One that has been joined may take a moment to go.
fn await_being_alone() -> io::Result<()> {
    const LOOKS: usize = 1000;
    // qemu has a thread of its own.
    let expected = 1 + usize::from(Emulator::find().is_some());
    let is_alone = |_| {
        let is_alone = procfs::threads(process::id() as _).is_some_and(|it| it <= expected);
        (!is_alone).then(|| thread::sleep(Duration::from_millis(1)));
        is_alone
    };
    let complaint = || io::Error::other("a thread has been started before `main`");
    (0..LOOKS).any(is_alone).then_some(()).ok_or_else(complaint)
}

/// Reads a variable and unsets it, so that the programs which this one starts do not see it. The
/// process must have one thread.
pub fn take_variable(name: &str) -> io::Result<Option<String>> {
    let Ok(value) = env::var(name) else { return Ok(None) };
    await_being_alone()?;
    // SAFETY: no other thread can be reading the environment.
    unsafe { env::remove_var(name) };
    Ok(Some(value))
}

/// A copy of the server.
pub struct Fork {
    printed: File,
    /// Where the server's errors went at first.
    outlet: File,
}

impl Fork {
    /// Makes this process the server. It returns only in the copies, or if it has more than one thread.
    /// `prepare` comes before each copy. If one ends in any way but by [`finish`](Self::finish), the
    /// server passes on its output and ends likewise.
    pub fn serve(prepare: impl Fn()) -> io::Result<Self> {
        await_being_alone()?;
        let outlet = io::stderr().as_fd().try_clone_to_owned()?.into();
        let fork = Self { printed: file_in_memory()?, outlet };
        let printed = fork.printed.as_raw_fd();
        // SAFETY: the process has one thread, so a copy is whole. The other calls write one integer at
        // most. A child is not reaped until its group has been killed, so the id is still its own.
        unsafe {
            checked(libc::fcntl(printed, libc::F_SETFL, libc::O_APPEND))?;
            checked(libc::dup2(printed, STDOUT_FILENO))?;
            checked(libc::dup2(printed, STDERR_FILENO))?;
            loop {
                prepare();
                fork.cut_output(0);
                let child = checked(libc::fork())?;
                if child == 0 {
                    // A keeper that cannot adopt it would never find it.
                    die_with_parent();
                    return checked(libc::setpgid(0, 0)).map(|_| fork);
                }
                let (mut status, options) = (0, libc::WEXITED | libc::WNOWAIT);
                libc::waitid(libc::P_PID, child as _, &mut std::mem::zeroed(), options);
                kill(-child, libc::SIGKILL);
                libc::waitpid(child, &mut status, 0);
                if libc::WIFSIGNALED(status) || libc::WEXITSTATUS(status) != DONE {
                    fork.pass_on_output();
                    libc::WIFSIGNALED(status).then(|| signal::die_of(libc::WTERMSIG(status)));
                    libc::_exit(libc::WEXITSTATUS(status));
                }
            }
        }
    }

    /// How many bytes this copy has printed.
    pub fn output_length(&self) -> u64 {
        self.printed.metadata().map_or(0, |it| it.len())
    }

    /// The end of what it has printed after so many bytes.
    pub fn output_after(&self, start: u64) -> Vec<u8> {
        const MOST_BYTES: u64 = 8192;
        let end = self.output_length();
        let start = start.max(end.saturating_sub(MOST_BYTES));
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        _ = self.printed.read_exact_at(&mut bytes, start);
        bytes
    }

    /// Forgets all but the first so many bytes.
    pub fn cut_output(&self, length: u64) {
        _ = self.printed.set_len(length);
    }

    /// Prints the end of the output for the server's parent to see.
    pub fn pass_on_output(&self) {
        _ = (&self.outlet).write_all(&self.output_after(0));
    }

    /// Ends this copy, whatever its other threads are doing.
    pub fn finish(&self) -> ! {
        // SAFETY: it runs no code of ours.
        unsafe { libc::_exit(DONE) }
    }
}
