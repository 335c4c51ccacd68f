//! The system's clocks, as user code sees them.
//!
//! Virtual time is a reading of the monotonic clock, and the others keep their distance from that. A
//! test has one such time, which its runtimes hand on to each other, so it never goes back. Where
//! threads really run side by side, it goes on at the speed of real time.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::Duration;
use threadcheck_platform::{self as platform, SystemClock, TimeLimit};
use threadcheck_scheduler::Threads;

thread_local! {
    /// The time that the executions of the test on this thread have come to.
    static LATEST: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// How far each clock is ahead of the monotonic one.
static DISTANCES: LazyLock<[Duration; 3]> = LazyLock::new(|| {
    // Any delay between the two readings adds to the distance, and time would seem to go back by as much.
    const TRIES: usize = 4;
    let measure = |clock| {
        let monotonic = real_time();
        platform::read_clock(clock).saturating_sub(monotonic)
    };
    let least = |clock| (0..TRIES).map(|_| measure(clock)).min().unwrap_or_default();
    let [wall, since_boot] = [SystemClock::Wall, SystemClock::SinceBoot].map(least);
    [Duration::ZERO, wall, since_boot]
});

pub(crate) fn real_time() -> Duration {
    platform::read_clock(SystemClock::Monotonic)
}

/// Readings of the two clocks, in whole seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct ClockOrigin {
    pub monotonic: u64,
    pub wall: u64,
}

impl ClockOrigin {
    /// The next that are not in the past, since the program may have read the real clocks already.
    pub fn upcoming() -> Self {
        let next = |clock| platform::read_clock(clock).as_secs() + 1;
        Self { monotonic: next(SystemClock::Monotonic), wall: next(SystemClock::Wall) }
    }
}

pub(crate) struct VirtualClock {
    distances: [Duration; 3],
    /// The virtual time at which the execution began.
    began: Duration,
    has_been_read: bool,
    has_left_gap: bool,
    /// Whether a wait of this execution has had a deadline.
    pub(crate) has_deadlines: bool,
    /// How long threads have slept in the kernel since it was last read.
    pub(crate) owed: Duration,
    /// How far ahead of real time the threads of a parallel execution are.
    pub(crate) lead: Duration,
    /// Whether the test has ended, so that threads which outlive it go back to real time.
    pub(crate) is_over: bool,
}

impl VirtualClock {
    pub(crate) fn new() -> Self {
        Self {
            distances: *DISTANCES,
            began: Duration::ZERO,
            has_been_read: false,
            has_left_gap: false,
            has_deadlines: false,
            owed: Duration::ZERO,
            lead: Duration::ZERO,
            is_over: false,
        }
    }

    /// This and [`end_execution`](Self::end_execution) must be called on the test's thread.
    pub(crate) fn begin_execution(&mut self, threads: &mut Threads, is_parallel: bool) {
        threads.advance_to(LATEST.get());
        (self.began, self.has_been_read, self.has_left_gap) = (threads.now(), false, false);
        self.has_deadlines = false;
        self.lead = if is_parallel { self.lead_of(threads) } else { Duration::ZERO };
    }

    /// The seed gives the fraction of a second, since programs draw random numbers from it.
    pub(crate) fn start_at(&mut self, threads: &mut Threads, origin: ClockOrigin, seed: u64) {
        let wall = Duration::from_secs(origin.wall.saturating_sub(origin.monotonic));
        threads.advance_to(Duration::new(origin.monotonic, (seed % 1_000_000_000) as u32));
        self.distances = [Duration::ZERO, wall, Duration::ZERO];
        (self.began, self.has_been_read) = (threads.now(), true);
    }

    pub(crate) fn end_execution(&mut self, threads: &Threads, is_parallel: bool) {
        let now = if is_parallel { real_time() + self.lead } else { threads.now() };
        LATEST.set(now.max(LATEST.get()));
    }

    /// How far ahead of real time a thread must stay that stops being scheduled.
    pub(crate) fn lead_of(&self, threads: &Threads) -> Duration {
        if self.is_over { Duration::ZERO } else { threads.now().saturating_sub(real_time()) }
    }

    /// The time since the execution began.
    pub(crate) fn elapsed(&self, threads: &Threads) -> Duration {
        threads.now() - self.began
    }

    /// Gives the time. It is not behind real time when an execution first asks.
    pub(crate) fn start(&mut self, threads: &mut Threads) -> Duration {
        if !std::mem::replace(&mut self.has_been_read, true) {
            let lag = real_time().saturating_sub(threads.now());
            self.began += lag;
            threads.advance_to(threads.now() + lag);
        }
        threads.now()
    }

    /// Moves time on for a reading. It `keeps_up` with real time if a thread outside may be handed a deadline.
    pub(crate) fn tick(&mut self, threads: &mut Threads, keeps_up: bool) {
        const READING: Duration = Duration::from_nanos(100);
        // parking_lot hands a lock to a waiter if it has not for a millisecond. After a gap, the first
        // such timer of an execution has always expired, whatever the last one did.
        const GAP: Duration = Duration::from_millis(2);
        let mut now = self.start(threads);
        if keeps_up {
            now = now.max(real_time());
        }
        if !self.has_left_gap && !threads.blocked().is_empty() && threads.timed().is_empty() {
            (now, self.has_left_gap) = (now + GAP, true);
        }
        threads.advance_to(now + READING + std::mem::take(&mut self.owed));
    }

    pub(crate) fn read(&self, clock: SystemClock, now: Duration) -> Duration {
        self.distances[clock as usize] + now
    }

    /// The virtual time at which a wait ends, if ever.
    pub(crate) fn deadline(&mut self, limit: TimeLimit, now: Duration) -> Option<Duration> {
        /// A wait this long is how some code says "for ever".
        const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
        let deadline = match limit {
            TimeLimit::At(clock, time) => time.saturating_sub(self.distances[clock as usize]),
            TimeLimit::After(time) => now.saturating_add(time),
        };
        self.has_deadlines = true;
        (deadline < now + FOR_EVER).then_some(deadline)
    }
}
