//! Where each stuck thread or task stands, and who holds the lock that it waits for.
//!
//! A lock is known by the first address that a call to take it touches. Unlocking may touch only another
//! word of it, so that counts for the nearest lock.

use super::entries::Trace;
use super::library::Purpose;
use crate::record::{Actor, CallOutcome, Problem, StepKind};
use std::collections::{BTreeMap, BTreeSet};

/// No lock that we know of has its words further apart.
const SIZE_OF_LOCK: u64 = 64;

pub(crate) struct Waits {
    pub(crate) stuck: BTreeMap<Actor, Standstill>,
    /// For the entry at which a lock is given back, the one at which it was taken.
    pub(crate) acquisitions: BTreeMap<usize, usize>,
    /// The calls that never got their lock, by their first entries.
    pub(crate) in_vain: BTreeSet<usize>,
}

/// These are entries.
pub(crate) struct Standstill {
    /// Where it waits or spins.
    pub(crate) entry: usize,
    /// Where those who hold its lock took that.
    pub(crate) holders: Vec<usize>,
    /// The wait of a writer that a reader has to let go first.
    pub(crate) behind: Option<usize>,
}

pub(super) fn find(trace: &Trace<'_>) -> Waits {
    let (record, mut last) = (trace.lookup.record, BTreeMap::new());
    let is_panic = matches!(record.problem, Problem::Panic { .. });
    let unfinished = [CallOutcome::Blocked, CallOutcome::Running];
    let calls = record.calls.iter().filter(|call| unfinished.contains(&call.outcome));
    let named = record.problem.threads().iter().filter(|_| !is_panic).map(|spot| spot.thread);
    let threads = calls.map(|call| call.thread).chain(named).map(Actor::Thread);
    let stuck =
        BTreeSet::from_iter(threads.chain(record.waiting_tasks.iter().filter_map(|it| it.actor())));
    let is_blocked = matches!(record.problem, Problem::Deadlock(_) | Problem::LostWakeUp(_));
    for (index, entry) in trace.entries.iter().enumerate() {
        let step = trace.focus(index);
        let has_returned = || trace.lookup.call_of(step).is_some_and(|it| it.has_returned());
        if stuck.contains(&step.actor()) && step.action != StepKind::Begin && !has_returned() {
            let may_wait = entry.waits
                || (step.task.is_some() && step.action.synchronises())
                || matches!(step.action, StepKind::Join { .. })
                || trace.library_call(step).is_some_and(|call| call.written.is_awaited);
            let key = (is_blocked && may_wait, trace.source(step).is_some(), index);
            last.entry(step.actor()).and_modify(|it| *it = key.max(*it)).or_insert(key);
        }
    }
    let waits = Vec::from_iter(last.values().map(|&(_, _, entry)| entry));
    let mut in_vain = BTreeSet::new();
    for entry in &trace.entries {
        _ = if entry.waits {
            in_vain.insert(entry.first_part)
        } else {
            in_vain.remove(&entry.first_part)
        };
    }
    let mut acquisitions = BTreeMap::new();
    let held = held_locks(trace, &waits, &mut acquisitions);
    let address = |entry: usize| trace.lock_of(entry).map(|at| trace.steps[at].address);
    let is_shared = |entry: usize| trace.purpose(entry) == Purpose::Acquire { is_shared: true };
    let exclusive = Purpose::Acquire { is_shared: false };
    let writers = waits.iter().filter(|&&it| trace.purpose(it) == exclusive);
    let writers = BTreeMap::from_iter(writers.map(|&it| (address(it), it)));
    let standstill = |entry: usize| {
        let lock =
            address(entry).filter(|_| matches!(trace.purpose(entry), Purpose::Acquire { .. }));
        let holders = lock.and_then(|lock| held.get(&lock)).cloned().unwrap_or_default();
        let is_queued =
            lock.is_some() && is_shared(entry) && holders.iter().all(|&it| is_shared(it));
        Standstill { entry, holders, behind: writers.get(&lock).copied().filter(|_| is_queued) }
    };
    let stuck = last.into_iter().map(|(actor, (_, _, entry))| (actor, standstill(entry)));
    Waits { stuck: stuck.collect(), acquisitions, in_vain }
}

/// By lock, the calls that took it and have not given it back. Those of the entries `waits` never ended.
fn held_locks(
    trace: &Trace<'_>,
    waits: &[usize],
    acquisitions: &mut BTreeMap<usize, usize>,
) -> BTreeMap<u64, Vec<usize>> {
    let mut held = BTreeMap::<u64, Vec<usize>>::new();
    let unfinished = BTreeSet::from_iter(waits.iter().map(|&it| trace.entries[it].first_part));
    // A call may write to a lock many times, but gives it back once.
    let mut released = BTreeSet::new();
    for (index, entry) in trace.entries.iter().enumerate() {
        let steps = &trace.steps[entry.steps.clone()];
        let mut writes = steps.iter().filter(|it| it.action.writes() && it.action.synchronises());
        let (actor, is_unfinished) = (steps[0].actor(), unfinished.contains(&entry.first_part));
        match trace.purpose(index) {
            Purpose::Acquire { .. } if entry.first_part == index => {
                let Some(lock) = trace.lock_of(index) else { continue };
                let tries = trace
                    .library_call(&steps[0])
                    .is_some_and(|it| it.written.name.starts_with("try_"));
                let has_failed = is_unfinished || (tries && writes.next().is_none());
                held.entry(trace.steps[lock].address)
                    .or_default()
                    .extend((!has_failed).then_some(index));
            }
            purpose @ (Purpose::Release | Purpose::Condition) => {
                for write in writes.filter(|_| purpose == Purpose::Release || is_unfinished) {
                    let reach = if purpose == Purpose::Release { SIZE_OF_LOCK } else { 0 };
                    let around =
                        write.address.saturating_sub(reach)..=write.address.saturating_add(reach);
                    let nearest =
                        held.range_mut(around).min_by_key(|it| it.0.abs_diff(write.address));
                    if let Some((&lock, holders)) = nearest
                        && !holders.is_empty()
                        && released.insert((entry.first_part, lock))
                    {
                        // A guard may have been sent to another thread.
                        let own = holders.iter().rposition(|&it| trace.focus(it).actor() == actor);
                        acquisitions
                            .entry(entry.first_part)
                            .or_insert(holders.remove(own.unwrap_or(0)));
                    }
                }
            }
            _ => {}
        }
    }
    held
}
