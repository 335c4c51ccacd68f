//! The window of a race: how early and how late a preemption may come, and the execution still fail.
//!
//! The step just before a window and the step just after it are the two that the other thread must come
//! between, so they are what a report has to show. Each preemption is moved to the end of its window, and
//! the start is marked in the schedule. A token thus gives the same report again.

use super::Shrinker;
use super::schedule::cost;
use crate::execution::FailureKind;
use crate::mistake::Mistake;
use crate::trial::Fault;
use threadcheck_runtime::{Pick, Place, ScheduleDecision};
use threadcheck_trace::Problem;

/// A report explains no more than these last ones.
const MOST_WINDOWS: usize = 4;
/// So many steps under a lock are passed over.
const LONGEST_SECTION: usize = 4;

pub(super) fn find(shrinker: &mut Shrinker<'_>) -> Result<(), Mistake> {
    let Fault { schedule: Some(schedule), kind, .. } = &mut shrinker.best.fault else {
        return Ok(());
    };
    schedule.decisions.retain(|it| !it.is_window_start());
    let preempts =
        |it: &&ScheduleDecision| matches!(it.pick, Pick::Preempt(next) if next != it.place.thread);
    let preemptions = schedule.decisions.iter().rev().filter(preempts);
    let preemptions = preemptions.filter(|_| *kind != FailureKind::Timeout).take(MOST_WINDOWS);
    let (preemptions, mut starts) = (Vec::from_iter(preemptions.copied()), Vec::new());
    for preemption in preemptions {
        shrinker.rerun(&shrinker.trial())?;
        let earliest = slide(shrinker, preemption, u32::checked_sub)?;
        let latest = slide(shrinker, preemption, u32::checked_add)?;
        let [start, end] = [&earliest, &latest].map(|it| it.as_ref().map(|it| it.0));
        let (start, end) = (start.unwrap_or(preemption.place), end.unwrap_or(preemption.place));
        starts.extend((start.steps < end.steps).then(|| ScheduleDecision::window_start(start)));
        if let Some((_, fault)) = latest {
            shrinker.best.fault = fault;
        }
    }
    shrinker.best.fault.schedule.get_or_insert_default().decisions.extend(starts);
    Ok(())
}

/// Moves a preemption as far as it goes in one direction, by doubling the distance and then bisecting.
fn slide(
    shrinker: &mut Shrinker<'_>,
    preemption: ScheduleDecision,
    shift: fn(u32, u32) -> Option<u32>,
) -> Result<Option<(Place, Fault)>, Mistake> {
    let (mut farthest, mut reached, mut too_far) = (None, 0u32, None);
    loop {
        let distance = too_far.map_or(reached.saturating_mul(2).max(1), |it| reached.midpoint(it));
        if distance == reached {
            return Ok(farthest);
        }
        let mut moved = None;
        for distance in (distance..too_far.unwrap_or(u32::MAX)).take(LONGEST_SECTION) {
            let Some(steps) = shift(preemption.place.steps, distance) else { break };
            moved = try_after(shrinker, preemption, steps)?.map(|it| (it, distance));
            // If the others only had to wait for a lock that the thread held, the window may go on beyond it.
            let [when_passing, when_failing] = shrinker.waits;
            if moved.is_some() || when_passing <= when_failing || shrinker.is_spent() {
                break;
            }
        }
        match moved {
            Some((moved, distance)) => (farthest, reached) = (Some(moved), distance),
            None => too_far = Some(distance),
        }
    }
}

/// Runs the best schedule with a preemption put after so many steps. If that fails, says where it came.
fn try_after(
    shrinker: &mut Shrinker<'_>,
    preemption: ScheduleDecision,
    steps: u32,
) -> Result<Option<(Place, Fault)>, Mistake> {
    let (mut trial, wanted) = (shrinker.trial(), Place { steps, ..preemption.place });
    let decisions = &mut trial.schedule.get_or_insert_default().decisions;
    let Some(index) = decisions.iter().position(|it| *it == preemption) else { return Ok(None) };
    decisions[index].place = wanted.or_later();
    let others = decisions.clone();
    let fault = shrinker.rerun(&trial)?.filter(|it| {
        cost(it) <= cost(&shrinker.best.fault) && panic_line(it) == panic_line(&shrinker.best.fault)
    });
    // What an execution leaves in statics, such as an epoch's garbage, shifts the steps of the next. So each
    // follows one that failed, as the recorded one will.
    if fault.is_none() && !shrinker.settings.fresh_process {
        shrinker.rerun(&shrinker.trial())?;
    }
    Ok(fault.and_then(|fault| {
        let mut decisions = fault.schedule.as_ref()?.decisions.iter();
        let moved = decisions.find(|it| {
            it.pick == preemption.pick && it.place.has_reached(wanted) && !others.contains(it)
        })?;
        Some((moved.place, fault))
    }))
}

/// The next window may be that of another failure.
fn panic_line(fault: &Fault) -> Option<&str> {
    let Problem::Panic { location, .. } = &fault.record.problem else { return None };
    Some(location)
}
