//! A gate that counts visitors in two bits. The fourth at once carries into the bit for "closed".

use super::sync::{AtomicUsize, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin, zeroed};

pub(super) const BUG: Bug = Bug {
    name: "reader overflow",
    make: |twin| {
        let [state, value] = zeroed();
        Box::new(Gate { closed: if twin == Twin::Broken { 1 << 2 } else { 1 << 16 }, state, value })
    },
    operations: &[("read", 1), ("write", 3)],
    scenario: || Scenario { prefix: vec![], threads: vec![vec![("read", 0)]; 4], postfix: vec![] },
};

struct Gate {
    closed: usize,
    state: AtomicUsize,
    value: AtomicUsize,
}

impl Subject for Gate {
    fn call(&self, operation: &str, value: usize) -> Option<usize> {
        if operation == "write" {
            return Some(self.value.swap(value, SeqCst));
        }
        let is_open = (self.state.fetch_add(1, SeqCst) + 1) & self.closed == 0;
        let value = is_open.then(|| self.value.load(SeqCst));
        self.state.fetch_sub(1, SeqCst);
        value
    }
}
