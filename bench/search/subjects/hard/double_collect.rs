//! A snapshot that trusts two equal readings without versions. Three moves of the token, each
//! between two loads of the reader, show it in both places at once.

use super::sync::{AtomicUsize, Mutex, Ordering::SeqCst};
use super::{Bug, Scenario, Subject, Twin};

pub(super) const BUG: Bug = Bug {
    name: "double collect",
    make: |twin| {
        Box::new(Token { twin, places: [1, 0].map(AtomicUsize::new), holder: Mutex::new(0) })
    },
    operations: &[("pass", 1), ("is_in_both", 1)],
    scenario: || Scenario {
        prefix: vec![],
        threads: vec![vec![("is_in_both", 0)], vec![("pass", 0); 3]],
        postfix: vec![],
    },
};

struct Token {
    twin: Twin,
    /// Odd where the token is. The mended twin counts up, and so has versions.
    places: [AtomicUsize; 2],
    holder: Mutex<usize>,
}

impl Subject for Token {
    fn call(&self, operation: &str, _: usize) -> Option<usize> {
        if operation == "pass" {
            let mut holder = self.holder.lock().unwrap();
            for place in [*holder, 1 - *holder] {
                match self.twin {
                    Twin::Broken => self.places[place].fetch_xor(1, SeqCst),
                    Twin::Mended => self.places[place].fetch_add(1, SeqCst),
                };
            }
            *holder = 1 - *holder;
            return None;
        }
        let collect = || [0, 1].map(|place| self.places[place].load(SeqCst));
        loop {
            let first = collect();
            if first == collect() {
                return Some(first[0] & first[1] & 1);
            }
        }
    }
}
