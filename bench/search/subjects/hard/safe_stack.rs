//! A pool of three items after the stack that Dmitry Vyukov posted, the hardest bug of SCTBench:
//! three threads and five preemptions. Taking the link out of the top item does not prevent ABA.

use super::sync::{AtomicUsize, Ordering::SeqCst, yield_now};
use super::{Bug, Scenario, Subject, Twin, swapped, zeroed};

pub(super) const BUG: Bug = Bug {
    name: "safe stack",
    make: |twin| {
        let next = [1, 2, TAKEN].map(AtomicUsize::new);
        let (top, count) = (AtomicUsize::new(0), AtomicUsize::new(3));
        Box::new(Pool { twin, top, count, next, users: zeroed() })
    },
    operations: &[("borrow", 1)],
    scenario: || Scenario {
        prefix: vec![],
        threads: vec![vec![("borrow", 0); 2]; 3],
        postfix: vec![],
    },
};

const TAKEN: usize = usize::MAX;
const TAG: usize = 4;

struct Pool {
    twin: Twin,
    top: AtomicUsize,
    count: AtomicUsize,
    next: [AtomicUsize; 3],
    users: [AtomicUsize; 3],
}

impl Pool {
    fn replace_top(&self, old: usize, item: usize) -> bool {
        let tag = if self.twin == Twin::Mended { (old / TAG + 1) * TAG } else { 0 };
        swapped(&self.top, old, tag + item)
    }

    fn take(&self) -> usize {
        loop {
            if self.count.load(SeqCst) > 1 {
                let top = self.top.load(SeqCst);
                let link = &self.next[top % TAG];
                let broken = self.twin == Twin::Broken;
                let next = if broken { link.swap(TAKEN, SeqCst) } else { link.load(SeqCst) };
                if next != TAKEN {
                    if self.replace_top(top, next) {
                        self.count.fetch_sub(1, SeqCst);
                        return top % TAG;
                    } else if broken {
                        link.store(next, SeqCst);
                    }
                    continue;
                }
            }
            yield_now();
        }
    }

    fn put_back(&self, item: usize) {
        loop {
            let top = self.top.load(SeqCst);
            self.next[item].store(top % TAG, SeqCst);
            if self.replace_top(top, item) {
                break;
            }
        }
        self.count.fetch_add(1, SeqCst);
    }
}

impl Subject for Pool {
    /// Gives the number of other users of the item.
    fn call(&self, _: &str, _: usize) -> Option<usize> {
        let item = self.take();
        let others = self.users[item].fetch_add(1, SeqCst);
        self.users[item].fetch_sub(1, SeqCst);
        self.put_back(item);
        Some(others)
    }
}
