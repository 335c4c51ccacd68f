//! What the runtime knows of its threads beyond what the scheduler does.

use crate::plan::{Job, MAX_POOLED, Wait};
use std::sync::Arc;
use threadcheck_scheduler::{PerThread, ThreadId, ThreadSet};

const SPAWNED_IDS: std::ops::Range<usize> = MAX_POOLED..MAX_POOLED + 1024;

#[derive(Default)]
pub(crate) struct ThreadEntry {
    pub(crate) job: Option<Arc<dyn Job>>,
    /// How long its current call may wait.
    pub(crate) wait: Wait,
    /// Whether it still had the turn when it last took its call stack, which may stall it.
    pub(crate) stall_is_ours: bool,
    /// The system's handle of a spawned thread that has not been joined.
    pub(crate) handle: Option<usize>,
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
    /// Spawned threads that have not ended.
    pub(crate) spawned: ThreadSet,
    pub(crate) entries: PerThread<ThreadEntry>,
    /// The ids that spawned threads have had in this execution.
    used_ids: ThreadSet,
}

impl ThreadTable {
    pub(crate) fn new() -> Self {
        Self { running: ThreadId::CONTROLLER, ..Self::default() }
    }

    pub(crate) fn begin_execution(&mut self) {
        self.used_ids = ThreadSet::EMPTY;
    }

    pub(crate) fn assign(&mut self, threads: &ThreadSet, job: &Arc<dyn Job>) {
        for thread in threads.iter() {
            self.entries[thread] =
                ThreadEntry { job: Some(Arc::clone(job)), ..ThreadEntry::default() };
        }
        self.busy = &self.busy | threads;
    }

    /// An id for a thread that user code spawns, if one is left.
    pub(crate) fn add_spawned(&mut self) -> Option<ThreadId> {
        let ids = || SPAWNED_IDS.map(ThreadId::new).filter(|&id| id != ThreadId::CONTROLLER);
        let first_outside = |set: &ThreadSet| ids().find(|&id| !set.contains(id));
        let id = first_outside(&self.used_ids).or_else(|| first_outside(&self.spawned))?;
        self.used_ids.insert(id);
        self.spawned.insert(id);
        self.entries[id] = ThreadEntry::default();
        Some(id)
    }

    /// The spawned thread with this handle.
    pub(crate) fn find_spawned(&self, handle: usize) -> Option<ThreadId> {
        self.used_ids.iter().find(|&thread| self.entries[thread].handle == Some(handle))
    }

    pub(crate) fn set_handle(&mut self, thread: ThreadId, handle: usize) {
        // The handle of a detached thread that has ended may be given out again.
        if let Some(detached) = self.find_spawned(handle) {
            self.entries[detached].handle = None;
        }
        self.entries[thread].handle = Some(handle);
    }

    pub(crate) fn remove(&mut self, thread: ThreadId) {
        self.uncontrolled.remove(thread);
        self.busy.remove(thread);
        self.spawned.remove(thread);
    }

    /// Whether there is one thread at most.
    pub(crate) fn is_alone(&self) -> bool {
        !(&self.busy | &self.spawned).has_several()
    }

    /// Whether the busy threads are all in calls that may wait for good.
    pub(crate) fn all_may_wait(&self) -> bool {
        self.busy.iter().all(|thread| self.entries[thread].wait == Wait::Indefinitely)
    }
}
