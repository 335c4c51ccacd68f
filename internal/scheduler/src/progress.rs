//! Tells a thread that spins from one that works, so that no strategy can starve the others.
//!
//! The idea is that of fair stateless model checking (Musuvathi and Qadeer, PLDI 2008): a thread
//! that makes no progress yields, and the scheduler must then run another. Unedited code does not
//! always yield, so we infer it. A step *repeats* if it leaves a location with one of its last two
//! values, as a polling load does, or a lock that is taken and given back. A thread gives way after
//! a run of repeats at one location, and also at the end of a time slice, in case its loop keeps
//! writing new values.
//!
//! Giving way in a fixed rhythm could hold two threads in a cycle that any real machine would leave.
//! So once there have been many repeats and no call has ended, the runs get random lengths.
//!
//! All of this follows from the events and the seed alone, so a replay gives way at the same places.
//! The strategy still picks at every point, however long the execution is.

use crate::hash::WordTable;
use crate::{Action, Event, Rng};
use rand::{RngExt, SeedableRng};

/// The last two values of a location, the newer first, and how often in a row it kept to them.
#[derive(Clone, Default)]
struct RecentValues {
    values: [u64; 2],
    repeats: u32,
    /// They count only while no call ends; see [`ThreadProgress::calls_ended`].
    calls_ended: u64,
}

/// All since a call, a thread or a phase last ended.
#[derive(Default)]
pub struct ProgressCounts {
    /// The steps.
    pub steps: u64,
    /// The repeats among those.
    pub repeats: u64,
    /// The repeats since any thread last wrote a new value.
    pub fruitless_repeats: u64,
    yields: u32,
    /// The calls to the system that changed nothing, since there was last any progress.
    idle_calls: u32,
    /// The step at which the time slice began, and how many have run out.
    slice_began: u64,
    slices: u32,
    repeats_left: u32,
    /// Whether the running thread should now come to a [`Spin`](crate::PointKind::Spin) point.
    pub must_give_way: bool,
}

/// How the threads are getting on.
#[derive(Default)]
pub struct ThreadProgress {
    locations: WordTable<RecentValues>,
    /// What has happened lately.
    pub counts: ProgressCounts,
    /// Counts the steps, over all executions.
    pub steps: u64,
    /// Counts the calls, threads and phases that have ended, over all executions.
    pub calls_ended: u64,
    /// The most repeats that were not a loop without end, over all executions.
    pub(crate) most_repeats: u64,
    /// If the last event was a repeat, how many in a row its location has had. Otherwise zero.
    pub streak: u32,
    spin_limit: u32,
    seed: u64,
}

impl ThreadProgress {
    /// So many steps or repeats, with no call ending, are more than an ordinary call takes.
    pub const LONG_CALL: u64 = 4096;
    /// So many steps a reading of the clock or an empty poll counts as. A loop that makes them most
    /// likely waits, and in a plain build they may be all that shows of it.
    const WAITING_STEP: u64 = 64;

    pub(crate) fn begin(&mut self, spin_limit: u32, seed: u64) {
        self.locations.clear();
        (self.spin_limit, self.seed) = (spin_limit, seed);
    }

    /// So many repeats are far more than a call of this program has been seen to get over.
    #[inline(always)]
    pub fn unusual_repeats(&self) -> u64 {
        Self::LONG_CALL + 2 * self.most_repeats.max(Self::LONG_CALL / 4)
    }

    /// Notes that the repeats so far have come to an end.
    #[inline(always)]
    pub(crate) fn note_end(&mut self) {
        self.most_repeats = self.most_repeats.max(self.counts.repeats);
    }

    #[inline(always)]
    pub(crate) fn count_steps(&mut self, steps: u64) {
        self.steps += steps;
        self.counts.steps += steps;
        if self.counts.steps > Self::LONG_CALL {
            self.check_slice();
        }
    }

    /// A time slice doubles each time that it runs out.
    #[cold]
    fn check_slice(&mut self) {
        let (counts, first) = (&mut self.counts, Self::LONG_CALL / 4 * u64::from(self.spin_limit));
        if (counts.steps - counts.slice_began) >> counts.slices > first {
            (counts.slices, counts.must_give_way) = (counts.slices + 1, true);
        }
    }

    /// Starts a new time slice, because a thread has given way or another runs.
    #[inline(always)]
    pub(crate) fn begin_slice(&mut self) {
        (self.counts.slice_began, self.counts.must_give_way) = (self.counts.steps, false);
    }

    #[inline(always)]
    pub(crate) fn observe(&mut self, event: &Event, is_alone: bool) {
        self.streak = 0;
        match event.action {
            Action::StartPhase { .. } | Action::Return | Action::Exit => {
                if !matches!(event.action, Action::StartPhase { .. }) {
                    self.note_end();
                }
                self.calls_ended += 1;
                self.counts = ProgressCounts::default();
            }
            Action::Compute => self.count_steps(Self::LONG_CALL / 8),
            // It may be a step of an algorithm that needs none of the other threads.
            Action::YieldPoint => self.repeat(1),
            Action::Yield => {
                self.counts.yields = self.counts.yields.wrapping_add(1);
                self.repeat(self.counts.yields);
            }
            Action::ReadClock => self.count_steps(Self::WAITING_STEP),
            Action::Io { wrote: true, .. } | Action::Poll { is_put_off: true } => {
                self.note_progress()
            }
            Action::Io { has_done_nothing, .. } => {
                self.count_steps(u64::from(has_done_nothing) * Self::WAITING_STEP);
                self.counts.idle_calls = self.counts.idle_calls.wrapping_add(1);
                self.repeat(self.counts.idle_calls);
            }
            // Alone, a thread starves nobody, and only a long loop needs watching.
            _ if is_alone && self.counts.steps < Self::LONG_CALL => {}
            // Its value is not known yet.
            Action::VolatileWrite => self.note_progress(),
            Action::VolatileRead { first_byte } => self.note_value(event, first_byte.into(), false),
            Action::Atomic { old, new, .. } => {
                self.note_value(event, new.unwrap_or(old), new.is_some())
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn note_value(&mut self, event: &Event, value: u64, wrote: bool) {
        let Some(address) = event.resource.address() else { return };
        let (recent, calls_ended) = (self.locations.at(address as u64), self.calls_ended);
        let [last, before_last] = recent.values;
        let is_current = recent.calls_ended == calls_ended;
        let is_repeat = is_current && (value == last || value == before_last);
        let repeats = if is_repeat { recent.repeats.wrapping_add(1) } else { 0 };
        let values = match is_current {
            true if value == last => [last, before_last],
            true => [value, last],
            false => [value; 2],
        };
        *recent = RecentValues { values, repeats, calls_ended };
        if is_repeat {
            self.repeat(repeats);
        } else if wrote {
            self.note_progress();
        }
    }

    /// Notes that a thread has written something new.
    #[inline(always)]
    pub(crate) fn note_progress(&mut self) {
        (self.counts.fruitless_repeats, self.counts.idle_calls) = (0, 0);
    }

    #[inline]
    fn repeat(&mut self, streak: u32) {
        const LONGEST_RUN_BITS: u32 = 12;
        let counts = &mut self.counts;
        self.streak = streak;
        counts.repeats += 1;
        counts.fruitless_repeats += 1;
        if counts.repeats <= Self::LONG_CALL {
            counts.must_give_way |= streak.is_multiple_of(self.spin_limit);
        } else if let Some(left) = counts.repeats_left.checked_sub(1) {
            counts.repeats_left = left;
        } else {
            let mut rng = Rng::seed_from_u64(self.seed ^ counts.repeats);
            let longest = 1 << rng.random_range(0..LONGEST_RUN_BITS);
            (counts.repeats_left, counts.must_give_way) = (rng.random_range(0..longest), true);
        }
    }
}
