//! Replay: follow recorded decisions where they apply, and never preempt elsewhere.
//!
//! A decision is found by its place, not by its turn. So those that are left still apply after
//! shrinking has dropped calls or other decisions.

use crate::{
    Choice, Hints, Interests, Pick, Place, Rng, ScheduleDecision, State, Strategy, ThreadId,
};

#[derive(Default)]
pub(crate) struct Replay {
    /// By place, and in their own order within a place. A pick is taken out when it is used.
    decisions: Vec<(Place, Option<Pick>)>,
    unused: usize,
    /// The preemptions that take the [first chance](Place::or_later) that they get.
    pending: Vec<(Place, ThreadId)>,
}

impl Replay {
    pub(crate) fn load(&mut self, decisions: &[ScheduleDecision]) {
        self.decisions.clear();
        self.pending.clear();
        for it in decisions.iter().filter(|it| !it.is_window_start()) {
            match it.pick {
                Pick::Preempt(next) if it.place == it.place.or_later() => {
                    self.pending.push((it.place, next));
                }
                pick => self.decisions.push((it.place, Some(pick))),
            }
        }
        self.decisions.sort_by_key(|&(place, _)| place);
        self.unused = self.decisions.len();
    }

    #[cold]
    fn take_pending(&mut self, state: &State<'_>) -> Option<ThreadId> {
        state.current()?;
        let is_due = |&(place, next): &(Place, ThreadId)| {
            state.point.place.has_reached(place)
                && (state.enabled.contains(next) || state.timer == Some(next))
        };
        self.pending.iter().position(is_due).map(|due| self.pending.remove(due).1)
    }

    #[inline(always)]
    fn take(&mut self, place: Place) -> Option<Pick> {
        if self.unused == 0 {
            return None;
        }
        // The used ones of a place come first.
        let next = self.decisions.partition_point(|it| (it.0, it.1.is_some()) < (place, true));
        let (_, pick) = self.decisions.get_mut(next).filter(|it| it.0 == place)?;
        self.unused -= 1;
        pick.take()
    }
}

impl Strategy for Replay {
    fn begin(&mut self, _hints: Hints, _rng: &mut Rng) {}

    #[inline]
    fn pick(&mut self, state: &State<'_>, _rng: &mut Rng) -> ThreadId {
        // A later decision may have the same place, so none is used up where there is no choice.
        if !state.has_choice() {
            return state.default_pick();
        }
        if !self.pending.is_empty()
            && let Some(next) = self.take_pending(state)
        {
            return next;
        }
        match self.take(state.point.place) {
            Some(Pick::Preempt(next)) if state.timer == Some(next) => next,
            Some(Pick::Preempt(next) | Pick::Continue(next)) if state.enabled.contains(next) => {
                next
            }
            _ => state.default_pick(),
        }
    }

    fn choose(&mut self, choice: Choice, _rng: &mut Rng) -> u32 {
        match self.take(choice.place) {
            Some(Pick::Value(value)) if value < choice.options => value,
            _ => 0,
        }
    }

    fn interests(&self) -> Interests {
        let has_decisions = self.unused + self.pending.len() > 0;
        Interests { plain: has_decisions, after: has_decisions }
    }
}
