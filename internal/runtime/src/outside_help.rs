//! Whether the code under test deals with a thread that the runtime does not manage.

use std::time::Duration;

/// What the executions of a search have shown of that.
#[derive(Clone, Debug, Default)]
pub struct OutsideHelp {
    /// How many there have been.
    pub executions: u64,
    /// Until so many, help is expected.
    pub expected_until: u64,
    /// How often the deadlock check has waited only to find out whether there is such a thread.
    pub probes: u32,
    /// Whether any execution has dealt with a peer outside.
    pub has_had_peer: bool,
    /// How often a kept thread has woken one that is not ours, and so has worked for another test.
    pub wakes_by_kept: u32,
}

impl OutsideHelp {
    pub(crate) fn is_expected(&self) -> bool {
        self.executions < self.expected_until
    }

    /// A phase has waited for so long, and met no such thread. Each millisecond counts as an execution
    /// without one, or else a brush with another test would slow down a thousand.
    pub(crate) fn note_wait_in_vain(&mut self, time: Duration) {
        self.expected_until = self.expected_until.saturating_sub(time.as_millis() as u64);
    }

    /// The first executions show whether timed waits are for such a thread.
    pub(crate) fn is_ruled_out(&self) -> bool {
        const FIRST_EXECUTIONS: u64 = 8;
        self.executions > FIRST_EXECUTIONS && !self.is_expected() && !self.has_had_peer
    }
}
