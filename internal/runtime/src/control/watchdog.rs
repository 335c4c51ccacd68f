//! Watches for what hooks cannot see: a thread that keeps the turn and reaches no point.
//!
//! It may spin in uninstrumented code, or wait for input. The watchdog then lets it run on
//! *uncontrolled*, and gives the turn to the controller, so that the others go on. It also times each phase,
//! and lets kept threads go if they are needed while none runs.

use super::kept;
use super::last_resort::Pulse;
use crate::carrier::spawn_thread;
use crate::context::Shared;
use crate::state::RunState;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};
use threadcheck_platform::{self as platform, ThreadActivity};
use threadcheck_scheduler::{Action, ThreadId};

/// How soon a silent thread counts as stalled.
#[derive(Clone, Copy)]
struct StallLimits {
    tick: Duration,
    /// Processor time, so that a busy machine does not change the schedule.
    spinning: Duration,
    /// Real time, where nothing better is known.
    unknown: Duration,
}

const USUAL: StallLimits = StallLimits {
    tick: Duration::from_millis(4),
    spinning: Duration::from_millis(30),
    unknown: Duration::from_millis(100),
};
/// For code that has stalled lately, and will again.
const SHORT: StallLimits = StallLimits {
    tick: Duration::from_micros(150),
    spinning: Duration::from_micros(200),
    unknown: Duration::from_micros(500),
};
const SHORT_FOR: Duration = Duration::from_millis(500);
/// After this, the lock on backtraces is probably held by a thread that was preempted.
const LONGEST_CAPTURE: Duration = Duration::from_secs(3);
/// A longer gap between ticks means that the whole process stood still, in a debugger perhaps.
const LONGEST_TICK: Duration = Duration::from_millis(100);
/// So long may kept threads stand still between two phases, if they may be polling for work.
const LONGEST_REST: Duration = Duration::from_secs(3);

/// How long a phase may still take once the user has asked the process to stop.
const TIMEOUT_WHEN_INTERRUPTED: Duration = Duration::from_millis(300);

pub(super) static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
pub(super) static IS_WORKER: AtomicBool = AtomicBool::new(false);

/// Starts its thread, which ends when the result is dropped.
pub(super) fn start(shared: Arc<Shared>) -> Sender<()> {
    let (sender, stop) = channel();
    let pulse = if IS_WORKER.load(Ordering::Relaxed) { Pulse::default() } else { Pulse::watched() };
    let (started, has_started) = channel::<()>();
    spawn_thread(platform::WATCHDOG_NAME, move || {
        drop(started);
        watch(&shared, &stop, &pulse);
    });
    // A thread maps a signal stack as it starts, which would otherwise move later stacks about by chance.
    _ = has_started.recv();
    sender
}

/// A stretch in which the scheduler has heard nothing.
#[derive(Default)]
struct Silence {
    beats: u64,
    length: Duration,
    first: Option<ThreadActivity>,
    ticks_asleep: u32,
}

impl Silence {
    fn is_stall(&mut self, activity: Option<ThreadActivity>, limits: StallLimits) -> bool {
        let Some(activity) = activity else { return self.length >= limits.unknown };
        let first = *self.first.get_or_insert(activity);
        self.ticks_asleep = if activity.asleep { self.ticks_asleep + 1 } else { 0 };
        self.ticks_asleep >= 3
            || activity.cpu_time.saturating_sub(first.cpu_time) >= limits.spinning
    }
}

fn watch(shared: &Shared, stop: &Receiver<()>, pulse: &Pulse) {
    let (mut phase, mut phase_age, mut rest) = (0, Duration::ZERO, Duration::ZERO);
    let mut silence = Silence::default();
    let mut last_tick = Instant::now();
    let mut short_until = last_tick;
    loop {
        let limits = if last_tick < short_until { SHORT } else { USUAL };
        let Err(RecvTimeoutError::Timeout) = stop.recv_timeout(limits.tick) else { return };
        // If the lock stays taken, its holder has lost the processor, and spinning will not help.
        let Some(mut state) = shared.state.try_lock() else { continue };
        let now = Instant::now();
        let passed = (now - std::mem::replace(&mut last_tick, now)).min(LONGEST_TICK);
        let last_phase = std::mem::replace(&mut phase, state.heartbeat.phases);
        let goes_on = last_phase == phase && state.heartbeat.is_in_phase;
        phase_age = if goes_on { phase_age + passed } else { Duration::ZERO };
        let is_resting = last_phase == phase && !state.heartbeat.is_in_phase;
        rest = if is_resting { rest + passed } else { Duration::ZERO };
        if is_resting && !state.threads.kept.is_empty() {
            let may_be_polling = rest > LONGEST_REST && !kept::pollers(&state).is_empty();
            if may_be_polling || (rest > LONGEST_TICK && kept::are_wanted(&state)) {
                kept::release_threads(shared, &mut state);
            }
        }
        state.heartbeat.is_late = phase_age > state.plan.timeout / 2;
        state.heartbeat.has_timed_out |= phase_age > state.plan.timeout
            || (phase_age > TIMEOUT_WHEN_INTERRUPTED && IS_INTERRUPTED.load(Ordering::Relaxed));
        if rest > LONGEST_REST {
            // If the controller is stuck in the allocator, the pulse must stop too.
            drop(std::hint::black_box(Box::new(0)));
        }
        if !(state.heartbeat.has_timed_out && state.heartbeat.is_in_phase) {
            pulse.beat();
        }
        if state.threads.running == ThreadId::CONTROLLER {
            continue;
        }
        if state.heartbeat.has_timed_out {
            take_turn_away(&mut state);
            continue;
        }
        if silence.beats != state.heartbeat.beats || state.heartbeat.is_in_own_system_call {
            silence = Silence { beats: state.heartbeat.beats, ..Silence::default() };
            continue;
        }
        silence.length += passed;
        if shared.stacks.is_capturing() && silence.length < LONGEST_CAPTURE {
            continue;
        }
        let running = state.threads.running;
        let (host, is_wanted) = (state.carriers.host(running), is_turn_wanted(&state));
        drop(state);
        let is_stall = silence.is_stall(host.activity(), limits) && is_wanted;
        if !is_stall && silence.ticks_asleep == 0 {
            continue;
        }
        let mut state = shared.state.lock();
        if state.heartbeat.beats != silence.beats || state.threads.running == ThreadId::CONTROLLER {
            continue;
        }
        // A wait that stays real must take its time. It began before it was seen, and ends after.
        state.clock.owed += match silence.ticks_asleep {
            0 => Duration::ZERO,
            1 => passed + 2 * limits.tick,
            _ => passed,
        };
        if is_stall {
            take_turn_away(&mut state);
            (short_until, silence) = (now + SHORT_FOR, Silence::default());
        }
    }
}

fn is_turn_wanted(state: &RunState) -> bool {
    let threads = &state.scheduler.threads;
    let others = (threads.enabled() | threads.blocked()).without(state.threads.running);
    !others.is_empty() || state.threads.all_may_wait()
}

fn take_turn_away(state: &mut RunState) {
    let stalled = std::mem::replace(&mut state.threads.running, ThreadId::CONTROLLER);
    state.scheduler.threads.remove(stalled);
    state.threads.uncontrolled.insert(stalled);
    state.participants.has_stalled = true;
    state.announce(stalled, Action::Stall);
    // On its own OS thread, since a new carrier might need a lock that a stopped thread holds.
    state.carriers.recall(ThreadId::CONTROLLER);
}
