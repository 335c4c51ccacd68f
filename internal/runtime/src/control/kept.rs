//! Spawned threads that outlive their execution.
//!
//! Such a thread may serve a static, as rayon's global pool does, so it is *kept*: it stands still
//! between executions, and is scheduled in each. But a test may also leave a thread behind every time,
//! and a thousand of those that tick would leave no time for anything else. So a thread that comes from
//! the same call stack as one kept earlier is a *leftover*. It runs when another thread wakes it, and
//! before a deadlock is reported, but its timers do not fire otherwise.

use crate::carrier::Departure;
use crate::context::Shared;
use crate::futexes;
use crate::state::RunState;
use threadcheck_scheduler::{ThreadId, ThreadSet};

/// Deals with the spawned threads that are left at the end of an execution. Those of one that failed
/// are all leftovers.
#[cold]
pub(super) fn keep_threads(shared: &Shared, state: &mut RunState, has_failed: bool) {
    if !has_failed {
        note_blocked(state);
    }
    let table = &state.threads;
    let origins = Vec::from_iter(
        (&table.kept - &table.leftovers).iter().filter_map(|it| table.entries[it].origin),
    );
    for thread in state.threads.uncontrolled.clone().iter() {
        shared.let_go(state, thread, Departure::Released);
    }
    for thread in state.threads.spawned.clone().iter() {
        let is_leftover = has_failed
            || state.threads.entries[thread].origin.is_some_and(|it| origins.contains(&it));
        match state.threads.keep(thread) {
            Some(id) => {
                renumber(state, thread, id);
                is_leftover.then(|| state.threads.leftovers.insert(id));
            }
            None => shared.let_go(
                state,
                thread,
                if is_leftover { Departure::Unwanted } else { Departure::Released },
            ),
        }
    }
    state.threads.leftovers.iter().for_each(|it| state.scheduler.threads.postpone(it));
    state.threads.kept.iter().for_each(|it| state.carriers.fiber(it).carry_over(it));
}

/// Nothing tells a thread that waits for more work from one that is deadlocked, unless all wait for locks.
fn note_blocked(RunState { threads, scheduler, futexes, participants, .. }: &mut RunState) {
    let waiters = ThreadSet::from_iter(futexes::waiters(&scheduler.threads).map(|it| it.0));
    let blocked = &(&threads.spawned & &waiters) - scheduler.threads.timed();
    let lockers = ThreadSet::from_iter(futexes.lockers(&scheduler.threads).map(|it| it.0));
    participants.has_left_blocked = !blocked.is_empty();
    participants.has_left_deadlock =
        blocked.has_several() && (&threads.spawned - &lockers).is_empty();
}

fn renumber(state: &mut RunState, from: ThreadId, to: ThreadId) {
    state.scheduler.renumber(from, to);
    state.carriers.renumber(from, to);
    state.handles.renumber(from, to);
    state.futexes.renumber(from, to);
    state.io_waits.renumber(from, to);
}

/// Lets the kept threads go on as ordinary ones.
#[cold]
pub(super) fn release_threads(shared: &Shared, state: &mut RunState) {
    state.objects.release_timers(state.scheduler.threads.now());
    for thread in state.threads.kept.clone().iter() {
        let is_leftover = state.threads.leftovers.contains(thread);
        shared.let_go(
            state,
            thread,
            if is_leftover { Departure::Unwanted } else { Departure::Released },
        );
    }
}

/// Whether somebody has given a kept thread work, although no execution runs.
pub(super) fn are_wanted(state: &RunState) -> bool {
    let threads = &state.scheduler.threads;
    !(&state.futexes.changed(threads) | &state.io_waits.ready(threads)).is_empty()
}

/// The kept threads that would run again by themselves, and so may be polling for work.
pub(super) fn pollers(state: &RunState) -> ThreadSet {
    let threads = &state.scheduler.threads;
    &(threads.enabled() | threads.timed()) & &state.threads.kept
}
