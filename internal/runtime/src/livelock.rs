//! Tells a livelock from a long call.
//!
//! No finite run can prove that a loop never ends, so these are stated limits. The scheduler makes
//! spinning threads take turns. Only if they then go on repeating themselves, with no thread writing a
//! new value and no call ending, are they taken to be stuck. Likewise, a timer that is all that keeps
//! firing cannot put off the verdict on the other threads for ever.

use crate::plan::Patience;
use std::time::Duration;
use threadcheck_scheduler::{Action, Event, Table, ThreadId, ThreadProgress};

/// Repeats that make a livelock. A loop that would end by itself after more is misjudged.
const REPEATS: u64 = 10_000_000;
/// Likewise, the ticks of the slowest timer, and the virtual time that they must span unless real time
/// runs short. An async runtime does not show that one of its tasks is in a long sleep.
const TIMEOUTS: u64 = 50_000;
const SPAN_OF_TIMEOUTS: Duration = Duration::from_secs(600);
/// What a call that may wait for good, or must not wait at all, gets of those.
const SHARE: u64 = 10;
const HASTY_TIMEOUTS: u64 = 300;
/// So many repeats apart, the memory that a spinning thread last wrote is looked at.
const REPEATS_BETWEEN_SAMPLES: u64 = ThreadProgress::LONG_CALL / 2;
/// The steps that spawned threads get to finish in, once the jobs are over.
const STEPS_TO_DRAIN: u64 = 16_384;

/// Why the controller should think about ending the phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exhaustion {
    Repeats,
    Timeouts,
}

/// How much it would mean if the threads were stuck.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Severity {
    /// Only spawned threads are left.
    Draining,
    /// The caller wants a quick answer, and confirms it with another execution.
    Hasty,
    /// Calls that may wait for good seem to be doing so, which needs confirming too.
    Unconfirmed,
    /// Calls that may wait for good are said to be doing so.
    Waiting,
    Livelock,
}

impl Severity {
    pub(crate) fn is_verdict(self) -> bool {
        matches!(self, Self::Waiting | Self::Livelock)
    }
}

/// The circumstances of a timeout.
pub(crate) struct Tick {
    pub(crate) now: Duration,
    /// Whether no other thread is in a far longer wait, whose end may change everything.
    pub(crate) is_slowest: bool,
    /// Whether the phase has used up half of its real time.
    pub(crate) is_late: bool,
    pub(crate) is_proved_stuck: bool,
}

/// All since a call last ended.
#[derive(Default)]
pub(crate) struct LivelockCheck {
    pub(crate) exhausted: Option<Exhaustion>,
    /// The thread that must finish its call while the others stand still.
    pub(crate) runs_alone: Option<ThreadId>,
    /// The ticks of the slowest timer since a call was last woken, and those of all timers.
    timeouts: u64,
    ticks: u64,
    first_tick: Duration,
    /// What `timeouts` was when a call itself last went round a loop.
    stirred_at: u64,
    /// The plain writes that have been looked at, by address and value, and `repeats` at the last.
    writes: Table<(usize, u64), ()>,
    sampled_at: u64,
    /// How often exhausted threads were let go on.
    extensions: u64,
}

impl LivelockCheck {
    #[inline(always)]
    pub(crate) fn observe(&mut self, event: &Event) {
        if let Action::StartPhase { .. } | Action::Return | Action::Exit = event.action {
            *self = Self::default();
        }
    }

    pub(crate) fn check_repeats(&mut self, progress: &ThreadProgress, severity: Severity) {
        let extension = self.extensions * ThreadProgress::LONG_CALL;
        let is_past = |most| progress.counts.fruitless_repeats > most + extension;
        let is_exhausted = match severity {
            Severity::Draining => progress.counts.steps > STEPS_TO_DRAIN,
            Severity::Hasty => progress.counts.repeats > progress.unusual_repeats(),
            Severity::Unconfirmed => is_past(progress.unusual_repeats()),
            Severity::Waiting => is_past(REPEATS / SHARE),
            Severity::Livelock => is_past(REPEATS),
        };
        if is_exhausted {
            self.exhausted = Some(Exhaustion::Repeats);
        }
    }

    /// Whether the last plain write of a thread that repeats itself shows that it gets somewhere, as
    /// under a lock. Only a few are looked at.
    pub(crate) fn is_new_write(&mut self, progress: &ThreadProgress, address: usize) -> bool {
        let counts = &progress.counts;
        if address == 0
            || counts.fruitless_repeats.min(counts.repeats.abs_diff(self.sampled_at))
                < REPEATS_BETWEEN_SAMPLES
        {
            return false;
        }
        self.sampled_at = counts.repeats;
        let value = threadcheck_platform::peek(address & !7, size_of::<u64>());
        value.is_some_and(|value| self.writes.insert((address, value), ()).is_none())
    }

    /// A call has been woken by another thread, so the ticks so far have led somewhere.
    pub(crate) fn forget_timeouts(&mut self) {
        (self.timeouts, self.ticks, self.stirred_at) = (0, 0, 0);
    }

    /// A call itself has woken from a sleep or a timeout.
    pub(crate) fn note_stirring(&mut self) {
        self.stirred_at = self.timeouts;
    }

    /// Whether timers in the background have lately been all that happened.
    pub(crate) fn is_only_ticking(&self) -> bool {
        2 * self.stirred_at < self.timeouts
    }

    /// Whether a phase that ran out of time was mostly waiting for timers that kept coming round.
    pub(crate) fn was_ticking(&self) -> bool {
        self.timeouts >= 2 && self.ticks > TIMEOUTS / SHARE
    }

    /// Counts a timeout while no thread could run.
    pub(crate) fn count_timeout(&mut self, severity: Severity, tick: Tick) {
        if self.ticks == 0 {
            self.first_tick = tick.now;
        }
        self.ticks += 1;
        self.timeouts += u64::from(tick.is_slowest || severity == Severity::Draining);
        let most = match severity {
            Severity::Draining | Severity::Hasty | Severity::Unconfirmed => HASTY_TIMEOUTS,
            Severity::Waiting => TIMEOUTS / SHARE,
            Severity::Livelock if tick.is_proved_stuck => HASTY_TIMEOUTS,
            Severity::Livelock
                if tick.is_late || tick.now - self.first_tick >= SPAN_OF_TIMEOUTS =>
            {
                TIMEOUTS
            }
            Severity::Livelock => return,
        };
        if self.timeouts > most + self.extensions {
            self.exhausted = Some(Exhaustion::Timeouts);
        }
    }

    /// Lets exhausted threads go on for a little.
    pub(crate) fn extend(&mut self) {
        (self.exhausted, self.extensions) = (None, self.extensions + 1);
    }
}

/// Whether the thread that runs alone cannot finish its call.
pub(crate) fn is_obstructed(progress: &ThreadProgress, patience: Patience) -> bool {
    let most =
        if patience == Patience::Hasty { progress.unusual_repeats() } else { REPEATS / SHARE };
    progress.counts.fruitless_repeats > most
}

/// Whether a phase that ran out of time was mostly spinning.
pub(crate) fn was_spinning(progress: &ThreadProgress) -> bool {
    progress.counts.fruitless_repeats > REPEATS / SHARE
}
