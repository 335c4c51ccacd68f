//! The rows of an interleaving, run by run.

use super::StepDetail;
use super::fold::{self, Item};
use super::naming::Namer;
use super::outline::Outline;
use super::phrases;
use super::runs::{RunGroup, StepRun};
use super::tree::{self, CallPath, CallPaths};
use crate::analysis::{Analysis, Relevance};
use crate::code::Origin;
use crate::record::*;
use crate::wording::{VALUE_LIMIT, clip, count};
use std::collections::BTreeSet;

/// What one thread did in one call, or one task did, without a switch that is shown.
pub(crate) struct ShownRun<'a> {
    /// None for a remark about several runs.
    pub(crate) thread: Option<ThreadNumber>,
    #[cfg_attr(not(feature = "pages"), expect(dead_code))]
    pub(crate) call: Option<CallNumber>,
    #[cfg_attr(not(feature = "pages"), expect(dead_code))]
    pub(crate) continued: bool,
    /// Who it is, and the rest of the line above the rows.
    pub(crate) heading: (String, String),
    pub(crate) rows: Vec<StepRow<'a>>,
}

pub(crate) struct StepRow<'a> {
    pub(crate) kind: RowKind,
    /// How many rows of calls it stands under.
    pub(crate) depth: usize,
    pub(crate) text: String,
    pub(crate) source: Option<&'a SourceLine>,
    /// The step that it shows, or the first of those that it stands for.
    pub(crate) step: Option<usize>,
}

impl StepRow<'_> {
    pub(super) fn new(kind: RowKind, text: String) -> Self {
        Self { kind, depth: 0, text, source: None, step: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowKind {
    Step,
    /// A chain of calls, which made the deeper rows that follow.
    Call,
    /// A `tracing` event.
    Event,
    /// One side of a race.
    Cause,
    /// A step or a result that the failure points at.
    Fault,
    Preemption,
    /// It stands for steps that are not shown.
    Fold,
}

type PlacedRow<'a> = (CallPath<'a>, StepRow<'a>);

enum Piece<'a> {
    /// The first entry of a run, and its rows.
    Run(usize, Vec<PlacedRow<'a>>),
    Remark(String),
}

pub(super) fn write<'a>(
    outline: &Outline<'_, 'a>,
    is_kept: &[bool],
    has_asides: bool,
    namer: &mut Namer<'_, 'a>,
) -> Vec<ShownRun<'a>> {
    let (analysis, is_full) = (outline.analysis, outline.detail == StepDetail::Full);
    let (trace, lookup) = (&analysis.trace, analysis.trace.lookup);
    let shows_orderings = is_full
        || matches!(lookup.record.problem, Problem::DataRace { .. })
        || trace.steps.iter().any(|step| step.missed.is_some());
    // A plain build sees no access, so that a call ran is all there is to say.
    let shows_every_call = is_full || !trace.steps.iter().any(|step| step.action.is_access());
    let mut writer = RowWriter { analysis, namer, paths: CallPaths::new(trace), shows_orderings };

    let mut parts = Vec::new();
    let mut follows_run = false;
    let marked = analysis.causes.iter().rev().take(if has_asides { usize::MAX } else { 1 });
    for (group, items) in &outline.groups {
        let remark = match *group {
            RunGroup::Shown(ref run) => {
                let items = fold::keep(items, &analysis.ranks, is_kept, has_asides);
                let first = trace.focus(run.entries.start);
                let is_held = || {
                    let resumes = run.resumes.filter(|&it| trace.entries[it].preempted);
                    resumes.is_some_and(|it| marked.clone().any(|cause| cause.resumed == Some(it)))
                };
                follows_run = items.iter().any(|item| matches!(item, Item::Entry(_)))
                    || shows_every_call && lookup.call_of(first).is_some()
                    || is_held();
                let rows = follows_run.then(|| writer.run(run, &items));
                match (parts.last_mut(), rows) {
                    (_, None) => {}
                    (Some(Piece::Run(entry, earlier)), Some(rows))
                        if trace.focus(*entry).owner() == first.owner() =>
                    {
                        // Nothing is shown of what came between.
                        earlier.pop_if(|(_, row)| row.kind == RowKind::Preemption);
                        earlier.extend(rows);
                    }
                    (_, Some(rows)) => parts.push(Piece::Run(run.entries.start, rows)),
                }
                continue;
            }
            RunGroup::Repeated(runs) => format!("and so on, for {}", count(runs, "switch")),
            RunGroup::Alike(calls) => format!("{} like it", count(calls, "more call")),
        };
        parts.extend(std::mem::take(&mut follows_run).then_some(Piece::Remark(remark)));
    }
    parts.retain(|part| !matches!(part, Piece::Run(_, rows) if rows.is_empty()));
    add_headings(analysis, parts)
}

fn add_headings<'a>(analysis: &Analysis<'a>, parts: Vec<Piece<'a>>) -> Vec<ShownRun<'a>> {
    let (trace, lookup) = (&analysis.trace, analysis.trace.lookup);

    let (mut actors, mut owners) = (BTreeSet::new(), BTreeSet::new());
    let show = |part| match part {
        Piece::Run(entry, rows) => {
            let step = trace.focus(entry);
            let (call, continued) = (lookup.call_of(step), !owners.insert(step.owner()));
            let rest = match call {
                Some(call) => format!(": {}", call.title()),
                None if actors.insert(step.actor()) => {
                    origin(analysis, step.actor()).unwrap_or_default()
                }
                None => String::new(),
            };
            let heading =
                (lookup.actor(step.actor()), rest + if continued { ", continued" } else { "" });
            let (thread, call) = (Some(step.thread), call.map(|it| it.id));
            ShownRun { thread, call, continued, heading, rows: tree::nest(rows) }
        }
        Piece::Remark(remark) => {
            let (heading, rows) = (Default::default(), vec![StepRow::new(RowKind::Fold, remark)]);
            ShownRun { thread: None, call: None, continued: false, heading, rows }
        }
    };
    parts.into_iter().map(show).collect()
}

/// The user's line that spawned a thread or a task, or else the innermost that is looked into.
fn origin(Analysis { trace, .. }: &Analysis<'_>, actor: Actor) -> Option<String> {
    let step = &trace.steps[*trace.spawns.get(&actor)?];
    let is_users = |&frame: &FrameNumber| trace.scope.origin(frame) == Origin::Own;
    let own = trace
        .scope
        .callers(step.frame)
        .find(is_users)
        .filter(|_| trace.lookup.record.calls.is_empty());
    let line =
        own.or(trace.scope.cut(step.frame).caller).map(|it| &trace.lookup.frame(it).source)?;
    Some(format!(", spawned at {}", trace.lookup.place(line)))
}

struct RowWriter<'s, 'n, 'a> {
    analysis: &'s Analysis<'a>,
    namer: &'s mut Namer<'n, 'a>,
    paths: CallPaths<'s, 'a>,
    shows_orderings: bool,
}

impl<'a> RowWriter<'_, '_, 'a> {
    fn run(&mut self, run: &StepRun, items: &[Item]) -> Vec<PlacedRow<'a>> {
        let mut rows = Vec::new();
        let mark = run.resumes.and_then(|entry| self.preemption(entry, items));
        for (index, item) in items.iter().enumerate() {
            let last: CallPath<'a> =
                rows.last().map_or_else(CallPath::default, |it: &PlacedRow<'a>| it.0.clone());
            match *item {
                Item::Entry(entry) => self.entry(entry, &mut rows),
                Item::Repeat { round, times } => {
                    let what =
                        if round == 1 { "the same" } else { &format!("these {round} steps") };
                    let text = format!("{what}, {}", count(times, "more time"));
                    rows.push((last, StepRow::new(RowKind::Fold, text)));
                }
                Item::Gap(ref entries) => {
                    let next = match items.get(index + 1) {
                        Some(&Item::Entry(entry)) => self.paths.of(entry),
                        _ => mark.as_ref().map(|it| it.0.clone()).unwrap_or_default(),
                    };
                    let is_inner = index > 0 && index + 1 < items.len();
                    rows.extend(self.gap(entries, [&last, &next], is_inner));
                }
            }
        }
        let first = self.analysis.trace.focus(run.entries.start);
        let ending = self.ending(first, rows.is_empty()).filter(|_| run.resumes.is_none());
        rows.extend(mark.or(ending.map(|row| (CallPath::default(), row))));
        rows
    }

    fn entry(&mut self, entry: usize, rows: &mut Vec<PlacedRow<'a>>) {
        let (Analysis { trace, ranks, .. }, path) = (self.analysis, self.paths.of(entry));
        let (step, at) = (trace.focus(entry), trace.entries[entry].focus);
        let kind = match (ranks[entry], &step.action) {
            (Relevance::Anomaly | Relevance::Fault, _) => RowKind::Fault,
            _ if step.missed.is_some() => RowKind::Fault,
            (_, StepKind::Poll { is_put_off: true, .. }) => RowKind::Preemption,
            (_, StepKind::Event { .. }) => RowKind::Event,
            (Relevance::Cause, _) => RowKind::Cause,
            _ => RowKind::Step,
        };
        let text = phrases::row(self.analysis, entry, self.namer, self.shows_orderings);
        let row = |text, source| StepRow { source, step: Some(at), ..StepRow::new(kind, text) };
        rows.push((path.clone(), row(text, trace.source(step))));
        if let Some(missed) = &step.missed {
            let value = self.namer.value(missed.value, at);
            let text = format!("^ stale: {} stored {value}", trace.lookup.thread(missed.thread));
            rows.push((path, row(text, missed.source.as_deref())));
        }
    }

    /// A row for entries that are left out, which names the calls that stay closed.
    fn gap(
        &mut self,
        entries: &[usize],
        neighbours: [&CallPath<'a>; 2],
        is_inner: bool,
    ) -> Option<PlacedRow<'a>> {
        const MOST_NAMES: usize = 3;
        let paths = Vec::from_iter(entries.iter().map(|&entry| self.paths.of(entry)));
        let shared_with = |path| paths.iter().map(|it| tree::shared_length(it, path)).min();
        let depth = neighbours.iter().filter_map(|path| shared_with(path)).max().unwrap_or(0);
        let mut names = Vec::new();
        for name in paths.iter().filter_map(|path| path.get(depth)).map(tree::Activation::name) {
            names.extend((names.len() <= MOST_NAMES && !names.contains(&name)).then_some(name));
        }
        names.iter_mut().skip(MOST_NAMES).for_each(|name| *name = "…".to_owned());
        let within =
            if names.is_empty() { String::new() } else { format!(" in {}", names.join(", ")) };
        let row = StepRow::new(RowKind::Fold, count(entries.len(), "step") + &within);
        let step = Some(self.analysis.trace.entries[entries[0]].focus);
        let is_worth_a_row = !names.is_empty() || (is_inner && entries.len() > 1);
        is_worth_a_row.then(|| (paths[0][..depth].into(), StepRow { step, ..row }))
    }

    /// The mark at the end of a run whose call goes on with the entry `resumes`.
    fn preemption(&mut self, resumes: usize, shown: &[Item]) -> Option<PlacedRow<'a>> {
        let Analysis { trace, ranks, .. } = self.analysis;
        let next = trace.entries[resumes].preempted.then(|| trace.focus(resumes))?;
        // Unshared steps could have come on either side: the window ends at the first shared one.
        let run = (resumes..ranks.len()).take_while(|&it| trace.focus(it).owner() == next.owner());
        let is_edge = |&it: &usize| {
            ranks[it] >= Relevance::Shared
                && !matches!(trace.focus(it).action, StepKind::Event { .. })
        };
        let is_allocating = next.action == StepKind::Allocate;
        let edge = run.clone().find(is_edge).unwrap_or(resumes);
        let source = trace.source(trace.focus(edge));
        let text = match source {
            _ if is_allocating && edge == resumes => "preempted, allocating",
            Some(_) if shown.contains(&Item::Entry(trace.entries[edge].first_part)) => {
                "preempted in"
            }
            Some(_) => "preempted before",
            None => "preempted",
        };
        let row = StepRow::new(RowKind::Preemption, text.to_owned());
        Some((
            self.paths.of(edge),
            StepRow { source, step: Some(trace.entries[edge].focus), ..row },
        ))
    }

    /// How the call of a step ended. That it returned nothing is only said if its run is `bare` otherwise.
    fn ending(&self, step: &Step, bare: bool) -> Option<StepRow<'a>> {
        let lookup = self.analysis.trace.lookup;
        let call = lookup.call_of(step)?;
        let text = match call.result() {
            Some(result) => format!("returns {}", clip(result, VALUE_LIMIT)),
            None if call.has_returned() && !bare => return None,
            None => call.ending().to_owned(),
        };
        let wrong = call.has_failed() || call.has_returned() && lookup.blames(call);
        Some(StepRow::new(if wrong { RowKind::Fault } else { RowKind::Step }, text))
    }
}
