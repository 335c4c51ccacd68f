//! The raw interleaving.

use super::call::{Actor, CallNumber, TaskNumber, ThreadNumber};
use super::source::{FrameNumber, OptionalLine};
use std::sync::atomic::Ordering;

/// One thing that a thread did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// Who did it.
    pub thread: ThreadNumber,
    /// The call that it was in. An id that no call has counts as none.
    pub call: Option<CallNumber>,
    /// The task that it was polling, or whose turn had come.
    pub task: Option<TaskNumber>,
    /// What it did.
    pub action: StepKind,
    /// The first byte of the memory, block, futex or task concerned, or 0.
    pub address: u64,
    /// The number of bytes, or 0.
    pub size: u64,
    /// The line that did it.
    pub source: OptionalLine,
    /// The innermost frame of its call stack, which may be in std.
    pub frame: Option<FrameNumber>,
    /// Whether this thread was preempted just before this step, so that others ran in between.
    pub preempted: bool,
    /// Whether this thread's next preemption could have come as early as just after this step.
    pub opens_window: bool,
    /// For a stale load, the newer store that it did not see.
    pub missed: Option<MissedStore>,
}

impl Step {
    pub(crate) fn actor(&self) -> Actor {
        self.task.map_or(Actor::Thread(self.thread), Actor::Task)
    }

    /// The actor and its call, which change at every switch.
    pub(crate) fn owner(&self) -> (Actor, Option<CallNumber>) {
        (self.actor(), self.call.filter(|_| self.task.is_none()))
    }
}

/// What a [`Step`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the fields are explained with their variants")]
pub enum StepKind {
    /// A call began.
    #[default]
    Begin,
    /// An atomic load saw `value`.
    Load { value: u128, ordering: Ordering },
    /// An atomic store wrote `value`.
    Store { value: u128, ordering: Ordering },
    /// A read-modify-write, such as `fetch_add`, `swap` or `compare_exchange`, changed `old` to
    /// `new`. The name of the `operation` may be empty.
    Update { operation: String, old: u128, new: u128, ordering: Ordering },
    /// A `compare_exchange` failed. If it `found` what it `expected`, it failed spuriously.
    FailedExchange { expected: u128, found: u128, ordering: Ordering },
    /// A fence.
    Fence { ordering: Ordering },
    /// A plain read, which saw `value` if that is known.
    Read { value: Option<u128> },
    /// A plain write, which wrote `value` if that is known.
    Write { value: Option<u128> },
    /// A block was allocated.
    Allocate,
    /// A block was freed.
    Free,
    /// The thread blocked.
    Wait,
    /// The thread woke those that wait at the address.
    Wake,
    /// A timed wait ran out.
    TimedOut,
    /// The thread slept, for 0 `nanoseconds` if the time is unknown.
    Sleep { nanoseconds: u64 },
    /// The thread yielded.
    Yield,
    /// The thread spawned `child`.
    Spawn { child: ThreadNumber },
    /// The thread joined `child`.
    Join { child: ThreadNumber },
    /// The code under test logged a `tracing` event.
    Event { text: String },
    /// A call on a descriptor, a path or a process, in words. Unless it `carries_data`, it only waits for
    /// events or signals them.
    Io { text: String, carries_data: bool },
    /// The turn of the `task` with this title came. If it `is_put_off`, others ran first.
    Poll { task: String, is_put_off: bool },
}

impl StepKind {
    /// The declared ordering, for an atomic operation or a fence.
    pub(crate) fn ordering(&self) -> Option<Ordering> {
        match *self {
            StepKind::Load { ordering, .. }
            | StepKind::Store { ordering, .. }
            | StepKind::Update { ordering, .. }
            | StepKind::FailedExchange { ordering, .. }
            | StepKind::Fence { ordering } => Some(ordering),
            _ => None,
        }
    }

    /// Whether it reads or writes memory.
    pub(crate) fn is_access(&self) -> bool {
        use StepKind::*;
        self.writes() || matches!(self, Load { .. } | FailedExchange { .. } | Read { .. })
    }

    pub(crate) fn writes(&self) -> bool {
        matches!(self, StepKind::Store { .. } | StepKind::Update { .. } | StepKind::Write { .. })
    }

    /// Whether it may change what another thread's step on the same thing does.
    pub(crate) fn disturbs(&self) -> bool {
        const LOOKS: [&str; 5] = ["stat", "lstat", "access", "readlink", "realpath"];
        let only_looks = || LOOKS.iter().any(|it| self.name().starts_with(it));
        self.writes() || *self == StepKind::Wake || (self.moves_data() && !only_looks())
    }

    /// Whether it is input or output that another thread could notice, other than by an end of file.
    pub(crate) fn moves_data(&self) -> bool {
        matches!(self, StepKind::Io { carries_data: true, .. }) && self.name() != "close"
    }

    /// Whether it is an atomic operation, or asks the system to deal with another thread.
    pub(crate) fn synchronises(&self) -> bool {
        use StepKind::*;
        self.ordering().is_some()
            || matches!(
                self,
                Wait | Wake | Sleep { .. } | Yield | Spawn { .. } | Join { .. } | Io { .. }
            )
    }

    /// What it is, without its values.
    pub(crate) fn name(&self) -> &str {
        match self {
            StepKind::Begin => "begin",
            StepKind::Load { .. } => "load",
            StepKind::Store { .. } => "store",
            StepKind::Update { operation, .. } if !operation.is_empty() => operation,
            StepKind::Update { .. } => "update",
            StepKind::FailedExchange { .. } => "compare_exchange",
            StepKind::Fence { .. } => "fence",
            StepKind::Read { .. } => "read",
            StepKind::Write { .. } => "write",
            StepKind::Allocate => "allocate",
            StepKind::Free => "free",
            StepKind::Wait => "wait",
            StepKind::Wake => "wake",
            StepKind::TimedOut => "time out",
            StepKind::Sleep { .. } => "sleep",
            StepKind::Yield => "yield",
            StepKind::Spawn { .. } => "spawn",
            StepKind::Join { .. } => "join",
            StepKind::Event { .. } => "log",
            StepKind::Io { text, .. } => text.split(' ').next().unwrap_or_default(),
            StepKind::Poll { is_put_off: true, .. } => "put off",
            StepKind::Poll { .. } => "poll",
        }
    }
}

/// The newest store that a stale load did not see.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MissedStore {
    /// Who stored.
    pub thread: ThreadNumber,
    /// What was stored.
    pub value: u128,
    /// The line that stored it.
    pub source: OptionalLine,
}
