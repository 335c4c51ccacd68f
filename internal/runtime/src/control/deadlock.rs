//! The deadlock check: what the controller does when no thread gets anywhere.
//!
//! That every thread is blocked proves a deadlock only if nobody else can wake one. Help may still come
//! from a thread that the runtime does not manage: a server started before the test, or another test
//! that holds a static lock. So the check looks at the rest of the process, and waits in real time for
//! as long as such a thread is at work and the situation deserves.

use crate::context::ThreadContext;
use crate::futexes;
use crate::livelock::Exhaustion;
use crate::plan::Patience;
use crate::state::RunState;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use threadcheck_platform::{self as platform, Neighbours, ThreadActivity};
use threadcheck_scheduler::{Ending, Resource, ThreadId, ThreadSet};

const POLL: Duration = Duration::from_micros(200);
/// Before a failure is reported.
const THOROUGH: WaitForHelp =
    WaitForHelp { for_busy: Duration::from_secs(1), for_searches: Duration::from_millis(500) };
/// To find out whether there is a server at all.
const PROBE: Duration = Duration::from_millis(60);
const PROBES: u32 = 3;

/// How long to wait, by who else is at work.
#[derive(Clone, Copy)]
struct WaitForHelp {
    for_busy: Duration,
    for_searches: Duration,
}

impl WaitForHelp {
    fn from_a_server(limit: Duration) -> Self {
        Self { for_busy: limit, for_searches: Duration::ZERO }
    }

    fn before_failing(state: &RunState) -> Self {
        let most = state.plan.timeout / 2;
        let for_busy =
            if state.outside_help.is_expected() { most } else { THOROUGH.for_busy.min(most) };
        Self { for_busy, for_searches: THOROUGH.for_searches.min(most) }
    }

    fn goes_on(self, began: Instant) -> bool {
        match platform::neighbours() {
            Neighbours::Quiet => false,
            Neighbours::OtherSearches => began.elapsed() < self.for_searches,
            Neighbours::Busy => began.elapsed() < self.for_busy,
        }
    }

    /// Says whether a thread was woken.
    fn wait(self, me: &ThreadContext) -> bool {
        // The look at other threads is no snapshot, so one may slip through it.
        const QUIET_LOOKS: u32 = 2;
        let (began, mut quiet_looks) = (Instant::now(), 0);
        while quiet_looks < QUIET_LOOKS {
            if await_word(me, (began.elapsed() / 8).clamp(POLL, 10 * POLL)) {
                me.lock().note_outside_help();
                return true;
            }
            quiet_looks = if self.goes_on(began) { 0 } else { quiet_looks + 1 };
        }
        me.lock().wake_changed_words()
    }
}

fn futex_waiters(state: &RunState) -> ThreadSet {
    futexes::waiters(&state.scheduler.threads).map(|(thread, _)| thread).collect()
}

/// Waits in the kernel on behalf of one thread, then looks at the words of all.
fn await_word(me: &ThreadContext, pause: Duration) -> bool {
    let state = me.lock();
    let waiter = futexes::waiters(&state.scheduler.threads).next();
    let waiter = waiter.map(|it| (it, state.futexes.expected_by(it.0)));
    drop(state);
    let Some(((thread, address), value)) = waiter else {
        me.fiber.parker.park(Some(pause));
        return false;
    };
    let is_woken = platform::wait_on_word(address, value, Some(pause));
    let mut state = me.lock();
    if is_woken && futex_waiters(&state).contains(thread) {
        state.unblock(&ThreadSet::only(thread));
    }
    state.wake_changed_words() || is_woken
}

/// Passes the next deadline, because no thread can run. Says whether there was one.
fn skip_to_deadline(state: &mut RunState) -> bool {
    let threads = &mut state.scheduler.threads;
    threads.next_to_time_out().inspect(|&next| threads.time_out(next)).is_some()
}

/// No thread is enabled. Gives `None` once there is reason to look again.
pub(super) fn when_idle(me: &ThreadContext) -> Option<Ending> {
    let mut state = me.lock();
    if !state.scheduler.threads.enabled().is_empty() || state.wake_changed_words() {
        return None;
    }
    if !state.threads.uncontrolled.is_empty() {
        drop(state);
        return await_uncontrolled(me);
    }
    if state.threads.busy.is_empty() && !state.is_draining {
        return None;
    }
    if let Some(wait) = wait_for_help(&mut state) {
        drop(state);
        if wait.wait(me) {
            return None;
        }
        state = me.lock();
    }
    (!skip_to_deadline(&mut state)).then_some(Ending::Blocked)
}

fn wait_for_help(state: &mut RunState) -> Option<WaitForHelp> {
    if state.is_draining {
        return None;
    }
    let threads = &state.scheduler.threads;
    let limit = match threads.next_to_time_out() {
        Some(next) => threads.time_left(next).min(state.plan.timeout / 2),
        None if state.severity().is_verdict() => {
            return Some(WaitForHelp::before_failing(state));
        }
        None => THOROUGH.for_busy,
    };
    if state.outside_help.is_expected() {
        return Some(WaitForHelp::from_a_server(limit));
    }
    let probes = state.plan.patience != Patience::Hasty
        && state.outside_help.probes < PROBES
        && !futex_waiters(state).is_empty();
    state.outside_help.probes += u32::from(probes);
    probes.then(|| WaitForHelp::from_a_server(limit.min(PROBE)))
}

/// Watches uncontrolled threads in blocking calls, which may wait in some way that hooks cannot see.
#[derive(Default)]
struct UnseenWaits {
    /// The processor time of each when it was first looked at.
    first_seen: BTreeMap<ThreadId, Duration>,
    /// Since when all have slept or spun, and how many calls had ended by then.
    since: Option<(Duration, u64)>,
}

impl UnseenWaits {
    /// A thread that only waits for a processor is not blocked, however long that takes.
    fn all_seem_to_wait(&mut self, me: &ThreadContext, now: Duration) -> bool {
        const SPINNING: Duration = Duration::from_millis(5);
        let mut state = me.lock();
        let (threads, is_verdict) =
            (state.threads.uncontrolled.clone(), state.severity().is_verdict());
        let hosts = Vec::from_iter(threads.iter().map(|it| (it, state.carriers.host(it))));
        let calls_ended = state.scheduler.progress().calls_ended;
        drop(state);

        let mut limit = if is_verdict { THOROUGH.for_busy } else { Duration::from_millis(10) };
        let all_idle = hosts.into_iter().all(|(thread, host)| match host.activity() {
            Some(ThreadActivity { cpu_time, asleep }) => {
                let mut first = || *self.first_seen.entry(thread).or_insert(cpu_time);
                asleep || cpu_time.saturating_sub(first()) >= SPINNING
            }
            None => {
                limit = limit.max(Duration::from_millis(50));
                true
            }
        });
        let since =
            self.since.filter(|&(_, then)| then == calls_ended).unwrap_or((now, calls_ended));
        self.since = all_idle.then_some(since);
        let scheduler = &me.lock().scheduler;
        let is_unchanged = scheduler.progress().calls_ended == calls_ended
            && scheduler.threads.enabled().is_empty();
        all_idle && is_unchanged && now - since.0 >= limit
    }
}

/// Waits for threads that run without the turn, until one comes back or none is left.
fn await_uncontrolled(me: &ThreadContext) -> Option<Ending> {
    const TICK: Duration = Duration::from_millis(1);
    let (began, mut unseen_waits) = (Instant::now(), UnseenWaits::default());
    loop {
        me.fiber.parker.park(Some(TICK));
        let mut state = me.lock();
        let has_changed =
            state.threads.uncontrolled.is_empty() || !state.scheduler.threads.enabled().is_empty();
        if has_changed || state.heartbeat.has_timed_out || state.wake_changed_words() {
            return None;
        }
        let (waited, threads) = (began.elapsed(), &state.scheduler.threads);
        if let Some(next) = threads.next_to_time_out() {
            // An uncontrolled thread may be spinning on a lock whose holder sleeps.
            let limit =
                if threads.awaited_by(next) == Resource::Clock { TICK } else { THOROUGH.for_busy };
            if waited >= threads.time_left(next).min(limit) {
                skip_to_deadline(&mut state);
                return None;
            }
        } else if state.threads.all_may_wait() {
            drop(state);
            if unseen_waits.all_seem_to_wait(me, waited) {
                return Some(Ending::Blocked);
            }
        }
    }
}

/// Threads go round in circles. Gives `None` to let them go on for a little.
pub(super) fn when_exhausted(
    me: &ThreadContext,
    cause: Exhaustion,
    suspected_since: &mut Option<Instant>,
) -> Option<Ending> {
    let mut state = me.lock();
    let may_get_help = state.outside_help.is_expected()
        && state.plan.patience != Patience::Hasty
        && !state.is_draining;
    if may_get_help || state.severity().is_verdict() {
        let wait = WaitForHelp::before_failing(&state);
        drop(state);
        let is_first_look = suspected_since.is_none();
        let goes_on = wait.goes_on(*suspected_since.get_or_insert_with(Instant::now));
        me.fiber.parker.park(Some(POLL));
        state = me.lock();
        // Help may have come just now, so even a quiet process gets one more round.
        if goes_on || is_first_look {
            state.livelock.extend();
            return None;
        }
    }
    // Calls that wait for good are deadlocked, however lively a background thread's timer is.
    let is_deadlock =
        cause == Exhaustion::Timeouts && (&state.threads.busy - &futex_waiters(&state)).is_empty();
    let is_blocked = is_deadlock || state.threads.all_may_wait();
    Some(if is_blocked { Ending::Blocked } else { Ending::Livelock })
}
