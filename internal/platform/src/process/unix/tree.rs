//! Our side of a [`keeper`].

use super::{keeper, syscall, system};
use crate::process::Placement;
use libc::{SIGINT, pid_t};
use std::io::{self, PipeReader, Read};
use std::mem;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

/// A program and all its descendants. They are killed when this is dropped, and when this process
/// dies, however that happens.
pub struct ProcessTree {
    keeper: Child,
    socket: UnixStream,
    /// The program's process group.
    group: pid_t,
    status: Option<ExitStatus>,
    was_interrupted: bool,
}

impl ProcessTree {
    /// Starts the program.
    pub fn spawn(mut command: Command, placement: Placement) -> io::Result<Self> {
        let (mut socket, keepers_end) = UnixStream::pair()?;
        if placement == Placement::Background {
            // The keeper then survives even a `SIGKILL` to our group.
            command.process_group(0);
        }
        // SAFETY: the closure is async-signal-safe, and runs in a freshly forked child. Rust opens
        // any standard stream that is closed when a program starts, so the socket is none of them.
        unsafe {
            command.pre_exec(move || keeper::fork_program(keepers_end.as_raw_fd(), placement))
        };
        let keeper = command.spawn()?;
        // It holds the far ends of the socket and of any pipes.
        drop(command);
        let program = receive(&mut socket).unwrap_or_default();
        let group = if placement == Placement::Background { program } else { syscall::group_of(0) };
        Ok(Self { keeper, socket, group, status: None, was_interrupted: false })
    }

    /// Waits up to `time` for the program to end, or for one of the two sources to be readable.
    /// Says which of them is.
    pub fn poll(
        &mut self,
        channel: Option<&UnixStream>,
        output: Option<&PipeReader>,
        time: Duration,
    ) -> [bool; 2] {
        let descriptors = [
            if self.status.is_none() { self.socket.as_raw_fd() } else { -1 },
            channel.map_or(-1, AsRawFd::as_raw_fd),
            output.map_or(-1, AsRawFd::as_raw_fd),
        ];
        let milliseconds = time.as_millis().try_into().unwrap_or(i32::MAX);
        // The end is checked first, so what the program wrote before it is readable in this round.
        let [has_ended, readable @ ..] = syscall::poll(descriptors, milliseconds);
        if has_ended {
            self.wait();
        }
        readable
    }

    /// How the program ended, if [`poll`](Self::poll) has seen that. Its descendants may live on.
    pub fn status(&self) -> Option<ExitStatus> {
        self.status
    }

    /// Whether the program died of Ctrl+C, and others that got it too are still running.
    pub fn is_handling_interrupt(&self) -> bool {
        self.status.and_then(|status| status.signal()) == Some(SIGINT)
            && self.group_members().next().is_some()
    }

    /// The sum of the peak resident sizes of the living processes, in bytes.
    pub fn peak_memory(&self) -> u64 {
        self.processes().filter_map(system::peak_memory).sum()
    }

    /// Does what Ctrl+C would, unless the program has ended or the tree has had one already: to a
    /// test, a second one means "die at once".
    pub fn interrupt(&mut self) {
        if self.status.is_some() || mem::replace(&mut self.was_interrupted, true) {
            return;
        }
        // A terminal signals the whole group, the keeper included.
        let is_foreground = self.group == syscall::group_of(0);
        if !system::has_interrupt_pending(self.keeper.id() as pid_t).unwrap_or(is_foreground) {
            for process in self.group_members() {
                syscall::kill(process, SIGINT);
            }
        }
    }

    /// Kills the processes, waits until they are gone, and says how the program ended.
    pub fn kill(&mut self) -> ExitStatus {
        _ = self.socket.shutdown(Shutdown::Write);
        _ = self.keeper.wait();
        self.wait()
    }

    /// Kills the program if it is running, and lets its descendants live on.
    pub fn detach(mut self) {
        _ = self.keeper.kill();
    }

    fn wait(&mut self) -> ExitStatus {
        // If the keeper was killed, then so was the program.
        let receive = || ExitStatus::from_raw(receive(&mut self.socket).unwrap_or(libc::SIGKILL));
        *self.status.get_or_insert_with(receive)
    }

    fn processes(&self) -> impl Iterator<Item = pid_t> {
        let (mut found, mut visited) = (system::children(self.keeper.id() as pid_t), 0);
        while let Some(&process) = found.get(visited) {
            found.extend(system::children(process));
            visited += 1;
        }
        found.into_iter()
    }

    fn group_members(&self) -> impl Iterator<Item = pid_t> {
        self.processes().filter(|&process| syscall::group_of(process) == self.group)
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

fn receive(socket: &mut UnixStream) -> io::Result<i32> {
    let mut bytes = [0; 4];
    socket.read_exact(&mut bytes).map(|()| i32::from_ne_bytes(bytes))
}
