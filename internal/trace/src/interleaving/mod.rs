//! Puts the few entries that explain a failure into words, and under the calls that made them.
//!
//! An [`Outline`] orders the entries by how much they say. An [`Interleaving`] has as many of them as there
//! is room for. Memory is named only then, so that the names are few, and are the same in every part of a
//! report.

mod fold;
mod naming;
mod narration;
mod outline;
mod phrases;
mod rows;
mod runs;
mod tree;

pub(crate) use narration::Waiter;
pub(crate) use outline::Outline;
pub(crate) use rows::{RowKind, ShownRun, StepRow};

use crate::analysis::{Analysis, Cause};
use crate::record::{Actor, StepKind};
use naming::Namer;
use std::collections::BTreeMap;

/// How much of the interleaving to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepDetail {
    /// The steps that say most about the failure: about a screen.
    Brief,
    /// Every step, in libraries too, but plain accesses to unshared memory. Loops are still folded.
    Full,
}

/// How much of an outline there is room for.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) entries: usize,
    /// Whether to say what is left out between them, and where blocks come from.
    pub(crate) has_asides: bool,
}

impl Room {
    pub(crate) const ENOUGH: Self = Self { entries: usize::MAX, has_asides: true };
}

pub(crate) struct Interleaving<'a> {
    /// Two or three sentences, if the steps show a cause.
    pub(crate) cause: Vec<String>,
    pub(crate) waiters: BTreeMap<Actor, Waiter<'a>>,
    /// Empty if the steps add nothing to the history.
    pub(crate) runs: Vec<ShownRun<'a>>,
    /// Names of memory, and what they stand for.
    pub(crate) legend: Vec<(String, String)>,
    /// The preemptions that are shown.
    pub(crate) preemptions: usize,
    /// The steps that are not.
    pub(crate) left_out: usize,
}

impl<'a> Interleaving<'a> {
    /// The cause and the waits are those of `explained`. The outline may be of a wider analysis.
    pub(crate) fn new(explained: &Analysis<'a>, outline: &Outline<'_, 'a>, room: Room) -> Self {
        let (shown, is_kept) = (outline.analysis, outline.keep(room.entries));
        let kept = (0..is_kept.len()).filter(|&entry| is_kept[entry]);
        let waits =
            explained.waits.stuck.values().flat_map(|it| it.holders.iter().chain([&it.entry]));
        let told =
            explained.causes.last().into_iter().flat_map(Cause::entries).chain(waits.copied());
        let mentioned = told.map(|it| (explained, it)).chain(kept.clone().map(|it| (shown, it)));
        let mut namer = Namer::new(&shown.trace, mentioned);

        let waiters = narration::waiters(explained, &mut namer);
        let cause = narration::cause(explained, &mut namer);
        let mut runs = rows::write(outline, &is_kept, room.has_asides, &mut namer);
        let rows = runs.iter().flat_map(|run| &run.rows);
        let is_poll = |at: usize| matches!(shown.trace.steps[at].action, StepKind::Poll { .. });
        let marks = rows.filter(|row| row.kind == RowKind::Preemption);
        let preemptions = marks.filter(|row| !row.step.is_some_and(is_poll)).count();
        if preemptions == 0 && kept.clone().next().is_none() {
            runs.clear();
        }
        let left_out = outline.entries - kept.count();
        Self { cause, waiters, runs, legend: namer.legend(room.has_asides), preemptions, left_out }
    }
}
