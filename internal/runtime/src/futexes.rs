//! The words on which threads wait.
//!
//! A thread outside the runtime wakes through the kernel, where ours do not wait. It shows in that a word
//! no longer holds the value that its waiter expects, and mostly in the platform's count of wake-ups too.
//! Without that count, a store by one of our own threads would look the same in a plain build.

use std::time::Duration;
use threadcheck_platform::{self as platform, FutexWait, Word};
use threadcheck_scheduler::{
    MAX_THREADS, PerThread, Resource, Table, ThreadId, ThreadSet, Threads,
};

/// What the word of a `Mutex` holds while threads wait for it, in std and in glibc.
const CONTENDED: u64 = 2;

/// The last wait of a thread.
#[derive(Clone, Copy, Default)]
struct FutexWaiter {
    /// Its word and what it expects there. It has none once it has been moved to a word that may be gone.
    expects: Option<(Word<'static>, u64)>,
    mask: u32,
    wakes: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Futexes {
    waiters: PerThread<FutexWaiter>,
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

impl Futexes {
    /// Blocks a thread on a word.
    ///
    /// # Safety
    /// The word must stay valid for as long as the thread is blocked on it.
    pub(crate) unsafe fn wait(
        &mut self,
        threads: &mut Threads,
        thread: ThreadId,
        FutexWait { address, word, value, mask, wakes }: FutexWait<'_>,
        deadline: Option<Duration>,
    ) {
        // SAFETY: the caller's promise. It is loaded only while the thread is blocked.
        let word = unsafe { Word::at(word.address(), word.size()) };
        self.waiters[thread] = FutexWaiter { expects: Some((word, value)), mask, wakes };
        if self.awaited.len() > 2 * MAX_THREADS {
            self.awaited = waiters(threads).map(|(_, address)| (address, ())).collect();
        }
        self.awaited.insert(address, ());
        threads.block(thread, Resource::Futex(address), deadline);
    }

    /// Moves a waiter to another word.
    pub(crate) fn requeue(&mut self, threads: &mut Threads, thread: ThreadId, address: usize) {
        let waiter = &mut self.waiters[thread];
        (waiter.expects, waiter.wakes) = (None, Some(platform::wakes_at(address)));
        threads.redirect(thread, Resource::Futex(address));
    }

    /// Whether a wake-up with this mask is for a waiter.
    pub(crate) fn matches(&self, thread: ThreadId, mask: u32) -> bool {
        self.waiters[thread].mask & mask != 0
    }

    /// The word of one of the [`waiters`] and what it holds, if that may be read.
    pub(crate) fn look_at(&self, thread: ThreadId) -> Option<(Word<'static>, u64)> {
        self.waiters[thread].expects.map(|(word, _)| (word, word.load()))
    }

    /// Notes that one of our threads changed a word, lest that pass for a wake-up from outside.
    pub(crate) fn note_own_change(&mut self, threads: &Threads, address: usize) {
        if self.awaited.contains_key(&address) {
            waiters(threads)
                .filter(|it| it.1 == address)
                .for_each(|it| self.waiters[it.0].expects = self.look_at(it.0));
        }
    }

    pub(crate) fn renumber(&mut self, from: ThreadId, to: ThreadId) {
        self.waiters.transfer(from, to);
    }

    /// The threads that seem to wait for a `Mutex`, each with its address.
    pub(crate) fn lockers(&self, threads: &Threads) -> impl Iterator<Item = (ThreadId, usize)> {
        waiters(threads).filter(|it| matches!(self.waiters[it.0].expects, Some((_, CONTENDED))))
    }

    /// Whether a thread seems to wait for a static `Mutex`, which any test in the process may hold.
    pub(crate) fn is_static_lock_awaited(&self, threads: &Threads) -> bool {
        self.lockers(threads).any(|it| platform::is_static(it.1))
    }

    /// The same for any static that waits as std does, such as a `RwLock` or a `LazyLock`.
    pub(crate) fn is_static_awaited(&self, threads: &Threads) -> bool {
        self.is_static_lock_awaited(threads)
            || waiters(threads)
                .any(|it| self.waiters[it.0].wakes.is_some() && platform::is_static(it.1))
    }

    /// The waiters that seem to have been woken behind our back.
    pub(crate) fn changed(&self, threads: &Threads) -> ThreadSet {
        let is_woken = |&(thread, address): &(ThreadId, usize)| {
            let FutexWaiter { expects, wakes, .. } = self.waiters[thread];
            wakes.is_none_or(|it| it != platform::wakes_at(address))
                && expects.is_none_or(|(word, value)| word.load() != value)
        };
        waiters(threads).filter(is_woken).map(|it| it.0).collect()
    }
}
