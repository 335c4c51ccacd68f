//! Moves the clock on while threads keep busy until some time has passed.
//!
//! The clock jumps when no thread can run. But a thread may poll the clock, or work until a sleeper
//! tells it to stop, and then that moment never comes. No count of steps tells such a loop from long
//! work, during which a safety net must not fire. So after many steps we guess that it is one, and
//! *hurry* the clock in leaps that grow. The outcome says so, and the search does not believe a failure
//! of that execution until it has given the work time to end by itself.

use std::time::Duration;
use threadcheck_scheduler::{ThreadProgress, Threads};

/// The steps before the first leap.
const ALLOWANCE: u64 = 1 << 17;
const STEPS_BETWEEN_LEAPS: u64 = 1024;
/// A leap is this part of all so far, within these bounds.
const GROWTH: u32 = 8;
const LEAPS: (Duration, Duration) = (Duration::from_millis(1), Duration::from_secs(10));
/// When a timed wait begins or ends, the loop may be over, and the work after it gets time of its own.
/// That stops after so many, since they may only be the ticks of a timer.
const PAUSES: u32 = 32;
const PAUSE: u64 = ALLOWANCE / 4;

#[derive(Default)]
pub(crate) struct Hurry {
    /// The count of steps at which the next leap is due.
    alarm: u64,
    /// The sum of the leaps since the last pause.
    distance: Duration,
    pauses: u32,
    /// The count of repeats at the last leap for a thread that spins.
    repeats: u64,
    /// Whether there has been a leap in this execution.
    pub(crate) has_leapt: bool,
}

impl Hurry {
    /// Starts counting afresh, since threads have all waited, or have just been given work.
    #[inline(always)]
    pub(crate) fn restart(&mut self, progress: &ThreadProgress) {
        *self = Self {
            alarm: progress.steps + ALLOWANCE,
            has_leapt: self.has_leapt,
            ..Self::default()
        };
    }

    #[inline(always)]
    pub(crate) fn is_due(&self, progress: &ThreadProgress) -> bool {
        progress.steps >= self.alarm
    }

    /// Lets the next leap wait, without making this one.
    pub(crate) fn put_off(&mut self, steps: u64) {
        self.alarm = self.alarm.max(steps + STEPS_BETWEEN_LEAPS);
    }

    /// Notes that a timed wait has begun or ended, and says whether leaps pause for that.
    pub(crate) fn pause(&mut self, steps: u64) -> bool {
        let pauses = self.has_leapt && self.pauses < PAUSES;
        if pauses {
            (self.alarm, self.distance) = (self.alarm.max(steps + PAUSE), Duration::ZERO);
            self.pauses += 1;
        }
        pauses
    }

    pub(crate) fn leap(&mut self, threads: &mut Threads, steps: u64) {
        let leap = (self.distance / GROWTH).clamp(LEAPS.0, LEAPS.1);
        (self.distance, self.has_leapt) = (self.distance + leap, true);
        self.put_off(steps);
        let due = threads.next_to_time_out().filter(|&next| threads.time_left(next) <= leap);
        match due.filter(|_| self.pause(steps)) {
            Some(next) => threads.time_out(next),
            None => threads.advance_to(threads.now() + leap),
        }
    }

    /// Says whether threads that only repeat themselves have done so for long enough to count as idle
    /// once more. If so, the caller leaps to the next deadline.
    pub(crate) fn leaps_for_spinning(&mut self, progress: &ThreadProgress) -> bool {
        let is_due = progress.counts.repeats.abs_diff(self.repeats) > ThreadProgress::LONG_CALL;
        if is_due {
            (self.repeats, self.has_leapt) = (progress.counts.repeats, true);
        }
        is_due
    }
}
