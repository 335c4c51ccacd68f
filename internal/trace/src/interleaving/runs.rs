//! Cuts the entries into runs without a switch, and drops the runs that are surely not worth showing.
//!
//! A brief interleaving has none for calls that ran alone and ended well. It replaces three or more
//! consecutive runs that do nothing new by their number, and likewise calls in a row that take one path.

use crate::analysis::{Analysis, Entry, Relevance, Trace};
use crate::{CallOutcome, Phase, Problem, StepKind};
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// So many calls in a row that take one path are shown as the first, a count and the last.
const SHORTEST_SERIES: usize = 5;

/// Entries of one thread in one call, or of one task, with no other's in between.
#[derive(Clone)]
pub(super) struct StepRun {
    pub(super) entries: Range<usize>,
    /// Whether the call had a run before.
    pub(super) continued: bool,
    /// The entry with which the call goes on later, if it does.
    pub(super) resumes: Option<usize>,
}

#[derive(Clone)]
pub(super) enum RunGroup {
    Shown(StepRun),
    /// So many runs that only did again what their threads had done before.
    Repeated(usize),
    /// So many whole calls that took the same path as the one before.
    Alike(usize),
}

pub(super) fn split(trace: &Trace<'_>) -> Vec<StepRun> {
    let owner = |entry: &Entry| trace.steps[entry.focus].owner();
    let mut runs: Vec<StepRun> = Vec::new();
    let mut latest = BTreeMap::<_, usize>::new();
    let mut start = 0;
    for run in trace.entries.chunk_by(|a, b| owner(a) == owner(b)) {
        let before = latest.insert(owner(&run[0]), runs.len());
        if let Some(before) = before {
            runs[before].resumes = Some(start);
        }
        let continued = before.is_some();
        runs.push(StepRun { entries: start..start + run.len(), continued, resumes: None });
        start += run.len();
    }
    runs
}

pub(super) fn choose(analysis: &Analysis<'_>, runs: Vec<StepRun>) -> Vec<RunGroup> {
    let (trace, ranks, lookup) = (&analysis.trace, &analysis.ranks, analysis.trace.lookup);
    let is_livelock = matches!(lookup.record.problem, Problem::Livelock(_));
    let mut seen = HashSet::new();
    // The runs that matter, each with whether it does anything new.
    let mut marked = Vec::new();
    for run in runs {
        let first = trace.focus(run.entries.start);
        let is_faulty = ranks[run.entries.clone()].iter().any(|&rank| rank >= Relevance::Anomaly);
        let call = lookup.call_of(first);
        let is_alone = lookup.phase_of(first).is_some_and(|phase| phase != Phase::Parallel);
        let is_whole = !run.continued && run.resumes.is_none();
        let went_well = call.is_none_or(|it| is_whole && lookup.went_well(it));
        let logs =
            run.entries.clone().any(|it| matches!(trace.focus(it).action, StepKind::Event { .. }));
        if is_alone && went_well && !is_faulty && !logs {
            continue;
        }
        let spins = call.map_or(is_livelock, |call| call.outcome == CallOutcome::Running);
        let mut is_new = !run.continued || run.resumes.is_none() && !spins || is_faulty;
        for step in
            run.entries.clone().filter(|&it| ranks[it] > Relevance::Noise).map(|it| trace.focus(it))
        {
            is_new |= seen.insert((step.owner(), step.address, &step.action, trace.line_of(step)));
        }
        marked.push((run, is_new));
    }
    let mut groups = Vec::new();
    for alike in marked.chunk_by(|a, b| a.1 == b.1) {
        if let [(_, false), _, _, ..] = alike {
            groups.push(RunGroup::Repeated(alike.len()));
            continue;
        }
        for series in alike.chunk_by(|a, b| take_one_path(analysis, [&a.0, &b.0])) {
            let from = groups.len();
            groups.extend(series.iter().map(|(run, _)| RunGroup::Shown(run.clone())));
            if series.len() >= SHORTEST_SERIES {
                groups.splice(from + 1..groups.len() - 1, [RunGroup::Alike(series.len() - 2)]);
            }
        }
    }
    groups
}

/// Whether two runs are whole calls of one thread that went well, and by the same lines.
fn take_one_path(Analysis { trace, ranks, .. }: &Analysis<'_>, runs: [&StepRun; 2]) -> bool {
    let is_plain = |run: &&StepRun| {
        let call = trace.lookup.call_of(trace.focus(run.entries.start));
        (!run.continued && run.resumes.is_none())
            && call.is_some_and(|it| trace.lookup.went_well(it))
            && ranks[run.entries.clone()].iter().all(|&rank| rank < Relevance::Anomaly)
    };
    let [first, second] = runs.map(|run| {
        run.entries.clone().map(|it| trace.focus(it)).map(|it| (it.thread, trace.line_of(it)))
    });
    runs.iter().all(is_plain) && first.eq(second)
}
