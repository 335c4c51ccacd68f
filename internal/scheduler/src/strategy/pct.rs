//! Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, ASPLOS 2010).
//!
//! Threads get random priorities, and the highest that can run does. At `depth - 1` random points,
//! the running thread drops to a low priority that belongs to the point, so threads need not go on in
//! the order in which they dropped. A bug that needs `depth` orderings among `n` threads and `k` points
//! shows with a chance of at least `1 / (n * k^(depth - 1))`.
//!
//! We estimate `k` from earlier executions, and the bound fails where that is too low, as when a short
//! thread often ends first. A thread drops below all others if it would otherwise keep running, and
//! also if it spins.

use crate::{Hints, PerThread, PointKind, Rng, State, Strategy, ThreadId, ThreadSet};
use rand::RngExt;

#[derive(Default)]
pub(crate) struct Pct {
    fixed_depth: Option<u32>,
    priorities: PerThread<i64>,
    /// The threads that have a priority. The others get theirs when they first matter.
    ranked: ThreadSet,
    lowest: i64,
    /// The points still to come at which a priority drops, each with the new one, the next one last.
    changes: Vec<(u32, i64)>,
    points: u32,
}

impl Pct {
    pub(crate) fn with_depth(depth: u32) -> Self {
        Self { fixed_depth: Some(depth), ..Self::default() }
    }

    fn highest(&self, threads: &ThreadSet) -> ThreadId {
        let highest = threads.iter().max_by_key(|&thread| self.priorities[thread]);
        highest.expect("there is a thread to pick")
    }

    fn drop_below_all(&mut self, thread: ThreadId) {
        self.lowest -= 1;
        self.priorities[thread] = self.lowest;
        self.ranked.insert(thread);
    }
}

impl Strategy for Pct {
    fn begin(&mut self, hints: Hints, rng: &mut Rng) {
        let depth = i64::from(self.fixed_depth.unwrap_or(2 + hints.intensity));
        (self.ranked, self.lowest, self.points) = (ThreadSet::EMPTY, -depth, 0);
        self.changes.clear();
        self.changes.extend((1..depth).map(|it| (rng.random_range(0..hints.expected_picks), -it)));
        self.changes.sort_unstable_by(|a, b| b.cmp(a));
    }

    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        for thread in (state.enabled - &self.ranked).iter() {
            self.priorities[thread] = rng.random::<u32>().into();
            self.ranked.insert(thread);
        }
        if let Some(current) = state.current() {
            if let Some((_, priority)) = self.changes.pop_if(|change| change.0 <= self.points) {
                self.priorities[current] = priority;
                if self.highest(state.enabled) == current {
                    self.drop_below_all(current);
                }
            }
            self.points = self.points.saturating_add(1);
        } else if state.point.kind == PointKind::Spin {
            self.drop_below_all(state.point.place.thread);
        }
        self.highest(state.enabled)
    }
}
