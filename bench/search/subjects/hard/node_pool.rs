//! A Treiber stack that recycles its nodes, with no tag on the top: the ABA problem.

use super::sync::{AtomicUsize, Mutex, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin, swapped, zeroed};
use std::collections::VecDeque;

pub(super) const BUG: Bug = Bug {
    name: "node pool",
    make: |twin| {
        let (top, spare) = (AtomicUsize::new(0), Mutex::default());
        Box::new(Stack { twin, top, next: zeroed(), values: zeroed(), spare })
    },
    operations: &[("push", 4), ("pop", 1)],
    scenario: || Scenario {
        prefix: vec![("push", 1), ("push", 2)],
        threads: vec![vec![("pop", 0)], vec![("pop", 0), ("pop", 0), ("push", 3)]],
        postfix: vec![("pop", 0), ("pop", 0)],
    },
};

/// More than a default scenario has calls, so that the pool never runs out.
const NODES: usize = 256;

struct Stack {
    twin: Twin,
    /// A node, 0 for none, plus a multiple of `NODES` as the mended twin's tag.
    top: AtomicUsize,
    next: [AtomicUsize; NODES],
    values: [AtomicUsize; NODES],
    /// The nodes to recycle, oldest first, and how many have ever been used.
    spare: Mutex<(VecDeque<usize>, usize)>,
}

impl Stack {
    fn claim_node(&self) -> Option<usize> {
        let (recycled, used) = &mut *self.spare.lock().unwrap();
        *used += usize::from(recycled.is_empty());
        recycled.pop_front().or(Some(*used).filter(|&node| node < NODES))
    }

    fn replace_top(&self, old: usize, node: usize) -> bool {
        let tag = if self.twin == Twin::Mended { (old / NODES + 1) * NODES } else { 0 };
        swapped(&self.top, old, tag + node)
    }
}

impl Subject for Stack {
    fn call(&self, operation: &str, value: usize) -> Option<usize> {
        if operation == "push" {
            let node = self.claim_node()?;
            self.values[node].store(value, SeqCst);
            loop {
                let top = self.top.load(SeqCst);
                self.next[node].store(top % NODES, SeqCst);
                if self.replace_top(top, node) {
                    return None;
                }
            }
        }
        loop {
            let top = self.top.load(SeqCst);
            let node = Some(top % NODES).filter(|&node| node != 0)?;
            if self.replace_top(top, self.next[node].load(SeqCst)) {
                let value = self.values[node].load(SeqCst);
                self.spare.lock().unwrap().0.push_back(node);
                return Some(value);
            }
        }
    }
}
