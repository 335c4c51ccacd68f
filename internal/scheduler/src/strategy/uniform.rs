//! Selectively uniform random walk (Zhao, Wolff, Mathur and Roychoudhury, ASPLOS 2025).
//!
//! A plain random walk almost never lets one thread get far ahead. This one takes the steps on one location,
//! and samples their interleavings uniformly: it draws the thread that is to take the next of them, with a
//! weight of how many that has left, and holds any other that comes to one first.
//!
//! The counts are from an earlier execution, and so may be wrong. If the thread that was drawn cannot get
//! there, another is drawn.

use crate::conflicts::{Conflicts, Quotas};
use crate::{Hints, Point, PointKind, Rng, State, Strategy, ThreadId, ThreadSet};
use rand::RngExt;

/// The chance of a switch at any other point, by intensity.
const SWITCH_RATES: [f64; Hints::INTENSITIES as usize] = [0.0, 0.02, 0.1, 0.5];

#[derive(Default)]
pub(crate) struct Uniform {
    left: Quotas,
    /// The thread that is to take the next step on the location.
    due: Option<ThreadId>,
    switch_rate: f64,
}

impl Uniform {
    fn draw(&self, is_eligible: impl Fn(ThreadId) -> bool, rng: &mut Rng) -> Option<ThreadId> {
        let weight =
            |&(thread, steps): &(ThreadId, u32)| if is_eligible(thread) { steps } else { 0 };
        let total: u32 = self.left.steps.iter().map(weight).sum();
        let (ticket, mut passed) = ((total > 0).then(|| rng.random_range(0..total))?, 0);
        let drawn = self.left.steps.iter().find(|it| {
            passed += weight(it);
            ticket < passed
        });
        drawn.map(|it| it.0)
    }
}

impl Strategy for Uniform {
    fn begin(&mut self, hints: Hints, _rng: &mut Rng) {
        (self.due, self.switch_rate) = (None, SWITCH_RATES[hints.intensity as usize]);
    }

    fn plan(&mut self, conflicts: &mut Conflicts, _rng: &mut Rng) {
        self.left.clone_from(&conflicts.quotas);
        // That gives the next execution another location.
        conflicts.is_on = true;
    }

    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        self.due = self.due.or_else(|| self.draw(|_| true, rng));
        let is_there = |thread| {
            let Point { site, kind, .. } = state.next_of(thread);
            *kind != PointKind::After && self.left.sites.contains(site)
        };
        let is_free =
            |&thread: &ThreadId| self.due.is_none_or(|due| due == thread) || !is_there(thread);
        let next = match state.current().filter(is_free) {
            Some(current) if !rng.random_bool(self.switch_rate) => current,
            _ if state.point.kind == PointKind::Spin => state.enabled.sample(rng),
            _ => match ThreadSet::from_iter(state.enabled.iter().filter(is_free)) {
                free if !free.is_empty() => free.sample(rng),
                _ => (self.draw(|it| state.enabled.contains(it), rng))
                    .unwrap_or_else(|| state.enabled.sample(rng)),
            },
        };
        if is_there(next) {
            self.due = None;
            let own = self.left.steps.iter_mut().filter(|it| it.0 == next);
            own.for_each(|it| it.1 = it.1.saturating_sub(1));
        }
        next
    }
}
