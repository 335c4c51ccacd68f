//! Steers by which write each step sees, after RFF (Wolff, Shi, Duck, Mathur and Roychoudhury, ASPLOS 2024).
//!
//! An execution has a [goal](Goal) or two, each a pair of sites that conflict. Threads that come to the
//! first are held, so that a step at the second goes ahead and sees another write than it would have.
//! They go on when nothing else can run, or else just after that step. Little else is preempted, so a
//! failure comes with a short schedule.
//!
//! RFF keeps whole sets of constraints and mutates them. We give each goal its turn instead, new ones first,
//! since a scenario may get only a few executions.

use crate::conflicts::{Conflicts, Goal, bit_of};
use crate::{
    Action, Event, Hints, PerThread, PointKind, Rng, State, Strategy, ThreadId, ThreadSet,
};
use rand::RngExt;

/// Each rule below is followed with this chance, since there are bugs that need it broken.
const USUALLY: f64 = 0.75;
/// The chance that a thread is held at its first conflict, and not at a random one.
const HOLDS_AT_FIRST: f64 = 0.25;
/// The chance that a thread goes on just after a rival's step, and does not wait for the others to end.
const FOLLOWS_RIVAL: f64 = 1.0 / 3.0;
/// How often a thread may be found spinning before a held one goes on, for which it may be waiting. The
/// high count lets a back-off loop reach the code in which it sleeps.
const PATIENCE: [u32; 4] = [1, 1, 1, 16];

struct Hold {
    goal: Goal,
    /// A thread is held the time after it has passed the site so often.
    passes: u32,
    /// Whether every thread is held that comes there, and not only the first.
    is_for_all: bool,
    follows_rival: bool,
    has_held: bool,
}

#[derive(Default)]
pub(crate) struct ReadsFrom {
    holds: Vec<Hold>,
    /// How often each thread has come to the site of each hold.
    arrivals: PerThread<[u32; 2]>,
    /// In the order in which they were held, each with the index of its hold.
    held: Vec<(ThreadId, usize)>,
    /// A thread whose rival is taking its step.
    follower: Option<ThreadId>,
    spins: PerThread<u32>,
    patience: u32,
    /// At 2 there is a second goal, and at 3 there are other preemptions.
    intensity: u32,
    /// The chance of a preemption anywhere else, since some windows end at no known conflict.
    switch_rate: f64,
}

impl ReadsFrom {
    fn note_arrival(&mut self, thread: ThreadId, state: &State<'_>) {
        for (index, hold) in self.holds.iter_mut().enumerate() {
            if hold.goal.held == state.point.site {
                let arrivals = &mut self.arrivals[thread][index];
                if *arrivals == hold.passes && (hold.is_for_all || !hold.has_held) {
                    hold.has_held = true;
                    self.held.push((thread, index));
                }
                *arrivals = arrivals.saturating_add(1);
            }
        }
    }

    fn choose_thread(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        if let Some(follower) = self.follower.take().filter(|&it| state.enabled.contains(it)) {
            return follower;
        }
        let mut free = state.enabled.clone();
        self.held.iter().for_each(|it| _ = free.remove(it.0));
        if state.point.kind == PointKind::Spin {
            let spinner = state.point.place.thread;
            self.spins[spinner] += 1;
            free = free.iter().filter(|&it| self.spins[it] <= self.patience).collect();
            if self.held.is_empty() || (free.is_empty() && self.spins[spinner] > self.patience) {
                return state.enabled.sample(rng);
            } else if free.is_empty() {
                return spinner;
            }
        } else if let Some(current) = state.current().filter(|&it| free.contains(it))
            && !(free.has_several() && rng.random_bool(self.switch_rate) && free.remove(current))
        {
            return current;
        }
        if !free.is_empty() {
            // The thread that is to be held must get there before its rival has gone by.
            let due = self.holds.iter().find(|it| !it.has_held).map_or(0, |it| it.goal.threads);
            let leaders: ThreadSet = free.iter().filter(|&it| due & bit_of(it) != 0).collect();
            let leads = !leaders.is_empty() && rng.random_bool(USUALLY);
            return if leads { leaders } else { free }.sample(rng);
        }
        if let Some(timer) = state.timer.filter(|_| rng.random()) {
            return timer;
        }
        // The thread that was held last goes first, so that it overtakes the others.
        let last = self.held.iter().map(|it| it.0).rfind(|&it| state.enabled.contains(it));
        last.filter(|_| rng.random_bool(USUALLY)).unwrap_or_else(|| state.enabled.sample(rng))
    }
}

impl Strategy for ReadsFrom {
    fn begin(&mut self, hints: Hints, rng: &mut Rng) {
        self.holds.clear();
        self.held.clear();
        self.arrivals.reset();
        self.spins.reset();
        self.patience = PATIENCE[rng.random_range(0..PATIENCE.len())];
        (self.follower, self.intensity) = (None, hints.intensity);
        self.switch_rate = 1.0 / f64::from(hints.expected_picks);
    }

    fn has_plan(&self, conflicts: &Conflicts) -> bool {
        conflicts.goals.has_fresh()
    }

    fn plan(&mut self, conflicts: &mut Conflicts, rng: &mut Rng) {
        let first = conflicts.goals.take(rng);
        let second = first.filter(|_| self.intensity == 2);
        let second = second.and_then(|first| conflicts.goals.companion_of(&first, rng));
        self.holds.extend(first.into_iter().chain(second).map(|goal| Hold {
            goal,
            passes: match rng.random_bool(HOLDS_AT_FIRST) {
                true => goal.passes.0,
                false => rng.random_range(goal.passes.0..=goal.passes.1),
            },
            is_for_all: rng.random_bool(USUALLY),
            follows_rival: rng.random_bool(FOLLOWS_RIVAL),
            has_held: false,
        }));
        if first.is_some() && self.intensity < 3 {
            self.switch_rate = 0.0;
        }
    }

    fn observe(&mut self, event: &Event) {
        // A loop that spawns reads the same statics again and again, but it is not waiting.
        if let Action::Spawn = event.action {
            self.spins[event.place.thread] = 0;
        }
    }

    fn picks_timers(&self) -> bool {
        true
    }

    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        let last = state.point.place.thread;
        self.held.retain(|it| it.0 != last);
        if let Some(current) = state.current() {
            self.note_arrival(current, state);
        }
        let next = self.choose_thread(state, rng);
        self.held.retain(|it| it.0 != next);
        let step = state.next_of(next);
        let follows = |&&(thread, index): &&(ThreadId, usize)| {
            let Hold { goal, follows_rival, .. } = &self.holds[index];
            *follows_rival && step.site == goal.rival && step.conflicts_with(state.next_of(thread))
        };
        // Not always at the first, since the rival may be in a loop.
        self.follower =
            self.held.iter().find(follows).filter(|_| rng.random_bool(USUALLY)).map(|it| it.0);
        next
    }
}
