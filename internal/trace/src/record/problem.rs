//! The kinds of failure.

use super::{Actor, CallNumber, OptionalLine, SourceLine, StepKind, TaskNumber, ThreadNumber};
use std::time::Duration;

/// What went wrong.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// No order of the calls gives their results; the explanation says more.
    Inconsistent(Criterion),
    /// On one thread, a result is not the model's; the explanation says which.
    ModelMismatch,
    /// The code under test panicked.
    Panic {
        /// Who panicked, if known.
        spot: Option<Spot>,
        /// The panic's message.
        message: String,
        /// Its `file:line:column`, or empty.
        location: String,
    },
    /// Every thread waits. A spot without a source takes that of its thread's last step, and
    /// without any spots the blocked calls stand in. The same goes for all lists of spots.
    Deadlock(Vec<Spot>),
    /// These wait, although the specification would return; the explanation may say what.
    LostWakeUp(Vec<Spot>),
    /// These loop for ever.
    Livelock(Vec<Spot>),
    /// One execution ran out of real time.
    Timeout {
        /// The time allowed.
        limit: Duration,
        /// The end of the worker's output, or empty.
        output: String,
    },
    /// The process died.
    Crash {
        /// Such as `SIGSEGV (segmentation fault)` or `exit code 0`.
        cause: String,
        /// The end of the worker's output, or empty.
        output: String,
    },
    /// The worker passed its memory cap.
    MemoryCap {
        /// The cap, in bytes.
        limit: u64,
        /// The end of the worker's output, or empty.
        output: String,
    },
    /// An invariant does not hold at the end.
    Invariant {
        /// The invariant's name, or empty.
        name: String,
        /// How it failed, or empty.
        message: String,
    },
    /// Values were never dropped, or dropped twice; the text says which.
    Leak(String),
    /// A call did not finish while every other thread was frozen. It waits at this spot.
    Obstruction(Spot),
    /// Memory was touched after it was freed. It is a double free if the access is a `Free`.
    UseAfterFree {
        /// Where the block was allocated, if that was seen.
        allocation: Option<RecordedAccess>,
        /// Where it was freed.
        free: RecordedAccess,
        /// Where it was touched, or freed again.
        access: RecordedAccess,
    },
    /// Two accesses conflict, and neither happens before the other.
    DataRace {
        /// The earlier access.
        first: RecordedAccess,
        /// The later access.
        second: RecordedAccess,
        /// The atomic operations between them whose orderings were too weak, if known.
        too_weak: Vec<RecordedAccess>,
    },
    /// Anything else, such as a failure that loom reported.
    Other {
        /// A few words for the headline.
        title: String,
        /// The details, on any number of lines.
        message: String,
    },
}

impl Default for Problem {
    fn default() -> Self {
        Problem::Inconsistent(Criterion::default())
    }
}

impl Problem {
    /// The accesses that it points at. The last two are those that clash, the earlier one first.
    pub(crate) fn accesses(&self) -> Vec<&RecordedAccess> {
        match self {
            Problem::UseAfterFree { allocation, free, access } => {
                allocation.iter().chain([free, access]).collect()
            }
            Problem::DataRace { first, second, too_weak } => {
                too_weak.iter().chain([first, second]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The threads that it points at, apart from those of its accesses.
    pub(crate) fn threads(&self) -> &[Spot] {
        match self {
            Self::Deadlock(spots) | Self::LostWakeUp(spots) | Self::Livelock(spots) => spots,
            Self::Panic { spot, .. } => spot.as_slice(),
            Self::Obstruction(spot) => std::slice::from_ref(spot),
            _ => &[],
        }
    }

    /// The line that a panic names.
    pub(crate) fn panic_line(&self) -> Option<SourceLine> {
        let Problem::Panic { location, .. } = self else { return None };
        let (rest, column) = location.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        let (line, column) = (line.parse().ok()?, column.parse().ok()?);
        Some(SourceLine { file: file.to_owned(), line, column, function: String::new() })
    }
}

/// Which orders of the calls were allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Criterion {
    /// A call that returned before another began comes first.
    #[default]
    Linearizable,
    /// Each thread's calls keep their order.
    Sequential,
    /// Calls keep their order across a moment at which none was running.
    Quiescent,
    /// A call that happens before another comes first.
    HappensBefore,
}

/// A thread, in a call, at a line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spot {
    /// The thread.
    pub thread: ThreadNumber,
    /// The call that it is in, if any.
    pub call: Option<CallNumber>,
    /// The line, if known.
    pub source: OptionalLine,
}

/// A task that waits to be woken.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedTask {
    /// Such as `task 2 (transfer)`.
    pub title: String,
    /// What its steps know it by, unless it is a root future.
    pub number: Option<TaskNumber>,
    /// If it is what a `block_on` waits for, the thread of that.
    pub root_of: Option<ThreadNumber>,
    /// Where it waits, if known.
    pub source: OptionalLine,
}

impl RecordedTask {
    pub(crate) fn actor(&self) -> Option<Actor> {
        self.number.map(Actor::Task).or(self.root_of.map(Actor::Thread))
    }
}

/// Something done to memory that a [`Problem`] points at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedAccess {
    /// Who did it, and where.
    pub spot: Spot,
    /// What was done. Its values may be zero: they are not shown.
    pub action: StepKind,
    /// The first byte, or 0 if unknown.
    pub address: u64,
    /// The number of bytes, or 0 if unknown.
    pub size: u64,
}
