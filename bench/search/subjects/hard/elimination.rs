//! A stack of two-bit values with an elimination slot. A push that lost a race offers its value
//! there, and withdraws it with a load and a store, between which a pop that lost one may take it.

use super::sync::{AtomicUsize, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin, swapped};

pub(super) const BUG: Bug = Bug {
    name: "elimination",
    make: |twin| {
        Box::new(Stack { twin, items: AtomicUsize::new(1), slot: AtomicUsize::new(EMPTY) })
    },
    operations: &[("push", 4), ("pop", 1)],
    scenario: || Scenario {
        prefix: vec![("push", 0)],
        threads: vec![vec![("push", 1)], vec![("pop", 0)], vec![("push", 2)]],
        postfix: vec![("pop", 0), ("pop", 0)],
    },
};

const EMPTY: usize = 4;
const TAKEN: usize = 5;

struct Stack {
    twin: Twin,
    /// The values, under a leading one.
    items: AtomicUsize,
    slot: AtomicUsize,
}

impl Stack {
    /// Says whether a pop took the value.
    fn offer(&self, value: usize) -> bool {
        if !swapped(&self.slot, EMPTY, value) {
            return false;
        }
        if self.twin == Twin::Mended {
            return self.slot.swap(EMPTY, SeqCst) == TAKEN;
        }
        let taken = self.slot.load(SeqCst) == TAKEN;
        self.slot.store(EMPTY, SeqCst);
        taken
    }
}

impl Subject for Stack {
    fn call(&self, operation: &str, value: usize) -> Option<usize> {
        loop {
            let items = self.items.load(SeqCst);
            if operation == "push" {
                if items.leading_zeros() < 2 {
                    return Some(value);
                }
                if swapped(&self.items, items, items << 2 | value) || self.offer(value) {
                    return None;
                }
            } else if items == 1 {
                return None;
            } else if swapped(&self.items, items, items >> 2) {
                return Some(items & 3);
            } else if let offered @ ..EMPTY = self.slot.load(SeqCst)
                && swapped(&self.slot, offered, TAKEN)
            {
                return Some(offered);
            }
        }
    }
}
