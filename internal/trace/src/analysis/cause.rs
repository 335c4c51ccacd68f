//! The steps that make a race: one that a thread took, one of another's that came between, and one that the
//! first thread took too late.
//!
//! Only the order of conflicting steps can change what a program does. So for each window we look back from
//! its start, and on from its end, for the nearest step that conflicts with one in between.

use super::entries::Trace;
use super::library::Purpose;
use super::memory::SharingLevel;
use super::windows::Window;
use crate::record::{Actor, Problem, StepKind};
use std::collections::HashMap;

const MOST_CAUSES: usize = 3;
/// So many entries on either side of a race are searched for more that conflict.
const NEAR: usize = 24;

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

/// What others did to each variable in a window.
#[derive(Default)]
struct Intrusions {
    /// The first step and the last, of all and of those that write.
    uses: HashMap<u32, [usize; 2]>,
    writes: HashMap<u32, [usize; 2]>,
    /// By the step that allocated the block.
    frees: HashMap<usize, usize>,
}

impl Intrusions {
    fn new(trace: &Trace<'_>, steps: impl Iterator<Item = usize>) -> Self {
        let mut all = Self::default();
        for at in steps.filter(|&at| trace.sharing.levels[at] > SharingLevel::Private) {
            let (step, variable) = (&trace.steps[at], trace.sharing.variables[at]);
            if step.action == StepKind::Free {
                all.frees.extend(trace.blocks.locate(step.address, at).block.map(|it| (it, at)));
                continue;
            }
            all.uses.entry(variable).or_insert([at; 2])[1] = at;
            if step.action.disturbs() {
                all.writes.entry(variable).or_insert([at; 2])[1] = at;
            }
        }
        all
    }

    /// The first and the last that conflict with a step.
    fn against(&self, trace: &Trace<'_>, at: usize) -> Option<[usize; 2]> {
        let (step, variable) = (&trace.steps[at], trace.sharing.variables[at]);
        let freed = || {
            let block = trace.blocks.locate(step.address, at).block?;
            self.frees.get(&block).filter(|&&free| free < at).map(|&free| [free; 2])
        };
        let uses = self.uses.get(&variable).filter(|_| step.action.disturbs());
        freed().or(self.writes.get(&variable).or(uses).copied())
    }
}

/// An entry of the thread that was held back, and the first and the last step that conflict with it.
type Conflict = (usize, [usize; 2]);

fn explain(trace: &Trace<'_>, window: &Window) -> Option<Cause> {
    let entries = &trace.entries;
    let put_off = trace.entry_of(window.gap.start).filter(|_| window.edges.is_none());
    let Some(held) = trace.steps.get(window.gap.end) else {
        let between = vec![first_panic(trace).filter(|&it| Some(it) > put_off)?];
        return Some(Cause { between, put_off, ..Cause::default() });
    };
    let is_held = |&entry: &usize| match window.edges {
        Some(_) => trace.focus(entry).thread == held.thread,
        None => trace.focus(entry).actor() == held.actor(),
    };
    let resumed = (trace.entry_from(window.gap.end)..entries.len()).find(is_held)?;
    let owner = trace.focus(resumed).owner();
    let is_own = |&entry: &usize| trace.focus(entry).owner() == owner;
    let others = window.gap.clone().filter(|&at| trace.steps[at].actor() != owner.0);
    let intrusions = Intrusions::new(trace, others);

    // Whatever is beyond a wait is ordered by that.
    let waits = |entry: usize| {
        entries[entry].waits || matches!(trace.focus(entry).action, StepKind::Join { .. })
    };
    let start = window.edges.map_or(0, |[before, _]| trace.entry_from(before + 1));
    let start =
        start + usize::from(window.edges.is_some_and(|it| trace.entry_of(it[0]) == Some(start)));
    let earlier =
        |end: usize| (0..end).rev().filter(is_own).take_while(move |&entry| !waits(entry));
    let mut has_waited = false;
    let later = (resumed..entries.len()).filter(is_own);
    let later = later.take_while(move |&entry| !std::mem::replace(&mut has_waited, waits(entry)));
    // The others take another path if they come later, so what mattered at the start may not show.
    let ends = [start, window.edges.map_or(0, |_| trace.entry_from(window.gap.start))];
    let look_back =
        |end| nearest_conflict(trace, &intrusions, earlier(end), |it| it == Purpose::Release);
    let before = ends.into_iter().find_map(look_back).map(|nearest| {
        // That a write is overwritten seldom matters, if something was read that has changed.
        let is_store = |at: usize| {
            matches!(trace.steps[at].action, StepKind::Store { .. } | StepKind::Write { .. })
        };
        let is_overwritten = is_store(entries[nearest.0].focus) && is_store(nearest.1[0]);
        let reads =
            earlier(nearest.0).filter(|&it| is_overwritten && !trace.focus(it).action.disturbs());
        reads
            .into_iter()
            .find_map(|entry| conflict_of(trace, &intrusions, entry))
            .unwrap_or(nearest)
    });
    let before = before.map(|nearest| {
        let section = (nearest.0..ends[1])
            .filter(is_own)
            .filter(|_| matches!(trace.purpose(nearest.0), Purpose::Acquire { .. }));
        nearest_conflict(trace, &intrusions, section, |it| it != Purpose::Release)
            .unwrap_or(nearest)
    });
    // The rest of a call that has done its work says less than the next call.
    let is_rest = |&entry: &usize| {
        let first = entries[entry].first_part;
        first < resumed && !entries[entry].waits && trace.focus(first).action.disturbs()
    };
    let look_on = |skips_rest: bool| {
        let later = later.clone().filter(|it| !(skips_rest && is_rest(it)));
        nearest_conflict(trace, &intrusions, later, |it| it != Purpose::Release)
    };
    let after = look_on(true).or_else(|| look_on(false));

    let before = before.filter(|it| {
        after.is_some() || !trace.sharing.is_initialisation(trace.steps, entries[it.0].focus)
    });
    let entry_of = |step| trace.entry_of(step);

    // Within a library, a call that only looks may write too, as it takes a lock.
    let intruder = |(entry, steps): Conflict| {
        entry_of(steps[usize::from(trace.purpose(entry) == Purpose::Other)])
    };
    let mut between = Vec::from_iter(before.and_then(intruder));
    if let Some((_, steps)) = after.filter(|it| before.is_none_or(|before| before.1 != it.1)) {
        // Of a lock, it is the taking that tells.
        let mut steps = steps.into_iter().rev().filter_map(entry_of);
        let last = steps.clone().find(|&it| trace.purpose(it) != Purpose::Release);
        between.extend(last.or(steps.next()));
    }
    between.sort_unstable();
    between.dedup_by_key(|&mut entry| entries[entry].first_part);
    if !between.is_empty() {
        let mut known = Vec::from_iter(before.iter().chain(&after).map(|it| it.1));
        let near = earlier(before.map_or(0, |it| it.0)).take(NEAR).chain(later.take(NEAR));
        let related =
            near.filter(|&it| matches!(trace.purpose(it), Purpose::Access | Purpose::Other));
        let related = related.filter_map(|entry| conflict_of(trace, &intrusions, entry));
        let related = related.filter(|it| {
            !known.contains(&it.1) && {
                known.push(it.1);
                true
            }
        });
        let related =
            related.take(2).flat_map(|it| [it.0].into_iter().chain(intruder(it))).collect();
        let [before, after] = [before, after].map(|it| it.map(|(entry, _)| entry));
        return Some(Cause {
            before,
            between,
            after,
            resumed: Some(resumed),
            put_off,
            related,
            is_conflict: true,
        });
    }
    let has_line = |&entry: &usize| trace.source(trace.focus(entry)).is_some();
    let gap = trace.entry_from(window.gap.start)..trace.entry_from(window.gap.end);
    let says_more = |&entry: &usize| {
        has_line(&entry) && !matches!(trace.focus(entry).action, StepKind::Read { .. })
    };
    let others = gap.filter(|it| !is_own(it) && !is_held(it));
    let other = others.clone().find(says_more).or_else(|| others.clone().find(has_line))?;
    let after = later.clone().find(says_more).or_else(|| later.clone().find(has_line))?;
    Some(Cause {
        between: vec![other],
        after: Some(after),
        resumed: Some(resumed),
        put_off,
        ..Cause::default()
    })
}

fn conflict_of(trace: &Trace<'_>, intrusions: &Intrusions, entry: usize) -> Option<Conflict> {
    let mut steps = trace.entries[entry].steps.clone().filter(|_| !trace.entries[entry].panics);
    steps.find_map(|at| intrusions.against(trace, at)).map(|it| (entry, it))
}

/// Taking turns at a lock says less than what is done under it, so this looks into one critical section.
fn nearest_conflict(
    trace: &Trace<'_>,
    intrusions: &Intrusions,
    entries: impl Iterator<Item = usize>,
    enters_section: impl Fn(Purpose) -> bool,
) -> Option<Conflict> {
    let mut at_lock = None;
    for entry in entries {
        let conflict = conflict_of(trace, intrusions, entry);
        match trace.purpose(entry) {
            Purpose::Acquire { .. } | Purpose::Release if at_lock.is_some() => break,
            it @ (Purpose::Acquire { .. } | Purpose::Release) if enters_section(it) => {
                at_lock = conflict
            }
            _ if conflict.is_some() => return conflict,
            _ => {}
        }
    }
    at_lock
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
