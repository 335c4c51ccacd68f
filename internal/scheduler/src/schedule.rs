//! What makes one execution of a program differ from another.

use crate::{Rng, ThreadId};
use rand::RngExt;

/// All that it takes, with the seed, to repeat an execution.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// The rules under which the decisions were taken.
    pub variation: Variation,
    /// The decisions, in order. Each stands alone, so that any may be dropped.
    pub decisions: Vec<ScheduleDecision>,
    /// A hash of the sites at which they switched threads, since a replay that has gone astray may
    /// come to the same places in other code. A replay does not read it.
    pub sites: u64,
}

impl Schedule {
    /// The same with each preemption in the middle of its window, if any has one. There it is most likely
    /// to do its work when statics have changed the number of steps before it.
    pub fn centred(&self) -> Option<Self> {
        let mut centred = self.clone();
        for start in self.decisions.iter().filter(|it| it.is_window_start()).map(|it| it.place) {
            let ends = centred.decisions.iter_mut().filter(|it| {
                matches!(it.pick, Pick::Preempt(_))
                    && !it.is_window_start()
                    && it.place.has_reached(start)
            });
            if let Some(ScheduleDecision { place, .. }) = ends.min_by_key(|it| it.place) {
                *place = Place { steps: start.steps.midpoint(place.steps), ..start };
            }
        }
        (centred != *self).then_some(centred)
    }
}

/// The rules that vary from one execution to the next, and that a replay must share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variation {
    /// Whether a freed block is handed out again at once, which brings out ABA bugs.
    pub reuses_addresses: bool,
    /// After so many repeats at one location, a thread gives way. It is not zero.
    pub spin_limit: u32,
    /// Whether loads of std's count of panics are steps, as they were for tokens of version 1.
    pub sees_panic_count: bool,
    /// Whether the clock stands still for threads that keep busy, until they surely will not stop.
    pub waits_for_work: bool,
    /// Whether memory is weak although the test has no such setting.
    pub tries_weak_memory: bool,
}

impl Default for Variation {
    fn default() -> Self {
        Self {
            reuses_addresses: false,
            spin_limit: 4,
            sees_panic_count: false,
            waits_for_work: false,
            tries_weak_memory: false,
        }
    }
}

impl Variation {
    pub(crate) fn sample(rng: &mut Rng) -> Self {
        // A lower limit takes a call that locks a few times for one that spins, and giving way then
        // spoils a schedule with few preemptions. The high one lets back-off loops go on until they park.
        let spin_limit = if rng.random_ratio(1, 8) { 256 } else { 16 };
        Self { reuses_addresses: rng.random_ratio(1, 4), spin_limit, ..Self::default() }
    }
}

/// What was picked when one thread reached one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScheduleDecision {
    /// Where.
    pub place: Place,
    /// What.
    pub pick: Pick,
}

impl ScheduleDecision {
    /// A decision that changes nothing. It tells the trace that the thread's next preemption could come
    /// as early as this, and the execution would still fail.
    pub fn window_start(place: Place) -> Self {
        Self { place: place.or_later(), pick: Pick::Preempt(place.thread) }
    }

    /// Whether it is a [`window_start`](Self::window_start).
    pub fn is_window_start(&self) -> bool {
        *self == Self::window_start(self.place)
    }
}

/// The answer of a strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// This thread runs, although another could have. If it is in a timed wait, that times out.
    Preempt(ThreadId),
    /// This thread runs, because the current one has ended, blocks or spins.
    Continue(ThreadId),
    /// The answer to a [`Choice`](crate::Choice).
    Value(u32),
}

/// A place in an execution that does not depend on what other calls do, so that a schedule still
/// applies when calls are dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The thread.
    pub thread: ThreadId,
    /// The call that it is in. A spawned thread keeps the label of the call that spawned it.
    pub label: u32,
    /// The synchronising steps that it has taken in that call.
    pub steps: u32,
    /// The points since the last of those, whether or not they were offered. Hidden state changes
    /// their number often, and counting afresh after each step keeps the harm to a replay local.
    pub points: u32,
}

impl Place {
    /// For a replay, the first point after so many steps at which a preemption is possible.
    #[must_use]
    pub fn or_later(self) -> Self {
        Self { points: u32::MAX - 1, ..self }
    }

    /// Whether it is in the same call as `other`, and has taken at least as many steps.
    pub fn has_reached(self, other: Self) -> bool {
        (self.thread, self.label) == (other.thread, other.label) && self.steps >= other.steps
    }

    /// Where the thread ends its job or its life.
    #[must_use]
    pub fn at_exit(self) -> Self {
        Self { steps: u32::MAX, points: u32::MAX, ..self }
    }
}
