//! Programs that run apart from our terminal.

use crate::tail::{BYTES_KEPT, OutputTail};
use std::io::{self, PipeReader};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use threadcheck_platform::process::{Placement, ProcessTree};

/// A program and all its descendants. Dropping it kills them, and waits until they are gone.
pub struct BackgroundProcess {
    tree: ProcessTree,
    output: JoinHandle<OutputTail>,
}

impl BackgroundProcess {
    /// Starts a program with no input. Only the end of its output is kept.
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_keeping(command, BYTES_KEPT)
    }

    /// The same, with so many bytes of that.
    pub fn spawn_keeping(command: Command, bytes: usize) -> io::Result<Self> {
        let (tree, mut reader) = spawn_piped(command)?;
        let output = thread::spawn(move || {
            let mut tail = OutputTail::keeping(bytes);
            while tail.read_from(&mut reader) {}
            tail
        });
        Ok(Self { tree, output })
    }

    /// Whether the program has ended. Its descendants may live on.
    pub fn has_ended(&mut self) -> bool {
        self.tree.poll(None, None, Duration::ZERO);
        self.tree.status().is_some()
    }

    /// Does what Ctrl+C would. Only the first call has any effect.
    pub fn interrupt(&mut self) {
        self.tree.interrupt();
    }

    /// Kills the program and its descendants, and waits until they are gone.
    pub fn kill(&mut self) {
        self.tree.kill();
    }

    /// Kills what still runs, and gives the program's status and the end of the output.
    pub fn finish(mut self) -> (ExitStatus, String) {
        (self.tree.kill(), self.output.join().unwrap_or_default().text())
    }
}

/// Starts a program with no input, and with one pipe for its output and its errors.
pub(crate) fn spawn_piped(mut command: Command) -> io::Result<(ProcessTree, PipeReader)> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    Ok((ProcessTree::spawn(command, Placement::Background)?, reader))
}
