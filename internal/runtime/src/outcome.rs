//! What the caller learns from an execution.

use crate::source::StackId;
use std::time::Duration;
use threadcheck_scheduler::{Action, Resource, Schedule, ThreadId};

/// What happened in an execution so far.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The decisions, to replay with the same seed. Empty for a parallel execution.
    pub schedule: Schedule,
    /// The first fault that the runtime saw by itself. The execution went on.
    pub finding: Option<Finding>,
    /// False if the watchdog, a thread outside the runtime or real parallelism took part.
    pub exact: bool,
    /// The points that were passed.
    pub points: PointCounts,
    /// Who took part.
    pub participants: Participants,
    /// What happened that an ordinary run of the test might never show.
    pub premises: Premises,
    /// Whether the clock was moved on while threads kept busy, on the guess that they were waiting for it.
    pub was_hurried: bool,
    /// Whether it got stuck while a timer went on firing.
    pub was_ticking: bool,
    /// The first panics of all threads, in order, whether or not they were caught.
    pub panics: Vec<(ThreadId, Panic)>,
    /// The tasks that wait to be woken, if the execution is stuck.
    pub waiting_tasks: Vec<WaitingTask>,
    /// How many spawned threads have outlived their executions, and are still scheduled.
    pub kept_threads: usize,
    /// Whether any thread slept, or waited with a deadline.
    pub has_timed_waits: bool,
    /// How far the virtual clock has moved.
    pub virtual_time: Duration,
    /// A hash of the order of calls and of conflicting accesses.
    pub fingerprint: u64,
    /// Whether an atomic operation missed a newer store. Real time then says nothing of the order of
    /// calls.
    pub stale: bool,
    /// Whether a weak exchange failed for no reason. `stale` is then set too.
    pub spurious: bool,
    /// Pairs of labels: a call that happens before one on another thread, in the same phase. A
    /// thread's earlier calls are left out. It is filled unless memory is sequential.
    pub precedence: Vec<(u32, u32)>,
    /// Whether an atomic operation could have missed a newer store.
    pub had_stale_choice: bool,
    /// The label of a call that reached new code.
    pub discoverer: Option<u32>,
    /// What the threads printed, if the test's output is captured.
    pub printed: Vec<u8>,
    /// Every step, if the plan asked for them. Those of a very long execution are thinned out.
    /// Otherwise it has at most the waits in which the threads of a deadlock are.
    pub steps: Vec<RecordedStep>,
    /// The names that threads gave themselves while steps were recorded. Linux keeps 15 bytes of each.
    pub thread_names: Vec<(ThreadId, String)>,
}

impl Outcome {
    /// Whether it needed a stale value, although the test did not ask for weak memory.
    pub fn is_stale_unasked(&self) -> bool {
        self.stale && self.schedule.variation.tries_weak_memory
    }
}

/// Who took part in an execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Participants {
    /// The scheduled threads.
    pub threads: u32,
    /// The tasks whose polls were seen, less the root futures.
    pub tasks: u32,
    /// Whether there were two threads or tasks to choose between.
    pub had_choice: bool,
    /// Whether a thread that is not scheduled woke one that is, or the other way round.
    pub has_outside_thread: bool,
    /// Whether a thread dealt with another process, or with a peer outside through a socket or a pipe.
    pub has_outside_peer: bool,
    /// Whether a thread reached no point for so long that the others went on without it.
    pub has_stalled: bool,
    /// Whether there were more threads than the memory model can follow.
    pub has_outgrown_model: bool,
    /// Whether a thread that it spawned still waited for another at its end, with no deadline.
    pub has_left_blocked: bool,
    /// Whether several did, and all that were left waited for locks.
    pub has_left_deadlock: bool,
    /// Whether there was a data race, in an execution that only tries weak memory and so reports none.
    pub has_raced: bool,
}

/// What the schedule made happen, as a setting allowed it to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Premises {
    /// A wait timed out while a thread could run.
    pub early_timeout: bool,
    /// A task was put off that may have only one thread to run on.
    pub reordered_tasks: bool,
}

/// A task whose last poll gave `Pending`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitingTask {
    /// Tasks are numbered as they first come up.
    pub number: u32,
    /// The name of its future's type.
    pub name: &'static str,
    /// If it is what a `block_on` waits for, the thread of that.
    pub root_of: Option<ThreadId>,
    /// Where it was last polled from, if steps were recorded.
    pub base: Option<StackId>,
    /// Where it took its last steps, the latest first, likewise.
    pub stacks: Vec<StackId>,
}

/// Points, by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PointCounts {
    /// Allocations, unless their rate is zero.
    pub allocations: u64,
    /// Atomic operations and fences.
    pub atomics: u64,
    /// Plain accesses at which a thread was preempted, and volatile ones.
    pub plain: u64,
    /// Waits, wake-ups, sleeps, spawns, joins, and calls on descriptors and paths.
    pub blocking: u64,
    /// Explicit yields.
    pub yields: u64,
}

/// A fault that needs no specification.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// A freed block was read or written.
    UseAfterFree(HeapMisuse),
    /// A frame of another thread's stack was read or written after it had returned.
    UseAfterReturn(HeapMisuse),
    /// A freed block was freed or resized.
    DoubleFree(HeapMisuse),
    /// Two accesses conflict, and neither happens before the other.
    DataRace(DataRace),
    /// A call that must not wait could not finish alone.
    Obstructed {
        /// The thread that waited.
        thread: ThreadId,
        /// Its call.
        label: u32,
        /// The index of the step at which it waited, if steps were recorded.
        step: Option<usize>,
    },
    /// A thread that user code spawned panicked.
    SpawnedThreadPanicked(Panic),
}

/// A panic that was caught.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    /// What it said.
    pub message: String,
    /// Its `file:line:column`, unless another panic hook has replaced ours.
    pub location: Option<String>,
}

/// A use of a freed block. The steps are indices into [`Outcome::steps`], where they were recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeapMisuse {
    /// The thread that used it.
    pub thread: ThreadId,
    /// Its call.
    pub label: u32,
    /// The address that was used.
    pub address: usize,
    /// The step that allocated the block.
    pub allocation: Option<usize>,
    /// The step that freed it.
    pub free: Option<usize>,
    /// The step that used it.
    pub access: Option<usize>,
}

/// Two accesses that race. Steps are indices into [`Outcome::steps`], where they were recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataRace {
    /// The first byte that both touch.
    pub address: usize,
    /// The earlier access.
    pub first: RacingAccess,
    /// The later one.
    pub second: RacingAccess,
    /// The steps of the atomic operations between them whose orderings were too weak, if known.
    pub too_weak: Vec<usize>,
}

/// One side of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RacingAccess {
    /// The thread.
    pub thread: ThreadId,
    /// Its call.
    pub label: u32,
    /// Whether it is a plain write or a free, rather than a read or an atomic operation.
    pub writes: bool,
    /// Its step.
    pub step: Option<usize>,
}

/// One thing that one thread did.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordedStep {
    /// Who did it.
    pub thread: ThreadId,
    /// In which call. A spawned thread keeps the label of the call that spawned it.
    pub label: u32,
    /// The task that it was polling, unless that is the root future of a `block_on`.
    pub task: Option<u32>,
    /// What it did.
    pub content: Recorded,
    /// Where; see [`Runtime::frames`](crate::Runtime::frames).
    pub stack: Option<StackId>,
    /// Whether the thread was preempted between its previous step and this one.
    pub preempted: bool,
    /// Whether the schedule has a [window](threadcheck_scheduler::ScheduleDecision::window_start) that
    /// starts just after this step.
    pub opens_window: bool,
    /// For a stale read, the step of the newest store, which it did not see.
    pub missed: Option<usize>,
}

/// What a step did.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Recorded {
    /// For a plain or volatile access, with the value if it fits a word and could be seen.
    Event { action: Action, resource: Resource, value: Option<u64> },
    /// A call on a descriptor, a path or a process, in words. One that carries no data only waits for
    /// events or signals them.
    Io { text: String, carries_data: bool },
    /// The turn came of a task, which lives at this address.
    Poll { task: u32, address: usize, name: &'static str, is_root: bool, is_put_off: bool },
    /// Text from [`note`](crate::note).
    Note(String),
}

impl RecordedStep {
    /// What it did, if it is an event.
    pub fn action(&self) -> Option<Action> {
        if let Recorded::Event { action, .. } = self.content { Some(action) } else { None }
    }
}
