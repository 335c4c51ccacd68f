//! Fewer calls, fewer threads, and fewer calls side by side.

use super::candidates::Candidates;
use crate::scenario::{Label, ScenarioCall, Section, rules};
use threadcheck_runtime::{Pick, Schedule, ThreadId};
use threadcheck_search::{Mistake, Trial, drop_pair, drop_runs};
use threadcheck_trace::RecordedCall;

/// Tries all calls one at a time, in case the failure needs no race at all.
pub(super) fn run_alone(shrinking: &mut Candidates<'_, '_>) -> Result<(), Mistake> {
    let moments: [fn(&RecordedCall) -> u64; 2] = [|it| it.end.unwrap_or(u64::MAX), |it| it.start];
    for moment in moments {
        let record = shrinking.shrinker.record();
        let observed = |call: &ScenarioCall| record.call(Label::of_call(call.id).number());
        let mut candidate = shrinking.best.clone();
        candidate.calls.sort_by_key(|call| observed(call).map(moment));
        candidate.calls.iter_mut().for_each(|call| call.section = Section::Prefix);
        shrinking.accept(candidate)?;
    }
    Ok(())
}

/// Returns whether anything changed, as do the passes below.
pub(super) fn shrink(shrinking: &mut Candidates<'_, '_>) -> Result<bool, Mistake> {
    let mut changed = false;
    while drop_runs(shrinking.best.calls.len(), &mut |it| accept_without(shrinking, it))?
        | move_out(shrinking)?
        | drop_threads(shrinking)?
        || drop_pair(shrinking.best.calls.len(), &mut |it| accept_without(shrinking, it))?
    {
        changed = true;
    }
    Ok(changed)
}

fn accept_without(
    shrinking: &mut Candidates<'_, '_>,
    is_dropped: &dyn Fn(usize) -> bool,
) -> Result<Option<usize>, Mistake> {
    if shrinking.shrinker.is_spent() {
        return Ok(None);
    }
    let (mut candidate, mut indices) = (shrinking.best.clone(), 0..);
    candidate.calls.retain(|_| !indices.next().is_some_and(is_dropped));
    rules::enforce(shrinking.test, &mut candidate);
    Ok(shrinking.accept(candidate)?.then_some(shrinking.best.calls.len()))
}

/// Moves each thread's first calls into the prefix, and its last into the postfix.
fn move_out(shrinking: &mut Candidates<'_, '_>) -> Result<bool, Mistake> {
    let mut changed = false;
    for thread in 0..shrinking.best.roles.len() {
        for section in [Section::Prefix, Section::Postfix] {
            loop {
                let mut candidate = shrinking.best.clone();
                let mut own = (candidate.calls.iter_mut())
                    .filter(|call| call.section == Section::Parallel && call.thread == thread);
                let end = if section == Section::Prefix { own.next() } else { own.next_back() };
                let Some(call) = end else { break };
                call.section = section;
                candidate.sort();
                if !shrinking.accept(candidate)? {
                    break;
                }
                changed = true;
            }
        }
    }
    Ok(changed)
}

/// Gives all calls of a thread to another one, or else drops them with it. A thread with no call still holds its handle.
fn drop_threads(shrinking: &mut Candidates<'_, '_>) -> Result<bool, Mistake> {
    let roles = shrinking.best.roles.clone();
    for (gone, &role) in roles.iter().enumerate().rev() {
        if roles.iter().filter(|&&other| other == role).count()
            <= shrinking.test.roles[role].threads.least
        {
            continue;
        }
        let heirs = (0..roles.len()).filter(|&heir| heir != gone);
        let without_calls = heirs.clone().take(1).map(|heir| (heir, false));
        for (heir, inherits) in heirs.map(|heir| (heir, true)).chain(without_calls) {
            let renumber = |thread: usize| {
                let thread = if thread == gone { heir } else { thread };
                thread - usize::from((gone + 1..roles.len()).contains(&thread))
            };
            let mut candidate = shrinking.best.clone();
            candidate.roles.remove(gone);
            candidate.calls.retain(|call| inherits || call.thread != gone);
            candidate.calls.iter_mut().for_each(|call| call.thread = renumber(call.thread));
            candidate.sort();
            let adjust = |trial: &mut Trial| {
                trial.schedule.iter_mut().for_each(|it| renumber_threads(it, renumber))
            };
            if shrinking.accept_under(candidate, adjust)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn renumber_threads(schedule: &mut Schedule, renumber: impl Fn(usize) -> usize) {
    for decision in &mut schedule.decisions {
        decision.place.thread = ThreadId::new(renumber(decision.place.thread.index()));
        if let Pick::Preempt(thread) | Pick::Continue(thread) = &mut decision.pick {
            *thread = ThreadId::new(renumber(thread.index()));
        }
    }
}
