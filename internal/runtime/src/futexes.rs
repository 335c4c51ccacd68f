//! The words on which threads wait.
//!
//! A thread outside the runtime wakes through the kernel, where ours do not wait. All that shows of
//! it is that a word no longer holds the value that its waiter expects.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use threadcheck_scheduler::{
    MAX_THREADS, PerThread, Resource, Table, ThreadId, ThreadSet, Threads,
};

#[derive(Default)]
pub(crate) struct Futexes {
    /// For each thread, the value that it expects in the last word that it waited on.
    expected: PerThread<u32>,
    /// The address of every word that is waited on, and of some that have been.
    awaited: Table<usize, ()>,
}

/// The threads that wait on a word, each with its address.
pub(crate) fn waiters(threads: &Threads) -> impl Iterator<Item = (ThreadId, usize)> {
    threads.blocked().iter().filter_map(|thread| match threads.awaited_by(thread) {
        Resource::Futex(address) => Some((thread, address)),
        _ => None,
    })
}

/// What the word of one of the [`waiters`] holds.
fn value_of((_, address): (ThreadId, usize)) -> u32 {
    // SAFETY: only `Futexes::wait` blocks a thread on a word, and has the promise that it is valid.
    unsafe { AtomicU32::from_ptr(address as *mut u32) }.load(Ordering::Acquire)
}

impl Futexes {
    /// Blocks a thread on a word.
    ///
    /// # Safety
    /// The word must stay valid for as long as the thread is blocked on it.
    pub(crate) unsafe fn wait(
        &mut self,
        threads: &mut Threads,
        thread: ThreadId,
        (word, value): (&AtomicU32, u32),
        deadline: Option<Duration>,
    ) {
        self.expected[thread] = value;
        if self.awaited.len() > 2 * MAX_THREADS {
            self.awaited = waiters(threads).map(|(_, address)| (address, ())).collect();
        }
        self.awaited.insert(word.as_ptr() as usize, ());
        threads.block(thread, Resource::Futex(word.as_ptr() as usize), deadline);
    }

    /// The value that a waiter expects.
    pub(crate) fn expected_by(&self, thread: ThreadId) -> u32 {
        self.expected[thread]
    }

    /// Notes that one of our threads changed a word, lest that pass for a wake-up from outside.
    pub(crate) fn note_own_change(&mut self, threads: &Threads, address: usize) {
        if self.awaited.contains_key(&address) {
            waiters(threads)
                .filter(|it| it.1 == address)
                .for_each(|it| self.expected[it.0] = value_of(it));
        }
    }

    pub(crate) fn renumber(&mut self, from: ThreadId, to: ThreadId) {
        self.expected.transfer(from, to);
    }

    /// Whether a thread seems to wait for a static `Mutex`, which any test in the process may hold.
    pub(crate) fn is_static_lock_awaited(&self, threads: &Threads) -> bool {
        const CONTENDED: u32 = 2;
        let is_static = threadcheck_platform::is_static;
        waiters(threads)
            .any(|(thread, address)| self.expected[thread] == CONTENDED && is_static(address))
    }

    /// The waiters whose word has changed behind our back.
    pub(crate) fn changed(&self, threads: &Threads) -> ThreadSet {
        waiters(threads).filter(|&it| value_of(it) != self.expected[it.0]).map(|it| it.0).collect()
    }
}
