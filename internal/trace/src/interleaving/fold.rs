//! Shortens the steps that one thread took without a switch.
//!
//! First, loops are folded. At each step we look for the shortest sequence that repeats at least
//! four times, whatever values it saw, and keep only its first round and a last one that differs.
//! This is run-length encoding of short sequences: it is greedy, and does not look for loops within
//! loops, so it takes linear time. Then the steps of the highest rank are kept, up to a budget, and
//! those between them are only counted.

use super::relevance::Relevance;
use crate::{Step, StepKind};
use std::cmp::Reverse;

/// The most steps in one round of a loop that is still recognised.
const LONGEST_ROUND: usize = 24;
/// The most logged events, waits and the like that one run shows beyond its budget.
const MOST_NOTABLE: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Item {
    /// The step at this index.
    Step(usize),
    /// The `round` steps above were taken this many `times` more.
    Repeat { round: usize, times: usize },
    /// So many steps on shared memory are not shown.
    Gap(usize),
}

/// Whether two steps are the same turn of a loop, whatever values they saw.
fn alike(a: &Step, b: &Step) -> bool {
    let has_text =
        matches!(a.action, StepKind::Event { .. } | StepKind::Io { .. } | StepKind::Poll { .. });
    let same_text = !has_text || a.action == b.action;
    a.address == b.address
        && a.action.name() == b.action.name()
        && a.source == b.source
        && same_text
}

/// Keeps the first round of each loop, and the last one too if it went differently.
pub(super) fn fold_loops(steps: &[Step], ranks: &[Relevance], run: &[usize]) -> Vec<Item> {
    let mut items = Vec::new();
    let mut rest = run;
    while let Some(&first) = rest.first() {
        let rounds = |round: usize| {
            let pairs = rest.iter().zip(&rest[round..]);
            let repeats = |&(&a, &b): &(&usize, &usize)| {
                alike(&steps[a], &steps[b]) && ranks[b] < Relevance::Anomaly
            };
            1 + pairs.take_while(repeats).count() / round
        };
        let mut lengths = 1..=LONGEST_ROUND.min(rest.len() / 4);
        let Some((round, rounds)) =
            lengths.find_map(|n| Some((n, rounds(n))).filter(|it| it.1 >= 4))
        else {
            items.push(Item::Step(first));
            rest = &rest[1..];
            continue;
        };
        let (opening, closing) = (&rest[..round], &rest[round * (rounds - 1)..round * rounds]);
        let differs =
            opening.iter().zip(closing).any(|(&a, &b)| steps[a].action != steps[b].action);
        let folded = rounds - usize::from(differs);
        items.extend(opening.iter().map(|&at| Item::Step(at)));
        items.push(Item::Repeat { round, times: folded - 1 });
        items.extend(closing.iter().filter(|_| differs).map(|&at| Item::Step(at)));
        rest = &rest[round * rounds..];
    }
    items
}

/// Keeps the `budget` steps that rank highest, and of equals those nearest to a switch.
pub(super) fn keep_best(
    items: &[Item],
    ranks: &[Relevance],
    least: Relevance,
    budget: usize,
) -> Vec<Item> {
    let rank = |item: &Item| if let Item::Step(at) = *item { ranks[at] } else { Relevance::Noise };
    let rank_of: Vec<Relevance> = items.iter().map(rank).collect();
    let mut best: Vec<usize> = (0..items.len()).filter(|&at| rank_of[at] >= least).collect();
    let eligible = best.clone();
    best.sort_by_key(|&at| (Reverse(rank_of[at]), at.min(items.len() - 1 - at)));
    let notable = rank_of.iter().filter(|&&rank| rank >= Relevance::Notable).count();
    best.truncate(budget.max(notable.min(MOST_NOTABLE)));
    let mut kept = vec![false; items.len()];
    best.into_iter().for_each(|at| kept[at] = true);
    // A gap takes a line too, so one or two steps are better shown than counted.
    let stretches: Vec<&[usize]> = eligible.chunk_by(|&a, &b| kept[a] == kept[b]).collect();
    for short in stretches.into_iter().filter(|stretch| stretch.len() <= 2) {
        short.iter().for_each(|&at| kept[at] = true);
    }

    let mut shown = Vec::new();
    for (position, &item) in items.iter().enumerate() {
        let skipped = match item {
            Item::Repeat { round, times } => {
                let body = position - round..position;
                match kept[body.clone()].iter().filter(|&&kept| kept).count() {
                    0 => times * rank_of[body].iter().filter(|&&rank| rank >= least).count(),
                    round => {
                        shown.push(Item::Repeat { round, times });
                        0
                    }
                }
            }
            _ if kept[position] => {
                shown.push(item);
                0
            }
            _ => usize::from(rank_of[position] >= least),
        };
        match shown.last_mut() {
            _ if skipped == 0 => {}
            Some(Item::Gap(gap)) => *gap += skipped,
            _ => shown.push(Item::Gap(skipped)),
        }
    }
    shown
}
