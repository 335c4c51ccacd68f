//! What any execution comes to, whatever its workload.

mod drops;
#[cfg(feature = "loom")]
pub mod loom;
mod notes;
mod observer;

pub use drops::DropCounter;
pub use observer::Observer;

use threadcheck_runtime::{Completeness, Ending, Finding, Outcome, Panic, ThreadId};
use threadcheck_trace::Problem;

/// What happened in one execution. Its buffers are reused.
#[derive(Default)]
pub struct Execution {
    /// What the runtime saw.
    pub outcome: Outcome,
    /// What is wrong, whatever a specification says.
    pub defect: Option<Defect>,
    /// A hash of the results of its calls.
    pub results: u64,
    /// Whether the workload keeps values from it, so that a leak may be no fault of the code.
    pub keeps_values: bool,
    /// The tracked values that were never dropped, in words.
    pub(crate) leak: Option<String>,
    /// Whether threads were left waiting in calls that may.
    pub(crate) has_waiters: bool,
    /// Whether its defect is a panic on a spawned thread, after which all the others ended well.
    pub(crate) has_survived_panic: bool,
    /// What loom has covered, if this was its last execution.
    pub(crate) end_of_loom: Option<Completeness>,
}

impl Execution {
    /// Whether a failure of this kind is the code's fault. Weak memory that the test did not ask for may
    /// give odd results and is slow, and it does not know of order that came from outside the schedule.
    pub(crate) fn counts(&self, kind: FailureKind) -> bool {
        use FailureKind::*;
        match kind {
            Timeout => !self.outcome.schedule.variation.tries_weak_memory,
            Panic | UseAfterFree | DoubleDrop | Deadlock | LostWakeUp if self.outcome.exact => true,
            _ => !self.outcome.is_stale_unasked(),
        }
    }
}

/// A thread, and what it is busy with.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct Activity {
    pub thread: ThreadId,
    pub label: u32,
}

/// A failure that needs no specification.
#[derive(Clone, Debug)]
pub enum Defect {
    /// One of the workload's threads panicked.
    Panic(Activity, Panic),
    /// The execution ended in this way with these threads unfinished.
    Stuck(Ending, Vec<Activity>),
    /// The runtime saw it.
    Finding(Finding),
    /// Anything else, which is described already.
    Other(FailureKind, Box<Problem>),
}

impl Defect {
    /// What went wrong.
    pub fn kind(&self) -> FailureKind {
        match self {
            Self::Panic(..) | Self::Finding(Finding::SpawnedThreadPanicked(_)) => {
                FailureKind::Panic
            }
            Self::Stuck(Ending::Livelock, _) => FailureKind::Livelock,
            Self::Stuck(Ending::Timeout, _) => FailureKind::Timeout,
            Self::Stuck(..) => FailureKind::Deadlock,
            Self::Finding(Finding::DataRace(_)) => FailureKind::DataRace,
            Self::Finding(Finding::Obstructed { .. }) => FailureKind::Obstruction,
            Self::Finding(
                Finding::UseAfterFree(_) | Finding::UseAfterReturn(_) | Finding::DoubleFree(_),
            ) => FailureKind::UseAfterFree,
            Self::Other(kind, _) => *kind,
        }
    }
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// No order of the calls that the consistency setting allows gives their results.
    NotLinearizable,
    /// The structure disagrees with its model although no two calls overlap.
    ModelMismatch,
    /// The code under test panicked.
    Panic,
    /// Every unfinished thread waits, one of them in a call that is not declared blocking.
    Deadlock,
    /// A blocking or async call still waits, where the specification would return.
    LostWakeUp,
    /// Threads loop for ever, even under fair scheduling.
    Livelock,
    /// One execution ran out of real time.
    Timeout,
    /// The isolated process died: of a signal, an abort, a stack overflow or a call of `exit`.
    Crash,
    /// The isolated process and its descendants passed their `memory_limit`.
    MemoryLimit,
    /// An invariant does not hold at the end.
    Invariant,
    /// A tracked value was never dropped.
    Leak,
    /// A tracked value was dropped twice.
    DoubleDrop,
    /// An obstruction-free call could not finish while the other threads were frozen.
    Obstruction,
    /// Memory was used or freed after it had been freed.
    UseAfterFree,
    /// Two threads touched the same memory, one of them writing, with nothing to order them.
    DataRace,
}

impl FailureKind {
    /// Whether threads may be left stuck for good, with whatever they hold.
    pub(crate) fn abandons_threads(self) -> bool {
        matches!(self, Self::Deadlock | Self::LostWakeUp | Self::Livelock | Self::Timeout)
    }
}
