//! Pausing a thread of a parallel execution at a random instruction.
//!
//! Two threads rarely meet in a window of a few instructions, and on a busy machine never. So some
//! calls run under the processor's trap flag, for a random number of instructions, and then stand
//! still until another thread has ended a call. The kernel could have paused them there too.

use super::visit::{self, Visit};
use crate::context::ThreadContext;
use crate::state::RunState;
use rand::RngExt;
use std::sync::atomic::Ordering;
use std::time::Duration;
use threadcheck_platform::{self as platform, Parker, StepHooks};

/// Each traced instruction costs a signal, so a pause never comes later in a call than this.
const MOST_INSTRUCTIONS: u32 = 600;
/// An instruction takes microseconds to trace, so the plan's allowance grows only slowly.
const ALLOWANCE_PER_EXECUTION: u64 = 12;
const POLL: Duration = Duration::from_micros(30);
/// The others may be spinning on a lock that the paused thread holds.
const MOST_POLLS: u32 = 24;

/// Decides whether the call that is about to begin will pause, and when.
pub(super) fn plan(me: &ThreadContext, state: &mut RunState) {
    let has_company = state.threads.uncontrolled.has_several();
    let allowance =
        state.plan.tracing_allowance + ALLOWANCE_PER_EXECUTION * state.outside_help.executions;
    let can_afford = me.shared.traced.load(Ordering::Relaxed) < allowance;
    let pauses = has_company && can_afford && state.rng.random_ratio(1, 3) && platform::can_step();
    let known = me.shared.call_length.load(Ordering::Relaxed);
    // Overshooting now and then is how the length is learnt.
    let range = if known == 0 { MOST_INSTRUCTIONS } else { known + known / 4 + 8 };
    let instructions =
        if pauses { state.rng.random_range(1..=range.min(MOST_INSTRUCTIONS)) } else { 0 };
    me.own.pause_after.set(instructions);
    me.own.traced.set(0);
}

impl StepHooks for Visit {
    fn on_step(is_at_system_call: bool) -> Option<bool> {
        // A system call might block the signal, or pass the flag on to a new thread.
        let leaves = visit::active().is_none() || is_at_system_call;
        let visit = Visit::from_anywhere()?;
        let me = visit.me();
        let traced = me.own.traced.get() + 1;
        me.own.traced.set(traced);
        if !leaves && traced < me.own.pause_after.get() {
            return Some(true);
        }
        me.own.pause_after.set(0);
        me.shared.traced.fetch_add(traced.into(), Ordering::Relaxed);
        if leaves {
            let length = &me.shared.call_length;
            length.store(traced.max(length.load(Ordering::Relaxed) * 7 / 8), Ordering::Relaxed);
        } else {
            pause(me);
        }
        Some(false)
    }
}

fn pause(me: &ThreadContext) {
    let mut state = me.lock();
    let calls_ended = state.scheduler.progress().calls_ended;
    state.threads.paused.insert(me.id());
    for _ in 0..MOST_POLLS {
        let others_can_run = !(&state.threads.uncontrolled - &state.threads.paused).is_empty();
        if !others_can_run || state.scheduler.progress().calls_ended > calls_ended + 1 {
            break;
        }
        drop(state);
        Parker::default().park(Some(POLL));
        state = me.lock();
    }
    state.threads.paused.remove(me.id());
}
