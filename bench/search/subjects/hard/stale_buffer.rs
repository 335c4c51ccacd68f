//! A growing work-stealing queue whose thief picks the buffer too early. It must then stand still
//! while the queue grows and four items are taken.

use super::sync::{AtomicUsize, Mutex, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin, swapped, zeroed};

pub(super) const BUG: Bug = Bug {
    name: "stale buffer",
    make: |twin| {
        let [top, bottom] = zeroed();
        let (capacity, owner) = (AtomicUsize::new(4), Mutex::new(()));
        Box::new(Queue { twin, top, bottom, capacity, cells: zeroed(), owner })
    },
    operations: &[("push", 4), ("steal", 1)],
    scenario: || Scenario {
        prefix: vec![("push", 0); 4],
        threads: vec![vec![("steal", 0)], [vec![("push", 1)], vec![("steal", 0); 4]].concat()],
        postfix: vec![],
    },
};

const LARGEST: usize = 64;

struct Queue {
    twin: Twin,
    top: AtomicUsize,
    bottom: AtomicUsize,
    capacity: AtomicUsize,
    /// The buffer of capacity `n` is the `n` cells from `n` on.
    cells: [AtomicUsize; 2 * LARGEST],
    owner: Mutex<()>,
}

impl Queue {
    fn cell(&self, capacity: usize, index: usize) -> &AtomicUsize {
        &self.cells[capacity + index % capacity]
    }

    /// Gives the value back if there is no room.
    fn push(&self, value: usize) -> Option<usize> {
        let _owner = self.owner.lock().unwrap();
        let (bottom, top) = (self.bottom.load(SeqCst), self.top.load(SeqCst));
        let mut capacity = self.capacity.load(SeqCst);
        if bottom - top == LARGEST {
            return Some(value);
        }
        if bottom - top == capacity {
            for index in top..bottom {
                self.cell(2 * capacity, index)
                    .store(self.cell(capacity, index).load(SeqCst), SeqCst);
            }
            capacity *= 2;
            self.capacity.store(capacity, SeqCst);
        }
        self.cell(capacity, bottom).store(value, SeqCst);
        self.bottom.store(bottom + 1, SeqCst);
        None
    }

    fn steal(&self) -> Option<usize> {
        loop {
            let early = self.capacity.load(SeqCst);
            let top = self.top.load(SeqCst);
            if top >= self.bottom.load(SeqCst) {
                return None;
            }
            let capacity =
                if self.twin == Twin::Broken { early } else { self.capacity.load(SeqCst) };
            let value = self.cell(capacity, top).load(SeqCst);
            if swapped(&self.top, top, top + 1) {
                return Some(value);
            }
        }
    }
}

impl Subject for Queue {
    fn call(&self, operation: &str, value: usize) -> Option<usize> {
        if operation == "push" { self.push(value) } else { self.steal() }
    }
}
