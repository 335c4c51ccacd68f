//! The system's handles of spawned threads, and the OS threads that wait to be used again.

use crate::carrier::Fiber;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use threadcheck_platform::ThreadRequest;
use threadcheck_scheduler::{PerThread, Table, ThreadId};

/// An OS thread that runs one spawned thread after another.
pub(crate) struct ReusableThread {
    pub(crate) fiber: Arc<Fiber>,
    stack_size: usize,
    pub(crate) handle: OnceLock<usize>,
    /// Whether user code has still to join or detach its current thread.
    pub(crate) is_joinable: AtomicBool,
    /// The thread that it is to run next, with the id and the label of that.
    next: Mutex<Option<(ThreadRequest, ThreadId, u32)>>,
}

impl ReusableThread {
    pub(crate) fn new(fiber: Arc<Fiber>, stack_size: usize) -> Arc<Self> {
        let (handle, next) = Default::default();
        Arc::new(Self { fiber, stack_size, handle, is_joinable: AtomicBool::new(true), next })
    }

    pub(crate) fn assign(&self, request: ThreadRequest, id: ThreadId, label: u32) {
        self.is_joinable.store(true, Ordering::SeqCst);
        *self.next.lock().expect("nothing panics under this lock") = Some((request, id, label));
    }

    pub(crate) fn take_assignment(&self) -> Option<(ThreadRequest, ThreadId, u32)> {
        self.next.lock().expect("nothing panics under this lock").take()
    }
}

/// A thread that has been neither joined nor detached.
struct Joinable {
    thread: ThreadId,
    has_ended: bool,
    reusable: Option<Arc<ReusableThread>>,
}

#[derive(Default)]
pub(crate) struct Handles {
    joinable: Table<usize, Joinable>,
    of_threads: PerThread<usize>,
    spares: Vec<Arc<ReusableThread>>,
}

impl Handles {
    pub(crate) fn take_spare(&mut self, stack_size: usize) -> Option<Arc<ReusableThread>> {
        let index = self.spares.iter().rposition(|spare| spare.stack_size == stack_size)?;
        Some(self.spares.swap_remove(index))
    }

    pub(crate) fn add(
        &mut self,
        thread: ThreadId,
        handle: usize,
        reusable: Option<Arc<ReusableThread>>,
    ) {
        self.of_threads[thread] = handle;
        self.joinable.insert(handle, Joinable { thread, has_ended: false, reusable });
    }

    /// The thread with this handle, and whether it has ended.
    pub(crate) fn find(&self, handle: usize) -> Option<(ThreadId, bool)> {
        self.joinable.get(&handle).map(|it| (it.thread, it.has_ended))
    }

    /// The handle of a detached thread may have been given out again.
    fn of_living(&mut self, thread: ThreadId) -> Option<&mut Joinable> {
        self.joinable
            .get_mut(&self.of_threads[thread])
            .filter(|it| it.thread == thread && !it.has_ended)
    }

    /// User code has joined or detached a thread. Says whether its OS thread is reusable.
    pub(crate) fn claim(&mut self, handle: usize) -> bool {
        let Some(Joinable { has_ended, reusable: Some(reusable), .. }) =
            self.joinable.remove(&handle)
        else {
            return false;
        };
        reusable.is_joinable.store(false, Ordering::SeqCst);
        self.spares.extend(has_ended.then_some(reusable));
        true
    }

    pub(crate) fn note_end(&mut self, thread: ThreadId, reusable: Option<&Arc<ReusableThread>>) {
        match self.of_living(thread) {
            Some(joinable) => joinable.has_ended = true,
            None => self.spares.extend(reusable.cloned()),
        }
    }

    /// A thread has left the runtime, so to join it is the system's business.
    pub(crate) fn forget(&mut self, thread: ThreadId) {
        if self.of_living(thread).is_some() {
            self.joinable.remove(&self.of_threads[thread]);
        }
    }

    pub(crate) fn renumber(&mut self, from: ThreadId, to: ThreadId) {
        if let Some(joinable) = self.of_living(from) {
            joinable.thread = to;
        }
        self.of_threads.transfer(from, to);
    }

    /// Takes out the threads that have ended and have not been joined, and gives the reusable among them.
    /// Whoever joins one now may be no thread of ours, so those must really end.
    pub(crate) fn take_ended(&mut self) -> Vec<Arc<ReusableThread>> {
        self.joinable.extract_if(|_, it| it.has_ended).filter_map(|(_, it)| it.reusable).collect()
    }

    pub(crate) fn take_spares(&mut self) -> Vec<Arc<ReusableThread>> {
        std::mem::take(&mut self.spares)
    }
}
