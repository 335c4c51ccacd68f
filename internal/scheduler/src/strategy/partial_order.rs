//! Partial-order sampling (Yuan, Yang and Gu, CAV 2018).
//!
//! Each thread's next step has a random priority, and the highest runs. Steps that conflict with
//! it then draw again. A step can thus be held back for long, and orders that differ only in
//! independent steps do not crowd out the rest.
//!
//! As in the paper's second form, two reads do not conflict. Where a point does not say what its
//! step touches, we take it to conflict with nothing.

use crate::{Hints, PerThread, Rng, State, Strategy, ThreadId, ThreadSet};
use rand::RngExt;

#[derive(Default)]
pub(crate) struct PartialOrder {
    priorities: PerThread<u64>,
    /// The threads whose next step has a priority.
    ranked: ThreadSet,
}

impl Strategy for PartialOrder {
    fn begin(&mut self, _hints: Hints, _rng: &mut Rng) {
        self.ranked = ThreadSet::EMPTY;
    }

    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        self.ranked.remove(state.point.place.thread);
        for thread in (state.enabled - &self.ranked).iter() {
            self.priorities[thread] = rng.random();
            self.ranked.insert(thread);
        }
        let chosen = state.enabled.iter().max_by_key(|&thread| self.priorities[thread]);
        let chosen = chosen.expect("there is a thread to pick");
        for thread in state.enabled.iter() {
            if thread == chosen || state.next_of(thread).conflicts_with(state.next_of(chosen)) {
                self.ranked.remove(thread);
            }
        }
        chosen
    }
}
