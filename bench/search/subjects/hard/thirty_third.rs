//! A list of waiters with 32 places in a bitmap. The 33rd goes on a list that is not atomic.

use super::sync::{AtomicUsize, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin, swapped};

pub(super) const BUG: Bug = Bug {
    name: "33rd waiter",
    make: |twin| Box::new(Waiters { twin, state: AtomicUsize::new(0) }),
    operations: &[("enlist", 1), ("cancel", 4), ("count", 1)],
    scenario: || Scenario {
        prefix: vec![("enlist", 0); PLACES],
        threads: vec![vec![("enlist", 0)]; 2],
        postfix: vec![],
    },
};

const PLACES: usize = 32;

struct Waiters {
    twin: Twin,
    /// The bitmap, and above it the length of the overflow list.
    state: AtomicUsize,
}

impl Waiters {
    fn enlist(&self) -> usize {
        loop {
            let state = self.state.load(SeqCst);
            let place = (state as u32).trailing_ones() as usize;
            if place == PLACES && self.twin == Twin::Broken {
                self.state.store(state + (1 << PLACES), SeqCst);
            } else if !swapped(&self.state, state, state + (1 << place)) {
                continue;
            }
            return if place < PLACES { place } else { PLACES + (state >> PLACES) };
        }
    }
}

impl Subject for Waiters {
    fn call(&self, operation: &str, place: usize) -> Option<usize> {
        Some(match operation {
            "enlist" => self.enlist(),
            "cancel" => self.state.fetch_and(!(1 << place), SeqCst) >> place & 1,
            _ => {
                let state = self.state.load(SeqCst);
                (state as u32).count_ones() as usize + (state >> PLACES)
            }
        })
    }
}
