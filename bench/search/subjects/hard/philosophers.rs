//! Four dining philosophers. The deadlock needs four threads, each at a different seat.

use super::sync::Mutex;
use super::{Bug, Scenario, Subject, Twin};

pub(super) const BUG: Bug = Bug {
    name: "philosophers",
    make: |twin| Box::new(Table { twin, forks: [0; SEATS].map(Mutex::new) }),
    operations: &[("eat", SEATS), ("uses", SEATS)],
    scenario: || Scenario {
        prefix: vec![],
        threads: (0..SEATS).map(|seat| vec![("eat", seat)]).collect(),
        postfix: vec![],
    },
};

const SEATS: usize = 4;

struct Table {
    twin: Twin,
    forks: [Mutex<usize>; SEATS],
}

impl Subject for Table {
    fn call(&self, operation: &str, seat: usize) -> Option<usize> {
        if operation == "uses" {
            return Some(*self.forks[seat].lock().unwrap());
        }
        let mut forks = [seat, (seat + 1) % SEATS];
        if self.twin == Twin::Mended {
            forks.sort_unstable();
        }
        for mut uses in forks.map(|fork| self.forks[fork].lock().unwrap()) {
            *uses += 1;
        }
        None
    }
}
