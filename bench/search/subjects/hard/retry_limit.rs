//! A counter that gives up on compare-and-swap after three failures: four preemptions of one call.

use super::sync::{AtomicUsize, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin, swapped};

pub(super) const BUG: Bug = Bug {
    name: "retry limit",
    make: |twin| Box::new(Counter { twin, count: AtomicUsize::new(0) }),
    operations: &[("increment", 1), ("get", 1)],
    scenario: || Scenario {
        prefix: vec![],
        threads: vec![vec![("increment", 0)], vec![("increment", 0); 4]],
        postfix: vec![("get", 0)],
    },
};

struct Counter {
    twin: Twin,
    count: AtomicUsize,
}

impl Subject for Counter {
    fn call(&self, operation: &str, _: usize) -> Option<usize> {
        if operation == "get" {
            return Some(self.count.load(SeqCst));
        }
        for _ in 0..3 {
            let count = self.count.load(SeqCst);
            if swapped(&self.count, count, count + 1) {
                return None;
            }
        }
        match self.twin {
            Twin::Broken => self.count.store(self.count.load(SeqCst) + 1, SeqCst),
            Twin::Mended => _ = self.count.fetch_add(1, SeqCst),
        }
        None
    }
}
