//! What the monitors of queues and stacks share: distinct values, each with its push and its pop.

use crate::history::CallView;
use crate::intern::Interner;
use crate::model::{Monitored, NoOrder};
use crate::operations::{Reply, SequenceOp, is_done};
use std::hash::Hash;

/// The end of a call that has none.
pub(super) const NEVER: usize = usize::MAX;

/// A call, timed by the places of its start and end among all events. No two share a place.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) call: usize,
    pub(super) start: usize,
    pub(super) end: usize,
}

/// The calls that concern one value.
#[derive(Clone, Copy)]
pub(super) struct ValueCalls {
    pub(super) push: Interval,
    pub(super) pop: Option<Interval>,
}

/// A history of a queue or a stack, sorted by what each call did.
#[derive(Default)]
pub(crate) struct SortedCalls {
    /// In order of the push's end. A push that has no end is here only if it has a pop.
    pub(super) values: Vec<ValueCalls>,
    /// Pops that returned and found nothing.
    pub(super) empties: Vec<Interval>,
    /// Pops with unknown outcomes, in order of start.
    pub(super) unknown_pops: Vec<Interval>,
    pub(super) events: usize,
}

/// An order, and the pushes of the values that it leaves, oldest first.
pub(super) type Solution = Monitored<Vec<usize>>;

pub(crate) fn sequence<V: Clone + Eq + Hash>(
    calls: &[CallView<'_, SequenceOp<V>, Reply<V>>],
    solve: impl FnOnce(&SortedCalls) -> Solution,
) -> Monitored<Vec<V>> {
    let value = |call: usize| match calls[call].input {
        SequenceOp::Push(value) => Some(value.clone()),
        SequenceOp::Pop => None,
    };
    let (order, left) = solve(&pair(calls)?)?;
    Ok((order, left.into_iter().filter_map(value).collect()))
}

fn pair<V: Eq + Hash>(
    calls: &[CallView<'_, SequenceOp<V>, Reply<V>>],
) -> Result<SortedCalls, NoOrder> {
    let (intervals, events) = intervals(calls);
    let mut sorted = SortedCalls { events, ..SortedCalls::default() };
    let mut places = Interner::new();
    for (call, &push) in calls.iter().zip(&intervals) {
        if let SequenceOp::Push(value) = call.input {
            if !is_done(call.output) || places.intern(value) as usize != sorted.values.len() {
                return Err(NoOrder::Unsure);
            }
            sorted.values.push(ValueCalls { push, pop: None });
        }
    }
    for (call, &pop) in calls.iter().zip(&intervals) {
        let own = match (call.input, call.output) {
            (SequenceOp::Push(_), _) => continue,
            (_, None) => {
                sorted.unknown_pops.push(pop);
                continue;
            }
            (_, Some(Reply::Empty)) => {
                sorted.empties.extend((pop.end != NEVER).then_some(pop));
                continue;
            }
            (_, Some(Reply::Value(value))) => sorted.values.get_mut(places.intern(value) as usize),
            _ => None,
        };
        // One pop gets the value: the one that has returned, or else the first to start.
        let loser = match own.map(|own| &mut own.pop) {
            Some(Some(held)) if (held.end, held.start) < (pop.end, pop.start) => Some(pop),
            Some(holder) => holder.replace(pop),
            None => Some(pop),
        };
        if loser.is_some_and(|pop| pop.end != NEVER) {
            return Err(NoOrder::Impossible);
        }
    }
    sorted.values.retain(|own| own.push.end != NEVER || own.pop.is_some());
    sorted.values.sort_by_key(|own| own.push.end);
    sorted.unknown_pops.sort_by_key(|pop| pop.start);
    Ok(sorted)
}

/// At equal times a start comes before an end, since the two calls overlap.
fn intervals<I, O>(calls: &[CallView<'_, I, O>]) -> (Vec<Interval>, usize) {
    let starts = calls.iter().zip(0u32..).map(|(view, call)| (view.start, false, call));
    let ends = calls.iter().zip(0u32..).filter_map(|(view, call)| Some((view.end?, true, call)));
    let mut events: Vec<_> = starts.chain(ends).collect();
    events.sort();
    let mut intervals: Vec<_> =
        (0..calls.len()).map(|call| Interval { call, start: 0, end: NEVER }).collect();
    for (place, &(_, is_end, call)) in events.iter().enumerate() {
        let interval = &mut intervals[call as usize];
        *(if is_end { &mut interval.end } else { &mut interval.start }) = place;
    }
    (intervals, events.len())
}
