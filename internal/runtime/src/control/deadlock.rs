//! The deadlock check: what the controller does when no thread gets anywhere.
//!
//! That every thread is blocked proves a deadlock only if nobody else can wake one. Help may still come
//! from a thread that the runtime does not manage: a server started before the test, or another test
//! that holds a static lock. So the check looks at the rest of the process, and waits in real time for
//! as long as such a thread is at work and the situation deserves. It also waits for a child process
//! or a peer outside, and for data that the kernel has yet to deliver. The clock goes by real time
//! meanwhile, so that a timeout around any of those does not fire early.

use crate::context::{ThreadContext, Turn};
use crate::livelock::Exhaustion;
use crate::plan::{Patience, Timeouts};
use crate::state::RunState;
use crate::{futexes, io_waits};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use threadcheck_platform::{self as platform, Neighbours, ThreadActivity};
use threadcheck_scheduler::{Ending, Resource, ThreadId, ThreadSet};

const POLL: Duration = Duration::from_micros(200);
/// Before a failure is reported. The kernel's own timers for TCP take up to 200 ms.
const THOROUGH: WaitForHelp = WaitForHelp {
    for_busy: Duration::from_secs(1),
    for_searches: Duration::from_millis(500),
    for_peers: Duration::ZERO,
    for_kernel: Duration::from_millis(250),
};
/// To find out whether there is a server at all.
const PROBE: Duration = Duration::from_millis(60);
const PROBES: u32 = 3;

/// How long to wait, by who else is at work.
#[derive(Clone, Copy, Default, PartialEq)]
struct WaitForHelp {
    for_busy: Duration,
    for_searches: Duration,
    for_peers: Duration,
    /// Whoever is or is not.
    for_kernel: Duration,
}

impl WaitForHelp {
    fn before_failing(state: &RunState) -> Self {
        let most = state.plan.timeout / 2;
        let for_busy = if state.futexes.is_static_awaited(&state.scheduler.threads) {
            // Another test may hold that for as long as it likes.
            state.plan.timeout / 10 * 9
        } else if state.outside_help.is_expected() {
            most
        } else {
            THOROUGH.for_busy.min(most)
        };
        Self { for_busy, for_searches: THOROUGH.for_searches.min(most), ..Self::default() }
    }

    /// Who may still help after so long, if anybody.
    fn helper(self, me: &ThreadContext, waited: Duration) -> Option<Helper> {
        if me.lock().heartbeat.has_timed_out {
            return None;
        } else if waited < self.for_peers && may_get_input(&mut me.lock()) {
            return Some(Helper::Peer);
        }
        let limit = match (waited < self.for_busy.max(self.for_searches)).then(platform::neighbours)
        {
            None | Some(Neighbours::Quiet) => Duration::ZERO,
            Some(Neighbours::OtherSearches) => self.for_searches,
            Some(Neighbours::Busy) => self.for_busy,
        };
        (waited < limit.max(self.for_kernel)).then_some(Helper::Thread)
    }

    /// Says whether a thread was woken.
    fn wait(self, me: &ThreadContext) -> bool {
        // The look at other threads is no snapshot, so one may slip through it.
        const QUIET_LOOKS: u32 = 2;
        let (began, mut quiet_looks) = (Instant::now(), 0);
        let mut helper = self.helper(me, Duration::ZERO).filter(|&it| it == Helper::Peer);
        while quiet_looks < QUIET_LOOKS {
            if await_event(me, (began.elapsed() / 8).clamp(POLL, 10 * POLL)) {
                let mut state = me.lock();
                if helper != Some(Helper::Peer) {
                    state.note_outside_help();
                }
                pass_real_time(&mut state, began.elapsed());
                return true;
            }
            helper = self.helper(me, began.elapsed());
            quiet_looks = if helper.is_some() { 0 } else { quiet_looks + 1 };
        }
        me.lock().wake_unawares()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Helper {
    /// A process, a peer or the kernel.
    Peer,
    /// A thread of this process.
    Thread,
}

fn may_get_input(state: &mut RunState) -> bool {
    state.objects.has_live_peer() || state.objects.is_data_in_flight()
}

/// Moves the clock on for a real wait, but not past the next deadline.
fn pass_real_time(state: &mut RunState, waited: Duration) {
    let threads = &mut state.scheduler.threads;
    let most = threads.next_to_time_out().map_or(waited, |next| threads.time_left(next));
    threads.advance_to(threads.now() + waited.min(most));
    state.hurry.restart(state.scheduler.progress());
}

fn futex_waiters(state: &RunState) -> ThreadSet {
    futexes::waiters(&state.scheduler.threads).map(|(thread, _)| thread).collect()
}

/// Waits in the kernel for the descriptors, or on behalf of one thread for its word. Then looks at all.
fn await_event(me: &ThreadContext, pause: Duration) -> bool {
    let state = me.lock();
    let threads = &state.scheduler.threads;
    let watch = (!io_waits::waiters(threads).is_empty()).then(|| state.io_waits.watch(threads));
    let waiter = futexes::waiters(threads).next().filter(|_| watch.is_none());
    let waiter = waiter.and_then(|it| Some((it.0, state.futexes.look_at(it.0)?)));
    drop(state);
    let Some((thread, (word, value))) = waiter else {
        watch.map_or_else(|| me.fiber.parker.park(Some(pause)), |mut it| it.wait(pause));
        return me.lock().wake_unawares();
    };
    let is_woken = platform::wait_on_word(word, value, Some(pause));
    let mut state = me.lock();
    if is_woken && futex_waiters(&state).contains(thread) {
        state.unblock(&ThreadSet::only(thread));
    }
    state.wake_unawares() || is_woken
}

/// Passes the next deadline, because no thread can run. Says whether there was one.
fn skip_to_deadline(state: &mut RunState) -> bool {
    state.hurry.restart(state.scheduler.progress());
    let threads = &mut state.scheduler.threads;
    threads.next_to_time_out().inspect(|&next| threads.time_out(next)).is_some()
}

/// No thread is enabled. Gives `None` once there is reason to look again. `waited_in_vain` is the real
/// time that this phase has spent on help that did not come.
pub(super) fn when_idle(me: &ThreadContext, waited_in_vain: &mut Duration) -> Option<Ending> {
    let mut state = me.lock();
    // This has the kernel deliver what it holds back.
    state.objects.is_data_in_flight();
    if !state.scheduler.threads.enabled().is_empty() || state.wake_unawares() {
        return None;
    }
    if !state.threads.uncontrolled.is_empty() {
        drop(state);
        return await_uncontrolled(me);
    }
    if state.threads.busy.is_empty() && !state.is_draining {
        return None;
    }
    let is_last_resort =
        state.scheduler.threads.timed().is_empty() && state.severity().is_verdict();
    if is_last_resort {
        state.scheduler.threads.end_postponement();
    }
    let wait = wait_for_help(&mut state, *waited_in_vain);
    if wait != WaitForHelp::default() {
        drop(state);
        let began = Instant::now();
        if wait.wait(me) {
            return None;
        }
        *waited_in_vain += began.elapsed();
        state = me.lock();
    }
    (!state.heartbeat.has_timed_out && !skip_to_deadline(&mut state)).then_some(Ending::Blocked)
}

fn wait_for_help(state: &mut RunState, waited_in_vain: Duration) -> WaitForHelp {
    if state.is_draining {
        return WaitForHelp::default();
    }
    let has_peer = may_get_input(state);
    let threads = &state.scheduler.threads;
    let awaits_input = !io_waits::waiters(threads).is_empty();
    let (limit, for_peers) = match threads.next_to_time_out() {
        Some(next) => {
            // Many deadlines must no more make the execution time out than one may.
            let most = (state.plan.timeout / 2).saturating_sub(waited_in_vain);
            let limit = threads.time_left(next).min(most);
            (limit, if has_peer { limit } else { Duration::ZERO })
        }
        None if state.severity().is_verdict() && awaits_input => {
            let for_kernel = THOROUGH.for_kernel.min(state.plan.timeout / 2);
            return WaitForHelp {
                for_peers: Duration::MAX,
                for_kernel,
                ..WaitForHelp::before_failing(state)
            };
        }
        None if state.severity().is_verdict() => return WaitForHelp::before_failing(state),
        None => (
            THOROUGH.for_busy,
            if has_peer && awaits_input { THOROUGH.for_busy } else { Duration::ZERO },
        ),
    };
    let wait = WaitForHelp { for_peers, ..WaitForHelp::default() };
    if state.plan.timeouts == Timeouts::WhenIdle && state.futexes.is_static_lock_awaited(threads) {
        let limit = limit.min(THOROUGH.for_busy);
        return WaitForHelp { for_busy: limit, for_searches: limit, ..wait };
    }
    if state.outside_help.is_expected() {
        return WaitForHelp { for_busy: limit, ..wait };
    }
    let probes = state.plan.patience != Patience::Hasty
        && state.outside_help.probes < PROBES
        && (awaits_input || !futex_waiters(state).is_empty());
    state.outside_help.probes += u32::from(probes);
    WaitForHelp { for_busy: if probes { limit.min(PROBE) } else { Duration::ZERO }, ..wait }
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
        if has_changed || state.heartbeat.has_timed_out || state.wake_unawares() {
            pass_real_time(&mut state, began.elapsed());
            return None;
        }
        let (waited, threads) = (began.elapsed(), &state.scheduler.threads);
        if let Some(next) = threads.next_to_time_out() {
            // An uncontrolled thread may be spinning on a lock whose holder sleeps.
            let limit = match state.plan.timeouts {
                Timeouts::WhenIdle => state.plan.timeout / 2,
                Timeouts::Anytime if threads.awaited_by(next) == Resource::Clock => TICK,
                Timeouts::Anytime => THOROUGH.for_busy,
            };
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

/// Has each thread of a deadlock record its wait, if the plan wants that and no steps are recorded.
pub(super) fn locate_waits(mut turn: Turn<'_>) -> Turn<'_> {
    let state = &turn.state;
    let is_wanted = state.plan.locates_waits && !state.plan.record && state.severity().is_verdict();
    if !is_wanted || state.is_parallel || state.heartbeat.has_timed_out {
        return turn;
    }
    let threads = &state.scheduler.threads;
    for thread in (&(threads.blocked() - threads.timed()) - &state.threads.kept).iter() {
        turn.state.threads.asked = Some(thread);
        turn = turn.pass(thread).expect("the controller stays");
    }
    turn.state.threads.asked = None;
    turn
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
        let wait = WaitForHelp { for_peers: Duration::MAX, ..WaitForHelp::before_failing(&state) };
        drop(state);
        let is_first_look = suspected_since.is_none();
        let goes_on =
            wait.helper(me, suspected_since.get_or_insert_with(Instant::now).elapsed()).is_some();
        me.fiber.parker.park(Some(POLL));
        state = me.lock();
        // Help may have come just now, so even a quiet process gets one more round.
        if goes_on || is_first_look {
            state.livelock.extend();
            return None;
        }
    }
    Some(ending_when_exhausted(&state, cause))
}

pub(super) fn ending_when_exhausted(state: &RunState, cause: Exhaustion) -> Ending {
    // Calls that wait for good are deadlocked, however lively a timer in the background is.
    let is_deadlock = cause == Exhaustion::Timeouts && state.livelock.is_only_ticking();
    let is_blocked = is_deadlock || state.threads.all_may_wait();
    if is_blocked { Ending::Blocked } else { Ending::Livelock }
}
