//! The steps that make a race: one that a thread took, one of another's that came between, and one that the
//! first thread took too late.
//!
//! Only the order of conflicting steps can change what a program does. So for each window we look back from
//! its start, and on from its end, for the nearest step that conflicts with one in between.

use super::entries::Trace;
use super::race::Race;
use super::windows::Window;
use crate::record::{Actor, Problem, StepKind};
use std::collections::HashMap;

const MOST_CAUSES: usize = 3;

/// These are entries. There is at least one in between.
#[derive(Clone, Default)]
pub(crate) struct Cause {
    pub(crate) before: Option<usize>,
    pub(crate) between: Vec<usize>,
    pub(crate) after: Option<usize>,
    /// The entry with which the one that was held back went on.
    pub(crate) resumed: Option<usize>,
    /// The turn at which it was put off, if it is a task.
    pub(crate) put_off: Option<usize>,
    /// A few more near those, which conflict on other memory.
    pub(super) related: Vec<usize>,
    /// Whether the entries conflict. Otherwise they only show who ran when.
    pub(crate) is_conflict: bool,
}

impl Cause {
    /// Whether others came between two steps that conflict with theirs.
    fn is_whole(&self) -> bool {
        self.before.is_some() && self.after.is_some()
    }

    /// Whether those two are not parts of one call into a library.
    pub(super) fn spans_calls(&self, trace: &Trace<'_>) -> bool {
        let call = |entry: Option<usize>| entry.map(|it| trace.entries[it].first_part);
        self.is_whole() && call(self.before) != call(self.after)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = usize> {
        self.before
            .into_iter()
            .chain(self.between.iter().copied())
            .chain(self.after)
            .chain(self.put_off)
    }

    /// The same steps, as entries of a trace with a wider scope.
    pub(super) fn carried_over(&self, from: &Trace<'_>, to: &Trace<'_>) -> Self {
        let entry = |entry: usize| to.entry_of(from.entries[entry].focus);
        let between = self.between.iter().copied().filter_map(entry).collect();
        Self {
            before: self.before.and_then(entry),
            between,
            after: self.after.and_then(entry),
            is_conflict: self.is_conflict,
            ..Self::default()
        }
    }
}

/// The one that explains most comes last.
pub(super) fn find(trace: &Trace<'_>, windows: &[Window]) -> Vec<Cause> {
    let mut causes = Vec::from_iter(windows.iter().filter_map(|window| explain(trace, window)));
    if !causes.iter().any(Cause::is_whole)
        && (causes.is_empty() || trace.lookup.record.calls.is_empty())
    {
        causes.splice(..0, last_conflict(trace));
    }
    if causes.iter().any(|cause| cause.is_conflict) {
        causes.retain(|cause| cause.is_conflict || cause.put_off.is_some());
    }
    causes.sort_by_key(|it| {
        (it.is_conflict, it.is_whole(), it.spans_calls(trace), it.after.filter(|_| !it.is_whole()))
    });
    causes.split_off(causes.len().saturating_sub(MOST_CAUSES))
}

fn explain(trace: &Trace<'_>, window: &Window) -> Option<Cause> {
    let put_off = trace.entry_of(window.gap.start).filter(|_| window.edges.is_none());
    let Some(race) = Race::new(trace, window) else {
        let between =
            vec![first_panic(trace).filter(|&panic| put_off.is_some_and(|it| it < panic))?];
        return Some(Cause { between, put_off, ..Cause::default() });
    };
    let (after, resumed) = (race.after(), Some(race.resumed));
    let sets_up =
        |entry: usize| trace.sharing.is_initialisation(trace.steps, trace.entries[entry].focus);
    let before = race.before().filter(|it| after.is_some() || !sets_up(it.entry));
    let between = race.between(before, after);
    if between.is_empty() {
        let (between, after) =
            (vec![first_to_tell(trace, race.others())?], Some(first_to_tell(trace, race.later())?));
        return Some(Cause { between, after, resumed, put_off, ..Cause::default() });
    }
    let (related, [before, after]) =
        (race.related(before, after), [before, after].map(|it| Some(it?.entry)));
    Some(Cause { before, between, after, resumed, put_off, related, is_conflict: true })
}

/// The first entry that has a line, and if possible is more than a plain read.
fn first_to_tell(trace: &Trace<'_>, entries: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    let mut placed = entries.filter(|&it| trace.source(trace.focus(it)).is_some());
    placed
        .clone()
        .find(|&it| !matches!(trace.focus(it).action, StepKind::Read { .. }))
        .or(placed.next())
}

/// With no preemption to blame, the last two steps that conflict. The test's own thread mostly only looks
/// at the result, so a pair of others' is better, and what they do is better than their taking turns at a lock.
fn last_conflict(trace: &Trace<'_>) -> Option<Cause> {
    if matches!(trace.lookup.record.problem, Problem::Timeout { .. } | Problem::Livelock(_)) {
        return None;
    }
    let (mut latest, mut pairs) = (HashMap::<u32, (usize, Option<usize>)>::new(), [None; 4]);
    let first: Actor = trace.steps.first()?.actor();
    let end = first_panic(trace).map_or(usize::MAX, |it| trace.entries[it].focus);
    for (at, step) in trace.steps.iter().enumerate().take(end) {
        let variable = trace.sharing.variables[at];
        let Some(entry) = trace.entry_of(at).filter(|_| variable != 0) else { continue };
        let (last, by_another) = latest.entry(variable).or_insert((at, None));
        if trace.steps[*last].actor() != step.actor() {
            *by_another = Some(*last);
        }
        *last = at;
        let earlier =
            by_another.take_if(|it| trace.steps[*it].action.disturbs() || step.action.disturbs());
        let earlier = earlier.filter(|&it| !trace.sharing.is_initialisation(trace.steps, it));
        if let Some(earlier) = earlier.and_then(|it| trace.entry_of(it)) {
            let is_lock = trace.library_call(step).is_some_and(|call| call.is_about_lock());
            pairs[2 * usize::from(step.actor() == first) + usize::from(is_lock)] =
                Some((earlier, entry));
        }
    }
    let (earlier, later) = pairs.into_iter().flatten().next()?;
    Some(Cause {
        between: vec![earlier],
        after: Some(later),
        is_conflict: true,
        ..Cause::default()
    })
}

/// The entry of the panic that is reported, or else of any.
pub(super) fn first_panic(trace: &Trace<'_>) -> Option<usize> {
    let place = trace.lookup.record.problem.panic_line()?;
    let is_there =
        |&entry: &usize| trace.source(trace.focus(entry)).is_some_and(|it| it.line == place.line);
    let mut panics = (0..trace.entries.len()).filter(|&entry| trace.entries[entry].panics);
    panics.clone().find(is_there).or_else(|| panics.next())
}
