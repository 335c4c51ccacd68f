//! Finds the sites of plain accesses that race, so that later executions can stop at them.
//!
//! Like FastTrack (Flanagan and Freund, PLDI 2009), it keeps only the last write to each location. Unlike
//! that, it keeps just two readers and no vector clocks. Two plain accesses that conflict race for
//! certain if one of the two threads has not synchronised in between, and that is all that it looks
//! for. A miss only costs a point in later executions.

use super::sites::Sites;
use crate::hash::WordTable;
use crate::{Action, Event, PerThread, Resource, Site, ThreadId, Variation};

#[derive(Clone, Copy, Default)]
struct PastAccess {
    thread: ThreadId,
    time: u64,
    site: Site,
}

#[derive(Clone, Default)]
struct LastAccesses {
    write: PastAccess,
    /// The last read, and the last one by another thread.
    reads: [PastAccess; 2],
}

impl LastAccesses {
    /// Adds an access, and gives those that it conflicts with if another thread made them.
    fn add(&mut self, new: PastAccess, writes: bool) -> [Option<PastAccess>; 3] {
        let rivals =
            [Some(self.write), writes.then_some(self.reads[0]), writes.then_some(self.reads[1])];
        if writes {
            *self = Self { write: new, ..Self::default() };
        } else if self.reads[0].thread == new.thread {
            self.reads[0] = new;
        } else {
            self.reads = [new, self.reads[0]];
        }
        rivals
    }
}

#[derive(Default)]
pub(super) struct Races {
    locations: WordTable<LastAccesses>,
    /// Counts events.
    time: u64,
    phase_began: u64,
    last_synchronised: PerThread<u64>,
    pub(super) executions: u64,
    /// Whether it should hear the events of this execution.
    pub(super) is_on: bool,
}

impl Races {
    pub(super) fn begin(&mut self, variation: Variation) {
        // Looking takes a call into the scheduler for each plain access, so fewer and fewer executions do.
        const FIRST: u64 = 64;
        self.locations.clear();
        self.executions += 1;
        let is_due =
            self.executions <= FIRST || self.executions.is_multiple_of(self.executions.isqrt());
        // A block that changes hands through the allocator would look like a race.
        self.is_on = is_due && !variation.reuses_addresses;
    }

    pub(super) fn observe(&mut self, event: &Event, sites: &mut Sites) {
        self.time += 1;
        let (thread, time, site) = (event.place.thread, self.time, event.site);
        match (event.action, event.resource) {
            (Action::StartPhase { .. }, _) => self.phase_began = time,
            (Action::Spawn, Resource::Thread(child)) => {
                (self.last_synchronised[thread], self.last_synchronised[child]) = (time, time);
            }
            (Action::Call | Action::Return | Action::Free | Action::Compute, _) => {}
            (Action::Yield | Action::YieldPoint | Action::ReadClock, _) => {}
            (Action::Plain { writes }, Resource::Memory(span)) => {
                let location = self.locations.at(span.address as u64);
                let rivals = location.add(PastAccess { thread, time, site }, writes);
                for old in rivals.into_iter().flatten().filter(|old| old.thread != thread) {
                    let since =
                        self.last_synchronised[old.thread].min(self.last_synchronised[thread]);
                    if old.time > since.max(self.phase_began) {
                        sites.racy.extend([old.site, site]);
                    }
                }
            }
            _ => self.last_synchronised[thread] = time,
        }
    }
}
