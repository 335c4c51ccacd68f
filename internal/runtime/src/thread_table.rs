//! What the runtime knows of its threads beyond what the scheduler does.

use crate::plan::{Job, MAX_POOLED, Wait};
use std::ops::Range;
use std::sync::Arc;
use threadcheck_scheduler::{MAX_THREADS, PerThread, ThreadId, ThreadSet};

/// The ids of the threads that an execution spawns, but for the controller's.
const SPAWNED_IDS: Range<usize> = MAX_POOLED..MAX_POOLED + 1024;
/// Threads that outlive their execution get these, so that a schedule does not depend on how many have.
const KEPT_IDS: Range<usize> = SPAWNED_IDS.end..MAX_THREADS;

/// Whether a thread was spawned by an earlier execution.
pub(crate) fn is_kept(thread: ThreadId) -> bool {
    KEPT_IDS.contains(&thread.index())
}

#[derive(Default)]
pub(crate) struct ThreadEntry {
    pub(crate) job: Option<Arc<dyn Job>>,
    /// How long its current call may wait.
    pub(crate) wait: Wait,
    /// Whether it still had the turn when it last took its call stack, which may stall it.
    pub(crate) stall_is_ours: bool,
    /// A hash of the call stack that spawned it, if that may come to matter.
    pub(crate) origin: Option<u64>,
}

#[derive(Default)]
pub(crate) struct ThreadTable {
    /// Who has the turn. In a parallel execution, the controller keeps it.
    pub(crate) running: ThreadId,
    /// Threads that run without the turn: they stalled, or the execution is parallel.
    pub(crate) uncontrolled: ThreadSet,
    /// Those of them that stand still on purpose.
    pub(crate) paused: ThreadSet,
    /// Pooled threads whose job has not returned.
    pub(crate) busy: ThreadSet,
    /// The threads that this execution has spawned, and that have not ended.
    pub(crate) spawned: ThreadSet,
    /// Those that earlier executions have left.
    pub(crate) kept: ThreadSet,
    /// The kept threads that most likely serve nobody any more.
    pub(crate) leftovers: ThreadSet,
    /// The blocked thread that has the turn only to say where it waits.
    pub(crate) asked: Option<ThreadId>,
    pub(crate) entries: PerThread<ThreadEntry>,
    /// How many threads this execution has spawned.
    pub(crate) spawns: usize,
}

impl ThreadTable {
    pub(crate) fn new() -> Self {
        Self { running: ThreadId::CONTROLLER, ..Self::default() }
    }

    pub(crate) fn assign(&mut self, threads: &ThreadSet, job: &Arc<dyn Job>) {
        for thread in threads.iter() {
            self.entries[thread] =
                ThreadEntry { job: Some(Arc::clone(job)), ..ThreadEntry::default() };
        }
        self.busy = &self.busy | threads;
    }

    /// An id for a thread that user code spawns, if one is left. None is used twice until all have been.
    pub(crate) fn add_spawned(&mut self) -> Option<ThreadId> {
        let ids = || SPAWNED_IDS.map(ThreadId::new).filter(|&id| id != ThreadId::CONTROLLER);
        let unused = ids().nth(self.spawns);
        let id = unused.or_else(|| ids().find(|&id| !self.spawned.contains(id)))?;
        self.spawns += 1;
        self.spawned.insert(id);
        let origin =
            if self.kept.is_empty() { None } else { threadcheck_platform::hash_call_stack() };
        self.entries[id] = ThreadEntry { origin, ..ThreadEntry::default() };
        Some(id)
    }

    /// Gives a spawned thread the id of a kept one, if any is left.
    pub(crate) fn keep(&mut self, thread: ThreadId) -> Option<ThreadId> {
        let id = KEPT_IDS.map(ThreadId::new).find(|&id| !self.kept.contains(id))?;
        self.spawned.remove(thread);
        self.kept.insert(id);
        self.entries.transfer(thread, id);
        Some(id)
    }

    pub(crate) fn remove(&mut self, thread: ThreadId) {
        self.uncontrolled.remove(thread);
        self.busy.remove(thread);
        self.spawned.remove(thread);
        if self.kept.remove(thread) {
            self.leftovers.remove(thread);
        }
    }

    /// Whether there is one thread at most.
    pub(crate) fn is_alone(&self) -> bool {
        self.kept.is_empty() && !(&self.busy | &self.spawned).has_several()
    }

    /// Whether the busy threads are all in calls that may wait for good.
    pub(crate) fn all_may_wait(&self) -> bool {
        self.busy.iter().all(|thread| self.entries[thread].wait == Wait::Indefinitely)
    }
}
