//! What the caller asks of an execution.

use crate::clock::ClockOrigin;
use std::time::Duration;
use threadcheck_scheduler::{RandomStrategy, Schedule, ThreadId};

/// Pooled threads have the ids below this one; threads that user code spawns get the rest.
pub const MAX_POOLED: usize = 16;

/// Whether user code spawned the thread.
pub fn is_spawned(thread: ThreadId) -> bool {
    thread.index() >= MAX_POOLED && thread != ThreadId::CONTROLLER
}

/// What pooled threads do in one phase.
pub trait Job: Send + Sync + 'static {
    /// Does the part of this thread. A panic that escapes is raised again in the controller.
    fn run(&self, thread: ThreadId);
}

/// How the turn moves between threads. A seed gives the same schedule on both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// Threads lend their stacks and thread-locals to one OS thread, so that a switch needs no
    /// system call. Where that is not possible, this means `Baton`.
    Borrowed,
    /// Each OS thread sleeps until it is handed the turn.
    Baton,
}

/// The settings of one execution.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    /// Who decides which thread runs.
    pub policy: Policy<'a>,
    /// Fixes the scheduler's choices, and the bytes that `getrandom` gives.
    pub seed: u64,
    /// The chance that an allocated word is a point. With `None`, it varies with the seed.
    pub allocation_rate: Option<f64>,
    /// Whether all the random executions of this runtime are of one program.
    pub is_one_program: bool,
    /// Tells the programs apart, if the search has many.
    pub program: Option<u64>,
    /// What is checked and modelled below the level of results.
    pub memory: Memory,
    /// Whether a random execution has weak memory all the same, as far as that cannot harm a correct program.
    pub tries_weak_memory: bool,
    /// The real time that one phase may take.
    pub timeout: Duration,
    /// When a wait may time out.
    pub timeouts: Timeouts,
    /// What the clocks read at first, if that is not to depend on real time. It suits only the first
    /// execution of a process.
    pub clock_origin: Option<ClockOrigin>,
    /// Whether the clock must stand still for threads that keep busy, until they surely will not stop.
    pub waits_for_work: bool,
    /// Whether a panic on a spawned thread is no finding.
    pub allows_caught_panics: bool,
    /// Whether a task may be put off although it has only one thread to run on.
    pub reorders_tasks: bool,
    /// Whether the execution repeats one that was proved to be stuck, so that few ticks of a timer will do.
    pub repeats_stuck: bool,
    /// How sure to be before calling an execution stuck.
    pub patience: Patience,
    /// Whether a [`Wait::Never`] call must finish while the other threads stand still.
    pub check_progress: bool,
    /// How many instructions parallel executions may have traced in all, to pause threads between
    /// them, beyond the few that each execution earns.
    pub tracing_allowance: u64,
    /// Whether to fill [`Outcome::steps`](crate::Outcome::steps), which is slow.
    pub record: bool,
    /// Whether a deadlock that is not recorded still says where its threads wait, in case it never comes again.
    pub locates_waits: bool,
}

impl Default for Plan<'_> {
    fn default() -> Self {
        Self {
            policy: Policy::Random(RandomStrategy::Mix),
            seed: 0,
            allocation_rate: None,
            is_one_program: true,
            program: None,
            memory: Memory::Sequential,
            tries_weak_memory: false,
            timeout: Duration::from_secs(10),
            timeouts: Timeouts::Anytime,
            clock_origin: None,
            waits_for_work: false,
            allows_caught_panics: false,
            reorders_tasks: false,
            repeats_stuck: false,
            patience: Patience::Full,
            check_progress: false,
            tracing_allowance: 10_000,
            record: false,
            locates_waits: false,
        }
    }
}

/// Who decides which thread runs.
#[derive(Clone, Copy, Debug)]
pub enum Policy<'a> {
    /// A thread runs until it ends, blocks or spins.
    Serial,
    /// A strategy, as the seed says.
    Random(RandomStrategy),
    /// Follow these decisions where they still apply, and be `Serial` elsewhere.
    Replay(&'a Schedule),
    /// The search that [`Runtime::begin_search`](crate::Runtime::begin_search) began.
    Exhaustive,
    /// Nobody: the threads really run side by side.
    Parallel,
}

/// What is checked and modelled below the level of results.
///
/// All but `Sequential` need `cargo threadcheck`, which also finds use after free in every mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// Every load sees the latest store.
    #[default]
    Sequential,
    /// Also reports data races: accesses that the declared orderings leave unordered.
    Races,
    /// Also lets an atomic operation see an older store, where the C++20 model allows that.
    Weak,
}

/// When a sleep may end, or a wait time out. Both take virtual time, and no real time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timeouts {
    /// At any point, even while another thread could run. That finds the races between a timeout and
    /// what it waits for, but also fires a timeout that is only a safety net.
    #[default]
    Anytime,
    /// Only when no thread or task can run, as on a machine that is never slow. Threads that only spin,
    /// yield or poll the clock count as idle.
    WhenIdle,
}

/// How sure to be before calling an execution stuck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// Say so at once. The answer needs confirming.
    Hasty,
    /// Make sure that no thread outside the runtime will help, and let loops spin for long, unless
    /// every call may wait for good. That such calls are stuck needs confirming.
    Full,
    /// Be as sure of those too, and spare no effort to judge the execution.
    Confirming,
}

/// How long a call may wait for other threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wait {
    /// Until they leave a critical section, say. Waiting for good is a fault.
    #[default]
    Briefly,
    /// For good, so [`Ending::Blocked`](crate::Ending::Blocked) is no surprise.
    Indefinitely,
    /// Not at all, if the plan checks progress.
    Never,
}
