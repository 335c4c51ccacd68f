//! A hash of an execution, which is the same for two that differ only in the order of independent
//! events.
//!
//! Two such executions are one trace in Mazurkiewicz's sense, and what tells traces apart is the
//! order of the writes to each location and the write that each read sees. So every access is hashed
//! with the writes before it at its location, every call with the calls that returned before it, and
//! the hashes are summed. It steers the search and is counted in reports; no verdict rests on it.
//!
//! Only a thread's first read of each write counts. That settles what its other reads see, except
//! that it leaves out the number of rounds in a polling loop, which would make executions differ.

use crate::hash::{WordTable, blend};
use crate::{Action, Event, Place};

#[derive(Default)]
pub(crate) struct Fingerprint {
    /// The terms for accesses, and those for all else.
    accesses: u64,
    rest: u64,
    /// For each location, a hash of its writes in order, and the threads that have read the last.
    /// Threads whose ids are 64 apart share a bit.
    locations: WordTable<(u64, u64)>,
    /// A hash of the set of calls that have returned.
    returned: u64,
}

impl Fingerprint {
    pub(crate) fn begin(&mut self) {
        self.locations.clear();
        (self.accesses, self.rest, self.returned) = (0, 0, 0);
    }

    pub(crate) fn value(&self) -> u64 {
        self.accesses.wrapping_add(self.rest)
    }

    /// The same for the order of accesses alone, if there were any.
    pub(crate) fn of_conflicts(&self) -> u64 {
        if self.accesses == 0 { self.rest } else { self.accesses }
    }

    #[inline(always)]
    pub(crate) fn observe(&mut self, event: &Event) {
        let Place { thread, label, .. } = event.place;
        // Spawned threads share a label.
        let caller = u64::from(label) << 16 | thread.index() as u64;
        let wrote = match event.action {
            Action::Atomic { new, .. } => new.is_some(),
            Action::VolatileRead { .. } => false,
            Action::VolatileWrite => true,
            Action::Io { wrote, .. } => wrote,
            Action::Call => return self.add(blend(caller, self.returned)),
            Action::Return => return self.returned = self.returned.wrapping_add(blend(caller, 0)),
            _ => return,
        };
        let Some(key) = event.resource.key() else { return };
        let (writes, readers) = self.locations.at(key);
        let access = blend(event.site.0 ^ caller, *writes);
        let reader = 1 << (thread.index() % 64);
        if wrote {
            (*writes, *readers) = (access, 0);
        } else if *readers & reader != 0 {
            return;
        } else {
            *readers |= reader;
        }
        self.accesses = self.accesses.wrapping_add(access);
    }

    /// Notes a decision whose effect no event shows.
    pub(crate) fn note_decision(&mut self, place: Place, value: u64) {
        let position = u64::from(place.steps) << 32 | u64::from(place.points);
        self.add(blend(blend(place.label.into(), position), value));
    }

    #[inline(always)]
    fn add(&mut self, term: u64) {
        self.rest = self.rest.wrapping_add(term);
    }
}
