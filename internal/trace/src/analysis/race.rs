//! The steps on either side of one window that conflict with a step in it.

use super::entries::Trace;
use super::library::Purpose;
use super::memory::SharingLevel;
use super::windows::Window;
use crate::record::{Step, StepKind};
use std::collections::HashMap;
use std::ops::Range;

/// So many entries on either side of a race are searched for more that conflict, and so many are taken.
const NEAR: usize = 24;
const MOST_RELATED: usize = 2;

/// An entry of the one that was held back, and the first and the last step in the window that conflict with it.
#[derive(Clone, Copy)]
pub(super) struct Conflict {
    pub(super) entry: usize,
    steps: [usize; 2],
}

/// A window, as the thread or the task that was held back sees it.
pub(super) struct Race<'s, 'a> {
    trace: &'s Trace<'a>,
    /// The entry with which it went on.
    pub(super) resumed: usize,
    /// The entries from the start of the window to the preemption, and those while others ran.
    window: Range<usize>,
    gap: Range<usize>,
    /// By variable, the first and the last step of the others', of all and of those that write.
    uses: HashMap<u32, [usize; 2]>,
    writes: HashMap<u32, [usize; 2]>,
    /// By the step that allocated a block, the one by which they freed it.
    frees: HashMap<usize, usize>,
}

impl<'s, 'a> Race<'s, 'a> {
    /// `None` if the one that was held back never went on.
    pub(super) fn new(trace: &'s Trace<'a>, window: &Window) -> Option<Self> {
        let held = trace.steps.get(window.gap.end)?;
        let is_held = |&entry: &usize| match window.edges {
            Some(_) => trace.focus(entry).thread == held.thread,
            None => trace.focus(entry).actor() == held.actor(),
        };
        let gap = trace.entry_from(window.gap.start)..trace.entry_from(window.gap.end);
        let resumed = (gap.end..trace.entries.len()).find(is_held)?;
        let after = |step| trace.entry_of(step).map_or_else(|| trace.entry_from(step), |it| it + 1);
        let entries = window.edges.map_or(0..0, |[before, _]| after(before)..gap.start);
        let (uses, writes, frees) = Default::default();
        let mut race = Self { trace, resumed, window: entries, gap, uses, writes, frees };
        let is_others = |&at: &usize| trace.steps[at].actor() != trace.focus(resumed).actor();
        window.gap.clone().filter(is_others).for_each(|at| race.note(at));
        Some(race)
    }

    fn note(&mut self, at: usize) {
        let Trace { steps, sharing, blocks, .. } = self.trace;
        match &steps[at] {
            _ if sharing.levels[at] == SharingLevel::Private => {}
            Step { action: StepKind::Free, address, .. } => {
                self.frees.extend(blocks.locate(*address, at).block.map(|block| (block, at)));
            }
            Step { action, .. } => {
                self.uses.entry(sharing.variables[at]).or_insert([at; 2])[1] = at;
                if action.disturbs() {
                    self.writes.entry(sharing.variables[at]).or_insert([at; 2])[1] = at;
                }
            }
        }
    }

    fn is_own(&self, entry: usize) -> bool {
        self.trace.focus(entry).owner() == self.trace.focus(self.resumed).owner()
    }

    /// Whatever is beyond a wait is ordered by that, so no search goes further.
    fn waits(&self, entry: usize) -> bool {
        self.trace.entries[entry].waits
            || matches!(self.trace.focus(entry).action, StepKind::Join { .. })
    }

    fn earlier(&self, end: usize) -> impl Iterator<Item = usize> {
        (0..end).rev().filter(|&it| self.is_own(it)).take_while(|&it| !self.waits(it))
    }

    pub(super) fn later(&self) -> impl Iterator<Item = usize> + Clone {
        let own = (self.resumed..self.trace.entries.len()).filter(|&it| self.is_own(it));
        let mut has_waited = false;
        own.take_while(move |&entry| !std::mem::replace(&mut has_waited, self.waits(entry)))
    }

    /// What the others did meanwhile.
    pub(super) fn others(&self) -> impl Iterator<Item = usize> + Clone {
        self.gap.clone().filter(|&it| !self.is_own(it))
    }

    fn conflict(&self, entry: usize) -> Option<Conflict> {
        let Trace { steps, sharing, blocks, entries, .. } = self.trace;
        let against = |at: usize| {
            let (step, variable) = (&steps[at], &sharing.variables[at]);
            let block = blocks.locate(step.address, at).block;
            let free = block.and_then(|block| self.frees.get(&block)).filter(|&&free| free < at);
            let uses = self.uses.get(variable).filter(|_| step.action.disturbs());
            free.map(|&free| [free; 2]).or(self.writes.get(variable).or(uses).copied())
        };
        let mut own = entries[entry].steps.clone().filter(|_| !entries[entry].panics);
        own.find_map(against).map(|steps| Conflict { entry, steps })
    }

    /// Taking turns at a lock says less than what is done under it, so this looks into one critical section.
    fn nearest(&self, entries: impl Iterator<Item = usize>, goes_back: bool) -> Option<Conflict> {
        let mut at_lock = None;
        for entry in entries {
            let (conflict, purpose) = (self.conflict(entry), self.trace.purpose(entry));
            match purpose {
                Purpose::Acquire { .. } | Purpose::Release if at_lock.is_some() => break,
                Purpose::Acquire { .. } if !goes_back => at_lock = conflict,
                Purpose::Release if goes_back => at_lock = conflict,
                _ if conflict.is_some() => return conflict,
                _ => {}
            }
        }
        at_lock
    }

    pub(super) fn before(&self) -> Option<Conflict> {
        // The others take another path if they come later, so what mattered at the start may not show.
        let ends = [self.window.start, self.window.end];
        let nearest = ends.into_iter().find_map(|end| self.nearest(self.earlier(end), true))?;
        let is_store =
            |step: &Step| matches!(step.action, StepKind::Store { .. } | StepKind::Write { .. });
        let better = if matches!(self.trace.purpose(nearest.entry), Purpose::Acquire { .. }) {
            self.nearest((nearest.entry..self.window.end).filter(|&it| self.is_own(it)), false)
        } else if is_store(self.trace.focus(nearest.entry))
            && is_store(&self.trace.steps[nearest.steps[0]])
        {
            // That a write is overwritten seldom matters, if something was read that has changed.
            let reads =
                self.earlier(nearest.entry).filter(|&it| !self.trace.focus(it).action.disturbs());
            reads.into_iter().find_map(|entry| self.conflict(entry))
        } else {
            None
        };
        better.or(Some(nearest))
    }

    pub(super) fn after(&self) -> Option<Conflict> {
        // The rest of a call that has done its work says less than the next call.
        let is_rest = |&entry: &usize| {
            let first = self.trace.entries[entry].first_part;
            first < self.resumed
                && !self.trace.entries[entry].waits
                && self.trace.focus(first).action.disturbs()
        };
        self.nearest(self.later().filter(|it| !is_rest(it)), false)
            .or_else(|| self.nearest(self.later(), false))
    }

    /// The entry that came between. Within a library, a call that only looks may write too, as it takes a
    /// lock, so there it is the last.
    fn intruder(&self, Conflict { entry, steps }: Conflict) -> Option<usize> {
        self.trace.entry_of(steps[usize::from(self.trace.purpose(entry) == Purpose::Other)])
    }

    /// One or two entries of the others', in order.
    pub(super) fn between(&self, before: Option<Conflict>, after: Option<Conflict>) -> Vec<usize> {
        let mut between = Vec::from_iter(before.and_then(|it| self.intruder(it)));
        if let Some(after) = after.filter(|it| before.is_none_or(|before| before.steps != it.steps))
        {
            // Of a lock, it is the taking that tells.
            let mut entries =
                after.steps.into_iter().rev().filter_map(|it| self.trace.entry_of(it));
            let last = entries.clone().find(|&it| self.trace.purpose(it) != Purpose::Release);
            between.extend(last.or(entries.next()));
        }
        between.sort_unstable();
        between.dedup_by_key(|&mut entry| self.trace.entries[entry].first_part);
        between
    }

    /// Both sides of a few more conflicts nearby, on other memory.
    pub(super) fn related(&self, before: Option<Conflict>, after: Option<Conflict>) -> Vec<usize> {
        let mut conflicts = Vec::from_iter(before.into_iter().chain(after));
        let told = conflicts.len();
        let near =
            self.earlier(before.map_or(0, |it| it.entry)).take(NEAR).chain(self.later().take(NEAR));
        let near =
            near.filter(|&it| matches!(self.trace.purpose(it), Purpose::Access | Purpose::Other));
        for conflict in near.filter_map(|entry| self.conflict(entry)) {
            conflicts
                .extend(conflicts.iter().all(|it| it.steps != conflict.steps).then_some(conflict));
        }
        let related = conflicts.into_iter().skip(told).take(MOST_RELATED);
        related.flat_map(|it| [it.entry].into_iter().chain(self.intruder(it))).collect()
    }
}
