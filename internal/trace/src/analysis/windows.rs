//! The stretches in which a thread or a task was held back while others ran.

use crate::record::{Actor, Problem, Record, Step, StepKind};
use std::collections::BTreeMap;
use std::ops::Range;

/// Only the last are explained. A schedule that has more has not been shrunk.
const MOST_WINDOWS: usize = 6;

#[derive(Clone)]
pub(super) struct Window {
    /// The steps that the others took meanwhile. The one after them, if any, is the held one's.
    pub(super) gap: Range<usize>,
    /// For a preemption, the two steps of its thread that the others had to come between. A task that was
    /// put off has none.
    pub(super) edges: Option<[usize; 2]>,
}

pub(super) fn find(record: &Record) -> Vec<Window> {
    let steps = &record.steps;
    // A thread that seems to spin gives way by itself, which may be all that a race needs.
    let may_give_way =
        !steps.iter().any(|step| step.preempted) && !matches!(record.problem, Problem::Livelock(_));
    /// Of one thread: its last step, the last that is no plain access, and the start of its next window.
    #[derive(Clone, Copy)]
    struct Past(usize, Option<usize>, Option<usize>);
    let (mut pasts, mut put_off) = (BTreeMap::<_, Past>::new(), BTreeMap::<Actor, usize>::new());
    let mut windows = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let past = pasts.entry(step.thread).or_insert(Past(at, None, None));
        let Past(last, last_synchronising, start) = *past;
        let was_at_work = steps[last].action.moves_data() || steps[last].action.is_access();
        let gave_way = may_give_way && was_at_work && steps[last].owner() == step.owner();
        if (step.preempted || gave_way) && last + 1 < at && step.action != StepKind::Begin {
            let before = last_synchronising.filter(|_| step.action.synchronises());
            windows.push((last + 1..at, Some(start.or(before).unwrap_or(last))));
            past.2 = None;
        }
        past.0 = at;
        past.1 = step.action.synchronises().then_some(at).or(past.1);
        past.2 = step.opens_window.then_some(at).or(past.2);
        match step.action {
            StepKind::Poll { is_put_off: true, .. } => {
                _ = put_off.entry(step.actor()).or_insert(at)
            }
            StepKind::Poll { .. } => {
                windows.extend(put_off.remove(&step.actor()).map(|since| (since..at, None)));
            }
            _ => {}
        }
    }
    windows.extend(put_off.into_values().map(|since| (since..steps.len(), None)));
    let complete = |(gap, before): (Range<usize>, Option<usize>)| {
        let edges = before.map(|before| [before, edge_after(steps, &gap)]);
        Window { gap, edges }
    };
    windows.drain(windows.len().saturating_sub(MOST_WINDOWS)..).map(complete).collect()
}

/// A preemption just after an atomic operation could not have come after the next.
fn edge_after(steps: &[Step], gap: &Range<usize>) -> usize {
    let mut own = (gap.end..steps.len()).filter(|&at| steps[at].thread == steps[gap.end].thread);
    let is_among_plain = !steps[gap.start - 1].action.synchronises();
    own.find(|&at| is_among_plain || steps[at].action.synchronises()).unwrap_or(gap.end)
}
