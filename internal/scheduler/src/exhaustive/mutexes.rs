//! Keeps threads from trying one of std's mutexes while it is taken.
//!
//! Such a thread would only wait in precompiled code, and the many ways of doing that all come to
//! the same. So it stays at its stop until the mutex is free, or until no other thread can run.
//!
//! A tool that replaces the mutex, as loom does, is told of each lock. We see only atomics. A place
//! is known to lock a mutex once an exchange there has failed, and precompiled code has then marked
//! the word as contended. `try_lock` may share a site with it, so the whole call stack counts. That
//! is slow to take, and a site must have done the same before it is.

use super::Probes;
use super::locations::{FREE, Locations};
use super::needs::{Need, Needs};
use super::transition::Transition;
use crate::{Action, AtomicOperation, ByteRange, Event, PerThread, Site, ThreadId, blend};

/// The other values of the word of std's mutex.
const TAKEN: u64 = 1;
pub(super) const CONTENDED: u64 = 2;

/// An operation that is about to happen at a site which may lock a mutex.
#[derive(Clone, Copy)]
struct LockAttempt {
    address: usize,
    /// Stands for the call stack.
    stack: Site,
    is_known_to_lock: bool,
}

#[derive(Default)]
pub(super) struct Mutexes {
    attempts: PerThread<Option<LockAttempt>>,
}

impl Mutexes {
    pub(super) fn forget(&mut self, thread: ThreadId) {
        self.attempts[thread] = None;
    }

    /// The running thread is about to do an operation.
    pub(super) fn foresee(
        &mut self,
        (thread, site, word): (ThreadId, Site, ByteRange),
        needs: &Needs,
        locations: &mut Locations,
        probes: Probes,
    ) {
        let hash = needs.has(site, Need::FreeMutex).then(probes.hash_call_stack).flatten();
        let Some(stack) = hash.map(|hash| Site(blend(site.0, hash))) else { return };
        let is_known_to_lock = needs.has(stack, Need::FreeMutex);
        if is_known_to_lock {
            locations.watch(word, || (probes.read_futex)(word, FREE)).is_seen = true;
        }
        self.attempts[thread] =
            Some(LockAttempt { address: word.address, stack, is_known_to_lock });
    }

    /// The mutex that the thread's next operation locks.
    pub(super) fn wanted_by(&self, thread: ThreadId) -> Option<usize> {
        self.attempts[thread].filter(|it| it.is_known_to_lock).map(|it| it.address)
    }

    pub(super) fn locks_out(&self, thread: ThreadId, locations: &Locations) -> bool {
        let value = self.wanted_by(thread).and_then(|address| locations.futex(address)?.value);
        value.is_some_and(|value| value != FREE)
    }

    /// Hears of an operation, and notes whether it has locked a mutex or may have found one taken.
    pub(super) fn observe(&mut self, event: &Event, is_futex: bool, transition: &mut Transition) {
        let Action::Atomic { operation, old, new, .. } = event.action else { return };
        // After an earlier operation of the transition, the thread could not have been held back.
        if new.is_some() && transition.operation.is_none() {
            transition.locks = self.wanted_by(event.place.thread);
        }
        let stack = self.attempts[event.place.thread].take().map(|attempt| attempt.stack);
        transition.found_taken.clear();
        if (operation, old) == (AtomicOperation::Exchange { expected: FREE }, TAKEN) && is_futex {
            transition.found_taken.extend([event.site].into_iter().chain(stack));
        }
    }
}
