//! The order in which entries deserve a row: those of the cause that is told, then by their rank, and of
//! equals the nearest to a cause.

use super::StepDetail;
use super::fold::{self, Item};
use super::runs::{self, RunGroup};
use crate::analysis::{Analysis, Cause, Relevance};
use std::cmp::Reverse;

/// A step that is only shared is shown if it is within so many of one that matters.
const NEAR: usize = 6;

pub(crate) struct Outline<'s, 'a> {
    pub(super) analysis: &'s Analysis<'a>,
    pub(super) detail: StepDetail,
    /// Each with its entries, their loops folded.
    pub(super) groups: Vec<(RunGroup, Vec<Item>)>,
    /// How many entries those have, and those of them that may get a row.
    pub(super) entries: usize,
    order: Vec<usize>,
}

impl<'s, 'a> Outline<'s, 'a> {
    pub(crate) fn new(analysis: &'s Analysis<'a>, detail: StepDetail) -> Self {
        let (trace, ranks) = (&analysis.trace, &analysis.ranks);
        let groups = match detail {
            StepDetail::Brief => runs::choose(analysis, runs::split(trace)),
            StepDetail::Full => runs::split(trace).into_iter().map(RunGroup::Shown).collect(),
        };
        let items_of = |group: &RunGroup| {
            let RunGroup::Shown(run) = group else { return Vec::new() };
            let visible = run.entries.clone().filter(|&entry| ranks[entry] > Relevance::Noise);
            fold::fold_loops(analysis, &Vec::from_iter(visible))
        };
        let groups = Vec::from_iter(groups.iter().cloned().zip(groups.iter().map(items_of)));
        let entries = groups.iter().flat_map(|it| &it.1).filter_map(|item| match *item {
            Item::Entry(entry) => Some(entry),
            _ => None,
        });
        let mut order = Vec::from_iter(entries);
        let entries = order.len();
        if detail == StepDetail::Brief {
            order.retain(|&entry| ranks[entry] >= Relevance::Shared);
            order = by_priority(&order, ranks);
            let told = Vec::from_iter(analysis.causes.last().into_iter().flat_map(Cause::entries));
            order.sort_by_key(|entry| !told.contains(entry));
        }
        Self { analysis, detail, groups, entries, order }
    }

    /// How many entries the failure cannot be understood without.
    pub(crate) fn essentials(&self) -> usize {
        self.order.partition_point(|&entry| self.analysis.ranks[entry] >= Relevance::Cause)
    }

    /// Whether each entry is among the first so many.
    pub(super) fn keep(&self, count: usize) -> Vec<bool> {
        let mut is_kept = vec![false; self.analysis.ranks.len()];
        self.order.iter().take(count).for_each(|&entry| is_kept[entry] = true);
        is_kept
    }
}

/// With nothing to be near to, the last entries are the likeliest to matter.
fn by_priority(entries: &[usize], ranks: &[Relevance]) -> Vec<usize> {
    let mut anchors =
        Vec::from_iter((0..entries.len()).filter(|&at| ranks[entries[at]] >= Relevance::Cause));
    anchors.extend(anchors.is_empty().then_some(entries.len()));
    let distance = |at: usize| {
        let next = anchors.partition_point(|&anchor| anchor < at);
        anchors[next.saturating_sub(1)..].iter().take(2).map(|anchor| anchor.abs_diff(at)).min()
    };
    let mut order = Vec::from_iter(0..entries.len());
    order.retain(|&at| ranks[entries[at]] >= Relevance::Notable || distance(at) <= Some(NEAR));
    order.sort_by_cached_key(|&at| (Reverse(ranks[entries[at]]), distance(at)));
    order.into_iter().map(|at| entries[at]).collect()
}
