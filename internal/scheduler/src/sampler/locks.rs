//! Keeps threads from trying a lock that is taken.
//!
//! When std's `Mutex` finds its word taken, it spins for microseconds in precompiled code, and only
//! then waits. That is most of the cost of a contended execution, and leads nowhere new. So a site
//! whose failed exchange has led straight to a wait is taken for a lock, and a thread that is about to
//! fail there is passed over.
//!
//! A tool that replaces the lock, as shuttle does, knows when such a thread is not enabled. We only
//! guess, so some executions do without, and the guess is dropped when a thread spins.

use crate::{
    Action, AtomicOperation, Event, PerThread, Point, PointKind, Resource, Site, ThreadId,
    ThreadSet,
};

/// They are searched one by one.
const MOST_LOCK_SITES: usize = 32;

#[derive(Default)]
pub(super) struct Locks {
    pub(super) sites: Vec<Site>,
    is_on: bool,
    /// Each thread's last event, if that was a failed exchange.
    failures: PerThread<Option<(Site, Resource)>>,
    /// The locks that are known to be taken, each with its holder.
    taken: Vec<(Resource, ThreadId)>,
    /// The threads that are about to try a lock, and which.
    trying: ThreadSet,
    tried: PerThread<Resource>,
}

impl Locks {
    pub(super) fn begin(&mut self, is_on: bool) {
        (self.is_on, self.trying) = (is_on, ThreadSet::EMPTY);
        self.taken.clear();
    }

    /// Notes where a thread is, and gives the threads that would find their lock taken.
    #[inline(always)]
    pub(super) fn locked_out_at(&mut self, point: &Point) -> ThreadSet {
        // The lock may be a shared one, and the thread may spin until another has taken it too.
        if point.kind == PointKind::Spin {
            self.taken.clear();
        }
        let may_lock = self.is_on && point.writes && point.kind == PointKind::Atomic;
        if may_lock && self.sites.contains(&point.site) {
            self.trying.insert(point.place.thread);
            self.tried[point.place.thread] = point.resource;
        }
        if self.taken.is_empty() || self.trying.is_empty() {
            return ThreadSet::EMPTY;
        }
        let is_taken = |lock| self.taken.iter().any(|&(word, _)| word == lock);
        self.trying.iter().filter(|&thread| is_taken(self.tried[thread])).collect()
    }

    #[inline(always)]
    pub(super) fn observe(&mut self, event: &Event) {
        let (thread, site, resource) = (event.place.thread, event.site, event.resource);
        match event.action {
            Action::Atomic { operation: AtomicOperation::Exchange { .. }, new: None, .. } => {
                self.trying.remove(thread);
                self.failures[thread] = Some((site, resource))
            }
            Action::Wait => {
                if let Some((site, word)) = self.failures[thread].take()
                    && word.address() == resource.address()
                    && self.sites.len() < MOST_LOCK_SITES
                    && !self.sites.contains(&site)
                {
                    self.sites.push(site);
                }
                // `Condvar::wait` unlocks where no event shows it.
                self.taken.retain(|&(_, holder)| holder != thread);
            }
            Action::Atomic { new: Some(_), .. } => {
                self.failures[thread] = None;
                if let Some(index) = self.taken.iter().position(|&(word, _)| word == resource) {
                    self.taken.swap_remove(index);
                }
                if self.trying.remove(thread) {
                    self.taken.push((resource, thread));
                }
            }
            _ => {}
        }
    }
}
