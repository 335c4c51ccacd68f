//! What the threads wait for that are blocked on the kernel's objects.

use std::time::Duration;
use threadcheck_platform::{IoWait, IoWatch};
use threadcheck_scheduler::{PerThread, Resource, ThreadId, ThreadSet, Threads};

/// A wait, on the stack of its thread.
#[derive(Default)]
struct LentWait(Option<*const IoWait<'static>>);

// SAFETY: it is followed only under the runtime's lock, while its thread stands still.
unsafe impl Send for LentWait {}

#[derive(Default)]
pub(crate) struct IoWaits(PerThread<LentWait>);

pub(crate) fn waiters(threads: &Threads) -> ThreadSet {
    threads.waiting_for(Resource::Kernel)
}

impl IoWaits {
    /// Blocks a thread.
    ///
    /// # Safety
    /// The wait must stay where it is for as long as the thread is blocked.
    pub(crate) unsafe fn wait(
        &mut self,
        threads: &mut Threads,
        thread: ThreadId,
        wait: &IoWait<'_>,
        deadline: Option<Duration>,
    ) {
        self.0[thread] = LentWait(Some(std::ptr::from_ref(wait).cast()));
        threads.block(thread, Resource::Kernel, deadline);
    }

    pub(crate) fn renumber(&mut self, from: ThreadId, to: ThreadId) {
        self.0.transfer(from, to);
    }

    fn waits<'a>(&'a self, threads: &'a Threads) -> impl Iterator<Item = &'a IoWait<'a>> {
        let waiters =
            threads.blocked().iter().filter(|&it| threads.awaited_by(it) == Resource::Kernel);
        // SAFETY: only `wait` blocks a thread on that resource, and has the promise that this is valid.
        waiters.map(|thread| unsafe { &*self.0[thread].0.expect("it waits").cast() })
    }

    /// The descriptors that are waited for.
    pub(crate) fn watch(&self, threads: &Threads) -> IoWatch {
        IoWatch::of(self.waits(threads))
    }

    /// The threads whose call is worth trying again.
    pub(crate) fn ready(&self, threads: &Threads) -> ThreadSet {
        let waiters = waiters(threads);
        if waiters.is_empty() {
            return waiters;
        }
        let mut watch = self.watch(threads);
        watch.wait(Duration::ZERO);
        waiters
            .iter()
            .zip(watch.results(self.waits(threads)))
            .filter(|it| it.1)
            .map(|it| it.0)
            .collect()
    }
}
