//! Which threads are enabled, and what the others wait for.

use crate::{PerThread, Resource, ThreadId, ThreadSet};
use std::time::Duration;

#[derive(Default)]
struct Waiter {
    resource: Resource,
    /// When it began to wait, and when it will stop.
    since: Duration,
    deadline: Duration,
    /// Orders the waiters by when they came.
    ticket: u64,
}

/// The threads that take part, and the virtual time by which their deadlines go.
///
/// Time never goes back, since statics keep readings of it from one execution to the next.
#[derive(Default)]
pub struct Threads {
    enabled: ThreadSet,
    blocked: ThreadSet,
    timed: ThreadSet,
    timed_out: ThreadSet,
    /// The threads whose deadlines do not count, until another thread wakes them.
    postponed: ThreadSet,
    waiters: PerThread<Waiter>,
    tickets: u64,
    now: Duration,
}

impl Threads {
    /// The threads that can take a step, the running one included.
    #[inline(always)]
    pub fn enabled(&self) -> &ThreadSet {
        &self.enabled
    }

    /// The threads that wait.
    #[inline(always)]
    pub fn blocked(&self) -> &ThreadSet {
        &self.blocked
    }

    /// The blocked threads that have a deadline.
    #[inline(always)]
    pub fn timed(&self) -> &ThreadSet {
        &self.timed
    }

    /// The threads whose wait has ended at its deadline, and that have not run since.
    pub fn timed_out(&self) -> &ThreadSet {
        &self.timed_out
    }

    /// Says whether a thread that now runs again is one of those.
    pub fn take_timed_out(&mut self, thread: ThreadId) -> bool {
        self.timed_out.remove(thread)
    }

    /// Adds a thread, or ends its wait.
    #[inline(always)]
    pub fn enable(&mut self, thread: ThreadId) {
        self.remove(thread);
        self.enabled.insert(thread);
    }

    /// Takes a thread out.
    #[inline(always)]
    pub fn remove(&mut self, thread: ThreadId) {
        self.enabled.remove(thread);
        if self.blocked.remove(thread) {
            self.timed.remove(thread);
            self.postponed.remove(thread);
        }
        self.timed_out.remove(thread);
    }

    /// Makes a thread wait for a resource, until `deadline` at most.
    pub fn block(&mut self, thread: ThreadId, resource: Resource, deadline: Option<Duration>) {
        self.remove(thread);
        self.blocked.insert(thread);
        if deadline.is_some() {
            self.timed.insert(thread);
        }
        self.tickets += 1;
        let deadline = deadline.unwrap_or(Duration::MAX);
        self.waiters[thread] = Waiter { resource, since: self.now, deadline, ticket: self.tickets };
    }

    /// Makes a blocked thread wait for another resource, behind those who already do.
    pub fn redirect(&mut self, thread: ThreadId, resource: Resource) {
        self.tickets += 1;
        (self.waiters[thread].resource, self.waiters[thread].ticket) = (resource, self.tickets);
    }

    /// Holds a thread back until another wakes it: it does not run, and its wait does not time out.
    pub fn postpone(&mut self, thread: ThreadId) {
        if self.enabled.contains(thread) {
            self.block(thread, Resource::None, Some(self.now));
        }
        if self.timed.remove(thread) {
            self.postponed.insert(thread);
        }
    }

    /// Gives the postponed threads their deadlines back, and says whether there were any.
    pub fn end_postponement(&mut self) -> bool {
        let postponed = std::mem::take(&mut self.postponed);
        self.timed = &self.timed | &postponed;
        !postponed.is_empty()
    }

    /// Gives a thread that does not run another id, which must be free.
    pub(crate) fn renumber(&mut self, from: ThreadId, to: ThreadId) {
        let Self { enabled, blocked, timed, timed_out, postponed, .. } = self;
        for set in [enabled, blocked, timed, timed_out, postponed] {
            if set.remove(from) {
                set.insert(to);
            }
        }
        self.waiters.transfer(from, to);
        for joiner in self.waiting_for(Resource::Thread(from)).iter() {
            self.waiters[joiner].resource = Resource::Thread(to);
        }
    }

    /// How long the last timed wait of a thread was to last.
    pub fn length_of_wait(&self, thread: ThreadId) -> Duration {
        self.waiters[thread].deadline.saturating_sub(self.waiters[thread].since)
    }

    /// What a blocked thread waits for.
    pub fn awaited_by(&self, thread: ThreadId) -> Resource {
        self.waiters[thread].resource
    }

    /// The threads that wait for a resource.
    pub fn waiting_for(&self, resource: Resource) -> ThreadSet {
        self.blocked.iter().filter(|&thread| self.awaited_by(thread) == resource).collect()
    }

    /// The threads that wait for a resource, the one that has waited longest first.
    pub(crate) fn queue_for(&self, resource: Resource) -> Vec<ThreadId> {
        let waiters = self.blocked.iter().filter(|&thread| self.awaited_by(thread) == resource);
        let mut queue = Vec::from_iter(waiters);
        queue.sort_unstable_by_key(|&thread| self.waiters[thread].ticket);
        queue
    }

    /// The thread whose deadline comes first.
    #[inline(always)]
    pub fn next_to_time_out(&self) -> Option<ThreadId> {
        if self.timed.is_empty() {
            return None;
        }
        self.timed.iter().min_by_key(|&thread| self.waiters[thread].deadline)
    }

    /// How far off the deadline of a timed thread is.
    pub fn time_left(&self, thread: ThreadId) -> Duration {
        self.waiters[thread].deadline.saturating_sub(self.now)
    }

    /// The virtual time.
    #[inline(always)]
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Moves time on, and ends the waits that are then due.
    pub fn advance_to(&mut self, time: Duration) {
        self.now = self.now.max(time);
        for thread in self.timed.clone().iter() {
            if self.time_left(thread).is_zero() {
                self.enable(thread);
                self.timed_out.insert(thread);
            }
        }
    }

    /// Moves time on to the deadline of a timed thread.
    pub fn time_out(&mut self, thread: ThreadId) {
        self.advance_to(self.waiters[thread].deadline);
    }
}
