//! A strategy that picks uniformly, and writes down all that it is told.

use crate::simulator::{INSTRUMENTED, Simulator};
use std::sync::{Arc, Mutex, MutexGuard};
use threadcheck_scheduler::*;

/// All since the last execution began.
#[derive(Default)]
pub(crate) struct Heard {
    pub(crate) hints: Hints,
    /// Where it was asked to pick, and from which threads.
    pub(crate) picks: Vec<(Point, ThreadSet)>,
    pub(crate) choices: Vec<Choice>,
    pub(crate) events: Vec<Event>,
    pub(crate) endings: Vec<(Ending, u64)>,
}

#[derive(Clone, Default)]
pub(crate) struct Spy {
    heard: Arc<Mutex<Heard>>,
    interests: Interests,
}

impl Spy {
    pub(crate) fn interested_in(interests: Interests) -> Self {
        Self { interests, ..Self::default() }
    }

    pub(crate) fn simulator(&self) -> Simulator {
        Simulator::with(vec![Box::new(self.clone())], INSTRUMENTED)
    }

    pub(crate) fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap()
    }

    pub(crate) fn picks_at(&self, kind: PointKind) -> usize {
        self.heard().picks.iter().filter(|(point, _)| point.kind == kind).count()
    }
}

impl Strategy for Spy {
    fn begin(&mut self, hints: Hints, _rng: &mut Rng) {
        *self.heard() = Heard { hints, ..Heard::default() };
    }

    /// It never preempts at an optional point, which the fingerprint would count.
    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        self.heard().picks.push((*state.point, state.enabled.clone()));
        let is_optional = matches!(state.point.kind, PointKind::After | PointKind::Plain);
        state.current().filter(|_| is_optional).unwrap_or_else(|| state.enabled.sample(rng))
    }

    fn choose(&mut self, choice: Choice, rng: &mut Rng) -> u32 {
        self.heard().choices.push(choice);
        rand::RngExt::random_range(rng, 0..choice.options)
    }

    fn observe(&mut self, event: &Event) {
        self.heard().events.push(*event);
    }

    fn end(&mut self, ending: Ending, fingerprint: u64) {
        self.heard().endings.push((ending, fingerprint));
    }

    fn interests(&self) -> Interests {
        self.interests
    }
}
