//! A sequence lock with a three-bit version. A reader that sleeps through exactly four writes
//! takes a torn pair for a whole one.

use super::sync::{AtomicUsize, Mutex, Ordering::SeqCst, yield_now};
use super::{Bug, Scenario, Subject, Twin, zeroed};

pub(super) const BUG: Bug = Bug {
    name: "version wrap",
    make: |twin| {
        let mask = if twin == Twin::Broken { 7 } else { usize::MAX };
        Box::new(Pair {
            mask,
            version: AtomicUsize::new(0),
            halves: zeroed(),
            writer: Mutex::new(()),
        })
    },
    operations: &[("write", 3), ("read", 1)],
    scenario: || Scenario {
        prefix: vec![],
        threads: vec![vec![("read", 0)], vec![("write", 1); 4]],
        postfix: vec![],
    },
};

struct Pair {
    mask: usize,
    version: AtomicUsize,
    halves: [AtomicUsize; 2],
    writer: Mutex<()>,
}

impl Subject for Pair {
    fn call(&self, operation: &str, value: usize) -> Option<usize> {
        if operation == "write" {
            let _writer = self.writer.lock().unwrap();
            self.version.fetch_add(1, SeqCst);
            self.halves.iter().for_each(|half| half.store(value, SeqCst));
            self.version.fetch_add(1, SeqCst);
            return None;
        }
        loop {
            let version = self.version.load(SeqCst) & self.mask;
            let [high, low] = [0, 1].map(|half| self.halves[half].load(SeqCst));
            if version.is_multiple_of(2) && version == self.version.load(SeqCst) & self.mask {
                return Some(10 * high + low);
            }
            yield_now();
        }
    }
}
