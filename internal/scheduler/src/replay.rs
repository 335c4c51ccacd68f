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
}

impl Replay {
    pub(crate) fn load(&mut self, decisions: &[ScheduleDecision]) {
        self.decisions.clear();
        self.decisions.extend(decisions.iter().map(|it| (it.place, Some(it.pick))));
        self.decisions.sort_by_key(|&(place, _)| place);
        self.unused = decisions.len();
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
        Interests { plain: self.unused > 0, after: self.unused > 0 }
    }
}
