//! A queue of distinct values.
//!
//! A value may leave once every value whose push returned before its own began has left, and the
//! queue may be seen empty while no value whose push has returned is still in it. Leaving early
//! never hurts, so one sweep that lets each value go as soon as it may decides the history.
//!
//! These are the conditions of Henzinger, Sezgin and Vafeiadis ("Aspect-Oriented Linearizability
//! Proofs", CONCUR 2013). They state which patterns a history must not have; we build the order
//! instead, so that a pass comes with its proof. We also allow unknown outcomes: such a pop takes
//! the oldest value, if no other pop returns that. And a pop may have to wait for another, as in a
//! drain, which only puts off the moment from which it may go.

use super::sequence::{Interval, NEVER, Solution, SortedCalls};
use crate::model::NoOrder;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};

/// A pop that takes effect just after the event `time`, and the value that it takes.
struct Removal {
    time: usize,
    pop: usize,
    value: Option<usize>,
}

/// A value that waits to leave: its push's start, its index, its pop, and that pop's end.
type ReadyValue = (usize, usize, usize, usize);

/// What becomes possible at an event.
#[derive(Clone, Copy)]
enum Enabling {
    /// Both the push and the pop of this value have begun.
    Pair(usize, Interval),
    Empty(Interval),
    UnknownPop,
}

pub(crate) fn queue(sorted: &SortedCalls) -> Solution {
    drained_queue(sorted, &HashMap::new())
}

/// `predecessors` has, for some pops, the pop that must come before. No two have the same one.
pub(crate) fn drained_queue(
    sorted: &SortedCalls,
    predecessors: &HashMap<usize, usize>,
) -> Solution {
    let turns = Turns {
        predecessors,
        taken: HashSet::new(),
        held: HashMap::new(),
        held_ends: BTreeSet::new(),
    };
    interleave(sorted, &removals(sorted, turns).ok_or(NoOrder::Impossible)?)
}

/// Holds each pop back until its predecessor has been taken.
struct Turns<'a> {
    predecessors: &'a HashMap<usize, usize>,
    taken: HashSet<usize>,
    /// By the pop that it waits for, with its own end.
    held: HashMap<usize, (Enabling, usize)>,
    /// Of those that have one.
    held_ends: BTreeSet<usize>,
}

impl Turns<'_> {
    /// Gives it back, unless it has to wait.
    fn admit(&mut self, enabling: Enabling) -> Option<Enabling> {
        if let Enabling::Pair(_, pop) | Enabling::Empty(pop) = enabling
            && let Some(&before) = self.predecessors.get(&pop.call)
            && !self.taken.contains(&before)
        {
            self.held.insert(before, (enabling, pop.end));
            self.held_ends.extend((pop.end != NEVER).then_some(pop.end));
            return None;
        }
        Some(enabling)
    }

    /// Gives what has waited for this pop.
    fn take(&mut self, pop: usize) -> Option<Enabling> {
        if self.predecessors.is_empty() {
            return None;
        }
        self.taken.insert(pop);
        let (enabling, end) = self.held.remove(&pop)?;
        self.held_ends.remove(&end);
        Some(enabling)
    }
}

fn enablings(sorted: &SortedCalls) -> Vec<(usize, Enabling)> {
    let pairs = sorted.values.iter().enumerate().filter_map(|(value, own)| {
        own.pop.map(|pop| (pop.start.max(own.push.start), Enabling::Pair(value, pop)))
    });
    let empties = sorted.empties.iter().map(|&pop| (pop.start, Enabling::Empty(pop)));
    let unknown = sorted.unknown_pops.iter().map(|pop| (pop.start, Enabling::UnknownPop));
    let mut enablings: Vec<_> = pairs.chain(empties).chain(unknown).collect();
    enablings.sort_by_key(|&(time, _)| time);
    enablings
}

fn removals(sorted: &SortedCalls, mut turns: Turns<'_>) -> Option<Vec<Removal>> {
    let values = &sorted.values;
    let (mut removals, mut gone) = (Vec::new(), vec![false; values.len()]);
    let (mut waiting, mut empties) = (BinaryHeap::<Reverse<ReadyValue>>::new(), Vec::new());
    let mut unknown_pops = sorted.unknown_pops.iter().peekable();
    // Of the values that have not left, the one whose push returns first.
    let mut oldest = 0;
    for (time, enabling) in enablings(sorted) {
        let mut enabled = turns.admit(enabling);
        loop {
            match enabled {
                Some(Enabling::Pair(value, pop)) if !gone[value] => {
                    waiting.push(Reverse((values[value].push.start, value, pop.call, pop.end)));
                }
                Some(Enabling::Empty(pop)) => empties.push(pop),
                _ => {}
            }
            oldest += gone[oldest..].iter().take_while(|&&gone| gone).count();
            let barrier = values.get(oldest).map_or(NEVER, |own| own.push.end);
            // In a cut history the value's own pop may be optional, and too late for a call that waits.
            let is_too_late = |pop: Interval| {
                let ends = waiting.iter().map(|&Reverse((.., end))| end);
                pop.end == NEVER
                    && ends
                        .chain(empties.iter().map(|empty: &Interval| empty.end))
                        .chain(turns.held_ends.first().copied())
                        .any(|end| end < pop.start)
            };
            let (value, pop, end) = if let Some(&Reverse((start, value, pop, end))) = waiting.peek()
                && start < barrier
            {
                waiting.pop();
                (Some(value), pop, end)
            } else if barrier > time {
                let Some(pop) = empties.pop() else { break };
                (None, pop.call, pop.end)
            } else if values[oldest].pop.is_none_or(is_too_late)
                && let Some(pop) = unknown_pops.next_if(|pop| pop.start <= time)
            {
                (Some(oldest), pop.call, NEVER)
            } else {
                break;
            };
            if end < time {
                return None;
            }
            value.inspect(|&value| gone[value] = true);
            removals.push(Removal { time, pop, value });
            enabled = turns.take(pop);
        }
    }
    let owed = waiting.iter().any(|&Reverse((.., end))| end != NEVER)
        || !empties.is_empty()
        || !turns.held_ends.is_empty();
    (!owed).then_some(removals)
}

/// Puts the pushes among the removals, in the order in which their values leave. Each goes as
/// late as it can: before its own pop, or before its or a later push's return.
fn interleave(sorted: &SortedCalls, removals: &[Removal]) -> Solution {
    let mut pushes: Vec<usize> = removals.iter().filter_map(|leaving| leaving.value).collect();
    let mut stays = vec![true; sorted.values.len()];
    pushes.iter().for_each(|&value| stays[value] = false);
    let popped = pushes.len();
    pushes.extend((0..stays.len()).filter(|&v| stays[v] && sorted.values[v].push.end != NEVER));
    let mut deadlines = vec![NEVER; pushes.len() + 1];
    for (index, &value) in pushes.iter().enumerate().rev() {
        deadlines[index] = deadlines[index + 1].min(sorted.values[value].push.end);
    }
    let pushes: Vec<_> = pushes.into_iter().map(|value| sorted.values[value].push.call).collect();
    let (mut order, mut pushed, mut needed) = (Vec::new(), 0, 0);
    for removal in removals {
        needed += usize::from(removal.value.is_some());
        while pushed < needed || deadlines[pushed] < removal.time {
            order.push(pushes[pushed]);
            pushed += 1;
        }
        order.push(removal.pop);
    }
    order.extend(&pushes[pushed..]);
    Ok((order, pushes[popped..].to_vec()))
}
