//! A ticket dispenser whose 24th ticket resets it with a separate store.

use super::sync::{AtomicUsize, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin};

pub(super) const BUG: Bug = Bug {
    name: "wrap-around",
    make: |twin| Box::new(Dispenser { twin, next: AtomicUsize::new(0) }),
    operations: &[("take", 1), ("peek", 1)],
    scenario: || Scenario {
        prefix: vec![("take", 0); TICKETS - 1],
        threads: vec![vec![("take", 0)]; 2],
        postfix: vec![("peek", 0)],
    },
};

const TICKETS: usize = 24;

struct Dispenser {
    twin: Twin,
    next: AtomicUsize,
}

impl Subject for Dispenser {
    fn call(&self, operation: &str, _: usize) -> Option<usize> {
        if operation == "peek" {
            return Some(self.next.load(SeqCst) % TICKETS);
        }
        let ticket = self.next.fetch_add(1, SeqCst) % TICKETS;
        match self.twin {
            _ if ticket < TICKETS - 1 => {}
            Twin::Broken => self.next.store(0, SeqCst),
            Twin::Mended => _ = self.next.fetch_sub(TICKETS, SeqCst),
        }
        Some(ticket)
    }
}
