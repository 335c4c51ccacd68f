//! Shortens the steps that one thread took without a switch.
//!
//! First, loops are folded. At each step we look for the shortest sequence that repeats at least
//! four times, whatever values it saw, and keep only its first round and a last one that differs.
//! This is run-length encoding of short sequences: it is greedy, and does not look for loops within
//! loops, so it takes linear time. Then the entries for which there is no room are only counted.

use crate::StepKind;
use crate::analysis::{Analysis, Relevance, Trace};

/// The most steps in one round of a loop that is still recognised.
const LONGEST_ROUND: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item {
    Entry(usize),
    /// The `round` entries above were taken this many `times` more.
    Repeat {
        round: usize,
        times: usize,
    },
    /// These entries on shared memory are not shown.
    Gap(Vec<usize>),
}

/// Whether two entries are the same turn of a loop, whatever values they saw.
fn alike(trace: &Trace<'_>, a: usize, b: usize) -> bool {
    let (a, b) = (trace.focus(a), trace.focus(b));
    let has_text =
        matches!(a.action, StepKind::Event { .. } | StepKind::Io { .. } | StepKind::Poll { .. });
    a.address == b.address
        && a.action.name() == b.action.name()
        && trace.line_of(a) == trace.line_of(b)
        && (!has_text || a.action == b.action)
}

/// Keeps the first round of each loop, and the last one too if it went differently.
pub(super) fn fold_loops(Analysis { trace, ranks, .. }: &Analysis<'_>, run: &[usize]) -> Vec<Item> {
    let mut items = Vec::new();
    let mut rest = run;
    while let Some(&first) = rest.first() {
        let rounds = |round: usize| {
            let pairs = rest.iter().zip(&rest[round..]);
            let repeats =
                |&(&a, &b): &(&usize, &usize)| alike(trace, a, b) && ranks[b] < Relevance::Anomaly;
            1 + pairs.take_while(repeats).count() / round
        };
        let mut lengths = 1..=LONGEST_ROUND.min(rest.len() / 4);
        let Some((round, rounds)) =
            lengths.find_map(|n| Some((n, rounds(n))).filter(|it| it.1 >= 4))
        else {
            items.push(Item::Entry(first));
            rest = &rest[1..];
            continue;
        };
        let (opening, closing) = (&rest[..round], &rest[round * (rounds - 1)..round * rounds]);
        let differs = opening
            .iter()
            .zip(closing)
            .any(|(&a, &b)| trace.focus(a).action != trace.focus(b).action);
        let folded = rounds - usize::from(differs);
        items.extend(opening.iter().map(|&at| Item::Entry(at)));
        items.push(Item::Repeat { round, times: folded - 1 });
        items.extend(closing.iter().filter(|_| differs).map(|&at| Item::Entry(at)));
        rest = &rest[round * rounds..];
    }
    items
}

/// Leaves the entries that are kept, and between them gaps if those are wanted.
pub(super) fn keep(
    items: &[Item],
    ranks: &[Relevance],
    is_kept: &[bool],
    marks_gaps: bool,
) -> Vec<Item> {
    let mut shown = Vec::new();
    for (position, item) in items.iter().enumerate() {
        match (item, shown.last_mut()) {
            (&Item::Repeat { round, times }, _) => {
                let body = items[position - round..position].iter();
                let round =
                    body.filter(|it| matches!(it, &&Item::Entry(entry) if is_kept[entry])).count();
                shown.extend((round > 0).then_some(Item::Repeat { round, times }));
            }
            (&Item::Entry(entry), _) if is_kept[entry] => shown.push(Item::Entry(entry)),
            (&Item::Entry(entry), last) if marks_gaps && ranks[entry] >= Relevance::Shared => {
                match last {
                    Some(Item::Gap(entries)) => entries.push(entry),
                    _ => shown.push(Item::Gap(vec![entry])),
                }
            }
            _ => {}
        }
    }
    shown
}
