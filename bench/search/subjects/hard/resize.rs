//! A set with lock-free readers that, on its 13th key, publishes a larger table before filling it.

use super::sync::{AtomicUsize, Mutex, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin, zeroed};

pub(super) const BUG: Bug = Bug {
    name: "resize",
    make: |twin| {
        Box::new(Set { twin, size: AtomicUsize::new(SMALL), cells: zeroed(), keys: Mutex::new(0) })
    },
    operations: &[("insert", 32), ("contains", 32)],
    scenario: || Scenario {
        prefix: (0..12).map(|key| ("insert", key)).collect(),
        threads: vec![vec![("insert", 12)], vec![("contains", 0)]],
        postfix: vec![],
    },
};

const SMALL: usize = 16;
const LARGE: usize = 64;

struct Set {
    twin: Twin,
    size: AtomicUsize,
    /// The table of size `n` is the `n` cells from `n` on. A cell holds a key plus one.
    cells: [AtomicUsize; 2 * LARGE],
    keys: Mutex<usize>,
}

impl Set {
    /// The cell that has the key, or would get it, and whether it has.
    fn probe(&self, size: usize, key: usize) -> (&AtomicUsize, bool) {
        let cells = (key * 7..).map(|index| &self.cells[size + index % size]);
        let mut read = cells.map(|cell| (cell, cell.load(SeqCst)));
        let (cell, held) = read.find(|&(_, held)| held == 0 || held == key + 1).expect("has room");
        (cell, held != 0)
    }

    fn grow(&self) {
        if self.twin == Twin::Broken {
            self.size.store(LARGE, SeqCst);
        }
        for held in self.cells[SMALL..2 * SMALL].iter().map(|cell| cell.load(SeqCst)) {
            if held != 0 {
                self.probe(LARGE, held - 1).0.store(held, SeqCst);
            }
        }
        self.size.store(LARGE, SeqCst);
    }
}

impl Subject for Set {
    fn call(&self, operation: &str, key: usize) -> Option<usize> {
        let mut keys = (operation == "insert").then(|| self.keys.lock().unwrap());
        let present = self.probe(self.size.load(SeqCst), key).1;
        if let Some(keys) = keys.as_deref_mut().filter(|_| !present) {
            *keys += 1;
            if *keys == 13 {
                self.grow();
            }
            self.probe(self.size.load(SeqCst), key).0.store(key + 1, SeqCst);
        }
        Some(present.into())
    }
}
